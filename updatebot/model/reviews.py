"""What a review comes to."""

from __future__ import annotations

from typing import Literal, NamedTuple

from updatebot.model.proposals import Edit

# What a review can lack for the time being. Markers store these words.
LACKS_HELM = "helm"
LACKS_NOTES = "notes"
LACKS_RENDER = "render"
LACKS_OLD_CHART = "old chart"
LACKS_NEW_CHART = "new chart"
LACKS_FILES = "files"  # Those on a person's branch that cannot be read.

NOT_RENDERED = "Only Helm releases are rendered. Changes outside them, such as to plain manifests, are not."

Verdict = Literal["breaks", "look", "clear"]
RepairBox = Literal["", "empty", "ticked"]  # The checkbox that applies repairs, if there is one.


class Reported(NamedTuple):
    """A finding in plain words, for programs."""

    code: str
    severity: str
    message: str
    chart: str = ""
    releases: tuple[str, ...] = ()
    environments: tuple[str, ...] = ()


class Description(NamedTuple):
    """A review as Markdown."""

    body: str
    verdict: Verdict
    complete: bool  # Every check ran.
    lacks: tuple[str, ...] = ()  # The parts that a failed download or render left out.
    retry: bool = False  # It met an outage or a time limit, so the next run should review again.
    findings: tuple[Reported, ...] = ()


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
    repairs: str = ""  # The hash of those that it has on its branch.
    repair_box: RepairBox = ""
    repair_edit: Edit = Edit({})  # On top of the new versions.
