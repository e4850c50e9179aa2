"""Choose a pin's targets: the newest version that nothing holds back, within its major line and beyond."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from updatebot.config.rules import Rules
from updatebot.model import Failure, Listings, Location, Move, Outcome, Pin
from updatebot.plan.candidates import Shelf, Stand, exact_version, looks_like_a_date
from updatebot.plan.holds import Hold, Holds, Unknown
from updatebot.versions import Reading, Version, level_of, parse_range, parse_version


class Chooser:
    def __init__(self, listings: Listings, rules: Rules, holds: Holds) -> None:
        self._listings, self._rules, self._holds = listings, rules, holds
        self._shelves: dict[tuple[Location, Reading, bool], Shelf] = {}

    def outcome(self, pin: Pin) -> Outcome:
        if pin.skip:
            return Outcome(pin, "skipped", pin.skip.reason, unsettled=pin.skip.uncertain)
        try:
            return self._choose(self._stand(pin))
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
        above = {version.order: version for shelf in stand.shelves.values() for version in shelf.above(standing)}
        newer = [version for version in sorted(above.values(), reverse=True) if self._is_candidate(stand, version)]
        moves, awaits, holds = list[Move](), list[Move](), list[Hold]()
        for beyond in (True, False):
            line = [version for version in newer if (version.major > standing.major) == beyond]
            for result in self._attempts(stand, line if beyond else [*line, standing]):
                if isinstance(result, Move):
                    moves.insert(0, result)
                    break
                holds.append(result)
                if result.final:
                    awaits += [result.awaits] if result.awaits else []
                    break
        outcome = Outcome(pin, "current", newest=(newer[0] if newer else standing).text, standing=standing.text)
        outcome = replace(
            outcome, behind=len(newer), awaits=tuple(awaits), unsettled=any(hold.pauses for hold in holds)
        )
        if moves:
            return replace(outcome, status="outdated", moves=tuple(moves), reason=holds[0].reason if holds else None)
        if holds:
            return replace(outcome, status="held", reason=holds[0].reason)
        if not all(shelf.versions for shelf in stand.shelves.values()):
            return replace(
                outcome, status="held", reason="this field can select none of the published tags; pin an exact tag"
            )
        return outcome

    def _is_candidate(self, stand: Stand, version: Version) -> bool:
        standing = stand.version
        if looks_like_a_date(version, standing):
            return False
        if stand.range and not stand.locks and stand.range.admits(version):
            return False  # Another chart of this pin has not reached it, and the range needs no edit.
        if not version.prerelease or (standing.prerelease and standing.numbers == version.numbers):
            return True
        return all(each.settings.prereleases for each in self._rules.of_all(stand.pin, level_of(standing, version)))

    def _attempts(self, stand: Stand, versions: list[Version]) -> Iterator[Move | Hold]:
        for number, version in enumerate(versions):
            if result := self._attempt(stand, version):
                yield (
                    result
                    if isinstance(result, Hold)
                    else self._holds.judge(result, stand, version, versions[number + 1 :])
                )

    def _attempt(self, stand: Stand, version: Version) -> Move | Hold | None:
        """None if `version` is where the pin stands, and no rule wants that written differently."""
        pin, level = stand.pin, level_of(stand.version, version)
        settings = self._rules.of(pin, pin.uses[0], level).settings
        as_range = stand.range is not None and settings.range_strategy != "pin"
        adds_digest = bool(settings.pin_digest) and not pin.digest and _can_take_digest(pin)
        if version is stand.version and (not stand.has(version) or not (adds_digest or (stand.range and not as_range))):
            return None
        if not stand.has(version):
            lacking = sorted(
                {str(at) for (at, _), shelf in stand.shelves.items() if version.order not in shelf.spellings}
            )
            return Hold(f"this version also serves {' and '.join(lacking)}, which has no {version.text}")
        if any(lock.order > version.order for lock in stand.locks):
            return Hold(f"one of its locks is already past {version.text}")
        text = stand.range_text(version, settings.range_strategy) if as_range else stand.exact_text(version)
        if text is None:
            return Hold(
                f"{version.text} cannot be written in the form of {pin.version!r} for all its uses; edit it by hand"
            )
        if (resolved := stand.resolves_to(text, version)).order != version.order:
            return Hold(f"the range {text} would resolve to {resolved.text}, which is not allowed")
        spellings = stand.spellings(version)
        digest = self._holds.digest(spellings) if pin.digest or adds_digest else ""
        return Move(pin, text, stand.version.text, next(iter(spellings.values())).replace("_", "+"), level, digest)


def _can_take_digest(pin: Pin) -> bool:
    return pin.key.endswith("spec.ref.tag") and all(use.kind == "flux/OCIRepository" for use in pin.uses)
