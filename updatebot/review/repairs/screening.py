"""Tell in few renders which of many candidates bring a value's effect back, by putting it under many keys at once."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Sequence
from typing import Any

from updatebot.helm.fields import Field
from updatebot.helm.template import RenderFailure
from updatebot.model.repairs import Repair, placed
from updatebot.review.experiments.halving import halves
from updatebot.review.rendering.delta import Delta
from updatebot.review.rendering.trial import Data, Rendered, Subject, delta
from updatebot.support.data import is_within


def screen(new: Subject, rest: Data, value: Any, effect: Delta, candidates: Sequence[Repair]) -> list[Repair]:
    """`rest` are the values without ours. `effect` has as gone what `value` made, and as added what it hid."""
    base = new.attempt(rest)
    made, hid = _loosely(effect.gone), _loosely(effect.added)

    def telling(group: Sequence[Repair]) -> list[Repair]:
        result = new.attempt(_with_all(rest, value, group))
        if isinstance(result, RenderFailure):
            parts = _split_by(result.reason, group) if result != base and len(group) > 1 else ()
            return [each for part in parts for each in telling(part)]
        if isinstance(base, Rendered):
            change = delta(base, result)
            may_hide_it = len(group) > 1 and bool(change.objects_gone)
            if not (may_hide_it or made & _loosely(change.added_or_random) or hid & _loosely(change.gone)):
                return []
        return list(group) if len(group) == 1 else [each for half in halves(group) for each in telling(half)]

    return [each for group in _groups(rest, value, candidates) for each in telling(group)]


def _split_by(error: str, group: Sequence[Repair]) -> tuple[Sequence[Repair], Sequence[Repair]]:
    """Those that the error seems to name, and the others. Else halves."""
    words = set(re.findall(r"\w+", error.rpartition(" at ")[2]))
    for last_keys in (1, 2):
        named = [each for each in group if not words.isdisjoint((each.new or ())[-last_keys:])]
        if 0 < len(named) < len(group):
            return named, [each for each in group if each not in named]
    return halves(group)


def _loosely(fields: Iterable[Field]) -> set[tuple[str, str, str]]:
    """Without the names of objects, which another candidate in the same render may change."""
    return {(field.owner.kind, field.path[-1], field.text) for field in fields}


def _with_all(rest: Data, value: Any, group: Sequence[Repair]) -> Data:
    for each in group:
        rest = placed(rest, each.new or (), each.reshape.of(value))
    return rest


def _groups(rest: Data, value: Any, candidates: Sequence[Repair]) -> list[list[Repair]]:
    """Those in a group are not in each other's way. One that would overwrite a value of ours is in none."""
    groups: list[list[Repair]] = []
    for candidate in candidates:
        with contextlib.suppress(ValueError):
            _with_all(rest, value, [candidate])
            free = next((group for group in groups if not any(_overlap(candidate, each) for each in group)), None)
            if free is None:
                groups.append([candidate])
            else:
                free.append(candidate)
    return groups


def _overlap(one: Repair, other: Repair) -> bool:
    first, second = one.new or (), other.new or ()
    return is_within(first, [second]) or is_within(second, [first])
