"""Gather moves into proposals, and give each its branch, title and settings."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from updatebot.config.policy import Settings
from updatebot.config.rules import Rules
from updatebot.model import BRANCH_PREFIX, Location, Move, Outcome, Proposal, fingerprint
from updatebot.outside import inert, one_line
from updatebot.plan.order import ordered
from updatebot.versions import LEVELS, parse_version, published, risk_of
from updatebot.wording import listed

_DEFAULT_TITLE = "Update {chart} to {version}"
_MAX_TITLE = 240
_MAX_NAMED = 3


class _Topic(NamedTuple):
    group: str
    location: Location | None
    lane: tuple[str, ...]
    line: str


def propose(
    outcomes: Sequence[Outcome],
    rules: Rules,
    base: str,
    withheld: Callable[[Move, str], bool] = lambda move, topic: False,
) -> tuple[Proposal, ...]:
    """Patches and minors come first. `withheld` says that another pull request than `topic`'s has that move."""
    leader = _leaders(outcomes)
    topics: dict[_Topic, list[Move]] = defaultdict(list)
    for move in (move for outcome in outcomes for move in outcome.moves):
        pin = move.pin
        group = next((each.settings.group for each in rules.of_all(pin, move.level) if each.settings.group), "")
        new = parse_version(move.new)
        line = "" if move.level != "major" else "major" if group or not new else f"v{new.major}"
        topic = _Topic(group, None if group else leader(pin.locations[0]), rules.lane(pin), line)
        if not withheld(move, _branch(topic, base)):
            topics[topic].append(move)
    proposals = [_proposal(topic, tuple(moves), rules, base) for topic, moves in topics.items()]
    proposals.sort(key=lambda each: (any(move.level == "major" for move in each.moves), each.topic))
    return ordered(proposals, outcomes)


def _leaders(outcomes: Iterable[Outcome]) -> Callable[[Location], Location]:
    """Charts that share a pin share a pull request, named for the first of them."""
    parents: dict[Location, Location] = {}

    def leader(location: Location) -> Location:
        while location in parents:
            location = parents[location]
        return location

    for outcome in outcomes:
        leaders = sorted({leader(location) for location in outcome.pin.locations}, key=str)
        for follower in leaders[1:]:
            parents[follower] = leaders[0]
    return leader


def _branch(topic: _Topic, base: str) -> str:
    """Users' repositories hold these names, so the recipe must never change."""
    words = [topic.group or (topic.location.chart if topic.location else ""), *topic.lane, topic.line]
    slug = re.sub(r"[^a-z0-9]+", "-", "-".join(words).lower()).strip("-")[:80].rstrip("-")
    identity = fingerprint(topic.group, str(topic.location or ""), topic.lane, topic.line, base)[:8]
    return f"{BRANCH_PREFIX}{slug or 'charts'}-{identity}"


def _proposal(topic: _Topic, moves: tuple[Move, ...], rules: Rules, base: str) -> Proposal:
    every = [each.settings for move in moves for each in rules.of_all(move.pin, move.level)]
    charts = sorted({use.chart for move in moves for use in move.pin.uses})
    subject = topic.group or listed(charts, _MAX_NAMED)
    reached = topic.lane or (
        sorted({name for move in moves for name in move.pin.environments}) if rules.environments else ()
    )

    def first(pick: Callable[[Settings], str | None]) -> str:
        return next(filter(None, map(pick, every)), "")

    def union(pick: Callable[[Settings], Sequence[str] | None]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for settings in every for name in pick(settings) or ()))

    title = first(lambda settings: settings.title) or _DEFAULT_TITLE
    return Proposal(
        topic=_branch(topic, base),
        title=_fill(title, subject, moves, reached),
        commit_message=_fill(first(lambda settings: settings.commit_message) or title, subject, moves, reached),
        moves=moves,
        lane=topic.lane,
        labels=union(lambda settings: settings.labels),
        reviewers=union(lambda settings: settings.reviewers),
        assignees=union(lambda settings: settings.assignees),
        codeowners=any(settings.codeowners is not False for settings in every),
        draft=any(settings.draft for settings in every),
        automerge=all(_may_automerge(move, rules) for move in moves),
        needs_checks=not all(settings.automerge_without_checks for settings in every),
        channel=first(lambda settings: settings.channel),
    )


def _may_automerge(move: Move, rules: Rules) -> bool:
    allowed = [each.settings.automerge for each in rules.of_all(move.pin, move.level)]
    return all(level in LEVELS[LEVELS.index(risk_of(move.old, move.new)) :] for level in allowed)


def _fill(template: str, subject: str, moves: Sequence[Move], reached: Sequence[str]) -> str:
    targets = {
        (move.pin.uses[0].chart, move.new if published(move.text) else f"{move.text} ({move.new})") for move in moves
    }
    versions = sorted({version for _, version in targets})
    several = len(versions) > 1 and len({chart for chart, _ in targets}) > 1
    words = {
        "chart": subject,
        "version": listed([" ".join(target) for target in sorted(targets)] if several else versions, _MAX_NAMED),
        "old": listed(sorted({move.old for move in moves}), _MAX_NAMED),
        "environment": ", ".join(reached),
        "level": max((move.level for move in moves), key=LEVELS.index),
    }
    if reached and "{environment}" not in template:
        template += " in {environment}"
    return inert(one_line(re.sub(r"\{(\w+)\}", lambda match: words[match[1]], template)))[:_MAX_TITLE]
