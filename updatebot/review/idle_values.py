"""Name the values that a change adds in vain. No one comparison can tell, as a file may feed many releases."""

from __future__ import annotations

from collections.abc import Sequence

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.review.experiments.added import AddedValue
from updatebot.review.results import Examined, Found
from updatebot.review.verdict import as_accepted
from updatebot.support.data import dotted


def with_idle_values(examined: Sequence[Examined]) -> list[Examined]:
    """`examined` is all that the change reaches. A value is idle if it has no effect on any of that."""
    effective = {value.key for each in examined for _, value in each.added if value.has_effect}

    def with_findings(each: Examined) -> Examined:
        idle = [
            Found(as_accepted(_finding(value, comparison), comparison.accept), comparison)
            for comparison, value in each.added
            if value.key not in effective
        ]
        return each._replace(found=[*each.found, *idle])

    return list(map(with_findings, examined))


def _finding(value: AddedValue, comparison: Comparison) -> Finding:
    where = value.span or comparison.place
    path, place = dotted(value.path), f"{where.file}:{where.line}" if where else comparison.installation.name
    if value.is_named:
        return Finding.of(FindingCode.ADDED_SWITCHED_OFF, "info", path=path, place=place)
    if value.meant:
        return Finding.of(FindingCode.ADDED_MISTYPED, "look", path=path, place=place, meant=value.meant)
    return Finding.of(FindingCode.ADDED_IN_VAIN, "look", path=path, place=place)
