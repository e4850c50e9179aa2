"""The exit codes of every command."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import NoReturn

from updatebot.model.moves import Outcome
from updatebot.model.places import Problem

FAILED = 1
WRONG_USAGE = 2
FLAGGED = 3


def exit_with(*, failed: bool, flagged: bool = False) -> NoReturn:
    if failed:
        sys.exit(FAILED)
    sys.exit(FLAGGED if flagged else 0)


def has_failed(outcomes: Sequence[Outcome], problems: Sequence[Problem], *, strict: bool) -> bool:
    return any(outcome.failure for outcome in outcomes) or (strict and bool(problems))
