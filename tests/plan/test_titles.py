"""Titles tell pull requests apart."""

from dataclasses import replace

import pytest

from tests.lab.plans import WEB, outcomes, pin, rules
from updatebot.model.history import OpenOffers
from updatebot.plan.grouping import propose

MIRROR = replace(WEB, registry="https://mirror.invalid")
DB = replace(WEB, name="db")
PLAIN = "Update web to 2.1.0"


def proposals(pins, open_titles=None, **policy):
    given = rules(**policy)
    return propose(outcomes(pins, "1.0.0 2.0.0 2.1.0", given), given, "main", OpenOffers(titles=open_titles or {}))


@pytest.mark.parametrize(
    ("pins", "policy", "titles"),
    [
        ([pin("2.0.0"), pin("2.0.0", package=DB)], {}, {PLAIN, "Update db to 2.1.0"}),
        (
            [pin("2.0.0"), pin("2.0.0", "x", package=MIRROR), pin("2.0.0", package=DB)],
            {},
            {f"{PLAIN} (at charts.invalid)", f"{PLAIN} (at mirror.invalid)", "Update db to 2.1.0"},
        ),
        ([pin("1.0.0", "a"), pin("2.0.0", "b")], {}, {f"{PLAIN} (from 1.0.0)", f"{PLAIN} (from 2.0.0)"}),
        (
            [pin("1.0.0", "a"), pin("2.0.0", "b"), pin("2.0.0", "c", package=MIRROR)],
            {},
            {
                f"{PLAIN} (at charts.invalid; from 1.0.0)",
                f"{PLAIN} (at charts.invalid; from 2.0.0)",
                f"{PLAIN} (at mirror.invalid)",
            },
        ),
        ([pin("2.0.0"), pin("2.0.0", package=DB)], {"title": "Bump"}, {"Bump (web)", "Bump (db)"}),
        ([pin("2.0.0"), pin("2.0.0", package=DB)], {"title": "x" * 300}, {"x" * 234 + " (web)", "x" * 235 + " (db)"}),
    ],
)
def test_only_titles_that_collide_change(pins, policy, titles):
    assert {each.title for each in proposals(pins, **policy)} == titles


def test_the_commit_message_stays():
    assert {each.commit_message for each in proposals([pin("1.0.0", "a"), pin("2.0.0", "b")])} == {PLAIN}


@pytest.mark.parametrize(
    ("was", "now"),
    [
        (f"{PLAIN} (from 2.0.0)", f"{PLAIN} (from 2.0.0)"),
        (f"WIP: {PLAIN} (at charts.invalid; from 2.0.0)", f"{PLAIN} (at charts.invalid; from 2.0.0)"),
        (f"{PLAIN} (from 1.0.0)", PLAIN),
        (f"{PLAIN} (ask first)", PLAIN),
        ("Update web to 2.0.5 (from 2.0.0)", PLAIN),
    ],
)
def test_an_open_pull_request_keeps_true_brackets_once_its_twin_is_gone(was, now):
    (first,) = proposals([pin("2.0.0")])
    (later,) = proposals([pin("2.0.0")], {first.branch: was})
    assert later.title == now


def test_an_outage_of_one_registry_changes_no_other_title():
    pins = [pin("1.0.0", "a"), pin("2.0.0", "b"), pin("2.0.0", "c", package=MIRROR)]
    before = {each.branch: each.title for each in proposals(pins)}
    assert {each.branch: each.title for each in proposals(pins[:2], before)}.items() < before.items()
