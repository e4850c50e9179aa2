"""The details of versions that have been fetched, and how planning asks for more."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from updatebot.model.packages import Details, DetailsQuery, Failure, Package, VersionDetails
from updatebot.model.pins import Pin


class Unknown(Exception):
    """A look-up that the decision needs has failed."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Pending(Exception):
    """The decision needs details that have not been fetched yet."""

    def __init__(self, queries: Sequence[DetailsQuery]) -> None:
        self.queries = queries


def require(
    details: Details, needed: Sequence[DetailsQuery], likely: Iterable[DetailsQuery] = ()
) -> list[VersionDetails]:
    """Raises `Unknown`, or `Pending`. That also asks for what is `likely` to be needed next, to save a round."""
    if any(query not in details for query in needed):
        raise Pending([query for query in (*needed, *likely) if query not in details])
    found = []
    for query in needed:
        answer = details[query]
        if isinstance(answer, Failure):
            raise Unknown(answer)
        found.append(answer)
    return found


def digest_of(details: Details, spellings: Mapping[Package, str], pin: Pin) -> str:
    """Empty if the pin has the digest of one platform, and this version lacks that platform."""
    beside = (pin.version, pin.pinned_digest) if pin.digest and pin.type == "image" else None
    queries = [DetailsQuery(package, tag, digest_only=True, beside=beside) for package, tag in spellings.items()]
    digests = {each.digest for each in require(details, queries)}
    if len(digests) > 1:
        raise Unknown(Failure("its sources give different digests for one tag"))
    return digests.pop()
