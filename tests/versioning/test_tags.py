"""Which tags can follow which."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from updatebot.versioning.tags.patterns import fault_of
from updatebot.versioning.tags.scheme import TagVersioning

TAGS = TagVersioning()


def newest(own, listed, versioning=TAGS):
    current = versioning.parse(own)
    versions = map(versioning.parse, versioning.candidates([own, *listed.split()], own))
    return max(each for each in versions if versioning.is_successor(each, current) and not each.prerelease).text


@pytest.mark.parametrize(
    ("own", "listed", "expected"),
    [
        ("1.9", "1.10 1.10.4 2 v1.11", "1.10"),
        ("v1.2.3", "1.3.0 v1.2.10", "v1.2.10"),
        ("1.25.3-alpine", "1.28.0 1.27.0-alpine 1.29.0-alpine3.20 1.30-alpine", "1.27.0-alpine"),
        ("3-alpine3.18", "4-alpine3.18 3-alpine3.20", "4-alpine3.18"),
        ("stack-78.5.0", "stack-79.1.0 other-90.0.0 v99.0.0", "stack-79.1.0"),
        ("k3s-1.2.3", "k3s-1.3.0 k4s-1.4.0", "k3s-1.3.0"),
        ("kustomize/v5.0.0", "kustomize/v5.1.0 api/v6.0.0", "kustomize/v5.1.0"),
        ("4.2.0-debian-12-r9", "4.2.0-debian-12-r10 4.3.0-debian-13-r0", "4.2.0-debian-12-r10"),
        ("5.1.4-r3-ls453", "5.1.4-r3-ls460 5.1.4-r4-ls455 5.2.0-ls470", "5.1.4-r4-ls455"),
        ("3.1.0-jdk17", "3.2.0-jdk17 3.3.0-jdk21", "3.2.0-jdk17"),
        ("16.3-2", "16.3-10 16.3", "16.3-10"),
        ("16.3-7-bookworm", "16.2-7-bookworm 16.4-1-bookworm 16.4-2-trixie", "16.4-1-bookworm"),
        ("4.1.0-18-minimal", "4.1.0-22-minimal 4.2.0-18-minimal 4.2.0-22-minimal", "4.2.0-18-minimal"),
        ("18.1-202512290807", "17.7-202512290807 18.1-202601050807", "18.1-202601050807"),
        ("2.1.0-rc.1", "2.1.0 2.2.0-rc.1", "2.1.0"),
        ("2.0.0", "2.1.0-rc.1 2.1.0rc2 2.1.0-beta", "2.0.0"),
        ("9.1", "10.0 2024.1", "10.0"),
        ("22.04", "22.10 24.04", "24.04"),
        ("20240131", "20240301 9876543 12345678", "20240301"),
        ("2", "3 1234567", "3"),
    ],
)
def test_a_tag_is_followed_by_one_of_its_shape(own, listed, expected):
    assert newest(own, listed) == expected


@pytest.mark.parametrize(
    "tag",
    [
        *("latest", "stable", "bookworm-slim", "jdk17", "stable-alpine3.18", "latest-ubuntu-22.04", "arm64"),
        *("1a2b3c4", "1234567", "sha-29226a0", "main-a23e28f", "1.2.3-g1a2b3c4", "2025-07-10-alpine"),
        "RELEASE.2024-11-21T17-21-54Z",
    ],
)
def test_nothing_follows_a_floating_tag_or_a_commit(tag):
    assert TAGS.parse(tag).parts == 0
    assert TAGS.candidates([tag, "99.0.0", "9999999", "jdk21"], tag) == [tag]


@pytest.mark.parametrize(
    ("pattern", "own", "listed", "expected"),
    [
        (r"b(\d+)", "b99", "b100 c200", "b100"),
        (r"R\.(\d+)-(\d+)-(\d+)", "R.2024-11-21", "R.2025-01-02 R.2024-12-30", "R.2025-01-02"),
        (r"(?<minor>\d+)of(?<major>\d+)", "9of1", "1of2 8of1", "1of2"),
        (r"(?P<compatibility>\w+)-(\d+)-[0-9a-f]+", "main-1-abc", "main-2-123 dev-3-abc", "main-2-123"),
        (r"(\d+)(?:-(?<prerelease>test))?", "1", "2 3-test", "2"),
    ],
)
def test_a_pattern_gives_the_numbers(pattern, own, listed, expected):
    assert newest(own, listed, TagVersioning(pattern)) == expected


@pytest.mark.parametrize("pattern", ["(", r"\d+", r"(?P<compatibility>.*)"])
def test_a_pattern_needs_a_number(pattern):
    assert fault_of(pattern)


@given(st.lists(st.text("0129.-vr_alsc", min_size=1, max_size=12), min_size=1, max_size=8))
def test_any_tags_have_an_order_and_each_is_its_own_candidate(tags):
    assert len(sorted(map(TAGS.parse, tags))) == len(tags)
    assert tags[0] in TAGS.candidates(tags, tags[0])
