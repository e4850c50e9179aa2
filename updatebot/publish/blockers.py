"""Why a person should not merge an open pull request now, whatever its review says."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from updatebot.forges.errors import ForgeError
from updatebot.forges.protocol import UNREADABLE, PullRequest, RepositoryClient
from updatebot.model.needs import Needs
from updatebot.model.results import Readiness, Result
from updatebot.publish import automerge
from updatebot.publish.actions import Cause
from updatebot.publish.records import Record
from updatebot.publish.situation import Situation
from updatebot.publish.untouchable import COMMITTED_TO, is_unlisted, why_untouchable


def with_blockers(results: Sequence[Result], records: Sequence[Record], situation: Situation) -> list[Result]:
    """By what is known without asking the forge more. `records` are the pull requests as they now stand."""
    by_number = {record.request.number: record for record in records}
    pins = {number: situation.pins_of(record.marker) for number, record in by_number.items() if record.marker}
    needs = Needs({each.number: pins[each.number] for each in results if each.is_open and each.number in pins})
    merged = [each.number for each in results if each.done == "merged" and each.number in pins]

    def blockers(result: Result, record: Record) -> Iterator[str]:
        own_pins = pins.get(record.request.number, set())
        if result.done == "failed":
            yield result.reason
        if result.done not in ("opened", "updated"):  # Or the situation is that of an earlier commit.
            yield from _in_situation(record, situation)
        for number in merged:
            if not own_pins.isdisjoint(pins[number]):
                yield f"it must be rebuilt after the merge of “{by_number[number].request.title}”"
        yield from map(str, automerge.in_request(record.request.labels, draft=record.request.draft))
        for number in needs.of(own_pins):
            yield f"it needs “{by_number[number].request.title}” merged first"
        yield from (str(each) for each in result.obstacles if each.from_the_forge)

    return [
        replace(each, blockers=tuple(blockers(each, by_number[each.number])))
        if each.is_open and each.number in by_number
        else each
        for each in results
    ]


def _in_situation(record: Record, situation: Situation) -> Iterator[str]:
    leave = why_untouchable(record, situation)
    branch = situation.branches.get(record.request.branch)
    offers = situation.offers_in(record.marker) if record.marker else []
    if leave and leave.cause is not Cause.PAUSED:  # A window or an approval keeps only us from it.
        yield leave.reason
    elif gone := [offer.new for offer, outcome in offers if is_unlisted(offer, outcome, situation.listings)]:
        yield f"{gone[0]} is no longer published"
    elif branch and branch.touched:
        yield COMMITTED_TO
    elif record.marker and not leave and not any(outcome.moves for _, outcome in offers):
        yield "its update is no longer offered"
    if branch and branch.conflicts:
        yield "it conflicts with its base branch"
    elif branch and branch.stranded:
        yield "it would bring back commits that its base branch has dropped"


def with_checks(results: Sequence[Result], records: Sequence[Record], forge: RepositoryClient) -> list[Result]:
    """Checks and reviewers cost requests, so only those that would pass for mergeable are asked about."""
    requests = {record.request.number: record.request for record in records}

    def asked(result: Result) -> Result:
        if result.number not in requests or not result.is_open or result.readiness > Readiness.PARTLY_CHECKED:
            return result
        return replace(result, blockers=_at_the_forge(requests[result.number], forge))

    return list(map(asked, results))


def _at_the_forge(request: PullRequest, forge: RepositoryClient) -> tuple[str, ...]:
    try:
        checks, objectors = list(forge.checks(request)), list(forge.objectors(request))
    except ForgeError as error:
        return (f"its checks cannot be read: {error}",)
    may_have_checks = any(check.state == UNREADABLE for check in checks)
    obstacles = (*automerge.in_checks(checks, needs_checks=may_have_checks), *automerge.in_reviews(objectors, ()))
    return tuple(map(str, obstacles))
