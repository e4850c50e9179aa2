"""How many pull requests a run opens, and which wait."""

from dataclasses import replace

import pytest

from tests.lab.plans import WEB, outcomes, pin, pull_request, rules
from updatebot.plan.grouping import propose
from updatebot.publish.actions import Close, Keep, Open, Wait
from updatebot.publish.records import Record
from updatebot.publish.room import within_limits


def opening(chart):
    pinned = pin(package=replace(WEB, name=chart))
    (proposal,) = propose(outcomes([pinned], "1.1.0", rules()), rules(), "main")
    return Open(proposal, proposal.branch, push=True)


OPENINGS = {chart: opening(chart) for chart in "abc"}
OURS = Record(pull_request(), marker=None)
KEPT = Keep(opening("kept").proposal, OURS)
CLOSED = Close(OURS, "the pin is gone")


@pytest.mark.parametrize(
    ("limits", "others", "security", "opened", "reason"),
    [
        ({"max_open": 3}, [], "", "abc", None),
        ({"max_open": 2}, [], "", "ab", "max_open is 2"),
        ({"max_open": 2}, [KEPT], "", "a", "max_open is 2"),
        ({"max_open": 2}, [CLOSED], "", "ab", "max_open is 2"),
        ({"max_open": 1}, [KEPT, KEPT], "", "", "max_open is 1"),
        ({"max_open": 3, "max_new": 1}, [KEPT], "", "a", "max_new is 1"),
        ({"max_open": 2}, [], "c", "ac", "max_open is 2"),
        ({"max_open": 1}, [KEPT], "bc", "bc", "max_open is 1"),
    ],
)
def test_what_does_not_fit_waits_but_for_a_security_update(limits, others, security, opened, reason):
    security_updates = [OPENINGS[chart] for chart in security]
    actions = within_limits([*others, *OPENINGS.values()], rules(**limits), security_updates)
    assert [action for action in actions if isinstance(action, Open)] == [OPENINGS[chart] for chart in opened]
    waits = [action for action in actions if isinstance(action, Wait)]
    assert [wait.reason for wait in waits] == [reason] * (len(OPENINGS) - len(opened))
