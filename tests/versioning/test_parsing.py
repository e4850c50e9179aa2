"""What counts as a version, and the order of versions."""

import pytest

from updatebot.versioning.helm.parsing import parse_published, parse_version


@pytest.mark.parametrize(
    ("text", "dotted"),
    [("1.2.3", "1.2.3"), ("v1.2.3", "1.2.3"), ("1.2", "1.2.0"), ("7", "7.0.0"), ("2024.01.31-rc.1+b", "2024.1.31")],
)
def test_what_helm_takes_beyond_semver_is_a_version_that_prints_as_written(text, dotted):
    version = parse_version(text)
    assert version.dotted == dotted
    assert str(version) == text


@pytest.mark.parametrize("text", ["", "latest", "V1.0.0", "1.2.3.4", "1.x", "1.0.0-", "1.0.0-01", "1.0.0\n", "9" * 20])
def test_what_is_no_version(text):
    assert parse_version(text) is None


def test_versions_sort_by_semver_precedence():
    ascending = ["0.9.0", "1.0.0-1", "1.0.0-alpha", "1.0.0-rc.2", "1.0.0-rc.10", "v1.0.0", "1.9", "1.10.0", "10.0.0"]
    descending = list(reversed(ascending))
    assert sorted(descending, key=parse_version) == ascending


def test_spellings_of_one_version_are_equal():
    assert len({parse_version(text) for text in ("1.2.0", "v1.2.0", "1.2", "1.2.0+b1")}) == 1


def test_a_tag_spells_a_plus_as_an_underscore():
    assert parse_published("1.2.0_b1").text == "1.2.0+b1"


def test_a_published_version_needs_three_numbers():
    assert parse_published("1.2") is None
