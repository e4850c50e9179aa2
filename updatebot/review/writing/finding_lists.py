"""The findings of a review as lists that stay short, and as data."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, Severity
from updatebot.model.reviews import MARKS, Reported
from updatebot.review.results import Examined
from updatebot.review.secrets import Masks
from updatebot.review.writing.scopes import environments_of, releases_of, scope
from updatebot.review.writing.subjects import subject_of
from updatebot.review.writing.words import as_markdown, in_plain_words
from updatebot.support.markdown import code, collapsed, escape
from updatebot.support.wording import counted

_MAX_UNFOLDED = 10
_MAX_OF_A_KIND = 3
_MARKS = {"breaks": f"{MARKS['breaks']} ", "look": f"{MARKS['look']} "}
_ORDER: tuple[Severity, ...] = ("breaks", "look", "unchecked", "accepted", "info")


class FindingLine(NamedTuple):
    """A finding, once for all the comparisons of an upgrade that have it."""

    finding: Finding
    markdown: str
    reported: Reported


def lines_of(examined: Sequence[Examined], of_the_change: Sequence[Finding], masks: Masks) -> list[FindingLine]:
    """The gravest first."""
    lines = [line for each in examined for line in _lines(each, masks, named=len(examined) > 1)]
    for finding in of_the_change:
        reported = Reported(finding.code.code, finding.severity, in_plain_words(finding, masks))
        lines.append(FindingLine(finding, as_markdown(finding, masks), reported))
    return sorted(lines, key=lambda line: _ORDER.index(line.finding.severity))


def _lines(examined: Examined, masks: Masks, *, named: bool) -> Iterator[FindingLine]:
    upgrade = examined.upgrade
    comparisons: dict[Finding, list[Comparison]] = defaultdict(list)
    for finding, comparison in examined.found:
        comparisons[finding].append(comparison)
    for finding, some in comparisons.items():
        subject = f"**{escape(subject_of(upgrade))}:** " if named else ""
        only = scope(some, upgrade.comparisons)
        first_line, newline, block = as_markdown(finding, masks).partition("\n")
        text = f"{subject}{first_line}{f' *({only})*' if only else ''}{newline}{block}"
        reported = Reported(
            code=finding.code.code,
            severity=finding.severity,
            message=in_plain_words(finding, masks),
            chart=upgrade.name,
            releases=tuple(releases_of(some)),
            environments=tuple(environments_of(some)),
        )
        yield FindingLine(finding, text, reported)


def bullets(lines: Sequence[FindingLine]) -> str:
    """Of a long list, the first few of each kind are shown, and the rest is folded."""
    shown: list[FindingLine] = []
    folded: list[FindingLine] = []
    seen: Counter[object] = Counter()
    for line in lines:
        kind = line.finding.code.code, dict(line.finding.facts).get("part")
        seen[kind] += 1
        is_first = seen[kind] == 1
        has_room = len(shown) < _MAX_UNFOLDED and seen[kind] <= _MAX_OF_A_KIND
        (shown if len(lines) <= _MAX_UNFOLDED or is_first or has_room else folded).append(line)
    text = "\n".join(map(_bullet, shown))
    if not folded:
        return text
    return "\n\n".join([text, collapsed(counted(len(folded), "more line"), "\n".join(map(_bullet, folded)))])


def _bullet(line: FindingLine) -> str:
    """What a rule may want to accept has its code."""
    severity = line.finding.severity
    has_code = severity in ("unchecked", "accepted")
    return f"- {_MARKS.get(severity, '')}{f'{code(line.finding.code.code)}: ' if has_code else ''}{line.markdown}"
