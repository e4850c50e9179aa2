"""The release notes of an image, or of a git repository."""

from __future__ import annotations

import re

from updatebot.forges.upstream import Upstream
from updatebot.model.origins import VersionStep
from updatebot.review.notes.found import Note, NoteRange, Notes, Visit
from updatebot.review.notes.privacy import QuotableUpstreams
from updatebot.support.errors import FetchError

_NUMBERS = re.compile(r"(?P<prefix>.*?)v?(?P<numbers>\d+(?:\.\d+)+|\d+$)(?P<rest>.*)")
_LONGEST_TAG = 256
_CHANGELOG = "changelog.md"
_IS_A_FILE = re.compile(r"\.(md|markdown|txt)$")


def release_notes(step: VersionStep, url: str, upstreams: QuotableUpstreams) -> Notes:
    """From the releases on its forge, or else from its changelog."""
    try:
        upstream, path = upstreams.open(url)
        notes = [] if _IS_A_FILE.search(path) else _of_releases(step, upstream)
        return Notes(notes or _of_changelog(step, upstream, path), looked_in=[Visit(url)])
    except FetchError as error:
        return Notes(looked_in=[Visit(url, error)])


def _of_releases(step: VersionStep, upstream: Upstream) -> list[Note]:
    """A pin with two numbers is at the newest release that starts with them."""
    own = _NUMBERS.fullmatch(step.new.text)
    own_prefix = own["prefix"] if own else ""
    prefixes = {own_prefix} if own_prefix else {"", f"{step.package.name}-", f"{step.package.name}/"}
    old, new = _numbers(step.old.text) or step.old.numbers, _numbers(step.new.text) or step.new.numbers
    found = {}
    for release in upstream.releases():
        match = _NUMBERS.fullmatch(release.tag[:_LONGEST_TAG])
        is_ours = match and match["prefix"] in prefixes and (not match["rest"] or step.new.text.endswith(match["rest"]))
        numbers = _numbers(release.tag)
        if is_ours and old < numbers[: len(old)] <= new and release.text.strip():
            found[numbers] = Note(release.tag, release.text, f"release {release.tag}", release.url)
    return [found[numbers] for numbers in sorted(found, reverse=True)]


def _numbers(tag: str) -> tuple[int, ...]:
    match = _NUMBERS.fullmatch(tag[:_LONGEST_TAG])
    return tuple(map(int, match["numbers"].split("."))) if match else ()


def _of_changelog(step: VersionStep, upstream: Upstream, path: str) -> list[Note]:
    if not _IS_A_FILE.search(path):
        path = next((name for name in upstream.names("") if name.lower() == _CHANGELOG), "")
    notes = NoteRange(step.old.dotted, step.new.dotted)
    if path:
        notes.add_file(upstream.read(path), step.package.name, path, upstream.link(path))
    return notes.newest_first()
