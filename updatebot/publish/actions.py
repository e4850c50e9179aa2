"""What is to be done with a proposal or a pull request."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar

from updatebot.model.proposals import Proposal
from updatebot.publish.records import Record


class Cause(Enum):
    """Why a pull request is left as it is."""

    FOREIGN = auto()
    UNKNOWN = auto()
    PAUSED = auto()
    WITHDRAWN = auto()
    MISTAKEN = auto()
    PERSON = auto()
    RETARGETED = auto()
    NO_MARKER = auto()


@dataclass(frozen=True, eq=False)
class Open:
    proposal: Proposal
    branch: str
    push: bool  # Not if a run that was killed has pushed this very edit.
    record: ClassVar[None] = None


@dataclass(frozen=True, eq=False)
class Wait:
    """An opening for which there is no room."""

    proposal: Proposal
    reason: str
    record: ClassVar[None] = None


@dataclass(frozen=True, eq=False)
class Rebuild:
    proposal: Proposal
    record: Record
    reason: str
    review: bool  # Without a new review, the one that it has stays.


@dataclass(frozen=True, eq=False)
class Describe:
    """Like `Rebuild`, with no push."""

    proposal: Proposal
    record: Record
    reason: str
    review: bool


@dataclass(frozen=True, eq=False)
class Keep:
    proposal: Proposal
    record: Record


@dataclass(frozen=True, eq=False)
class Leave:
    record: Record
    cause: Cause
    reason: str
    comment: str = ""  # To be made once.
    proposal: Proposal | None = None


@dataclass(frozen=True, eq=False)
class Close:
    record: Record
    reason: str
    proposal: ClassVar[None] = None


Action = Open | Wait | Rebuild | Describe | Keep | Leave | Close


def pushing(actions: Iterable[Action]) -> list[Open | Rebuild]:
    return [each for each in actions if isinstance(each, Rebuild) or (isinstance(each, Open) and each.push)]


def needing_review(actions: Iterable[Action]) -> list[Open | Rebuild | Describe]:
    return [
        each for each in actions if isinstance(each, Open) or (isinstance(each, Rebuild | Describe) and each.review)
    ]


def branch_of(action: Open | Rebuild | Describe) -> str:
    return action.branch if isinstance(action, Open) else action.record.request.branch
