"""The hidden line that ends our comment on a person's pull request, and the name of our commit status."""

from __future__ import annotations

import json
import re
from typing import NamedTuple, get_args

from updatebot.model.reviews import Verdict
from updatebot.stored.marker import LaterFormat

FORMAT = 1
STATUS_NAME = "updatebot/review"  # Branch protection may require it by this name.
JOB_NAME = "updatebot-review"  # Of the CI job in our recipes.

_MARK = re.compile(r"^<!-- updatebot:review:(\d{1,4}) (.*) -->\s*\Z", re.M)


class ReviewMark(NamedTuple):
    head: str
    merge_base: str
    verdict: Verdict  # This and the rest are the `Description`'s.
    complete: bool
    lacks: tuple[str, ...]
    retry: bool


def compose(text: str, mark: ReviewMark) -> str:
    fields = {
        "head": mark.head,
        "merge_base": mark.merge_base,
        "verdict": mark.verdict,
        "complete": mark.complete,
        "lacks": mark.lacks,
        "retry": mark.retry,
    }
    return f"{text.rstrip()}\n\n<!-- updatebot:review:{FORMAT} {json.dumps(fields)} -->"


def is_a_review(comment: str) -> bool:
    return _MARK.search(comment) is not None


def read(comment: str) -> ReviewMark | None:
    """None if it is missing or damaged. Raises `LaterFormat`."""
    found = _MARK.search(comment)
    if not found:
        return None
    if int(found[1]) > FORMAT:
        raise LaterFormat
    try:
        fields = json.loads(found[2])
        mark = ReviewMark(
            head=fields["head"],
            merge_base=fields["merge_base"],
            verdict=fields["verdict"],
            complete=fields["complete"],
            lacks=tuple(fields["lacks"]),
            retry=fields["retry"],
        )
    except (ValueError, KeyError, TypeError):
        return None
    return mark if mark.verdict in get_args(Verdict) else None
