"""The service in this process, with a clock that the tests set."""

import logging

import httpx
import pytest

from tests.lab.manifests import flux
from tests.lab.tools import eventually
from updatebot.config.load import load_config
from updatebot.service import web
from updatebot.service.service import Service


@pytest.fixture
def service(on_disk, bot, charts, slack, monkeypatch, caplog, clock, in_background):
    charts.publish("web", "1.0.0", "1.1.0")
    on_disk.push(flux(charts.repo, web="1.0.0"))
    bot.config |= {"schedule": {"cron": "0 6 * * *", "remind": "0 9 * * *"}, "repository_timeout": "10m"}
    for name, value in bot.env.items():
        monkeypatch.setenv(name, value)
    caplog.set_level(logging.INFO, "updatebot")
    path = bot.write_config()
    service = Service(path, load_config(path))
    in_background(service.scheduler, service.stopping)
    eventually(lambda: "The next run is at" in caplog.text)
    return service


def test_a_run_and_a_reminder_each_reach_slack_at_their_time(service, clock, slack, caplog):
    clock.set("06:00")
    eventually(lambda: "The next run is at 2026-01-06" in caplog.text)
    assert "1 opened" in slack.texts[0]

    slack.messages.clear()
    clock.set("09:00")
    eventually(lambda: slack.texts)
    assert "waiting for review: 1" in slack.texts[0]


def test_an_edited_schedule_applies_and_a_bad_one_keeps_the_last_good_one(service, bot, clock, caplog):
    bot.config["schedule"] = {"cron": "0 8 * * *", "timezone": "Europe/Paris"}
    bot.write_config()
    clock.set("06:00")
    eventually(lambda: "The next run is at 2026-01-05T07:00:00+00:00" in caplog.text)

    bot.config["schedule"] = {"cron": "at noon"}
    bot.write_config()
    clock.set("07:00")
    eventually(lambda: "The next run is at 2026-01-06T07:00:00+00:00" in caplog.text)
    assert "Keeping the last good configuration" in caplog.text


def leave_no_time(monkeypatch):
    """Cancel out the repository_timeout, so that any wait at all is too long."""
    monkeypatch.setattr("updatebot.service.service._MARGIN_SECONDS", -600)


def test_only_work_that_makes_no_progress_is_a_stall(service, charts, clock, monkeypatch):
    url = f"http://{web.listen(service, '127.0.0.1:0')}/healthz"

    def health():
        return httpx.get(url, trust_env=False).status_code

    gate = charts.hold("/stable/index")
    clock.set("06:00")
    eventually(lambda: charts.requests)
    assert health() == 200

    leave_no_time(monkeypatch)
    assert health() == 503

    gate.set()
    eventually(lambda: health() == 200)


def test_no_wait_for_the_first_run_is_a_stall(service, monkeypatch):
    leave_no_time(monkeypatch)
    assert not service.is_stalled
