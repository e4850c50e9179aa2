"""What has failed, gathered by its cause, so that one outage is told once."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from updatebot.model.packages import Failure
from updatebot.support.wording import a_few

_ORIGIN = re.compile(r"\w+://[^/\s]+")
_PATH = re.compile(rf"({_ORIGIN.pattern}|(?<!\S))/\S*")


class Trouble(NamedTuple):
    repository: str
    subject: str  # What the state knows it by, so rewording one would tell Slack of it again.
    name: str  # Of the chart or the pull request, for people. Empty for the whole repository.
    failure: Failure

    @property
    def cause(self) -> str:
        """The same for all that one server fails in one way, or in any way that may pass."""
        reason = self.failure.reason
        if self.failure.transient and (origin := _ORIGIN.search(reason)):
            return origin[0]
        return reason if self.failure.is_missing else _PATH.sub(r"\1", reason)


class Outage(NamedTuple):
    """Troubles with one cause. The first one's reason stands for all."""

    troubles: Sequence[Trouble]

    @property
    def reason(self) -> str:
        return self.troubles[0].failure.reason

    @property
    def names(self) -> str:
        return a_few(each.name for each in self.troubles)

    @property
    def repositories(self) -> str:
        return a_few(each.repository for each in self.troubles)

    def __str__(self) -> str:
        text = f"{self.repositories}: {self.reason}" if self.repositories else self.reason
        return f"{text} (for {self.names})" if self.names else text


def outages(troubles: Iterable[Trouble]) -> list[Outage]:
    by_cause: dict[str, list[Trouble]] = defaultdict(list)
    for trouble in troubles:
        by_cause[trouble.cause].append(trouble)
    return [Outage(each) for each in by_cause.values()]
