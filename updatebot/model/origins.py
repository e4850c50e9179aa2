"""Where the chart on one side of a comparison comes from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from updatebot.model.packages import Package
from updatebot.versioning.protocol import Versioning
from updatebot.versioning.version import Version


@dataclass(frozen=True)
class PublishedChart:
    package: Package
    spelling: str  # Of its version, or a tag that is no version. Empty if it has only a digest.
    version: Version | None = field(default=None, compare=False)
    digest: str = ""  # It is fetched by this, whatever its version.

    @classmethod
    def at(cls, package: Package, version: Version, digest: str = "") -> PublishedChart:
        return cls(package, version.text, version, digest)

    @property
    def name(self) -> str:
        return self.package.name


@dataclass(frozen=True)
class UnknownChart:
    """One that we cannot have, and why."""

    name: str
    reason: str
    is_missing: bool = False  # Nor can the cluster.
    transient: bool = False


@dataclass(frozen=True)
class OwnChart:
    """One whose source is in the repository."""

    name: str
    folder: str
    digest: str  # Of its files.
    files: Mapping[str, bytes] = field(compare=False, repr=False)  # With those of the local charts that it depends on.
    dependencies: tuple[tuple[str, PublishedChart | UnknownChart], ...] = ()  # The others, each by its place in it.


Origin = PublishedChart | OwnChart | UnknownChart


class VersionStep(NamedTuple):
    """From one version of a package to another. `package` is where the new one is published."""

    package: Package
    versioning: Versioning
    old: Version
    new: Version


def step_between(old: Origin | None, new: Origin | None, versioning: Versioning) -> VersionStep | None:
    """None unless they are two versions of a chart of one name."""
    if not isinstance(old, PublishedChart) or not isinstance(new, PublishedChart) or old.name != new.name:
        return None
    if not old.version or not new.version or old.spelling == new.spelling:
        return None
    return VersionStep(new.package, versioning, old.version, new.version)
