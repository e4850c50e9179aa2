"""The main job: bring one repository's pull requests in line with what is published."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace

from updatebot.forges.errors import RateLimited
from updatebot.helm.template import helm_path
from updatebot.model.changes import Change
from updatebot.model.packages import Failure
from updatebot.model.proposals import Edit
from updatebot.model.results import Result
from updatebot.model.reviews import RepairBox, Review
from updatebot.plan.grouping import propose
from updatebot.publish.actions import Action, Describe, Leave, Open, Rebuild, needing_review, pushing
from updatebot.publish.batches import in_groups, next_batch
from updatebot.publish.blockers import with_blockers, with_checks
from updatebot.publish.dashboard import Dashboard
from updatebot.publish.decide import ReviewInputs, decide
from updatebot.publish.followed import is_followed, waiting_for
from updatebot.publish.foresight import Effect, Prepared, as_its_repairs_need, description_limit, foresee
from updatebot.publish.ledger import Ledger
from updatebot.publish.merger import Merger
from updatebot.publish.publisher import Publisher
from updatebot.publish.records import Record
from updatebot.publish.room import contenders, within_limits
from updatebot.publish.situation import Branch, Situation
from updatebot.publish.untouchable import open_offers
from updatebot.report.rows import summaries
from updatebot.review.writing.description import Layout
from updatebot.run.edits import verified_edits
from updatebot.run.gather import look_up_and_plan, recall, scan_repository, take_stock
from updatebot.run.job import Job
from updatebot.run.pull_requests import review_open
from updatebot.run.pushed import PushedBranches, reporting
from updatebot.run.review import NO_EDIT, REVIEWS_AT_ONCE, Reviews, audience_of
from updatebot.run.workspace import Remote
from updatebot.scan.comparisons import change_of
from updatebot.stored.checkboxes import Command
from updatebot.stored.hashes import repairs_hash, waiting_id
from updatebot.stored.marker import wants_repair
from updatebot.support.errors import sentence_for
from updatebot.support.git import GitError
from updatebot.support.stopping import Stopped

log = logging.getLogger(__name__)

_BATCH_SECONDS = 3
_HOW_TO_REPAIR = "To apply them, tick the box at the end of this description."


def sync(job: Job, *, dry_run: bool = False, for_the_page: bool = False) -> None:
    with job.workspace.fetched(job.target) as remote:
        rules = remote.checkout.rules
        scan = scan_repository(job, remote)
        memory = recall(job, remote, dry_run=dry_run)
        checked = look_up_and_plan(job, remote, scan, memory)
        situation = take_stock(remote, memory, checked)
        proposals = propose(checked.outcomes, rules, remote.base.name, open_offers(situation))
        changes = {proposal.branch: change_of(proposal, rules, checked.listings) for proposal in proposals}
        inputs = ReviewInputs.of(changes, has_helm=bool(helm_path()))
        decided = decide(proposals, situation, inputs)

        stages = _Stages(job, remote, situation, memory.dashboard, changes, inputs, dry_run=dry_run)
        stages.catch_up()
        actions = stages.limit(decided)
        actions = stages.follow(actions)
        edits = stages.edit(actions)
        effects = [effect for batch in stages.review(actions, edits) for effect in stages.publish(batch)]
        stages.set_statuses(effects)
        results = stages.merge(effects)
        stages.sum_up(effects)
        stages.tidy_up([effect.action for effect in effects], results)
        stages.ask_for_checks(effects, of_all=for_the_page)
        if rules.review_pull_requests:
            review_open(job, remote, dry_run=dry_run)


class _Stages:
    """Hands each stage after the decision what it needs, and notes the results in the job's report."""

    def __init__(
        self,
        job: Job,
        remote: Remote,
        situation: Situation,
        dashboard: Dashboard | None,
        changes: Mapping[str, Change],
        inputs: ReviewInputs,
        *,
        dry_run: bool,
    ) -> None:
        self._job = job
        self._remote = remote
        self._situation = situation
        self._dashboard = dashboard
        self._changes = changes
        self._inputs = inputs
        self._dry_run = dry_run
        self._rules = remote.checkout.rules

        session = job.workspace.session
        self._reviews = Reviews(session, remote.checkout, situation.listings, audience_of(job, remote))
        self._pushed = PushedBranches(job, remote, dry_run=dry_run)
        self._ledger = Ledger(session.state if session.config.slack and not dry_run else None, job.report, situation)
        self._publisher = Publisher(
            forge=remote.forge,
            clone=remote.clone,
            base_commit=remote.commit,
            tree=remote.tree,
            situation=situation,
            author=session.config.author,
            checkpoint=job.checkpoint,
            ledger=self._ledger,
        )

    def catch_up(self) -> None:
        """With what was done since the last run: its own writes that it did not see end, and people's ticks."""
        self._ledger.look_into_earlier()
        if self._dashboard and not self._dry_run:
            self._job.checkpoint.stop_if_asked()
            self._dashboard.save_offers_again(self._situation.records)

    def limit(self, actions: Sequence[Action]) -> list[Action]:
        """Only if there are too many openings are the sources asked which are security updates."""
        ticked = self._dashboard.ticked(Command.OPEN_NOW) if self._dashboard else frozenset()
        urgent = {
            action
            for action in contenders(actions, self._rules)
            if waiting_id(action.proposal.branch) in ticked
            or self._reviews.reviewer.is_security(self._changes[action.proposal.branch])
        }
        return within_limits(actions, self._rules, urgent)

    def follow(self, actions: Sequence[Action]) -> list[Action]:
        """Those that a person has pushed to are reviewed as they stand."""
        return [self._followed(each) if is_followed(each, self._situation) else each for each in actions]

    def _followed(self, action: Action) -> Action:
        assert isinstance(action, Leave) and action.record.marker
        self._job.checkpoint.stop_if_asked()
        record = action.record
        head = self._situation.branches[record.request.branch].head
        with reporting(self._job, record.request):
            record = self._pushed.follow(record, head, waiting_for(action.record.marker, self._situation))
        return replace(action, record=record)

    def edit(self, actions: Sequence[Action]) -> dict[Action, Edit | Failure]:
        """Also for what is only reviewed, as its repairs go on top."""
        wanted = list(dict.fromkeys([*pushing(actions), *needing_review(actions)]))
        edits = verified_edits(self._remote.checkout, [action.proposal.moves for action in wanted])
        return dict(zip(wanted, edits, strict=True))

    def review(self, actions: Sequence[Action], edits: Mapping[Action, Edit | Failure]) -> Iterator[list[Prepared]]:
        """What is ready, every few seconds. The reviews go on while that is published."""
        groups = in_groups(actions, self._situation)
        pushes = set(pushing(actions))
        wanted = needing_review(action for group in groups for action in group)
        pool = ThreadPoolExecutor(REVIEWS_AT_ONCE)
        try:
            reviews: dict[Action, Future[Review]] = {
                action: pool.submit(self._review, action, edits[action])
                for action in wanted
                if action not in pushes or isinstance(edits[action], Edit)
            }
            while groups:
                _, running = wait(reviews.values(), _BATCH_SECONDS)
                batch = next_batch(groups, {action for action, review in reviews.items() if review in running})
                ready = {action for group in batch for action in group}
                groups = [group for group in groups if ready.isdisjoint(group)]
                yield [self._prepared(each, edits.get(each), reviews.get(each)) for each in actions if each in ready]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _prepared(self, decided: Action, edit: Edit | Failure | None, pending: Future[Review] | None) -> Prepared:
        try:
            review = pending.result() if pending else None
        except (Stopped, RateLimited, GitError):
            raise
        except Exception as error:  # One chart must not keep the others from their pull requests.
            log.debug("The review failed:", exc_info=True)
            return Prepared(decided, Failure(f"its review failed: {sentence_for(error)}"))
        action = as_its_repairs_need(decided, review, self._situation)
        return Prepared(action, edit if pushing([action]) else None, review)

    def _review(self, action: Open | Rebuild | Describe, edit: Edit | Failure) -> Review:
        self._job.checkpoint.stop_if_asked()
        branch, record = action.proposal.branch, action.record
        limit = description_limit(action.proposal, self._remote.base, self._remote.forge.body_limit)
        layout = Layout(limit, earlier=record.review_to_keep if record else "", how_to_repair=_HOW_TO_REPAIR)
        is_ticked = record is not None and wants_repair(record.request.body)
        versions = edit if isinstance(edit, Edit) else NO_EDIT
        description, repairs = self._reviews.review(self._changes[branch], layout, versions, apply_all=is_ticked)
        has_offer = any(not patch.applied and not patch.obstacle for patch in repairs.patches)
        box: RepairBox = "ticked" if is_ticked else "empty" if has_offer else ""
        return Review(description, self._inputs.hashes[branch], repairs_hash(repairs.applied), box, repairs.edit)

    def publish(self, work: Sequence[Prepared]) -> list[Effect]:
        coming = foresee(work, self._situation).values() if self._dry_run else self._publisher.publish(work)
        effects = []
        for effect in coming:
            effects.append(effect)
            self._job.report.results.append(effect.result)  # One by one, as the next may fail.
        return effects

    def set_statuses(self, effects: Sequence[Effect]) -> None:
        """Ours get one too, as branch protection may require it of every pull request."""
        for _, record, result in effects if self._rules.review_pull_requests else ():
            if not record or not record.marker or not result.is_open or result.done == "failed":
                continue
            name, found = record.request.branch, record.marker
            head = self._publisher.pushed.get(name)
            branch = Branch(head, found.edits, found.repairs) if head else self._situation.branches.get(name)
            if branch:
                self._job.checkpoint.stop_if_asked()
                with reporting(self._job, record.request):
                    self._pushed.set_status(record, branch)

    def merge(self, effects: Sequence[Effect]) -> list[Result]:
        """The final result of each effect."""
        merger = Merger(
            forge=self._remote.forge,
            git=self._remote.clone.git,
            base_commit=self._remote.commit,
            situation=self._situation,
            rules=self._rules,
            effects=effects,
            checkpoint=self._job.checkpoint,
            ledger=self._ledger,
            dry_run=self._dry_run,
        )
        results = self._job.report.results
        for effect, final in merger.results():
            results[results.index(effect.result)] = final
        return results

    def sum_up(self, effects: Sequence[Effect]) -> None:
        """Have the report say what blocks each open pull request, and where the merges have left the pins."""
        report = self._job.report
        report.results[:] = with_blockers(report.results, list(self._as_published(effects)), self._situation)
        merged = {result.number for result in report.results if result.done == "merged"}
        proposals = [effect.action.proposal for effect in effects if effect.result.number in merged]
        if proposals and not self._dry_run:
            moves = {move.pin: move for proposal in filter(None, proposals) for move in proposal.moves}
            outcomes = [each.after(moves[each.pin]) if each.pin in moves else each for each in self._situation.outcomes]
            report.pins = summaries(outcomes, self._rules, report.name)

    def ask_for_checks(self, effects: Sequence[Effect], *, of_all: bool) -> None:
        """Or only of those that Slack hears of, unless they are new. The dashboard would change with every check."""
        tells_slack = self._job.workspace.session.config.slack and not self._dry_run
        told = [each for each in effects if tells_slack and each.result.is_news and each.result.done != "opened"]
        records = list(self._as_published(effects if of_all else told))
        self._job.report.results[:] = with_checks(self._job.report.results, records, self._remote.forge)

    def _as_published(self, effects: Sequence[Effect]) -> Iterator[Record]:
        """With the commits and labels that this run has given them."""
        for action, record, result in effects:
            if record:
                request = record.request
                head = self._publisher.pushed.get(request.branch, request.head)
                is_labelled = result.done in ("opened", "updated", "described")
                labels = (
                    (*request.labels, *action.proposal.labels) if is_labelled and action.proposal else request.labels
                )
                yield record._replace(request=replace(request, head=head, labels=labels))

    def tidy_up(self, actions: Sequence[Action], results: Sequence[Result]) -> None:
        """Delete the spent branches, and write the dashboard."""
        if self._dry_run:
            return
        report = self._job.report
        self._job.checkpoint.stop_if_asked()
        self._publisher.delete_spent_branches(actions, results)
        if self._dashboard and not self._rules.types_left_out:  # It would lose their lines, and the ticks on them.
            self._job.checkpoint.stop_if_asked()
            is_private = self._remote.info.private
            searches = [
                each.warning(reader_is_private=is_private) for each in self._job.workspace.discovery.empty_searches
            ]
            with self._job.workspace.session.state.turn(f"the dashboard of {self._remote.info.clone_url}"):
                self._dashboard.write(report, [*report.warnings, *searches], self._situation)
