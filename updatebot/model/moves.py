"""What planning makes of a pin."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, NamedTuple

from updatebot.model.holds import Held, Hold, in_words
from updatebot.model.packages import Failure
from updatebot.model.pins import Parent, Pin
from updatebot.model.places import Span
from updatebot.versioning.version import LEVELS, Level, UpdateLevel, Version

Status = Literal["found", "outdated", "current", "held", "skipped", "failed"]


class Promotion(NamedTuple):
    """A followed environment ran a version from `since`, and has been at it or above it ever since."""

    environment: str
    version: str
    since: datetime
    until: datetime | None = None  # When a newer one replaced it.


@dataclass(frozen=True, slots=True)
class Move:
    """A change of one pin. `old` and `new` are the versions that its text resolves to before and after.

    At the level `digest` the two are equal, and the text of `new` ends in the new digest.
    """

    pin: Pin
    text: str
    old: Version
    new: Version
    level: UpdateLevel
    digest: str = ""
    reverted: str = ""  # An earlier version that was merged for this pin and taken back.
    separate_patch: bool = False  # A patch that does not share the pull request of the minors.
    approved: bool = False
    min_age: int = 0  # The seconds of release age that it has passed.
    promotions: tuple[Promotion, ...] = ()
    bumps: tuple[tuple[Parent, Level], ...] = ()  # The parent charts whose own version it raises.
    leader: Move | None = None  # For a git tag, the move of the chart that it goes with.
    left_behind: tuple[Pin, ...] = ()  # For a chart, the git tags that should go with it and cannot.

    @property
    def new_texts(self) -> dict[Span, str]:
        """What the pin's stretches of text become, before any quotes are added."""
        pin = self.pin
        texts = {pin.span: pin.inside_span(self.text), **dict.fromkeys(pin.echoes, pin.without_tag_prefix(self.text))}
        if pin.digest:
            texts[pin.digest] = self.digest
        elif self.digest and pin.type == "image":
            texts[pin.span] += f"@{self.digest}"
        return texts

    @property
    def target(self) -> str:
        return self.new.text if self.level == "digest" else self.text


def parent_versions(moves: Iterable[Move]) -> dict[Parent, str]:
    """The new version of each parent chart. However many of its dependencies move, it is raised once, by the most."""
    bumps = [(level, parent, move.pin.versioning) for move in moves for parent, level in move.bumps]
    bumps.sort(key=lambda bump: LEVELS.index(bump[0]))
    return {parent: versioning.raised(parent.version, level) for level, parent, versioning in bumps if parent.version}


def status_of(moves: Sequence[Move], holds: Sequence[Hold]) -> Status:
    if moves:
        return "outdated"
    return "held" if holds else "current"


class Pause(NamedTuple):
    """An open pull request that stays as it is, because a version waits for a window or an approval."""

    request_number: int
    held: Held


@dataclass(frozen=True, slots=True)
class Outcome:
    """What becomes of a pin. `moves` has the best move for each pull request that it can be in, the smallest first."""

    pin: Pin
    status: Status
    moves: tuple[Move, ...] = ()
    failure: Failure | None = None
    holds: tuple[Hold, ...] = ()  # On the newest version for each of its pull requests.
    newest: Version | None = None
    current_version: Version | None = None
    behind: int = 0  # How many versions are newer,
    behind_after: tuple[int, ...] = ()  # and how many still are after each of `moves`.
    held: tuple[Held, ...] = ()  # The versions that were passed over, newest first.
    awaits: tuple[Move, ...] = ()  # Moves that lack only an approval or, once approved, an open window.
    paused: tuple[Pause, ...] = ()

    @classmethod
    def as_scanned(cls, pin: Pin) -> Outcome:
        return cls(pin, "skipped" if pin.skip else "found")

    def after(self, move: Move) -> Outcome:
        """As a report shows it once that one of its moves is merged."""
        index = self.moves.index(move)
        moves, behind = self.moves[index + 1 :], self.behind_after[index]
        holds = self.holds if behind else ()
        return Outcome(
            replace(self.pin, version=move.text),
            status_of(moves, holds),
            moves=moves,
            holds=holds,
            newest=self.newest,
            current_version=move.new,
            behind=behind,
            behind_after=self.behind_after[index + 1 :],
        )

    @property
    def target(self) -> str | None:
        return self.moves[-1].target if self.moves else None

    @property
    def unsettled(self) -> bool:
        """We cannot say now what its pull requests should hold, so they stay as they are."""
        return self.failure is not None or (self.pin.skip is not None and self.pin.skip.uncertain)

    @property
    def reason(self) -> str | None:
        """For people: why it failed, is skipped, or does not go further."""
        if self.failure:
            return self.failure.reason
        if self.pin.skip:
            return str(self.pin.skip)
        return in_words(self.holds) or None
