"""One repository in an OCI registry: its tags, digests, chart metadata and archives."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any
from urllib.parse import quote, urlsplit

from updatebot import limits
from updatebot.errors import BadArchive, FetchError
from updatebot.model import Location, Release
from updatebot.net.cache import Cache
from updatebot.net.http import Http
from updatebot.registries.credentials import Credentials
from updatebot.registries.helm import parse_time
from updatebot.registries.ociauth import Session

PAGE_SIZE = 1000  # ECR answers 405 to anything larger.
_MANIFESTS = ", ".join(
    f"application/vnd.{name}+json"
    for name in ("oci.image.manifest.v1", "docker.distribution.manifest.v2", "oci.image.index.v1")
)
_CHART_LAYERS = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")
_REFERENCE = re.compile(r"(oci://[\w.:\[\]-]+(?:/\w[\w.-]*)*)/(\w[\w.-]*)(?::([\w.-]+))?(?:@(\w+:\w+))?", re.A)


def split_reference(url: str) -> tuple[Location, str]:
    """The repository, and the tag or digest."""
    if not (match := _REFERENCE.fullmatch(url)):
        raise FetchError(f"{url} is not the URL of an OCI artifact")
    return Location(match[1], match[2], "oci"), match[4] or match[3] or "latest"


class OciRepository:
    def __init__(self, location: Location, http: Http, cache: Cache, credentials: Credentials) -> None:
        self._location, self._cache = location, cache
        self._session = Session(location, http, credentials)

    def tags(self) -> tuple[str, ...]:
        tags: dict[str, None] = {}
        queries = [f"n={PAGE_SIZE}"]
        while len(queries) <= limits.TAG_PAGES:
            response = self._session.request("GET", f"tags/list?{queries[-1]}", "application/json")
            if response.status == 404 and len(queries) == 1:
                raise FetchError(f"{self._location} does not exist", status=404)
            page = response.json()
            if not isinstance(page, dict) or not isinstance(listed := page.get("tags", ""), list | None):
                raise FetchError(f"{self._location} did not answer with a list of tags")
            tags |= dict.fromkeys(
                tag for tag in listed or () if isinstance(tag, str) and tag[:2].lstrip("v")[:1].isdigit()
            )
            if not response.next_page:
                return tuple(tags)
            # Only the query is reused: Artifactory drops a part of the path, and a link must not lead elsewhere.
            if (query := urlsplit(response.next_page).query) in queries:
                raise FetchError(f"the tag pages of {self._location} go round in a circle")
            queries.append(query)
        raise FetchError(f"{self._location} has more than {limits.TAG_PAGES:,} pages of tags")

    def digest(self, tag: str) -> Release:
        """By HEAD, which Docker Hub does not count as a pull."""
        path = f"manifests/{quote(tag.replace('+', '_'), safe=':')}"
        response = self._session.request("HEAD", path, _MANIFESTS)
        digest = response.ok().headers.get("docker-content-digest", "") if response.status != 405 else ""
        if not _DIGEST.fullmatch(digest):
            body = self._session.request("GET", path, _MANIFESTS).ok().body
            if "schemaVersion" not in self._object(body):
                raise FetchError(f"{self._location}:{tag} did not answer with a manifest")
            digest = f"sha256:{hashlib.sha256(body).hexdigest()}"
        return Release(tag, digest)

    def release(self, tag: str) -> Release:
        digest, manifest = self._manifest(tag)
        annotations = _part(manifest, "annotations")
        metadata = self._object(self._content("blobs", _part(manifest, "config").get("digest"), limits.RESPONSE_BYTES))
        metadata["annotations"] = annotations | _part(metadata, "annotations")
        layer = next((layer for layer in _layers(manifest) if layer.get("mediaType") in _CHART_LAYERS), {})
        created = parse_time(annotations.get("org.opencontainers.image.created"))
        return Release(tag, digest, created, metadata, archive_digest=str(layer.get("digest", "")))

    def archive(self, release: Release) -> bytes:
        if not release.archive_digest:
            raise BadArchive(f"{self._location}:{release.version} is not a Helm chart")
        return self._content("blobs", release.archive_digest, limits.ARCHIVE_BYTES)

    def first_layer(self, reference: str) -> bytes:
        layers = _layers(self._manifest(reference)[1]) or [{}]
        return self._content("blobs", layers[0].get("digest"), limits.ARCHIVE_BYTES)

    def _manifest(self, reference: str) -> tuple[str, dict[str, Any]]:
        digest = self.digest(reference).digest
        return digest, self._object(self._content("manifests", digest, limits.RESPONSE_BYTES))

    def _content(self, kind: str, digest: object, limit: int) -> bytes:
        if not isinstance(digest, str) or not _DIGEST.fullmatch(digest):
            raise FetchError(f"{self._location} has a manifest that is not that of a chart")
        accept = _MANIFESTS if kind == "manifests" else "*/*"
        return self._cache.by_digest(
            digest,
            f"{self._location}@{digest}",
            lambda: self._session.request("GET", f"{kind}/{digest}", accept, limit).ok().body,
        )

    def _object(self, data: bytes) -> dict[str, Any]:
        try:
            return dict(json.loads(data))
        except (ValueError, TypeError, RecursionError):
            raise FetchError(f"{self._location} did not answer with a JSON object") from None


def _part(document: dict[str, Any], key: str) -> dict[str, Any]:
    return part if isinstance(part := document.get(key), dict) else {}


def _layers(manifest: dict[str, Any]) -> list[dict[str, Any]]:
    layers = manifest.get("layers")
    return [layer for layer in layers if isinstance(layer, dict)] if isinstance(layers, list) else []
