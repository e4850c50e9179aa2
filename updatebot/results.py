"""What a run has done, for the terminal, Slack, the dashboard, the metrics and the fleet report."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from updatebot.model import Obstacle, Outcome, Problem, Verdict

Done = Literal["opened", "updated", "described", "closed", "merged", "unchanged", "left", "waiting", "failed"]

MARKS: dict[Verdict | None, str] = {"breaks": "🔴", "look": "🟡", "clear": "🟢", None: "⚪"}
VERDICTS: dict[Verdict | None, str] = {
    "breaks": "breaks",
    "look": "needs a look",
    "clear": "no findings",
    None: "not reviewed",
}


@dataclass(frozen=True, slots=True)
class Result:
    """What became of one proposal or pull request."""

    action: Done
    title: str
    reason: str = ""
    branch: str = ""
    number: int | None = None
    url: str = ""
    verdict: Verdict | None = None
    channel: str = ""
    pins: tuple[str, ...] = ()  # By key.
    approvals: tuple[str, ...] = ()
    created: datetime | None = None
    new_verdict: bool = False  # A new review of the same edits came out differently.
    obstacles: tuple[Obstacle, ...] = ()  # A rule asks for automerge, and these are in the way.

    @property
    def is_open(self) -> bool:
        return self.number is not None and self.action not in ("closed", "merged")


@dataclass
class RepositoryReport:
    """Filled in as the work goes on, so that what was done before an error is not lost."""

    name: str
    channel: str = ""
    outcomes: tuple[Outcome, ...] = ()
    problems: tuple[Problem, ...] = ()
    warnings: tuple[str, ...] = ()
    # About the operator's policies that it shares with other repositories: by the policy's id and the subject.
    shared_warnings: dict[tuple[int, str], str] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    lanes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # By pin key.
    error: str = ""
    finished: bool = False
    is_search: bool = (
        False  # It stands for no repository, but for a search, which can fail too, or the operator's file.
    )

    @property
    def failures(self) -> dict[str, str]:
        """What failed and why. The keys stay the same from run to run, whatever the wording of the error."""
        failed = (outcome for outcome in self.outcomes if outcome.status == "failed")
        return {
            **({"the repository": self.error} if self.error else {}),
            **{", ".join(map(str, outcome.pin.locations)): str(outcome.reason) for outcome in failed},
            **{result.branch: result.reason for result in self.results if result.action == "failed"},
        }
