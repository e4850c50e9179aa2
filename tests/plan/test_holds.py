"""What holds a version, as tables. No setting, pull request or environment may hide or lift the effect of another."""

import itertools
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import pytest

from tests.lab.plans import NEVER_NOW, NOW, WEB, offer, outcomes, pin, rule, rules
from updatebot.config.policy import SETTINGS, Environment, Match, Rule
from updatebot.model.history import History, Landing, Track
from updatebot.model.moves import Promotion, parent_versions
from updatebot.model.packages import Package, VersionDetails
from updatebot.model.pins import Parent
from updatebot.model.places import Span
from updatebot.plan.grouping import propose
from updatebot.plan.planner import plan
from updatebot.sources.oci.source import OciRegistry
from updatebot.stored.hashes import approval_id
from updatebot.versioning.helm.parsing import parse_version

LEVELS = {
    "1.0.1": "patch",
    "1.0.2": "patch",
    "1.1.0": "minor",
    "1.2.0": "minor",
    "1.3.0-rc.1": "minor",
    "2.0.0": "major",
    "3.0.0": "major",
}
VERSIONS = " ".join(["1.0.0", *LEVELS])
WEEK = timedelta(days=7)

TAG = replace(pin(package=Package(OciRegistry.kind, "oci://registry.invalid", "tag")), has_room_for_digest=True)
PARENT = Parent(Span("Chart.yaml", start=0, end=5, line=1), parse_version("0.4.0"))
RANGE = pin("=1.0.0", kind="helm/Chart.yaml", parent=PARENT)


class Effect(NamedTuple):
    """What one setting does by itself: the versions that it holds, and what it makes true of a proposal."""

    value: object
    kind: str = ""
    holds: object = ()
    shows: object = lambda proposal: True


def moves_of(wanted, test):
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
    "range_strategy": Effect("pin", shows=moves_of(RANGE, lambda move: move.text == move.new.text)),
    "pin_digest": Effect(True, shows=moves_of(TAG, lambda move: move.digest == f"sha256:{move.new}")),
    "bump_chart_version": Effect(
        "minor", shows=moves_of(RANGE, lambda move: parent_versions([move]) == {PARENT: "0.5.0"})
    ),
    "group": Effect("shop", shows=lambda proposal: proposal.branch.startswith("updatebot/shop-")),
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
    "api_versions": Effect(("example.com/v1",)),
    "accept": Effect(("major",)),
    "repair": Effect(True),
    "tag_pattern": Effect(r"(\d+)"),
}


def test_the_table_has_every_setting():
    assert EFFECTS.keys() == set(SETTINGS)


@pytest.mark.parametrize(("first", "second"), list(itertools.combinations(EFFECTS, 2)))
def test_two_settings_do_together_just_what_each_does_alone(first, second):
    """Each is tried for all levels, and for majors only."""
    for scopes in ((None, None), ("major", None), (None, "major")):
        level_by_setting = dict(zip((first, second), scopes, strict=True))
        given = rules(*(rule_for(setting, level) for setting, level in level_by_setting.items()))
        found = outcomes([TAG, RANGE], VERSIONS, given, young=EFFECTS["min_age"].holds, explain=True)

        kinds = expected_holds(level_by_setting)
        targets = expected_targets(level_by_setting, kinds)
        for outcome in found:
            assert {held.version: {hold.kind for hold in held.holds} for held in outcome.held} == kinds
            assert [move.new.text for move in outcome.moves if move.new.text != "1.0.0"] == targets
        for proposal in propose(found, given, "main"):
            for setting, level in level_by_setting.items():
                if level in (None, proposal.moves[0].level):
                    assert EFFECTS[setting].shows(proposal), (setting, scopes, proposal.title)


def rule_for(setting, level):
    match = {"level": level} if level else None
    return rule(match, **{setting: EFFECTS[setting].value})


def settings_on(version, level_by_setting):
    return {setting for setting, level in level_by_setting.items() if level in (None, LEVELS[version])}


def expected_holds(level_by_setting):
    """The kinds of hold on each version."""
    kinds = {}
    for version in LEVELS:
        effects = [EFFECTS[setting] for setting in settings_on(version, level_by_setting)]
        kinds[version] = {effect.kind for effect in effects if version in effect.holds}
    if "prereleases" not in settings_on("1.3.0-rc.1", level_by_setting):
        kinds["1.3.0-rc.1"] = {"form"}
    return kinds


def expected_targets(level_by_setting, kinds):
    """In each line, the newest version that nothing holds."""
    lines = [["patch", "minor"], ["major"]]
    if "separate_patches" in settings_on("1.0.1", level_by_setting):
        lines = [["patch"], ["minor"], ["major"]]
    targets = []
    for line in lines:
        free = [version for version, level in LEVELS.items() if level in line and not kinds[version]]
        if free:
            targets.append(free[-1])
    return targets


WEB_1 = pin("1.0.0")
MAJORS = {"level": "major"}
MINORS = {"level": "minor"}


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
    assert [move.new.text for move in outcome.moves] == moves.split()
    assert [move.new.text for move in outcome.awaits] == awaits.split()
    assert [pause.request_number for pause in outcome.paused] == paused


@pytest.mark.parametrize("key", [key for key, effect in EFFECTS.items() if effect.kind])
def test_a_refusal_is_named_whatever_else_holds_its_version(key):
    given = rules(**{key: EFFECTS[key].value})
    history = past(offer(WEB_1, "3.0.0", "declined", number=7))
    (outcome,) = outcomes([WEB_1], VERSIONS, given, history, young=["3.0.0"])
    assert {hold.kind: hold.request_number for hold in outcome.held[0].holds} == {"refusal": 7, EFFECTS[key].kind: None}


@pytest.mark.parametrize("settings", [{"min_age": WEEK}, {"approval": True}], ids=["age", "approval"])
def test_one_environments_pull_request_lifts_no_hold_of_another(settings):
    staging = pin(environment="staging")
    prod = pin(environment="prod")
    history = History((offer(staging, "1.1.0", approved=True, min_age=10**9),))
    found = outcomes([staging, prod], "1.0.0 1.1.0", rules(**settings), history, young=["1.1.0"])
    assert [outcome.status for outcome in found] == ["outdated", "held"]


def test_outside_a_window_only_the_newest_versions_dates_are_looked_up():
    listings = {TAG.packages[0]: tuple(f"1.{minor}.0" for minor in range(40))}
    given = rules(min_age=WEEK, windows=NEVER_NOW)
    details = {}
    while wanted := plan([TAG], listings, details, given, History(), NOW).queries:
        details |= {each: VersionDetails(each.version, created=NOW - 9 * WEEK) for each in wanted}
    assert sorted({each.version for each in details}) == ["1.37.0", "1.38.0", "1.39.0"]


@pytest.mark.parametrize(
    ("current", "pinned", "matches"),
    [("<1.0.0", "0.9.0", True), ("<1.0.0", "1.0.0", False), ("!/^0/", "1.0.0", True), (">=1.0.2", "~1.0.0", True)],
)
def test_a_rule_can_go_by_the_version_that_runs(current, pinned, matches):
    given = rules(Rule(match=Match(current=current), ignore=True))
    (outcome,) = outcomes([pin(pinned)], "0.9.0 1.0.0 1.0.2 1.1.0", given)
    assert outcome.status == ("held" if matches else "outdated")


def ago(days):
    return NOW - timedelta(days=days)


@pytest.mark.parametrize(
    ("landings", "promotions"),
    [
        ("1.1.0@9", [Promotion("staging", "1.1.0", since=ago(9))]),
        ("1.1.0@1", []),
        ("1.2.0@1 1.1.0@9", [Promotion("staging", "1.1.0", since=ago(9), until=ago(1))]),
        ("1.1.0@1 1.2.0@2 1.1.0@9", [Promotion("staging", "1.1.0", since=ago(9))]),
        # It was reverted, and soaks anew.
        ("1.1.0@1 1.0.5@2 1.1.0@9", []),
        # 1.2.0 was reverted.
        ("1.3.0@1 1.1.0@8 1.2.0@9", [Promotion("staging", "1.1.0", since=ago(8), until=ago(1))]),
    ],
)
def test_a_version_soaks_from_when_the_followed_environment_last_rose_to_it(landings, promotions):
    """A landing is written as VERSION@DAYS_AGO."""
    landed = []
    for landing in landings.split():
        version, _, days = landing.partition("@")
        landed.append(Landing(parse_version(version), ago(int(days))))
    prod = pin(environment="prod")
    given = rules(
        environments={"staging": Environment(), "prod": Environment(follows="staging", soak=timedelta(days=3))}
    )
    history = History(tracks={(prod.key, "prod"): Track(landed[0].version, tuple(landed))})
    (outcome,) = outcomes([prod], "1.0.0 1.0.5 1.1.0 1.2.0 1.3.0", given, history)
    assert [promotion for move in outcome.moves for promotion in move.promotions] == promotions


def proposal_for_staging_and_prod(given, old):
    """For one pin that both use, to its next minor."""
    staging = pin(old, "staging/eu")
    prod = pin(old, "prod/eu")
    shared = replace(staging, uses=(*staging.uses, *prod.uses))
    new = {"1.0.0": "1.1.0", "0.1.0": "0.2.0"}[old]
    (proposal,) = propose(outcomes([shared], new, given), given, "main")
    return proposal


def test_automerge_needs_no_more_than_that_every_use_allows_it():
    proposal = proposal_for_staging_and_prod(rules(automerge="minor"), "1.0.0")
    assert proposal.automerge
    assert not proposal.forbidden


@pytest.mark.parametrize(
    ("given", "old", "reason"),
    [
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
    proposal = proposal_for_staging_and_prod(rules(*given), old)
    assert proposal.automerge
    (obstacle,) = proposal.forbidden
    assert reason in obstacle.reason


def test_patches_get_a_branch_of_their_own_and_minors_keep_theirs():
    def branches(given):
        return [each.branch for each in propose(outcomes([WEB_1], "1.0.1 1.1.0", given), given, "main")]

    (shared,) = branches(rules())
    minor, patch = branches(rules(separate_patches=True))
    assert minor == shared
    assert patch.startswith("updatebot/web-patch-")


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
    hostile = pin(package=replace(WEB, name="#1\n@all"))
    (proposal,) = propose(outcomes([hostile], "1.1.0", given), given, "main")
    assert proposal.commit_message == "Fixes #\u200b1 @\u200ball"
