"""What a value does shows in a render without it, and in one with another value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from updatebot.helm.names import ChartNames
from updatebot.review.rendering.trial import Data, Subject, delta
from updatebot.support.data import KeyPath, value_at, with_value, without


def another(value: Any) -> Any:
    """A different value of the same form. Null and what is empty have none, and stay."""
    match value:
        case bool():
            return not value
        case int() | float():
            return value + 1
        case "true" | "false":
            return "false" if value == "true" else "true"
        case str() if value.isascii() and value.isdigit() and len(value) < 10:
            return str(int(value) + 1)
        case str():
            text = value.rstrip()
            return f"{text}x{value[len(text) :]}"
        case list():
            return [another(item) for item in value]
    return value


def with_others(values: Data, paths: Sequence[KeyPath]) -> Data:
    for path in paths:
        values = with_value(values, path, another(value_at(values, path)))
    return values


def ignores(subject: Subject, values: Data, paths: Sequence[KeyPath]) -> bool:
    """Leaving a value out is not enough to tell, as it may equal the default."""
    base = subject.render(values)
    assert base, "only values that render are experimented on"
    left_out = subject.render(without(values, paths))
    if not left_out or delta(base, left_out):
        return False
    changed = subject.render(with_others(values, paths))
    # A chart may refuse a key that it has given up, but only while that is switched on.
    return not delta(base, changed) if changed else len(paths) == 1


def is_unnamed_now(path: KeyPath, old: ChartNames, new: ChartNames) -> bool:
    """Whether the old chart names this key or one above it, and the new one does not."""
    above = (path[:length] for length in range(1, len(path) + 1))
    return any(each in old.keys and each not in new.keys for each in above)
