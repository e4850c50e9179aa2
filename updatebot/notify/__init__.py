"""Tell Slack. Messages go through an outbox, so one that is refused is sent by a later run."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime

from updatebot.config.operator import Config
from updatebot.notify.messages import Messages, digest, reminder
from updatebot.notify.slack import Refused, send
from updatebot.results import RepositoryReport
from updatebot.state import State


def announce(reports: Sequence[RepositoryReport], config: Config, state: State) -> list[str]:
    """Send a digest of what changed, if anything did. Returns the errors."""
    if not config.slack:
        return []
    known = {report.name: state.failures(report.name) for report in reports}
    # A run that ended early does not know that a failure has cleared.
    failing = {r.name: r.failures.keys() | (set() if r.finished else known[r.name]) for r in reports}
    state.announce(_packed(digest(reports, known, failing, config.slack.channels)), failing)
    return _flush(config, state)


def remind(reports: Sequence[RepositoryReport], config: Config, state: State, now: datetime) -> list[str]:
    assert config.slack
    state.announce(_packed(reminder(reports, now, config.slack.channels)), {})
    return _flush(config, state)


def _packed(messages: Messages) -> list[tuple[str, str]]:
    return [(channel, json.dumps(payload)) for channel, payload in messages]


def _flush(config: Config, state: State) -> list[str]:
    errors: dict[str, str] = {}
    while message := state.claim(but_not=errors):
        number, channel, payload = message
        try:
            send(config, channel, json.loads(payload))
        except Refused as refusal:
            errors[channel] = (
                f"Slack refused a message{f' for {channel}' if channel else ''} ({refusal}); a later run sends it"
            )
        state.settle(number, done=channel not in errors)
    return list(errors.values())
