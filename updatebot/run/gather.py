"""The first stages of the main job: a repository's pins, and what its forge, git and the state remember."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from updatebot.config.unmatched import unmatched
from updatebot.model.history import History
from updatebot.model.pins import Scan
from updatebot.publish.bases import Bases
from updatebot.publish.branches import read_branches
from updatebot.publish.dashboard import Dashboard
from updatebot.publish.records import Record, for_base, past_offers, read_records
from updatebot.publish.situation import Situation
from updatebot.report.rows import summaries
from updatebot.run.check import Checked, check_pins
from updatebot.run.earlier_bases import made_for_earlier_base
from updatebot.run.job import Job
from updatebot.run.workspace import Remote
from updatebot.scan.checkout import Checkout
from updatebot.scan.landings import followed_repositories
from updatebot.stored.checkboxes import Command
from updatebot.support.errors import Unreadable


class Memory(NamedTuple):
    """What the forge remembers."""

    records: Sequence[Record]
    from_earlier_base: frozenset[int]
    dashboard: Dashboard | None = None

    def ticked(self, command: Command) -> frozenset[str]:
        return self.dashboard.ticked(command) if self.dashboard else frozenset()


def scan_repository(job: Job, remote: Remote) -> Scan:
    scan, rules, report = remote.checkout.scan(), remote.checkout.rules, job.report
    report.channel = rules.channel
    report.problems = scan.problems
    for each in unmatched(rules, scan.pins):
        if len(job.workspace.sharing(each.policy)) > 1:
            report.shared_warnings[id(each.policy), each.subject] = str(each)
        else:
            report.warnings += (str(each),)
    return scan


def recall(job: Job, remote: Remote, *, dry_run: bool) -> Memory:
    """The forge is read after git, so that what is merged in between looks held for one run, and never undone."""
    dashboard = _dashboard(job, remote)
    # Such a tick makes us write to an ended pull request, which the cache may have although it was deleted.
    offers_again = bool(dashboard and dashboard.ticked(Command.OFFER_AGAIN))
    records = read_records(remote.requests.fetch(in_full=offers_again))
    if dashboard:
        records = dashboard.with_offers_again(records)
    return Memory(records, earlier_base_numbers(job, remote, records, remember=not dry_run), dashboard)


def _dashboard(job: Job, remote: Remote) -> Dashboard | None:
    if not remote.checkout.rules.dashboard:
        if remote.checkout.rules.sets("approval"):
            job.report.warnings += ("nothing can be approved, as it has no dashboard; set `dashboard: true`",)
        return None
    if remote.info.has_issues:
        return Dashboard(remote.forge)
    job.report.warnings += ("it has no dashboard, as its issues are off; switch them on, or set `dashboard: false`",)
    return None


def earlier_base_numbers(job: Job, remote: Remote, records: Sequence[Record], *, remember: bool) -> frozenset[int]:
    session = job.workspace.session
    bases = Bases(
        present=remote.base,
        named_by_repository=remote.base_is_its_own,
        others=job.workspace.other_bases(job.target, remote.info),
        remembered=session.state.bases(
            session.config_name, remote.info.clone_url, add=remote.base.name if remember else None
        ),
    )
    return made_for_earlier_base(records, bases, remote)


def look_up_and_plan(job: Job, remote: Remote, scan: Scan, memory: Memory) -> Checked:
    rules = remote.checkout.rules
    offers = past_offers(for_base(memory.records, remote.base.name, memory.from_earlier_base))
    history = History(offers, approved=memory.ticked(Command.APPROVE))
    followed = {name: job.workspace.neighbour(job.target, name) for name in followed_repositories(scan.pins, rules)}
    checked = check_pins(job.workspace.session, remote.checkout, scan.pins, history=history, followed=followed)
    job.report.pins = summaries(checked.outcomes, rules, job.report.name)
    return checked


def take_stock(remote: Remote, memory: Memory, checked: Checked) -> Situation:
    open_branches = (record.request.branch for record in memory.records if record.request.state == "open")
    rewritten = remote.clone.rewritten(remote.base.name)
    return Situation(
        records=memory.records,
        base=remote.base,
        branches=read_branches(remote.clone.git, remote.commit, remote.tree, open_branches, rewritten),
        outcomes=checked.outcomes,
        listings=checked.listings,
        unreadable=_unreadable(remote.checkout),
        rebuilds_ticked=memory.ticked(Command.REBUILD),
        from_earlier_base=memory.from_earlier_base,
        types=remote.checkout.rules.types,
        types_left_out=remote.checkout.rules.types_left_out,
    )


def _unreadable(checkout: Checkout) -> dict[str, bytes]:
    contents = {problem.file: b"" for problem in checkout.scan().problems}
    for path in contents.keys() & checkout.tree.files.keys():
        with contextlib.suppress(Unreadable):
            contents[path] = checkout.tree.read(path)
    return contents
