"""Which folder of this repository a Flux Kustomization's `path` means."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict

from updatebot.documents.nodes import maps_at, str_at
from updatebot.scan.files import Files, ancestors
from updatebot.scan.manifests.resource import Resource


class Paths:
    def __init__(self, files: Files, resources: list[Resource]) -> None:
        self._tree = files.tree
        self._urls: dict[str, set[str]] = defaultdict(set)
        self._copies: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for resource in resources:
            if resource.kind == "GitRepository":
                self._urls[resource.name].add(_repository_name(resource.string("spec", "url")))
            elif resource.kind == "FluxInstance" and (url := resource.string("spec", "sync", "url")):
                self._urls["flux-system"].add(_repository_name(url))
            elif resource.kind == "ArtifactGenerator":
                for artifact in maps_at(resource.document, "spec", "artifacts"):
                    for copy in maps_at(artifact, "copy"):
                        self._copies[str_at(artifact, "name")].add(
                            (_inside(str_at(copy, "to")), _inside(str_at(copy, "from")))
                        )

    def target(self, resource: Resource) -> str | None:
        """The folder that a Kustomization or a FluxInstance applies, if it is here."""
        if resource.kind == "FluxInstance":
            path = resource.string("spec", "sync", "path")
            return self._folder(resource, path) if path else None
        path = posixpath.normpath(resource.string("spec", "path").lstrip("/") or ".")
        kind, name = (resource.string("spec", "sourceRef", key) for key in ("kind", "name"))
        if kind == "ExternalArtifact":
            for to, source in sorted(self._copies[name], reverse=True):
                if f"{path}/".startswith(f"{to}/") or not to:
                    folder = self._folder(resource, f"{source}/{path[len(to) :]}".lstrip("/"))
                    if folder is not None:
                        return folder
        own, theirs = self._urls["flux-system"], self._urls[name]
        if kind == "GitRepository" and own and theirs and own.isdisjoint(theirs):
            return None
        # Every repository has a root, so that path alone is no sign that ours is meant.
        return None if path == "." and name != "flux-system" else self._folder(resource, path)

    def _folder(self, resource: Resource, path: str) -> str | None:
        """The scanned folder may be the repository, a part of it, or hold it."""
        _, found, below = f"/{path}/".partition(f"/{self._tree.name}/")
        tries = [("", path), *([("", below)] if found and self._tree.name else [])]
        if "/" in path.strip("./"):
            tries += [(above, path) for above in ancestors(resource.file) if above]
        located = (self._tree.locate(folder, reference) for folder, reference in tries)
        return next((folder for folder in located if folder in self._tree.folders), None)


def _repository_name(url: str) -> str:
    return "/".join(re.split("[/:]", url.lower().rstrip("/").removesuffix(".git"))[-2:])


def _inside(reference: str) -> str:
    """`@alias/apps/**` is `apps`."""
    return reference.partition("/")[2].rstrip("*/")
