"""Gather moves into proposals, and give each its branch, title and settings."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from updatebot.config.policy import Settings
from updatebot.config.rules import Rules
from updatebot.model import BRANCH_PREFIX, Location, Move, Obstacle, Outcome, Proposal, Use, fingerprint
from updatebot.outside import inert, one_line, printable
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
    offered: Collection[tuple[str, str]] = (),
) -> tuple[Proposal, ...]:
    """Patches and minors come first.

    `withheld` says that another pull request than `topic`'s has that move. `offered` has the topics of the open pull
    requests, with the keys of their pins.
    """
    leader = _leaders(outcomes)
    topics: dict[_Topic, list[Move]] = defaultdict(list)
    for move in (move for outcome in outcomes for move in outcome.moves):
        pin = move.pin
        group = next((each.settings.group for each in rules.of_move(move) if each.settings.group), "")
        topic = _Topic(group, None if group else leader(pin.locations[0]), rules.lane(pin), _line(move, bool(group)))
        if topic.lane and offered:
            direct = topic._replace(lane=rules.direct_lane(pin))
            topic = direct if (_branch(direct, base), pin.key) in offered else topic
        if not withheld(move, _branch(topic, base)):
            topics[topic].append(move)
    proposals = [_proposal(topic, tuple(moves), rules, base) for topic, moves in topics.items()]
    proposals.sort(key=lambda each: (any(move.level == "major" for move in each.moves), each.topic))
    return ordered(proposals)


def _line(move: Move, grouped: bool) -> str:
    if move.level != "major":
        return "patch" if move.separate_patch else ""
    new = parse_version(move.new)
    return f"v{new.major}" if new and not grouped else "major"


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
    every = [each.settings for move in moves for each in rules.of_move(move)]
    charts = sorted({use.chart for move in moves for use in move.pin.uses})
    subject = topic.group or listed(charts, _MAX_NAMED)
    reached = topic.lane or (
        sorted({name for move in moves for name in move.pin.environments}) if rules.environments else ()
    )

    def first(pick: Callable[[Settings], str | None]) -> str:
        return next(filter(None, map(pick, every)), "")

    def union(pick: Callable[[Settings], Sequence[str] | None]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for settings in every for name in pick(settings) or ()))

    words = _words(subject, moves, reached)
    title = _title(first(lambda settings: settings.title) or _DEFAULT_TITLE, words)
    message = first(lambda settings: settings.commit_message)
    return Proposal(
        topic=_branch(topic, base),
        title=title,
        commit_message=_commit_message(message, words) or title,
        moves=moves,
        lane=topic.lane,
        labels=union(lambda settings: (*(settings.labels or ()), *(settings.add_labels or ()))),
        reviewers=union(lambda settings: settings.reviewers),
        assignees=union(lambda settings: settings.assignees),
        codeowners=any(settings.codeowners is not False for settings in every),
        draft=any(settings.draft for settings in every),
        automerge=any(settings.automerge in LEVELS for settings in every),
        forbidden=tuple(dict.fromkeys(obstacle for move in moves for obstacle in _against_automerge(move, rules))),
        needs_checks=not all(settings.automerge_without_checks for settings in every),
        channel=first(lambda settings: settings.channel),
    )


def _against_automerge(move: Move, rules: Rules) -> Iterator[Obstacle]:
    """Every use must allow it, as the merge reaches them all."""
    risk, current = risk_of(move.old, move.new), parse_version(move.old)
    for use in move.pin.uses:
        settings, by = rules.of(move.pin, use, move.level, current)
        if settings.automerge is None:
            yield Obstacle(f"no rule turns automerge on for {_naming(use)}", "merge it by hand, or add a rule")
        elif settings.automerge == "none":
            yield Obstacle(f"{by['automerge']} turns automerge off for {_naming(use)}", "merge it by hand")
        elif LEVELS.index(risk) > LEVELS.index(settings.automerge):
            step = f"a {risk}" if risk == move.level else f"a {move.level} below 1.0.0, which counts as a {risk}"
            reason = f"{by['automerge']} automerges up to a {settings.automerge}, and {use.chart} {move.new} is {step}"
            yield Obstacle(reason, "merge it by hand")


def _naming(use: Use) -> str:
    return f"{use.chart} in {use.environment}" if use.environment else use.chart


def _words(subject: str, moves: Sequence[Move], reached: Sequence[str]) -> dict[str, str]:
    targets = {
        (move.pin.uses[0].chart, move.new if published(move.text) else f"{move.text} ({move.new})") for move in moves
    }
    versions = sorted({version for _, version in targets})
    several = len(versions) > 1 and len({chart for chart, _ in targets}) > 1
    return {
        "chart": subject,
        "version": listed([" ".join(target) for target in sorted(targets)] if several else versions, _MAX_NAMED),
        "old": listed(sorted({move.old for move in moves}), _MAX_NAMED),
        "environment": ", ".join(reached),
        "level": max((move.level for move in moves), key=LEVELS.index),
    }


def _title(template: str, words: dict[str, str]) -> str:
    if words["environment"] and "{environment}" not in template:
        template += " in {environment}"
    return inert(one_line(template.format_map(words)))[:_MAX_TITLE]


def _commit_message(template: str, words: dict[str, str]) -> str:
    """The policy's own text stays as it is written. What is filled in comes from outside, and stays text."""
    subject, newline, body = printable(template).strip().partition("\n")
    if subject and words["environment"] and "{environment}" not in template:
        subject += " in {environment}"
    filled = {key: inert(one_line(word))[:_MAX_TITLE] for key, word in words.items()}
    return (subject + newline + body).format_map(filled)
