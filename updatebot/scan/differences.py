"""The releases that differ between two trees. Nothing is rendered or downloaded to tell."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from updatebot.config.rules import Rules
from updatebot.helm.packing import Packing, without_bystanders
from updatebot.model.packages import Package
from updatebot.model.places import Problem
from updatebot.model.values import Values
from updatebot.scan.comparisons import is_reviewed
from updatebot.scan.pairing import ReleasePair, moved_pins, paired
from updatebot.scan.releases import ChartFolder, Release, ReleaseInventory
from updatebot.support.errors import Unreadable
from updatebot.text.tree import Tree


class Differences(NamedTuple):
    pairs: Sequence[ReleasePair]
    unreadable: Sequence[Problem]  # In the files that the change breaks, or edits and leaves broken.

    @property
    def packages(self) -> list[Package]:
        return [package for pair in self.pairs for side in pair.sides for package in side.packages]

    def of_charts(self, is_wanted: Callable[[str], bool]) -> Differences:
        pairs = [pair for pair in self.pairs if any(is_wanted(side.use.chart) for side in pair.sides)]
        return self._replace(pairs=pairs)


def differences(before: ReleaseInventory, after: ReleaseInventory, rules: Rules) -> Differences:
    has_same_files = cache(_has_same_files)

    def differs(old: Release | None, new: Release | None) -> bool:
        if not old or not new or _inputs(old) != _inputs(new):
            return True
        if isinstance(old.chart, ChartFolder) and isinstance(new.chart, ChartFolder):
            return not has_same_files(old.chart, new.chart)
        return type(old.chart) is not type(new.chart)

    changed = (pair for pair in paired(before, after) if differs(*pair))
    pairs = [ReleasePair(*(side and side.in_its_environment() for side in pair)) for pair in changed]
    pairs += moved_pins(before.scan.pins, after.scan.pins)
    pairs = [pair for pair in pairs if any(is_reviewed(side.use, rules) for side in pair.sides)]
    unreadable = [each for each in _newly_unreadable(before, after) if not rules.is_ignored(each.file)]
    return Differences(_without_the_unread(pairs, unreadable) if unreadable else pairs, unreadable)


def _inputs(release: Release) -> list[object]:
    """All that its render depends on, but for the files of an own chart."""
    installation = release.use.installation
    wanted = [each.as_written for each in release.wanted]
    values = values_as_written(release.unplaced_values)
    return [wanted, release.git_revision, values, installation.capabilities, installation.installer]


def values_as_written(values: Values) -> list[object]:
    """As JSON, since to Python `true` equals 1."""
    doubts = ((each.path, each.stamp) for each in values.doubts)
    unread = [(gap.what, gap.target, gap.stamp) for gap in values.gaps]
    return [json.dumps(values.data, sort_keys=True), unread, sorted(map(repr, doubts))]


def _has_same_files(old: ChartFolder, new: ChartFolder) -> bool:
    if not isinstance(old.packing, Packing) or not isinstance(new.packing, Packing):
        return isinstance(old.packing, Unreadable) and isinstance(new.packing, Unreadable)

    def are_the_same(was: Mapping[str, str], now: Mapping[str, str]) -> bool:
        trees = old.files.tree, new.files.tree
        return was.keys() == now.keys() and all(_is_same(trees[0], was[name], trees[1], now[name]) for name in was)

    was, now = old.packing.paths, new.packing.paths
    try:
        # The first spares reading the templates of every chart.
        return are_the_same(was, now) or are_the_same(
            without_bystanders(old.files, was), without_bystanders(new.files, now)
        )
    except Unreadable:
        return False


def _is_same(tree: Tree, path: str, other: Tree, other_path: str) -> bool:
    """Two that are too large to read count as the same, unless git knows better."""
    if path not in tree.files or other_path not in other.files:
        return False
    if tree.files[path] and other.files[other_path]:
        return tree.files[path] == other.files[other_path]
    return _content(tree, path) == _content(other, other_path)


def _content(tree: Tree, path: str) -> bytes | None:
    try:
        return tree.read(path)
    except Unreadable:
        return None


def _problems(inventory: ReleaseInventory) -> set[Problem]:
    """A scan reads no values, so those add their own."""
    gaps = (gap for release in inventory.releases for gap in release.unplaced_values.gaps)
    return {*inventory.scan.problems, *(Problem(*gap.where, gap.fault) for gap in gaps if gap.fault and gap.where)}


def _newly_unreadable(before: ReleaseInventory, after: ReleaseInventory) -> list[Problem]:
    was, now = before.files.tree, after.files.tree
    known = {each.file for each in _problems(before)}
    edited = {path for path in known if path in now.files and not _is_same(was, path, now, path)}
    return sorted(each for each in _problems(after) if each.file not in known - edited)


def _without_the_unread(pairs: Sequence[ReleasePair], unreadable: Sequence[Problem]) -> list[ReleasePair]:
    """A release that such a file feeds would seem to lose its values, and any may seem to go or to move."""
    files = {each.file for each in unreadable}
    gone = {pair.before.file for pair in pairs if pair.before and not pair.after}
    return [
        pair
        for pair in pairs
        if pair.after
        and (pair.before or pair.after.file not in gone)
        and all(files.isdisjoint(side.files) for side in pair.sides)
    ]
