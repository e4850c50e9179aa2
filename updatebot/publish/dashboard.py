"""The dashboard issue: all that is going on in one repository, with checkboxes that the next run obeys."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from updatebot.forges.protocol import Issue, RepositoryClient
from updatebot.model.holds import HoldKind
from updatebot.model.moves import Move, Outcome, Status
from updatebot.model.packages import Failure
from updatebot.model.pins import Pin
from updatebot.model.results import RepositoryReport, Result
from updatebot.model.reviews import MARKS, VERDICTS
from updatebot.model.troubles import Outage, Trouble, outages
from updatebot.publish import automerge
from updatebot.publish.records import Record
from updatebot.publish.situation import Situation
from updatebot.stored import marker
from updatebot.stored.checkboxes import DASHBOARD_SIGNATURE, Checkbox, Command, ticked_in
from updatebot.stored.hashes import approval_id
from updatebot.support.markdown import code, collapsed, escape, fit, link
from updatebot.support.wording import listed

TITLE = "Helm chart updates"

_MARGIN_BYTES = 200
_FILES_NAMED = 3


class Dashboard:
    def __init__(self, forge: RepositoryClient) -> None:
        self._forge = forge
        self._ticks = _ticks(next(iter(self._find()), None))

    def _find(self) -> list[Issue]:
        """The first is the dashboard. Others are from runs that each made one at the same time."""
        ours = [issue for issue in self._forge.issues() if DASHBOARD_SIGNATURE in issue.body]
        return sorted(ours, key=lambda issue: (not issue.is_open, issue.number))

    def ticked(self, command: Command) -> frozenset[str]:
        return frozenset(tick.subject for tick in self._ticks if tick.command is command)

    def with_offers_again(self, records: Sequence[Record]) -> list[Record]:
        """Those that are ticked "offer again" no longer count as declined."""
        return [self._offered_again(record) or record for record in records]

    def save_offers_again(self, records: Sequence[Record]) -> None:
        """In their markers, as the next dashboard will lack their boxes."""
        for record in filter(None, map(self._offered_again, records)):
            assert record.marker
            request = self._forge.pull_request(record.request.number)  # The listing has kept only its marker.
            self._forge.edit(request, marker.compose(marker.text_of(request.body), record.marker))

    def _offered_again(self, record: Record) -> Record | None:
        request = record.request
        if record.marker and request.state != "open" and str(request.number) in self.ticked(Command.OFFER_AGAIN):
            return record._replace(marker=record.marker._replace(may_offer_again=True))
        return None

    def write(self, report: RepositoryReport, warnings: Sequence[str], situation: Situation) -> None:
        """A dashboard that a person has closed stays closed."""
        found = self._find()
        issue = found[0] if found else None
        # A tick that came while we worked is for the next run.
        body = _Body(report, situation, _ticks(issue) - self._ticks).text(warnings, self._forge.body_limit)
        if not issue or (issue.is_open and issue.body.replace("\r\n", "\n").strip() != body):
            self._forge.write_issue(issue.number if issue else None, TITLE, body)
        found = found or self._find()
        for duplicate in found[1:]:
            if duplicate.is_open:
                text = f"The dashboard is #{found[0].number}."
                self._forge.write_issue(duplicate.number, f"{TITLE} (a duplicate)", text, close=True)


def _ticks(issue: Issue | None) -> frozenset[Checkbox]:
    return ticked_in(issue.body) if issue and issue.is_open else frozenset()


class _Body:
    def __init__(self, report: RepositoryReport, situation: Situation, ticks: frozenset[Checkbox]) -> None:
        self._report = report
        self._situation = situation
        self._ticks = ticks
        self._open = sorted((each for each in report.results if each.is_open), key=lambda each: each.number or 0)

    def text(self, warnings: Sequence[str], limit: int) -> str:
        sections = {
            "Warnings": [f"- {escape(warning)}" for warning in warnings],
            "Open: tick to rebuild and review again": self._open_requests(),
            "Not automerged": self._not_automerged(),
            "Waiting for approval: tick to open": self._approvals(),
            "Waiting for room: tick to open now": self._waiting(),
            "Held": self._outcomes("held", "outdated"),
            "Rejected: tick to offer again": self._rejected(),
            "Failed: every run tries again": [*self._failures(), *self._problems()],
            "Skipped": self._outcomes("skipped"),
        }
        texts = ["\n".join([f"## {title}\n", *lines]) for title, lines in sections.items() if lines]
        parts = fit(texts, limit - _MARGIN_BYTES) or ["Every chart is up to date."]
        return "\n\n".join([*parts, DASHBOARD_SIGNATURE])

    def _box(self, command: Command, subject: object, text: str, *, ticked: bool = False) -> str:
        checkbox = Checkbox(command, str(subject))
        return checkbox.line(text, ticked=ticked or checkbox in self._ticks)

    def _open_requests(self) -> list[str]:
        lines = []
        for each in self._open:
            text = f"{MARKS[each.verdict]} {link(each.title, each.url)} · {_verdict(each)}"
            lines.append(self._box(Command.REBUILD, each.number, text))
            if not each.obstacles:  # Or the next section has them.
                lines += [f"  - Blocked: {escape(blocker)}" for blocker in each.blockers]
        return lines

    def _waiting(self) -> list[str]:
        waiting = [each for each in self._report.results if each.done == "waiting"]
        if not waiting:
            return []
        return [
            f"These wait because {escape(waiting[0].reason)}.\n",
            *(
                self._box(Command.OPEN_NOW, each.waiting_id, f"{escape(each.title)} · {escape(each.step)}")
                for each in waiting
            ),
        ]

    def _not_automerged(self) -> list[str]:
        lines = []
        for result in self._open:
            if result.obstacles:
                lines.append(f"- {link(result.title, result.url)}")
                lines += [f"  - {automerge.as_markdown(obstacle)}" for obstacle in result.obstacles]
        return lines

    def _approvals(self) -> list[str]:
        """An approval stays ticked until a pull request carries it."""
        carriers = (result for result in self._open if result.done not in ("left", "failed"))
        carried = {approval for result in carriers for approval in result.approvals}
        awaited = [move for outcome in self._situation.outcomes for move in outcome.awaits]
        approved = (move for outcome in self._situation.outcomes for move in outcome.moves if move.approved)
        uncarried = [move for move in approved if _approval(move) not in carried]
        return [
            self._box(
                Command.APPROVE, _approval(move), f"{_pin(move.pin)} to {code(move.target)}", ticked=move.approved
            )
            for move in [*awaited, *uncarried]
        ]

    def _rejected(self) -> list[str]:
        refusing = {
            hold.request_number for outcome in self._situation.outcomes for held in outcome.held for hold in held.holds
        }
        requests = (record.request for record in self._situation.records if record.request.number in refusing)
        return [self._box(Command.OFFER_AGAIN, each.number, link(each.title, each.url)) for each in requests]

    def _outcomes(self, *statuses: Status) -> list[str]:
        """One line for all the pins of a chart that have the same version and reason."""
        alike: dict[tuple[str, str, str], list[Pin]] = defaultdict(list)
        for outcome in self._situation.outcomes:
            if outcome.status in statuses and outcome.reason and not _only_awaits_a_tick(outcome):
                alike[outcome.pin.uses[0].chart, outcome.pin.version, outcome.reason].append(outcome.pin)
        return [f"- {_pin(*pins)}: {escape(reason)}" for (_, _, reason), pins in alike.items()]

    def _failures(self) -> list[str]:
        """One line for each cause, which names all that it hits."""
        troubles = [
            Trouble("", each.pin.key, _pin(each.pin), each.failure) for each in self._situation.outcomes if each.failure
        ]
        failed = (each for each in self._report.results if each.done == "failed")
        troubles += (Trouble("", each.branch, escape(each.title), Failure(each.reason)) for each in failed)
        return [_outage(each) for each in outages(troubles)]

    def _problems(self) -> list[str]:
        return [f"- {code(f'{each.file}:{each.line}')}: {escape(each.message)}" for each in self._report.problems]


def _outage(outage: Outage) -> str:
    names = [each.name for each in outage.troubles]
    if len(names) == 1:
        return f"- {names[0]}: {escape(outage.reason)}"
    listing = collapsed(f"{len(names)} are affected", "\n".join(f"- {name}" for name in names))
    return f"- {escape(outage.reason)}\n\n{listing}\n"


def _verdict(result: Result) -> str:
    """What was not checked is not spelt out, as a hundred such lines would crowd the boxes out of the issue."""
    if result.is_clear_in_part:
        return f"{VERDICTS['clear']}, but not everything was checked"
    return escape(result.review_in_short)


def _approval(move: Move) -> str:
    return approval_id(move.pin, move.new.text)


def _pin(pin: Pin, *alike: Pin) -> str:
    files = listed([code(file) for file in dict.fromkeys(each.span.file for each in (pin, *alike))], _FILES_NAMED)
    return f"{code(pin.uses[0].chart or '?')} {code(pin.version or '?')} in {files}"


def _only_awaits_a_tick(outcome: Outcome) -> bool:
    return bool(outcome.awaits) and all(hold.kind is HoldKind.APPROVAL for held in outcome.held for hold in held.holds)
