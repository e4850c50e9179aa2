"""Ask Helm repositories and OCI registries what they publish. Each source is asked once per run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from updatebot.config.operator import Config
from updatebot.errors import FetchError
from updatebot.model import Details, Failure, Listings, Location, Release, Wanted
from updatebot.net.cache import Cache
from updatebot.net.http import CONNECTIONS, Http
from updatebot.once import Once
from updatebot.registries import flux
from updatebot.registries.credentials import Credentials
from updatebot.registries.helm import HelmRepository
from updatebot.registries.oci import OciRepository, split_reference

T = TypeVar("T")
Progress = Callable[[int, int], None]  # Done, and total.


class Registries:
    def __init__(self, config: Config, http: Http, cache: Cache) -> None:
        self._config, self._http, self._cache = config, http, cache
        self._credentials = Credentials(config.registries)
        self._once = Once()

    def close(self) -> None:
        for source in list(self._once.results.values()):
            if isinstance(source, HelmRepository):
                source.close()

    def list_versions(self, locations: Iterable[Location], progress: Progress | None = None) -> Listings:
        by_source: dict[object, list[Location]] = defaultdict(list)
        for location in dict.fromkeys(sorted(locations, key=lambda location: not location.plain_http)):
            by_source[(location.registry, location.query) if location.kind == "index" else location].append(location)

        def ask(group: list[Location]) -> Listings:
            if group[0].kind == "index":
                _attempt(lambda: self._helm(group[0]).read({location.chart for location in group}))
            return {
                each: _attempt(partial(self._once, ("versions", each), partial(self._versions, each))) for each in group
            }

        answers = _concurrently([partial(ask, group) for group in by_source.values()], progress)
        return {location: listing for answer in answers for location, listing in answer.items()}

    def fetch_details(self, wanted: Collection[Wanted]) -> Details:
        releases = _concurrently([partial(_attempt, partial(self.release, each)) for each in wanted], None)
        return dict(zip(wanted, releases, strict=True))

    def release(self, wanted: Wanted) -> Release:
        location, version, digest_only = wanted
        if location.kind == "index":
            return self._helm(location).release(location.chart, version)
        if location.kind == "oci":
            repository = self._oci(location)
            return self._once(wanted, partial(repository.digest if digest_only else repository.release, version))
        return Release(version)

    def archive(self, location: Location, release: Release) -> bytes:
        if release.archive_url.startswith("oci://"):  # An index may list charts that live in a registry.
            repository, reference = split_reference(release.archive_url)
            return self.archive(repository, self.release(Wanted(repository, reference)))
        source = self._helm(location) if location.kind == "index" else self._oci(location)
        return source.archive(release)

    def _versions(self, location: Location) -> tuple[str, ...]:
        if location.kind == "index":
            return self._helm(location).versions(location.chart)
        if location.kind == "oci":
            return self._oci(location).tags()
        if location.kind == "flux-artifact":
            repository, reference = split_reference(location.registry)
            return flux.versions_in(self._oci(repository).first_layer(reference))
        return flux.released_versions(self._http, self._config)

    def _helm(self, location: Location) -> HelmRepository:
        create = partial(HelmRepository, location, self._http, self._cache, self._credentials)
        return self._once((location.registry, location.query), create)

    def _oci(self, location: Location) -> OciRepository:
        return self._once(location, partial(OciRepository, location, self._http, self._cache, self._credentials))


def _attempt(work: Callable[[], T]) -> T | Failure:
    try:
        return work()
    except FetchError as error:
        return Failure(str(error), error.transient)


def _concurrently(jobs: list[Callable[[], T]], progress: Progress | None) -> list[T]:
    results: list[T] = []
    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        for future in [pool.submit(job) for job in jobs]:
            results.append(future.result())
            if progress:
                progress(len(results), len(jobs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return results
