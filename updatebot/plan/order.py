"""Which pending updates should merge first, by Flux's `dependsOn` and helmfile's `needs`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from updatebot.model import Proposal


def ordered(proposals: Sequence[Proposal]) -> tuple[Proposal, ...]:
    """Only a release's own needs count, and not what those need in turn."""
    providers: dict[str, set[int]] = defaultdict(set)
    for number, proposal in enumerate(proposals):
        for name in (name for use in proposal.live_uses for name in use.provides):
            providers[name].add(number)

    after: list[set[int]] = []
    before: dict[int, set[int]] = defaultdict(set)
    for number, proposal in enumerate(proposals):
        pins = {move.pin for move in proposal.moves}
        earlier = {other for use in proposal.live_uses for name in use.needs for other in providers.get(name, ())}
        after.append({other for other in earlier if pins.isdisjoint(move.pin for move in proposals[other].moves)})
        for other in after[-1]:
            before[other].add(number)

    def titles(numbers: set[int]) -> tuple[str, ...]:
        return tuple(sorted(proposals[number].title for number in numbers))

    return tuple(
        replace(proposal, after=titles(after[number]), before=titles(before[number]))
        for number, proposal in enumerate(proposals)
    )
