"""A change to an own chart reaches all its releases, and only renders tell on which it has any effect."""

from __future__ import annotations

from updatebot.model.changes import Comparison
from updatebot.model.origins import OwnChart
from updatebot.review.evidence import Rendering
from updatebot.review.results import Examined
from updatebot.support.data import without


def without_the_unaffected(examined: Examined) -> Examined | None:
    """None if no comparison is left."""
    upgrade = examined.upgrade
    if not isinstance(upgrade.old, OwnChart) or not isinstance(upgrade.new, OwnChart):
        return examined
    unaffected = {id(each) for each, _ in examined.renderings if _has_the_same_values(each)}
    unaffected -= {id(each) for each, rendering in examined.renderings if _differs(rendering)}
    unaffected -= {id(each) for finding, each in examined.found if finding.severity not in ("info", "accepted")}
    comparisons = tuple(each for each in upgrade.comparisons if id(each) not in unaffected)
    if not comparisons:
        return None
    return examined._replace(
        upgrade=upgrade._replace(comparisons=comparisons),
        found=[each for each in examined.found if id(each.comparison) not in unaffected],
        renderings=[(each, rendering) for each, rendering in examined.renderings if id(each) not in unaffected],
    )


def _has_the_same_values(comparison: Comparison) -> bool:
    """Apart from those for the dependencies that have their own review."""
    apart = [(key,) for key in comparison.reviewed_apart]
    before, after = comparison.before, comparison.after
    pairs = (before.values, after.values), (before.defaults, after.defaults)
    return all(without(old.data, apart) == without(new.data, apart) for old, new in pairs)


def _differs(rendering: Rendering) -> bool:
    before, after = rendering.before, rendering.after
    return before.differing != after.differing or before.packaged_crds != after.packaged_crds
