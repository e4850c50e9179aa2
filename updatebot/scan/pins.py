"""Gather finds into pins: one for each stretch of text, with every use that it reaches."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from updatebot.documents.outline import places
from updatebot.documents.text import Text, readable
from updatebot.model import Pin, Skip, Span, Step, Use
from updatebot.scan import markers
from updatebot.scan.files import Files
from updatebot.scan.finds import Find
from updatebot.versions import published


class _Sighting(NamedTuple):
    use: Use
    span: Span
    version: str
    prefix: str = ""
    digest: Span | None = None


def assemble(finds: list[Find], files: Files) -> tuple[Pin, ...]:
    by_file: dict[str, dict[int, list[_Sighting]]] = defaultdict(lambda: defaultdict(list))
    for find in finds:
        if sighting := _sight(find):
            by_file[sighting.span.file][sighting.span.start].append(sighting)
    pins = []
    for path, by_start in sorted(by_file.items()):
        file = files.file(path)
        opted_out = markers.opt_outs(file, set(map(file.line_at, by_start)))
        for start, place in sorted(places(file, by_start).items()):
            pin = _pin(f"{path}#{place.path}", by_start[start], files)
            if place.secret:
                pin = replace(pin, version="", skip=Skip("it stands in a Secret or a SOPS file, which is never edited"))
            elif reason := "its path is in ignore_paths" if files.ignored(path) else opted_out.get(pin.span.line):
                pin = replace(pin, skip=Skip(reason))
            pins.append(pin)
    return tuple(pins)


def _sight(find: Find) -> _Sighting | None:
    use, version, digest = find.use, find.version.strip() if find.version else None, find.digest
    if version and not digest and (at := version.value.find("@sha256:")) > 0:
        version, digest = version.slice(0, at), version.slice(at + 1)
    span, prefix = version.span() if version else None, ""
    if version and not span and (lead := re.match(r"[v~^]+", version.value)):
        span, prefix = version.slice(lead.end()).span(), lead[0]
    skip = use.skip or _fault(use, version, span, digest)
    if not span:
        run = next((text.runs[0] for text in (version, find.anchor) if text and text.runs), None)
        if use.dormant or not run:
            return None
        span, prefix = Span(run.file.path, run.offset, run.offset, run.file.line_at(run.offset)), ""
    via = version.runs[-1].via if version and version.runs else ()
    chain = tuple(dict.fromkeys((*use.chain, *via, Step(span.file, span.line, "the version"))))
    use = replace(use, skip=skip, chain=tuple(step for step in chain if step.file))
    return _Sighting(use, span, readable(version.value) if version else "", prefix, digest.span() if digest else None)


def _fault(use: Use, version: Text | None, span: Span | None, digest: Text | None) -> Skip | None:
    if not version or not version.value:
        return Skip("it is pinned by a digest with no tag" if digest else "it has no version, so it follows the newest")
    if version.unknown:
        return Skip(f"the version depends on {version.unknown}", uncertain=True)
    if fault := use.reading.fault(version.value):
        return Skip(fault)
    if not span and re.fullmatch(r"[\d.]+", version.value) and not published(version.value):
        return Skip(f"the version is read as the number {version.value}; quote it")
    if not span:
        return Skip("the version is put together from several pieces or written with escapes")
    if digest and (not digest.span() or not published(version.value)):
        return Skip("its digest is computed or stands beside a range, so the two cannot move together")
    return None


def _pin(key: str, sightings: list[_Sighting], files: Files) -> Pin:
    # A field that a format understands says more than a marker beside it, and a deployed use more than a dormant one.
    def rank(sighting: _Sighting) -> tuple[bool, ...]:
        use = sighting.use
        shelved = any(files.ignored(step.file) for step in use.chain if step.deploys)
        return (use.kind == markers.KIND, use.dormant, shelved, use.skip is not None and not use.skip.uncertain)

    marked = [sighting for sighting in sightings if sighting.use.kind == markers.KIND]
    movable = [sighting for sighting in sightings if not sighting.use.skip or sighting.use.skip.uncertain]
    best = min(map(rank, movable or sightings))
    kept = [sighting for sighting in movable or sightings if rank(sighting) == best]
    if marked and all(sighting.use.skip for sighting in kept):
        kept = marked
    elif best[1]:  # Detours try unlikely combinations: one that resolves is enough.
        kept = [sighting for sighting in kept if not sighting.use.skip] or kept
    first = kept[0]
    skip = next((sighting.use.skip for sighting in kept if sighting.use.skip), None)
    if not skip and len({(sighting.span, sighting.prefix, sighting.digest) for sighting in kept}) > 1:
        skip = Skip("its uses differ in prefix or digest, so no one edit suits them all")
    # Deployed uses that compare equal may still differ in their values, and each must be reviewed.
    uses = tuple(sighting.use for sighting in kept)
    if first.use.dormant:
        uses = tuple(dict.fromkeys(uses))
    return Pin(key, first.span, first.version, uses, first.prefix, first.digest, skip)
