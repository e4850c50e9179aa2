"""Whether the values that a change adds have any effect."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from updatebot.helm.chart import coalesce
from updatebot.helm.names import ChartNames
from updatebot.model.changes import Comparison
from updatebot.model.places import Span
from updatebot.model.values import Values
from updatebot.review.experiments.contrast import another
from updatebot.review.experiments.flips import overrides
from updatebot.review.rendering.trial import Data, Rendered, Subject, delta
from updatebot.support.data import KeyPath, leaves, value_at, walk, with_value, without
from updatebot.support.wording import nearest

_FOR_ANCHORS = ("x-", ".", "_")  # By convention, such a key only holds what others refer to.
_LIKENESS = 0.7
_MAX_NAMED = 20

WrittenKey = Span | KeyPath  # The same for all releases that get it from one line, if its place is known.


class AddedValue(NamedTuple):
    path: KeyPath
    span: Span | None
    has_effect: bool = False  # Or it is taken to have one.
    is_named: bool = False  # The chart has such a key, so it is more likely switched off than mistyped.
    meant: str = ""  # A key of the chart's that is much like it.

    @property
    def key(self) -> WrittenKey:
        return self.span or self.path


def try_added(
    comparison: Comparison, subject: Subject, values: Data, effective: Set[WrittenKey]
) -> Iterator[AddedValue]:
    """One by one, so that a spent budget loses none. `effective` are known to have an effect on another release."""
    names = subject.renderer.read_names if comparison.after.defaults.data else subject.names
    added = [
        each._replace(is_named=_is_named(each.path, names)) for each in _added(comparison) if each.key not in effective
    ]
    # One that the chart has is seldom a mistake, least of all in a new release, so only a few are worth their renders.
    named = [each for each in added if each.is_named]
    most = _MAX_NAMED if comparison.before.chart else 0
    yield from (each._replace(has_effect=True) for each in named[most:])
    tried = [*(each for each in added if not each.is_named), *named[:most]]

    values = coalesce(comparison.after.defaults.data, values, null_deletes=False)
    base = subject.render(values) if tried else None
    if not base:
        return
    printed = _printed(base, values, [each.path for each in tried])
    for each in tried:
        value = value_at(values, each.path)
        if each.path in printed or _has_effect(base, values, each.path):
            yield each._replace(has_effect=True)
        elif not each.is_named:
            yield each._replace(meant=_meant(each.path, names))
        elif another(value) != value:  # An empty one is often just spelt out.
            yield each


def _added(comparison: Comparison) -> list[AddedValue]:
    """In the release's values, and in the values.yaml of an own chart where those do not override it."""
    before, after = comparison.before, comparison.after
    given = _new_in(after.values, before.values)
    defaults = [
        each for each in _new_in(after.defaults, before.defaults) if not overrides(after.values.data, each.path)
    ]
    return [
        each
        for each in (*given, *defaults)
        if each.path[0] not in comparison.reviewed_apart and not str(each.path[0]).startswith(_FOR_ANCHORS)
    ]


def _new_in(now: Values, was: Values) -> list[AddedValue]:
    """The positions in a list do not count, as a new item shifts the others."""
    known = {_names_in(path) for path, _ in walk(was.data)}
    paths = (path for path in leaves(now.data) if _names_in(path) not in known)
    return [AddedValue(path, next(iter(now.key_spans.get(path, ())), None)) for path in paths]


def _names_in(path: KeyPath) -> KeyPath:
    return tuple(key for key in path if isinstance(key, str))


def _printed(base: Rendered, values: Data, paths: Sequence[KeyPath]) -> set[KeyPath]:
    """With a mark of its own on each text, one render shows most of those that have an effect."""
    marks = {path: f"mark{number}x" for number, path in enumerate(paths) if isinstance(value_at(values, path), str)}
    for path, mark in marks.items():
        values = with_value(values, path, value_at(values, path) + mark)
    marked = base.subject.render(values)
    output = "\n".join(document.text for document in marked.manifest.documents) if marked else ""
    return {path for path, mark in marks.items() if mark in output}


def _has_effect(base: Rendered, values: Data, path: KeyPath) -> bool:
    """Leaving it out is not enough to tell, as it may equal the default. A chart that refuses a value reads it."""
    for contrast in (with_value(values, path, another(value_at(values, path))), without(values, [path])):
        rendered = base.subject.render(contrast)
        if not rendered or delta(base, rendered):
            return True
        # A delta leaves out checksums, version labels and what is empty.
        if rendered.manifest.documents.keys() != base.manifest.documents.keys() and not base.subject.randomness:
            return True
    return False


def _unknown_from(path: KeyPath, names: ChartNames) -> int:
    """The position of the first key that the chart does not have."""
    return next((at for at in range(len(path)) if path[: at + 1] not in names.keys), len(path))


def _siblings(path: KeyPath, at: int, names: ChartNames) -> list[str]:
    return [str(each[-1]) for each in names.keys if each[:-1] == path[:at]]


def _is_named(path: KeyPath, names: ChartNames) -> bool:
    """Also if it lies in a map that takes any keys, or if a template reads that name from a variable."""
    at = _unknown_from(path, names)
    if at == len(path) or (at > 0 and not _siblings(path, at, names)):
        return True
    return at > 0 and any(chain[0] == path[at] for chain in names.chains)


def _meant(path: KeyPath, names: ChartNames) -> str:
    at = _unknown_from(path, names)
    return nearest(str(path[at]), _siblings(path, at, names), _LIKENESS) or ""
