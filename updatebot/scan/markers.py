"""Comments that name a chart for a version we could not find otherwise, and comments that keep us away."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set

from updatebot.documents.file import File
from updatebot.documents.text import Text
from updatebot.errors import Unreadable
from updatebot.model import Use, Values
from updatebot.scan.files import Files, is_yaml
from updatebot.scan.finds import Find, source_at
from updatebot.versions import parse_range

KIND = "marker"

_MARKER = re.compile(r"(?:^|(?<=\s))(?:#|//)[ \t]*(updatebot|renovate):[ \t]*(.*)")
_SETTING = re.compile(r"""\b(\w+)=["']?([^\s"']+)""")
_COMMENT = re.compile(r"(?:^|(?<=\s))(?:#|//)")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_VALUE = re.compile(r"(?:: |=)\s*(?:[&!]\S+\s+)*(.*\S)")
_VERSION = re.compile(r"(?<![\w.])v?\d+\.\d+\.\d+(?:[-+_][\w.+-]*\w)?(?!\w|\.\w)")
_MAX_LINE = 2000


def finds(files: Files) -> Iterator[Find]:
    for path in files.holding(b"updatebot:", b"renovate:"):
        file = files.file(path)
        for number in range(1, file.line_count + 1):
            line = file.line(number)[1]
            if len(line) < _MAX_LINE and (marker := _MARKER.search(line)):
                try:
                    yield from _marked(file, number, marker)
                except Unreadable as error:
                    if is_yaml(path) or "chart=" in marker[2]:
                        files.report(error)


def opt_outs(file: File, lines: Set[int]) -> dict[int, str]:
    """For those of the lines that a comment on or above them keeps us away from, the reason."""
    if "updatebot:" not in file.content and "$imagepolicy" not in file.content:
        return {}
    return {number: reason for number in lines if (reason := _opt_out(file, number))}


def _opt_out(file: File, number: int) -> str | None:
    lines = [file.line(number)[1]]
    if "$imagepolicy" in lines[0]:
        return "Flux image automation owns this line"
    while number > 1 and _COMMENT.match(above := file.line(number := number - 1)[1].lstrip()):
        lines.append(above)
    if any((marker := _MARKER.search(line)) and marker[1] == "updatebot" and _ignores(marker) for line in lines):
        return "it is marked `updatebot: ignore`"
    return None


def _ignores(marker: re.Match[str]) -> bool:
    return re.match(r"ignore\b", marker[2]) is not None


def _marked(file: File, number: int, marker: re.Match[str]) -> Iterator[Find]:
    settings, ours = dict(_SETTING.findall(marker[2])), marker[1] == "updatebot"
    if _ignores(marker) if ours else settings.get("datasource") != "helm":
        return
    if ours and not {"chart", "registry"} <= settings.keys():
        raise Unreadable(
            file.path, number, "a marker reads `updatebot: chart=NAME registry=URL` or `updatebot: ignore`"
        )
    target = number
    while target < file.line_count and not _code(file.line(target)[1]).strip():
        target += 1
    start, line = file.line(target)
    version = _version_in(Text.of(file).slice(start, start + len(_code(line[:_MAX_LINE]))))
    if not version:
        if ours:
            raise Unreadable(file.path, number, f"line {target} does not hold exactly one version for this marker")
        return
    chart = settings.get("chart") or settings.get("packageName") or settings.get("depName", "")
    registry = settings.get("registry") or settings.get("registryUrl", "")
    if not chart or not registry:  # Renovate would take them from its configuration.
        return
    source = source_at(Text(registry), Text(chart), oci="://" not in registry)
    use = Use(
        KIND,
        source.chart,
        source.location,
        source.helm_reading,
        release=source.chart,
        chain=(version.step("the marker")._replace(line=number),),
        skip=source.skip,
        values=lambda: Values({}, ("all values, as a marker does not say where they are",)),
    )
    yield Find(use, version, version)


def _code(line: str) -> str:
    comment = _COMMENT.search(line)
    return line[: comment.start()] if comment else line


def _version_in(code: Text) -> Text | None:
    """The line's value if that is a version or range, or else the one version inside it."""
    spans = [match.span(match.lastindex or 0) for match in _QUOTED.finditer(code.value)]
    spans += [match.span(1) for match in _VALUE.finditer(code.value)]
    whole = [span for span in spans if re.search(r"\d\.", text := code.value[slice(*span)]) and parse_range(text)]
    found = whole or [match.span() for match in _VERSION.finditer(code.value)]
    return code.slice(*found[0]) if len(found) == 1 else None
