"""What earlier pull requests and the dashboard say about a version: refused, approved, or old enough."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta

from updatebot.config.rules import Rules
from updatebot.model.history import History, Offer, PastOffer, PinFinder
from updatebot.model.holds import Hold, HoldCode
from updatebot.model.pins import Pin
from updatebot.plan.candidates import Candidate
from updatebot.plan.current import Current
from updatebot.stored.hashes import approval_id
from updatebot.versioning.version import Version, exceeds, is_below, level_of


class PastOffers:
    def __init__(self, pins: Sequence[Pin], rules: Rules, history: History) -> None:
        self._rules = rules
        self._approved = history.approved
        self._by_pin: dict[Pin, list[PastOffer]] = defaultdict(list)
        self._declined: dict[tuple[str, tuple[str, ...]], list[PastOffer]] = defaultdict(list)
        if history.offers:
            finder = PinFinder(pins)
            for past in history.offers:
                self._add(past, finder)

    def _add(self, past: PastOffer, finder: PinFinder) -> None:
        for pin in finder.find(past.offer):
            if pin.key == past.offer.key or past.offer.environments in self._environment_sets(pin):
                self._by_pin[pin].append(past)
        if past.fate == "declined":
            for address in past.offer.packages:
                self._declined[address, past.offer.environments].append(past)

    def _environment_sets(self, pin: Pin) -> set[tuple[str, ...]]:
        return {self._rules.environments_of(pin), self._rules.direct_environments_of(pin)}

    def open(self, pin: Pin) -> list[PastOffer]:
        return [past for past in self._by_pin[pin] if past.fate == "open"]

    def is_offered(self, candidate: Candidate) -> bool:
        return any(past.offer.new == candidate.new.text for past in self.open(candidate.pin))

    def is_approved(self, candidate: Candidate) -> bool:
        """A tick approves one version of one pin. Its pull request then carries the approval."""
        if approval_id(candidate.pin, candidate.new.text) in self._approved:
            return True
        offers = (past.offer for past in self.open(candidate.pin))
        return any(offer.new == candidate.new.text and offer.approved is not False for offer in offers)

    def has_passed(self, candidate: Candidate, min_age: timedelta) -> bool:
        """Dates get reset and sightings get lost, so a pull request remembers the age that its version had reached."""
        offers = (past.offer for past in self._by_pin[candidate.pin] if past.offer.new == candidate.new.text)
        return any(offer.min_age is None or offer.min_age >= min_age.total_seconds() for offer in offers)

    def reverted(self, current: Current) -> list[PastOffer]:
        """Those that were merged, and that the pin is below again."""
        found = []
        for past in self._by_pin[current.pin]:
            version = current.pin.versioning.parse(past.offer.new)
            if past.fate == "merged" and version and past.offer.is_ahead_of(current.version, version):
                found.append(past)
        return found

    def refusals(self, candidate: Candidate) -> Iterator[Hold]:
        current, version = candidate.current, candidate.version
        if candidate.digest:
            yield from self._refusals_of_digest(candidate)
            return
        for past in dict.fromkeys((*self._declined_for(candidate.pin), *self.reverted(current))):
            refused = candidate.pin.versioning.parse(past.offer.new)
            if (
                not refused
                or past.offer.is_digest
                or not _is_of_its_kind(past.offer, candidate.pin)
                or refused.major < version.major
            ):
                continue
            if past.fate == "declined" and past.offer.major and version.major > current.version.major:
                yield Hold.of(HoldCode.MAJOR_DECLINED, major=refused.major, request_number=past.number)
            elif _covers(refused, version, current.version):
                code = HoldCode.REVERTED if past.fate == "merged" else HoldCode.DECLINED
                yield Hold.of(code, version=refused, request_number=past.number)

    def _refusals_of_digest(self, candidate: Candidate) -> Iterator[Hold]:
        """Digests have no order, so each is refused by itself."""
        for past in dict.fromkeys((*self._declined_for(candidate.pin), *self._by_pin[candidate.pin])):
            if past.fate != "open" and past.offer.new == candidate.new.text:
                code = HoldCode.REVERTED if past.fate == "merged" else HoldCode.DECLINED
                yield Hold.of(code, version=candidate.new, request_number=past.number)

    def _declined_for(self, pin: Pin) -> list[PastOffer]:
        """Its own, and those of its packages in the same environments."""
        declined = [past for past in self._by_pin[pin] if past.fate == "declined"]
        if self._declined:
            addresses = (package.address for package in pin.packages)
            for key in sorted(itertools.product(addresses, self._environment_sets(pin))):
                declined += self._declined.get(key, ())
        return declined


def _is_of_its_kind(offer: Offer, pin: Pin) -> bool:
    """One git repository may have the tags of many things, and one image many variants."""
    if pin.type == "chart" or offer.type == "chart":
        return pin.type == offer.type
    return offer.key == pin.key or bool(pin.versioning.candidates([offer.new], pin.version))


def _covers(refused: Version, version: Version, current: Version) -> bool:
    """A refusal covers the versions on the way to it, but not those of a smaller step than it was itself."""
    return (version == refused or is_below(version, refused)) and not exceeds(
        level_of(current, refused), level_of(current, version)
    )
