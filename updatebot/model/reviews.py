"""What a review comes to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from updatebot.model.proposals import Edit
from updatebot.support.untrusted import one_line
from updatebot.support.wording import shortened

# What a review can lack for the time being. Markers store these words.
LACKS_HELM = "helm"
LACKS_NOTES = "notes"
LACKS_RENDER = "render"
LACKS_OLD_CHART = "old chart"
LACKS_NEW_CHART = "new chart"
LACKS_FILES = "files"  # Those on a person's branch that cannot be read.

GIST_BYTES = 240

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


class Gist(NamedTuple):
    """What a list of pull requests says of a review, in plain words."""

    finding: str = ""  # The gravest.
    unchecked: str = ""  # The first thing that was not checked.

    @classmethod
    def of(cls, findings: Sequence[Reported]) -> Gist:
        def first(*severities: str) -> str:
            messages = [each.message for severity in severities for each in findings if each.severity == severity]
            if not messages:
                return ""
            text = shortened(one_line(messages[0]), GIST_BYTES)
            return f"{text} (and {len(messages) - 1} more)" if messages[1:] else text

        return cls(first("breaks", "look"), first("unchecked"))


NO_GIST = Gist()


class Description(NamedTuple):
    """A review as Markdown."""

    body: str
    verdict: Verdict
    complete: bool  # Every check ran.
    lacks: tuple[str, ...] = ()  # The parts that a failed download or render left out.
    retry: bool = False  # It met an outage or a time limit, so the next run should review again.
    findings: tuple[Reported, ...] = ()
    gist: Gist = NO_GIST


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
