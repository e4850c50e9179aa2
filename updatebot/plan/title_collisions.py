"""Proposals that would have the same title each get, in brackets, what tells them apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from updatebot.model.proposals import Proposal
from updatebot.plan.titles import MAX_TITLE, words_for
from updatebot.support.untrusted import inert, one_line
from updatebot.support.wording import listed

_MAX_TRAIT = 80


def told_apart(proposals: Sequence[Proposal], open_titles: Mapping[str, str]) -> tuple[Proposal, ...]:
    """`open_titles` go by the proposed branch.

    What an open pull request has in brackets stays while it is true, also once the other is merged, or is not
    proposed during an outage.
    """
    by_title: dict[str, list[Proposal]] = defaultdict(list)
    for proposal in proposals:
        by_title[proposal.title].append(proposal)
    titles = {}
    for title, alike in by_title.items():
        if len(alike) == 1 and not open_titles.get(alike[0].branch, "").endswith(")"):
            continue
        traits = {each.branch: _traits(each) for each in alike}
        for branch, needed in _differences(traits).items():
            had = open_titles.get(branch, "").partition(f"{title} (")[2].removesuffix(")").split("; ")
            titles[branch] = _with(title, [each for each in dict.fromkeys(traits[branch]) if each in (*needed, *had)])
    return tuple(replace(each, title=titles.get(each.branch, each.title)) for each in proposals)


def _traits(proposal: Proposal) -> list[str]:
    """The most telling first. No two have the same last one."""
    moves = proposal.moves
    words = words_for("", moves, sorted({name for move in moves for name in move.pin.environments}))
    registries = sorted({package.registry.rpartition("://")[2] for move in moves for package in move.pin.packages})
    traits = (
        words["chart"],
        words["type"],
        f"at {listed(registries, 1)}",
        f"to {words['version']}",
        f"from {words['old']}",
        f"in {words['environment'] or 'no environment'}",
        proposal.branch.rpartition("-")[2],
    )
    return [inert(one_line(trait))[:_MAX_TRAIT] for trait in traits]


def _differences(traits: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """By branch, the first trait in which they differ, and then those that part the ones that are still alike."""
    if len(traits) == 1 or not any(traits.values()):
        return {branch: [] for branch in traits}
    alike: dict[str, dict[str, Sequence[str]]] = defaultdict(dict)
    for branch, (first, *rest) in traits.items():
        alike[first][branch] = rest
    return {
        branch: [first, *further] if len(alike) > 1 else further
        for first, rests in alike.items()
        for branch, further in _differences(rests).items()
    }


def _with(title: str, traits: Sequence[str]) -> str:
    brackets = f" ({'; '.join(traits)})"[-MAX_TITLE:] if traits else ""
    return title[: MAX_TITLE - len(brackets)] + brackets
