"""Today's command takes over the repository, the local forge and the state just as a recorded release left them.

Most pull requests there are open, among them a promotion, an approved major, and one with a person's commit. One was
merged, one declined, and one closed by updatebot. Another major waits for approval, and Slack has been told of a
failing look-up.
"""

import base64
import contextlib
import json
import sqlite3
import zlib
from typing import NamedTuple

import pytest

from tests.lab.tools import commit, git, tool
from tests.stored import scenario

pytestmark = pytest.mark.lab


class Snapshot(NamedTuple):
    refs: str
    files: dict
    headers: dict
    markers: dict
    dashboard_boxes: list
    sightings: list
    slack_messages: list


class Upgrade(NamedTuple):
    before: Snapshot
    first_actions: dict
    after_first_run: Snapshot
    second_actions: dict
    after_second_run: Snapshot


def snapshot(lab):
    pages = sorted(lab.forge.glob("[0-9]*.md"))
    with contextlib.closing(sqlite3.connect(lab.database)) as db:
        sightings = db.execute("SELECT location, version, seen FROM sightings ORDER BY 1, 2").fetchall()
    return Snapshot(
        refs=git(lab.repo, "show-ref"),
        files={path.name: path.read_text() for path in lab.forge.glob("*.md")},
        headers={path.name: scenario.header_of(path) for path in pages},
        markers={path.name: scenario.marker_of(path)["fields"] for path in pages},
        dashboard_boxes=scenario.hidden_comments(lab.forge / "dashboard.md"),
        sightings=sightings,
        slack_messages=list(lab.slack.messages),
    )


def run(lab):
    """What it did, by title."""
    (repository,) = lab.run()["output"]["repositories"]
    assert repository["error"] is None
    return {each["title"]: each["action"] for each in repository["pull_requests"]}


@contextlib.contextmanager
def installation(release, folder):
    tool("helm")
    with scenario.lab_in(folder) as lab:
        scenario.restore_installation(lab, scenario.SAMPLES / release / "installation")
        yield lab


@pytest.fixture(scope="module", params=scenario.RELEASES)
def upgrade(request, tmp_path_factory):
    with installation(request.param, tmp_path_factory.mktemp("upgrade")) as lab:
        before = snapshot(lab)
        first_actions = run(lab)
        after_first_run = snapshot(lab)
        second_actions = run(lab)
        return Upgrade(before, first_actions, after_first_run, second_actions, snapshot(lab))


def test_it_knows_each_open_pull_request(upgrade):
    open_titles = {header["title"] for header in upgrade.before.headers.values() if header["state"] == "open"}
    assert set(upgrade.first_actions) == open_titles


def test_it_leaves_only_the_branch_that_a_person_committed_to(upgrade):
    others = {
        title: action for title, action in upgrade.first_actions.items() if action not in ("unchanged", "described")
    }
    assert others == {"Update db to ^1.0.0 (1.5.0)": "left"}


def test_it_pushes_nothing(upgrade):
    assert upgrade.after_first_run.refs == upgrade.before.refs


def test_it_opens_closes_labels_and_comments_on_nothing(upgrade):
    assert upgrade.after_first_run.headers == upgrade.before.headers


def test_it_reviews_the_branch_that_a_person_committed_to_as_it_stands(upgrade):
    (name,) = (name for name in upgrade.before.markers if "-db-" in name)
    persons_edit = "+  replicas: '3'"
    assert persons_edit not in upgrade.before.files[name]
    assert persons_edit in upgrade.after_first_run.files[name]
    (recorded,), (today,) = upgrade.before.markers[name]["offers"], upgrade.after_first_run.markers[name]["offers"]
    assert recorded.items() <= today.items()


def test_it_rewrites_no_other_description_but_of_a_promotion_or_an_incomplete_review(upgrade):
    """Since 3745d78, a promotion has a section of its own, and a marker says if its review lacked helm."""
    markers = upgrade.before.markers
    rewritten = {name for name in markers if upgrade.after_first_run.files[name] != upgrade.before.files[name]}
    may_change = {name for name, marker in markers.items() if "-web-prod-" in name or not marker["complete"]}
    assert {name for name in rewritten if "-db-" not in name} <= may_change


def test_it_keeps_the_checkboxes_of_the_dashboard(upgrade):
    assert upgrade.after_first_run.dashboard_boxes == upgrade.before.dashboard_boxes


def test_it_keeps_the_first_sightings(upgrade):
    assert upgrade.after_first_run.sightings == upgrade.before.sightings


def test_it_tells_slack_nothing(upgrade):
    assert upgrade.after_first_run.slack_messages == []


def test_a_second_run_changes_nothing(upgrade):
    assert upgrade.after_second_run == upgrade.after_first_run


def test_a_second_run_reports_no_work(upgrade):
    assert set(upgrade.second_actions.values()) == {"unchanged", "left"}


@pytest.fixture(scope="module", params=scenario.RELEASES)
def ticked(request, tmp_path_factory):
    """The boxes were ticked before the upgrade."""
    with installation(request.param, tmp_path_factory.mktemp("ticked")) as lab:
        scenario.tick(lab, "approve", "`ingress`")
        scenario.tick(lab, "again", "Update web to 2.0.0")
        return run(lab), lab.slack.texts


def test_it_obeys_ticks_on_the_old_dashboard(ticked):
    actions, _ = ticked
    opened = {title for title, action in actions.items() if action == "opened"}
    assert opened == {"Update ingress to 2.0.x (2.0.0)", "Update web to 2.0.0 in staging"}


def test_it_tells_slack_what_is_new(ticked):
    """So the silence in the other test is not that of a Slack which cannot be reached."""
    _, texts = ticked
    assert "Update web to 2.0.0 in staging" in "\n".join(texts)


DNS_IN_TERRAFORM = """
resource "helm_release" "dns" {
  repository = "http://127.0.0.1:1/stable"
  chart      = "dns"
  version    = "1.0.0"
}
"""


def change_marker(page, **fields):
    changed = scenario.marker_of(page)["fields"] | fields
    packed = base64.b64encode(zlib.compress(json.dumps(changed).encode())).decode()
    page.write_text(scenario.MARKER.sub(f"<!-- updatebot:1 {packed} -->", page.read_text()))


@pytest.mark.parametrize("release", scenario.RELEASES)
def test_a_pin_or_a_verdict_that_only_today_is_found_is_neither_pushed_nor_announced(release, tmp_path):
    with installation(release, tmp_path) as lab:
        commit(lab.repo, {"terraform/main.tf": DNS_IN_TERRAFORM})
        change_marker(lab.page("dns"), verdict="breaks", inputs="other values")
        refs = git(lab.repo, "show-ref")
        for _ in range(2):
            (repository,) = lab.run()["output"]["repositories"]
        (dns,) = (each for each in repository["pull_requests"] if "dns" in each["title"])
        assert dns["verdict"] == "clear"
        assert dns["reason"] == "the pins in terraform/main.tf follow once it is merged or rebuilt"
        assert git(lab.repo, "show-ref") == refs
        assert lab.slack.messages == []

        scenario.replace(lab.page("dns"), "- [ ] <!-- updatebot:rebuild", "- [x] <!-- updatebot:rebuild")
        lab.run()
        assert "terraform/main.tf" in git(lab.repo, "diff", "--name-only", f"main...{dns['branch']}")
