"""What a digest says, and in which order."""

import pytest

from updatebot.model.packages import Failure
from updatebot.model.results import PinSummary, RepositoryReport, Result
from updatebot.model.reviews import Gist, Reported
from updatebot.notify.messages import digest


def opened(number, verdict="clear", **fields):
    return Result(
        "opened", f"c{number}", number=number, url=f"https://forge.invalid/{number}", verdict=verdict, **fields
    )


def failed(chart, reason, transient):
    address = f"oci://a.invalid/{chart}"
    return PinSummary(
        chart, "", chart, (address,), "failed", reason, Failure(reason, transient, "not exist" in reason), ()
    )


def lines(*reports, known=frozenset()):
    results = {report.name: report.results for report in reports}
    failing = {report.name: set(report.failures) for report in reports}
    messages = digest(reports, results, dict.fromkeys(results, known), failing, channels=())
    blocks = (block for message in messages for block in message.payload["blocks"][1:])
    return [line for block in blocks for line in block["text"]["text"].splitlines()]


def test_what_can_be_merged_comes_first_in_whichever_repository_it_is():
    stuck = [opened(1, "breaks"), opened(2, blockers=("it is a draft",)), opened(3, "look"), opened(4, complete=False)]
    told = lines(RepositoryReport("a", results=stuck), RepositoryReport("b", results=[opened(5)]))
    assert [line.partition("|")[2] or line for line in told] == [
        "*b* · ready to merge",
        "c5> · no findings",
        "*a*",
        "c4> · no findings, but not checked: see its description",
        "c3> · needs a look",
        "c2> · no findings · blocked: it is a draft",
        "c1> · breaks",
    ]


@pytest.mark.parametrize(
    ("verdict", "findings", "ending"),
    [
        ("breaks", {"look": "A.", "breaks": "<!here>", "info": "C."}, "breaks: &lt;!here&gt; (and 1 more)"),
        ("clear", {"unchecked": "A\nSecret.", "accepted": "B."}, "no findings, but not checked: A Secret."),
        ("look", {"look": "wörd " * 99}, "wörd wörd …"),
    ],
)
def test_a_line_has_the_first_finding_or_what_was_not_checked(verdict, findings, ending):
    gist = Gist.of([Reported("code", severity, message) for severity, message in findings.items()])
    result = opened(1, verdict, gist=gist, complete=not gist.unchecked)
    assert lines(RepositoryReport("a", results=[result]))[-1].endswith(ending)


@pytest.mark.parametrize(
    ("reasons", "transient", "count"),
    [
        (["https://a.invalid/v2/x answered 503", "https://a.invalid/v2/y took too long to answer"], True, 1),
        (["https://a.invalid/v2/x answered 503", "https://b.invalid/v2/y answered 503"], True, 2),
        (["https://a.invalid/v2/x answered 401", "https://a.invalid/v2/y answered 401"], False, 1),
        (["https://a.invalid/v2/x answered 401", "https://a.invalid/v2/y answered 404"], False, 2),
        (["oci://a.invalid/x does not exist", "oci://a.invalid/y does not exist"], False, 2),
        (["apps/x.yaml cannot be read", "apps/y.yaml cannot be read"], False, 2),
    ],
)
def test_one_cause_is_one_line_however_many_repositories_meet_it(reasons, transient, count):
    pins = tuple(failed(f"c{number}", reason, transient) for number, reason in enumerate(reasons))
    assert len(lines(*(RepositoryReport(f"r{number}", pins=pins) for number in range(32)))[1:]) == count


def test_a_forge_that_is_down_is_one_line():
    reports = [RepositoryReport(name, error=f"it answered 502 to GET /repos/{name}") for name in "abcde"]
    assert lines(*reports) == ["*Failures*", "❌ Failing: a, b, c and 2 more: it answered 502 to GET /repos/a"]


def test_the_end_of_an_outage_is_one_line():
    known = {f"oci://a.invalid/c{number}" for number in range(32)}
    assert lines(RepositoryReport("a"), RepositoryReport("b"), known=known)[1:] == [
        "✅ Works again: a.invalid (32 packages) in a, b"
    ]
