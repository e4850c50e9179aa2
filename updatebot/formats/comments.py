"""Comments that name a chart for a version we could not find otherwise, and comments that keep us away."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set

from updatebot.formats.finds import Find, resolve_chart, use_for
from updatebot.formats.protocol import Format
from updatebot.model.installations import Installation
from updatebot.model.places import Step
from updatebot.model.skips import NotOurs, Skip
from updatebot.model.values import Gap, Values
from updatebot.support.errors import Unreadable
from updatebot.text.file import File
from updatebot.text.files import Files, is_yaml
from updatebot.text.traced import Text
from updatebot.versioning.helm.ranges import parse_range

_BOT_COMMENT = re.compile(r"(?:^|(?<=\s))(?:#|//)[ \t]*(?P<bot>updatebot|renovate):[ \t]*(?P<text>.*)")
_SETTING = re.compile(r"""\b(\w+)=["']?([^\s"']+)""")
_COMMENT = re.compile(r"(?:^|(?<=\s))(?:#|//)")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_VALUE = re.compile(r"(?:: |=)\s*(?:[&!]\S+\s+)*(.*\S)")
_VERSION = re.compile(r"(?<![\w.])v?\d+\.\d+\.\d+(?:[-+_][\w.+-]*\w)?(?!\w|\.\w)")
_MAX_LINE = 2000


class Comments(Format):
    words = (b"updatebot:", b"renovate:")

    def finds_in_files(self, files: Files) -> Iterator[Find]:
        for path in files.holding(*self.words):
            file = files.file(path)
            for number in range(1, file.line_count + 1):
                line = file.line(number).text
                comment = _BOT_COMMENT.search(line) if len(line) < _MAX_LINE else None
                if not comment:
                    continue
                try:
                    yield from _finds_by(comment, file, number)
                except Unreadable as error:
                    if is_yaml(path) or "chart=" in comment["text"]:
                        files.report(error)

    def opt_outs(self, file: File, lines: Set[int]) -> dict[int, Skip]:
        """By a comment on the line or above it."""
        if "updatebot:" not in file.content and "$imagepolicy" not in file.content:
            return {}
        return {number: reason for number in lines if (reason := _opt_out(file, number))}


def _opt_out(file: File, number: int) -> Skip | None:
    line = file.line(number).text
    if "$imagepolicy" in line:
        return Skip(NotOurs.IMAGE_AUTOMATION)
    for each in (line, *_comments_above(file, number)):
        comment = _BOT_COMMENT.search(each)
        if comment and _says_ignore(comment):
            return Skip(NotOurs.IGNORED_BY_COMMENT)
    return None


def _comments_above(file: File, number: int) -> Iterator[str]:
    for above in range(number - 1, 0, -1):
        line = file.line(above).text.lstrip()
        if not _COMMENT.match(line):
            return
        yield line


def _says_ignore(comment: re.Match[str]) -> bool:
    return comment["bot"] == "updatebot" and re.match(r"ignore\b", comment["text"]) is not None


def _finds_by(comment: re.Match[str], file: File, number: int) -> Iterator[Find]:
    if _says_ignore(comment):
        return
    settings = dict(_SETTING.findall(comment["text"]))
    ours = comment["bot"] == "updatebot"
    if not ours and settings.get("datasource") != "helm":
        return
    if ours and not {"chart", "registry"} <= settings.keys():
        raise Unreadable(
            file.path, number, "a marker reads `updatebot: chart=NAME registry=URL` or `updatebot: ignore`"
        )
    target = number
    while target < file.line_count and not _code(file.line(target).text).strip():
        target += 1
    line = file.line(target)
    code = _code(line.text[:_MAX_LINE])
    version = _version_in(Text.of(file).slice(line.start, line.start + len(code)))
    if not version:
        if ours:
            raise Unreadable(file.path, number, f"line {target} does not hold exactly one version for this marker")
        return
    name = settings.get("chart") or settings.get("packageName") or settings.get("depName", "")
    registry = settings.get("registry") or settings.get("registryUrl", "")
    if not name or not registry:  # Renovate would take them from its configuration.
        return
    chart = resolve_chart(Text(registry), Text(name), oci="://" not in registry)
    installation = Installation(chart.name, Values({}, (Gap("all values, as a marker does not say where they are"),)))
    use = use_for("marker", chart, installation, [Step(file.path, number, "the marker")])
    yield Find(use, version, version, is_fallback=True)


def _code(line: str) -> str:
    comment = _COMMENT.search(line)
    return line[: comment.start()] if comment else line


def _is_version_or_range(text: str) -> bool:
    return re.search(r"\d\.", text) is not None and parse_range(text) is not None


def _version_in(code: Text) -> Text | None:
    """The line's value if that is a version or range, or else the one version inside it."""
    spans = [match.span(match.lastindex or 0) for match in _QUOTED.finditer(code.value)]
    spans += [match.span(1) for match in _VALUE.finditer(code.value)]
    whole = [(start, end) for start, end in spans if _is_version_or_range(code.value[start:end])]
    found = whole or [match.span() for match in _VERSION.finditer(code.value)]
    return code.slice(*found[0]) if len(found) == 1 else None
