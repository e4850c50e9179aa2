"""Fetch the charts of an upgrade, and what the versions on the way say about themselves."""

from __future__ import annotations

from dataclasses import replace

from updatebot.helm.chart import Chart
from updatebot.model.changes import Upgrade
from updatebot.model.packages import DetailsQuery, Failure, Listings, VersionDetails
from updatebot.review.evidence import Between, Download
from updatebot.sources.lookups import Lookups
from updatebot.support.errors import FetchError
from updatebot.versioning.version import Version

_MAX_COSTLY_DETAILS = 50


class Downloads:
    def __init__(self, lookups: Lookups, listings: Listings) -> None:
        self._lookups = lookups
        self._listings = listings

    def chart(self, upgrade: Upgrade, version: Version) -> Download:
        package = upgrade.package
        details = None
        try:
            details = self._lookups.details(DetailsQuery(package, self._spelling(upgrade, version)))
            chart = Chart.unpack(self._lookups.archive(package, details), f"the archive of {version}")
        except FetchError as error:
            return Download(details, error=error)
        packed = replace(details, metadata={**details.metadata, **chart.metadata})
        # A registry has annotations of its own, and an index may leave out the chart's.
        annotations = packed.annotations | details.annotations
        return Download(replace(packed, metadata={**packed.metadata, "annotations": annotations}), chart)

    def between(self, upgrade: Upgrade) -> Between:
        package = upgrade.package
        spellings = {
            version: spelling
            for spelling, version in self._listed(upgrade)
            if upgrade.old < version <= upgrade.new and (upgrade.new.prerelease or not version.prerelease)
        }
        queries = [DetailsQuery(package, spellings[version]) for version in sorted(spellings, reverse=True)]
        asked = queries if package.source.details_are_free else queries[:_MAX_COSTLY_DETAILS]
        answers = self._lookups.fetch_details(asked).values()
        found = [answer for answer in answers if isinstance(answer, VersionDetails)]
        outage = any(isinstance(answer, Failure) and answer.transient for answer in answers)
        return Between(found, whole=len(found) == len(queries), outage=outage)

    def _listed(self, upgrade: Upgrade) -> list[tuple[str, Version]]:
        listing = self._listings.get(upgrade.package, ())
        if isinstance(listing, Failure) or not upgrade.package.is_chart:
            return []
        return [(spelling, each) for spelling in listing if (each := upgrade.versioning.parse_published(spelling))]

    def _spelling(self, upgrade: Upgrade, version: Version) -> str:
        """As the source lists it, if it does."""
        if not upgrade.versioning.parse_published(version.text):
            return version.text  # A partial one, such as `1.2`, is listed as just that.
        same = [(spelling, each) for spelling, each in self._listed(upgrade) if each == version]
        exact = [spelling for spelling, each in same if each.text == version.text]
        others = [spelling for spelling, _ in same]
        return next(iter(exact + others), version.text)
