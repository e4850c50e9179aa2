"""What a review has learnt of one upgrade."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from updatebot.model.changes import Comparison, Upgrade
from updatebot.model.findings import Finding
from updatebot.model.repairs import Prescription
from updatebot.review.evidence import Evidence, Rendering
from updatebot.review.experiments.added import AddedValue


class Found(NamedTuple):
    finding: Finding
    comparison: Comparison


class Examined(NamedTuple):
    upgrade: Upgrade
    evidence: Evidence  # What is the same for all its comparisons.
    found: Sequence[Found]
    renderings: Sequence[tuple[Comparison, Rendering]]  # Those that succeeded.
    prescriptions: Sequence[Prescription] = ()
    added: Sequence[tuple[Comparison, AddedValue]] = ()
