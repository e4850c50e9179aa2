"""A pull request's title and commit message, from the policy's templates."""

from __future__ import annotations

from collections.abc import Sequence

from updatebot.config.policy import DEFAULT_TITLE
from updatebot.model.moves import Move
from updatebot.support.untrusted import inert, one_line, printable
from updatebot.support.wording import listed
from updatebot.versioning.version import UPDATE_LEVELS

MAX_TITLE = 240
_MAX_NAMED = 3
_DIGEST_SHOWN = 7


def words_for(group: str, moves: Sequence[Move], environments: Sequence[str]) -> dict[str, str]:
    """What is filled into a template."""
    charts = sorted({use.chart for move in moves for use in move.pin.uses})
    return {
        "chart": group or listed(charts, _MAX_NAMED),
        "version": listed(_targets(moves), _MAX_NAMED),
        "old": listed(sorted({move.old.text for move in moves}), _MAX_NAMED),
        "environment": ", ".join(environments),
        "level": max((move.level for move in moves), key=UPDATE_LEVELS.index),
        "type": listed(sorted({move.pin.type for move in moves}), _MAX_NAMED),
    }


def _targets(moves: Sequence[Move]) -> list[str]:
    """The new versions, each with its chart if both differ."""

    def shown(move: Move) -> str:
        if move.level == "digest":
            return f"{move.old} (digest {move.digest.rpartition(':')[2][:_DIGEST_SHOWN]})"
        is_exact = move.pin.versioning.parse_published(move.text)
        return move.new.text if is_exact else f"{move.text} ({move.new})"

    targets = sorted({(move.pin.uses[0].chart, shown(move)) for move in moves})
    charts = {chart for chart, _ in targets}
    versions = {version for _, version in targets}
    if len(charts) > 1 and len(versions) > 1:
        return [f"{chart} {version}" for chart, version in targets]
    return sorted(versions)


def title_from(template: str, words: dict[str, str]) -> str:
    template = template or DEFAULT_TITLE
    if words["environment"] and "{environment}" not in template:
        template += " in {environment}"
    return inert(one_line(template.format_map(words)))[:MAX_TITLE]


def commit_message_from(template: str, words: dict[str, str]) -> str:
    """The policy's own text stays as it is written. What is filled in comes from outside, and stays text."""
    subject, newline, body = printable(template).strip().partition("\n")
    if subject and words["environment"] and "{environment}" not in template:
        subject += " in {environment}"
    filled = {key: inert(one_line(word))[:MAX_TITLE] for key, word in words.items()}
    return (subject + newline + body).format_map(filled)
