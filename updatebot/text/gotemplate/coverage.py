"""Find the branches that no environment takes, as a version in one is a pin all the same."""

from __future__ import annotations

import re
from collections.abc import Iterator

from updatebot.text.gotemplate.syntax import Arm, Choice, Statement

_MAY_HOLD_A_PIN = re.compile(r"(?i)version|chart|revision|\d\.\d|\.ya?ml|\burl\b")
_MAX_PASSES = 32


class Coverage:
    """Records the branches taken and, during `detours`, steers every choice towards one that was not."""

    def __init__(self) -> None:
        # Keyed by id; holding the objects keeps the ids unique.
        self._choices: dict[int, tuple[Choice, str]] = {}
        self._taken: dict[int, Arm] = {}
        self._new_text_in: dict[int, bool] = {}
        self._taken_before: frozenset[int] | None = None

    def detours(self) -> Iterator[None]:
        """Yield once for each further rendering that can reach new text."""
        for _ in range(_MAX_PASSES):
            self._taken_before = frozenset(self._taken)
            self._new_text_in = {}
            if not any(
                id(arm) not in self._taken and _MAY_HOLD_A_PIN.search(source, arm.start, arm.end)
                for choice, source in self._choices.values()
                for arm in choice.arms
            ):
                break
            yield
            if len(self._taken) == len(self._taken_before):
                break
        self._taken_before = None

    def forced(self, choice: Choice, source: str) -> Arm | None:
        """The arm to take whatever the conditions say, if this rendering is a detour."""
        self._choices[id(choice)] = (choice, source)
        if self._taken_before is None:
            return None
        return next(filter(self._has_new_text, choice.arms), None)

    def took(self, arm: Arm) -> None:
        self._taken[id(arm)] = arm

    def _has_new_text(self, arm: Arm) -> bool:
        assert self._taken_before is not None
        if id(arm) not in self._new_text_in:
            is_untaken = id(arm) not in self._taken_before
            self._new_text_in[id(arm)] = is_untaken or any(map(self._holds_new_text, arm.body))
        return self._new_text_in[id(arm)]

    def _holds_new_text(self, statement: Statement) -> bool:
        return isinstance(statement, Choice) and any(map(self._has_new_text, statement.arms))
