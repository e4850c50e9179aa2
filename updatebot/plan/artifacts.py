"""Whether a tag is a chart. An image or a signature may stand under the same name, with any number."""

from __future__ import annotations

from collections.abc import Sequence, Set

from updatebot.model.packages import Details, DetailsQuery, Package, VersionDetails
from updatebot.plan.current import Current
from updatebot.plan.details import require
from updatebot.versioning.version import Version

_AT_ONCE = 8  # Where one tag was no chart, more are likely.


def with_other_artifacts(details: Details) -> set[Package]:
    return {query.package for query, each in details.items() if isinstance(each, VersionDetails) and not each.is_chart}


class Artifacts:
    """Only a target is asked about. A pin that stands on another kind of artifact itself is free to take one."""

    def __init__(self, current: Current, details: Details, mixed: Set[Package]) -> None:
        """`mixed` is what `with_other_artifacts` gives."""
        self._is_mixed = not mixed.isdisjoint(current.pin.packages)
        self._current = current
        self._details = details
        self._applies = any(package.source.has_tags and package.is_chart for package in current.pin.packages)

    def is_known_as_no_chart(self, version: Version) -> bool:
        """Raises `Pending` to learn what the pin stands on."""
        if not self._is_mixed or not self._is_other(version):
            return False
        own = self._queries(self._current.version)
        return all(each.is_chart for each in require(self._details, own))

    def ask_about(self, version: Version, following: Sequence[Version]) -> None:
        """Raises `Pending` until the answer is at hand, and `Unknown` if there is none."""
        if self._applies:
            likely = (query for each in following[:_AT_ONCE] for query in self._queries(each) if self._is_mixed)
            require(self._details, self._queries(version), likely)

    def _is_other(self, version: Version) -> bool:
        answers = map(self._details.get, self._queries(version))
        return any(isinstance(each, VersionDetails) and not each.is_chart for each in answers)

    def _queries(self, version: Version) -> list[DetailsQuery]:
        spellings = self._current.spellings(version) if self._current.has(version) else {}
        return [
            DetailsQuery(package, tag, manifest_only=True)
            for package, tag in spellings.items()
            if package.source.has_tags
        ]
