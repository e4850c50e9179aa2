"""Ask the sources what they publish, many at once. Each is asked once per run, by whichever process comes first."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from updatebot.config.operator import Config, Registry
from updatebot.model.advice import Advice
from updatebot.model.packages import ChartRef, Details, DetailsQuery, Failure, Listings, Package, VersionDetails
from updatebot.net import guard
from updatebot.net.cache import Cache
from updatebot.net.connections import CONNECTIONS
from updatebot.net.http import Http
from updatebot.sources.credentials import Credentials
from updatebot.sources.oci.images import ImageRegistry
from updatebot.sources.protocol import Access
from updatebot.sources.quotas import PullQuotas
from updatebot.sources.sharing import download_once, key_for
from updatebot.sources.table import SOURCES
from updatebot.sources.trial import try_entry
from updatebot.support.errors import FetchError
from updatebot.support.once import Once
from updatebot.support.progress import Progress
from updatebot.support.shared import Shared

T = TypeVar("T")


class Lookups:
    def __init__(self, config: Config, http: Http, cache: Cache, shared: Shared) -> None:
        access = Access(config, http, cache, Credentials(config.registries), PullQuotas(shared), set(), shared)
        self._sources = {source.kind: source(access) for source in SOURCES}
        self._access = access
        self._shared = shared
        self._once = Once()

    def close(self) -> None:
        for source in self._sources.values():
            source.close()

    def list_versions(self, packages: Iterable[Package], progress: Progress | None = None) -> Listings:
        batches: dict[Hashable, list[Package]] = defaultdict(list)
        # Of two packages that are equal, the one that allows plain HTTP decides how both are reached.
        plain_http_first = sorted(packages, key=lambda package: not package.plain_http)
        for package in dict.fromkeys(plain_http_first):
            batch = self._sources[package.source].batch_of(package)
            batches[package.source, batch].append(package)
        answers = _concurrently([partial(self._list, batch) for batch in batches.values()], progress)
        return {package: listing for answer in answers for package, listing in answer.items()}

    def _list(self, batch: Sequence[Package]) -> Listings:
        with contextlib.suppress(FetchError):  # Each package then meets it again, and reports it.
            self._sources[batch[0].source].prepare(batch)
        return {package: _attempt(partial(self._versions, package)) for package in batch}

    def _versions(self, package: Package) -> tuple[str, ...]:
        ask = partial(self._sources[package.source].versions, package)
        return self._once(package, lambda: self._shared.once(key_for(package, "versions"), ask))

    def fetch_details(self, queries: Collection[DetailsQuery]) -> Details:
        lookups = [partial(self.details, query) for query in queries]
        answers = _concurrently([partial(_attempt, lookup) for lookup in lookups])
        return dict(zip(queries, answers, strict=True))

    def details(self, query: DetailsQuery) -> VersionDetails:
        source = self._sources[query.package.source]
        if query.url:
            exists = self._shared.once(f"file at {query.url}", partial(source.file_at, query.url))
            return VersionDetails(query.version, exists=exists)
        if query.beside:
            return source.digest_beside(query.package, query.version, query.beside)
        if query.digest_only:
            return source.digest(query.package, query.version)
        if query.manifest_only:
            return source.manifest(query.package, query.version)
        return source.details(query.package, query.version)

    def has_quota(self, package: Package) -> bool:
        return self._sources[package.source].has_quota(package)

    def archive(self, package: Package, details: VersionDetails) -> bytes:
        """One with a published digest is held to that, and later runs find it in the cache."""
        # An index may list charts that live in a registry.
        if elsewhere := next(filter(None, (source.version_at(details.archive_url) for source in SOURCES)), None):
            package, details = elsewhere.package, self.details(elsewhere)
        download = partial(self._sources[package.source].archive, package, details)
        name = guard.shown(details.archive_url) if details.archive_url else f"{package}@{details.archive_digest}"
        key = key_for(package, "archive", details.archive_url, details.archive_digest or details.version)
        return download_once(self._access, key, download, digest=details.archive_digest, name=name)

    def try_entry(self, entry: Registry) -> Advice | None:
        return try_entry(entry, self._access)

    @staticmethod
    def image_named(name: str) -> ChartRef:
        return ImageRegistry.image_named(name)

    def link(self, package: Package, details: VersionDetails) -> str:
        return self._sources[package.source].link(package, details)


def _attempt(work: Callable[[], T]) -> T | Failure:
    try:
        return work()
    except FetchError as error:
        return Failure(str(error), transient=error.transient, is_missing=error.status in (404, 410))


def _concurrently(jobs: list[Callable[[], T]], progress: Progress | None = None) -> list[T]:
    results: list[T] = []
    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        futures = [pool.submit(job) for job in jobs]
        for future in futures:
            results.append(future.result())
            if progress:
                progress(len(results), len(jobs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return results
