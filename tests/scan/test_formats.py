"""Each folder in formats/ is a repository in which `«CHART@REGISTRY»` marks a line that pins that chart.

The marks are taken out before the scan. `«CHART!words»` marks a pin that is skipped for a reason with those words,
and environments may follow a registry as `@REGISTRY in a,b`. No other pin and no problem may be found.
"""

import re
from pathlib import Path

import pytest

from tests.lab.tools import commit
from updatebot.cli.pins import pin_rows
from updatebot.model import Outcome

MARK = re.compile(r" ?«([^@!]*)(?:@(\S+)(?: in (\S+))?|!([^»]+))»")


@pytest.fixture(params=sorted(Path(__file__).with_name("formats").iterdir()), ids=lambda path: path.name)
def texts(request):
    folder = request.param
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_exactly_the_marked_pins_are_found(scanned, texts):

    pins, problems = scanned({name: MARK.sub("", text).encode() for name, text in texts.items()})
    marks = {
        (name, number, chart): (registry, environments, words)
        for name, text in texts.items()
        for number, line in enumerate(text.splitlines(), 1)
        for chart, registry, environments, words in MARK.findall(line)
    }
    found = {}
    for row in pin_rows([Outcome(pin, "found", pin.skip and pin.skip.reason) for pin in pins]):
        key = (row["file"], row["line"], row["chart"])
        words = marks.get(key, ("", "", ""))[2]
        skipped = ("", "", words if words and words in (row["reason"] or "") else row["reason"])
        found[key] = skipped if row["reason"] else (row["registry"], ",".join(row["environments"]), "")
    assert (found, problems) == (marks, ())
    assert len({pin.key for pin in pins}) == len(pins)


def test_every_pin_goes_through_the_whole_job(texts, repo, bot, charts):
    """Each registry is moved to the lab's, where its charts get a newer version."""
    hosts = {re.sub(r"^\w+://|/.*", "", mark[1]) for text in texts.values() for mark in MARK.findall(text) if mark[1]}
    pattern = re.compile(rf"(https?://(?:\S+@)?)?({'|'.join(map(re.escape, hosts))})")

    def moved(text):
        return pattern.sub(lambda at: f"{'http://' * bool(at[1])}{charts.host}/charts/{at[2]}", MARK.sub("", text))

    commit(repo, {name: moved(text).encode() for name, text in texts.items()})
    bot.config = {"allowed_hosts": ["127.0.0.1"], "policy": {"max_open": 100}}
    bot.config["policy"]["rules"] = [{"match": {"kind": "FluxInstance"}, "ignore": True}]
    found = [row for row in bot("scan", repo, "--format", "json").json["pins"] if row["status"] == "found"]
    for row in found:
        name = (
            f"{row['registry']}/{row['chart']}".partition("/charts/")[2] if "oci:" in row["registry"] else row["chart"]
        )
        charts.publish(name, "99.0.0", "v99.0.0")

    assert set(bot.run("--local", repo)) == {"opened"} and set(bot.run("--local", repo)) == {"unchanged"}
    bot("update", repo)
    statuses = [row["status"] for row in bot("check", repo, "--format", "json").json["pins"]]
    assert statuses.count("current") + statuses.count("held") == len(found)  # A semverFilter may hold one.
