"""The moves that share a pull request, and their edit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from updatebot.model.moves import Move, parent_versions
from updatebot.model.pins import Pin


class Link(NamedTuple):
    title: str
    url: str


class Obstacle(NamedTuple):
    """Why a pull request is not automerged, and what to do. `requests` are those that the reason ends with."""

    reason: str
    remedy: str
    requests: tuple[Link, ...] = ()
    from_the_forge: bool = False  # A check, a reviewer or a protection, which a person would meet as well.

    def __str__(self) -> str:
        titles = ", ".join(f"“{each.title}”" for each in self.requests)
        return f"{self.reason} {titles}".rstrip()


@dataclass(frozen=True, slots=True)
class Proposal:
    """The moves that share a pull request. It is known by the name of its `branch`."""

    branch: str
    title: str
    plain_title: str  # Without what tells it from another. That is no reason for a new review.
    commit_message: str
    moves: tuple[Move, ...]
    environments: tuple[str, ...] = ()  # The declared environments that it reaches.
    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    codeowners: bool = True
    draft: bool = False
    automerge: bool = False  # A rule asks for it, for one of its uses at least.
    forbidden: tuple[Obstacle, ...] = ()  # What the rules have against automerging it.
    needs_checks: bool = True
    channel: str = ""
    merge_after: tuple[str, ...] = ()  # Titles of the updates that should merge first,
    merge_before: tuple[str, ...] = ()  # and of those that wait for this one.
    deferred: tuple[Move, ...] = ()  # They belong here, but its pull request is not to be pushed for them.

    @property
    def raised_parents(self) -> list[tuple[str, str]]:
        """The file and the new version of each parent chart that it raises."""
        return sorted((parent.span.file, new) for parent, new in parent_versions(self.moves).items())

    @property
    def pins(self) -> set[Pin]:
        return {move.pin for move in self.moves}


class Edit(NamedTuple):
    """The new bytes of each file that a set of moves changes."""

    files: Mapping[str, bytes]
