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


def told_apart(proposals: Sequence[Proposal], open_titles: Mapping[str, str]) -> list[Proposal]:
    """`open_titles` go by the proposed branch.

    An open pull request keeps its brackets once its twin is merged, or is not proposed during an outage.
    """
    by_title: dict[str, list[Proposal]] = defaultdict(list)
    for proposal in proposals:
        by_title[proposal.title].append(proposal)
    titles: dict[str, str] = {}
    for title, twins in by_title.items():
        if len(twins) > 1:
            differences = _differences({each.branch: _traits(each) for each in twins})
            titles |= {branch: _with(title, traits) for branch, traits in differences.items()}
        elif (branch := twins[0].branch) in open_titles:
            titles[branch] = _as_before(twins[0], open_titles[branch])
    return [replace(each, title=titles.get(each.branch, each.title)) for each in proposals]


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


def _as_before(proposal: Proposal, open_title: str) -> str:
    if not open_title.endswith(")"):
        return proposal.title
    added = open_title.partition(proposal.title)[2]
    kept = _with(proposal.title, [each for each in _traits(proposal) if each in added[2:-1].split("; ")])
    return kept if open_title.endswith(kept) else proposal.title


def _with(title: str, traits: Sequence[str]) -> str:
    brackets = f" ({'; '.join(traits)})"[-MAX_TITLE:] if traits else ""
    return title[: MAX_TITLE - len(brackets)] + brackets
