"""Renovate's own presets, as far as they bear on charts, images and git tags."""

from __future__ import annotations

import re
from typing import Any

RenovateConfig = dict[str, Any]


def _rule(rule: RenovateConfig) -> RenovateConfig:
    return {"packageRules": [rule]}


def _capitalized(name: str) -> str:
    """`str.capitalize` would lower the rest."""
    return name[0].upper() + name[1:]


_MERGE = {"automerge": True}
_NON_MAJOR = ["minor", "patch"]
_NOT_SOURCES = ("bower_components", "vendor", "examples", "__tests__", "test", "tests", "__fixtures__")
_SCHEDULES = {
    "daily": ["* 0-3 * * *"],
    "earlyMondays": ["* 0-3 * * 1"],
    "weekly": ["* 0-3 * * 1"],
    "monthly": ["* 0-3 1 * *"],
    "quarterly": ["* * 1 */3 *"],
    "yearly": ["* * 1 1 *"],
    "weekdays": ["* * * * 1-5"],
    "weekends": ["* * * * 0,6"],
    "officeHours": ["* 8-17 * * 1-5"],
    "nonOfficeHours": ["* 0-4,22-23 * * 1-5", "* * * * 0,6"],
}

PRESETS: dict[str, RenovateConfig] = {
    "config:recommended": {"extends": [":dependencyDashboard", ":ignoreModulesAndTests"]},
    "config:base": {"extends": ["config:recommended"]},
    "config:best-practices": {"extends": ["config:recommended", "docker:pinDigests"]},
    "docker:pinDigests": _rule({"matchDatasources": ["docker"], "pinDigests": True}),
    "docker:disableMajor": _rule({"matchDatasources": ["docker"], "matchUpdateTypes": ["major"], "enabled": False}),
    "docker:enableMajor": _rule({"matchDatasources": ["docker"], "matchUpdateTypes": ["major"], "enabled": True}),
    "group:all": {**_rule({"groupName": "all dependencies"}), "separateMajorMinor": False},
    "group:allNonMajor": _rule({"matchUpdateTypes": _NON_MAJOR, "groupName": "all non-major dependencies"}),
    "security:only-security-updates": {"extends": ["config:recommended"], **_rule({"enabled": False})},
    ":approveMajorUpdates": _rule({"matchUpdateTypes": ["major"], "dependencyDashboardApproval": True}),
    ":assignee": {"assignees": ["{{arg0}}"]},
    ":reviewer": {"reviewers": ["{{arg0}}"]},
    ":assignAndReview": {"assignees": ["{{arg0}}"], "reviewers": ["{{arg0}}"]},
    ":automergeAll": _MERGE,
    ":automergeDigest": {"digest": _MERGE},
    ":disableDigestUpdates": {"digest": {"enabled": False}, "pinDigests": False},
    ":automergeMajor": _MERGE,
    ":automergeMinor": {"minor": _MERGE, "patch": _MERGE},
    ":automergePatch": {"patch": _MERGE, "separateMinorPatch": True},
    ":automergeStableNonMajor": _rule(
        {"matchCurrentVersion": "!/^0/", "matchUpdateTypes": _NON_MAJOR, "automerge": True}
    ),
    ":automergeDisabled": {"automerge": False},
    ":automergeRequireAllStatusChecks": {"ignoreTests": False},
    ":skipStatusChecks": {"ignoreTests": True},
    ":dependencyDashboard": {"dependencyDashboard": True},
    ":disableDependencyDashboard": {"dependencyDashboard": False},
    ":dependencyDashboardApproval": {"dependencyDashboardApproval": True},
    ":disableMajorUpdates": {"major": {"enabled": False}},
    ":disableRenovate": {"enabled": False},
    ":enableRenovate": {"enabled": True},
    ":disableRateLimiting": {"prConcurrentLimit": 0, "prHourlyLimit": 0},
    ":prConcurrentLimitNone": {"prConcurrentLimit": 0},
    ":prHourlyLimitNone": {"prHourlyLimit": 0},
    **{f":prConcurrentLimit{count}": {"prConcurrentLimit": count} for count in (10, 20)},
    **{f":prHourlyLimit{count}": {"prHourlyLimit": count} for count in (1, 2, 4)},
    ":gitSignOff": {"commitTrailers": ["Signed-off-by: {{{gitAuthor}}}"]},
    ":ignoreModulesAndTests": {"ignorePaths": [f"**/{name}/**" for name in _NOT_SOURCES]},
    ":includeNodeModules": {"ignorePaths": []},
    ":ignoreUnstable": {"ignoreUnstable": True},
    ":label": {"labels": ["{{arg0}}"]},
    ":labels": {"labels": ["{{arg0}}", "{{arg1}}"]},
    ":pinVersions": {"rangeStrategy": "pin"},
    ":pinAllExceptPeerDependencies": _rule({"rangeStrategy": "pin"}),
    ":preserveSemverRanges": _rule({"rangeStrategy": "replace"}),
    ":pinDigestsDisabled": {"pinDigests": False},
    ":semanticCommits": {"semanticCommits": "enabled"},
    ":semanticCommitsDisabled": {"semanticCommits": "disabled"},
    ":semanticCommitType": {"semanticCommitType": "{{arg0}}"},
    ":semanticCommitTypeAll": {"semanticCommitType": "{{arg0}}"},
    ":semanticCommitScope": {"semanticCommitScope": "{{arg0}}"},
    ":semanticCommitScopeDisabled": {"semanticCommitScope": None},
    ":separatePatchReleases": {"separateMinorPatch": True},
    ":combinePatchMinorReleases": {"separateMinorPatch": False},
    ":separateMultipleMajorReleases": {"separateMultipleMajor": True},
    ":separateMultipleMinorReleases": {"separateMultipleMinor": True},
    ":timezone": {"timezone": "{{arg0}}"},
    **{f"schedule:{name}": {"schedule": crons} for name, crons in _SCHEDULES.items()},
    **{f"schedule:automerge{_capitalized(name)}": {"automergeSchedule": crons} for name, crons in _SCHEDULES.items()},
}

# These change nothing about which chart goes to which version, or when.
NO_BEARING = re.compile(
    r"(abandonments|customManagers|regexManagers|group|helpers|mergeConfidence|npm|preview|replacements|workarounds):.*"
    r"|docker:disable|security:(minimumReleaseAge\w+|openssf-scorecard|gomod\w+)"
    r"|:(automerge(Branch|Pr|Linters|Testers|Types)|configMigration|disable(Dev|Peer)Dependencies"
    r"|(en|dis)ableVulnerabilityAlerts\w*|enablePreCommit|maintainLockFiles\w+"
    r"|noUnscheduledUpdates|updateNotScheduled|pin(Dev)?Dependencies|prImmediately|prNotPending|rebaseStalePrs"
    r"|renovatePrefix|semanticPrefix\w+|separateMajorReleases|widenPeerDependencies)"
)

# These hold nothing but selectors, by names and source URLs that only Renovate has.
ONLY_SELECT = ("monorepo:", "packages:")
