"""Do one job for many repositories at once. One that fails or hangs affects no other."""

from __future__ import annotations

import contextlib
import hashlib
import logging
import queue
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from updatebot.model.moves import Outcome
from updatebot.model.results import RepositoryReport
from updatebot.model.values import NO_VALUES
from updatebot.run.discovery import Target
from updatebot.run.session import Session
from updatebot.run.workspace import Workspace
from updatebot.support.errors import ConfigError, sentence_for
from updatebot.support.progress import Progress
from updatebot.support.stopping import Checkpoint, Stopped

log = logging.getLogger(__name__)


THREAD_NAME = "repository"
_POLL_SECONDS = 0.2
_GRACE_SECONDS = 8  # After SIGTERM. Docker kills at ten.


class Shard(NamedTuple):
    number: int = 0
    of: int = 1
    only: str | None = None

    def has(self, name: str) -> bool:
        if self.only and self.only.lower() != name.lower():
            return False
        return int(hashlib.sha256(name.lower().encode()).hexdigest(), 16) % self.of == self.number % self.of


class Job(NamedTuple):
    """What the work on one repository gets. It fills in `report` as it goes."""

    workspace: Workspace
    target: Target
    report: RepositoryReport
    checkpoint: Checkpoint


def for_each(
    session: Session, work: Callable[[Job], None], shard: Shard | None = None, progress: Progress | None = None
) -> list[RepositoryReport]:
    """A report for each repository, after those that stand for a search or for the operator's file."""
    workspace = Workspace(session)
    targets = _chosen(workspace, shard or Shard())
    reports = _Pool(workspace, work, targets).run(progress)
    warnings = [search.warning() for search in workspace.discovery.empty_searches]
    if len(targets) == len(workspace.targets):
        warnings += _true_of_all(targets, reports)
    others = [
        RepositoryReport(name, error=error, finished=not error, is_repository=False)
        for name, error in workspace.discovery.errors.items()
    ]
    if warnings:
        others.append(
            RepositoryReport("the operator's file", warnings=tuple(warnings), finished=True, is_repository=False)
        )
    return others + reports


def _chosen(workspace: Workspace, shard: Shard) -> list[Target]:
    targets = [target for target in workspace.targets if shard.has(target.name)]
    if shard.only and not targets and not any(workspace.discovery.errors.values()) and shard.of == 1:
        raise ConfigError(f"the operator's file neither lists nor finds {shard.only}; add it under `repositories`")
    return targets


@dataclass
class _Running:
    deadline: float
    abandoned: threading.Event = field(default_factory=threading.Event)


class _Pool:
    """One thread for each repository. They are daemons, so that one which hangs can be left behind."""

    def __init__(self, workspace: Workspace, work: Callable[[Job], None], targets: Sequence[Target]) -> None:
        self._workspace, self._work, self._targets = workspace, work, targets
        self._stopping = workspace.session.stopping
        self._timeout = workspace.session.config.repository_timeout.total_seconds()
        names = Counter(target.name for target in targets)
        self._reports = [_blank_report(target, ambiguous=names[target.name] > 1) for target in targets]
        self._waiting = deque(range(len(targets)))
        self._running: dict[int, _Running] = {}
        self._ended = queue.SimpleQueue[int]()

    def run(self, progress: Progress | None) -> list[RepositoryReport]:
        concurrency = max(self._workspace.session.config.concurrency, 1)
        reported = 0
        while self._running or self._has_more_to_start():
            while self._has_more_to_start() and len(self._running) < concurrency:
                self._start(self._waiting.popleft())
            with contextlib.suppress(queue.Empty):
                self._running.pop(self._ended.get(timeout=_POLL_SECONDS), None)
            self._keep_deadlines()
            done = len(self._targets) - len(self._waiting) - len(self._running)
            if progress and done > reported:
                progress(done, len(self._targets))
                reported = done
        return self._reports

    def _has_more_to_start(self) -> bool:
        return bool(self._waiting) and not self._stopping.is_set()

    def _start(self, number: int) -> None:
        running = self._running[number] = _Running(time.monotonic() + self._timeout)
        checkpoint = Checkpoint(self._stopping, running.abandoned)
        job = Job(self._workspace, self._targets[number], self._reports[number], checkpoint)

        def work() -> None:
            _attempt(self._work, job)
            self._ended.put(number)

        threading.Thread(target=work, name=THREAD_NAME, daemon=True).start()

    def _keep_deadlines(self) -> None:
        now = time.monotonic()
        for number, running in list(self._running.items()):
            if running.deadline < now:
                self._abandon(number)
            elif self._stopping.is_set():
                running.deadline = min(running.deadline, now + _GRACE_SECONDS)

    def _abandon(self, number: int) -> None:
        """Its thread stops before its next write. The report is copied, so that the thread changes it no more."""
        self._running.pop(number).abandoned.set()
        error = "" if self._stopping.is_set() else f"it took more than the repository_timeout of {self._timeout:.0f} s"
        report = self._reports[number]
        self._reports[number] = replace(report, results=list(report.results), reviews=list(report.reviews), error=error)


def _true_of_all(targets: Sequence[Target], reports: Sequence[RepositoryReport]) -> Iterator[str]:
    """A rule that many repositories share is at fault only if it matches nothing in any of them."""
    sharers = Counter(id(policy) for target in targets for policy in target.policies)
    warned: dict[tuple[int, str], list[str]] = defaultdict(list)
    for report in reports:
        for key, warning in report.shared_warnings.items():
            warned[key].append(warning)
    return (warnings[0] for (policy, _), warnings in warned.items() if len(warnings) == sharers[policy])


def _blank_report(target: Target, *, ambiguous: bool) -> RepositoryReport:
    rules = target.rules
    if not ambiguous:
        return RepositoryReport(target.name, rules.channel)
    where = ", ".join(filter(None, (target.forge_name, rules.base_branch)))
    return RepositoryReport(f"{target.name} ({where})", rules.channel)


def _attempt(work: Callable[[Job], None], job: Job) -> None:
    report = job.report
    try:
        work(job)
        report.finished = True
    except Stopped:
        log.info("%s: stopped; the next run resumes", report.name)
    except Exception as error:  # Not even a bug of ours may stop the others.
        log.debug("%s", report.name, exc_info=True)
        report.error = sentence_for(error)
    report.outcomes = tuple(map(_lightened, report.outcomes))


def _lightened(outcome: Outcome) -> Outcome:
    """A use's values hold on to all the parsed files, which a fleet has no room for. Moves lead to the uses too."""
    uses = tuple(
        replace(use, host=None, installation=replace(use.installation, values=NO_VALUES)) for use in outcome.pin.uses
    )
    return replace(outcome, pin=replace(outcome.pin, uses=uses), moves=(), held=(), awaits=())
