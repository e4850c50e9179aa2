"""The rest of the flow, which needs a forge or a reviewer. `scan`, `check` and `update` never pay for importing it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from updatebot.checkout import Checkout
from updatebot.edit import edit
from updatebot.errors import Unreadable
from updatebot.history import History
from updatebot.model import Description, Failure, Listings, Pin, Proposal
from updatebot.pipeline import check
from updatebot.plan import propose
from updatebot.plan.changes import as_proposals, changed_pins
from updatebot.plan.unmatched import unmatched
from updatebot.publish.act import Prepared, Published, Publisher, foresee, result_of, room_for
from updatebot.publish.bases import Bases, inherited
from updatebot.publish.branches import read_branches
from updatebot.publish.dashboard import Dashboard
from updatebot.publish.decide import Action, Situation, decide, within_limits
from updatebot.publish.merger import Merger
from updatebot.publish.records import Record, for_base, past_offers, read_records
from updatebot.results import RepositoryReport
from updatebot.review import Reviewer
from updatebot.review.notes.repository import Reader, Repositories
from updatebot.session import Session
from updatebot.workspace import Remote, Target, Workspace

_REVIEWS_AT_ONCE = 4
_NO_LIMIT = 1 << 30


def run(
    workspace: Workspace,
    target: Target,
    report: RepositoryReport,
    checkpoint: Callable[[], None],
    dry_run: bool = False,
) -> None:
    """The main job for one repository."""
    with workspace.fetched(target) as remote:
        _run(workspace, target, remote, report, checkpoint, dry_run)


def _run(
    workspace: Workspace,
    target: Target,
    remote: Remote,
    report: RepositoryReport,
    checkpoint: Callable[[], None],
    dry_run: bool,
) -> None:
    session, checkout, rules = workspace.session, remote.checkout, remote.checkout.rules

    # The forge is read after git, so that what is merged in between looks held for one run, and never undone.
    records = read_records(remote.requests())
    dashboard = Dashboard(remote.forge) if rules.dashboard else None
    records = dashboard.forgive(records, dry_run) if dashboard else records
    situation = _survey(workspace, target, remote, records, dashboard, report, remember=not dry_run)

    reader = Reader(session.config.forges[target.forge].web_url, remote.about.name, remote.about.private)
    reviewer = _reviewer(session, checkout, situation.listings, reader)
    proposals = propose(situation.outcomes, rules, remote.base.name, situation.withholds, situation.offered)
    actions = decide(proposals, situation, reviewer)
    actions = within_limits(actions, rules.max_open, rules.max_new, reviewer.is_security)

    pushing = [action.proposal for action in actions if action.push and action.proposal]
    edits = iter(edit(checkout.tree, checkout.scan(), [proposal.moves for proposal in pushing], checkout.scan_of))
    work = [Prepared(action, next(edits) if action.push else None) for action in actions]

    def reviewed(prepared: Prepared) -> Prepared:
        action = prepared.action
        if not (action.review and action.proposal) or isinstance(prepared.edit, Failure):
            return prepared
        checkpoint()
        earlier = action.record.review_to_keep if action.record else ""
        description = reviewer.review(action.proposal, room_for(action, remote.base, remote.forge.body_limit), earlier)
        return prepared._replace(description=description, inputs=reviewer.inputs_hash(action.proposal))

    with ThreadPoolExecutor(_REVIEWS_AT_ONCE) as pool:
        work = list(pool.map(reviewed, work))

    publisher = Publisher(
        remote.forge, remote.clone, remote.commit, remote.tree, situation, session.config.author, checkpoint
    )
    published: list[Published] = []
    for each in (foresee(prepared, remote.base) for prepared in work) if dry_run else publisher.publish(work):
        published.append(each)
        report.results.append(each.result)
    merger = Merger(remote.forge, checkout.git, remote.commit, situation, rules, published, checkpoint, dry_run)
    for place, result in merger.results():
        report.results[place] = result
    if dry_run:
        return
    publisher.delete_spent_branches(work, report.results)
    if dashboard:
        searches = [each.warning(remote.about.private) for each in workspace.empty_searches]
        dashboard.write(report, [*report.warnings, *searches], records)


def survey(workspace: Workspace, target: Target, report: RepositoryReport, checkpoint: Callable[[], None]) -> None:
    """Every pin's outcome and the open pull requests, for `report`."""
    with workspace.fetched(target) as remote:
        records = read_records(remote.requests())
        _survey(workspace, target, remote, records, None, report, remember=False)
    _list_open(records, report)


def list_open(workspace: Workspace, target: Target, report: RepositoryReport, checkpoint: Callable[[], None]) -> None:
    """Only the open pull requests, for `remind`. It needs no clone."""
    _list_open(read_records(workspace.forge(target).pull_requests()), report)


def _list_open(records: Sequence[Record], report: RepositoryReport) -> None:
    ours = (record for record in records if record.request.state == "open" and record.request.ours)
    report.results += [result_of(Action("keep", None, record), "unchanged") for record in ours]


def _survey(
    workspace: Workspace,
    target: Target,
    remote: Remote,
    records: Sequence[Record],
    dashboard: Dashboard | None,
    report: RepositoryReport,
    remember: bool,
) -> Situation:
    checkout = remote.checkout
    report.channel, report.problems = checkout.rules.channel, checkout.scan().problems
    approved, retried = (dashboard.ticked(kind) if dashboard else frozenset() for kind in ("approve", "retry"))
    _warn(workspace, checkout, report)
    earlier = _inherited(workspace, target, remote, records, remember)
    history = History(past_offers(for_base(records, remote.base.name, earlier)), approved)
    listings, report.outcomes = check(
        workspace.session, checkout, history, lambda name: workspace.neighbour(target, name)
    )
    report.lanes = {outcome.pin.key: checkout.rules.lane(outcome.pin) for outcome in report.outcomes}

    unreadable = dict.fromkeys((problem.file for problem in report.problems), b"")
    for path in unreadable.keys() & checkout.tree.files.keys():
        with contextlib.suppress(Unreadable):
            unreadable[path] = checkout.tree.read(path)
    open_branches = (record.request.branch for record in records if record.request.state == "open")
    branches = read_branches(
        checkout.git, remote.commit, remote.tree, open_branches, remote.clone.rewritten(remote.base.name)
    )
    return Situation(records, remote.base, branches, report.outcomes, listings, unreadable, retried, earlier)


def _warn(workspace: Workspace, checkout: Checkout, report: RepositoryReport) -> None:
    for each in unmatched(checkout.rules, checkout.scan().pins):
        if len(workspace.sharing(each.policy)) > 1:
            report.shared_warnings[id(each.policy), each.subject] = str(each)
        else:
            report.warnings += (str(each),)


def _inherited(
    workspace: Workspace, target: Target, remote: Remote, records: Sequence[Record], remember: bool
) -> frozenset[int]:
    session, base = workspace.session, remote.base
    remembered = session.state.bases(session.config_name, remote.about.clone_url, base.name if remember else None)
    bases = Bases(base, remote.base_is_its_own, workspace.other_bases(target, remote.about), remembered)
    return inherited(records, bases, remote.clone, remote.commit, remote.checkout.scan)


def review(
    session: Session, checkout: Checkout, base: str | None, wanted: Callable[[Pin], bool]
) -> Iterator[tuple[Proposal, Description] | Failure]:
    """Describe the pending updates in a folder or, with `base`, the chart changes made since that commit."""
    found: Sequence[Proposal | Failure]
    if base:
        changes = changed_pins(checkout.scan(base).pins, [pin for pin in checkout.scan().pins if wanted(pin)])
        listings = session.registries.list_versions(
            (at for _, pin in changes for at in pin.locations), session.progress
        )
        found = list(as_proposals(changes, listings))
    else:
        listings, outcomes = check(session, checkout, wanted=wanted)
        failures = dict.fromkeys(Failure(str(outcome.reason)) for outcome in outcomes if outcome.status == "failed")
        found = [*failures, *propose(outcomes, checkout.rules, "")]
    reviewer = _reviewer(session, checkout, listings, Reader())
    with ThreadPoolExecutor(_REVIEWS_AT_ONCE) as pool:
        yield from pool.map(
            lambda each: each if isinstance(each, Failure) else (each, reviewer.review(each, _NO_LIMIT)), found
        )


def _reviewer(session: Session, checkout: Checkout, listings: Listings, reader: Reader) -> Reviewer:
    return Reviewer(session.registries, listings, checkout.rules, Repositories(session.config, session.http, reader))
