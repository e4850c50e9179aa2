"""Every source."""

from __future__ import annotations

from updatebot.sources.flux_artifact import FluxArtifact
from updatebot.sources.flux_releases import FluxReleases
from updatebot.sources.git_tags import GitTags
from updatebot.sources.helm_index.source import HelmIndex
from updatebot.sources.oci.images import ImageRegistry
from updatebot.sources.oci.source import OciRegistry
from updatebot.sources.protocol import Source

SOURCES: tuple[type[Source], ...] = (
    HelmIndex,
    OciRegistry,
    ImageRegistry,
    GitTags,
    FluxArtifact,
    FluxReleases,
)
