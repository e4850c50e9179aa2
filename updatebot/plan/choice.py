"""Choose a pin's targets: for its patches, minors and majors, the newest version that nothing holds back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

from updatebot.config.rules import Rules
from updatebot.model import Failure, Held, Hold, HoldKind, Listings, Location, Move, Outcome, Pin
from updatebot.plan.candidates import Candidate, Shelf, Stand, exact_version, looks_like_a_date
from updatebot.plan.holds import Holds, Unknown
from updatebot.plan.writing import adds_digest, changes_nothing, written
from updatebot.versions import Level, Reading, Version, level_of, parse_range, parse_version

_KINDS = get_args(HoldKind)
_DATES_AT_ONCE = 3


@dataclass
class _Choice:
    """The walk down the versions that would share one pull request."""

    move: Move | None = None
    held: list[Held] = field(default_factory=list)
    waiting: list[Held] = field(default_factory=list)  # Those that only a window or an approval holds.
    awaits: list[Move] = field(default_factory=list)


class Chooser:
    def __init__(self, listings: Listings, rules: Rules, holds: Holds) -> None:
        self._listings, self._rules, self._holds = listings, rules, holds
        self._shelves: dict[tuple[Location, Reading, bool], Shelf] = {}

    def outcome(self, pin: Pin, explain: bool = False) -> Outcome:
        """With `explain`, `held` has every newer version, also those that a newer target makes moot."""
        if pin.skip:
            return Outcome(pin, "skipped", pin.skip.reason, unsettled=pin.skip.uncertain)
        try:
            stand = self._stand(pin)
            outcome = self._choose(stand)
            return replace(outcome, held=tuple(self._explained(stand))) if explain else outcome
        except Unknown as unknown:
            return Outcome(pin, "failed", str(unknown), unsettled=True)

    def _stand(self, pin: Pin) -> Stand:
        listed = {}
        for location in pin.locations:
            if isinstance(listing := self._listings[location], Failure):
                raise Unknown(listing.reason)
            if not self._shelf(location, Reading(), False).versions:
                raise Unknown(f"{location} publishes no three-part version")
            listed[location] = listing
        exact = exact_version(pin, listed.values())
        wanted = None if exact else parse_range(pin.version)
        shelves = {
            (u.location, u.reading): self._shelf(u.location, u.reading, not exact) for u in pin.uses if u.location
        }
        locks = tuple(filter(None, (parse_version(use.lock.version) for use in pin.uses if use.lock)))
        if wanted:
            resolved = [*locks] or [found for shelf in shelves.values() if (found := shelf.resolve(wanted))]
            exact = min(resolved) if resolved else wanted.floor or parse_version("0.0.0")
        assert exact, "the scan skips what is neither a version nor a range"
        return Stand(pin, wanted, exact, locks, shelves)

    def _shelf(self, location: Location, reading: Reading, as_range: bool) -> Shelf:
        key = (location, reading if as_range or reading.always_lists else Reading(), as_range)
        if key not in self._shelves:
            listing = self._listings[location]
            self._shelves[key] = Shelf(() if isinstance(listing, Failure) else listing, key[1], as_range)
        return self._shelves[key]

    def _choose(self, stand: Stand) -> Outcome:
        pin, standing = stand.pin, stand.version
        newer = [version for version in stand.above() if not self._why_no_candidate(stand, version)]
        moves, choices, paused = list[Move](), list[_Choice](), list[tuple[int, str]]()
        for levels in self._lines(stand):
            versions = [version for version in (*newer, standing) if level_of(standing, version) in levels]
            choice = self._walk(stand, versions, newer, separate_patch=levels == ("patch",))
            moves += [choice.move] if choice.move else []
            choices.insert(0, choice)
            paused += self._paused(stand, levels, choice)
        newest_held = (choice.held[0] for choice in choices if choice.held)
        reason = "; ".join(dict.fromkeys(hold.reason for held in newest_held for hold in held.holds))
        outcome = Outcome(
            pin,
            "outdated" if moves else "held" if reason else "current",
            reason or None,
            tuple(moves),
            newest=(newer[0] if newer else standing).text,
            standing=standing.text,
            behind=len(newer),
            held=tuple(held for choice in choices for held in choice.held),
            awaits=tuple(move for choice in choices for move in choice.awaits),
            paused=tuple(paused),
        )
        if outcome.status == "current" and not all(shelf.versions for shelf in stand.shelves.values()):
            return replace(
                outcome, status="held", reason="this field can select none of the published tags; pin an exact tag"
            )
        return outcome

    def _lines(self, stand: Stand) -> Sequence[tuple[Level, ...]]:
        """The levels that share a pull request."""
        if self._rules.sets("separate_patches"):
            small: tuple[Level, ...] = ("patch", "minor")
            applying = (each for level in small for each in self._rules.of_all(stand.pin, level, stand.version))
            if any(each.settings.separate_patches for each in applying):
                return [("patch",), ("minor",), ("major",)]
        return [("patch", "minor"), ("major",)]

    def _why_no_candidate(self, stand: Stand, version: Version) -> str | None:
        standing = stand.version
        if looks_like_a_date(version, standing):
            return "it looks like a date, and no version"
        if stand.range and not stand.locks and stand.range.admits(version):
            return "the range admits it already, though another chart of this pin has not reached it"
        if not version.prerelease or (standing.prerelease and standing.numbers == version.numbers):
            return None
        applying = self._rules.of_all(stand.pin, level_of(standing, version), standing)
        return None if all(each.settings.prereleases for each in applying) else "it is a prerelease; see `prereleases`"

    def _candidate(self, stand: Stand, version: Version, newer: Sequence[Version]) -> Candidate:
        level = level_of(stand.version, version)
        return Candidate(stand, version, level, self._rules.of_all(stand.pin, level, stand.version), newer)

    def _walk(
        self, stand: Stand, versions: Sequence[Version], newer: Sequence[Version], separate_patch: bool
    ) -> _Choice:
        choice = _Choice()
        offered = {past.offer.new for past in self._holds.open_offers(stand.pin)}
        waits_seen: set[frozenset[HoldKind]] = set()
        for number, version in enumerate(versions):
            candidate = self._candidate(stand, version, newer)
            if changes_nothing(candidate):
                continue
            move, holds = self._judge(candidate)
            kinds = frozenset(hold.kind for hold in holds)
            if "unknown" in kinds and kinds <= {"unknown", "window", "approval"}:
                raise Unknown(next(hold.reason for hold in holds if hold.kind == "unknown"))
            # A date can cost a pull. An older version that waits for the same as a newer one is not worth that.
            is_moot = kinds in waits_seen and candidate.new not in offered and not self._holds.is_approved(candidate)
            is_wanted = all(hold.is_wait for hold in holds) and not is_moot
            holds += self._holds.by_age(candidate, versions[number + 1 : number + _DATES_AT_ONCE], look_up=is_wanted)
            if move and not holds:
                if stand.pin.digest or adds_digest(candidate):
                    move = replace(move, digest=self._holds.digest(stand.spellings(version)))
                choice.move = self._holds.with_past(replace(move, separate_patch=separate_patch), candidate)
                break
            choice.held.append(_held(candidate, holds))
            if move and is_wanted and all(hold.is_wait for hold in holds):
                waits_seen.add(kinds)
                choice.waiting.append(choice.held[-1])
                move = self._holds.with_past(move, candidate)
                if "approval" in kinds or (move.approved and candidate.new not in offered):
                    choice.awaits.append(move)
        return choice

    def _judge(self, candidate: Candidate) -> tuple[Move | None, list[Hold]]:
        """The move, if it can be written, and all that holds it but its age."""
        move, holds = written(candidate, self._rules), self._holds.on(candidate)
        return (None, [move, *holds]) if isinstance(move, Hold) else (move, holds)

    def _paused(self, stand: Stand, levels: Sequence[Level], choice: _Choice) -> Iterator[tuple[int, str]]:
        """An open pull request is neither moved back nor closed while its version, or the next one, waits."""
        windowed = [held for held in choice.waiting if any(hold.kind == "window" for hold in held.holds)]
        for past in self._holds.open_offers(stand.pin):
            offered = parse_version(past.offer.new)
            if not offered or level_of(stand.version, offered) not in levels:
                continue
            if own := [held for held in choice.waiting if held.version == past.offer.new]:
                yield past.number, own[0].reason
            elif windowed and not choice.move and offered.order > stand.version.order:
                yield past.number, windowed[0].reason

    def _explained(self, stand: Stand) -> Iterator[Held]:
        reasons = {version: self._why_no_candidate(stand, version) for version in stand.above()}
        newer = [version for version, reason in reasons.items() if not reason]
        dates_are_free = all(location.kind != "oci" for location in stand.pin.locations)
        for version, reason in reasons.items():
            candidate = self._candidate(stand, version, newer)
            if reason:
                yield Held(candidate.new, (Hold("form", reason),))
                continue
            aged = self._holds.by_age(candidate, newer, look_up=dates_are_free)
            yield _held(candidate, [*self._judge(candidate)[1], *aged])


def _held(candidate: Candidate, holds: Sequence[Hold]) -> Held:
    return Held(candidate.new, tuple(sorted(dict.fromkeys(holds), key=lambda hold: _KINDS.index(hold.kind))))
