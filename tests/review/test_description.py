"""A description that can be read, however large the chart and however many its releases."""

import json
import re

import pytest

from tests.lab.manifests import flux, release, source
from tests.lab.tools import lay_out
from tests.lab.upgrades import chart, crd, printing, thing, workload
from updatebot.helm.fields import RenderedId
from updatebot.review.secrets import Masks
from updatebot.review.writing.diff import diffs_of

MAP = RenderedId("ConfigMap", "", "a")


def lines_of(before, after):
    return [
        line for diff in diffs_of({MAP: {"data": before}}, {MAP: {"data": after}}, Masks([])) for line in diff.lines
    ]


def changed(lines):
    return [line[0] + line[1:].strip() for line in lines if line[0] in "+-"]


def test_embedded_json_is_compared_by_structure():
    before = {"panels": [{"title": f"Panel {number}", "type": "graph"} for number in range(500)]}
    after = json.loads(json.dumps(before).replace("Panel 250", "Another"))
    lines = lines_of({"a.json": json.dumps(before)}, {"a.json": json.dumps(after, indent=2)})
    assert changed(lines) == ["-- title: Panel 250", "+- title: Another"]
    assert lines_of({"a.json": '{"a": 1, "b": 2}'}, {"a.json": '{"b":2,"a":1}'}) == []


def test_a_long_line_shows_where_it_differs():
    gone, come = changed(lines_of({"a": "x" * 5000 + "old" + "y" * 5000}, {"a": "x" * 5000 + "new" + "y" * 5000}))
    assert "xoldy" in gone
    assert "xnewy" in come
    assert len(come) < 220


def test_a_text_with_spaces_at_its_line_ends_is_still_compared_by_line():
    assert changed(lines_of({"a": "one \n\ttwo\nthree\n"}, {"a": "one \n\ttwo\nfour\n"})) == ["-three", "+four"]


def large(version):
    maps = [
        thing("ConfigMap", "data:\n" + "".join(f"  k{at}: {version} {'v' * 150}\n" for at in range(300)), f"m{n}")
        for n in range(12)
    ]
    fields = {f"f{version}": {"type": "string"}, "size": {"type": "integer"}}
    return chart({}, *maps, workload(f"image: web:{version}", name="zebra"), crd(**fields))


def test_no_object_crowds_out_the_rest(on_github, bot, charts, helm):
    charts.publish("web", "1.0.0", **large(1)).publish("web", "1.1.0", **large(2))
    on_github.push(flux(charts.repo, web="1.0.0"))
    bot.run()
    body = on_github.pull().body
    assert (
        "<summary>Rendered diff (13 objects, 1 CRD)</summary>\n\n- `Deployment/zebra` +1 −1\n- `ConfigMap/m0`" in body
    )
    assert "- CRD `shops.lab.invalid` loses `spec.f1`; gains `spec.f2`" in body
    assert len(re.findall(r"^--- \w+/", body, re.M)) == 13
    assert "+        image: web:2" in body
    assert "Cut to fit" not in body


@pytest.mark.parametrize("replicas", ["1", "2"], ids=["harmless", "breaks"])
def test_thirty_releases_have_one_short_summary(repo, bot, charts, helm, replicas):
    def version(tag, expression):
        template = workload(f"image: web:{tag}", more=f"replicas: {{{{ {expression} }}}}")
        return chart({}, template.replace('"name": "web"', '"name": "{{ .Release.Name }}"'), printing(a="1"))

    charts.publish("web", "1.0.0", **version(1, ".Values.size")).publish("web", "1.1.0", **version(2, "1"))
    names = [f"app{number:02}" for number in range(30)]
    files = {f"{name}.yaml": release("web", "1.0.0", name, values={"size": int(replicas)}) for name in names}
    text = bot("review", lay_out(repo, files | {"source.yaml": source(charts.repo)})).stdout
    unfolded = re.sub(r"(?s)<details>.*</details>", "", text)
    assert "for 30 releases" in unfolded
    assert len(unfolded.splitlines()) < 20
    assert unfolded.count("We set `size`") == (replicas == "2")
    assert re.findall(r"\*\*`(app\d+)`\*\*\n\n- `Deployment/\1`", text) == names
