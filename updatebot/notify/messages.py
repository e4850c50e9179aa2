"""Digests and reminders as Block Kit, split to stay within Slack's limits."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from datetime import datetime
from typing import Any

from updatebot.outside import one_line
from updatebot.results import MARKS, VERDICTS, RepositoryReport, Result
from updatebot.wording import counted

Messages = list[tuple[str, dict[str, Any]]]  # Each with its channel; the default one has no name.
Lines = dict[str, dict[str, list[str]]]  # By channel and repository.

_SECTION_CHARS = 2900
_MESSAGE_CHARS = 10_000  # Slack has been seen to refuse blocks near 13,000.
_MESSAGE_BLOCKS = 45


def digest(
    reports: Sequence[RepositoryReport],
    known: Mapping[str, Set[str]],
    failing: Mapping[str, Set[str]],
    channels: Collection[str],
) -> Messages:
    """`known` has the failures announced so far, and `failing` those that hold now."""
    lines: Lines = defaultdict(lambda: defaultdict(list))
    counts: dict[str, Counter[str]] = defaultdict(Counter)

    def add(report: RepositoryReport, wanted: str, what: str, line: str) -> None:
        channel = _route(wanted, report, channels)
        lines[channel][report.name].append(line)
        counts[channel][what] += 1

    for report in reports:
        for result in report.results:
            if result.action in ("opened", "updated") or result.new_verdict:
                what = "opened" if result.action == "opened" else "updated"
                add(
                    report,
                    result.channel,
                    what,
                    f"{MARKS[result.verdict]} {what.title()} {_link(result)} · {VERDICTS[result.verdict]}",
                )
            elif result.action in ("closed", "merged"):
                why = f": {_escape(result.reason)}" if result.reason else ""
                add(report, result.channel, result.action, f"☑️ {result.action.title()} {_link(result)}{why}")
        for subject, reason in report.failures.items():
            if subject not in known[report.name]:
                add(report, "", "failing", f"❌ Failing: {_escape(subject)}: {_escape(reason)}")
        for subject in sorted(known[report.name] - failing[report.name]):
            add(report, "", "recovered", f"✅ Works again: {_escape(subject)}")
        waiting = sum(result.action == "waiting" for result in report.results)
        if waiting and (own := lines[_route("", report, channels)].get(report.name)):
            own.append(f"_{waiting} more wait for room._")
    titles = {channel: ", ".join(f"{n} {what}" for what, n in count.items()) for channel, count in counts.items()}
    return [
        (channel, each)
        for channel, title in titles.items()
        for each in _split(f"Chart updates: {title}", lines[channel])
    ]


def reminder(reports: Sequence[RepositoryReport], now: datetime, channels: Collection[str]) -> Messages:
    lines: Lines = defaultdict(lambda: defaultdict(list))
    for report in reports:
        for result in sorted(report.results, key=lambda result: result.created or now):
            line = f"{MARKS[result.verdict]} {_link(result)} · open for {age(result, now)} · {VERDICTS[result.verdict]}"
            lines[_route(result.channel, report, channels)][report.name].append(line)
    return [
        (channel, message)
        for channel, by_repository in lines.items()
        for message in _split(
            f"Chart updates waiting for review: {sum(map(len, by_repository.values()))}", by_repository
        )
    ]


def age(result: Result, now: datetime) -> str:
    hours = max(int((now - (result.created or now)).total_seconds() // 3600), 0)
    number, unit = (hours // 24, "day") if hours >= 24 else (hours, "hour")
    return counted(number, unit) if number else "under an hour"


def _route(wanted: str, report: RepositoryReport, channels: Collection[str]) -> str:
    """A policy can only choose among the operator's channels."""
    return next((name for name in (wanted, report.channel) if name in channels), "")


def _escape(text: str) -> str:
    return one_line(text)[:400].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _link(result: Result) -> str:
    if result.url.startswith("http"):
        return f"<{_escape(result.url).replace('|', '%7C')}|{_escape(result.title)}>"
    return f"{_escape(result.title)} (`{_escape(result.branch)}`)"


def _split(title: str, by_repository: Mapping[str, Sequence[str]]) -> Iterator[dict[str, Any]]:
    sections: list[str] = []
    for repository, lines in by_repository.items():
        sections.append(heading := f"*{_escape(repository)}*")
        for line in (line[: _SECTION_CHARS - 500] for line in lines):
            if len(sections[-1]) + len(line) >= _SECTION_CHARS:
                sections.append(heading[:490])
            sections[-1] += f"\n{line}"
    parts: list[list[str]] = [[]]
    for section in sections:
        if len(parts[-1]) >= _MESSAGE_BLOCKS or sum(map(len, parts[-1])) + len(section) > _MESSAGE_CHARS:
            parts.append([])
        parts[-1].append(section)
    for number, part in enumerate(parts, 1):
        text = title + (f" ({number}/{len(parts)})" if len(parts) > 1 else "")
        # `verbatim` keeps Slack from making a mention of a plain @here.
        blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": each, "verbatim": True}} for each in part]
        yield {
            "text": text,
            "blocks": [{"type": "header", "text": {"type": "plain_text", "text": text[:150]}}, *blocks],
        }
