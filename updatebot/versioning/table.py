"""Every version scheme, by the name that a `VersionField` gives."""

from __future__ import annotations

from updatebot.versioning.helm.scheme import HelmVersioning
from updatebot.versioning.protocol import Versioning

VERSIONINGS: dict[str, Versioning] = {
    "helm": HelmVersioning(),
}
