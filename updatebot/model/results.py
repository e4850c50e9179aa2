"""What a run has done, for the terminal, Slack, the dashboard, the metrics and the fleet report."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum, auto
from typing import Any, Literal, NamedTuple

from updatebot.model.advice import Advice
from updatebot.model.moves import Status
from updatebot.model.packages import Failure
from updatebot.model.places import Problem
from updatebot.model.proposals import Obstacle
from updatebot.model.reviews import NO_GIST, VERDICTS, Gist, Verdict
from updatebot.model.troubles import Trouble, outages
from updatebot.versioning.version import UpdateLevel

WHOLE_REPOSITORY = "the repository"

Done = Literal[
    "opened", "updated", "described", "reviewed", "closed", "merged", "unchanged", "left", "waiting", "failed"
]


class Readiness(IntEnum):
    """How near an open pull request is to a merge. Lists of them are in this order."""

    READY = auto()
    PARTLY_CHECKED = auto()
    NEEDS_A_LOOK = auto()
    BLOCKED = auto()
    BREAKS = auto()

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True, slots=True)
class Result:
    """What became of one proposal or pull request."""

    done: Done
    title: str
    reason: str = ""
    branch: str = ""
    number: int | None = None
    url: str = ""
    verdict: Verdict | None = None
    channel: str = ""
    pins: tuple[str, ...] = ()  # By key.
    approvals: tuple[str, ...] = ()
    waiting_id: str = ""
    created: datetime | None = None
    new_verdict: bool = False  # A new review of the same edits came out differently.
    obstacles: tuple[Obstacle, ...] = ()  # A rule asks for automerge, and these are in the way.
    blockers: tuple[str, ...] = ()  # Why a person should not merge it now either, apart from its review.
    complete: bool = True
    gist: Gist = NO_GIST
    step: str = ""  # Its old and new versions.
    level: UpdateLevel | None = None

    @property
    def readiness(self) -> Readiness:
        if self.verdict == "breaks":
            return Readiness.BREAKS
        if self.blockers:
            return Readiness.BLOCKED
        if self.verdict != "clear":
            return Readiness.NEEDS_A_LOOK
        return Readiness.READY if self.complete else Readiness.PARTLY_CHECKED

    @property
    def is_clear_in_part(self) -> bool:
        """Its review has no findings, and could not check everything."""
        return self.verdict == "clear" and not self.complete

    @property
    def review_in_short(self) -> str:
        """The verdict with the first finding or, if it has none, with what was not checked."""
        words = VERDICTS[self.verdict]
        if self.gist.finding:
            return f"{words}: {self.gist.finding}"
        if not self.is_clear_in_part:
            return words
        return f"{words}, but not checked: {self.gist.unchecked or 'see its description'}"

    @property
    def is_open(self) -> bool:
        return self.number is not None and self.done not in ("closed", "merged")

    @property
    def is_news(self) -> bool:
        """Whether Slack hears of it."""
        return self.done in ("opened", "updated", "closed", "merged") or self.new_verdict


@dataclass
class RepositoryReport:
    """Filled in as the work goes on, so that what was done before an error is not lost.

    It is plain data, as it goes from one process to another.
    """

    name: str
    channel: str = ""
    pins: tuple[PinSummary, ...] = ()
    problems: tuple[Problem, ...] = ()
    warnings: tuple[str, ...] = ()
    # About the operator's policies that it shares with other repositories: by the policy's id and the subject.
    shared_warnings: dict[tuple[int, str], str] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    reviews: list[Result] = field(default_factory=list)  # Of what people have pushed. No digest or reminder has these.
    unstored_news: list[Result] = field(default_factory=list)  # For Slack, where the state could not take it.
    advice: list[tuple[str, Advice]] = field(default_factory=list)  # For `doctor`, each with what it is about.
    error: str = ""
    finished: bool = False
    is_repository: bool = True  # Or it stands for a search, which can fail too, or for the operator's file.

    @property
    def has_written(self) -> bool:
        return any(result.done in ("opened", "updated", "described", "closed", "merged") for result in self.results)

    @property
    def failures(self) -> dict[str, str]:
        """Why each subject failed."""
        return {each.subject: each.failure.reason for each in self.troubles}

    @property
    def troubles(self) -> list[Trouble]:
        found = [Trouble(self.name, WHOLE_REPOSITORY, "", Failure(self.error))] if self.error else []
        for pin in self.pins:
            if pin.failure:
                subject = ", ".join(pin.addresses) or pin.file
                found.append(Trouble(self.name, subject, pin.chart, pin.failure))
        for result in self.results:
            if result.done == "failed":
                found.append(Trouble(self.name, result.branch, f"“{result.title}”", Failure(result.reason)))
        for result in self.reviews:
            if result.done == "failed":
                subject = f"the review of pull request {result.number}"
                found.append(Trouble(self.name, subject, subject, Failure(f"{result.url}: {result.reason}")))
        return found


def errors_by_cause(reports: Iterable[RepositoryReport]) -> list[str]:
    return [str(outage) for outage in outages(trouble for report in reports for trouble in report.troubles)]


class Row(NamedTuple):
    """A line of `report`: one chart, version and environment of a repository."""

    chart: str
    registry: str
    repository: str
    environment: str
    version: str
    newest: str | None
    behind: int | None  # Versions; None where that is not known.
    lag: str | None
    status: str
    reason: str | None
    pull_request: str | None
    file: str
    line: int
    is_unused: bool = False
    type: str = "chart"


class PinSummary(NamedTuple):
    """What is left of a pin's outcome once the work on its repository is done."""

    key: str
    file: str
    chart: str
    addresses: tuple[str, ...]
    status: Status
    reason: str
    failure: Failure | None
    rows: tuple[Row, ...]  # Without their pull request.


class ReleaseInputs(NamedTuple):
    """What `scan --values` shows of a release. Its values are masked, and `unknown` says what they lack."""

    name: str
    namespace: str
    environment: str
    values: dict[str, Any]
    unknown: tuple[str, ...]


class AppliedRule(NamedTuple):
    """A rule that applies to a pin, for `check --explain`. Its settings are as a policy would write them."""

    name: str
    levels: tuple[str, ...]  # Empty if it holds for all.
    environments: tuple[str, ...]
    settings: Mapping[str, object]
