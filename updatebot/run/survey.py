"""The jobs that only look: those of `report` and `remind`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from updatebot.model.results import RepositoryReport, Result
from updatebot.publish.blockers import with_blockers, with_checks
from updatebot.publish.foresight import result_for
from updatebot.publish.records import Record, for_base, read_records
from updatebot.publish.situation import Situation
from updatebot.report.rows import summaries
from updatebot.run.check import check_pins
from updatebot.run.gather import Memory, earlier_base_numbers, look_up_and_plan, scan_repository, take_stock
from updatebot.run.job import Job
from updatebot.run.session import Session
from updatebot.run.workspace import Remote
from updatebot.scan.checkout import Checkout


def survey(job: Job, *, for_the_page: bool = False) -> None:
    """Every pin's outcome and the open pull requests, for `report`. Only the page says what blocks those."""
    with job.workspace.fetched(job.target) as remote:
        scan = scan_repository(job, remote)
        records = read_records(remote.requests.fetch())
        memory = Memory(records, earlier_base_numbers(job, remote, records, remember=False))
        checked = look_up_and_plan(job, remote, scan, memory)
        ours = _our_open(for_base(records, remote.base.name, memory.from_earlier_base))
        if for_the_page:
            job.report.results = _with_what_blocks(ours, remote, take_stock(remote, memory, checked))
        else:
            job.report.results = [result_for(record, "unchanged") for record in ours]


def survey_folder(session: Session, checkout: Checkout) -> RepositoryReport:
    """Like `survey`, with no forge."""
    scan = checkout.scan()
    name, outcomes = checkout.tree.name, check_pins(session, checkout, scan.pins).outcomes
    return RepositoryReport(name, pins=summaries(outcomes, checkout.rules, name), problems=scan.problems)


def list_open(job: Job) -> None:
    """Only the open pull requests and what blocks them, for `remind`."""
    forge = job.workspace.forge(job.target)
    records = read_records(forge.pull_requests(changed_since=datetime.now(UTC)))
    if job.workspace.twins(job.target):
        info = forge.info()
        theirs = job.workspace.other_bases(job.target, info) - {job.target.rules.base_branch or info.default_branch}
        records = [record for record in records if record.request.base not in theirs]
    ours = _our_open(records)
    unknown = ("its repository could not be read",)
    job.report.results = [replace(result_for(record, "unchanged"), blockers=unknown) for record in ours]
    if ours:
        with job.workspace.fetched(job.target) as remote:
            memory = Memory(ours, from_earlier_base=frozenset(record.request.number for record in ours))
            # What fails among the pins is for a run to tell, so it goes into a report that nobody reads.
            aside = job._replace(report=RepositoryReport(job.report.name))
            checked = look_up_and_plan(aside, remote, remote.checkout.scan(), memory)
            job.report.results = _with_what_blocks(ours, remote, take_stock(remote, memory, checked))


def _with_what_blocks(records: Sequence[Record], remote: Remote, situation: Situation) -> list[Result]:
    results = with_blockers([result_for(record, "unchanged") for record in records], records, situation)
    return with_checks(results, records, remote.forge)


def _our_open(records: Sequence[Record]) -> list[Record]:
    return [record for record in records if record.request.state == "open" and record.request.ours]
