"""A finding as Markdown, and in plain words."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from string import Formatter

from updatebot.model.findings import Fact, Finding
from updatebot.review.secrets import Masks
from updatebot.support import markdown
from updatebot.support.untrusted import one_line, printable
from updatebot.support.wording import listed

_MAX_LISTED = 8
_MAX_LISTED_IN_PLAIN = 50
_MAY_HOLD_A_SECRET = ("error", "image", "old", "new", "version")


class _Words(Formatter):
    def __init__(self, shows: dict[str, Callable[[str], str]], most: int) -> None:
        self._shows = shows
        self._most = most

    def format_field(self, value: Fact, format_spec: str) -> str:
        show = self._shows[format_spec]
        return listed([show(each) for each in value], self._most) if isinstance(value, tuple) else show(str(value))

    def of(self, finding: Finding, masks: Masks) -> str:
        facts = {
            name: masks.prose(fact) if name in _MAY_HOLD_A_SECRET and isinstance(fact, str) else fact
            for name, fact in finding.facts
        }
        words = self.vformat(finding.code.words, (), facts)
        if finding.made_from:
            words += f" It is made from our {self.format_field(finding.made_from, 'code')}."
        return words


def _as_block(text: str) -> str:
    """Indented, as it stands in a list. A terminal would wrap a long line, and a code block does not."""
    lines = (
        line
        for each in text.splitlines()
        for line in textwrap.wrap(each, 110, break_on_hyphens=False, break_long_words=False)
    )
    return "\n" + textwrap.indent(markdown.fenced("\n".join(lines), "text"), "  ")


_MARKDOWN = _Words({"": markdown.escape, "code": markdown.code, "block": _as_block}, _MAX_LISTED)
_PLAIN = _Words(
    {"": one_line, "code": lambda text: f"`{one_line(text)}`", "block": lambda text: f" {printable(text)}"},
    _MAX_LISTED_IN_PLAIN,
)


def as_markdown(finding: Finding, masks: Masks) -> str:
    return _MARKDOWN.of(finding, masks)


def in_plain_words(finding: Finding, masks: Masks) -> str:
    return _PLAIN.of(finding, masks)
