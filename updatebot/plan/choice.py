"""Choose a pin's targets: for its patches, minors and majors, the newest version that nothing holds back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace

from updatebot.config.rules import Effective, Rules
from updatebot.model.holds import WAITS, Held, Hold, HoldCode, HoldKind
from updatebot.model.moves import Move, Outcome, Pause, status_of
from updatebot.model.packages import Details, Failure, Package
from updatebot.plan.artifacts import Artifacts
from updatebot.plan.builds import other_builds
from updatebot.plan.candidates import Candidate
from updatebot.plan.current import Current
from updatebot.plan.details import Unknown, digest_of
from updatebot.plan.downloads import has_its_files
from updatebot.plan.holds import Holds
from updatebot.plan.writing import adds_digest, changes_nothing, written
from updatebot.versioning.version import Level, UpdateLevel, Version, have_order, level_of

_DATES_AT_ONCE = 3


@dataclass
class _Choice:
    """The walk down the versions that would share one pull request."""

    levels: tuple[Level, ...]
    move: Move | None = None
    held: list[Held] = field(default_factory=list)
    waiting: list[Held] = field(default_factory=list)  # Those that only a window or an approval holds.
    awaits: list[Move] = field(default_factory=list)


class Chooser:
    """Its methods raise `Unknown` and `Pending`."""

    def __init__(self, current: Current, rules: Rules, holds: Holds, details: Details, mixed: Set[Package]) -> None:
        self._current = current
        self._rules = rules
        self._holds = holds
        self._details = details
        self._artifacts = Artifacts(current, details, mixed)
        self._builds = other_builds(current, details)
        self._above = [*(each for each in current.above() if have_order(current.version, each)), *self._builds.later]
        self._newer = [version for version in self._above if not self._why_no_candidate(version)]

    def outcome(self) -> Outcome:
        current = self._current
        smallest_first = [self._walk(levels) for levels in self._lines()]
        largest_first = smallest_first[::-1]
        moves = tuple(choice.move for choice in smallest_first if choice.move)
        holds = tuple(hold for choice in largest_first if choice.held for hold in choice.held[0].holds)
        if not moves and not holds and not all(versions.ascending for versions in current.published.values()):
            holds = (Hold(HoldCode.NO_TAG_SELECTABLE),)
        if not moves and not holds and self._builds.are_undated:
            holds = (Hold(HoldCode.UNDATED_BUILDS),)
        return Outcome(
            current.pin,
            status_of(moves, holds),
            moves=moves,
            holds=holds,
            newest=self._newer[0] if self._newer else current.version,
            current_version=current.version,
            behind=len(self._newer),
            behind_after=tuple(map(self._newer_than, moves)),
            held=tuple(held for choice in largest_first for held in choice.held),
            awaits=tuple(move for choice in largest_first for move in choice.awaits),
            paused=tuple(pause for choice in smallest_first for pause in self._paused(choice)),
        )

    def every_newer_version(self) -> Iterator[Held]:
        """With what holds each, also those that a newer target makes moot."""
        dates_are_free = all(package.source.details_are_free for package in self._current.pin.packages)
        for version in self._above:
            candidate = self._candidate(version)
            if code := self._why_no_candidate(version):
                yield _held(candidate, [Hold(code)])
            else:
                _, holds = self._judge(candidate)
                try:
                    holds += self._holds.by_age(candidate, self._newer, look_up=dates_are_free)
                except Unknown as unknown:  # The outcome did not need this date, so it stands.
                    holds.append(Hold.of(HoldCode.AGE_UNKNOWN, version=candidate.new, cause=unknown.failure.reason))
                yield _held(candidate, holds)

    def move_with_its_chart(self, version: Version) -> Move | None:
        """The chart has passed its age, windows, approvals and promotion for both."""
        candidate = self._candidate(version)
        move, holds = self._judge(candidate)
        is_forbidden = not _kinds(holds).isdisjoint((HoldKind.FORM, HoldKind.RULE))
        return None if is_forbidden or self._lacking(candidate, ()) else move

    def outcome_with(self, moves: Sequence[Move], hold: Hold) -> Outcome:
        """For a pin that makes no other moves than these."""
        holds = (hold,) if self._newer and not moves else ()
        return Outcome(
            self._current.pin,
            status_of(moves, holds),
            moves=tuple(moves),
            holds=holds,
            newest=self._newer[0] if self._newer else self._current.version,
            current_version=self._current.version,
            behind=len(self._newer),
            behind_after=tuple(map(self._newer_than, moves)),
        )

    def _newer_than(self, move: Move) -> int:
        return next((count for count, version in enumerate(self._newer) if version == move.new), len(self._newer))

    def _applying(self, level: UpdateLevel) -> list[Effective]:
        return self._rules.of_all(self._current.pin, level, self._current.version)

    def _lines(self) -> Sequence[tuple[Level, ...]]:
        """The levels that share a pull request."""
        if self._rules.sets("separate_patches"):
            applying = [*self._applying("patch"), *self._applying("minor")]
            if any(each.settings.separate_patches for each in applying):
                return [("patch",), ("minor",), ("major",)]
        return [("patch", "minor"), ("major",)]

    def _why_no_candidate(self, version: Version) -> HoldCode | None:
        current = self._current
        if not current.pin.versioning.is_successor(version, current.version):
            return HoldCode.DATE
        if current.range and not current.locks and current.range.admits(version):
            return HoldCode.IN_RANGE
        if self._artifacts.is_known_as_no_chart(version):
            return HoldCode.NO_CHART
        if not version.prerelease:
            return None
        if current.version.prerelease and current.version.numbers == version.numbers:
            return None
        applying = self._applying(level_of(current.version, version))
        return None if all(each.settings.prereleases for each in applying) else HoldCode.PRERELEASE

    def _candidate(self, version: Version) -> Candidate:
        level = level_of(self._current.version, version)
        return Candidate(self._current, version, level, self._applying(level), self._newer)

    def _pushed_again(self) -> Candidate:
        """The version that the pin has, with the new digest of its tag if there is one."""
        current, pin = self._current, self._current.pin
        if pin.type == "image" and pin.digest and current.has(current.version):
            digest = digest_of(self._details, current.spellings(current.version), pin)
            if digest and digest != pin.pinned_digest:
                return Candidate(current, current.version, "digest", self._applying("digest"), self._newer, digest)
        return self._candidate(current.version)

    def _lacking(self, candidate: Candidate, following: Sequence[Version]) -> list[Hold]:
        """What the pin needs beside the tag, and a look-up shows is not there."""
        current, pin, version = self._current, candidate.pin, candidate.version
        if not has_its_files(current, version, following, self._details):
            return [Hold.of(HoldCode.NO_SUCH_FILE, version=candidate.new)]
        if pin.type == "image" and pin.digest and not digest_of(self._details, current.spellings(version), pin):
            return [Hold.of(HoldCode.NO_SUCH_PLATFORM, version=candidate.new)]
        return []

    def _walk(self, levels: tuple[Level, ...]) -> _Choice:
        own = self._current.version
        versions = [version for version in (*self._newer, own) if level_of(own, version) in levels]
        choice = _Choice(levels)
        for number, version in enumerate(versions):
            candidate = self._pushed_again() if version is own else self._candidate(version)
            if not changes_nothing(candidate):
                self._consider(choice, candidate, following=versions[number + 1 :])
            if choice.move:
                break
        return choice

    def _consider(self, choice: _Choice, candidate: Candidate, following: Sequence[Version]) -> None:
        move, holds = self._judge(candidate)
        kinds = _kinds(holds)
        if kinds - WAITS == {HoldKind.UNKNOWN}:
            unknown = next(hold for hold in holds if hold.kind is HoldKind.UNKNOWN)
            raise Unknown(Failure(str(unknown)))  # From here on it is an error like a source's.
        is_wanted = kinds <= WAITS and not self._is_moot(choice, candidate, kinds)
        if is_wanted and not candidate.is_rewrite:
            self._artifacts.ask_about(candidate.version, following)
            if lacking := self._lacking(candidate, following):
                holds, is_wanted = [*holds, *lacking], False
        holds += self._holds.by_age(candidate, following[: _DATES_AT_ONCE - 1], look_up=is_wanted)
        if move and not holds:
            choice.move = self._finished(move, candidate, separate_patch=choice.levels == ("patch",))
            return
        held = _held(candidate, holds)
        choice.held.append(held)
        if move and is_wanted and not held.has(HoldKind.AGE):
            choice.waiting.append(held)
            move = self._holds.with_past(move, candidate)
            if HoldKind.APPROVAL in kinds or (move.approved and not self._holds.past.is_offered(candidate)):
                choice.awaits.append(move)

    def _is_moot(self, choice: _Choice, candidate: Candidate, kinds: Set[HoldKind]) -> bool:
        """A date can cost a pull. An older version that waits for the same as a newer one is not worth that."""
        if all(_kinds(newer.holds) != kinds for newer in choice.waiting):
            return False
        return not self._holds.past.is_offered(candidate) and not self._holds.past.is_approved(candidate)

    def _judge(self, candidate: Candidate) -> tuple[Move | None, list[Hold]]:
        """The move, if it can be written, and all that holds it but its age."""
        move = written(candidate, self._rules)
        holds = self._holds.on(candidate)
        if isinstance(move, Hold):
            return None, [move, *holds]
        return move, holds

    def _finished(self, move: Move, candidate: Candidate, *, separate_patch: bool) -> Move:
        if candidate.pin.digest or adds_digest(candidate):
            digest = digest_of(self._details, self._current.spellings(candidate.version), candidate.pin)
            is_bare = candidate.pin.digest_text != candidate.pin.pinned_digest
            move = replace(move, digest=digest.partition(":")[2] if is_bare else digest)
        if separate_patch:
            move = replace(move, separate_patch=True)
        return self._holds.with_past(move, candidate)

    def _paused(self, choice: _Choice) -> Iterator[Pause]:
        """An open pull request is neither moved back nor closed while its version, or the next one, waits."""
        current = self._current
        windowed = [held for held in choice.waiting if held.has(HoldKind.WINDOW)]
        for past in self._holds.past.open(current.pin):
            offered = current.pin.versioning.parse(past.offer.new)
            if not offered or level_of(current.version, offered) not in choice.levels:
                continue
            if own := [held for held in choice.waiting if held.version == past.offer.new]:
                yield Pause(past.number, own[0])
            elif windowed and not choice.move and past.offer.is_ahead_of(current.version, offered):
                yield Pause(past.number, windowed[0])


def _kinds(holds: Iterable[Hold]) -> set[HoldKind]:
    return {hold.kind for hold in holds}


def _held(candidate: Candidate, holds: Sequence[Hold]) -> Held:
    in_order = sorted(dict.fromkeys(holds), key=lambda hold: list(HoldKind).index(hold.kind))
    return Held(candidate.new.text, tuple(in_order))
