"""What keeps a pull request from being automerged, as pure functions: the list in docs/policy.md."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from updatebot.forges.protocol import HARMLESS, UNREADABLE, CommitStatus, PullRequest
from updatebot.model.proposals import Link, Obstacle, Proposal
from updatebot.model.reviews import LACKS_HELM, LACKS_NOTES
from updatebot.stored.marker import Marker, wants_rebuild
from updatebot.stored.review_comment import JOB_NAME, STATUS_NAME
from updatebot.support.markdown import escape, fit, link
from updatebot.support.wording import listed

NOTE_BYTES = 2000

_DO_NOT_MERGE = re.compile(r"(?i)\b(do[ _-]not|don'?t)[ _-]merge\b")
_BY_HAND = "merge it by hand"
_NEXT_RUN = "nothing; the next run tries again"
_FOR_A_CHECK = {
    "action_required": "approve the run, or do what the check asks",
    **dict.fromkeys(("cancelled", "canceled"), "run the cancelled one again"),
}

JUST_CHANGED = Obstacle("it has only just been opened or changed", "nothing; a later run merges it if all is well")
REPAIRED = Obstacle("it has a commit that repairs values", f"read that, and {_BY_HAND}")
QUEUED = Obstacle("it is in the merge queue", "nothing; the queue merges it if its checks pass")
UNDECIDED = Obstacle("the forge has not yet worked out whether it can be merged", _NEXT_RUN)
CAUGHT_UP = Obstacle("its branch has just been brought up to date with the base", JUST_CHANGED.remedy)
BEHIND = Obstacle("its branch is behind the base", "nothing; each run brings one branch up to date")


def in_proposal(proposal: Proposal, marker: Marker) -> Iterator[Obstacle]:
    """The rules and the review."""
    yield from proposal.forbidden
    if marker.verdict != "clear":
        yield Obstacle("the review has findings", f"deal with them, and {_BY_HAND}")
    if LACKS_HELM in marker.lacks:
        yield Obstacle("not every review check could run without helm", "put helm 3.16 or later on updatebot's PATH")
    elif marker.retry:
        yield Obstacle("not every review check could run, for an outage or a time limit", _NEXT_RUN)
    elif not marker.complete:
        yield Obstacle("not every review check could run", f"check what is listed as not checked, and {_BY_HAND}")
    if LACKS_NOTES in marker.lacks:
        remedy = "nothing if that passes; else give the forge that has them a token, or leave it out of allowed_hosts"
        yield Obstacle("the release notes could not be fetched, and may announce a breaking change", remedy)


def in_request(labels: Iterable[str], *, draft: bool) -> Iterator[Obstacle]:
    """What a person, or a rule, has put on the pull request itself."""
    if draft:
        yield Obstacle("it is a draft", "mark it as ready")
    if label := stopping_label(labels):
        yield Obstacle(f"it has the label {label}", "remove the label")


def stopping_label(labels: Iterable[str]) -> str | None:
    return next(filter(_DO_NOT_MERGE.search, labels), None)


def in_changes(before: PullRequest, now: PullRequest, head: str) -> Iterator[Obstacle]:
    """What has happened since the run began. `head` is the commit that was found to be ours."""
    if now.state != "open" or now.head != head or now.base != before.base or wants_rebuild(now.body):
        yield Obstacle("it has just been changed by someone", _NEXT_RUN)


def in_reviews(objectors: Sequence[str], earlier: Sequence[Link]) -> Iterator[Obstacle]:
    """`earlier` are the pull requests with an objection that we closed, and whose update this one has."""
    if objectors:
        reason = f"changes were requested by {listed(objectors, 5)}"
        yield Obstacle(reason, "get their approval, or dismiss the request", from_the_forge=True)
    if earlier:
        yield Obstacle("someone objected to this update in", f"lift the objection there, or {_BY_HAND}", tuple(earlier))


def in_history(by_others: Sequence[Link]) -> Iterator[Obstacle]:
    """After a change of account we no longer believe the old markers, and would merge what was declined or reverted."""
    if by_others:
        reason = "it may have been declined or reverted, as another account offered it in"
        yield Obstacle(reason, f"close it, or {_BY_HAND}", tuple(by_others))


def in_order(needed: Sequence[Link], just_merged: Sequence[Link]) -> Iterator[Obstacle]:
    """The updates of the releases that it depends on."""
    if needed:
        yield Obstacle("a release that it needs goes first, in", "merge or close that", tuple(needed))
    if just_merged:
        yield Obstacle("a release that it needs was updated only in this run, by", _NEXT_RUN, tuple(just_merged))


def in_checks(checks: Sequence[CommitStatus], *, needs_checks: bool) -> Iterator[Obstacle]:
    """Skipped checks do not spoil green, and do not make it. Nor does our own review, which has tested nothing."""
    passed = {check.name for check in checks if check.state == "success"} - {STATUS_NAME, JOB_NAME}
    if bad := [check for check in checks if check.state not in (*HARMLESS, UNREADABLE)]:
        names = sorted({f"{check.name}: {check.state}" if check.name else check.state for check in bad})
        remedies = sorted({_FOR_A_CHECK.get(check.state, "wait for them, or mend what fails") for check in bad})
        yield Obstacle(f"its checks are not green ({listed(names, 5)})", "; ".join(remedies), from_the_forge=True)
    elif needs_checks and not passed and any(check.state == UNREADABLE for check in checks):
        remedy = "let it read them or the workflow runs, or use an App"
        yield Obstacle("the token may not read its checks", remedy)
    elif needs_checks and not passed:
        yield Obstacle("it has no checks", "run a check on this branch, or set automerge_without_checks")


def overtaken(by: Sequence[Link]) -> Obstacle:
    return Obstacle("it must be rebuilt after the merge of", "nothing; the next run does that", tuple(by))


def refused(reason: str) -> Obstacle:
    return Obstacle(f"the forge does not allow it: {reason}", f"see to that, or {_BY_HAND}", from_the_forge=True)


def as_markdown(obstacle: Obstacle) -> str:
    links = listed([link(each.title, each.url) for each in obstacle.requests], 5)
    reason = f"{escape(obstacle.reason)} {links}".rstrip().removesuffix(".")
    return f"{reason}. *To do:* {escape(obstacle.remedy)}."


def note_for(obstacles: Sequence[Obstacle]) -> str:
    """What the pull request says."""
    if not obstacles:
        return ""
    lines = "\n".join(f"- {as_markdown(obstacle)}" for obstacle in obstacles)
    return "".join(fit([f"**Not automerged, because:**\n\n{lines}"], NOTE_BYTES - 100))
