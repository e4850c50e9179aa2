"""One of Renovate's options as our settings, or why it has no counterpart and whether that restricts automerge."""

from __future__ import annotations

import json
import re
from typing import Any

from updatebot.config.load import InvalidFile, load_policy
from updatebot.config.renovate.presets import Unread, as_list
from updatebot.config.renovate.schedules import as_cron

SettingsData = dict[str, Any]

_SAME = {
    "labels": "labels",
    "addLabels": "add_labels",
    "assignees": "assignees",
    "draftPR": "draft",
    "timezone": "timezone",
    "pinDigests": "pin_digest",
    "reviewersFromCodeOwners": "codeowners",
    "dependencyDashboardApproval": "approval",
    "masterIssueApproval": "approval",
    "ignoreTests": "automerge_without_checks",
    "separateMinorPatch": "separate_patches",
    "bumpVersion": "bump_chart_version",
    "changelogUrl": "changelog",
    "sourceUrl": "changelog",
}
# Any other option that is not carried is taken for a restriction, also one that Renovate gains later.
_HARMLESS = re.compile(
    r"(commit|semantic|dependencyDashboard(?!Approval)|pr(Body|Title|Header|Footer|Priority|Creation|NotPending)"
    r"|branch(Name|Prefix|Topic|Concurrent)|additional|assign|reviewers|rebase|recreate|platform|git|onboarding"
    r"|minimumReleaseAgeBehaviour|internalChecks|fetch|suppress|prune|custom|osv|vulnerability|abandonment)\w*"
    r"|groupSlug|labels|addLabels|milestone|changelogUrl|sourceUrl|sourceDirectory|automergeStrategy|pinDigests"
    r"|configMigration|forkProcessing|postUpdateOptions|printConfig|regexManagers|registryAliases|respectLatest"
    r"|rollbackPrs|updateNotScheduled|rangeStrategy|prConcurrentLimit|prHourlyLimit|ignoreReviewers|ignoreScripts"
)
_WORDING = re.compile(r"commit(Message|Body|Trailers)|semanticCommit|prTitle")
_OWN_WORDS = "only the wording differs; set `title` and `commit_message`"
_NEED_NO_SETTING = {  # Values that ask for what we do anyway.
    "automergeType": ("pr", "branch"),
    "separateMajorMinor": (True,),
    "versioning": ("semver", "semver-coerced", "helm"),
    "automergeSchedule": ("at any time", ["at any time"], []),
}
_RESTRICTING_KEYS = (
    "ignore",
    "allowed",
    "tag_pattern",
    "min_age",
    "windows",
    "timezone",
    "approval",
    "draft",
    "one_at_a_time",
)
_UNRESTRICTED_VALUES = (False, "none", "*", "0", ["* * * * *"])
_AGE_PART = re.compile(r"(?P<number>\d+)\s*(?P<unit>[a-z]+?)s?\b|\S+")
_UNITS = {"m": "m", "min": "m", "minute": "m", "h": "h", "hour": "h", "d": "d", "day": "d", "w": "w", "week": "w"}


class NotCarried(Exception):
    def __init__(self, reason: str, *, restricts: bool = True) -> None:
        super().__init__(reason)
        self.reason = reason
        self.restricts = restricts


def carried(key: str, value: Any, *, only_tags: bool = False) -> SettingsData:
    """Raises `NotCarried`."""
    if isinstance(value, Unread):
        raise NotCarried(value.reason, restricts=not value.only_selects)
    try:
        settings = _versioning(str(value)) if key == "versioning" and only_tags else _setting(key, value)
        validate(settings)
    except NotCarried as error:
        raise NotCarried(error.reason, restricts=error.restricts and not _HARMLESS.fullmatch(key)) from None
    return settings


def validate(policy: SettingsData) -> None:
    """Raises `NotCarried` if a policy file with this in it would not load."""
    try:
        load_policy("", json.dumps(policy, ensure_ascii=False).encode(errors="replace"))
    except InvalidFile as error:
        cause = error.lines[0].cause
        first_line, *_ = cause.split("\n")  # It may quote a pattern of several lines.
        raise NotCarried(first_line) from None


def restrictions(settings: SettingsData) -> SettingsData:
    """Those of the settings that hold something back."""
    return {key: value for key, value in settings.items() if _restricts(key, value)}


def _restricts(key: str, value: Any) -> bool:
    if key in ("labels", "add_labels"):  # A label such as do-not-merge can block a merge.
        return any("merge" in str(label).lower() for label in as_list(value))
    if key in ("automerge", "automerge_without_checks", "prereleases"):
        return value in ("none", False)
    return key in _RESTRICTING_KEYS and value not in _UNRESTRICTED_VALUES


def _setting(key: str, value: Any) -> SettingsData:
    if value in _NEED_NO_SETTING.get(key, ()):
        return {}
    if "{{" in str(value) and (key in _SAME or key in ("groupName", "allowedVersions")):
        raise NotCarried("it is a template")
    if key in _SAME:
        return {} if value is None else {_SAME[key]: value}
    match key, value:
        case "enabled", bool():
            return {"ignore": not value}
        case "ignoreUnstable", bool():
            return {"prereleases": not value}
        case "automerge", bool():
            return {"automerge": "major" if value else "none"}
        case "automerge", "any":
            return {"automerge": "major"}
        case "automerge", "none" | "patch" | "minor":
            return {"automerge": value}
        case "requiredStatusChecks", None:
            return {"automerge_without_checks": True}
        case "allowedVersions", str() | None:
            return {"allowed": value or "*"}
        case "groupName", str() | None:
            return {"group": value or ""}
        case "reviewers", _:
            return {key: [str(name).replace("team:", "team/") for name in as_list(value)]}
        case "minimumReleaseAge", str() | None:
            return {"min_age": _age(value or "0")}
        case "stabilityDays", int():
            return {"min_age": f"{value}d"}
        case "separateMultipleMinor", bool():
            return {"one_at_a_time": "minor"} if value else {}
        case "separateMultipleMajor", bool():
            return {"one_at_a_time": "major"} if value else {}
        case "rangeStrategy", "replace" | "auto":
            return {"range_strategy": "move"}
        case "rangeStrategy", "widen" | "pin":
            return {"range_strategy": value}
        case "schedule", _:
            entries = as_list(value) or ["at any time"]
            return {"windows": [_window(str(entry)) for entry in entries]}
        case "group", dict() if all(map(_WORDING.match, value)):
            raise NotCarried(_OWN_WORDS, restricts=False)
        case _ if _WORDING.match(key):
            raise NotCarried(_OWN_WORDS)
        case "customManagers" | "regexManagers", _:
            raise NotCarried("the scan needs none; give a pin that it misses a marker")
        case "hostRules", list():
            turns_off = any(isinstance(rule, dict) and rule.get("enabled") is False for rule in value)
            raise NotCarried("see `registries` and `allowed_hosts` in the operator's file", restricts=turns_off)
    raise NotCarried("it has no counterpart")


def _versioning(name: str) -> SettingsData:
    if name.startswith("regex:"):
        return {"tag_pattern": name.removeprefix("regex:")}
    return {} if name in ("docker", "loose") else _setting("versioning", name)


def _age(text: str) -> str:
    parts = list(_AGE_PART.finditer(text.lower()))
    if all(part["unit"] in _UNITS for part in parts):
        return "".join(part["number"] + _UNITS[part["unit"]] for part in parts)
    return text  # Validation says what is wrong with it.


def _window(text: str) -> str:
    if cron := as_cron(text):
        return cron
    raise NotCarried(f"write {text!r} as a cron expression under `windows`")
