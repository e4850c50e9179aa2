"""What digests and reminders say. What can be merged now comes first, and what has failed comes last."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from datetime import datetime
from enum import IntEnum, auto
from typing import NamedTuple

from updatebot.model.results import WHOLE_REPOSITORY, Readiness, RepositoryReport, Result
from updatebot.model.reviews import MARKS
from updatebot.model.troubles import Trouble, outages
from updatebot.notify.blocks import SlackMessage, escape, split
from updatebot.support.wording import a_few, age, counted

_DEFAULT_CHANNEL = ""


class _Part(IntEnum):
    READY = auto()
    OTHER = auto()
    FAILURES = auto()


class _Line(NamedTuple):
    channel: str
    part: _Part
    repository: str  # Empty for failures, of which one may be in many.
    counted_as: str  # Its word in the title, if it counts.
    text: str

    @property
    def heading(self) -> str:
        if self.part is _Part.FAILURES:
            return "*Failures*"
        return f"*{escape(self.repository)}*" + (" · ready to merge" if self.part is _Part.READY else "")


def digest(
    reports: Sequence[RepositoryReport],
    results: Mapping[str, Sequence[Result]],
    known: Mapping[str, Set[str]],
    failing: Mapping[str, Set[str]],
    channels: Collection[str],
) -> list[SlackMessage]:
    """By repository, `results` has what is to be told, `known` the failures announced so far, and `failing`
    those that hold now.
    """
    lines = [line for report in reports for line in _news(report, results[report.name], channels)]
    troubles: dict[str, list[Trouble]] = defaultdict(list)
    recovered: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for report in reports:
        channel = _route(_DEFAULT_CHANNEL, report, channels)
        troubles[channel] += (each for each in report.troubles if each.subject not in known[report.name])
        recovered[channel] += ((report.name, each) for each in sorted(known[report.name] - failing[report.name]))
    for channel in troubles:
        for outage in outages(troubles[channel]):
            where = f"{outage.names} in {outage.repositories}" if outage.names else outage.repositories
            text = f"❌ Failing: {escape(where)}: {escape(outage.reason)}"
            lines.append(_Line(channel, _Part.FAILURES, "", "failing", text))
        for what in _recoveries(recovered[channel]):
            lines.append(_Line(channel, _Part.FAILURES, "", "recovered", f"✅ Works again: {escape(what)}"))
    messages = []
    for channel, own in _by_channel(lines).items():
        counts = Counter(line.counted_as for line in own if line.counted_as)
        summary = ", ".join(f"{number} {word}" for word, number in counts.items())
        messages += split(channel, f"Chart updates: {summary}", _by_heading(own))
    return messages


def _news(report: RepositoryReport, results: Sequence[Result], channels: Collection[str]) -> list[_Line]:
    blockers = {each.number: each.blockers for each in report.results}  # They are known only once the run is done.
    told = [replace(each, blockers=blockers.get(each.number, ())) for each in results if each.is_news]
    ended = [each for each in told if each.done in ("closed", "merged")]
    changed = [each for each in told if each.done not in ("closed", "merged")]
    lines = []
    for result in sorted(changed, key=lambda each: each.readiness):
        verb = "opened" if result.done == "opened" else "updated"
        text = f"{MARKS[result.verdict]} {verb.title()} {_link(result)} · {_state(result)}"
        is_over = any(each.number == result.number for each in ended)  # Slack was down when it was opened.
        part = _Part.OTHER if is_over else _part(result)
        lines.append(_Line(_route(result.channel, report, channels), part, report.name, verb, text))
    for result in ended:
        why = f": {escape(result.reason)}" if result.reason else ""
        text = f"☑️ {result.done.title()} {_link(result)}{why}"
        lines.append(_Line(_route(result.channel, report, channels), _Part.OTHER, report.name, result.done, text))
    own_channel = _route(_DEFAULT_CHANNEL, report, channels)
    waiting = sum(result.done == "waiting" for result in report.results)
    if waiting and (own := [line for line in lines if line.channel == own_channel]):
        last_part = max(line.part for line in own)
        lines.append(_Line(own_channel, last_part, report.name, "", f"_Waiting for room: {waiting} more._"))
    return lines


def _recoveries(subjects: Sequence[tuple[str, str]]) -> Iterator[str]:
    """One for each registry, one for the whole repositories, and one for the rest. Each subject has its repository."""
    alike: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for repository, subject in subjects:
        host = subject.partition("://")[2].partition("/")[0]
        alike[subject if subject == WHOLE_REPOSITORY else host].append((repository, subject))
    for kind, same in alike.items():
        repositories = a_few(repository for repository, _ in same)
        names = list(dict.fromkeys(subject for _, subject in same))
        if kind == WHOLE_REPOSITORY:
            yield repositories
        elif kind and len(names) > 1:
            yield f"{kind} ({counted(len(names), 'package')}) in {repositories}"
        else:
            yield f"{a_few(names)} in {repositories}"


def reminder(reports: Sequence[RepositoryReport], now: datetime, channels: Collection[str]) -> list[SlackMessage]:
    lines = []
    for report in reports:
        for result in sorted(report.results, key=lambda result: (result.readiness, result.created or now)):
            open_for = age(result.created or now, now)
            text = f"{MARKS[result.verdict]} {_link(result)} · open for {open_for} · {_state(result)}"
            lines.append(_Line(_route(result.channel, report, channels), _part(result), report.name, "", text))
    messages = []
    for channel, own in _by_channel(lines).items():
        messages += split(channel, f"Chart updates waiting for review: {len(own)}", _by_heading(own))
    return messages


def _part(result: Result) -> _Part:
    return _Part.READY if result.readiness is Readiness.READY else _Part.OTHER


def _by_channel(lines: Iterable[_Line]) -> dict[str, list[_Line]]:
    by_channel = defaultdict(list)
    for line in lines:
        by_channel[line.channel].append(line)
    return by_channel


def _by_heading(lines: Iterable[_Line]) -> dict[str, list[str]]:
    by_heading = defaultdict(list)
    for line in sorted(lines, key=lambda line: line.part):
        by_heading[line.heading].append(line.text)
    return by_heading


def _route(wanted: str, report: RepositoryReport, channels: Collection[str]) -> str:
    """A policy can only choose among the operator's channels."""
    return next((name for name in (wanted, report.channel) if name in channels), _DEFAULT_CHANNEL)


def _link(result: Result) -> str:
    """With its old and new versions."""
    step = f" · {escape(result.step)}" if result.step else ""
    if result.url.startswith("http"):
        return f"<{escape(result.url).replace('|', '%7C')}|{escape(result.title)}>{step}"
    return f"{escape(result.title)} (`{escape(result.branch)}`){step}"


def _state(result: Result) -> str:
    blocked = f" · blocked: {escape(result.blockers[0])}" if result.blockers else ""
    return escape(result.review_in_short) + blocked
