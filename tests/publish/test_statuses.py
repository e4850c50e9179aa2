"""What a review comes to as a commit status, and the hidden line by which a comment remembers it."""

import pytest

from updatebot.forges.protocol import CommitStatus
from updatebot.publish.automerge import in_checks
from updatebot.publish.statuses import status_for
from updatebot.stored import review_comment
from updatebot.stored.marker import LaterFormat
from updatebot.stored.review_comment import ReviewMark
from updatebot.support.markdown import escape, fenced

CLEAR = ReviewMark("a1", "b2", "clear", complete=True, lacks=(), retry=False)
FORMAT_1 = (
    '<!-- updatebot:review:1 {"head": "a1", "merge_base": "b2", "verdict": "clear", "complete": true, "lacks": [], '
    '"retry": false} -->'
)


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({}, "success"),
        ({"verdict": "look"}, "success"),
        ({"complete": False}, "success"),
        ({"lacks": ("notes",)}, "success"),
        ({"verdict": "look", "lacks": ("files",)}, "pending"),
        ({"lacks": ("helm",)}, "pending"),
        ({"retry": True}, "pending"),
        ({"verdict": "breaks"}, "failure"),
        ({"verdict": "breaks", "lacks": ("files",), "retry": True}, "failure"),
    ],
)
def test_the_status_fails_only_on_breaks(fields, state):
    assert status_for(CLEAR._replace(**fields)).state == state


@pytest.mark.parametrize(
    ("checks", "is_green"),
    [
        ({"updatebot/review": "success", "updatebot-review": "success"}, False),
        ({"updatebot/review": "success", "ci": "success"}, True),
        ({"updatebot/review": "failure", "ci": "success"}, False),
    ],
)
def test_our_own_review_makes_no_pull_request_green(checks, is_green):
    obstacles = list(in_checks([CommitStatus(*each) for each in checks.items()], needs_checks=True))
    assert (obstacles == []) == is_green


def test_the_first_format_is_written_and_read():
    assert review_comment.compose("Hello", CLEAR) == f"Hello\n\n{FORMAT_1}"
    assert review_comment.read(f"Hello\r\n\r\n{FORMAT_1}\r\n") == CLEAR
    assert review_comment.read(FORMAT_1.replace("{", '{"later": 1, ')) == CLEAR


def test_a_later_format_is_refused():
    with pytest.raises(LaterFormat):
        review_comment.read(FORMAT_1.replace("review:1", "review:2"))


@pytest.mark.parametrize("damaged", [FORMAT_1.replace("clear", "fine"), FORMAT_1.replace('"head"', "head")])
def test_a_damaged_one_is_still_our_comment(damaged):
    assert review_comment.is_a_review(damaged)
    assert review_comment.read(damaged) is None


@pytest.mark.parametrize("quote", [escape, fenced, "{}\nMore".format])
def test_outside_text_forges_none(quote):
    assert not review_comment.is_a_review(quote(FORMAT_1))
