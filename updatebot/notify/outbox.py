"""Messages go through an outbox, so one that Slack refuses is sent by a later run."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime

from updatebot.config.operator import Config
from updatebot.model.results import RepositoryReport
from updatebot.notify.messages import SlackMessage, digest, reminder
from updatebot.notify.slack import Refused, send
from updatebot.stored.state import StateDatabase


def announce(reports: Sequence[RepositoryReport], config: Config, state: StateDatabase) -> list[str]:
    """Send a digest of what changed, if anything did. Returns the errors."""
    if not config.slack:
        return []
    known = {report.name: state.failures(report.name) for report in reports}
    failing = {report.name: set(report.failures) for report in reports}
    for report in reports:
        if not report.finished:  # A run that ended early does not know that a failure has cleared.
            failing[report.name] |= known[report.name]
    state.announce(_packed(digest(reports, known, failing, config.slack.channels)), failing)
    return _flush(config, state)


def remind(reports: Sequence[RepositoryReport], config: Config, state: StateDatabase, now: datetime) -> list[str]:
    assert config.slack
    state.announce(_packed(reminder(reports, now, config.slack.channels)), failures={})
    return _flush(config, state)


def _packed(messages: Sequence[SlackMessage]) -> list[tuple[str, str]]:
    return [(message.channel, json.dumps(message.payload)) for message in messages]


def _flush(config: Config, state: StateDatabase) -> list[str]:
    errors: dict[str, str] = {}
    while message := state.claim(but_not=errors):
        number, channel, payload = message
        try:
            send(config, channel, json.loads(payload))
        except Refused as refusal:
            what = f"a message for {channel}" if channel else "a message"
            errors[channel] = f"Slack refused {what} ({refusal}); a later run sends it"
        state.settle(number, done=channel not in errors)
    return list(errors.values())
