"""Which folder of this repository a Flux Kustomization's `path` means."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from typing import NamedTuple

from updatebot.kubernetes.kinds import ARTIFACT_GENERATOR, FLUX_INSTANCE, GIT_REPOSITORY
from updatebot.kubernetes.resource import Resource
from updatebot.text.files import Files, ancestors
from updatebot.text.nodes import maps_at, str_at


class _Copy(NamedTuple):
    """An ArtifactGenerator puts the repository's folder `original` at `to` in its artifact."""

    to: str
    original: str


class FluxPaths:
    def __init__(self, files: Files, resources: list[Resource]) -> None:
        self._tree = files.tree
        self._urls: dict[str, set[str]] = defaultdict(set)
        self._copies: dict[str, set[_Copy]] = defaultdict(set)
        for resource in resources:
            if resource.kind is GIT_REPOSITORY:
                self._urls[resource.name].add(_repository_name(resource.string("spec", "url")))
            elif resource.kind is FLUX_INSTANCE and (url := resource.string("spec", "sync", "url")):
                self._urls["flux-system"].add(_repository_name(url))
            elif resource.kind is ARTIFACT_GENERATOR:
                for artifact in maps_at(resource.document, "spec", "artifacts"):
                    for copy in maps_at(artifact, "copy"):
                        self._copies[str_at(artifact, "name")].add(
                            _Copy(to=_inside(str_at(copy, "to")), original=_inside(str_at(copy, "from")))
                        )

    def target(self, resource: Resource) -> str | None:
        """The folder that a Kustomization or a FluxInstance applies, if it is here."""
        if resource.kind is FLUX_INSTANCE:
            path = resource.string("spec", "sync", "path")
            return self._folder(resource, path) if path else None
        path = posixpath.normpath(resource.string("spec", "path").lstrip("/") or ".")
        kind = resource.string("spec", "sourceRef", "kind")
        name = resource.string("spec", "sourceRef", "name")
        if kind == "ExternalArtifact":
            for copy in sorted(self._copies[name], reverse=True):
                if f"{path}/".startswith(f"{copy.to}/") or not copy.to:
                    folder = self._folder(resource, f"{copy.original}/{path.removeprefix(copy.to)}".lstrip("/"))
                    if folder is not None:
                        return folder
        own = self._urls["flux-system"]
        theirs = self._urls[name]
        if kind == GIT_REPOSITORY.name and own and theirs and own.isdisjoint(theirs):
            return None
        # Every repository has a root, so that path alone is no sign that ours is meant.
        return None if path == "." and name != "flux-system" else self._folder(resource, path)

    def _folder(self, resource: Resource, path: str) -> str | None:
        """The scanned folder may be the repository, a part of it, or hold it."""
        _, found, below = f"/{path}/".partition(f"/{self._tree.name}/")
        tries = [("", path)]
        if found and self._tree.name:
            tries.append(("", below))
        if "/" in path.strip("./"):
            tries += [(above, path) for above in ancestors(resource.file) if above]
        located = (self._tree.locate(folder, reference) for folder, reference in tries)
        return next((folder for folder in located if folder in self._tree.folders), None)


def _repository_name(url: str) -> str:
    """`owner/name`, however the URL is spelt."""
    parts = re.split("[/:]", url.lower().rstrip("/").removesuffix(".git"))
    return "/".join(parts[-2:])


def _inside(reference: str) -> str:
    """`@alias/apps/**` is `apps`."""
    return reference.partition("/")[2].rstrip("*/")
