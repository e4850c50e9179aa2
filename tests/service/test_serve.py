import json
import signal
import threading
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.lab.manifests import flux
from tests.lab.tools import eventually, free_port
from updatebot.config.load import load_config
from updatebot.service import loop, web
from updatebot.service.schedule import next_time


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0 6 * * 1-5", "2026-01-09T07:00Z", "2026-01-12T05:00Z"),  # From a Friday to Monday.
        ("0 6 * * 7", "2026-01-09T07:00Z", "2026-01-11T05:00Z"),
        ("0 9 13 * fri", "2026-01-01T00:00Z", "2026-01-02T08:00Z"),  # Either day will do.
        ("30 2 * * *", "2026-03-28T12:00Z", "2026-03-29T01:00Z"),  # Spring has no 02:30.
        ("30 2 * * *", "2026-10-25T00:30Z", "2026-10-26T01:30Z"),  # Autumn has two.
        ("30 2 * * *", "2026-10-25T01:10Z", "2026-10-26T01:30Z"),
    ],
)
def test_the_schedule_has_crons_meaning(cron, after, expected):
    assert next_time(cron, "Europe/Paris", datetime.fromisoformat(after)) == datetime.fromisoformat(expected)


@pytest.fixture
def serving(on_disk, bot, charts):
    """Start the command, and give a client for it."""
    charts.publish("web", "1.0.0", "1.1.0")
    on_disk.push(flux(charts.repo, web="1.0.0"))
    bot.config |= {"listen": f":{free_port()}", "schedule": {"cron": "0 0 29 2 *"}}
    processes = []

    def start(*arguments):
        processes.append(process := bot.start("serve", *arguments))
        assert "Listening on http://127.0.0.1:" in process.stderr.readline()
        return process, httpx.Client(base_url=f"http://127.0.0.1{bot.config['listen']}", trust_env=False)

    yield start
    for process in processes:
        process.kill()


def metrics(client):
    rows = (line.rpartition(" ") for line in client.get("/metrics").text.splitlines() if line[0] != "#")
    return {name.removeprefix("updatebot_"): float(value) for name, _, value in rows}


def runs(client):
    return sum(value for name, value in metrics(client).items() if name.startswith("runs_total"))


def test_it_runs_reports_and_stops_cleanly(serving, on_disk):
    process, client = serving("--run-now", "--log-format", "json")
    eventually(lambda: runs(client))
    found, label = metrics(client), f'{{repository="{on_disk.name}"}}'
    assert [found[name + label] for name in ("outdated_pins", "open_pull_requests", "failures")] == [1, 1, 0]
    assert found["last_success_timestamp_seconds"] > 0 < found["run_duration_seconds"]
    assert (client.get("/healthz").status_code, client.post("/run").status_code) == (200, 404)
    assert "web.yaml" in client.get("/").text
    process.send_signal(signal.SIGTERM)
    messages = [json.loads(line)["message"] for line in process.stderr]
    assert process.wait() == 0 and messages[-1] == "Stopped" and any("opened: Update web" in each for each in messages)


def test_requests_need_the_secret_and_a_burst_collapses(serving, bot, charts):
    bot.env["TRIGGER"], bot.config["trigger_secret_env"] = "planted-trigger", "TRIGGER"
    gate = threading.Event()
    charts.faults["/stable/index"] = lambda request, _: gate.wait(60) and charts.answer(request)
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
    assert process.stderr.read().count("The run is done") == 2


def test_the_configuration_is_read_again_and_a_bad_edit_keeps_the_last_good_one(serving, bot, on_disk):
    bot.env["TRIGGER"], bot.config["trigger_secret_env"] = "planted-trigger", "TRIGGER"
    _, client = serving()
    for number, (edit, valid) in enumerate([({"policy": {"max_open": 0}}, 1), ({"policy": {"typo": 1}}, 0)], 1):
        bot.config |= edit
        bot.write_config()
        client.post("/run", headers={"Authorization": "Bearer planted-trigger"})
        eventually(lambda: runs(client) == number)  # noqa: B023
        assert (metrics(client)["config_valid"], on_disk.titles()) == (valid, [])


def test_sigterm_during_a_run_ends_it_before_the_next_write(serving, charts, on_disk):
    gate = threading.Event()
    charts.faults["/stable/index"] = lambda request, _: gate.wait(60) and charts.answer(request)
    process, _ = serving("--run-now")
    eventually(lambda: charts.requests)
    process.terminate()
    gate.set()
    assert (process.wait(30), list(on_disk.branches())) == (0, ["main"])


def test_runs_and_reminders_keep_their_own_schedules_and_a_stall_shows(on_disk, bot, charts, slack, monkeypatch):
    charts.publish("web", "1.0.0", "1.1.0")
    on_disk.push(flux(charts.repo, web="1.0.0"))
    bot.config |= {"schedule": {"cron": "0 6 * * *", "remind": "0 9 * * *"}, "repository_timeout": "10m"}
    for name, value in bot.env.items():
        monkeypatch.setenv(name, value)
    path, clock = bot.write_config(), [datetime(2026, 1, 5, 5, tzinfo=UTC)] * 2
    service = loop.Service(path, load_config(path), lambda: clock.append(clock[-1]) or clock[0])
    health = f"http://{web.listen(service, '127.0.0.1:0')}/healthz"
    (thread := threading.Thread(target=service.serve, daemon=True)).start()
    eventually(lambda: len(clock) > 3)
    for hours, words in ((1, "1 opened"), (3, "waiting for review: 1")):
        slack.messages.clear()
        clock[0] += timedelta(hours=hours)
        assert words in eventually(lambda: slack.texts)[0]
    service.stopping.set()
    thread.join()
    assert httpx.get(health, trust_env=False).status_code == 200
    monkeypatch.setattr(loop, "_MARGIN_SECONDS", -600)
    assert httpx.get(health, trust_env=False).status_code == 503
