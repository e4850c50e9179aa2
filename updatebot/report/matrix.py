"""The page's table of package against environment."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from updatebot.model.results import Row
from updatebot.versioning.version import LEVELS

_MAX_COLUMNS = 8
_OTHERS = "others"
_GRAVITY: dict[str, int] = {level: rank for rank, level in enumerate(LEVELS, start=1)}


class Chip(NamedTuple):
    """One version in one cell."""

    version: str
    lag: str  # Or the status, where it does not lag.
    column: int


class PackageRow(NamedTuple):
    first: Row
    places: Sequence[tuple[Row, int]]  # Each with the number of its chip.
    cells: Sequence[Sequence[tuple[int, Chip, int]]]  # Each chip with its number, and how many places have it.
    behind: tuple[int, int]  # For the worst of its places, the size of the step and how many versions.
    newest: str


class Matrix(NamedTuple):
    columns: Sequence[str]
    packages: Sequence[PackageRow]


def matrix(rows: Sequence[Row]) -> Matrix:
    """The most used environments get a column, and the rest share one. Those furthest behind come first."""
    used = Counter(map(_column_of, rows))
    names = sorted(name for name, _ in used.most_common(_MAX_COLUMNS if len(used) > _MAX_COLUMNS + 1 else None))
    numbers = {name: number for number, name in enumerate(names)}
    columns = [*names, f"{len(used) - len(names)} {_OTHERS}"] if len(used) > len(names) else names
    by_package: dict[tuple[str, str, str], list[tuple[Row, Chip]]] = defaultdict(list)
    for row in rows:
        chip = Chip(row.version, row.lag or row.status, numbers.get(_column_of(row), len(names)))
        by_package[row.chart, row.registry, row.type].append((row, chip))
    packages = [_package(places, len(columns)) for places in by_package.values()]
    return Matrix(columns, sorted(packages, key=lambda each: each.behind, reverse=True))


def _column_of(row: Row) -> str:
    """A repository without environments is one itself."""
    return row.environment or row.repository


def _package(places: Sequence[tuple[Row, Chip]], columns: int) -> PackageRow:
    counts = Counter(chip for _, chip in places)
    numbers = {chip: number for number, chip in enumerate(counts)}
    cells: list[list[tuple[int, Chip, int]]] = [[] for _ in range(columns)]
    for chip, count in counts.items():
        cells[chip.column].append((numbers[chip], chip, count))
    rows = [row for row, _ in places]
    return PackageRow(
        first=rows[0],
        places=[(row, numbers[chip]) for row, chip in places],
        cells=cells,
        behind=max(
            ((_GRAVITY.get(row.lag or "", 0), row.behind or 0) for row in rows if not row.is_unused), default=(0, 0)
        ),
        newest=", ".join(dict.fromkeys(row.newest for row in rows if row.newest)),
    )
