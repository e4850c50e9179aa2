"""The pull requests that stay as they are, whatever is proposed: the first rows of the table in the manual."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from updatebot.model.history import Offer, OpenOffers, line_of
from updatebot.model.holds import in_words
from updatebot.model.moves import Move, Outcome
from updatebot.model.packages import Failure, Listings
from updatebot.publish.actions import Cause, Leave
from updatebot.publish.inherited import inherited_moves, why_mistaken
from updatebot.publish.records import Record
from updatebot.publish.situation import Situation
from updatebot.stored.marker import Marker, wants_rebuild

COMMITTED_TO = "a person has committed to it"

_PERSON = (
    "Someone has committed to this branch, so updatebot no longer changes it. To drop those commits and hand it back, "
    "tick the box at the end of the description."
)


def why_untouchable(record: Record, situation: Situation) -> Leave | None:
    request, marker = record.request, record.marker
    if record.why_foreign:
        return Leave(record, Cause.FOREIGN, record.why_foreign)
    if marker:
        if reason := next(_unknowns(marker, situation), None):
            return Leave(record, Cause.UNKNOWN, reason)
        pauses = (pause for _, outcome in situation.offers_in(marker) for pause in outcome.paused)
        if pause := next((each for each in pauses if each.request_number == request.number), None):
            return Leave(record, Cause.PAUSED, in_words(pause.held.holds))
        if gone := _withdrawn(marker, situation):
            comment = f"Version {gone} is no longer published, and nothing replaces it. Do not merge this as it is."
            return Leave(record, Cause.WITHDRAWN, f"{gone} is no longer published", comment)
    branch = situation.branches.get(request.branch)
    if branch and branch.touched and not wants_rebuild(request.body):
        return Leave(record, Cause.PERSON, COMMITTED_TO, _PERSON)
    return why_mistaken(record, situation)


def open_offers(situation: Situation) -> OpenOffers:
    pins_by_branch: dict[str, set[str]] = defaultdict(set)
    fixed_lines: dict[tuple[str, str], str] = {}
    fixed_versions: dict[tuple[str, str], str] = {}
    inherited = {}
    for record in situation.open_records:
        if not record.marker:
            continue
        branch = record.marker.branch
        pins_by_branch[branch] |= {pin.key for pin in situation.pins_of(record.marker)}
        inherited[branch] = inherited_moves(record, situation)
        if not why_untouchable(record, situation):
            continue
        for offer, outcome in situation.offers_in(record.marker):
            fixed_versions[outcome.pin.key, offer.new] = branch
            if version := outcome.pin.versioning.parse(offer.new):
                line = line_of(version, major=offer.major, separate_patch=offer.separate_patch)
                fixed_lines[outcome.pin.key, line] = branch
    titles = {record.proposed_branch: record.request.title for record in situation.open_records}
    return OpenOffers(pins_by_branch, fixed_lines, fixed_versions, inherited, titles)


def _unknowns(marker: Marker, situation: Situation) -> Iterator[str]:
    yield from (f"{file} cannot be read" for file in marker.files if file in situation.unreadable)
    for offer in marker.offers:
        if offer.type in situation.types_left_out:
            yield f"--type leaves out the type {offer.type}"
        outcomes = situation.outcomes_of(offer)
        yield from (str(outcome.reason) for outcome in outcomes if outcome.unsettled)
        if outcomes:
            continue
        # Its pin may have moved to a file that we cannot read.
        names = [address.rpartition("/")[2].encode() for address in offer.packages]
        for file, data in situation.unreadable.items():
            if not data or any(name in data for name in names):
                yield f"{file} cannot be read"


def _withdrawn(marker: Marker, situation: Situation) -> str | None:
    """A version that it offers and that is published no more, unless another version takes its place."""
    offers = situation.offers_in(marker)
    if any(is_in_line(move, offer) for offer, outcome in offers for move in outcome.moves):
        return None
    return next((offer.new for offer, outcome in offers if is_unlisted(offer, outcome, situation.listings)), None)


def is_in_line(move: Move, offer: Offer) -> bool:
    return (move.level == "major") == offer.major and move.separate_patch == offer.separate_patch


def is_unlisted(offer: Offer, outcome: Outcome, listings: Listings) -> bool:
    if any(move.new.text == offer.new for move in outcome.moves):
        return False
    versioning = outcome.pin.versioning
    target = versioning.parse(offer.new)
    if not target or not outcome.current_version or outcome.current_version >= target:
        return False
    for package in outcome.pin.packages:
        listing = listings[package]
        if isinstance(listing, Failure):
            continue
        if target not in map(versioning.parse_published, versioning.candidates(listing, outcome.pin.version)):
            return True
    return False
