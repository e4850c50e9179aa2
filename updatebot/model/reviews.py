"""What a review comes to."""

from __future__ import annotations

from typing import Literal, NamedTuple

# What a review can lack for the time being. Markers store these words.
LACKS_HELM = "helm"
LACKS_NOTES = "notes"
LACKS_RENDER = "render"
LACKS_OLD_CHART = "old chart"
LACKS_NEW_CHART = "new chart"


Verdict = Literal["breaks", "look", "clear"]


class Description(NamedTuple):
    """A review as Markdown."""

    body: str
    verdict: Verdict
    complete: bool  # Every check ran.
    lacks: tuple[str, ...] = ()  # The parts that a failed download or render left out.
    retry: bool = False  # It met an outage or a time limit, so the next run should review again.


MARKS: dict[Verdict | None, str] = {"breaks": "🔴", "look": "🟡", "clear": "🟢", None: "⚪"}


VERDICTS: dict[Verdict | None, str] = {
    "breaks": "breaks",
    "look": "needs a look",
    "clear": "no findings",
    None: "not reviewed",
}


class Review(NamedTuple):
    description: Description
    inputs: str  # The hash of what it was made from.
