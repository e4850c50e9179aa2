"""Versions that only look newer: a tag that is no chart, and a build with a commit hash."""

import json
from datetime import timedelta

import pytest

from tests.lab.charts import sha256
from tests.lab.manifests import flux
from tests.lab.plans import NOW, WEB, offer, pin, rules
from tests.lab.tools import lay_out
from updatebot.model.history import History
from updatebot.model.packages import Package, VersionDetails
from updatebot.plan.planner import plan
from updatebot.sources.oci.source import OciRegistry

TAGGED = Package(OciRegistry.kind, "oci://registry.invalid/charts", "web")


def planned(pinned, published, history=None):
    """The outcome, and the versions that were asked about. `published` has the details of each."""
    listings = {pinned.packages[0]: tuple(published)}
    details = {}
    while (result := plan([pinned], listings, details, rules(), history or History(), NOW)).queries:
        details |= {each: VersionDetails(each.version, **published[each.version]) for each in result.queries}
    return result.outcomes[0], {each.version for each in details}


def dated(**days_ago):
    return {
        name.replace("_", "-").replace("v", "0.0.0-", 1): {"created": None if days is None else NOW - timedelta(days)}
        for name, days in days_ago.items()
    }


@pytest.mark.parametrize(
    ("published", "expected"),
    [
        (dated(vbbbbbb1=5, vffffff1=9), "current"),
        (dated(vbbbbbb1=5, vffffff1=4, vaaaaaa1=3, vcccccc1=9), "0.0.0-aaaaaa1"),
        (dated(vbbbbbb1=5, v1234567=1), "0.0.0-1234567"),
        (dated(vbbbbbb1=None, vffffff1=1), "held"),
        (dated(vbbbbbb1=5, vffffff1=None), "held"),
        (dated(vbbbbbb1=5, vffffff1=5), "held"),
        (dated(vffffff1=1), "held"),
        (dated(vbbbbbb1=5, vffffff1=1) | {"0.0.1": {}}, "0.0.1"),
    ],
)
def test_a_commit_hash_moves_only_to_a_build_that_was_published_later(published, expected):
    outcome, _ = planned(pin("0.0.0-bbbbbb1"), published)
    assert (outcome.target or outcome.status) == expected


def test_a_counter_before_the_hash_gives_an_order():
    outcome, asked = planned(pin("1.0.0-9.gfffffff"), {"1.0.0-9.gfffffff": {}, "1.0.0-10.gaaaaaaa": {}})
    assert (outcome.target, asked) == ("1.0.0-10.gaaaaaaa", set())


def test_a_build_that_we_have_moved_on_from_is_not_taken_for_reverted():
    merged = History((offer(pin("0.0.0-cccccc1"), "0.0.0-ffffff1", "merged"),))
    outcome, _ = planned(pin("0.0.0-bbbbbb1"), dated(vffffff1=9, vbbbbbb1=5, vdddddd1=1), merged)
    assert [(move.new.text, move.reverted) for move in outcome.moves] == [("0.0.0-dddddd1", "")]


def test_a_reverted_build_is_not_offered_again():
    merged = History((offer(pin("0.0.0-bbbbbb1"), "0.0.0-aaaaaa1", "merged"),))
    outcome, _ = planned(pin("0.0.0-bbbbbb1"), dated(vbbbbbb1=5, vaaaaaa1=1), merged)
    assert "reverted" in outcome.reason


def test_too_many_builds_in_a_registry_cost_no_pulls():
    published = {f"0.0.0-abcde{number:02}": {} for number in range(40)}
    outcome, asked = planned(pin("0.0.0-abcde00", package=TAGGED), published)
    assert (outcome.status, asked) == ("held", set())


CHART, OTHER = {}, {"is_chart": False}


@pytest.mark.parametrize(
    ("package", "published", "expected", "asked"),
    [
        (TAGGED, {"1.0.0": CHART, "1.1.0": CHART, "1.2.0": CHART}, "1.2.0", {"1.2.0"}),
        (TAGGED, {"1.0.0": CHART}, "current", set()),
        (TAGGED, {"1.0.0": CHART, "1.1.0": CHART, "1.2.0": OTHER}, "1.1.0", {"1.0.0", "1.1.0", "1.2.0"}),
        (TAGGED, {"1.0.0": CHART, "2.0.0": OTHER}, "current", {"1.0.0", "2.0.0"}),
        (TAGGED, {"1.0.0": OTHER, "1.1.0": OTHER}, "1.1.0", {"1.0.0", "1.1.0"}),
        (WEB, {"1.0.0": CHART, "1.1.0": CHART}, "1.1.0", set()),
    ],
)
def test_only_a_target_is_asked_whether_it_is_a_chart(package, published, expected, asked):
    outcome, versions = planned(pin(package=package), published)
    assert (outcome.target or outcome.status, versions) == (expected, asked)


def test_an_image_under_a_charts_name_is_passed_over_and_pulled_once(repo, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    index = json.dumps({"schemaVersion": 2, "manifests": []}).encode()
    charts.manifests["web"]["1.9.0"] = charts.blobs[sha256(index)] = index
    lay_out(repo, flux(charts.oci, web="1.0.0"))
    assert bot.check(repo)["web"]["target"] == "1.1.0"
    charts.requests.clear()
    assert bot.check(repo)["web"]["target"] == "1.1.0"
    assert {each.method for each in charts.requests if "/manifests/" in each.path} == {"HEAD"}
