"""Messages go through an outbox, so one that Slack refuses is sent by a later run."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime

from updatebot.config.operator import Config
from updatebot.model.results import RepositoryReport
from updatebot.notify.blocks import SlackMessage
from updatebot.notify.messages import digest, reminder
from updatebot.notify.slack import Refused, send
from updatebot.stored.state import StateDatabase

_SENDING = "the outbox"


def announce(reports: Sequence[RepositoryReport], config: Config, state: StateDatabase) -> list[str]:
    """Send a digest of what changed, if anything did. Returns the errors."""
    if not config.slack:
        return []
    with state.turn(_SENDING):
        owed = {report.name: state.owing(report.name, certain=True) for report in reports}
        results = {
            report.name: [*(each.result for each in owed[report.name].values()), *report.unstored_news]
            for report in reports
        }
        known = {report.name: state.failures(report.name) for report in reports}
        failing = {report.name: set(report.failures) for report in reports}
        for report in reports:
            if not report.finished:  # A run that ended early does not know that a failure has cleared.
                failing[report.name] |= known[report.name]
        messages = digest(reports, results, known, failing, config.slack.channels)
        state.announce(_packed(messages), failing, paid=[number for notes in owed.values() for number in notes])
        return _flush(config, state)


def remind(reports: Sequence[RepositoryReport], config: Config, state: StateDatabase, now: datetime) -> list[str]:
    assert config.slack
    with state.turn(_SENDING):
        state.announce(_packed(reminder(reports, now, config.slack.channels)), failures={})
        return _flush(config, state)


def _packed(messages: Sequence[SlackMessage]) -> list[tuple[str, str]]:
    return [(message.channel, json.dumps(message.payload)) for message in messages]


def _flush(config: Config, state: StateDatabase) -> list[str]:
    state.release_claims()  # It is our turn, so the run that made them has ended.
    errors = []
    unreachable: set[str] = set()
    while message := state.claim(but_not=unreachable):
        number, channel, payload = message
        what = f"a message for {channel}" if channel else "a message"
        try:
            send(config, channel, json.loads(payload))
        except Refused as refusal:
            if not refusal.is_for_good:
                errors.append(f"Slack refused {what} ({refusal}); a later run sends it")
                if refusal.is_outage:
                    unreachable.add(channel)
                continue
            errors.append(f"Slack refused {what} for good ({refusal}), so it is dropped")
        state.settle(number)
    return list(dict.fromkeys(errors))
