"""Gather finds into pins: one for each stretch of text, with every use that it reaches."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Set
from dataclasses import replace
from typing import NamedTuple

from updatebot.formats.finds import Find, version_and_digest
from updatebot.formats.table import FORMATS
from updatebot.model.pins import TERRAFORM, Pin, Use
from updatebot.model.places import Span, Step
from updatebot.model.skips import CannotTell, NotOurs, Skip
from updatebot.stored.pin_keys import pin_key
from updatebot.support import patterns
from updatebot.text.file import File
from updatebot.text.files import Files, is_hcl
from updatebot.text.outline import NamedPlace, places, places_in_blocks
from updatebot.text.traced import Text, readable
from updatebot.versioning.field import VersionField
from updatebot.versioning.table import versioning_of

_LINE_AS_KEY = re.compile(r"""(?<![\d.])((?:\d+\.){1,2})x["']?[ \t]*[:=][ \t]*["']?$""")
_LOOK_BACK = 40


class _Located(NamedTuple):
    """A find, with the place of its version."""

    use: Use
    span: Span
    version: str
    prefix: str = ""
    suffix: str = ""
    echoes: tuple[Span, ...] = ()
    digest: Span | None = None
    digest_text: str = ""
    is_fallback: bool = False


def with_lookalikes(pins: tuple[Pin, ...], lookalikes: list[Find], files: Files) -> tuple[Pin, ...]:
    """They are named apart, so that one more or less never renumbers the key of a pin."""
    if not lookalikes:
        return pins
    others = (replace(pin, key=f"{pin.key}?") for pin in assemble(lookalikes, files))
    return tuple(sorted([*pins, *others], key=lambda pin: (pin.span.file, pin.span.start)))


def assemble(finds: list[Find], files: Files) -> tuple[Pin, ...]:
    by_file: dict[str, dict[int, list[_Located]]] = defaultdict(lambda: defaultdict(list))
    for find in finds:
        if located := _locate(find):
            by_file[located.span.file][located.span.start].append(located)
    pins = []
    for path, by_start in sorted(by_file.items()):
        file = files.file(path)
        opted_out = _opt_outs(file, set(map(file.line_at, by_start)))
        for start, place in sorted(_places(file, by_start).items()):
            pin = _pin(path, place, by_start[start], files)
            if place.secret:
                pin = replace(pin, version="", skip=Skip(NotOurs.SECRET))
            elif files.ignored(path):
                pin = replace(pin, skip=Skip(NotOurs.IGNORED_PATH))
            elif pin.span.line in opted_out:
                pin = replace(pin, skip=opted_out[pin.span.line])
            elif not pin.skip and (line := _line_in_its_key(file, pin)):
                pin = replace(pin, skip=Skip.of(NotOurs.KEYED_BY_LINE, line=line))
            pins.append(pin)
    return tuple(pins)


def _line_in_its_key(file: File, pin: Pin) -> str | None:
    """`1.2.x` in `web 1.2.x: 1.2.3`. In such a table of versions, no entry is meant to leave its line."""
    start = max(file.line(pin.span.line).start, pin.span.start - _LOOK_BACK)
    named = _LINE_AS_KEY.search(file.content, start, pin.span.start)
    return f"{named[1]}x" if named and pin.version.removeprefix("v").startswith(named[1]) else None


def _places(file: File, by_start: dict[int, list[_Located]]) -> dict[int, NamedPlace]:
    """In HCL a pin is named for its block. One with a marker keeps the name that stored pull requests know."""
    if not is_hcl(file.path):
        return places(file, by_start)
    marked = {start for start, located in by_start.items() if any(each.is_fallback for each in located)}
    return places(file, marked) | places_in_blocks(file, by_start.keys() - marked)


def _opt_outs(file: File, lines: Set[int]) -> dict[int, Skip]:
    return {line: skip for each in FORMATS for line, skip in each.opt_outs(file, lines).items()}


def place_of(find: Find) -> Span | None:
    located = _locate(find)
    return located.span if located else None


def _locate(find: Find) -> _Located | None:
    version, digest = version_and_digest(find)
    span, prefix, suffix = _written_part(version, find.use)
    echoes = [each.span() for each in find.echoes]
    skip = find.use.skip or _fault(find.use, version, span if all(echoes) else None, digest)
    if not span and not find.use.dormant:
        span = _point_at(version) or _point_at(find.anchor)
    if not span:
        return None
    via = version.runs[-1].via if version and version.runs else ()
    steps = dict.fromkeys((*find.use.chain, *via, Step(span.file, span.line, "the version")))
    kind = find.use.kind
    if (
        is_hcl(span.file)
        and kind != "marker"
        and not find.is_fallback
        and find.use.package
        and not kind.startswith(TERRAFORM)
    ):
        kind = f"{TERRAFORM}/{kind}"  # Terraform hands it on, and rules must not take it for what it ends in.
    return _Located(
        use=replace(find.use, kind=kind, skip=skip, chain=tuple(step for step in steps if step.file)),
        span=span,
        version=readable(version.value) if version else "",
        prefix=prefix,
        suffix=suffix,
        echoes=tuple(each for each in echoes if each and span and not overlap(each, span)),
        digest=digest.span() if digest else None,
        digest_text=readable(digest.value) if digest else "",
        is_fallback=find.is_fallback,
    )


def overlap(one: Span, other: Span) -> bool:
    return one.file == other.file and (one.start == other.start or (one.start < other.end and other.start < one.end))


def _written_part(version: Text | None, use: Use) -> tuple[Span | None, str, str]:
    """Where the version is written, and what stands elsewhere before and after that, as in `v${VERSION}-alpine`."""
    if not version:
        return None, "", ""
    if span := version.span():
        return span, "", ""
    text = version.value
    if use.type == "chart":
        lead = re.match(r"[v~^]+", text)
        parts = [(lead.end(), len(text))] if lead else []
    else:
        first, last = numbers.span() if (numbers := re.search(r"\d+(\.\d+)*", text)) else (0, len(text))
        parts = [
            (run.at, run.at + run.length) for run in version.runs if run.at <= first and last <= run.at + run.length
        ]
    for start, end in parts:
        if span := version.slice(start, end).span():
            return span, text[:start], text[end:]
    return None, "", ""


def _point_at(text: Text | None) -> Span | None:
    """An empty span, for a pin that has no text to edit."""
    if not text or not text.runs:
        return None
    first = text.runs[0]
    return Span(first.file.path, first.offset, first.offset, first.file.line_at(first.offset))


def _fault(use: Use, version: Text | None, span: Span | None, digest: Text | None) -> Skip | None:
    versioning = versioning_of(use.version_field)
    if not version or not version.value:
        return Skip(NotOurs.DIGEST_ONLY if digest else NotOurs.NO_VERSION)
    if version.unknown:
        return Skip.of(CannotTell.UNKNOWN_PART, part="the version", cause=version.unknown)
    if fault := _form_fault(use.version_field, version.value):
        return fault
    if not span and re.fullmatch(r"[\d.]+", version.value) and not versioning.parse_published(version.value):
        return Skip.of(NotOurs.READ_AS_NUMBER, text=version.value)
    if not span:
        return Skip(NotOurs.IN_PIECES)
    if digest and (not digest.span() or not versioning.parse_published(version.value)):
        return Skip(NotOurs.FIXED_DIGEST)
    parsed = versioning.parse_published(version.value)
    return Skip.of(NotOurs.FLOATING_TAG, text=version.value) if parsed and not parsed.parts and not digest else None


def _form_fault(version_field: VersionField, text: str) -> Skip | None:
    versioning = versioning_of(version_field)
    if version_field.tag_filter and not patterns.is_valid(version_field.tag_filter):
        return Skip(NotOurs.BAD_TAG_FILTER)
    if versioning.parse_published(text):
        return None
    if not version_field.ranges or (version_field.partial_is_tag and versioning.parse(text)):
        return Skip.of(NotOurs.PARTIAL_TAG, text=text)
    return None if versioning.parse_range(text) else Skip.of(NotOurs.NOT_A_VERSION, text=text)


def _pin(path: str, place: NamedPlace, all_located: list[_Located], files: Files) -> Pin:
    kept = _most_telling(all_located, files)
    first = kept[0]
    skip = next((located.use.skip for located in kept if located.use.skip), None)
    if not skip and len({(each.span, each.prefix, each.suffix, each.digest) for each in kept}) > 1:
        skip = Skip(NotOurs.USES_DIFFER)
    uses = tuple(located.use for located in kept)
    if first.use.dormant:  # Deployed uses that compare equal may differ in their values, and each must be reviewed.
        uses = tuple(dict.fromkeys(uses))
    return Pin(
        key=pin_key(path, place.document, place.key_path, place.occurrence),
        span=first.span,
        version=first.version,
        uses=uses,
        prefix=first.prefix,
        suffix=first.suffix,
        echoes=tuple(dict.fromkeys(span for located in kept for span in located.echoes)),
        digest=first.digest,
        digest_text=first.digest_text,
        has_room_for_digest=all(
            use.takes_digest or (use.digest_goes_beside and place.key_path.endswith(use.digest_goes_beside))
            for use in uses
        ),
        skip=skip,
    )


class _Rank(NamedTuple):
    """The lowest says most about a pin."""

    is_fallback: bool
    is_dormant: bool
    is_deployed_by_an_ignored_file: bool


def _most_telling(all_located: list[_Located], files: Files) -> list[_Located]:
    def rank(located: _Located) -> _Rank:
        is_ignored = any(files.ignored(step.file) for step in located.use.chain if step.deploys)
        return _Rank(
            is_fallback=located.is_fallback, is_dormant=located.use.dormant, is_deployed_by_an_ignored_file=is_ignored
        )

    if len(all_located) == 1:
        return all_located
    candidates = [each for each in all_located if not each.use.skip or each.use.skip.uncertain] or all_located
    best = min(map(rank, candidates))
    kept = [each for each in candidates if rank(each) == best]
    unskipped = [each for each in kept if not each.use.skip]
    if not unskipped:
        return [each for each in all_located if each.is_fallback] or kept
    return unskipped if best.is_dormant else kept  # Detours try unlikely combinations: one that resolves is enough.
