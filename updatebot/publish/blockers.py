"""Why a person should not merge an open pull request now, whatever its review says."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from updatebot.forges.errors import ForgeError
from updatebot.forges.protocol import PullRequest, RepositoryClient
from updatebot.model.needs import Needs
from updatebot.model.results import Readiness, Result
from updatebot.publish import automerge
from updatebot.publish.actions import Cause
from updatebot.publish.records import Record
from updatebot.publish.situation import Situation
from updatebot.publish.untouchable import why_untouchable

_NO_HARM = (Cause.PERSON, Cause.PAUSED)  # These keep only us from it.


def with_blockers(results: Sequence[Result], records: Sequence[Record], situation: Situation) -> list[Result]:
    """By what is known without asking the forge more. `records` are the pull requests as they now stand."""
    still_open = {result.number for result in results if result.is_open}
    by_number = {record.request.number: record for record in records if record.request.number in still_open}
    pins = {number: situation.pins_of(record.marker) for number, record in by_number.items() if record.marker}
    needs = Needs(pins)

    def blockers(result: Result, record: Record) -> Iterator[str]:
        request = record.request
        if result.done == "failed":
            yield result.reason
        is_new_commit = result.done in ("opened", "updated")
        if not is_new_commit and (leave := why_untouchable(record, situation)) and leave.cause not in _NO_HARM:
            yield leave.reason
        if not is_new_commit and (branch := situation.branches.get(request.branch)) and branch.conflicts:
            yield "it conflicts with its base branch"
        yield from in_request(request)
        for number in needs.of(pins.get(request.number, set())):
            yield f"it needs “{by_number[number].request.title}” merged first"
        yield from (str(each) for each in result.obstacles if each.from_the_forge)

    return [
        replace(each, blockers=tuple(blockers(each, by_number[each.number]))) if each.number in by_number else each
        for each in results
    ]


def in_request(request: PullRequest) -> tuple[str, ...]:
    return tuple(map(str, automerge.in_request(request.labels, draft=request.draft)))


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
    obstacles = (*automerge.in_checks(checks, needs_checks=False), *automerge.in_reviews(objectors, earlier=()))
    return tuple(map(str, obstacles))
