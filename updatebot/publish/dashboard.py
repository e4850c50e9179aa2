"""The dashboard issue: all that is going on in one repository, with checkboxes that the next run obeys."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from updatebot.history import approval_id
from updatebot.markdown import code, escape, fit, link
from updatebot.model import Move, Outcome
from updatebot.publish import automerge, marker
from updatebot.publish.forges.protocol import Forge, Issue
from updatebot.publish.records import Record
from updatebot.results import RepositoryReport

TITLE = "Helm chart updates"
_SIGNATURE = "<!-- updatebot:dashboard:1 -->"
_TICKED = re.compile(r"^[-*] \[[xX]\] <!-- (\w+:\w+) -->", re.M)


class Dashboard:
    def __init__(self, forge: Forge) -> None:
        self._forge = forge
        self._ticks = _ticks(self._find())

    def _find(self) -> Issue | None:
        ours = [issue for issue in self._forge.issues() if _SIGNATURE in issue.body]
        return min(ours, key=lambda issue: (not issue.is_open, issue.number), default=None)

    def ticked(self, kind: str) -> frozenset[str]:
        return frozenset(tick.partition(":")[2] for tick in self._ticks if tick.startswith(f"{kind}:"))

    def forgive(self, records: Sequence[Record], dry_run: bool) -> list[Record]:
        """Note in the markers of the pull requests ticked "offer again" that they are no refusal."""
        forgiven, ticked = [], self.ticked("again")
        for record in records:
            if record.marker and record.request.state != "open" and str(record.request.number) in ticked:
                record = record._replace(marker=(changed := record.marker._replace(forgiven=True)))
                if not dry_run:
                    self._forge.edit(record.request, marker.compose(marker.text_of(record.request.body), changed))
            forgiven.append(record)
        return forgiven

    def write(self, report: RepositoryReport, warnings: Sequence[str], records: Sequence[Record]) -> None:
        """A dashboard that a person has closed stays closed."""
        issue = self._find()
        # A tick that came while we worked is for the next run.
        body = _body(report, warnings, records, _ticks(issue) - self._ticks, self._forge.body_limit)
        if not issue or (issue.is_open and issue.body.replace("\r\n", "\n").strip() != body):
            self._forge.write_issue(issue.number if issue else None, TITLE, body)


def _ticks(issue: Issue | None) -> frozenset[str]:
    return frozenset(_TICKED.findall(issue.body)) if issue and issue.is_open else frozenset()


def _body(
    report: RepositoryReport, warnings: Sequence[str], records: Sequence[Record], ticks: frozenset[str], limit: int
) -> str:
    results, outcomes = report.results, report.outcomes

    def box(tick: str, text: str, ticked: bool = False) -> str:
        return f"- [{'x' if ticked or tick in ticks else ' '}] <!-- {tick} -->{text}"

    def pin(outcome: Outcome) -> str:
        found = outcome.pin
        return f"{code(found.uses[0].chart or '?')} {code(found.version or '?')} in {code(found.span.file)}"

    def with_reason(*statuses: str) -> list[str]:
        wanted = (each for each in outcomes if each.reason and each.status in statuses)
        return [f"- {pin(each)}: {escape(str(each.reason))}" for each in wanted if not _only_awaits_a_tick(each)]

    def approval(outcome: Outcome, move: Move) -> str:
        return box(f"approve:{approval_id(move.pin, move.new)}", f"{pin(outcome)} to {code(move.text)}", move.approved)

    open_results = sorted((each for each in results if each.is_open), key=lambda each: each.number or 0)
    # An approval stays ticked until a pull request carries it.
    carried = {each for result in open_results if result.action not in ("left", "failed") for each in result.approvals}
    refusing = {hold.request for outcome in outcomes for held in outcome.held for hold in held.holds}
    sections: dict[str, Iterable[str]] = {
        "Warnings": (f"- {escape(warning)}" for warning in warnings),
        "Open: tick to rebuild and review again": (
            box(f"retry:{each.number}", link(each.title, each.url)) for each in open_results
        ),
        "Not automerged": (
            "\n  - ".join([f"- {link(each.title, each.url)}", *map(automerge.as_markdown, each.obstacles)])
            for each in open_results
            if each.obstacles
        ),
        "Waiting for approval: tick to open": [
            *(approval(each, move) for each in outcomes for move in each.awaits),
            *(
                approval(each, move)
                for each in outcomes
                for move in each.moves
                if move.approved and approval_id(move.pin, move.new) not in carried
            ),
        ],
        "Waiting for room": (f"- {escape(each.title)}: {each.reason}" for each in results if each.action == "waiting"),
        "Held": with_reason("held", "outdated"),
        "Rejected: tick to offer again": (
            box(f"again:{each.request.number}", link(each.request.title, each.request.url))
            for each in records
            if each.request.number in refusing
        ),
        "Failed: every run tries again": [
            *with_reason("failed"),
            *(f"- {escape(each.title)}: {escape(each.reason)}" for each in results if each.action == "failed"),
            *(f"- {code(f'{each.file}:{each.line}')}: {escape(each.message)}" for each in report.problems),
        ],
        "Skipped": with_reason("skipped"),
    }
    listed = {title: "\n".join(lines) for title, lines in sections.items()}
    parts = fit([f"## {title}\n\n{text}" for title, text in listed.items() if text], limit - 200)
    return "\n\n".join([*(parts or ["Every chart is up to date."]), _SIGNATURE])


def _only_awaits_a_tick(outcome: Outcome) -> bool:
    return bool(outcome.awaits) and all(hold.kind == "approval" for held in outcome.held for hold in held.holds)
