"""Tell what a person's edit of the values does from what their new chart does."""

from __future__ import annotations

from updatebot.model.changes import Comparison
from updatebot.review.experiments.contrast import is_unnamed_now
from updatebot.review.rendering.trial import Data, Trial
from updatebot.support.data import KeyPath, has_path, keys_of, value_at, with_value


def as_edited(comparison: Comparison, trial: Trial, before: Data, after: Data) -> Data:
    """The values for the old chart from which only the new chart makes a difference, if it renders them.

    A switch that the person turns off must not make all that it hides look lost. So their edits are made on both sides,
    except that a key stays which they have dropped because the new chart no longer has it.
    """
    values = after
    for path in _settings(before):
        is_migrated = not has_path(after, path) and is_unnamed_now(path, trial.old.names, trial.new.names)
        if is_migrated:
            values = with_value(values, path, value_at(before, path))
    was, now = comparison.before.defaults.data, comparison.after.defaults.data
    for path in _settings(now):
        if has_path(was, path) and value_at(was, path) != value_at(now, path) and not has_path(values, path):
            values = with_value(values, path, value_at(now, path))
    return values if trial.old.render(values) else before


def _settings(values: Data) -> list[KeyPath]:
    """A list counts as one."""
    return [path for path, value in keys_of(values) if not (isinstance(value, dict) and value)]
