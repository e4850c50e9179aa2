"""Which of our values a rendered field is made from."""

from __future__ import annotations

from collections.abc import Sequence

from updatebot.review.experiments.contrast import with_others
from updatebot.review.experiments.halving import narrow
from updatebot.review.field_faults import FieldFault
from updatebot.review.rendering.trial import Data, Subject, delta
from updatebot.support.data import KeyPath, leaves, value_at


def sources_of(fault: FieldFault, subject: Subject, values: Data) -> list[KeyPath]:
    base = subject.render(values)
    assert base, "the fault is from this render"

    def reaches_it(part: Sequence[KeyPath]) -> bool:
        rendered = subject.render(with_others(values, part))
        if not rendered:
            return len(part) > 1
        changed = delta(base, rendered).gone
        return any(field.owner == fault.owner and field.path[: len(fault.path)] == fault.path for field in changed)

    return narrow([path for path in leaves(values) if str(value_at(values, path)) in fault.text], reaches_it)
