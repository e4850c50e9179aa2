"""From bytes to text, and from text to nodes."""

import pytest

from updatebot.support.errors import Unreadable
from updatebot.text.file import File
from updatebot.text.nodes import to_strings
from updatebot.text.yaml import load

TOO_LARGE_FOR_THE_FALLBACK = "# padding\n" * 30_000


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["bare", "marked"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_an_edit_keeps_the_encoding_and_its_mark(encoding, mark):
    file = File("a.yaml", f"{mark}a: 1 # é\r\n".encode(encoding))
    assert file.content == "a: 1 # é\r\n"
    assert file.encode("a: 2 # é\r\n") == f"{mark}a: 2 # é\r\n".encode(encoding)


def test_a_stray_byte_survives():
    file = File("a.yaml", b"a: 1 # caf\xe9\n")
    assert file.encode(file.content) == b"a: 1 # caf\xe9\n"


def test_a_cut_character_names_its_file_and_line():
    with pytest.raises(Unreadable, match=r"a\.yaml:3: this is not valid utf-16-be"):
        File("a.yaml", "\ufeffa: 1\nb: 2\nc".encode("utf-16-be")[:-1])


@pytest.mark.parametrize("padding", ["", TOO_LARGE_FOR_THE_FALLBACK], ids=["small", "large"])
@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("a: 1\n\t\nb:\t2\t\n", {"a": "1", "b": "2"}),
        ("a:\r\n  \t# note\r\n  b: 1\r\n \t\r\n", {"a": {"b": "1"}}),
        ("a: &list\n  -\tb\n  - \tc: 1\n", {"a": ["b", {"c": "1"}]}),
        ("a: |\n  b\t\n  \t# c\n  -\td\n  \t\n\t# note\ne:\n-\tf\n", {"a": "b\t\n\t# c\n-\td\n\t\n", "e": ["f"]}),
        ("- a: |2\n      b\n    \t# c\n  d:\n  -\te\n", [{"a": "  b\n\t# c\n", "d": ["e"]}]),
        ("a:\n  >\n  b\t\n", {"a": "b\t\n"}),
        ("a: |\nb:\n  -\tc\n", {"a": "", "b": ["c"]}),
        ("a: # no block: |\n  -\tb\n", {"a": ["b"]}),
        ("a: 'b\n  -\tc'\n", {"a": "b -\tc"}),
        ('a: "b\\\t\n  c"\n', {"a": "b\t c"}),
        ("a: |\n \t# b\n  c\n", {"a": "# b\nc\n"}),
    ],
    ids=range(11),
)
def test_legal_tabs_are_read_and_those_in_a_value_stay(text, data, padding):
    (document,) = load("a.yaml", (padding + text).encode())
    assert to_strings(document) == data


def test_what_only_the_fallback_reads_may_have_tabs_too():
    (document,) = load("a.yaml", b"a: &b.c 1\n\t\nd: *b.c\t\n")
    assert to_strings(document) == {"a": "1", "d": "1"}
