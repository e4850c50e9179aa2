"""One repository in an OCI registry: its tags, digests, chart metadata and archives."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from updatebot.model.packages import Package, VersionDetails
from updatebot.sources.oci.client import RegistryClient
from updatebot.sources.protocol import Access, parse_time
from updatebot.support import limits
from updatebot.support.errors import BadArchive, FetchError

PAGE_SIZE = 1000  # ECR answers 405 to anything larger.
_MANIFESTS = ", ".join(
    f"application/vnd.{name}+json"
    for name in (
        "oci.image.manifest.v1",
        "docker.distribution.manifest.v2",
        "oci.image.index.v1",
        "docker.distribution.manifest.list.v2",
    )
)
_CHART_CONFIG = "application/vnd.cncf.helm.config.v1+json"
_CHART_LAYERS = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")


class OciRepository:
    def __init__(self, package: Package, access: Access) -> None:
        self._package = package
        self._cache = access.cache
        self._client = RegistryClient(package, access)

    def tags(self) -> list[str]:
        """One may come twice."""
        tags: list[str] = []
        query = f"n={PAGE_SIZE}"
        asked: set[str] = set()
        has_links = False
        while len(asked) < limits.TAG_PAGES:
            response = self._client.request("GET", f"tags/list?{query}", accept="application/json")
            if response.status == 404 and not asked:
                raise FetchError(f"{self._package} does not exist", status=404)
            asked.add(query)
            page = self._tags_in(response.json())
            is_new = page[-1:] != tags[-1:]
            tags += page
            if response.next_page:
                # Only the query is reused: Artifactory drops a part of the path, and a link must not lead elsewhere.
                query, has_links = urlsplit(response.next_page).query, True
            elif not has_links and len(page) == PAGE_SIZE and is_new:  # A registry need not link to the next page.
                query = urlencode({"n": PAGE_SIZE, "last": page[-1]})
            else:
                return tags
            if query in asked:
                raise FetchError(f"the tag pages of {self._package} go round in a circle")
        raise FetchError(f"{self._package} has more than {limits.TAG_PAGES:,} pages of tags")

    def _tags_in(self, page: object) -> list[str]:
        match page:
            case {"tags": None}:
                return []
            case {"tags": list(tags)} if set(map(type, tags)) == {str}:
                return tags
            case {"tags": list(tags)}:
                return [tag for tag in tags if isinstance(tag, str)]
        raise FetchError(f"{self._package} did not answer with a list of tags")

    def digest(self, tag: str) -> VersionDetails:
        """By HEAD, which Docker Hub does not count as a pull."""
        path = _path_of(tag)
        response = self._client.request("HEAD", path, accept=_MANIFESTS)
        digest = ""
        if response.status != 405:  # Not every registry allows HEAD.
            digest = response.ok().headers.get("docker-content-digest", "")
        if not _DIGEST.fullmatch(digest):
            body = self._client.request("GET", path, accept=_MANIFESTS).ok().body
            if "schemaVersion" not in self._object(body):
                raise FetchError(f"{self._package}:{tag} did not answer with a manifest")
            digest = f"sha256:{hashlib.sha256(body).hexdigest()}"
        return VersionDetails(tag, digest)

    def media_type(self, reference: str) -> str | None:
        """By HEAD. None if there is no such manifest, and empty if the registry does not say."""
        response = self._client.request("HEAD", _path_of(reference), accept=_MANIFESTS)
        if response.status == 404:
            return None
        return "" if response.status == 405 else response.ok().headers.get("content-type", "")

    def manifest(self, tagged: VersionDetails) -> VersionDetails:
        """`tagged` is what `digest` gave. A manifest is cached by that, so it is pulled once."""
        manifest = self.pulled(tagged.digest)
        has_chart_layer = any(layer.get("mediaType") == _CHART_LAYERS[0] for layer in _layers(manifest))
        return replace(tagged, is_chart=has_chart_layer or _part(manifest, "config").get("mediaType") == _CHART_CONFIG)

    def details(self, tagged: VersionDetails) -> VersionDetails:
        manifest = self.pulled(tagged.digest)
        annotations = _part(manifest, "annotations")
        metadata = self.configuration(manifest)
        metadata["annotations"] = annotations | _part(metadata, "annotations")
        layer = next((layer for layer in _layers(manifest) if layer.get("mediaType") in _CHART_LAYERS), {})
        created = parse_time(annotations.get("org.opencontainers.image.created"))
        return replace(tagged, created=created, metadata=metadata, archive_digest=str(layer.get("digest", "")))

    def archive(self, details: VersionDetails) -> bytes:
        if not details.archive_digest:
            raise BadArchive(f"{self._package}:{details.version} is not a Helm chart")
        return self._download("blobs", details.archive_digest, accept="*/*", limit=limits.ARCHIVE_BYTES)

    def first_layer(self, reference: str) -> bytes:
        manifest = self.pulled(self.digest(reference).digest)
        layer = next(iter(_layers(manifest)), {})
        return self._blob(layer.get("digest"), limits.ARCHIVE_BYTES)

    def pulled(self, digest: str) -> dict[str, Any]:
        return self._object(self._content("manifests", digest, accept=_MANIFESTS, limit=limits.RESPONSE_BYTES))

    def configuration(self, manifest: dict[str, Any]) -> dict[str, Any]:
        return self._object(self._blob(_part(manifest, "config").get("digest"), limits.RESPONSE_BYTES))

    def _blob(self, digest: object, limit: int) -> bytes:
        return self._content("blobs", digest, accept="*/*", limit=limit)

    def _content(self, folder: str, digest: object, *, accept: str, limit: int) -> bytes:
        download = partial(self._download, folder, str(digest), accept=accept, limit=limit)
        return self._cache.by_digest(str(digest), f"{self._package}@{digest}", download)

    def _download(self, folder: str, digest: str, *, accept: str, limit: int) -> bytes:
        if not _DIGEST.fullmatch(digest):
            raise FetchError(f"{self._package} has a manifest that is not that of a chart or an image")
        return self._client.request("GET", f"{folder}/{digest}", accept=accept, limit=limit).ok().body

    def _object(self, data: bytes) -> dict[str, Any]:
        try:
            return dict(json.loads(data))
        except (ValueError, TypeError, RecursionError):
            raise FetchError(f"{self._package} did not answer with a JSON object") from None


def _path_of(reference: str) -> str:
    return f"manifests/{quote(reference.replace('+', '_'), safe=':')}"


def _part(document: dict[str, Any], key: str) -> dict[str, Any]:
    part = document.get(key)
    return part if isinstance(part, dict) else {}


def _layers(manifest: dict[str, Any]) -> list[dict[str, Any]]:
    layers = manifest.get("layers")
    return [layer for layer in layers if isinstance(layer, dict)] if isinstance(layers, list) else []
