"""What we add below a description: a note on automerge, the rebuild checkbox, and the hidden marker, our memory."""

from __future__ import annotations

import base64
import json
import re
import zlib
from typing import Any, NamedTuple

from updatebot import limits
from updatebot.history import Offer, releases_of
from updatebot.model import LACKS_HELM, Description, Proposal, Verdict

FORMAT = 1

_MARKER = re.compile(r"^<!-- updatebot:(\d{1,4}) (\S+) -->\s*$", re.M)
_NOTE_START, _NOTE_END = "<!-- updatebot:automerge -->", "<!-- updatebot:automerge-end -->"
_NOTE = re.compile(rf"{_NOTE_START}(.*?){_NOTE_END}\s*", re.S)
_REBUILD = "<!-- updatebot:rebuild -->"
_CHECKBOX = (
    f"- [ ] {_REBUILD}Tick to rebuild this branch and review on the next run. Commits that people added are dropped."
)


class Marker(NamedTuple):
    topic: str
    offers: tuple[Offer, ...]
    files: tuple[str, ...]  # All that had to be read to understand the pins.
    edits: str
    inputs: str  # A hash of the review's inputs.
    verdict: Verdict  # This and the next three are the `Description`'s.
    complete: bool
    lacks: tuple[str, ...] = ()
    retry: bool = False
    forgiven: bool = False  # We closed it ourselves, or a person asked for it again: either way, no refusal.
    channel: str = ""
    base: str = ""  # The branch that we made it for. Older markers do not say.
    base_is_default: bool = False  # No policy named that branch.


class Base(NamedTuple):
    name: str
    is_default: bool


class LaterFormat(Exception):
    pass


def offers_of(proposal: Proposal) -> tuple[Offer, ...]:
    return tuple(
        Offer(
            key=move.pin.key,
            locations=tuple(map(str, move.pin.locations)),
            releases=releases_of(move.pin),
            lane=proposal.lane,
            old=move.old,
            new=move.new,
            major=move.level == "major",
            separate_patch=move.separate_patch,
            approved=move.approved,
            min_age=move.min_age,
        )
        for move in proposal.moves
    )


def marker_for(proposal: Proposal, base: Base, inputs: str, description: Description) -> Marker:
    files = tuple(sorted({file for move in proposal.moves for file in move.pin.files}))
    return Marker(
        proposal.topic,
        offers_of(proposal),
        files,
        proposal.edits_hash,
        inputs,
        description.verdict,
        description.complete,
        description.lacks,
        description.retry,
        channel=proposal.channel,
        base=base.name,
        base_is_default=base.is_default,
    )


def compose(text: str, marker: Marker, note: str = "") -> str:
    fields = marker._asdict() | {"offers": [offer._asdict() for offer in marker.offers]}
    packed = base64.b64encode(zlib.compress(json.dumps(fields, separators=(",", ":")).encode(), 9)).decode()
    return with_note(f"{text.rstrip()}\n\n---\n\n{_CHECKBOX}\n\n<!-- updatebot:{FORMAT} {packed} -->\n", note)


def note_of(body: str) -> str:
    found = _NOTE.search(body)
    return found[1].replace("\r\n", "\n").strip() if found else ""


def with_note(body: str, note: str) -> str:
    """The note goes above the checkbox. All else stays, a tick included."""
    body = _NOTE.sub("", body)
    if not note:
        return body
    below = re.search(rf"^.*{_REBUILD}", body, re.M) or _MARKER.search(body)
    at = below.start() if below else 0
    return f"{body[:at]}{_NOTE_START}\n\n{note}\n\n{_NOTE_END}\n\n{body[at:]}"


def text_of(body: str) -> str:
    """A body without what `compose` added."""
    kept = [line for line in _NOTE.sub("", body).splitlines() if _REBUILD not in line and not _MARKER.match(line)]
    return "\n".join(kept).rstrip().removesuffix("---").rstrip()


def wants_rebuild(body: str) -> bool:
    return re.search(rf"^[-*] \[[xX]\] {_REBUILD}", body, re.M) is not None


def read(body: str) -> Marker | None:
    """None if it is missing or damaged. Raises `LaterFormat`."""
    for version, packed in _MARKER.findall(body)[-1:]:
        if int(version) > FORMAT:
            raise LaterFormat
        try:
            fields = json.loads(zlib.decompressobj().decompress(base64.b64decode(packed), limits.FILE_BYTES))
            fields["offers"] = [Offer(**_known(offer, Offer._fields)) for offer in fields["offers"]]
            if "base" not in fields and not fields["complete"]:  # An older marker does not say whether helm was there.
                fields["lacks"] = [*fields.get("lacks", ()), LACKS_HELM]
            return Marker(**_known(fields, Marker._fields))
        except (ValueError, zlib.error, KeyError, TypeError, AttributeError):
            return None
    return None


def _known(fields: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """A later release may add keys within one format."""
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items() if key in names}
