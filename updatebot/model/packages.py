"""What is pinned, and what its source says about it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from updatebot.model.skips import Skip

PinType = Literal["chart", "image", "git"]  # As the policy and the output name it. Flux itself counts as a chart.
PIN_TYPES: tuple[PinType, ...] = ("chart", "image", "git")
ONLY_CHARTS: tuple[PinType, ...] = ("chart",)


class PackageType(StrEnum):
    CHART = "chart"
    FLUX = "flux"  # The controllers that a FluxInstance installs.
    IMAGE = "image"
    GIT = "git"


@dataclass(frozen=True, slots=True, eq=False)
class SourceKind:
    """What the stages may know of a source. Each source declares its own, and no stage asks for one by name."""

    name: str
    has_tags: bool = False  # A version is a tag, which must be spelt exactly, and a package goes by its whole address.
    details_are_free: bool = True  # Asking for the details of a version costs no download.
    lists_only_installable: bool = True


@dataclass(frozen=True, slots=True)
class Package:
    """What is pinned, and where it is published."""

    source: SourceKind
    registry: str
    name: str
    type: PackageType = PackageType.CHART
    plain_http: bool = field(default=False, compare=False)
    query: str = field(default="", repr=False)  # Often a signature, so it is never shown.

    def __str__(self) -> str:
        return self.address

    @property
    def address(self) -> str:
        """Branch names, markers and the state hold this, so it must never change."""
        return f"{self.registry}/{self.name}"

    @property
    def is_chart(self) -> bool:
        return self.type is PackageType.CHART

    @property
    def full_name(self) -> str:
        """What a rule's `package` is matched against."""
        return self.address.partition("://")[2] if self.source.has_tags else self.name

    @property
    def names(self) -> tuple[str, ...]:
        """The full name, and how else people write it: `nginx` on Docker Hub, or `acme/crds` in git."""
        host, _, path = self.full_name.partition("/")
        if self.type is PackageType.GIT:
            return self.full_name, path, self.address, f"{self.address}.git"
        if self.type is PackageType.IMAGE and host == "docker.io":
            short = path.removeprefix("library/")
            return self.full_name, path, short, f"{host}/{short}"
        return (self.full_name,)


class ChartRef(NamedTuple):
    """A chart as a file names it: its package, or why we cannot tell that."""

    name: str
    package: Package | None = None
    skip: Skip | None = None


class Failure(NamedTuple):
    """A look-up that gave no trustworthy answer. `transient` says that asking again later may help."""

    reason: str
    transient: bool = False
    is_missing: bool = False  # The server works, and lacks this one thing.


@dataclass(frozen=True, slots=True)
class VersionDetails:
    """One published version. `metadata` is its Chart.yaml, as far as the registry tells."""

    version: str
    digest: str = ""
    created: datetime | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    archive_url: str = ""
    archive_digest: str = ""  # `sha256:HEX`, `sha512:HEX`, or the bare hex of a SHA-256.
    is_chart: bool = True  # A registry may have an image or any other artifact under a chart's name.
    exists: bool = True  # What the query's `url` or `beside` asks for is there.
    platforms: tuple[str, ...] = ()  # Of an image, such as `linux/arm64`.

    def field(self, name: str) -> str:
        value = self.metadata.get(name)
        return value if isinstance(value, str) else ""

    @property
    def annotations(self) -> dict[str, Any]:
        annotations = self.metadata.get("annotations")
        return annotations if isinstance(annotations, dict) else {}

    def annotation(self, name: str) -> str:
        value = self.annotations.get(name)
        return value if isinstance(value, str) else ""


class DetailsQuery(NamedTuple):
    """A shortlisted version. An OCI digest alone costs a HEAD, its manifest a pull, and the rest a download more."""

    package: Package
    version: str
    digest_only: bool = False
    manifest_only: bool = False
    beside: tuple[str, str] | None = None  # A pin's tag and digest. If that is one platform's, so is the answer.
    url: str = ""  # Only whether this file of the version exists.


Listings = Mapping[Package, tuple[str, ...] | Failure]


Details = Mapping[DetailsQuery, VersionDetails | Failure]
