import pytest
from hypothesis import given
from hypothesis import strategies as st

from updatebot.cli.layout import TableRow, folded, table

URL = "https://charts.invalid/" + "deep-" * 9 + "/index.yaml"


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("it fits", ["it fits"]),
        ("the chart kube-prometheus-stack is gone", ["the chart", "    kube-prometheus-stack is", "    gone"]),
        (f"see {URL} now", ["see", f"    {URL}", "    now"]),
        ("clusters/production/europe/apps/web.yaml:3", ["clusters/production/", "    europe/apps/web.yaml:3"]),
    ],
)
def test_a_sentence_is_folded_between_words_and_a_path_after_a_slash(text, lines):
    assert folded(text, 30) == lines


def test_one_long_cell_does_not_widen_the_other_rows():
    rows = [TableRow(cells) for cells in (("web", "", "1.0.0"), ("w" * 22, "", "2"), ("db", "", "10.0.0-rc.1"))]
    assert list(table(("CHART", "EMPTY", "VERSION"), rows, 30)) == [
        "CHART  VERSION",
        "web    1.0.0",
        "w" * 22 + "  2",
        "db     10.0.0-rc.1",
    ]


WORDS = st.text("ab/- ", max_size=120)


@given(st.lists(st.tuples(WORDS, WORDS, WORDS, WORDS), min_size=1, max_size=5), st.integers(40, 100))
def test_any_table_fits_and_loses_nothing(texts, width):
    lines = list(table(("X", "Y", "Z"), [TableRow(each[:3], [each[3]]) for each in texts], width))
    assert all(len(line) <= width for line in lines)
    if lines:
        assert "".join("".join(lines).split()).lstrip("XYZ") == "".join("".join(sum(texts, ())).split())
