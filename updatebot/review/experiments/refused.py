"""The values of ours on which the new chart fails."""

from __future__ import annotations

import re
from collections.abc import Sequence

from updatebot.review.experiments.contrast import is_unnamed_now
from updatebot.review.experiments.halving import halves
from updatebot.review.rendering.trial import Data, Trial
from updatebot.support.data import KeyPath, keys_of, type_of, value_at, without


def refused_values(trial: Trial, values: Data, error: str) -> list[KeyPath]:
    """It renders without these, and with any one of them put back it does not. Empty if no leaving out helps."""
    ours = [path for path, value in keys_of(values) if not (isinstance(value, dict) and value)]
    words = set(re.findall(r"\w+", error))
    changed = [path for path in ours if _has_changed(trial, values, path)]
    named = [path for path in ours if not words.isdisjoint(path)]
    # A switch is seldom at fault for what it switches on, so those are put back first.
    ours.sort(key=lambda path: (path in changed, not isinstance(value_at(values, path), bool)))
    for suspects in (changed, [*changed, *named], ours):
        left_out = [path for path in ours if path in suspects]
        if left_out and trial.new.render(without(values, left_out)):
            return _fewest(trial, values, left_out)
    return []


def _has_changed(trial: Trial, values: Data, path: KeyPath) -> bool:
    """Whether the new chart has lost the name of this key, or has another type for it or for one above."""
    old, new = trial.old.names, trial.new.names
    above = (path[:length] for length in range(1, len(path) + 1))
    types = ((type_of(value_at(values, each)), type_of(new.keys.get(each))) for each in above)
    return is_unnamed_now(path, old, new) or any(now not in (ours, "null") for ours, now in types)


def _fewest(trial: Trial, values: Data, left_out: Sequence[KeyPath]) -> list[KeyPath]:
    refused = list(left_out)

    def put_back(part: Sequence[KeyPath]) -> None:
        rest = [path for path in refused if path not in part]
        if trial.new.render(without(values, rest)):
            refused[:] = rest
        elif len(part) > 1:
            for half in halves(part):
                put_back(half)

    put_back(left_out)
    if len(refused) < len(left_out):  # One may have failed for want of another that came back later.
        put_back(list(refused))
    return refused
