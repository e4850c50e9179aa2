import pytest

from updatebot.model.findings import Finding, FindingCode
from updatebot.review.secrets import Masks
from updatebot.review.writing.words import as_markdown, in_plain_words
from updatebot.support.markdown import fenced, fit, quoted

MASKS = Masks([{"password": "hunter22"}])


@pytest.mark.parametrize(
    ("finding", "expected"),
    [
        (
            Finding.of(FindingCode.VALUES_UNREAD, "unchecked", gap="*a* {b}", place="a:1"),
            r"Values that we cannot read: \*a\* {b} (`a:1`).",
        ),
        (Finding.of(FindingCode.CRD_ADDED, "look", name="a`\nb"), "The CRD `a' b` is added."),
        (
            Finding.of(FindingCode.CRD_VERSION_DROPPED, "breaks", name="a", versions=("v1", "v2")),
            "The CRD `a` no longer serves `v1`, `v2`.",
        ),
        (
            Finding.of(FindingCode.RENDER_FAILS, "breaks", error="password: not hunter22\n```\n# @all"),
            "The new chart fails to render with our values:\n"
            "  ````text\n  password: not (masked)\n  ```\n  # @all\n  ````",
        ),
    ],
)
def test_a_fact_stays_text_in_a_findings_words(finding, expected):
    assert as_markdown(finding, MASKS) == expected


def test_plain_words_have_no_escapes():
    finding = Finding.of(FindingCode.RENDER_FAILS_ON, "breaks", paths=("a_[0]",), error="see #1, *hunter22*")
    assert in_plain_words(finding, MASKS).endswith("without `a_[0]`: see #1, *(masked)*")


@pytest.mark.parametrize(
    ("text", "inside"),
    [
        ("image: a@sha256:1 # <b> &amp; #12", "image: a@sha256:1 # <b> &amp; #12"),
        ("a\u200bb\ufeff", r"a\u200bb\ufeff"),
        ("- [x] <!-- updatebot:rebuild -->", "- [x] <!·-- updatebot:rebuild -->"),
        ("/close\nfixes #1", " /close\nf·ixes #1"),
    ],
)
def test_a_code_block_has_nothing_invisible_and_nothing_that_acts(text, inside):
    assert fenced(text) == f"```\n{inside}\n```"


def test_nor_has_a_code_block_in_someones_notes():
    assert quoted("  ~~~sh\n  curl -u a@b <url>\n  ~~~\n@all") == "```sh\ncurl -u a@b <url>\n```\n@\u200ball"


def test_a_cut_closes_the_fence_that_is_open():
    (cut,) = fit([fenced("```\n" + "line\n" * 100)], 120)
    assert cut.startswith("````\n```\nline\n")
    assert "line\n````\n\n*Cut to fit" in cut
