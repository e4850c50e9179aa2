"""A repair in the text of a file: the key goes with its comments, and nothing else changes."""

import textwrap

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from updatebot.edit.keys import with_repair
from updatebot.edit.layout import CannotEdit
from updatebot.model.places import Span
from updatebot.model.repairs import Repair, Reshape
from updatebot.support.data import keys_of


def path(text):
    return text and tuple(int(key) if key.isdigit() else key for key in text.split("."))


def edited(text, old, new, reshape=Reshape.AS_IT_IS):
    """The key to be moved has a ^ before it."""
    start = text.index("^")
    repair = Repair(path(old), path(new), reshape)
    return with_repair(text.replace("^", ""), Span("a", start, start + len(repair.old[-1]), 1), repair)


CASES = {
    "renamed": ("a", "b", "x: 1\n# Why.\n^a: 2 # Mind.\ny: 3\n", "x: 1\n# Why.\nb: 2 # Mind.\ny: 3\n"),
    "into a new map": (
        "a",
        "b.c",
        "x: 1\n\n# Why.\n^a: 2 # Mind.\ny: 3\n",
        "x: 1\n\nb:\n  # Why.\n  c: 2 # Mind.\ny: 3\n",
    ),
    "into a map that is there": (
        "a",
        "b.c",
        "v:\n    # Why.\n    ^a: |\n      one\n\n      two\n    b:\n        d: 1 # Stays.\nw: 1",
        "v:\n    b:\n        d: 1 # Stays.\n        # Why.\n        c: |\n          one\n\n          two\nw: 1",
    ),
    "into an empty map": ("a", "b.c", "b: {} # Empty.\n^a: 1\n", "b: # Empty.\n  c: 1\n"),
    "into a null": ("a", "b.c", "^a: 1\nb:\nx: 1\n", "b:\n  c: 1\nx: 1\n"),
    "into a map on one line": ("a", "b.c", "b: {d: 1}\n^a:\n  - x\n  - ${Y}\n", 'b: {d: 1, c: [x, "${Y}"]}\n'),
    "one level down": ("a", "a.b", "# Why.\n^a: x # Mind.\nz: 1\n", "# Why.\na:\n  b: x # Mind.\nz: 1\n"),
    "one level up": ("a.b", "a", "a:\n  ^b: x\nz: 1\n", "a: x\nz: 1\n"),
    "out of a map that is left empty": (
        "a.b",
        "c",
        "# About a.\na: # Old.\n  ^b: [1,  2]\nz: 1\n",
        "# About a.\n# Old.\nc: [1,  2]\nz: 1\n",
    ),
    "out of a map that stays": ("a.b", "c", "a:\n  ^b: 1\n  d: 2\nz: 1\n", "a:\n  d: 2\nc: 1\nz: 1\n"),
    "a list at its key's indentation": ("a", "b.c", "^a:\n- x\n- y: 1\nz: 1\n", "b:\n  c:\n  - x\n  - y: 1\nz: 1\n"),
    "joining a map": ("a", "b", "^a: # Why.\n  x: 1\nb:\n  y: 2\n", "b:\n  y: 2\n  # Why.\n  x: 1\n"),
    "after a dash": ("a", "b.c", "values:\n  - ^a: 1\n    z: 2\n", "values:\n  - b:\n      c: 1\n    z: 2\n"),
    "away from a dash": ("a", "b.c", "- ^a: 1\n  b:\n    d: 2\n", "- b:\n    d: 2\n    c: 1\n"),
    "in a list item": ("h.0.a", "h.0.b.c", "h:\n  - x: 1\n    ^a: 2\n", "h:\n  - x: 1\n    b:\n      c: 2\n"),
    "on one line": ("a", "b.c", "v: {x: 1, ^a: 2}\n", "v: {x: 1, b: {c: 2}}\n"),
    "within one line": ("a", "b.c", "v: {^a: 2, b: {d: 1}}\n", "v: {b: {d: 1, c: 2}}\n"),
    "out of one line": ("a.b", "c.d", "a: {^b: 1, e: 2}\n", "a: {e: 2}\nc:\n  d: 1\n"),
    "in JSON": ("a", "b.c", '{\n  "^a": 1,\n  "z": 2\n}', '{\n  "b": {"c": 1},\n  "z": 2\n}'),
    "in a patch": (
        "a",
        "b.c",
        "patch: |\n  - op: add\n    value:\n      ^a: 1\nx: 1\n",
        "patch: |\n  - op: add\n    value:\n      b:\n        c: 1\nx: 1\n",
    ),
    "in a template": (
        "a",
        "b.c",
        "{{ $x := 1 }}\n---\nv:\n  ^a: {{ .Values.a | quote }}\n",
        "{{ $x := 1 }}\n---\nv:\n  b:\n    c: {{ .Values.a | quote }}\n",
    ),
    "with actions for the chart": (
        "a",
        "b.c",
        "^a: |\n  {{- if .Values.x }}\n  x\n  {{- end }}\nz: 1\n",
        "b:\n  c: |\n    {{- if .Values.x }}\n    x\n    {{- end }}\nz: 1\n",
    ),
    "in a --set path": ("a.b", "c.d", "- name: a.^b\n  value: x\n", "- name: c.d\n  value: x\n"),
    "to a key that needs quotes": ("a", "b.on", "^a: 1\n", 'b:\n  "on": 1\n'),
    "below a line for the editor": (
        "a",
        "b.c",
        "# yaml-language-server: x\n^a: 1\n",
        "# yaml-language-server: x\nb:\n  c: 1\n",
    ),
    "dropped": ("a.b", None, "x: 1\na:\n  # Why.\n  ^b: 1\nz: 1\n", "x: 1\nz: 1\n"),
    "dropped from the top": ("a", None, "^a: 1\nz: 1\n", "z: 1\n"),
    "dropped as the last": ("a", None, "values:\n  ^a: 1\n", "values:\n  {}\n"),
}
RESHAPED = {
    Reshape.TO_STRING: ("^a: 80 # Mind.\n", '# Mind.\na: "80"\n'),
    Reshape.FROM_STRING: ("^a: 'true'\n", "a: true\n"),
    Reshape.INTO_LIST: ("^a:\n  b: '#1'\n  c: 2\n", "a:\n  - b: '#1'\n    c: 2\n"),
    Reshape.OUT_OF_LIST: ("^a: [1.10]\n", "a: 1.10\n"),
    Reshape.KEYED_BY_NAME: ("^a:\n  # Edge.\n  - name: e\n    b: {c: 1}\n", "# Edge.\na:\n  e:\n    b:\n      c: 1\n"),
    Reshape.NAMED_ITEMS: ("v: {^a: {e: {b: 1}}}\n", "v: {a: [{name: e, b: 1}]}\n"),
    Reshape.PAIRS_TO_MAP: ("^a:\n  - {name: B, value: '1'}\n", "a:\n  B: '1'\n"),
    Reshape.MAP_TO_PAIRS: ("^a:\n  B: ${C}\n", "a:\n  - name: B\n    value: ${C}\n"),
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=["LF", "CRLF", "CR"])
@pytest.mark.parametrize(("old", "new", "before", "after"), CASES.values(), ids=CASES)
def test_a_key_moves(old, new, before, after, line_end):
    assert edited(before.replace("\n", line_end), old, new) == after.replace("\n", line_end)


@pytest.mark.parametrize("reshape", [each for each in Reshape if each is not Reshape.AS_IT_IS])
def test_a_value_gets_another_form_and_keeps_its_scalars_as_written(reshape):
    before, after = RESHAPED[reshape]
    assert edited(before, "a", "a", reshape) == after


@pytest.mark.parametrize(
    ("old", "new", "text", "cause"),
    [
        ("a", "b.c", "x: 1\n{{- if .Values.y }}\n^a: 1\n{{- end }}\nb:\n  d: 1\n", "under a condition"),
        ("a", "b.c", "^a: 1\nb: 2\n", "where b has a value"),
        ("a", "b.c", "^a: 1 # Mind.\nb: {d: 1}\n", "comments have no place"),
        ("a.b", "c", "path: /spec/values/a\nvalue:\n  ^b: 1\n", "written elsewhere"),
        ("a", "b.c", "path: /spec/values/^a\n", "part of a path"),
    ],
)
def test_what_cannot_be_edited_truthfully_is_refused(old, new, text, cause):
    with pytest.raises(CannotEdit, match=cause):
        edited(text, old, new)


KEYS = st.sampled_from("abc")
VALUES = st.dictionaries(
    KEYS,
    st.recursive(
        st.sampled_from([1, "x", "two\nlines\n", [1], [{"k": 1}]]),
        lambda inner: st.dictionaries(KEYS, inner, min_size=1),
    ),
    min_size=1,
)


@given(VALUES, st.lists(KEYS, min_size=1, max_size=3), st.sampled_from([True, False, None]), st.data())
def test_the_edited_text_reads_as_the_repaired_values(values, new, flow, data):
    old, _ = data.draw(st.sampled_from(list(keys_of(values))))
    repair = Repair(old, tuple(new))
    try:
        expected = repair.applied_to(values)
    except ValueError:
        return
    text = "values:\n" + textwrap.indent(
        yaml.safe_dump(yaml.safe_load(repr(values).replace("'", '"')), default_flow_style=flow), "  "
    )
    node = yaml.compose(text)
    for name in ("values", *old):
        key, node = next(pair for pair in node.value if pair[0].value == name)
    result = with_repair(text, Span("a", key.start_mark.index, key.end_mark.index, 1), repair)
    assert yaml.safe_load(result) == {"values": expected}, result
