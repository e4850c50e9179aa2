"""The notes that were found for an upgrade, and where we looked."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from updatebot.review.notes.sections import sections
from updatebot.support.errors import FetchError
from updatebot.versioning.helm.parsing import parse_published, parse_version
from updatebot.versioning.version import Version

GUIDE_NAME = re.compile(r"(?i)(readme|upgrade|upgrading|migration)\.md")


class Note(NamedTuple):
    """Someone else's words on a version, as they wrote them."""

    version: str
    text: str
    title: str  # Of the link to where it stands.
    url: str
    is_upgrade_note: bool = False


class InChart(Enum):
    ARCHIVE = auto()
    ANNOTATION = auto()


class Visit(NamedTuple):
    url: str
    error: FetchError | None = None


@dataclass(frozen=True)
class Notes:
    """Newest first."""

    of_chart: Sequence[Note] = ()
    of_application: Sequence[Note] = ()
    looked_in: Sequence[InChart | Visit] = ()

    @property
    def met_an_outage(self) -> bool:
        return any(isinstance(each, Visit) and each.error and each.error.transient for each in self.looked_in)


class _Slot(NamedTuple):
    """A version has at most one note of each kind."""

    version: Version
    is_upgrade_note: bool


class NoteRange:
    """The notes found so far for the versions after `old` up to `new`."""

    def __init__(self, old: str, new: str, expected: Iterable[str] = ()) -> None:
        self._old, self._new = _parsed(old), _parsed(new)
        self._expected = {version for version in map(parse_published, expected) if version}
        self._notes: dict[_Slot, Note] = {}

    def wants(self, text: str, *, upgrade_note: bool = False) -> bool:
        version, old, new = _parsed(text), self._old, self._new
        if not (version and old and new) or (version.prerelease and not new.prerelease):
            return False
        return old < version <= new and _Slot(version, upgrade_note) not in self._notes

    def add(self, note: Note) -> None:
        version = _parsed(note.version)
        if version and note.text.strip() and self.wants(note.version, upgrade_note=note.is_upgrade_note):
            self._notes[_Slot(version, note.is_upgrade_note)] = note

    def add_file(self, text: str, chart: str, name: str, url: str) -> None:
        is_guide = GUIDE_NAME.fullmatch(name.rpartition("/")[2]) is not None
        is_readme = is_guide and "readme" in name.lower()
        for section in sections(text, chart):
            if section.about_upgrading or not is_readme:
                self.add(Note(section.version.text, section.text, name, url, is_upgrade_note=is_guide))

    @property
    def is_complete(self) -> bool:
        covered = {slot.version for slot in self._notes if not slot.is_upgrade_note}
        return bool(self._expected) and self._expected <= covered

    def newest_first(self) -> list[Note]:
        return [self._notes[key] for key in sorted(self._notes, reverse=True)]


def _parsed(text: str) -> Version | None:
    return parse_version(text.replace("_", "+"))
