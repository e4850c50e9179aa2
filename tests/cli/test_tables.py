"""What people read for a hundred pins, with one chart used thirty times and a registry down."""

import pytest

from tests.lab.charts import IGNORING, reading
from tests.lab.manifests import release, source
from tests.lab.tools import free_port, lay_out

FOLDER = "clusters/production/europe-west/platform/observability/applications/releases"


@pytest.fixture
def large(on_github, bot, charts):
    charts.publish("app-template", "3.0.0", "3.1.0", "4.0.0").publish("young", "1.0.0", "1.0.1")
    charts.publish("shop", "1.0.0", files=reading("size")).publish("shop", "1.0.1", files=IGNORING)
    files = {
        "sources.yaml": source(charts.repo) + source(f"oci://127.0.0.1:{free_port()}/x", "down", insecure=True),
        "shop.yaml": release("shop", "1.0.0", values={"size": 3}),
        "young.yaml": release("young", "1.0.0"),
        ".updatebot.yaml": "{max_open: 2, dashboard: true, rules: [{match: {chart: young}, min_age: 9999d}]}",
    }
    for number in range(30):
        files[f"{FOLDER}/app{number}.yaml"] = release("app-template", "3.0.0", f"app{number}")
    for number in range(32):
        files[f"{FOLDER}/gone{number}.yaml"] = release(f"gone{number:02}", "1.0.0", source="down")
    for number in range(36):
        charts.publish(f"fine{number}", "1.0.0")
        files[f"{FOLDER}/fine{number}.yaml"] = release(f"fine{number}", "1.0.0")
    on_github.push(files)
    bot.env["COLUMNS"] = "80"
    return on_github


def lines_of(ran):
    lines = (ran.stdout + ran.stderr).splitlines()
    assert [line for line in lines if len(line) > 80] == []
    return lines


def test_check_has_a_line_for_each_update_and_tells_of_the_outage_once(large, bot):
    lines = lines_of(bot("check", large.clone, code=1))
    assert lines[:4] == [
        "CHART         VERSION  TARGET  LEVEL  PLACES  SMALLER STEP",
        "app-template  3.0.0    4.0.0   major  30      3.1.0",
        "shop          1.0.0    1.0.1   patch  1",
        "young         1.0.0    1.0.1   held   1",
    ]
    assert lines[4].startswith("    1.0.1 is younger than the min_age")
    assert [line for line in lines if line.startswith("failed")] == [
        "failed: 32 pins (gone00, gone01, gone10 and 29 more):"
    ]
    assert lines[-1] == "100 pins: 31 outdated, 1 held, 36 current, 32 failed (see --all)"
    assert len(lines) <= 11


@pytest.mark.parametrize(("command", "code"), [("scan", 0), ("check", 1), ("report", 1)])
def test_current_pins_and_each_place_come_with_a_flag(large, bot, command, code):
    brief, full = ("\n".join(lines_of(bot(command, large.clone, *flags, code=code))) for flags in ((), ("--all",)))
    assert (brief.count(".yaml:"), full.count(".yaml:")) == (0, 100)
    assert ("fine35" in brief, "fine35" in full) == (command == "scan", True)


def test_run_slack_and_the_dashboard_each_tell_of_the_outage_once(large, bot, slack):
    lines = lines_of(bot("run", code=1))
    green, red = (f"{large.double.url}/acme/gitops/pull/{large.pull(name).number}" for name in ("app-template", "shop"))
    assert lines[:5] == [
        "ACTION  VERDICT  TITLE",
        "opened  clear    Update app-template to 3.1.0",
        f"    3.0.0 → 3.1.0, minor, 30 places {green}",
        "opened  breaks   Update shop to 1.0.1",
        f"    1.0.0 → 1.0.1, patch, 1 place {red}",
    ]
    assert sum(line.startswith("error") for line in lines) == 1
    finding = "breaks: We set `size`, which the old chart used and the new one ignores. No render has proven a repair."
    (text,) = slack.texts
    assert text.splitlines()[:7] == [
        "Chart updates: 2 opened, 1 failing",
        "*acme/gitops* · ready to merge",
        f"🟢 Opened <{green}|Update app-template to 3.1.0> · 3.0.0 → 3.1.0 · no findings",
        "*acme/gitops*",
        f"🔴 Opened <{red}|Update shop to 1.0.1> · 1.0.0 → 1.0.1 · {finding}",
        "_Waiting for room: 1 more._",
        "*Failures*",
    ]
    assert len(text.splitlines()) == 8
    (dashboard,) = large.issues()
    assert (dashboard.body.count("cannot be reached"), dashboard.body.count("/gone")) == (1, 33)
    assert f"🔴 [Update shop to 1.0.1]({red}) · breaks: We set" in dashboard.body


def test_a_run_that_changes_nothing_lists_its_pull_requests_only_with_a_flag(large, bot):
    bot.run(code=1)
    brief, full = (bot("run", *flags, code=1).stdout for flags in ((), ("--all",)))
    assert brief == "waiting: “Update app-template to 4.0.0”: max_open is 2\n"
    assert full.count("Update ") == 3


@pytest.mark.parametrize(("command", "code"), [("scan", 0), ("check", 1)])
def test_an_explanation_fits_too(large, bot, command, code):
    ran = bot(command, large.clone, "--explain", "--chart", "gone00", code=code)
    assert "gone0.yaml" in "".join(lines_of(ran))


def test_check_does_not_pass_over_a_pin_that_it_cannot_trace(repo, bot):
    shown = bot("check", lay_out(repo, {"web.yaml": release("web", "1.0.0")})).stdout
    assert shown == "skipped: 1 pin (web) could not be traced, and may be outdated\n"
