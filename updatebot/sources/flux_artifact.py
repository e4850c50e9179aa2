"""The versions of Flux in the artifact that a FluxInstance names."""

from __future__ import annotations

import re

from updatebot.model.packages import Package, PackageType, SourceKind
from updatebot.sources.oci.repository import OciRepository
from updatebot.sources.oci.source import split_reference
from updatebot.sources.protocol import Source
from updatebot.text.archive import read_archive

_VERSION_FOLDER = re.compile(r"flux/(?P<version>v[^/]+)/")


class FluxArtifact(Source):
    kind = SourceKind("Flux artifact")

    def versions(self, package: Package) -> tuple[str, ...]:
        """The operator matches its version against the folders flux/v*."""
        repository, reference = split_reference(package.registry)
        artifact = OciRepository(repository, self.access).first_layer(reference)
        names = read_archive(artifact, "the Flux artifact", wanted=lambda name: False)
        matches = (_VERSION_FOLDER.match(name) for name in names)
        return tuple(dict.fromkeys(match["version"] for match in matches if match))


def flux_in_artifact(url: str) -> Package:
    return Package(FluxArtifact.kind, url, "flux", PackageType.FLUX)
