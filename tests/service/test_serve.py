"""`updatebot serve` in a process of its own."""

import json
import re
import signal

import httpx
import pytest

from tests.lab.manifests import flux
from tests.lab.tools import eventually, free_port


@pytest.fixture
def serving(on_disk, bot, charts):
    """Start the command, and give a client for it."""
    charts.publish("web", "1.0.0", "1.1.0")
    on_disk.push(flux(charts.repo, web="1.0.0"))
    bot.config |= {"listen": f":{free_port()}", "schedule": {"cron": "0 0 29 2 *"}}
    processes = []

    def start(*arguments):
        process = bot.start("serve", *arguments)
        processes.append(process)
        assert "Listening on http://127.0.0.1:" in process.stderr.readline()
        return process, httpx.Client(base_url=f"http://127.0.0.1{bot.config['listen']}", trust_env=False)

    yield start
    for process in processes:
        process.kill()


def metrics(client):
    rows = (line.rpartition(" ") for line in client.get("/metrics").text.splitlines() if not line.startswith("#"))
    return {name.removeprefix("updatebot_"): float(value) for name, _, value in rows}


def runs(client):
    return sum(value for name, value in metrics(client).items() if name.startswith("runs_total"))


def test_what_a_run_has_merged_is_current_on_the_page_and_in_the_metrics(serving, on_disk, bot):
    on_disk.push({".updatebot.yaml": "{automerge: minor, automerge_without_checks: true}"})
    bot.run()
    _, client = serving("--run-now")
    eventually(lambda: runs(client))
    html = client.get("/").text
    assert on_disk.titles() == []
    assert "1.1.0 · current" in html
    assert "is:outdated" not in html
    assert metrics(client)[f'outdated_pins{{repository="{on_disk.name}"}}'] == 0


def test_it_runs_reports_and_stops_cleanly(serving, on_disk):
    process, client = serving("--run-now", "--log-format", "json")
    eventually(lambda: runs(client))
    found = metrics(client)
    label = f'{{repository="{on_disk.name}"}}'
    assert found[f"outdated_pins{label}"] == 1
    assert found[f"open_pull_requests{label}"] == 1
    assert found[f"failures{label}"] == 0
    assert found["last_success_timestamp_seconds"] > 0
    assert found["run_duration_seconds"] > 0
    assert client.get("/healthz").status_code == 200
    assert client.post("/run").status_code == 404
    assert "web.yaml" in client.get("/").text
    process.send_signal(signal.SIGTERM)
    messages = [json.loads(line)["message"] for line in process.stderr]
    assert process.wait() == 0
    assert messages[-1] == "Stopped"
    assert any("opened: Update web" in each for each in messages)


def test_requests_need_the_secret_and_a_burst_collapses(serving, bot, charts):
    bot.env["TRIGGER"] = "planted-trigger"
    bot.config["trigger_secret_env"] = "TRIGGER"
    gate = charts.hold("/stable/index")
    process, client = serving()
    assert client.post("/run", headers={"Authorization": "Bearer guess"}).status_code == 401
    client.headers["Authorization"] = "Bearer planted-trigger"
    client.post("/run")
    eventually(lambda: charts.requests)
    assert [client.post("/run").status_code for _ in range(20)] == [202] * 20
    assert len(charts.requests) == 1  # No run overlaps the one that waits.
    gate.set()
    eventually(lambda: runs(client) == 2)
    process.terminate()
    log = process.stderr.read()
    assert log.count("The run is done") == 2
    assert "instances" not in log  # APScheduler warns of each request that it drops.


def test_the_configuration_is_read_again_and_a_bad_edit_keeps_the_last_good_one(serving, bot, on_disk):
    bot.env["TRIGGER"] = "planted-trigger"
    bot.config["trigger_secret_env"] = "TRIGGER"
    _, client = serving()

    def run_with(policy):
        before = runs(client)
        bot.config["policy"] = policy
        bot.write_config()
        client.post("/run", headers={"Authorization": "Bearer planted-trigger"})
        eventually(lambda: runs(client) == before + 1)

    run_with({"max_open": 0})
    assert metrics(client)["config_valid"] == 1
    assert on_disk.titles() == []

    run_with({"typo": 1})
    assert metrics(client)["config_valid"] == 0
    assert on_disk.titles() == []


def test_sigterm_during_a_run_ends_it_before_the_next_write(serving, charts, on_disk):
    gate = charts.hold("/stable/index")
    process, _ = serving("--run-now")
    eventually(lambda: charts.requests)
    process.terminate()
    gate.set()
    assert process.wait(30) == 0
    assert list(on_disk.branches()) == ["main"]


@pytest.mark.parametrize("zone", ["", "Asia/Tokyo", "XYZ-3", "No/Where", ":/absent"])
def test_the_machines_time_zone_does_not_matter_and_only_our_own_log_is_heard(serving, bot, zone):
    bot.env["TZ"] = zone
    process, client = serving("--run-now", "--verbose", "--log-format", "json")
    eventually(lambda: runs(client))
    process.terminate()
    messages = [json.loads(line)["message"] for line in process.stderr]
    assert re.fullmatch(r"The next run is at \d+-02-29T00:00:00\+00:00", messages[0])
    assert [message for message in messages if re.search(r"\b(job|scheduler|wakeup)\b", message, re.I)] == []
    assert process.wait() == 0
