"""The tables in docs/pull-requests.md and docs/policy.md, row by row and for every pair of rows."""

import itertools
from dataclasses import dataclass, field, replace

import pytest

from tests.lab.plans import NEVER_NOW, NOW, WEB, outcomes, pin, rules
from updatebot.history import History
from updatebot.model import Description, Failure, Link, Obstacle
from updatebot.plan import plan, propose
from updatebot.publish import automerge, marker
from updatebot.publish.branches import Branch
from updatebot.publish.decide import Situation, decide
from updatebot.publish.forges.protocol import Check, PullRequest
from updatebot.publish.records import Record, past_offers

MAIN = marker.Base("main", is_default=True)
(PROPOSAL,) = propose(outcomes([pin()], "1.0.0 1.1.0", rules()), rules(), "main")
MARKER = marker.marker_for(PROPOSAL, MAIN, "the inputs", Description("", "clear", True))
REQUEST = PullRequest(1, "", "", marker.compose("", MARKER), PROPOSAL.topic, "main", "head", "open", True, NOW)


@dataclass
class World:
    """A pull request that takes web from 1.0.0 to 1.1.0, and what has become of everything around it."""

    pinned: str | None = "1.0.0"
    listing: object = ("1.0.0", "1.1.0")
    settings: dict = field(default_factory=dict)
    request: dict = field(default_factory=dict)
    marker: dict = field(default_factory=dict)
    branch: dict = field(default_factory=dict)
    unreadable: dict = field(default_factory=dict)
    base: str = "main"
    inputs: str = "the inputs"

    def inputs_hash(self, proposal):
        return self.inputs

    def can_supply(self, lacks):
        return "helm" in lacks

    def with_row(self, row):
        merged = {key: getattr(self, key) | value if isinstance(value, dict) else value for key, value in row.items()}
        return replace(self, **merged)

    def decided(self):
        record = Record(replace(REQUEST, **self.request), MARKER._replace(**self.marker))
        given, listings = rules(**self.settings), {WEB: self.listing}
        pins = [pin(self.pinned)] if self.pinned else []
        found = plan(pins, listings, {}, given, History(past_offers([record])), NOW).outcomes
        branches = {REQUEST.branch: Branch("head", PROPOSAL.edits_hash)._replace(**self.branch)}
        base = marker.Base(self.base, is_default=True)
        situation = Situation([record], base, branches, found, listings, self.unreadable, inherited=frozenset([1]))
        return decide(propose(found, given, self.base, situation.withholds), situation, self)


# In the table's order: what has happened, then the verb and the words of the reason.
ROWS = {
    "unreadable": ({"unreadable": {"apps/web.yaml": b""}}, "leave", "cannot be read"),
    "look-up failed": ({"listing": Failure("no answer")}, "leave", "no answer"),
    "outside its window": ({"settings": {"windows": NEVER_NOW}}, "leave", "outside the windows"),
    "lacks an approval": ({"settings": {"approval": True}}, "leave", "until it is approved"),
    "withdrawn": ({"listing": ("1.0.0",)}, "leave", "no longer published"),
    "a person's commit": ({"branch": {"touched": True}}, "leave", "a person has committed"),
    "pin gone": ({"pinned": None}, "close", "the pin is gone"),
    "done by hand": ({"pinned": "1.1.0"}, "close", "has this update already"),
    "now held": ({"settings": {"level": "patch"}}, "close", "allows only patch"),
    "newer version": ({"listing": ("1.0.0", "1.1.0", "1.2.0")}, "rebuild", "the edits changed"),
    "base force-pushed": ({"branch": {"stranded": True}}, "rebuild", "the base has changed under it"),
    "conflicts": ({"branch": {"conflicts": True}}, "rebuild", "it no longer merged"),
    "base renamed": ({"base": "trunk", "request": {"base": "trunk"}}, "describe", "the base branch is now trunk"),
    "base changed": ({"base": "live"}, "describe", "the base branch is now live"),
    "new values": ({"inputs": "others"}, "describe", "the review's inputs changed"),
    "timed out": ({"marker": {"retry": True}}, "describe", "the review was incomplete"),
    "lacked helm": ({"marker": {"lacks": ("helm",)}}, "describe", "the review was incomplete"),
    "lacked the old chart": ({"marker": {"lacks": ("old chart",)}}, "keep", ""),
    "nothing": ({}, "keep", ""),
}
# The second takes away what the first is about: a version to wait for or to miss, a pin, or nothing left to do.
MOOT = {
    *itertools.product(
        ("outside its window", "lacks an approval"), ("pin gone", "done by hand", "now held", "withdrawn")
    ),
    *itertools.product(("withdrawn",), ("pin gone", "done by hand")),
    ("look-up failed", "pin gone"),
    ("done by hand", "newer version"),
}


def can_coincide(first, second):
    return not (ROWS[first][0].keys() & ROWS[second][0].keys() & {"listing", "pinned", "base"})


@pytest.mark.parametrize(
    ("first", "second"),
    [(name, "nothing") for name in ROWS] + [pair for pair in itertools.combinations(ROWS, 2) if can_coincide(*pair)],
)
def test_the_first_row_that_matches_wins_and_no_second_pull_request_is_opened(first, second):
    _, verb, words = ROWS[second if (first, second) in MOOT else first]
    (action,) = World().with_row(ROWS[second][0]).with_row(ROWS[first][0]).decided()
    assert (action.verb, action.push) == (verb, verb == "rebuild") and words in action.reason


def test_a_ticked_box_hands_a_persons_branch_back():
    ticked = {"body": REQUEST.body.replace("- [ ]", "- [x]")}
    (action,) = World(request=ticked, branch={"touched": True}).decided()
    assert (action.verb, action.review) == ("rebuild", True)


def test_one_that_a_person_pointed_elsewhere_is_not_pointed_back():
    (action,) = World(request={"base": "hotfix"}).decided()
    assert (action.verb, action.reason) == ("leave", "it now targets hotfix")


OTHER = Link("Update db to 2.0.0", "https://forge.invalid/2")
CLEAR = {"forbidden": (), "marker": {}, "draft": False, "labels": (), "now": {}, "objectors": (), "earlier": ()}
CLEAR |= {"needed": (), "just_merged": (), "checks": [Check("ci", "success"), Check("lint", "skipped")]}
OBSTACLES = {
    "a rule": {"forbidden": (Obstacle("a rule forbids it", "change it"),)},
    "findings": {"marker": {"verdict": "look"}},
    "not every review check": {"marker": {"complete": False}},
    "release notes": {"marker": {"lacks": ("notes",)}},
    "a draft": {"draft": True},
    "the label Do Not Merge": {"labels": ("charts", "Do Not Merge")},
    "just been changed": {"now": {"head": "another"}},
    "requested by tester": {"objectors": ("tester",)},
    "objected to this update in “Update db": {"earlier": (OTHER,)},
    "goes first, in “Update db": {"needed": (OTHER,)},
    "only in this run": {"just_merged": (OTHER,)},
    "not green (ci: failure)": {"checks": [Check("ci", "failure"), Check("lint", "success")]},
}


def obstacles(*changes):
    facts = CLEAR | {key: value for change in changes for key, value in change.items()}
    found = MARKER._replace(**{key: value for change in changes for key, value in change.get("marker", {}).items()})
    return [
        *automerge.in_proposal(replace(PROPOSAL, forbidden=facts["forbidden"]), found),
        *automerge.in_request(facts["draft"], facts["labels"]),
        *automerge.in_changes(REQUEST, replace(REQUEST, **facts["now"]), "head"),
        *automerge.in_reviews(facts["objectors"], facts["earlier"]),
        *automerge.in_order(facts["needed"], facts["just_merged"]),
        *automerge.in_checks(facts["checks"], needs_checks=True),
    ]


@pytest.mark.parametrize(
    "names", [names for size in (0, 1, 2) for names in itertools.combinations(OBSTACLES, size)], ids=str
)
def test_each_obstacle_stops_automerge_and_is_named_with_a_remedy(names):
    found = obstacles(*(OBSTACLES[name] for name in names))
    assert [name in str(each) and bool(each.remedy) for name, each in zip(names, found, strict=True)] == [True] * len(
        names
    )


@pytest.mark.parametrize(
    ("label", "stops"),
    [("do-not-merge", True), ("DO NOT MERGE", True), ("do-not-merge/hold", True), ("automerge", False)],
)
def test_the_label_is_known_as_people_spell_it(label, stops):
    assert bool(automerge.stopping_label([label])) == stops


@pytest.mark.parametrize(
    ("states", "needed", "stops"),
    [((), True, True), (("skipped",), True, True), ((), False, False), (("pending",), False, True)],
)
def test_no_checks_are_not_green(states, needed, stops):
    assert bool(list(automerge.in_checks([Check("ci", state) for state in states], needed))) == stops


def test_a_note_keeps_a_tick_and_is_no_part_of_the_description():
    body = marker.compose("The review.", MARKER, "First.").replace("- [ ]", "- [x]").replace("\n", "\r\n")
    body = marker.with_note(body, "Second.")
    assert (marker.note_of(body), marker.text_of(body), marker.read(body)) == ("Second.", "The review.", MARKER)
    assert marker.wants_rebuild(body)


def test_a_note_fits_its_room_and_a_forges_words_stay_text():
    note = automerge.note_for([automerge.refused(f"<!-- updatebot:automerge-end --> @all {n} " * 5) for n in range(50)])
    assert len(note.encode()) <= automerge.NOTE_BYTES and "<!--" not in note and "@all" not in note
