"""Headings and their lines as Block Kit, split to stay within Slack's limits."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from updatebot.support.untrusted import one_line

_HEADER_CHARS = 150
_SECTION_CHARS = 2900
_HEADING_CHARS = 490
_LINE_CHARS = 2400  # A heading and a line always fit in a section.
_OUTSIDE_TEXT_CHARS = 400
_MESSAGE_CHARS = 10_000  # Slack has been seen to refuse blocks near 13,000.
_MESSAGE_BLOCKS = 45


class SlackMessage(NamedTuple):
    channel: str
    payload: dict[str, Any]


def escape(text: str) -> str:
    return one_line(text)[:_OUTSIDE_TEXT_CHARS].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def split(channel: str, title: str, by_heading: Mapping[str, Sequence[str]]) -> list[SlackMessage]:
    parts: list[list[str]] = [[]]
    for heading, lines in by_heading.items():
        for section in _sections(heading, lines):
            if not _fits(section, parts[-1]):
                parts.append([])
            parts[-1].append(section)
    messages = []
    for number, part in enumerate(parts, start=1):
        numbered = f"{title} ({number}/{len(parts)})" if len(parts) > 1 else title
        messages.append(SlackMessage(channel, _payload(numbered, part)))
    return messages


def _sections(heading: str, lines: Sequence[str]) -> Iterator[str]:
    section = heading[:_HEADING_CHARS]
    for line in lines:
        shortened = line[:_LINE_CHARS]
        if len(section) + len(shortened) >= _SECTION_CHARS:
            yield section
            section = heading[:_HEADING_CHARS]
        section += f"\n{shortened}"
    yield section


def _fits(section: str, part: Sequence[str]) -> bool:
    chars = sum(len(each) for each in part) + len(section)
    return len(part) < _MESSAGE_BLOCKS and chars <= _MESSAGE_CHARS


def _payload(title: str, sections: Sequence[str]) -> dict[str, Any]:
    header = {"type": "header", "text": {"type": "plain_text", "text": title[:_HEADER_CHARS]}}
    # `verbatim` keeps Slack from making a mention of a plain @here.
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": each, "verbatim": True}} for each in sections]
    return {"text": title, "blocks": [header, *blocks]}
