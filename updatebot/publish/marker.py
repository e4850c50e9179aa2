"""What we add below a description: the rebuild checkbox, and the hidden marker that is our memory."""

from __future__ import annotations

import base64
import json
import re
import zlib
from typing import Any, NamedTuple

from updatebot import limits
from updatebot.history import Offer, releases_of
from updatebot.model import Description, Proposal, Verdict

FORMAT = 1

_MARKER = re.compile(r"^<!-- updatebot:(\d{1,4}) (\S+) -->\s*$", re.M)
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


class LaterFormat(Exception):
    pass


def marker_for(proposal: Proposal, inputs: str, description: Description) -> Marker:
    offers = tuple(
        Offer(
            m.pin.key,
            tuple(map(str, m.pin.locations)),
            releases_of(m.pin),
            proposal.lane,
            m.old,
            m.new,
            m.level == "major",
        )
        for m in proposal.moves
    )
    files = tuple(sorted({file for move in proposal.moves for file in move.pin.files}))
    return Marker(
        proposal.topic,
        offers,
        files,
        proposal.edits_hash,
        inputs,
        description.verdict,
        description.complete,
        description.lacks,
        description.retry,
        channel=proposal.channel,
    )


def compose(text: str, marker: Marker) -> str:
    fields = marker._asdict() | {"offers": [offer._asdict() for offer in marker.offers]}
    packed = base64.b64encode(zlib.compress(json.dumps(fields, separators=(",", ":")).encode(), 9)).decode()
    return f"{text.rstrip()}\n\n---\n\n{_CHECKBOX}\n\n<!-- updatebot:{FORMAT} {packed} -->\n"


def text_of(body: str) -> str:
    """A body without what `compose` added."""
    kept = [line for line in body.splitlines() if _REBUILD not in line and not _MARKER.match(line)]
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
            return Marker(**_known(fields, Marker._fields))
        except (ValueError, zlib.error, KeyError, TypeError, AttributeError):
            return None
    return None


def _known(fields: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """A later release may add keys within one format."""
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items() if key in names}
