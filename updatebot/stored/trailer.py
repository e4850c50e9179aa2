"""The commit trailer `Updatebot: 1 EDITS CONTENT`, by which we know our own commits.

In a commit of repairs, EDITS is that of the commit below it, then `_repairs_` and the hash of the repairs.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping

from updatebot.model.proposals import Edit
from updatebot.stored.hashes import fingerprint

TRAILER_START = "Updatebot: "

_TRAILER = re.compile(rb"^Updatebot: 1 (\w+) (\w+)$", re.M)
_SHA1_LENGTH = 40
_REPAIRS = "_repairs_"


def edits_with_repairs(edits: str, repairs: str) -> str:
    return f"{edits}{_REPAIRS}{repairs}"


def edits_and_repairs(both: str) -> tuple[str, str]:
    edits, _, repairs = both.partition(_REPAIRS)
    return edits, repairs


def with_trailer(message: str, edits: str, edit: Edit, parent: str) -> str:
    """For a commit on `parent`. Git takes only the last paragraph for trailers, so ours joins a sign-off."""
    algorithm = "sha1" if len(parent) == _SHA1_LENGTH else "sha256"
    blobs = {
        path: hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest()
        for path, data in edit.files.items()
    }
    _, blank_line, last_paragraph = message.rpartition("\n\n")
    ends_in_trailers = blank_line and all(re.match(r"[\w-]+: ", line) for line in last_paragraph.splitlines())
    separator = "\n" if ends_in_trailers else "\n\n"
    return f"{message}{separator}{TRAILER_START}1 {edits} {_content_hash(blobs)}\n"


def edits_in(message: bytes, blobs: Mapping[str, str]) -> str:
    """The hash of the edits, if a trailer vouches for exactly these new blobs by path. Else empty."""
    content = _content_hash(blobs).encode()
    return next((edits.decode() for edits, claimed in _TRAILER.findall(message) if claimed == content), "")


def _content_hash(blobs: Mapping[str, str]) -> str:
    return fingerprint(sorted(blobs.items()))
