"""Which pending updates should merge first, by Flux's `dependsOn` and helmfile's `needs`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from updatebot.model import Outcome, Proposal, Use


def ordered(proposals: Sequence[Proposal], outcomes: Sequence[Outcome]) -> tuple[Proposal, ...]:
    needs: dict[str, set[str]] = defaultdict(set)
    failed: set[str] = set()
    for outcome in outcomes:
        for use in outcome.pin.uses:
            if use.needs:
                needs[use.provides[0]].update(use.needs)
            if outcome.status == "failed":
                failed.update(use.provides)
    providers: dict[str, set[int]] = defaultdict(set)
    for number, proposal in enumerate(proposals):
        for name in (name for use in _live_uses(proposal) for name in use.provides):
            providers[name].add(number)

    after: list[set[int]] = []
    before: dict[int, set[int]] = defaultdict(set)
    blind = []
    for number, proposal in enumerate(proposals):
        needed = _closure({name for use in _live_uses(proposal) for name in use.needs}, needs)
        pins = {move.pin for move in proposal.moves}
        earlier = {other for name in needed for other in providers.get(name, ())}
        after.append({other for other in earlier if pins.isdisjoint(move.pin for move in proposals[other].moves)})
        blind.append(not needed.isdisjoint(failed))
        for other in after[-1]:
            before[other].add(number)

    def titles(numbers: set[int]) -> tuple[str, ...]:
        return tuple(sorted(proposals[number].title for number in numbers))

    return tuple(
        replace(proposal, after=titles(after[number]), before=titles(before[number]), needs_unknown=blind[number])
        for number, proposal in enumerate(proposals)
    )


def _live_uses(proposal: Proposal) -> list[Use]:
    return [use for move in proposal.moves for use in move.pin.uses if not use.dormant]


def _closure(names: set[str], needs: dict[str, set[str]]) -> set[str]:
    pending = list(names)
    while pending:
        more = needs.get(pending.pop(), set()) - names
        names |= more
        pending += more
    return names
