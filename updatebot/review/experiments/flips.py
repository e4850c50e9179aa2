"""Switches that we leave to the chart, and that now stand the other way."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from updatebot.helm.fields import Field, RenderedId
from updatebot.review.experiments.halving import narrow
from updatebot.review.rendering.delta import Delta
from updatebot.review.rendering.trial import Data, Trial, delta
from updatebot.support.data import KeyPath, keys_of, value_at, with_value

_MAX_NEW_SWITCHES = 12


class Flip(NamedTuple):
    path: KeyPath
    now: bool
    is_new: bool  # The old chart had no such switch, and behaved as if it stood the other way.
    objects: tuple[RenderedId, ...]


def overrides(ours: Any, path: KeyPath) -> bool:
    for key in path:
        if not isinstance(ours, dict):
            return True
        if key not in ours:
            return False
        ours = ours[key]
    return True


def flips(trial: Trial, before: Data, after: Data, change: Delta, *, any_lost: bool) -> list[Flip]:
    """Each is proven by a render in which setting it the other way undoes a part of `change`."""
    old, new = trial.old.render(before), trial.new.render(after)
    assert old and new
    was = trial.old.names.defaults
    switches = {
        path: now
        for path, now in keys_of(trial.new.names.defaults)
        if isinstance(now, bool) and value_at(was, path) != now and not overrides(after, path)
    }
    flipped = [path for path in switches if isinstance(value_at(was, path), bool)]
    added = [path for path in switches if value_at(was, path) is None]

    def undone(paths: Sequence[KeyPath], among: frozenset[Field]) -> frozenset[Field] | None:
        values = after
        for path in paths:
            values = with_value(values, path, not switches[path])
        pinned = trial.new.render(values)
        return among - delta(old, pinned).fields if pinned else None

    def proven(paths: Sequence[KeyPath], among: frozenset[Field], *, is_new: bool) -> list[Flip]:
        # One switch can hide what another does, so each that has flipped gets a render of its own.
        suspects = narrow(paths, lambda part: undone(part, among) != frozenset()) if is_new else paths
        owners = {path: {field.owner for field in undone([path], among) or ()} for path in suspects}
        return [Flip(path, switches[path], is_new, tuple(sorted(each))) for path, each in owners.items() if each]

    found = proven(flipped, change.fields, is_new=False) if change else []
    # A new switch is most often the new name of one that is lost, which says so already.
    if change.gone and not any_lost and len(added) <= _MAX_NEW_SWITCHES:
        found += proven(added, change.gone, is_new=True)
    return found
