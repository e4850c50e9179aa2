"""Prereleases that differ in a commit hash. They have no order but their dates."""

from __future__ import annotations

from datetime import timedelta
from typing import NamedTuple

from updatebot.model.packages import Details, DetailsQuery
from updatebot.plan.current import Current
from updatebot.plan.details import require
from updatebot.versioning.version import Version, have_order

_MAX_PULLS = 25
# `helm repo index` dates all its entries anew, moments apart and in the order of their names.
_DATED_TOGETHER = timedelta(minutes=1)


class Builds(NamedTuple):
    later: list[Version]  # Newest first.
    are_undated: bool = False  # Some may be later, and nothing tells.


def other_builds(current: Current, details: Details) -> Builds:
    """Raises `Unknown` and `Pending`."""
    own = current.version
    if not own.prerelease or current.range:
        return Builds([])
    published = next(iter(current.published.values())).ascending
    others = [each for each in published if not have_order(own, each) and current.has(each)]
    if not others:
        return Builds([])
    package = current.pin.packages[0]
    if not current.has(own) or (len(others) > _MAX_PULLS and not package.source.details_are_free):
        return Builds([], are_undated=True)
    queries = [DetailsQuery(package, current.spellings(each)[package]) for each in (own, *others)]
    since, *dates = (each.created for each in require(details, queries))
    if not since:
        return Builds([], are_undated=True)
    known = {
        each: date for each, date in zip(others, dates, strict=True) if date and abs(date - since) > _DATED_TOGETHER
    }
    later = sorted((each for each in known if known[each] > since), key=known.__getitem__, reverse=True)
    return Builds(later, are_undated=len(known) < len(others))
