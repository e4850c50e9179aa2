"""What holds a version, as tables. No setting, pull request or environment may hide or lift the effect of another."""

import itertools
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import pytest

from tests.lab.plans import NEVER_NOW, NOW, WEB, offer, outcomes, pin, rule, rules
from updatebot.config.policy import SETTINGS, Environment, Match, Rule
from updatebot.history import History, Landing, Track, approval_id
from updatebot.model import Location, Parent, Release, Span, parent_versions
from updatebot.plan import plan, propose
from updatebot.versions import parse_version

LEVELS = {"1.0.1": "patch", "1.0.2": "patch", "1.1.0": "minor", "1.2.0": "minor", "1.3.0-rc.1": "minor"}
LEVELS |= {"2.0.0": "major", "3.0.0": "major"}
VERSIONS = " ".join(["1.0.0", *LEVELS])
WEEK = timedelta(days=7)

TAG = pin(location=Location("oci://registry.invalid", "tag", "oci"), kind="flux/OCIRepository", key="spec.ref.tag")
PARENT = Parent(Span("Chart.yaml", 0, 5, 1), parse_version("0.4.0"))
RANGE = pin("=1.0.0", kind="helm/Chart.yaml", parent=PARENT)


class Effect(NamedTuple):
    """What one setting does by itself: the versions that it holds, and what it makes true of a proposal."""

    value: object
    kind: str = ""
    holds: object = ()
    shows: object = lambda proposal: True


def of(wanted, test):
    return lambda proposal: all(test(move) for move in proposal.moves if move.pin is wanted)


EFFECTS = {
    "ignore": Effect(True, "rule", LEVELS),
    "level": Effect("minor", "rule", ["2.0.0", "3.0.0"]),
    "allowed": Effect("!=1.2.0, !=3.0.0", "rule", ["1.2.0", "3.0.0"]),
    "one_at_a_time": Effect("minor", "rule", ["1.2.0", "1.3.0-rc.1", "2.0.0", "3.0.0"]),
    "min_age": Effect(WEEK, "age", ["1.0.2", "1.2.0", "3.0.0"]),
    "windows": Effect(NEVER_NOW, "window", LEVELS),
    "approval": Effect(True, "approval", LEVELS),
    "prereleases": Effect(True),
    "separate_patches": Effect(True),
    "timezone": Effect("Asia/Tokyo"),
    "range_strategy": Effect("pin", shows=of(RANGE, lambda move: move.text == move.new)),
    "pin_digest": Effect(True, shows=of(TAG, lambda move: move.digest == f"sha256:{move.new}")),
    "bump_chart_version": Effect("minor", shows=of(RANGE, lambda move: parent_versions([move]) == {PARENT: "0.5.0"})),
    "group": Effect("shop", shows=lambda proposal: proposal.topic.startswith("updatebot/shop-")),
    "labels": Effect(("a",), shows=lambda proposal: "a" in proposal.labels),
    "add_labels": Effect(("b",), shows=lambda proposal: "b" in proposal.labels),
    "reviewers": Effect(("c",), shows=lambda proposal: proposal.reviewers == ("c",)),
    "assignees": Effect(("d",), shows=lambda proposal: proposal.assignees == ("d",)),
    "codeowners": Effect(False, shows=lambda proposal: not proposal.codeowners),
    "draft": Effect(True, shows=lambda proposal: proposal.draft),
    "title": Effect("Bump {chart}", shows=lambda proposal: proposal.title.startswith("Bump ")),
    "commit_message": Effect("A\n\nB", shows=lambda proposal: proposal.commit_message == "A\n\nB"),
    "automerge": Effect("major", shows=lambda proposal: proposal.automerge and not proposal.forbidden),
    "automerge_without_checks": Effect(True, shows=lambda proposal: not proposal.needs_checks),
    "channel": Effect("ops", shows=lambda proposal: proposal.channel == "ops"),
    "changelog": Effect("https://notes.invalid"),
    "kubernetes_version": Effect("1.33"),
}


def test_the_table_has_every_setting():
    assert EFFECTS.keys() == set(SETTINGS)


@pytest.mark.parametrize(("first", "second"), list(itertools.combinations(EFFECTS, 2)))
def test_two_settings_do_together_just_what_each_does_alone(first, second):
    """Each is tried for all levels, and for majors only."""
    for scopes in ((None, None), ("major", None), (None, "major")):
        scoped = dict(zip((first, second), scopes, strict=True))
        given = rules(*(rule(level and {"level": level}, **{key: EFFECTS[key].value}) for key, level in scoped.items()))
        found = outcomes([TAG, RANGE], VERSIONS, given, young=EFFECTS["min_age"].holds, explain=True)

        kinds, targets = expectation(scoped)
        for outcome in found:
            assert {held.version: {hold.kind for hold in held.holds} for held in outcome.held} == kinds
            assert [move.new for move in outcome.moves if move.new != "1.0.0"] == targets
        for proposal in propose(found, given, "main"):
            is_major = proposal.moves[0].level == "major"
            for key, level in scoped.items():
                assert EFFECTS[key].shows(proposal) or (level and not is_major), (key, scopes, proposal.title)


def expectation(scoped):
    """The kinds of hold on each version, and the newest version without any in each line."""
    applying = {key: [v for v, level in LEVELS.items() if scope in (None, level)] for key, scope in scoped.items()}
    kinds = {v: {EFFECTS[key].kind for key in scoped if v in EFFECTS[key].holds and v in applying[key]} for v in LEVELS}
    if "1.3.0-rc.1" not in applying.get("prereleases", ()):
        kinds["1.3.0-rc.1"] = {"form"}
    apart = "1.0.1" in applying.get("separate_patches", ())
    lines = [["patch"], ["minor"], ["major"]] if apart else [["patch", "minor"], ["major"]]
    free = ([v for v, level in LEVELS.items() if level in line and not kinds[v]] for line in lines)
    return kinds, [each[-1] for each in free if each]


WEB_1 = pin("1.0.0")
MAJORS, MINORS = {"level": "major"}, {"level": "minor"}


def past(*offers, ticked=()):
    return History(offers, frozenset(approval_id(WEB_1, version) for version in ticked))


@pytest.mark.parametrize(
    ("versions", "given", "history", "moves", "awaits", "paused"),
    [
        # An approval is for one version.
        ("2.0.0", rule(approval=True), past(), "", "2.0.0", []),
        ("2.0.0", rule(approval=True), past(ticked=["2.0.0"]), "2.0.0", "", []),
        ("2.0.0 3.0.0", rule(approval=True), past(offer(WEB_1, "2.0.0", approved=True)), "2.0.0", "3.0.0", []),
        ("1.1.0 1.2.0", rule(approval=True), past(offer(WEB_1, "1.1.0", approved=None)), "1.1.0", "1.2.0", []),
        ("1.1.0 1.2.0", rule(approval=True), past(ticked=["1.1.0"]), "1.1.0", "1.2.0", []),
        ("1.1.0", rule(approval=True), past(offer(WEB_1, "1.1.0")), "", "1.1.0", [1]),
        ("1.0.1 1.1.0", rule(MINORS, approval=True), past(), "1.0.1", "1.1.0", []),
        # A window pauses only its own pull request, and hides no box.
        ("1.1.0 1.2.0 2.0.0", rule(MAJORS, windows=NEVER_NOW), past(offer(WEB_1, "1.1.0")), "1.2.0", "", []),
        ("1.1.0 2.0.0", rule(MAJORS, windows=NEVER_NOW), past(offer(WEB_1, "2.0.0")), "1.1.0", "", [1]),
        ("1.0.1 1.1.0", rule(MINORS, windows=NEVER_NOW), past(offer(WEB_1, "1.0.1")), "1.0.1", "", []),
        ("1.0.1 1.1.0", rule(MINORS, windows=NEVER_NOW), past(offer(WEB_1, "1.1.0")), "1.0.1", "", [1]),
        ("1.2.0", rule(windows=NEVER_NOW), past(offer(WEB_1, "1.1.0")), "", "", [1]),
        ("1.1.0", rule(windows=NEVER_NOW, approval=True), past(), "", "1.1.0", []),
        ("1.1.0", rule(windows=NEVER_NOW, approval=True), past(ticked=["1.1.0"]), "", "1.1.0", []),
        # 1.9.0 is young. A pull request vouches only for the age that it had to reach.
        ("1.9.0", rule(min_age=WEEK), past(offer(WEB_1, "1.9.0", min_age=7 * 86400)), "1.9.0", "", []),
        ("1.9.0", rule(min_age=WEEK), past(offer(WEB_1, "1.9.0", min_age=None)), "1.9.0", "", []),
        ("1.9.0", rule(min_age=WEEK), past(offer(WEB_1, "1.9.0", min_age=3600)), "", "", []),
        ("1.1.0 1.9.0", rule(min_age=WEEK, approval=True), past(), "", "1.1.0", []),
        # A refusal covers the way to its version, but no smaller step.
        ("1.0.1 1.1.0 1.2.0", rule(), past(offer(WEB_1, "1.2.0", "declined")), "1.0.1", "", []),
        ("1.0.1 1.1.0 1.2.0", rule(), past(offer(WEB_1, "1.2.0", "merged")), "1.0.1", "", []),
        ("1.0.1 1.0.2", rule(), past(offer(WEB_1, "1.0.2", "declined")), "", "", []),
        ("1.0.1 1.1.0", rule(separate_patches=True), past(offer(WEB_1, "1.0.1", "declined")), "1.1.0", "", []),
        ("1.1.0 2.0.0 2.1.0", rule(), past(offer(WEB_1, "2.0.0", "declined")), "1.1.0", "", []),
        # One line at a time: the next that is published, and none is skipped.
        ("1.0.1 1.2.0 1.2.5 1.3.0 2.0.0", rule(one_at_a_time="minor"), past(), "1.2.5", "", []),
        ("1.0.1 2.0.0 2.0.3 2.1.0", rule(one_at_a_time="minor"), past(), "1.0.1 2.0.3", "", []),
        ("1.1.0 1.2.0", rule(one_at_a_time="minor"), past(offer(WEB_1, "1.1.0", "declined")), "", "", []),
        ("1.1.0 1.2.0 2.0.0 2.4.0 3.0.0", rule(one_at_a_time="major"), past(), "1.2.0 2.4.0", "", []),
        ("1.1.0 1.2.0", rule(allowed="!/^1\\.2/"), past(), "1.1.0", "", []),
    ],
)
def test_the_holds_with_a_past(versions, given, history, moves, awaits, paused):
    (outcome,) = outcomes([WEB_1], f"1.0.0 {versions}", rules(given), history, young=["1.9.0"])
    assert [move.new for move in outcome.moves] == moves.split()
    assert [move.new for move in outcome.awaits] == awaits.split()
    assert [number for number, _ in outcome.paused] == paused


@pytest.mark.parametrize("key", [key for key, effect in EFFECTS.items() if effect.kind])
def test_a_refusal_is_named_whatever_else_holds_its_version(key):
    given, history = rules(**{key: EFFECTS[key].value}), past(offer(WEB_1, "3.0.0", "declined", number=7))
    (outcome,) = outcomes([WEB_1], VERSIONS, given, history, young=["3.0.0"])
    assert {hold.kind: hold.request for hold in outcome.held[0].holds} == {"refusal": 7, EFFECTS[key].kind: None}


@pytest.mark.parametrize("settings", [{"min_age": WEEK}, {"approval": True}], ids=["age", "approval"])
def test_one_environments_pull_request_lifts_no_hold_of_another(settings):
    staging, prod = pin(environment="staging"), pin(environment="prod")
    history = History((offer(staging, "1.1.0", approved=True, min_age=10**9),))
    found = outcomes([staging, prod], "1.0.0 1.1.0", rules(**settings), history, young=["1.1.0"])
    assert [outcome.status for outcome in found] == ["outdated", "held"]


def test_outside_a_window_only_the_newest_versions_dates_are_looked_up():
    listings = {TAG.locations[0]: tuple(f"1.{minor}.0" for minor in range(40))}
    given, details = rules(min_age=WEEK, windows=NEVER_NOW), {}
    while wanted := plan([TAG], listings, details, given, History(), NOW).wanted:
        details |= {each: Release(each.version, created=NOW - 9 * WEEK) for each in wanted}
    assert sorted(each.version for each in details) == ["1.37.0", "1.38.0", "1.39.0"]


@pytest.mark.parametrize(
    ("current", "pinned", "matches"),
    [("<1.0.0", "0.9.0", True), ("<1.0.0", "1.0.0", False), ("!/^0/", "1.0.0", True), (">=1.0.2", "~1.0.0", True)],
)
def test_a_rule_can_go_by_the_version_that_runs(current, pinned, matches):
    given = rules(Rule(match=Match(current=current), ignore=True))
    (outcome,) = outcomes([pin(pinned)], "0.9.0 1.0.0 1.0.2 1.1.0", given)
    assert outcome.status == ("held" if matches else "outdated")


@pytest.mark.parametrize(
    ("landings", "target", "since", "until"),
    [
        ("1.1.0@9", "1.1.0", 9, None),
        ("1.1.0@1", None, None, None),
        ("1.2.0@1 1.1.0@9", "1.1.0", 9, 1),
        ("1.1.0@1 1.2.0@2 1.1.0@9", "1.1.0", 9, None),
        ("1.1.0@1 1.0.5@2 1.1.0@9", None, None, None),  # It was reverted, and soaks anew.
        ("1.3.0@1 1.1.0@8 1.2.0@9", "1.1.0", 8, 1),  # 1.2.0 was reverted.
    ],
)
def test_a_version_soaks_from_when_the_followed_environment_last_rose_to_it(landings, target, since, until):
    def ago(days):
        return days and NOW - timedelta(days=int(days))

    prod, landed = pin(environment="prod"), [Landing(each[:5], ago(each[6:])) for each in landings.split()]
    given = rules(
        environments={"staging": Environment(), "prod": Environment(follows="staging", soak=timedelta(days=3))}
    )
    history = History(tracks={(prod.key, "prod"): Track(landed[0].version, tuple(landed))})
    (outcome,) = outcomes([prod], "1.0.0 1.0.5 1.1.0 1.2.0 1.3.0", given, history)
    promotions = [each for move in outcome.moves for each in move.promotions]
    assert promotions == ([("staging", target, ago(since), ago(until))] if target else [])


@pytest.mark.parametrize(
    ("given", "old", "reason"),
    [
        ([rule(automerge="minor")], "1.0.0", None),
        ([rule(automerge="patch")], "1.0.0", "automerges up to a patch, and web 1.1.0 is a minor"),
        ([rule(automerge="minor")], "0.1.0", "a minor below 1.0.0, which counts as a major"),
        (
            [rule({"environment": "staging"}, automerge="minor")],
            "1.0.0",
            "no rule turns automerge on for web in prod/eu",
        ),
        ([rule(automerge="minor"), rule({"environment": "prod"}, automerge="none")], "1.0.0", "off for web in prod/eu"),
        ([rule({"environment": "!prod"}, automerge="minor")], "1.0.0", "no rule turns automerge on for web in prod/eu"),
    ],
)
def test_every_use_of_a_pin_must_allow_automerge(given, old, reason):
    staging, prod = pin(old, "staging/eu"), pin(old, "prod/eu")
    shared = replace(staging, uses=(*staging.uses, *prod.uses))
    new = {"1.0.0": "1.1.0", "0.1.0": "0.2.0"}[old]
    (proposal,) = propose(outcomes([shared], new, rules(*given)), rules(*given), "main")
    assert proposal.automerge and [reason in each.reason for each in proposal.forbidden] == [True] * bool(reason)


def test_patches_get_a_branch_of_their_own_and_minors_keep_theirs():
    def topics(given):
        return [each.topic for each in propose(outcomes([WEB_1], "1.0.1 1.1.0", given), given, "main")]

    (shared,), (minor, patch) = topics(rules()), topics(rules(separate_patches=True))
    assert minor == shared and patch.startswith("updatebot/web-patch-")


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("Bump {chart}\n\nSigned-off-by: A <a@b.invalid>", "Bump web in prod\n\nSigned-off-by: A <a@b.invalid>"),
        ("Bump {chart}\r\n\r\nFor {environment}. Refs #12\r\n", "Bump web\n\nFor prod. Refs #12"),
    ],
)
def test_a_commit_message_keeps_its_lines_and_addresses(template, message):
    given = rules(commit_message=template, environments={"prod": Environment()})
    (proposal,) = propose(outcomes([pin(environment="prod")], "1.1.0", given), given, "main")
    assert proposal.commit_message == message


def test_what_is_filled_into_a_commit_message_stays_text():
    given = rules(commit_message="Fixes {chart}")
    hostile = pin(location=replace(WEB, chart="#1\n@all"))
    (proposal,) = propose(outcomes([hostile], "1.1.0", given), given, "main")
    assert proposal.commit_message == "Fixes #\u200b1 @\u200ball"
