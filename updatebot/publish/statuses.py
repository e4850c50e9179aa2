"""Our commit status: what a review comes to, for a branch protection rule to go by."""

from __future__ import annotations

from collections.abc import Iterable

from updatebot.forges.protocol import CommitStatus, PullRequest, RepositoryClient
from updatebot.model.reviews import LACKS_FILES, LACKS_HELM, VERDICTS
from updatebot.stored.marker import Marker
from updatebot.stored.review_comment import STATUS_NAME, ReviewMark

_SHORT_COMMIT = 12
_GRAVEST_FIRST = ("failure", "pending", "success")


def status_for(review: Marker | ReviewMark) -> CommitStatus:
    """It fails only on "breaks". It does not pass while nobody can tell, and there is something to do about that."""
    verdict = VERDICTS[review.verdict].capitalize()
    if review.verdict == "breaks":
        return CommitStatus(STATUS_NAME, "failure", verdict)
    if LACKS_FILES in review.lacks:
        return CommitStatus(STATUS_NAME, "pending", "A file cannot be read")
    if LACKS_HELM in review.lacks:
        return CommitStatus(STATUS_NAME, "pending", "Not rendered, as updatebot has no helm")
    if review.retry:
        return CommitStatus(STATUS_NAME, "pending", "Not finished, for an outage or a time limit")
    return CommitStatus(STATUS_NAME, "success", verdict if review.complete else f"{verdict} in what was checked")


def no_change_since(merge_base: str) -> CommitStatus:
    """Such a pull request gets no comment, so this is the only record that it was compared."""
    return CommitStatus(STATUS_NAME, "success", f"No Helm release changes since {merge_base[:_SHORT_COMMIT]}")


def gravest(statuses: Iterable[CommitStatus]) -> CommitStatus:
    return min(statuses, key=lambda each: _GRAVEST_FIRST.index(each.state))


def keep_status(forge: RepositoryClient, request: PullRequest, status: CommitStatus) -> None:
    if forge.status(request, status.name) != status:
        forge.set_status(request, status)
