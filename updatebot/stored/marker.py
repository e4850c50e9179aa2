"""What we add below a description: a note on automerge, the checkboxes, and the hidden marker, our memory."""

from __future__ import annotations

import base64
import json
import re
import sys
import zlib
from typing import Any, NamedTuple

from updatebot.model.history import Offer, releases_of
from updatebot.model.proposals import Proposal
from updatebot.model.reviews import LACKS_HELM, NO_GIST, Gist, RepairBox, Review, Verdict
from updatebot.stored.hashes import edits_hash
from updatebot.support import limits

FORMAT = 2
_FORMAT_FOR_CHARTS = 1  # A release that knows only this one would take an image or a git tag for a pin that is gone.
SCAN_REVISION = 2  # Raised by each release that finds more pins, or traces them or their values differently.

_MARKER = re.compile(r"^<!-- updatebot:(\d{1,4}) (\S+) -->\s*$", re.M)
_NOTE_START, _NOTE_END = "<!-- updatebot:automerge -->", "<!-- updatebot:automerge-end -->"
_NOTE = re.compile(rf"{_NOTE_START}((?:(?!{_NOTE_START}).)*?){_NOTE_END}\s*", re.S)
_REBUILD = "<!-- updatebot:rebuild -->"
_CHECKBOX = (
    f"- [ ] {_REBUILD}Tick to rebuild this branch and review on the next run. Commits that people added are dropped."
)
_REPAIR = "<!-- updatebot:repair -->"
_REPAIR_WORDS = "Tick to apply the repairs above on the next run, as a second commit. Clear it to take them back."


class Waiting(NamedTuple):
    """A newer version that is not pushed, as a person has committed to the branch."""

    chart: str
    version: str


class Marker(NamedTuple):
    branch: str  # As proposed. The pull request's own has a number added if that name was taken.
    offers: tuple[Offer, ...]
    files: tuple[str, ...]  # All that had to be read to understand the pins.
    edits: str
    inputs: str  # A hash of the review's inputs.
    verdict: Verdict  # This and the next three are the `Description`'s.
    complete: bool
    lacks: tuple[str, ...] = ()
    retry: bool = False
    may_offer_again: bool = False  # We closed it ourselves, or a person asked for it again: either way, no refusal.
    channel: str = ""
    base: str = ""  # The branch that we made it for. Older markers do not say.
    base_is_default: bool = False  # No policy named that branch.
    repairs: str = ""  # The hash of those on the branch that the description is about.
    repair_box: RepairBox = ""
    edits_revision: int = SCAN_REVISION  # That of the release which made the edits,
    review_revision: int = SCAN_REVISION  # and of the one which wrote the description.
    waiting: tuple[Waiting, ...] = ()
    gist: Gist = NO_GIST  # Older markers have none.


class Base(NamedTuple):
    name: str
    is_default: bool


class LaterFormat(Exception):
    pass


def offers_of(proposal: Proposal) -> tuple[Offer, ...]:
    return tuple(
        Offer(
            key=move.pin.key,
            packages=tuple(package.address for package in move.pin.packages),
            releases=releases_of(move.pin),
            environments=proposal.environments,
            old=move.old.text,
            new=move.new.text,
            major=move.level == "major",
            separate_patch=move.separate_patch,
            approved=move.approved,
            min_age=move.min_age,
            type=move.pin.type,
            is_digest=move.level == "digest",
        )
        for move in proposal.moves
    )


def marker_for(proposal: Proposal, base: Base, review: Review) -> Marker:
    return Marker(
        branch=proposal.branch,
        offers=offers_of(proposal),
        files=tuple(sorted({file for move in proposal.moves for file in move.pin.files})),
        edits=edits_hash(proposal),
        inputs=review.inputs,
        verdict=review.description.verdict,
        complete=review.description.complete,
        lacks=review.description.lacks,
        retry=review.description.retry,
        channel=proposal.channel,
        base=base.name,
        base_is_default=base.is_default,
        repairs=review.repairs,
        repair_box=review.repair_box,
        gist=review.description.gist,
    )


def compose(text: str, marker: Marker, note: str = "") -> str:
    fields = _to_json(marker)
    packed = base64.b64encode(zlib.compress(json.dumps(fields, separators=(",", ":")).encode(), 9)).decode()
    tick = "x" if marker.repair_box == "ticked" else " "
    boxes = f"- [{tick}] {_REPAIR}{_REPAIR_WORDS}\n{_CHECKBOX}" if marker.repair_box else _CHECKBOX
    version = _FORMAT_FOR_CHARTS if all(offer.type == "chart" for offer in marker.offers) else FORMAT
    return with_note(f"{text.rstrip()}\n\n---\n\n{boxes}\n\n<!-- updatebot:{version} {packed} -->\n", note)


def note_of(body: str) -> str:
    found = _NOTE.search(body)
    return found[1].replace("\r\n", "\n").strip() if found else ""


def with_note(body: str, note: str) -> str:
    """The note goes above the checkboxes. All else stays, a tick included."""
    body = _NOTE.sub("", body)
    if not note:
        return body
    below = re.search(rf"^.*({_REPAIR}|{_REBUILD})", body, re.M) or _MARKER.search(body)
    at = below.start() if below else 0
    return f"{body[:at]}{_NOTE_START}\n\n{note}\n\n{_NOTE_END}\n\n{body[at:]}"


def text_of(body: str) -> str:
    """A body without what `compose` added."""
    lines = _NOTE.sub("", body).splitlines()
    kept = [line for line in lines if _REBUILD not in line and _REPAIR not in line and not _MARKER.match(line)]
    return "\n".join(kept).rstrip().removesuffix("---").rstrip()


def alone(body: str) -> str:
    """No more of a body than `read` needs."""
    found = _MARKER.findall(body)
    return "<!-- updatebot:{} {} -->".format(*found[-1]) if found else ""


def wants_rebuild(body: str) -> bool:
    return re.search(rf"^[-*] \[[xX]\] {_REBUILD}", body, re.M) is not None


def wants_repair(body: str) -> bool:
    return re.search(rf"^[-*] \[[xX]\] {_REPAIR}", body, re.M) is not None


def read(body: str) -> Marker | None:
    """None if it is missing or damaged. Raises `LaterFormat`."""
    found = _MARKER.findall(body)
    if not found:
        return None
    version, packed = found[-1]
    if int(version) > FORMAT:
        raise LaterFormat
    try:
        return _from_json(json.loads(zlib.decompressobj().decompress(base64.b64decode(packed), limits.FILE_BYTES)))
    except (ValueError, zlib.error, KeyError, TypeError, AttributeError):
        return None


def _to_json(marker: Marker) -> dict[str, Any]:
    return {
        "topic": marker.branch,
        "offers": [_offer_to_json(offer) for offer in marker.offers],
        "files": marker.files,
        "edits": marker.edits,
        "inputs": marker.inputs,
        "verdict": marker.verdict,
        "complete": marker.complete,
        "lacks": marker.lacks,
        "retry": marker.retry,
        "forgiven": marker.may_offer_again,
        "channel": marker.channel,
        "base": marker.base,
        "base_is_default": marker.base_is_default,
        "repairs": marker.repairs,
        "repair_box": marker.repair_box,
        "edits_revision": marker.edits_revision,
        "review_revision": marker.review_revision,
        **({"gist": [marker.gist.finding, marker.gist.unchecked]} if any(marker.gist) else {}),
        "waiting": [[each.chart, each.version] for each in marker.waiting],
    }


def _offer_to_json(offer: Offer) -> dict[str, Any]:
    return {
        "key": offer.key,
        "locations": offer.packages,
        "releases": offer.releases,
        "lane": offer.environments,
        "old": offer.old,
        "new": offer.new,
        "major": offer.major,
        "separate_patch": offer.separate_patch,
        "approved": offer.approved,
        "min_age": offer.min_age,
        **({} if offer.type == "chart" else {"type": offer.type, "is_digest": offer.is_digest}),
    }


def _from_json(fields: dict[str, Any]) -> Marker:
    """Keys that a later release has added are passed over."""
    lacks = tuple(fields.get("lacks", ()))
    if "base" not in fields and not fields["complete"]:  # An older marker does not say whether helm was there.
        lacks = (*lacks, LACKS_HELM)
    return Marker(
        branch=sys.intern(fields["topic"]),
        offers=tuple(_offer_from_json(offer) for offer in fields["offers"]),
        files=_interned(fields["files"]),
        edits=fields["edits"],
        inputs=fields["inputs"],
        verdict=fields["verdict"],
        complete=fields["complete"],
        lacks=lacks,
        retry=fields.get("retry", False),
        may_offer_again=fields.get("forgiven", False),
        channel=fields.get("channel", ""),
        base=sys.intern(fields.get("base", "")),
        base_is_default=fields.get("base_is_default", False),
        repairs=fields.get("repairs", ""),
        repair_box=fields.get("repair_box", ""),
        edits_revision=int(fields.get("edits_revision", 1)),
        review_revision=int(fields.get("review_revision", 1)),
        waiting=tuple(Waiting(chart, version) for chart, version in fields.get("waiting", ())),
        gist=Gist(*_interned(fields["gist"])) if "gist" in fields else NO_GIST,
    )


def _offer_from_json(fields: dict[str, Any]) -> Offer:
    return Offer(
        key=sys.intern(fields["key"]),
        packages=_interned(fields["locations"]),
        releases=_interned(fields["releases"]),
        environments=_interned(fields["lane"]),
        old=fields["old"],
        new=fields["new"],
        major=fields["major"],
        separate_patch=fields.get("separate_patch", False),
        approved=fields.get("approved"),
        min_age=fields.get("min_age"),
        type=fields.get("type", "chart"),
        is_digest=fields.get("is_digest", False),
    )


def _interned(names: list[str]) -> tuple[str, ...]:
    """Thousands of a repository's markers repeat the same few."""
    return tuple(map(sys.intern, names))
