"""Which version a pin is offered, and what a held pin says."""

import sqlite3
from datetime import UTC, datetime, timedelta

import pytest

from tests.lab.manifests import flux, flux_kustomization, helmfile, oci_repository, release, source
from tests.lab.tools import lay_out
from updatebot.config.policy import Policy
from updatebot.model.history import History
from updatebot.model.packages import DetailsQuery, VersionDetails
from updatebot.plan.grouping import propose
from updatebot.plan.planner import plan
from updatebot.scan.checkout import Checkout

URL = "https://charts.invalid"
OCI = "oci://registry.invalid/charts"
FRIDAY_NOON = datetime(2026, 3, 6, 12, tzinfo=UTC)


@pytest.fixture
def planned(repo):
    """The outcomes and proposals for some files, when every chart has these versions."""

    def planned(files, versions, policy=""):
        checkout = Checkout.of_folder(lay_out(repo, files | {".updatebot.yaml": policy}), Policy())
        pins = checkout.scan().pins
        listings = {package: tuple(versions.split()) for pin in pins for package in pin.packages}
        details = {
            DetailsQuery(package, version, manifest_only=True): VersionDetails(version)
            for package, listed in listings.items()
            for version in listed
        }
        outcomes = plan(pins, listings, details, checkout.rules, History(), FRIDAY_NOON).outcomes
        return outcomes, propose(outcomes, checkout.rules, "main")

    return planned


@pytest.mark.parametrize(
    ("url", "pinned", "versions", "policy", "expected"),
    [
        (URL, "1.9.0", "1.9.0 1.10.0 1.11 latest 2024.01.31 2.0.0-rc.1", "", "1.10.0"),
        (URL, "2.0.0", "1.0.0 v2.0.0 2.0.0+b2", "", "current"),
        (URL, "v1.0.0", "1.1.0", "", "v1.1.0"),
        (OCI, "1.0.0", "v1.1.0", "", "v1.1.0"),
        (OCI, "1.0.0", "1.1.0_b1", "", "1.1.0+b1"),
        (OCI, "1.x", "1.0.0 v2.0.0", "", "current"),
        (URL, "2.0.0-rc.1", "2.0.0-rc.2 2.1.0-rc.1", "", "2.0.0-rc.2"),
        (URL, "1.0.0", "1.0.0 1.1.0-rc.1", "prereleases: true", "1.1.0-rc.1"),
        (URL, "4.11.x", "4.11.0 4.11.3", "", "current"),
        (URL, "4.11.x", "4.11.0 4.12.1", "", "4.12.x"),
        (URL, "^1.2.0", "1.2.0 2.1.0", "range_strategy: widen", "^1.2.0 || ^2.1.0"),
        (URL, "^1.2.0", "1.2.0 1.4.0", "range_strategy: pin", "1.4.0"),
        (URL, "1.0.x", "1.0.0 1.1.0 1.1.1", "allowed: <=1.1.0", "held: 1.1.1 is outside <=1.1.0"),
        (URL, "1.0.0", "1.0.1 1.1.0 2.0.0", "level: patch", "1.0.1"),
        (URL, "0.1.0", "0.2.0 1.0.0", "level: minor", "0.2.0"),
        (URL, "1.0.0", "2.0.0", "rules: [{name: slow, level: minor}]", "held: the rule 'slow' allows only minor"),
        (URL, "1.0.0", "2.0.0", "rules: [{level: patch}, {match: {chart: 'w*'}, level: major}]", "2.0.0"),
        (URL, "1.0.0", "1.1.0 2.0.0", "rules: [{match: {level: major}, ignore: true}]", "1.1.0"),
        (URL, "1.0.0", "1.1.0", "ignore_paths: [web.yaml]", "skipped: ignore_paths"),
        (URL, "1.0.0", "1.1.0", "windows: '* 9-16 * * 1-5'", "1.1.0"),
        (
            URL,
            "1.0.0",
            "1.1.0",
            "{windows: '* 9-16 * * 1-5', timezone: Asia/Tokyo}",
            "held: until 2026-03-09 00:00 UTC",
        ),
        (URL, "1.0.0", "latest", "", "failed: no three-part version"),
    ],
)
def test_the_target_obeys_the_rules_for_versions_and_the_policy(planned, url, pinned, versions, policy, expected):
    (outcome,), _ = planned(flux(url, web=pinned), versions, policy)
    status, _, words = expected.partition(": ")
    assert (outcome.target or outcome.status) == status
    assert words in (outcome.reason or "")


@pytest.mark.parametrize(
    ("match", "ignored"),
    [
        ("{chart: ['*', '!db']}", ["web"]),
        ("{registry: 'oci://*'}", ["db"]),
        ("{registry: 'charts.invalid'}", ["web"]),
        ("{path: 'clusters/prod/**'}", ["web"]),
        ("{kind: helmfile}", ["db"]),
        ("{kind: flux/HelmRelease, chart: db}", []),
        ("{environment: 'pr*'}", ["web"]),
        ("{chart: '/^d/'}", ["db"]),
        ("{package: 'registry.invalid/**'}", ["db"]),
        ("{package: ['registry.invalid/*', '{WEB,db}']}", ["web"]),
        ("{file: 'clusters/prod/**'}", []),
        ("{file: '!*.yaml'}", ["web"]),
    ],
)
def test_a_rule_matches_on_every_key_that_it_gives(planned, match, ignored):
    files = {
        "apps/web.yaml": source(URL) + release("web", "1.0.0"),
        "clusters/prod/apps.yaml": flux_kustomization("apps", "./apps"),
        "helmfile.yaml": f"releases: [{{name: db, chart: '{OCI}/db', version: 1.0.0}}]",
    }
    outcomes, _ = planned(files, "1.1.0", f"rules: [{{match: {match}, ignore: true}}]")
    assert [each.pin.uses[0].chart for each in outcomes if each.status == "skipped"] == ignored


def test_a_shared_pin_moves_only_to_what_all_its_charts_have(repo, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0", "1.2.0").publish("db", "1.0.0", "1.1.0")
    releases = "releases:\n- {name: a, chart: main/web, version: &v 1.0.0}\n- {name: b, chart: main/db, version: *v}"
    bot("update", lay_out(repo, {"helmfile.yaml": helmfile(charts.repo, releases)}))
    pin = bot.check(repo)["web"]
    assert pin["version"] == "1.1.0"
    assert pin["status"] == "held"
    assert "db, which has no 1.2.0" in pin["reason"]
    assert bot("check", repo, "--exit-code").returncode == 0
    charts.publish("db", "1.2.0")
    assert bot("check", repo, "--exit-code", code=3).stderr.strip() == "1 pin: 1 outdated (see --all)"


def test_declared_environments_each_get_a_pull_request(planned):
    files = {f"{name}/all.yaml": source(URL) + release("web", "1.0.0") for name in ("staging", "prod", "lab")}
    policy = "environments: {staging: {paths: staging/}, prod: {paths: prod/}}"
    _, proposals = planned(files, "1.1.0", policy)
    assert sorted(each.title for each in proposals) == [
        f"Update web to 1.1.0{where}" for where in ("", " in prod", " in staging")
    ]


@pytest.mark.parametrize(
    ("old", "new", "level", "is_forbidden"),
    [("1.0.0", "1.0.1", "patch", False), ("1.0.0", "1.1.0", "patch", True), ("0.1.0", "0.2.0", "minor", True)],
)
def test_automerge_goes_only_up_to_its_level(planned, old, new, level, is_forbidden):
    _, (proposal,) = planned(flux(URL, web=old), new, f"automerge: {level}")
    assert proposal.automerge
    assert bool(proposal.forbidden) == is_forbidden


def test_a_digest_is_added_on_request(repo, bot, charts):
    charts.publish("web", "1.0.0")
    lay_out(repo, {"web.yaml": oci_repository(f"{charts.oci}/web", tag="1.0.0"), ".updatebot.yaml": "pin_digest: true"})
    bot("update", repo)
    expected = oci_repository(f"{charts.oci}/web", tag="1.0.0", digest=charts.digest("web", "1.0.0"))
    assert (repo / "web.yaml").read_text() == expected
    assert bot.check(repo)["web"]["status"] == "current"


def test_so_is_one_to_a_second_object_of_the_same_name(repo, bot, charts):
    charts.publish("web", "1.0.0")
    twice = oci_repository(f"{charts.oci}/web", tag="1.0.0") * 2
    lay_out(
        repo,
        {"web.yaml": twice.replace("namespace: apps", "namespace: shop", 1), ".updatebot.yaml": "pin_digest: true"},
    )
    bot("update", repo)
    assert (repo / "web.yaml").read_text().count(charts.digest("web", "1.0.0")) == 2


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


@pytest.mark.parametrize("where", ["repo", "oci"])
def test_the_newest_version_that_is_old_enough_is_offered(repo, bot, charts, where):
    charts.publish("web", "1.0.0").publish("web", "1.1.0", created=days_ago(5))
    charts.publish("web", "1.2.0", created=days_ago(1))
    lay_out(repo, flux(getattr(charts, where), web="1.0.0") | {".updatebot.yaml": "min_age: 3d"})
    bot("update", repo)
    pin = bot.check(repo)["web"]
    assert pin["version"] == "1.1.0"
    assert pin["status"] == "held"
    in_two_days = datetime.now(UTC).date() + timedelta(days=2)
    assert f"min_age of .updatebot.yaml until {in_two_days}" in pin["reason"]


@pytest.mark.parametrize("created", ["0001-01-01T00:00:00Z", "", days_ago(-400)], ids=["zero", "missing", "future"])
def test_without_a_plausible_date_age_runs_from_the_first_sighting(repo, bot, charts, created):
    charts.publish("web", "1.1.0", created=created)
    lay_out(repo, flux(charts.oci, web="1.0.0") | {".updatebot.yaml": "min_age: 3d"})
    assert "needs the state folder" in bot.check(repo)["web"]["reason"]
    with sqlite3.connect(bot.folder / "state/state.db") as state:
        state.execute("UPDATE sightings SET seen = seen - 4 * 86400")
    assert bot.check(repo)["web"]["target"] == "1.1.0"


def test_a_proposed_version_stays_old_enough_when_its_date_is_reset_and_the_state_lost(on_disk, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    on_disk.push(flux(charts.repo, web="1.0.0") | {".updatebot.yaml": "min_age: 3d"})
    assert bot.run() == ["opened"]
    charts.publish("web", "1.1.0", created=days_ago(0))
    bot.forget()
    assert bot.run() == ["unchanged"]


def test_max_new_spreads_the_openings_over_runs(on_disk, bot, charts):
    charts.publish("a", "1.0.0", "1.1.0").publish("b", "1.0.0", "1.1.0")
    on_disk.push(flux(charts.repo, a="1.0.0", b="1.0.0") | {".updatebot.yaml": "max_new: 1"})
    assert bot.run() == ["opened", "waiting"]
    assert bot.run() == ["opened", "unchanged"]


def test_pull_requests_go_to_the_base_branch_of_the_policy(on_github, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    on_github.push({".updatebot.yaml": "base_branch: live"})
    on_github.push(flux(charts.repo, web="1.0.0"), "live")
    assert bot.run() == ["opened"]
    assert on_github.pull().base == "live"


def test_the_dashboard_keeps_an_approval_through_a_closed_window_and_asks_again_for_the_next_major(
    on_disk, bot, charts
):
    charts.publish("web", "1.0.0", "2.0.0")
    policy = "dashboard: true\napproval: true\n"
    on_disk.push(flux(charts.repo, web="1.0.0") | {".updatebot.yaml": policy + "windows: '* * 29 2 *'"})
    bot.run()
    on_disk.tick(on_disk.issues()[0], "approve")
    assert bot.run() == []
    assert "[x]" in on_disk.issues()[0].body
    on_disk.push({".updatebot.yaml": policy})
    assert bot.run() == ["opened"]
    charts.publish("web", "3.0.0")
    assert bot.run() == ["unchanged"]
    assert on_disk.titles() == ["Update web to 2.0.0"]
    (dashboard,) = on_disk.issues()
    assert "to `3.0.0`" in dashboard.body
    assert "[x]" not in dashboard.body


def test_the_box_to_offer_again_stays_when_another_hold_comes_first(on_disk, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    on_disk.push(flux(charts.repo, web="1.0.0") | {".updatebot.yaml": "{dashboard: true, level: minor}"})
    bot.run()
    on_disk.change(on_disk.pull(), state="closed")
    charts.publish("web", "2.0.0")
    bot.run()
    assert "<!-- again:1 -->" in on_disk.issues()[0].body
