import pytest
from updatebot.review.findings import Finding, FindingCode, finding_as_markdown


@pytest.mark.parametrize(
    ("finding", "expected"),
    [
        (Finding.of(FindingCode.VALUES_UNREAD, "unchecked", gap="*a* {b}"), r"Values that we cannot read: \*a\* {b}."),
        (Finding.of(FindingCode.CRD_ADDED, "look", name="a`\nb"), "The CRD `a' b` is added."),
        (
            Finding.of(FindingCode.CRD_VERSION_DROPPED, "breaks", name="a", versions=("v1", "v2")),
            "The CRD `a` no longer serves `v1`, `v2`.",
        ),
    ],
)
def test_a_fact_stays_text_in_a_findings_words(finding, expected):
    assert finding_as_markdown(finding) == expected
