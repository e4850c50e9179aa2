"""The rendered diff of an upgrade, laid out so that no release and no object crowds out the rest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from updatebot.model.changes import Comparison
from updatebot.review.crd_changes import change_of_crd, crds_of, has_changed
from updatebot.review.evidence import Rendering
from updatebot.review.results import Examined
from updatebot.review.secrets import Masks
from updatebot.review.writing.diff import ObjectDiff, diffs_of
from updatebot.review.writing.scopes import heading, names
from updatebot.support.markdown import code, collapsed, fenced, fit, shares
from updatebot.support.wording import counted

_MAX_OBJECT_LINES = 120
_MAX_LINES_IF_WHOLE = 40  # Of an object that comes or goes.
_MAX_UNFOLDED = 3
_MAX_FIELDS_NAMED = 3
_OVERHEAD_BYTES = 200  # For a fence, a fold and the blank lines around them.
_NOTHING = "No change."


class _Diff(NamedTuple):
    objects: tuple[ObjectDiff, ...]
    crds: tuple[str, ...]  # A line on each.
    with_repairs: bool


class DiffSection:
    def __init__(self, examined: Examined, masks: Masks, of: str) -> None:
        """`of` names the upgrade where a description has several."""
        self._of = of
        self._apart_from = ", apart from version labels and checksums" if examined.upgrade.step else ""
        comparisons: dict[_Diff, list[Comparison]] = defaultdict(list)
        for comparison, rendering in examined.renderings:
            before, after = rendering.before.differing, rendering.after.differing
            objects = tuple(diffs_of(before, after, masks))
            if not objects and comparison.by_hand and not comparison.step:  # A label may be just what was meant.
                objects = tuple(diffs_of(before, after, masks, with_noise=True))
            comparisons[_Diff(objects, tuple(_crd_lines(rendering)), rendering.with_repairs)].append(comparison)
        self._diffs = [(heading(some, examined.upgrade.comparisons), diff) for diff, some in comparisons.items()]

    def text(self, room: int) -> str:
        """In about `room` bytes at most."""
        changed = {each.owner for _, diff in self._diffs for each in diff.objects}
        crds = max((len(diff.crds) for _, diff in self._diffs), default=0)
        if not changed and not crds:
            unchanged = f"The rendered manifests{self._of} do not change{self._apart_from}."
            return unchanged if self._diffs else ""
        sizes = [len(self._part(title, diff, room).encode()) + _OVERHEAD_BYTES for title, diff in self._diffs]
        rooms = shares(sizes, room - _OVERHEAD_BYTES)
        parts = [self._part(title, diff, each) for (title, diff), each in zip(self._diffs, rooms, strict=True)]
        counts = [counted(count, noun) for count, noun in ((len(changed), "object"), (crds, "CRD")) if count]
        return collapsed(f"Rendered diff{self._of} ({', '.join(counts)})", "\n\n".join(parts))

    def _part(self, title: str, diff: _Diff, room: int) -> str:
        if not title and len(self._diffs) > 1:
            title = "**Elsewhere**"
        if diff.with_repairs:
            title = f"{title} *With the repairs, as the new chart fails without them.*".lstrip()
        room -= len(title.encode()) + _OVERHEAD_BYTES
        listing = "\n".join(f"- {line}" for line in (*map(_object_line, diff.objects), *diff.crds))
        listing = "".join(fit([listing], max(room, _OVERHEAD_BYTES))) if listing else _NOTHING
        changes = _fence(diff.objects, room - len(listing.encode()))
        if changes and len(self._diffs) > _MAX_UNFOLDED:
            changes = collapsed("The changes", changes)
        return "\n\n".join(filter(None, (title, listing, changes)))


def _object_line(diff: ObjectDiff) -> str:
    how = f"+{diff.added} −{diff.removed}" if diff.status == "changed" else f"is {diff.status}"
    return f"{code(str(diff.owner))} {how}"


def _fence(objects: Sequence[ObjectDiff], room: int) -> str:
    """Where not all can have a few lines, the first get them."""
    while objects:
        sizes = [len(_object_text(each, room).encode()) + 2 for each in objects]
        texts = [_object_text(each, share) for each, share in zip(objects, shares(sizes, room), strict=True)]
        if all(texts):
            return fenced("\n\n".join(texts), "diff")
        objects = objects[: len(objects) * 3 // 4]
    return ""


def _object_text(diff: ObjectDiff, room: int) -> str:
    """Empty if there is room for none of its changes."""
    kept = [
        f"--- {'/dev/null' if diff.status == 'added' else diff.owner}",
        f"+++ {'/dev/null' if diff.status == 'removed' else diff.owner}",
    ]
    most = _MAX_OBJECT_LINES if diff.status == "changed" else _MAX_LINES_IF_WHOLE
    whole = "\n".join([*kept, *diff.lines])
    if len(diff.lines) <= most and len(whole.encode()) + 2 <= room:
        return whole
    room -= len("\n".join(kept).encode()) + len("\n@@ and 1000000 more lines @@\n\n")
    shown = []
    for line in diff.lines[:most]:
        room -= len(line.encode()) + 1
        if room < 0:
            break
        shown.append(line)
    if not any(line.startswith(("+", "-")) for line in shown):
        return ""
    return "\n".join([*kept, *shown, f"@@ and {counted(len(diff.lines) - len(shown), 'more line')} @@"])


def _crd_lines(rendering: Rendering) -> Iterator[str]:
    old, new = crds_of(rendering.before).all, crds_of(rendering.after).all
    for name in sorted(old.keys() | new.keys()):
        if name not in old or name not in new:
            yield f"CRD {code(name)} is {'added' if name in new else 'removed'}"
        elif has_changed(old[name], new[name], rendering.crd_schemas):
            change = change_of_crd(old[name], new[name], rendering.crd_schemas)
            parts = {
                "serves": change.versions_added,
                "no longer serves": change.versions_removed,
                "loses": change.fields_removed,
                "gains": change.fields_added,
            }
            said = "; ".join(f"{verb} {names(each, _MAX_FIELDS_NAMED)}" for verb, each in parts.items() if each)
            yield f"CRD {code(name)} {said or 'changes, and has the same fields'}"
