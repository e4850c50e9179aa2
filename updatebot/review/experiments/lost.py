"""Values of ours that had an effect on the old render, and have none or another on the new."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence, Set
from enum import IntEnum
from typing import NamedTuple

from updatebot.helm.fields import CONTAINER_LISTS, Field, shown_path
from updatebot.review.experiments.contrast import ignores, is_unnamed_now, with_others
from updatebot.review.experiments.halving import halves, narrow
from updatebot.review.rendering.delta import Delta, container_of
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
    harm: Harm


class Narrowed(NamedTuple):
    path: KeyPath
    left: tuple[str, ...]  # They are still there, and it no longer reaches them.


class Effects:
    """Both charts must render their values."""

    def __init__(self, trial: Trial, before: Data, after: Data) -> None:
        self._trial = trial
        self._before = before
        self._after = after
        old, new = trial.old.render(before), trial.new.render(after)
        assert old and new
        self._old = old
        self._whole_change = delta(old, new)
        self.change = self._without_app_version(self._whole_change)
        self._ours = [path for path in leaves(before) if has_path(after, path)]
        self._still_read: list[KeyPath] = []  # Of those that made something which is gone.

    def ignored(self, skip: Sequence[KeyPath] = ()) -> Iterator[tuple[KeyPath, Harm]]:
        """Of the values that the new chart ignores, those that did something or that the old chart named.

        They come one by one, so that a spent budget loses none. One may come again, with more harm.
        """
        old, new = self._trial
        ours = [path for path in self._ours if not is_within(path, skip) and not self._is_the_new_default(path)]
        for path in self._unread([path for path in ours if is_unnamed_now(path, old.names, new.names)]):
            harm = self._harm(path, ())
            yield path, harm
            if harm:
                ours.remove(path)
        # A value that hides something may do so only while another switches its surroundings on.
        making = [path for path in ours if value_at(self._before, path)]
        hiding = [path for path in ours if not value_at(self._before, path)]
        for part in (making, hiding) if self.change else ():
            implicated = self._implicated(part)
            unread = self._unread(list(implicated))
            self._still_read += [path for path in implicated if path not in unread]
            for path in unread:
                if harm := self._harm(path, implicated[path]):
                    yield path, harm

    def narrowed(self) -> list[Narrowed]:
        """Those that have left some of their fields, and have gone to no others. `ignored` finds the suspects."""
        found = []
        for path in self._still_read:
            value = value_at(self._before, path)
            texts = [str(each) for each in (value if isinstance(value, list) else [value])]
            gone = {field for field in self.change.gone if any(text in field.text for text in texts)}
            if isinstance(value, bool) or not gone:
                continue
            was = self._effect(with_others(self._before, [path]))
            rendered = self._trial.new.render(with_others(self._after, [path]))
            if was and rendered:
                now = delta(self._old, rendered).fields ^ self._whole_change.fields
                if left := self._left_by(was.gone & gone, was.fields, now):
                    found.append(Narrowed(path, left))
        return found

    def _left_by(self, gone: Set[Field], was: Set[Field], now: Set[Field]) -> tuple[str, ...]:
        """The objects and containers that a value has left, and the fields in which something else now stands."""
        places = {field.place for field in now}
        if not places <= {field.place for field in was}:
            return ()
        reached = {_part_of(field) for field in now}
        replaced = {field.place for field in self.change.added} - places
        removed = {_part_of(field) for field in self.change.gone if _is_a_containers_name(field)}
        staying = [
            each for each in gone if each.owner not in self.change.objects_gone and _part_of(each) not in removed
        ]
        left = {_part_of(field) for field in staying} - reached
        left |= {
            f"{shown_path(each.path)} in {each.owner}"
            for each in staying
            if each.place in replaced and _part_of(each) in reached
        }
        return tuple(sorted(left))

    def _unread(self, paths: Sequence[KeyPath]) -> list[KeyPath]:
        read = narrow(paths, lambda part: not ignores(self._trial.new, self._after, part))
        return [path for path in paths if path not in read]

    def retyped(self) -> list[Retyped]:
        """Those for which the new chart has another type. One without harm would fail with any other value."""
        old, new = self._trial
        found: list[Retyped] = []
        for path, value in keys_of(self._after):
            ours, was, now = type_of(value), type_of(old.names.keys.get(path)), type_of(new.names.keys.get(path))
            is_suspect = now not in (ours, was, "null") and value is not None and has_path(self._before, path)
            if is_suspect and not is_within(path, [each.path for each in found]):
                harm = self._harm(path, ())
                if harm or self._now_fails_with_another(path):
                    found.append(Retyped(path, ours, now, harm))
        return found

    def _now_fails_with_another(self, path: KeyPath) -> bool:
        old, new = self._trial
        others = [with_others(each, leaves(each, path)) for each in (self._before, self._after)]
        return not new.render(others[1]) and bool(old.render(others[0]))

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


def _part_of(field: Field) -> str:
    container = container_of(field)
    return f"{field.owner}{container.step}" if container else str(field.owner)


def _is_a_containers_name(field: Field) -> bool:
    return len(field.path) > 2 and field.path[-1] == "name" and field.path[-3] in CONTAINER_LISTS
