"""Values of ours that had an effect on the old render, and have none or another on the new."""

from __future__ import annotations

import json
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from updatebot.review.experiments.contrast import ignores, is_unnamed_now, with_others
from updatebot.review.experiments.halving import halves, narrow
from updatebot.review.rendering.delta import Delta
from updatebot.review.rendering.trial import Data, Trial, delta
from updatebot.support.data import KeyPath, has_path, is_within, keys_of, leaves, type_of, value_at, without

_NAME = ("metadata", "name")
_MAX_JOINT = 16


class Harm(IntEnum):
    """How much of a value's old effect the new render lacks."""

    NONE = 0
    SOME = 1  # It switched on something that is still there, with changes.
    ALL = 2


class Retyped(NamedTuple):
    path: KeyPath
    ours: str
    now: str


class Effects:
    """Both charts must render their values."""

    def __init__(self, trial: Trial, before: Data, after: Data) -> None:
        self._trial = trial
        self._before = before
        self._after = after
        old, new = trial.old.render(before), trial.new.render(after)
        assert old and new
        self._old = old
        self.change = self._without_app_version(delta(old, new))
        self._ours = [path for path in leaves(before) if has_path(after, path)]

    def ignored(self, skip: Sequence[KeyPath] = ()) -> dict[KeyPath, Harm]:
        """Of the values that the new chart ignores, those that did something or that the old chart named."""
        old, new = self._trial
        ours = [path for path in self._ours if not is_within(path, skip) and not self._is_the_new_default(path)]
        # A value that hides something may do so only while another switches its surroundings on.
        making = [path for path in ours if value_at(self._before, path)]
        hiding = [path for path in ours if not value_at(self._before, path)]
        implicated: dict[KeyPath, Sequence[KeyPath]] = {}
        if self.change:
            implicated = self._implicated(making) | self._implicated(hiding)
        unnamed = [path for path in ours if is_unnamed_now(path, old.names, new.names)]
        suspects = [path for path in ours if path in implicated or path in unnamed]
        read = narrow(suspects, lambda part: not ignores(new, self._after, part))
        harms = {path: self._harm(path, implicated.get(path, ())) for path in suspects if path not in read}
        return {path: harm for path, harm in harms.items() if harm or path in unnamed}

    def retyped(self, skip: Sequence[KeyPath]) -> list[Retyped]:
        """Those for which the new chart has another type, and which no longer render as they did."""
        old, new = self._trial
        found: list[Retyped] = []
        for path, value in keys_of(self._after):
            ours, was, now = type_of(value), type_of(old.names.keys.get(path)), type_of(new.names.keys.get(path))
            is_suspect = now not in (ours, was, "null") and value is not None and has_path(self._before, path)
            is_known = is_within(path, skip) or any(is_within(each, [path]) for each in skip)
            if is_suspect and not is_known and self._harm(path, ()) is Harm.ALL:
                found.append(Retyped(path, ours, now))
                skip = [*skip, path]
        return found

    def _is_the_new_default(self, path: KeyPath) -> bool:
        defaults = self._trial.new.names.defaults
        return has_path(defaults, path) and value_at(defaults, path) == value_at(self._after, path)

    def _without_app_version(self, change: Delta) -> Delta:
        """Most upgrades change little else, and so need no experiment."""
        old, new = (each.renderer.chart.field("appVersion").removeprefix("v") for each in self._trial)
        if not old or not new or old in json.dumps(self._before):
            return change
        now = {field: field._replace(text=field.text.replace(old, new)) for field in change.gone}
        moved_on = {field for field in change.gone if now[field] in change.added}
        return change._replace(gone=change.gone - moved_on, added=change.added - {now[field] for field in moved_on})

    def _effect(self, contrast: Data) -> Delta | None:
        """What is gone from it was made by the difference in values, and what is added was hidden."""
        rendered = self._trial.old.render(contrast)
        return delta(self._old, rendered) if rendered else None

    def _is_undone(self, effect: Delta) -> bool:
        return bool(effect.gone & self.change.gone or effect.added & self.change.added)

    def _implicated(self, part: Sequence[KeyPath], also: Sequence[KeyPath] = ()) -> dict[KeyPath, Sequence[KeyPath]]:
        """Those that made what is now gone, or hid what is now back. Each has the others that do the same job."""
        if not part:
            return {}
        effect = self._effect(without(self._before, [*part, *also]))
        if effect is not None and not self._is_undone(effect):
            return {}
        if len(part) == 1:
            return {part[0]: also}
        left, right = halves(part)
        found = self._implicated(left, also) | self._implicated(right, also)
        if found or effect is None or len(part) > _MAX_JOINT:
            return found
        return self._implicated(left, [*also, *right]) | self._implicated(right, [*also, *left])

    def _harm(self, path: KeyPath, also: Sequence[KeyPath]) -> Harm:
        if not self.change:
            return Harm.NONE
        is_switch = isinstance(value_at(self._before, path), bool)
        left_out = self._effect(without(self._before, [path, *also]))
        if left_out and not is_switch and left_out.objects_gone:
            left_out = None  # What it switched on may have changed for other reasons; its own text tells more.
        if left_out:
            return self._harm_to(left_out, is_switch=is_switch)
        changed = self._effect(with_others(self._before, leaves(self._before, path)))
        if changed:
            return self._harm_to(changed, is_switch=is_switch)
        left_out = self._effect(without(self._before, [path]))
        return Harm.ALL if left_out is None else self._harm_to(left_out, is_switch=True)

    def _harm_to(self, effect: Delta, *, is_switch: bool) -> Harm:
        undone = effect.gone & self.change.gone
        if effect.added & self.change.added or (undone and not is_switch):
            return Harm.ALL
        if any(field.path == _NAME for field in undone):
            return Harm.ALL
        made = {field for field in effect.gone if field.owner not in effect.objects_gone}
        if not made & undone:
            return Harm.NONE
        return Harm.ALL if 2 * len(made & undone) >= len(made) else Harm.SOME
