"""Write Markdown in which outside text stays text, and that fits a forge's size limit."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import quote

from updatebot.outside import BREAK, inert, one_line

_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})\s*([\w+-]*)")
_ACTIVE = re.compile(r"(<(?=[a-zA-Z/!?])|&(?=#|\w+;)|``(?=`)|~~(?=~))")
_ISSUE_URL = re.compile(r"://(?:www\.)?github\.com(?=/[\w.-]+/[\w.-]+/(?:issues|pull|discussions)/\d)")
_CUT = "\n\n*Cut to fit. `updatebot review` prints all of it.*"


def _defused(text: str) -> str:
    """No HTML, entity, fence, mention, reference or quick action, and no backlink from a project's issues."""
    text = _ACTIVE.sub(rf"\1{BREAK}", inert(text))
    return re.sub(r"^(\s*)/", rf"\1{BREAK}/", _ISSUE_URL.sub("://redirect.github.com", text), flags=re.M)


def escape(text: str) -> str:
    """One line of plain text."""
    return re.sub(r"([\\`*\[\]|~$]|(?<!\w)_|_(?!\w))", r"\\\1", _defused(one_line(text)))


def code(text: str) -> str:
    """Safe in a table too."""
    return "`" + _defused(one_line(text)[:300]).replace("`", "'").replace("||", "‖").replace("|", "∣") + "`"


def link(text: str, url: str) -> str:
    if not url.startswith(("https://", "http://")):
        return escape(text)
    target = _ISSUE_URL.sub("://redirect.github.com", one_line(url))
    return f"[{escape(text)}]({quote(target, safe=':/?#&=%+,;~')})"


def fenced(text: str, language: str = "") -> str:
    return f"```{language}\n{_defused(text.replace(chr(13), '')).rstrip()}\n```"


def quoted(text: str) -> str:
    """Someone else's Markdown. Its fences are rewritten, so that no renderer can disagree on where they end."""
    lines, fence, indent = [], "", 0
    for line in re.sub(r"<!--(?:(?!<!--).)*?-->", "", text, flags=re.S).splitlines():
        match = _FENCE.match(line)
        if match and (not fence or (match[1].startswith(fence) and not line[match.end(1) :].strip())):
            lines.append("```" if fence else f"```{match[2]}")
            fence, indent = "" if fence else match[1], len(line) - len(line.lstrip())
        elif fence:
            lines.append(_defused(line[indent:] if line[:indent].isspace() else line))
        else:
            line = re.sub(r"^ {0,3}#{1,6}(?= )", "#####", line)
            lines.append(_defused(re.sub(r"!+\[", "[", inert(line))))  # An image would tell its host who is reading.
    return "\n".join([*lines, *["```"] * bool(fence)]).strip()


def collapsed(summary: str, text: str) -> str:
    """`summary` is our own words."""
    return f"<details><summary>{summary}</summary>\n\n{text}\n\n</details>"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def fit(parts: Sequence[str], limit: int) -> list[str]:
    """Cut the longest parts until all, joined by blank lines, fit in `limit` bytes."""
    sizes = [len(part.encode()) for part in parts]
    left, shares = limit - 2 * len(parts), {}
    for rank, number in enumerate(sorted(range(len(parts)), key=sizes.__getitem__)):
        shares[number] = min(sizes[number], left // (len(parts) - rank))
        left -= shares[number]
    return [
        text
        for number, part in enumerate(parts)
        if (text := part if shares[number] >= sizes[number] else _cut(part, shares[number]))
    ]


def _cut(text: str, size: int) -> str:
    """End at a line, and close the fence and the collapsed sections that are open there."""
    kept: list[str] = []
    in_fence, depth, used, best = False, 0, 0, (0, "")
    for line in text.split("\n"):
        in_fence ^= line.startswith("```")
        depth += line.startswith("<details>") - line.startswith("</details>")
        ending = "\n```" * in_fence + _CUT + "\n\n</details>" * depth
        if (used := used + len(line.encode()) + 1) + len(ending) > size:
            break
        kept.append(line)
        best = (len(kept), ending)
    return "\n".join(kept[: best[0]]) + best[1]
