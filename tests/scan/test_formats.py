"""Each folder in formats/ is a repository in which `«CHART@REGISTRY»` marks a line that pins that chart.

The marks are taken out before the scan. `«CHART!words»` marks a pin that is skipped for a reason with those words,
and environments may follow a registry as `@REGISTRY in a,b`. No other pin and no problem may be found.

Each folder then goes through the whole job against the lab's chart server, so its registries must be `http(s)://` or
`oci://`.
"""

import re
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.lab.tools import commit
from updatebot.cli.pins import pin_rows
from updatebot.model.moves import Outcome

MARK = re.compile(r" ?«([^@!]*)(?:@(\S+)(?: in (\S+))?|!([^»]+))»")


class Mark(NamedTuple):
    registry: str = ""
    environments: str = ""
    words: str = ""


@pytest.fixture(params=sorted(Path(__file__).with_name("formats").iterdir()), ids=lambda path: path.name)
def texts(request):
    folder = request.param
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def marked_pins(texts):
    """What is expected at each file, line and chart."""
    return {
        (name, number, chart): Mark(registry, environments, words)
        for name, text in texts.items()
        for number, line in enumerate(text.splitlines(), 1)
        for chart, registry, environments, words in MARK.findall(line)
    }


def mark_for(row, expected):
    if not row["reason"]:
        return Mark(row["registry"], ",".join(row["environments"]))
    if expected.words and expected.words in row["reason"]:
        return Mark(words=expected.words)
    return Mark(words=row["reason"])


def test_exactly_the_marked_pins_are_found(scanned, texts):
    scan = scanned({name: MARK.sub("", text).encode() for name, text in texts.items()})
    expected = marked_pins(texts)
    found = {}
    for row in pin_rows([Outcome.as_scanned(pin) for pin in scan.pins]):
        place = (row["file"], row["line"], row["chart"])
        found[place] = mark_for(row, expected.get(place, Mark()))
    assert sorted(expected.items() - found.items()) == [], "these are marked, and not found so"
    assert sorted(found.items() - expected.items()) == [], "these are found, and not marked"
    assert not scan.problems
    assert len({pin.key for pin in scan.pins}) == len(scan.pins)


def pointed_at(charts, texts):
    """The files without their marks, and with each registry moved to the lab's."""
    registries = {mark.registry for mark in marked_pins(texts).values() if mark.registry}
    hosts = {re.sub(r"^\w+://|/.*", "", registry) for registry in registries}
    address = re.compile(rf"(?P<scheme>https?://(?:\S+@)?)?(?P<host>{'|'.join(map(re.escape, hosts))})")

    def in_the_lab(match):
        scheme = "http://" if match["scheme"] else ""
        return f"{scheme}{charts.host}/charts/{match['host']}"

    return {name: address.sub(in_the_lab, MARK.sub("", text)).encode() for name, text in texts.items()}


def test_every_pin_goes_through_the_whole_job(texts, repo, bot, charts):
    commit(repo, pointed_at(charts, texts))
    bot.config = {"allowed_hosts": ["127.0.0.1"], "policy": {"max_open": 100}}
    bot.config["policy"]["rules"] = [{"match": {"kind": "FluxInstance"}, "ignore": True}]
    rows = bot("scan", repo, "--format", "json").json["pins"]
    found = [row for row in rows if row["status"] == "found"]
    assert found, {row["reason"] for row in rows}
    for row in found:
        name = row["chart"]
        if row["registry"].startswith("oci:"):
            _, _, name = f"{row['registry']}/{name}".partition("/charts/")
        charts.publish(name, "99.0.0", "v99.0.0")

    assert set(bot.run("--local", repo)) == {"opened"}
    assert set(bot.run("--local", repo)) == {"unchanged"}
    bot("update", repo)
    statuses = [row["status"] for row in bot("check", repo, "--format", "json").json["pins"]]
    assert statuses.count("current") + statuses.count("held") == len(found)  # A semverFilter may hold one.
