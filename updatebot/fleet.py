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
from dataclasses import replace
from typing import NamedTuple

from updatebot.errors import ConfigError, sentence_for
from updatebot.model import no_values
from updatebot.registries import Progress
from updatebot.results import RepositoryReport
from updatebot.session import Session, Stopped
from updatebot.workspace import Target, Workspace

log = logging.getLogger(__name__)

Job = Callable[[Workspace, Target, RepositoryReport, Callable[[], None]], None]

THREAD_NAME = "repository"
_GRACE_SECONDS = 8  # After SIGTERM. Docker kills at ten.


class Shard(NamedTuple):
    number: int = 0
    of: int = 1
    only: str | None = None

    def has(self, name: str) -> bool:
        if self.only and self.only.lower() != name.lower():
            return False
        return int(hashlib.sha256(name.lower().encode()).hexdigest(), 16) % self.of == self.number % self.of


def for_each(
    session: Session, job: Job, shard: Shard | None = None, progress: Progress | None = None
) -> list[RepositoryReport]:
    workspace, shard = Workspace(session), shard or Shard()
    targets = [target for target in workspace.targets if shard.has(target.name)]
    if shard.only and not targets and not any(workspace.errors.values()) and shard.of == 1:
        raise ConfigError(f"the operator's file neither lists nor finds {shard.only}; add it under `repositories`")
    names = Counter(target.name for target in targets)
    reports = [_blank_report(target, ambiguous=names[target.name] > 1) for target in targets]
    timeout = session.config.repository_timeout.total_seconds()
    waiting, ended = deque(range(len(targets))), queue.SimpleQueue[int]()
    deadlines: dict[int, float] = {}
    reported = 0

    def work(number: int, report: RepositoryReport) -> None:
        def checkpoint() -> None:
            if session.stopping.is_set() or number not in deadlines:
                raise Stopped

        _attempt(lambda: job(workspace, targets[number], report, checkpoint), report)
        ended.put(number)

    while deadlines or (waiting and not session.stopping.is_set()):
        while waiting and len(deadlines) < max(session.config.concurrency, 1) and not session.stopping.is_set():
            deadlines[number := waiting.popleft()] = time.monotonic() + timeout
            # A daemon, so that one which hangs can be left behind. It stops before its next write.
            threading.Thread(target=work, args=(number, reports[number]), name=THREAD_NAME, daemon=True).start()
        with contextlib.suppress(queue.Empty):
            deadlines.pop(ended.get(timeout=0.2), None)
        now = time.monotonic()
        for number, deadline in list(deadlines.items()):
            if deadline < now:
                del deadlines[number]
                error = (
                    "" if session.stopping.is_set() else f"it took more than the repository_timeout of {timeout:.0f} s"
                )
                reports[number] = replace(reports[number], results=list(reports[number].results), error=error)
            elif session.stopping.is_set():
                deadlines[number] = min(deadline, now + _GRACE_SECONDS)
        if progress and (done := len(targets) - len(waiting) - len(deadlines)) > reported:
            progress(reported := done, len(targets))
    searches = (
        RepositoryReport(name, error=error, finished=not error, is_search=True)
        for name, error in workspace.errors.items()
    )
    warnings = [each.warning() for each in workspace.empty_searches]
    if len(targets) == len(workspace.targets):
        warnings += _true_of_all(targets, reports)
    operator = RepositoryReport("the operator's file", warnings=tuple(warnings), finished=True, is_search=True)
    return [*searches, *([operator] if warnings else []), *reports]


def _true_of_all(targets: Sequence[Target], reports: Sequence[RepositoryReport]) -> Iterator[str]:
    """A rule that many repositories share is at fault only if it matches nothing in any of them."""
    sharers = Counter(id(policy) for target in targets for policy in target.policies)
    warned: dict[tuple[int, str], list[str]] = defaultdict(list)
    for report in reports:
        for key, warning in report.shared_warnings.items():
            warned[key].append(warning)
    return (warnings[0] for (policy, _), warnings in warned.items() if len(warnings) == sharers[policy])


def _blank_report(target: Target, ambiguous: bool) -> RepositoryReport:
    rules = target.rules
    where = f" ({', '.join(filter(None, (target.forge, rules.base_branch)))})" if ambiguous else ""
    return RepositoryReport(target.name + where, rules.channel)


def _attempt(work: Callable[[], None], report: RepositoryReport) -> None:
    try:
        work()
        report.finished = True
    except Stopped:
        log.info("%s: stopped; the next run resumes", report.name)
    except Exception as error:  # Not even a bug of ours may stop the others.
        log.debug("%s", report.name, exc_info=True)
        report.error = sentence_for(error)
    # The way to a use's values holds on to all the parsed files, which a fleet has no room for.
    report.outcomes = tuple(
        replace(
            each,
            pin=replace(each.pin, uses=tuple(replace(use, values=no_values) for use in each.pin.uses)),
            moves=(),
            held=(),
            awaits=(),
        )
        for each in report.outcomes
    )
