"""Every version scheme, by the name that a `VersionField` gives."""

from __future__ import annotations

from updatebot.versioning.field import VersionField
from updatebot.versioning.helm.scheme import HelmVersioning
from updatebot.versioning.protocol import Versioning
from updatebot.versioning.tags.scheme import TagVersioning

VERSIONINGS: dict[str, Versioning] = {
    "helm": HelmVersioning(),
    "tags": TagVersioning(),
}


def versioning_of(version_field: VersionField) -> Versioning:
    return VERSIONINGS[version_field.scheme].for_field(version_field)
