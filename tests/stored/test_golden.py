"""Today's command prints and stores all that each recorded release did. It may add keys, and columns at the end."""

import json

import pytest

from tests.lab.tools import tool
from tests.stored import scenario

pytestmark = [pytest.mark.lab, pytest.mark.parametrize("release", scenario.RELEASES)]

STORED = ["branches", "commits", "headers", "markers", "hidden-comments", "state"]

# Results of a recorded release that were wrong, by the end of their difference's line.
CORRECTED = (
    # web 2.0.0 drops the key `legacy`, which no template ever read.
    "/reviews/0/verdict was 'breaks', and is 'look'",
    "/reviews/8/verdict was 'breaks', and is 'look'",
    "/pull_requests/8/verdict was 'breaks', and is 'look'",
    "-web-staging-v2-4fc00a1b.md/fields/verdict was 'breaks', and is 'look'",
    """-web-staging-v2-4fc00a1b.md/labels was '["upgrade: breaks"]', and is '["upgrade: look"]'""",
    # Its one unknown value is only printed.
    "/reviews/4/complete was False, and is True",
    "-monitoring-stack-staging-bf8c73d6.md/fields/complete was False, and is True",
    # A helmfile deploys the umbrella charts/shop in both.
    "/pins/3/environments was [], and is ['prod', 'staging']",
    "/pins/4/environments was [], and is ['prod', 'staging']",
    "'charts/shop/Chart.yaml'], and is ['charts/shop/Chart.lock', 'charts/shop/Chart.yaml', "
    "'platform/helmfile.yaml.gotmpl']",
    "-db-a3289e27.md/fields/inputs was '05962059c63e6466', and is 'a23ddea73ac0ab85'",
    "-queue-2e29d4ab.md/fields/inputs was '196088b97a910f3f', and is '3b5b1c5bb74214dd'",
)
UMBRELLA = "charts/shop/Chart.yaml"
WITH_A_PERSONS_COMMIT = "0002-db-a3289e27.md"


@pytest.fixture(scope="module")
def folder_commands(tmp_path_factory):
    with scenario.lab_in(tmp_path_factory.mktemp("folder")) as lab:
        return scenario.play_folder_commands(lab)


@pytest.fixture(scope="module")
def reviews(tmp_path_factory):
    tool("helm")
    with scenario.lab_in(tmp_path_factory.mktemp("reviews")) as lab:
        return scenario.play_reviews(lab)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    tool("helm")
    with scenario.lab_in(tmp_path_factory.mktemp("runs")) as lab:
        return scenario.play_runs(lab)


def sample(release, name):
    recorded = json.loads((scenario.SAMPLES / release / f"{name}.json").read_text())
    if name.endswith("-csv"):
        header, *rows = recorded["output"]
        corrected = by_environment([dict(zip(header, row, strict=True)) for row in rows])
        recorded["output"] = [header, *(list(row.values()) for row in corrected)]
    elif name.startswith("report"):
        recorded["output"]["charts"] = list(by_environment(recorded["output"]["charts"]))
    elif name == "second-markers":
        # Once a person has committed, this hash is of the branch's commits, which differ each time it is played.
        del recorded[WITH_A_PERSONS_COMMIT]["fields"]["inputs"]
    return recorded


def by_environment(rows):
    """The same correction in a report, which has a row for each environment."""
    for row in rows:
        if row["file"] == UMBRELLA:
            yield from (row | {"environment": name} for name in ("prod", "staging"))
        else:
            yield row


def differences(recorded, today, place=""):
    """A line for each recorded value that is gone or has changed. Keys that only `today` has do not count.

    Nor do the words of a description, which are for people.
    """
    found = []
    if isinstance(recorded, dict) and isinstance(today, dict):
        for key, value in recorded.items():
            if key in today:
                found += differences(value, today[key], f"{place}/{key}")
            else:
                found.append(f"{place}/{key} is gone")
    elif isinstance(recorded, list) and isinstance(today, list) and len(recorded) == len(today):
        for number, value in enumerate(recorded):
            found += differences(value, today[number], f"{place}/{number}")
    elif place.endswith("/description") and isinstance(today, str):
        pass
    elif type(recorded) is not type(today) or recorded != today:  # To Python, true equals 1.
        found.append(f"{place} was {recorded!r}, and is {today!r}")
    return [line for line in found if not line.endswith(CORRECTED)]


def without_added_columns(today, recorded):
    width = len(recorded["output"][0])
    return today | {"output": [row[:width] for row in today["output"]]}


@pytest.mark.parametrize("name", ["scan", "check", "report", "update-dry-run", "update"])
def test_the_json_of_a_command_on_a_folder(release, name, folder_commands):
    assert differences(sample(release, name), folder_commands[name]) == []


def test_the_lines_that_update_writes(release, folder_commands):
    assert folder_commands["update-edits"] == sample(release, "update-edits")


@pytest.mark.parametrize("name", ["schema-keys", "policy-schema-keys"])
def test_the_keys_in_the_schema_of_the_configuration(release, name, folder_commands):
    assert differences(sample(release, name), folder_commands[name]) == []


def test_the_csv_of_a_report_on_a_folder(release, folder_commands):
    recorded = sample(release, "report-csv")
    assert without_added_columns(folder_commands["report-csv"], recorded) == recorded


@pytest.mark.parametrize("name", ["review", "review-base"])
def test_the_json_of_a_review(release, name, reviews):
    assert differences(sample(release, name), reviews[name]) == []


@pytest.mark.parametrize("name", ["run-dry-run", "first-run", "second-run", "report-local"])
def test_the_json_of_a_command_on_a_forge(release, name, runs):
    assert differences(sample(release, name), runs[name]) == []


def test_the_csv_of_a_report_on_a_forge(release, runs):
    recorded = sample(release, "report-local-csv")
    assert without_added_columns(runs["report-local-csv"], recorded) == recorded


@pytest.mark.parametrize("what", STORED)
def test_what_a_first_run_stores(release, what, runs):
    name = f"first-{what}"
    assert differences(sample(release, name), runs[name]) == []


@pytest.mark.parametrize("what", STORED)
def test_what_a_run_stores_after_a_person_has_acted(release, what, runs):
    name = f"second-{what}"
    assert differences(sample(release, name), runs[name]) == []
