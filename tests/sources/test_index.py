import io
import json
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from updatebot.sources.helm_index import cutting
from updatebot.sources.helm_index.index import Index
from updatebot.sources.helm_index.json_entries import json_entries
from updatebot.sources.helm_index.parsing import NotAnIndex, parse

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
texts = st.lists(st.sampled_from(TRAPS), max_size=3).map("".join)
entry = st.fixed_dictionaries(
    {},
    optional={
        "name": st.sampled_from([*NAMES, *NAMES, "", "a/b", None]),
        "version": st.sampled_from(["1.0.0", "1.10", "v2.0.0-rc.1+b", "2.0.0", "3.0.0", "latest", "1 2", None]),
        "type": st.sampled_from(["application", "library", "bad"]),
        "removed": st.booleans(),
        "description": texts,
        "annotations": st.dictionaries(st.sampled_from(["version", "name", "notes"]), texts),
        "dependencies": st.just([{"name": "dep", "version": "8.8.8"}]),
    },
)
entries = st.dictionaries(st.sampled_from(NAMES), st.lists(entry | entry | entry | st.none(), max_size=4))


def as_helm_writes(data):
    without_shared_objects = json.loads(json.dumps(data))  # They would become aliases.
    return yaml.safe_dump(without_shared_objects, allow_unicode=True, width=60)


STYLES = [
    *[as_helm_writes] * 4,  # Drawn most often, as it is the layout that gets cut.
    lambda data: yaml.safe_dump(data, sort_keys=False),
    lambda data: yaml.safe_dump(data, indent=4),
    lambda data: yaml.safe_dump(data).replace("\n", "\r\n"),
    lambda data: yaml.safe_dump(data, default_flow_style=None),
    lambda data: "\ufeff" + json.dumps(data, indent="\t"),
]


def reader(data):
    return lambda offset, length: data[offset : offset + length]


def index_of(text, *, cut=True):
    data = text.encode()
    index = Index(reader(data), len(data), cut=cut)
    index.read(NAMES)
    return {name: {version: index.entry(name, version) for version in index.versions(name)} for name in NAMES}


@given(entries, st.sampled_from(STYLES), st.sampled_from([7, 64, 1 << 18]))
def test_the_cut_and_the_parser_agree_in_any_layout(charts, style, chunk):
    data = {"apiVersion": "v1", "entries": charts, "generated": "2025-01-01T00:00:00Z"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cutting, "_CHUNK", chunk)
        cut = index_of(style(data))
    parsed = index_of(style(data), cut=False)
    assert cut == parsed
    assert parsed == index_of(json.dumps(data))


def test_helms_own_layout_is_cut_and_bad_entries_are_skipped_singly(charts):
    charts.publish("web", "1.0.0", "2.0.0", description="It's long. " * 20)
    charts.publish("web", "x.y")
    charts.publish("web", "3.0.0", type="bad")
    data = charts.index()
    section = cutting.outline(reader(data), len(data))["web"]
    assert len(cutting.entries(data[section.start : section.end], section.start)) == 4
    assert list(index_of(data.decode())["web"]) == ["1.0.0", "2.0.0"]


@pytest.mark.parametrize("quote", "\"'")
@pytest.mark.parametrize("lines", ["", "\n", "\n    ", "\n      b", "\n\n      b", "é", "\\"])
def test_a_string_that_runs_on_unindented_passes_for_no_entry(quote, lines):
    head = "entries:\n  web:\n  - name: web\n    version: 1.0.0\n    description: "
    index = index_of(f"{head}{quote}a{lines}\n  - name: web\n    version: 9.0.0\n    z: b{quote}\n")
    assert list(index["web"]) == ["1.0.0"]


@pytest.mark.parametrize(
    "text", ["", "<html><body>Sign in</body></html>", "a: b", '{"entries": {"web": [{"name": "we', "entries: [a", "\0"]
)
def test_what_is_no_index_is_refused(text):
    with pytest.raises(NotAnIndex):
        index_of(text)


def json_index(fields):
    return b'{"entries": {"web": [{"name": "web", %s}]}}' % fields


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (b'"a\tb"', "a\tb"),  # Strict JSON has no raw tab,
        (b'"a",', "a"),  # and no last comma, but Helm takes both.
        (b'"a\xffb"', "a\ufffdb"),
        (b"1.10", "1.10"),
        (b"1e99999999999999999999", "1e99999999999999999999"),
        (b'"\\ud83d\\ude80"', "🚀"),
        (b"true", "true"),
    ],
)
def test_a_json_scalar_is_read_as_it_is_written(written, read):
    data = json_index(b'"version": "1.0.0", "description": ' + written)
    index = Index(reader(data), len(data))
    index.read(["web"])
    assert index.entry("web", "1.0.0")["description"] == read


def test_strict_json_needs_no_yaml_parser():
    data = b"\xef\xbb\xbf" + b'{"a": [{}], "entries": {"db": [[]], "x": 1, "web": [{"k": [null, 1]}, 2]}, "z": {}}'
    stream = SimpleNamespace(read=io.BytesIO(data).read)
    found = list(json_entries(stream, ["web", "x"]))
    assert found == [("web", {"k": [None, "1"]}), ("web", "2")]


def test_json_that_is_nested_without_end_is_refused():
    data = json_index(b'"keywords": ' + b"[" * 100_000 + b"]" * 100_000)
    with pytest.raises(NotAnIndex):
        list(parse(reader(data), len(data), ["web"]))
