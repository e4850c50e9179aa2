import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from updatebot.registries import indexcut
from updatebot.registries.index import Index
from updatebot.registries.indexparse import NotAnIndex

NAMES = ["web", "web-exporter", "db"]
TRAPS = [
    "\n    version: 9.9.9\n",
    "\n  - name: web\n",
    "\n  web:\n",
    "it's: \"",
    "- *a\n",
    "# x",
    "é🚀",
    " word" * 30,
    "\r\n",
    "'",
]
text = st.lists(st.sampled_from(TRAPS), max_size=3).map("".join)
entry = st.fixed_dictionaries(
    {},
    optional={
        "name": st.sampled_from([*NAMES, *NAMES, "", "a/b", None]),
        "version": st.sampled_from(["1.0.0", "1.10", "v2.0.0-rc.1+b", "2.0.0", "3.0.0", "latest", "1 2", None]),
        "type": st.sampled_from(["application", "library", "bad"]),
        "removed": st.booleans(),
        "description": text,
        "annotations": st.dictionaries(st.sampled_from(["version", "name", "notes"]), text),
        "dependencies": st.just([{"name": "dep", "version": "8.8.8"}]),
    },
)
entries = st.dictionaries(st.sampled_from(NAMES), st.lists(entry | entry | entry | st.none(), max_size=4))
STYLES = [
    *[lambda data: yaml.safe_dump(json.loads(json.dumps(data)), allow_unicode=True, width=60)] * 4,
    lambda data: yaml.safe_dump(data, sort_keys=False),
    lambda data: yaml.safe_dump(data, indent=4),
    lambda data: yaml.safe_dump(data).replace("\n", "\r\n"),
    lambda data: yaml.safe_dump(data, default_flow_style=None),
    lambda data: "\ufeff" + json.dumps(data, indent="\t"),
]


def index_of(text, cut=True):
    data = text.encode()
    index = Index(lambda offset, length: data[offset : offset + length], len(data), cut=cut)
    index.read(NAMES)
    return {name: {version: index.entry(name, version) for version in index.versions(name)} for name in NAMES}


@given(entries, st.sampled_from(STYLES), st.sampled_from([7, 64, 1 << 18]))
def test_the_cut_and_the_parser_agree_in_any_layout(charts, style, chunk):
    data = {"apiVersion": "v1", "entries": charts, "generated": "2025-01-01T00:00:00Z"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexcut, "_CHUNK", chunk)
        assert index_of(style(data)) == index_of(style(data), cut=False) == index_of(json.dumps(data))


def test_helms_own_layout_is_cut_and_bad_entries_are_skipped_singly(charts):
    charts.publish("web", "1.0.0", "2.0.0", description="It's long. " * 20).publish("web", "x.y").publish(
        "web", "3.0.0", type="bad"
    )
    data = charts.index()
    start, end = indexcut.outline(lambda offset, length: data[offset : offset + length], len(data))["web"]
    assert len(indexcut.entries(data[start:end])) == 4
    assert list(index_of(data.decode())["web"]) == ["1.0.0", "2.0.0"]


@pytest.mark.parametrize("quote", "\"'")
def test_a_string_that_runs_on_unindented_passes_for_no_entry(quote):
    head = "entries:\n  web:\n  - name: web\n    version: 1.0.0\n    description: "
    assert list(index_of(f"{head}{quote}a\n  - name: web\n    version: 9.0.0\n    z: b{quote}\n")["web"]) == ["1.0.0"]


@pytest.mark.parametrize(
    "text", ["", "<html><body>Sign in</body></html>", "a: b", '{"entries": {"web": [{"name": "we', "entries: [a", "\0"]
)
def test_what_is_no_index_is_refused(text):
    with pytest.raises(NotAnIndex):
        index_of(text)
