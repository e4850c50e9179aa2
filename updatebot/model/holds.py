"""Why a newer version is not offered: a code and its facts. Code goes by the code, and people get the words."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, StrEnum, unique
from typing import NamedTuple

from updatebot.model.skips import Skip
from updatebot.support.wording import utc
from updatebot.versioning.version import Version


class HoldKind(StrEnum):
    """`check --explain` prints these, and a version's holds are listed in this order."""

    FORM = "form"
    RULE = "rule"
    DECLINED = "refusal"  # Or merged and then reverted.
    PROMOTION = "promotion"
    UNKNOWN = "unknown"
    AGE = "age"
    WINDOW = "window"
    APPROVAL = "approval"


# The version is wanted, and only the hour or a tick is lacking. Its open pull request stays as it is.
WAITS = frozenset({HoldKind.WINDOW, HoldKind.APPROVAL})

_FOLLOWS = "{environment} follows {leader}, "
_DECLINED = " was declined by closing pull request {request_number}; reopen it to undo that"
_NO_BUMP = ", or set `bump_chart_version: none` for it"
_YOUNG = "{version} is younger than the min_age of {rule} until {until}"


@unique
class HoldCode(Enum):
    DATE = HoldKind.FORM, "it looks like a date, and no version"
    PRERELEASE = HoldKind.FORM, "it is a prerelease; see `prereleases`"
    IN_RANGE = HoldKind.FORM, "the range admits it already, though another chart of this pin has not reached it"
    NO_CHART = HoldKind.FORM, "its manifest is not that of a Helm chart"
    UNDATED_BUILDS = (
        HoldKind.FORM,
        "commit hashes have no order, and the dates of the other builds are unknown or too many to ask for",
    )
    NO_SUCH_FILE = HoldKind.FORM, "{version} has no file at the new address"
    NO_SUCH_PLATFORM = HoldKind.FORM, "the digest is that of one platform, which {version} lacks or we cannot tell"
    WITH_CHART = HoldKind.FORM, "it moves with the chart {chart}"
    NO_TAG_SELECTABLE = HoldKind.FORM, "this field can select none of the published tags; pin an exact tag"
    NOT_EVERYWHERE = HoldKind.FORM, "this version also serves {packages}, which has no {version}"
    LOCK_AHEAD = HoldKind.FORM, "one of its locks is already past {version}"
    UNWRITABLE = HoldKind.FORM, "{version} cannot be written in the form of {text!r} for all its uses; edit it by hand"
    RANGE_OVERSHOOTS = HoldKind.FORM, "the range {text} would resolve to {version}, which is not allowed"
    PARENT_HAS_NO_VERSION = (
        HoldKind.FORM,
        "{file}:{line} has no version of its own that can be raised; write one" + _NO_BUMP,
    )
    PARENT_IS_PINNED = (
        HoldKind.FORM,
        "{file} cannot go to {version}, as {dependent} asks for {text}; loosen that" + _NO_BUMP,
    )

    IGNORED = HoldKind.RULE, "{version} is ignored by {rule}"
    LEVEL = HoldKind.RULE, "{version} is a {level} update, and {rule} allows only {allowed}"
    NOT_ALLOWED = HoldKind.RULE, "{version} is outside {allowed}, which {rule} allows"
    ONE_AT_A_TIME = HoldKind.RULE, "{rule} goes one {level} at a time, and {line}.x comes before {version}"

    MAJOR_DECLINED = HoldKind.DECLINED, "version {major}" + _DECLINED
    DECLINED = HoldKind.DECLINED, "{version}" + _DECLINED
    REVERTED = HoldKind.DECLINED, "{version} was merged in pull request {request_number} and then reverted"

    LEADER_BEHIND = HoldKind.PROMOTION, _FOLLOWS + "which is at {version}"
    LEADER_BEHIND_AND_SOAKING = HoldKind.PROMOTION, _FOLLOWS + "which is at {version}; that soaks until {until}"
    NEVER_LANDED = HoldKind.PROMOTION, _FOLLOWS + "where {version} never landed, or was reverted"
    SOAKING = HoldKind.PROMOTION, _FOLLOWS + "where {version} soaks until {until}"
    LEADER_OUT_OF_REACH = (
        HoldKind.PROMOTION,
        _FOLLOWS + "but that is in {repository}, which only `updatebot run` and `report` can reach",
    )
    SHARED_WITH_LEADER = (
        HoldKind.PROMOTION,
        _FOLLOWS
        + "but this one version serves both; give {environment} a version of its own, in an overlay or its values",
    )
    NOT_IN_LEADER = (
        HoldKind.PROMOTION,
        _FOLLOWS + "but this chart is not deployed there; add it there, or leave it out of this environment",
    )
    LEADER_HAS_A_RANGE = (
        HoldKind.PROMOTION,
        _FOLLOWS + "but its version there is an unlocked range, so git does not show what ran; pin or lock it there",
    )

    DIGEST_NOT_IN_LEADER = HoldKind.PROMOTION, _FOLLOWS + "which does not run this digest"

    LEADER_UNREADABLE = HoldKind.UNKNOWN, _FOLLOWS + "which cannot be read: {cause}"
    LEADER_FILE_UNREADABLE = HoldKind.UNKNOWN, "{file} cannot be read, so it is unknown where {leader} stands"
    AGE_UNKNOWN = HoldKind.UNKNOWN, "the age of {version} is unknown: {cause}"
    LEADER_SKIPPED = HoldKind.UNKNOWN, "it is unknown where {leader} stands: {skip}"

    YOUNG = HoldKind.AGE, _YOUNG
    YOUNG_BY_SIGHTING = (
        HoldKind.AGE,
        _YOUNG + "; its age counts from our first sighting, which needs the state folder kept",
    )
    OUTSIDE_WINDOW = HoldKind.WINDOW, "{version} is outside the windows of {rule} until {until}"
    NEEDS_APPROVAL = HoldKind.APPROVAL, "{rule} holds {version} until it is approved on the dashboard"

    def __init__(self, kind: HoldKind, words: str) -> None:
        self.kind = kind
        self.words = words


HoldFact = str | int | Version | datetime | Skip


@dataclass(frozen=True, slots=True)
class Hold:
    code: HoldCode
    facts: tuple[tuple[str, HoldFact], ...] = ()
    request_number: int | None = None  # Of the pull request that was declined or reverted.

    @classmethod
    def of(cls, code: HoldCode, *, request_number: int | None = None, **facts: HoldFact) -> Hold:
        return cls(code, tuple(facts.items()), request_number)

    @property
    def kind(self) -> HoldKind:
        return self.code.kind

    def __str__(self) -> str:
        shown = {name: utc(fact) if isinstance(fact, datetime) else fact for name, fact in self.facts}
        return self.code.words.format_map({**shown, "request_number": self.request_number})


class Held(NamedTuple):
    """A newer version, as its source spells it, with all that holds it."""

    version: str
    holds: tuple[Hold, ...]

    def has(self, kind: HoldKind) -> bool:
        return any(hold.kind is kind for hold in self.holds)


def in_words(holds: Iterable[Hold]) -> str:
    return "; ".join(dict.fromkeys(map(str, holds)))
