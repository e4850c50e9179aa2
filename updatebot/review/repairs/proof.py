"""Whether the new chart does with a repaired value just what the old one did with ours."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from updatebot.helm.fields import Field
from updatebot.model.repairs import Repair, repaired
from updatebot.review.experiments.contrast import with_others
from updatebot.review.rendering.delta import Delta
from updatebot.review.rendering.trial import Data, Rendered, Trial, delta
from updatebot.support.data import KeyPath, leaves, value_at, without


class Contrast(NamedTuple):
    """Our values with some of one key changed or left out, and what that does to the old render."""

    values: Data
    effect: Delta | None  # None if the old chart refuses them.
    is_left_out: bool


class Proof:
    """For the key at `path`. `earlier` repairs are made on the new side only. The old chart must render `values`."""

    def __init__(self, trial: Trial, values: Data, path: KeyPath, earlier: Sequence[Repair]) -> None:
        self._trial = trial
        self._values = values
        self._path = path
        self._earlier = earlier
        old = trial.old.render(values)
        assert old
        self._old = old

    @cached_property
    def left_out(self) -> Contrast:
        return self._contrast(without(self._values, [self._path]), is_left_out=True)

    @cached_property
    def contrasts(self) -> list[Contrast]:
        """Each switch is flipped alone, as it may hide the rest. That changes together if the chart lets it."""
        ours = leaves(self._values, self._path)
        switches = [path for path in ours if isinstance(value_at(self._values, path), bool)]
        rest = [path for path in ours if path not in switches]
        together = self._contrast(with_others(self._values, rest))
        alone = switches if together.effect is not None else ours
        found = [self.left_out, *([together] if together.effect is not None else [])]
        for path in alone:
            changed = self._contrast(with_others(self._values, [path]))
            found.append(changed)
            if changed.effect is None:
                found.append(self._contrast(without(self._values, [path]), is_left_out=True))
        return [each for each in found if each.values != self._values]

    def holds_for(self, repair: Repair) -> bool:
        mended = self._new(self._values, repair)
        if not mended:
            return False
        change = delta(self._old, mended)
        if not all(_is_kept(each.effect, change) for each in self.contrasts if each.effect):
            return False
        if repair.new is None:
            return True
        is_shown = any(each.effect for each in self.contrasts)
        return is_shown and all(self._does_the_same(each, repair, change) for each in self.contrasts)

    def _contrast(self, values: Data, *, is_left_out: bool = False) -> Contrast:
        rendered = self._trial.old.render(values)
        return Contrast(values, delta(self._old, rendered) if rendered else None, is_left_out)

    def _new(self, values: Data, repair: Repair) -> Rendered | None:
        with contextlib.suppress(ValueError):
            return self._trial.new.render(repaired(values, [*self._earlier, repair]))
        return None

    def _does_the_same(self, contrast: Contrast, repair: Repair, change: Delta) -> bool:
        """Whether this contrast does to the new render what it did to the old, and no more."""
        effect = contrast.effect
        rendered = self._new(contrast.values, repair)
        if effect is None:  # The old chart checks the value, so the new one must at least read it.
            return not rendered or delta(self._old, rendered).fields != change.fields or contrast.is_left_out
        if not rendered:
            return contrast.is_left_out
        contrasted = delta(self._old, rendered)
        # A value that is left out gives way to a default, and the two charts may have different ones.
        if not contrast.is_left_out and not _follows(effect, contrasted):
            return False
        places = {field.place for field in effect.fields}
        free = effect.objects_gone | effect.objects_added | (change.objects_added & contrasted.objects_added)
        moved = change.fields ^ contrasted.fields
        has_no_more = all(field.place in places or field.owner in free for field in moved)
        if contrast.is_left_out:
            return not effect or has_no_more or not places.isdisjoint(field.place for field in moved)
        return has_no_more


def _in_place(effect: Delta) -> tuple[set[Field], set[Field]]:
    """What it made and what it hid, but for whole objects: the new chart may have its own way with those."""
    return (
        {field for field in effect.gone if field.owner not in effect.objects_gone},
        {field for field in effect.added if field.owner not in effect.objects_added},
    )


def _is_kept(effect: Delta, change: Delta) -> bool:
    """What the value made is still there, and what it hid is not back."""
    made, hid = _in_place(effect)
    is_gone = made & change.gone or effect.objects_gone & change.objects_gone
    is_back = hid & change.added or effect.objects_added & change.objects_added
    return not is_gone and not is_back


def _follows(effect: Delta, contrasted: Delta) -> bool:
    made, hid = _in_place(effect)
    same_fields = made <= contrasted.gone and hid <= contrasted.added_or_random
    same_objects = effect.objects_gone <= contrasted.objects_gone and effect.objects_added <= contrasted.objects_added
    return same_fields and same_objects
