"""The hidden comments of the dashboard issue: its signature, and what each checkbox stands for."""

from __future__ import annotations

import re
from enum import StrEnum
from typing import NamedTuple

DASHBOARD_SIGNATURE = "<!-- updatebot:dashboard:1 -->"


class Command(StrEnum):
    APPROVE = "approve"  # For an `approval_id`.
    REBUILD = "retry"  # For the number of an open pull request.
    OFFER_AGAIN = "again"  # For the number of one that was rejected.
    OPEN_NOW = "open"  # For a `waiting_id`.


_TICKED = re.compile(rf"^[-*] \[[xX]\] <!-- ({'|'.join(Command)}):(\w+) -->", re.M)


class Checkbox(NamedTuple):
    command: Command
    subject: str

    def line(self, text: str, *, ticked: bool) -> str:
        return f"- [{'x' if ticked else ' '}] <!-- {self.command}:{self.subject} -->{text}"


def ticked_in(body: str) -> frozenset[Checkbox]:
    return frozenset(Checkbox(Command(command), subject) for command, subject in _TICKED.findall(body))
