"""The table of `report`. The uses that have the same chart and version share a row."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from updatebot.cli.layout import TableRow
from updatebot.cli.output import note, print_table
from updatebot.cli.pin_tables import totals
from updatebot.cli.pins import SEE_ALL
from updatebot.model.results import Row

_HEADER = ("CHART", "VERSION", "NEWEST", "BEHIND", "USES", "PRS")


def print_rows(rows: Sequence[Row], *, in_full: bool) -> None:
    alike: dict[tuple[object, ...], list[Row]] = defaultdict(list)
    registries: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        if in_full or row.status in ("outdated", "held"):
            alike[row.chart, row.registry, row.version, row.newest, _behind(row)].append(row)
            registries[row.chart].add(row.registry)

    def table_row(same: Sequence[Row]) -> TableRow:
        first = same[0]
        requests = len({row.pull_request for row in same} - {None})
        below = [first.registry] if first.registry and len(registries[first.chart] - {""}) > 1 else []
        if in_full:
            below += [*map(_place, same), *dict.fromkeys(row.reason for row in same if row.reason)]
        cells = (first.chart, first.version or "-", first.newest or "", _behind(first), str(len(same)))
        return TableRow((*cells, str(requests or "")), below)

    print_table(_HEADER, map(table_row, alike.values()))
    note(totals([row.status for row in rows], "use") + ("" if in_full else SEE_ALL))


def _behind(row: Row) -> str:
    return f"{row.behind} ({row.lag})" if row.lag else row.status


def _place(row: Row) -> str:
    where = f" in {row.environment}" if row.environment else ""
    return f"{row.repository}{where}: {row.file}:{row.line} {row.pull_request or ''}"
