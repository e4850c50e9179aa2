"""Find the branches that no environment takes, as a version in one is a pin all the same."""

from __future__ import annotations

import re
from collections.abc import Iterator

from updatebot.documents.gotemplate.syntax import Branch, Choice, Statement

_MAY_HOLD_A_PIN = re.compile(r"(?i)version|chart|revision|\d\.\d|\.ya?ml|\burl\b")
_MAX_PASSES = 32


class Coverage:
    """Records the branches taken and, during `detours`, steers every choice towards one that was not."""

    def __init__(self) -> None:
        # Keyed by id; holding the objects keeps the ids unique.
        self._choices: dict[int, tuple[Choice, str]] = {}
        self._taken: dict[int, Branch] = {}
        self._open: dict[int, bool] = {}
        self._taken_before: frozenset[int] | None = None

    def detours(self) -> Iterator[None]:
        """Yield once for each further rendering that can reach new text."""
        for _ in range(_MAX_PASSES):
            self._taken_before, self._open = frozenset(self._taken), {}
            if not any(
                id(branch) not in self._taken and _MAY_HOLD_A_PIN.search(source, branch.start, branch.end)
                for choice, source in self._choices.values()
                for branch in choice.branches
            ):
                break
            yield
            if len(self._taken) == len(self._taken_before):
                break
        self._taken_before = None

    def forced(self, choice: Choice, source: str) -> Branch | None:
        self._choices[id(choice)] = (choice, source)
        if self._taken_before is None:
            return None
        return next(filter(self._has_new_text, choice.branches), None)

    def took(self, branch: Branch) -> None:
        self._taken[id(branch)] = branch

    def _has_new_text(self, branch: Branch) -> bool:
        assert self._taken_before is not None
        if id(branch) not in self._open:
            self._open[id(branch)] = id(branch) not in self._taken_before or any(map(self._leads_on, branch.body))
        return self._open[id(branch)]

    def _leads_on(self, statement: Statement) -> bool:
        return isinstance(statement, Choice) and any(map(self._has_new_text, statement.branches))
