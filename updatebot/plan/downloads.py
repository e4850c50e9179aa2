"""Whether the file that a URL would name at another tag exists."""

from __future__ import annotations

from collections.abc import Sequence

from updatebot.model.packages import Details, DetailsQuery
from updatebot.plan.current import Current
from updatebot.plan.details import require
from updatebot.versioning.version import Version

_AT_ONCE = 8  # Where one tag lacks it, more are likely to.


def has_its_files(current: Current, version: Version, following: Sequence[Version], details: Details) -> bool:
    """Raises `Pending` and `Unknown`."""
    needed = _queries(current, version)
    has_missed = bool(needed) and any(query.url and query.package == needed[0].package for query in details)
    likely = (query for each in following[:_AT_ONCE] if has_missed for query in _queries(current, each))
    return all(each.exists for each in require(details, needed, likely))


def _queries(current: Current, version: Version) -> list[DetailsQuery]:
    pin = current.pin
    uses = [use for use in pin.uses if use.download]
    tag = current.exact_text(version) if uses and current.has(version) else None
    if not tag:
        return []
    bare = pin.without_tag_prefix(tag)
    return list(
        dict.fromkeys(DetailsQuery(use.package, tag, url=bare.join(use.download)) for use in uses if use.package)
    )
