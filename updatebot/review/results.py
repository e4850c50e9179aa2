"""What a review has learnt of one upgrade."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from updatebot.model.changes import Upgrade
from updatebot.review.evidence import Evidence
from updatebot.review.findings import Finding


class Found(NamedTuple):
    finding: Finding
    environments: tuple[str, ...]


class Examined(NamedTuple):
    upgrade: Upgrade
    evidence: Evidence  # What is the same for all its comparisons.
    found: Sequence[Found]
    diffs: Mapping[str, Sequence[str]]  # Each rendered diff, with the environments that have it.
