"""Gather moves into proposals, and give each its branch, title and settings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from updatebot.config.matching import needs_naming
from updatebot.config.policy import Settings
from updatebot.config.rules import Rules
from updatebot.model.history import OpenOffers
from updatebot.model.moves import Move, Outcome
from updatebot.model.packages import Package
from updatebot.model.pins import Pin, Use
from updatebot.model.proposals import Obstacle, Proposal
from updatebot.plan.order import ordered
from updatebot.plan.title_collisions import told_apart
from updatebot.plan.titles import commit_message_from, title_from, words_for
from updatebot.stored.branch_names import branch_name
from updatebot.versioning.version import UPDATE_LEVELS, exceeds


class _Group(NamedTuple):
    """What the moves of one pull request have in common."""

    name: str  # The one that a rule gives it, if any.
    package: Package | None
    environments: tuple[str, ...]
    line: str


def propose(
    outcomes: Sequence[Outcome], rules: Rules, base: str, open_offers: OpenOffers | None = None
) -> tuple[Proposal, ...]:
    """Patches and minors come first."""
    open_offers = open_offers or OpenOffers()
    namesakes = _namesakes(outcomes)
    groups: dict[_Group, list[Move]] = defaultdict(list)
    every_move = [move for outcome in outcomes for move in outcome.moves]
    planned = {move.pin for move in every_move}
    followers: dict[tuple[Pin, str], list[Move]] = defaultdict(list)
    for move in every_move:
        if move.leader and move.leader.pin in planned:
            followers[move.leader.pin, move.leader.new.text].append(move)
    for move in (each for each in every_move if not each.leader or each.leader.pin not in planned):
        group = _group_of(move, rules, namesakes)
        if group.environments:
            # A pull request that was opened under fewer declared environments keeps its branch.
            earlier = (group._replace(environments=each) for each in (rules.direct_environments_of(move.pin), ()))
            group = next((each for each in earlier if open_offers.has(_branch(each, base), move.pin)), group)
        if not open_offers.would_duplicate(move, _branch(group, base)):
            groups[group] += [move, *followers[move.pin, move.new.text]]
    proposals = []
    for group, moves in groups.items():
        taken, deferred = _split(moves, open_offers.inherited.get(_branch(group, base), set()))
        proposals.append(replace(_proposal(group, taken, rules, base), deferred=deferred))
    proposals.sort(key=lambda each: (any(move.level == "major" for move in each.moves), each.branch))
    return told_apart(ordered(proposals), open_offers.titles)


def _split(moves: Sequence[Move], inherited: Set[tuple[str, str]]) -> tuple[tuple[Move, ...], tuple[Move, ...]]:
    """A pull request of an earlier release takes in no more pins while its own moves are still the right ones."""
    own = tuple(move for move in moves if (move.pin.key, move.new.text) in inherited)
    if not own or len(own) < len(inherited):
        return tuple(moves), ()
    return own, tuple(move for move in moves if (move.pin.key, move.new.text) not in inherited)


def _group_of(move: Move, rules: Rules, namesakes: Mapping[Package, Package]) -> _Group:
    name = next((each.settings.group for each in rules.of_move(move) if each.settings.group), "")
    package = None if name else namesakes[move.pin.packages[0]]
    return _Group(name, package, rules.environments_of(move.pin), _line(move, grouped=bool(name)))


def _line(move: Move, *, grouped: bool) -> str:
    if move.level != "major":
        return "patch" if move.separate_patch else ""
    return "major" if grouped else f"v{move.new.major}"


def _namesakes(outcomes: Sequence[Outcome]) -> dict[Package, Package]:
    """Packages that share a pin share a pull request. For each, the first of them, which it is named for."""
    joined: dict[Package, Package] = {}

    def first(package: Package) -> Package:
        while package in joined:
            package = joined[package]
        return package

    for outcome in outcomes:
        firsts = sorted({first(package) for package in outcome.pin.packages}, key=str)
        for other in firsts[1:]:
            joined[other] = firsts[0]
    return {package: first(package) for outcome in outcomes for package in outcome.pin.packages}


def _branch(group: _Group, base: str) -> str:
    return branch_name(
        group=group.name, package=group.package, environments=group.environments, line=group.line, base=base
    )


def _proposal(group: _Group, moves: tuple[Move, ...], rules: Rules, base: str) -> Proposal:
    every = [each.settings for move in moves for each in rules.of_move(move)]
    reached: Sequence[str] = group.environments
    if rules.environments and not reached:
        uses = (use for move in moves for use in move.pin.uses if not use.parent)
        reached = sorted({use.environment for use in uses if use.environment})

    def first(pick: Callable[[Settings], str | None]) -> str:
        return next(filter(None, map(pick, every)), "")

    def union(pick: Callable[[Settings], Sequence[str] | None]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for settings in every for name in pick(settings) or ()))

    words = words_for(group.name, [move for move in moves if not move.leader] or moves, reached)
    title = title_from(first(lambda settings: settings.title), words)
    message = first(lambda settings: settings.commit_message)
    return Proposal(
        branch=_branch(group, base),
        title=title,
        plain_title=title,
        commit_message=commit_message_from(message, words) or title,
        moves=moves,
        environments=group.environments,
        labels=union(lambda settings: (*(settings.labels or ()), *(settings.add_labels or ()))),
        reviewers=union(lambda settings: settings.reviewers),
        assignees=union(lambda settings: settings.assignees),
        codeowners=any(settings.codeowners is not False for settings in every),
        draft=any(settings.draft for settings in every),
        automerge=any(settings.automerge in UPDATE_LEVELS for settings in every),
        forbidden=tuple(dict.fromkeys(obstacle for move in moves for obstacle in _against_automerge(move, rules))),
        needs_checks=not all(settings.automerge_without_checks for settings in every),
        channel=first(lambda settings: settings.channel),
    )


def _against_automerge(move: Move, rules: Rules) -> Iterator[Obstacle]:
    """Every use must allow it, as the merge reaches them all."""
    risk, current = move.pin.versioning.risk(move.old, move.new), move.old
    for use in move.pin.uses:
        settings, by = rules.of(move.pin, use, move.level, current)
        if settings.automerge is None and needs_naming(use):
            reason = f"no rule that names the kind {use.kind} turns automerge on for {_naming(use)}"
            yield Obstacle(reason, "merge it by hand, or add such a rule")
        elif settings.automerge is None and use.type != "chart":
            reason = f"no rule with `type: {use.type}` in its `match` turns automerge on for {_naming(use)}"
            yield Obstacle(reason, "merge it by hand, or add such a rule")
        elif settings.automerge is None:
            yield Obstacle(f"no rule turns automerge on for {_naming(use)}", "merge it by hand, or add a rule")
        elif settings.automerge == "none":
            yield Obstacle(f"{by['automerge']} turns automerge off for {_naming(use)}", "merge it by hand")
        elif move.level == "digest":
            if settings.automerge != "digest":  # Behind a new digest may be a step of any size.
                reason = f"{use.chart} has a new digest, and {by['automerge']} does not say `automerge: digest`"
                yield Obstacle(reason, "merge it by hand, or add a rule for `level: digest`")
        elif exceeds(risk, settings.automerge):
            step = f"a {risk}" if risk == move.level else f"a {move.level} below 1.0.0, which counts as a {risk}"
            reason = f"{by['automerge']} automerges up to a {settings.automerge}, and {use.chart} {move.new} is {step}"
            yield Obstacle(reason, "merge it by hand")


def _naming(use: Use) -> str:
    return f"{use.chart} in {use.environment}" if use.environment else use.chart
