"""The tables in docs/pull-requests.md and docs/policy.md, row by row and for every pair of rows."""

import functools
import itertools
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pytest

from tests.lab.plans import NEVER_NOW, NOW, WEB, outcomes, pin, pull_request, rules
from updatebot.forges.protocol import CommitStatus
from updatebot.model.history import History
from updatebot.model.packages import Failure
from updatebot.model.places import Step
from updatebot.model.proposals import Edit, Link, Obstacle
from updatebot.model.reviews import Description, Review
from updatebot.model.skips import NotOurs, Skip
from updatebot.plan.grouping import propose
from updatebot.plan.planner import plan
from updatebot.publish import automerge
from updatebot.publish.actions import Close, Describe, Keep, Leave, Open, Rebuild
from updatebot.publish.decide import ReviewInputs, decide
from updatebot.publish.foresight import Prepared, foresee
from updatebot.publish.records import Record, past_offers
from updatebot.publish.situation import Branch, Situation
from updatebot.publish.untouchable import open_offers
from updatebot.stored import marker
from updatebot.stored.hashes import edits_hash

MAIN = marker.Base("main", is_default=True)
(PROPOSAL,) = propose(outcomes([pin()], "1.0.0 1.1.0", rules()), rules(), "main")
MARKER = marker.marker_for(PROPOSAL, MAIN, Review(Description("", "clear", complete=True), "the inputs"))
REQUEST = replace(pull_request(), body=marker.compose("", MARKER), branch=PROPOSAL.branch)


def merged(facts, changes):
    """A change that is a dict is added to the one that is there."""
    result = dict(facts)
    for key, value in changes.items():
        result[key] = facts[key] | value if isinstance(value, dict) else value
    return result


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
    pins: list | None = None  # In place of the one that is `pinned`.

    def with_row(self, row):
        return replace(self, **merged(vars(self), row))

    def decided(self):
        record = Record(replace(REQUEST, **self.request), MARKER._replace(**self.marker))
        given = rules(**self.settings)
        listings = {WEB: self.listing}
        pins = self.pins or ([pin(self.pinned)] if self.pinned else [])
        found = plan(pins, listings, {}, given, History(past_offers([record])), NOW).outcomes
        branches = {REQUEST.branch: Branch("head", edits_hash(PROPOSAL))._replace(**self.branch)}
        base = marker.Base(self.base, is_default=True)
        situation = Situation(
            [record], base, branches, found, listings, self.unreadable, from_earlier_base=frozenset([1])
        )
        proposals = propose(found, given, self.base, open_offers(situation))
        inputs = ReviewInputs({each.branch: self.inputs for each in proposals}, has_helm=True)
        return decide(proposals, situation, inputs)


class Row(NamedTuple):
    changes: dict
    action: type
    words: str  # Of the reason.


# In the table's order.
ROWS = {
    "unreadable": Row({"unreadable": {"apps/web.yaml": b""}}, Leave, "cannot be read"),
    "look-up failed": Row({"listing": Failure("no answer")}, Leave, "no answer"),
    "outside its window": Row({"settings": {"windows": NEVER_NOW}}, Leave, "outside the windows"),
    "lacks an approval": Row({"settings": {"approval": True}}, Leave, "until it is approved"),
    "withdrawn": Row({"listing": ("1.0.0",)}, Leave, "no longer published"),
    "a person's commit": Row({"branch": {"touched": True}}, Leave, "a person has committed"),
    "pin gone": Row({"pinned": None}, Close, "the pin is gone"),
    "done by hand": Row({"pinned": "1.1.0"}, Close, "has this update already"),
    "now held": Row({"settings": {"level": "patch"}}, Close, "allows only patch"),
    "newer version": Row({"listing": ("1.0.0", "1.1.0", "1.2.0")}, Rebuild, "the edits changed"),
    "base force-pushed": Row({"branch": {"stranded": True}}, Rebuild, "the base has changed under it"),
    "conflicts": Row({"branch": {"conflicts": True}}, Rebuild, "it no longer merged"),
    "base renamed": Row({"base": "trunk", "request": {"base": "trunk"}}, Describe, "the base branch is now trunk"),
    "base changed": Row({"base": "live"}, Describe, "the base branch is now live"),
    "new values": Row({"inputs": "others"}, Describe, "the review's inputs changed"),
    "timed out": Row({"marker": {"retry": True}}, Describe, "the review was incomplete"),
    "lacked helm": Row({"marker": {"lacks": ("helm",)}}, Describe, "the review was incomplete"),
    "lacked the old chart": Row({"marker": {"lacks": ("old chart",)}}, Keep, ""),
    "nothing": Row({}, Keep, ""),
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
    return not (ROWS[first].changes.keys() & ROWS[second].changes.keys() & {"listing", "pinned", "base"})


@pytest.mark.parametrize(
    ("first", "second"),
    [(name, "nothing") for name in ROWS] + [pair for pair in itertools.combinations(ROWS, 2) if can_coincide(*pair)],
)
def test_the_first_row_that_matches_wins_and_no_second_pull_request_is_opened(first, second):
    (action,) = World().with_row(ROWS[second].changes).with_row(ROWS[first].changes).decided()
    winner = ROWS[second] if (first, second) in MOOT else ROWS[first]
    assert type(action) is winner.action
    assert winner.words in getattr(action, "reason", "")


EARLIER = {"edits_revision": 1}
TWO_PINS = [pin(), pin(environment="prod")]
RETRACED = [pin(chain=(Step("helmfile.yaml", 1, "release"),))]
COPIED = [replace(pin(), skip=Skip.of(NotOurs.COMMITTED_COPY))]
IGNORED = [replace(pin(), skip=Skip.of(NotOurs.IGNORED_PATH))]


@pytest.mark.parametrize(
    ("changes", "inherited", "own"),
    [
        ({"pins": TWO_PINS}, Keep, Rebuild),
        ({"pins": TWO_PINS, "inputs": "others"}, Describe, Rebuild),
        ({"pins": TWO_PINS, "listing": ("1.0.0", "1.1.0", "1.2.0")}, Rebuild, Rebuild),
        ({"pins": TWO_PINS, "branch": {"conflicts": True}}, Rebuild, Rebuild),
        ({"pins": [pin(environment="prod")]}, Leave, Rebuild),
        ({"pins": COPIED}, Leave, Close),
        ({"pins": IGNORED}, Close, Close),
        ({"pins": RETRACED, "settings": {"level": "patch"}}, Leave, Close),
        ({"settings": {"level": "patch"}}, Close, Close),
        ({"pinned": None}, Leave, Close),
        ({"pinned": None, "branch": {"conflicts": True}}, Close, Close),
        ({"pinned": "1.1.0"}, Close, Close),
        ({"branch": {"edits_hash": "without the lock"}}, Leave, Rebuild),
    ],
)
def test_better_tracing_neither_pushes_nor_closes_what_an_earlier_release_made(changes, inherited, own):
    world = World().with_row(changes)
    earlier = world.with_row({"marker": EARLIER})
    ticked = earlier.with_row({"request": {"body": REQUEST.body.replace("- [ ]", "- [x]")}})
    assert [type(action) for action in earlier.decided()] == [inherited]
    assert [type(action) for action in world.decided()] == [own]
    assert [type(action) for action in ticked.decided()] == [own]


def test_a_ticked_box_hands_a_persons_branch_back():
    ticked = {"body": REQUEST.body.replace("- [ ]", "- [x]")}
    (action,) = World(request=ticked, branch={"touched": True}).decided()
    assert isinstance(action, Rebuild)
    assert action.review


def test_one_that_a_person_pointed_elsewhere_is_not_pointed_back():
    (action,) = World(request={"base": "hotfix"}).decided()
    assert isinstance(action, Leave)
    assert action.reason == "it now targets hotfix"


@pytest.mark.parametrize(("edit", "done"), [(Edit({}), "closed"), (Failure("the edit was refused"), "left")])
def test_one_is_closed_only_if_the_one_that_takes_over_can_be_made(edit, done):
    record = Record(REQUEST, MARKER)
    found = outcomes([pin()], "1.0.0 1.1.0", rules())
    (grouped,) = propose(found, rules(group="shop"), "main")
    situation = Situation([record], MAIN, branches={}, outcomes=found, listings={}, unreadable={})
    close = Close(record, "another pull request takes over its pins")
    effects = foresee([Prepared(close), Prepared(Open(grouped, grouped.branch, push=True), edit)], situation)
    assert effects[close].result.done == done


OTHER = Link("Update db to 2.0.0", "https://forge.invalid/2")
CLEAR = {
    "forbidden": (),
    "marker": {},
    "draft": False,
    "labels": (),
    "now": {},
    "objectors": (),
    "earlier": (),
    "needed": (),
    "just_merged": (),
    "checks": [CommitStatus("ci", "success"), CommitStatus("lint", "skipped")],
}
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
    "not green (ci: failure)": {"checks": [CommitStatus("ci", "failure"), CommitStatus("lint", "success")]},
}


def obstacles(*changes):
    facts = functools.reduce(merged, changes, CLEAR)
    found = MARKER._replace(**facts["marker"])
    return [
        *automerge.in_proposal(replace(PROPOSAL, forbidden=facts["forbidden"]), found),
        *automerge.in_request(facts["labels"], draft=facts["draft"]),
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
    for name, obstacle in zip(names, found, strict=True):
        assert name in str(obstacle)
        assert obstacle.remedy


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
    checks = [CommitStatus("ci", state) for state in states]
    found = list(automerge.in_checks(checks, needs_checks=needed))
    assert bool(found) == stops


def test_a_note_keeps_a_tick_and_is_no_part_of_the_description():
    body = marker.compose("The review.", MARKER, "First.").replace("- [ ]", "- [x]").replace("\n", "\r\n")
    body = marker.with_note(body, "Second.")
    assert marker.note_of(body) == "Second."
    assert marker.text_of(body) == "The review."
    assert marker.read(body) == MARKER
    assert marker.wants_rebuild(body)


def test_a_note_fits_its_room_and_a_forges_words_stay_text():
    note = automerge.note_for([automerge.refused(f"<!-- updatebot:automerge-end --> @all {n} " * 5) for n in range(50)])
    assert len(note.encode()) <= automerge.NOTE_BYTES
    assert "<!--" not in note
    assert "@all" not in note
