"""Slack cannot run here; its double holds messages to the documented limits."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.lab.manifests import flux
from tests.lab.projects import OnDisk
from updatebot.config.operator import Config, Slack
from updatebot.model.results import RepositoryReport, Result
from updatebot.notify.outbox import remind
from updatebot.stored.state import StateDatabase


@pytest.fixture
def web(on_github, charts):
    charts.publish("web", "1.0.0", "1.1.0").publish("db", "1.0.0", "2.0.0")
    on_github.push(flux(charts.repo, web="1.0.0", db="1.0.0"))
    return on_github


def test_only_a_run_that_changed_something_sends_a_digest_with_links(web, bot, slack):
    bot.run()
    bot.run()
    (text,) = slack.texts
    assert text.startswith("Chart updates: 2 opened\n*acme/gitops*")
    assert f"🟢 Opened <{web.double.url}/acme/gitops/pull/1|Update web to 1.1.0> · 1.0.0 → 1.1.0 · no findings" in text


def test_a_refused_message_is_sent_once_by_a_later_run(web, bot, slack):
    slack.fail("/", 500, b"down")
    assert "a later run sends it" in bot("run", code=1).stderr
    slack.fail("/", 429, headers={"Retry-After": "1"}, times=1)
    for _ in range(2):
        actions = bot.run()
        assert actions == ["unchanged"] * 2
    (text,) = slack.texts
    assert "2 opened" in text


def test_a_lasting_failure_is_announced_once_and_again_when_it_clears(web, bot, slack, charts):
    bot.run()
    for status in (404, 403):
        charts.fail("/", status)
        bot.run(code=1)
    charts.faults.clear()
    bot.run()
    bot.run()
    titles = [text.splitlines()[0] for text in slack.texts]
    assert titles == ["Chart updates: 2 opened", "Chart updates: 1 failing", "Chart updates: 1 recovered"]


def test_messages_are_routed_by_repository_and_rule_to_the_operators_channels(tmp_path, web, bot, slack, charts):
    bot.env["SLACK_TOKEN"] = "xoxb-planted"
    channels = {"data": {"channel": "#data"}, "edge": {"webhook_url_env": "WEBHOOK"}}
    bot.config["slack"] = {"token_env": "SLACK_TOKEN", "channel": "#all", "api_url": slack.url, "channels": channels}
    web.push(
        {".updatebot.yaml": "rules: [{match: {chart: db}, channel: data}, {match: {chart: web}, channel: '#ceo'}]"}
    )
    OnDisk(tmp_path).push(flux(charts.repo, web="1.0.0"))
    bot.config["forges"]["disk"] = {"type": "local"}
    bot.config["repositories"] += [{"forge": "disk", "name": f"{tmp_path}/gitops.git", "policy": {"channel": "edge"}}]
    for command in ("run", "remind"):
        slack.messages.clear()
        bot(command)
        sent = {message.get("channel"): text for message, text in zip(slack.messages, slack.texts, strict=True)}
        assert sent.keys() == {"#all", "#data", None}
        assert "web to" in sent["#all"]
        assert "db to" in sent["#data"]
        assert "gitops.git" in sent[None]
    assert "1.0.0 → 2.0.0 · open for under an hour · needs a look: This is a major version" in sent["#data"]
    assert slack.asked("chat.postMessage")[0].headers["authorization"] == "Bearer xoxb-planted"


def test_a_long_reminder_is_split_and_loses_nothing(tmp_path, slack, monkeypatch):
    monkeypatch.setenv("HOOK", slack.url)
    now = datetime.now(UTC)
    results = [
        Result(
            "unchanged", f"Update c{n} " + "&" * 60, url=f"https://forge.invalid/{n}", created=now - timedelta(days=n)
        )
        for n in range(100)
    ]
    reports = [
        RepositoryReport("big", results=results),
        *(RepositoryReport(f"r{n}", results=results[:1]) for n in range(99)),
    ]
    errors = remind(reports, Config(slack=Slack(webhook_url_env="HOOK")), StateDatabase(tmp_path), now)
    assert errors == []
    text = "".join(slack.texts)
    assert text.count("open for") == 199
    assert text.count("open for 99 days") == 1
    assert len(slack.texts) > 3
