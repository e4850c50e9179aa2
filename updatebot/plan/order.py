"""Which pending updates should merge first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from updatebot.model.needs import Needs
from updatebot.model.proposals import Proposal


def ordered(proposals: Sequence[Proposal]) -> tuple[Proposal, ...]:
    needs = Needs({number: proposal.pins for number, proposal in enumerate(proposals)})
    after: dict[int, list[str]] = defaultdict(list)
    before: dict[int, list[str]] = defaultdict(list)
    for number, proposal in enumerate(proposals):
        for needed in needs.of(proposal.pins):
            after[number].append(proposals[needed].title)
            before[needed].append(proposal.title)
    return tuple(
        replace(proposal, merge_after=tuple(sorted(after[number])), merge_before=tuple(sorted(before[number])))
        for number, proposal in enumerate(proposals)
    )
