"""Turn the chart-related parts of a Renovate configuration into a policy, and list what has no counterpart."""

from __future__ import annotations

import json
import re
from typing import Any

from updatebot.config.load import load_policy
from updatebot.documents.file import File
from updatebot.errors import ConfigError, Unreadable
from updatebot.versions import LEVELS

FILES = (
    "renovate.json",
    "renovate.json5",
    ".github/renovate.json",
    ".github/renovate.json5",
    ".gitlab/renovate.json",
    ".gitlab/renovate.json5",
    ".gitea/renovate.json",
    ".renovaterc",
    ".renovaterc.json",
    ".renovaterc.json5",
)

_KINDS = {
    "flux": "flux",
    "helmfile": "helmfile",
    "argocd": "argocd",
    "helmv3": "helm",
    "helm-requirements": "helm",
    "kustomize": "kustomize",
    "custom.regex": "marker",
    "regex": "marker",
}
_SAME = {
    "groupName": "group",
    "labels": "labels",
    "addLabels": "labels",
    "assignees": "assignees",
    "reviewers": "reviewers",
    "allowedVersions": "allowed",
    "draftPR": "draft",
    "timezone": "timezone",
    "pinDigests": "pin_digest",
    "reviewersFromCodeOwners": "codeowners",
    "dependencyDashboardApproval": "approval",
    "changelogUrl": "changelog",
    "ignoreTests": "automerge_without_checks",
    "sourceUrl": "changelog",
}
_TOP_LEVEL = {
    "ignorePaths": "ignore_paths",
    "prConcurrentLimit": "max_open",
    "prHourlyLimit": "max_new",
    "dependencyDashboard": "dashboard",
}
_PRESETS: dict[str, dict[str, Any]] = {
    "config:recommended": {"dependencyDashboard": True},
    "config:base": {"dependencyDashboard": True},
    ":dependencyDashboard": {"dependencyDashboard": True},
    ":disableDependencyDashboard": {"dependencyDashboard": False},
    ":semanticCommits": {"semanticCommits": "enabled"},
    ":automergeMinor": {"minor": {"automerge": True}, "patch": {"automerge": True}},
    ":automergePatch": {"patch": {"automerge": True}},
}
_NAME_KEYS = ("matchPackageNames", "matchDepNames")
_PATTERN_KEYS = ("matchPackagePatterns", "matchDepPatterns")
_DAYS = {
    "weekend": "6,0",
    "weekday": "1-5",
    "sunday": "0",
    "monday": "1",
    "tuesday": "2",
    "wednesday": "3",
    "thursday": "4",
    "friday": "5",
    "saturday": "6",
}


class _NotCarried(Exception):
    pass


def convert(name: str, data: bytes) -> tuple[dict[str, Any], list[str]]:
    import json5

    try:
        source = json5.loads(File(name, data).content)
    except Unreadable as error:
        raise ConfigError(str(error)) from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(
            str(error).replace("<string>", name) if "<string>" in str(error) else f"{name}:1: {error}"
        ) from None
    if not isinstance(source, dict):
        raise ConfigError(f"{name}:1: expected a JSON object")
    converter = _Converter()
    return converter.policy(source), converter.left


class _Converter:
    def __init__(self) -> None:
        self.left: list[str] = []

    def policy(self, source: dict[str, Any]) -> dict[str, Any]:
        for preset in _listed(source.get("extends")):
            if str(preset) in _PRESETS:
                source = {**_PRESETS[preset], **source}
            else:
                self.left.append(f"extends {preset}: presets are not fetched")
        policy: dict[str, Any] = {"version": 1}
        rules: list[dict[str, Any]] = []
        for key, value in source.items():
            if key in LEVELS or key in _KINDS:
                scope = {"matchUpdateTypes" if key in LEVELS else "matchManagers": [key]}
                rules += self._rule(key, scope | value if isinstance(value, dict) else value)
            elif key not in ("$schema", "extends", "description", "packageRules", "ignoreDeps"):
                policy |= self._carried(key, key, value, top=True)
        for number, rule in enumerate(_listed(source.get("packageRules"))):
            rules += self._rule(f"packageRules[{number}]", rule)
        if "ignoreDeps" in source:
            rules += self._rule("ignoreDeps", {"matchDepNames": source["ignoreDeps"], "enabled": False})
        return policy | ({"rules": rules} if rules else {})

    def _rule(self, where: str, rule: Any) -> list[dict[str, Any]]:
        """A rule is left out whole if a condition cannot be carried, as it would then match too much."""
        try:
            if not isinstance(rule, dict):
                raise _NotCarried("it is not an object")
            match = _validated({"rules": [{"match": _match(rule)}]})["rules"][0]["match"]
        except _NotCarried as error:
            self.left.append(f"{where}: {error}")
            return []
        settings: dict[str, Any] = {}
        for key, value in rule.items():
            if not key.startswith(("match", "exclude")) and key != "description":
                settings |= self._carried(f"{where}.{key}", key, value, top=False)
        if settings.get("automerge") == "major" and "level" in match:
            settings["automerge"] = max(match["level"], key=LEVELS.index)
        named = (
            {"name": rule["description"]} if isinstance(rule.get("description"), str) and rule["description"] else {}
        )
        return [{**named, **({"match": match} if match else {}), **settings}] if settings else []

    def _carried(self, where: str, key: str, value: Any, top: bool) -> dict[str, Any]:
        try:
            return _validated(_top_level(key, value) if top else _setting(key, value))
        except _NotCarried as error:
            self.left.append(f"{where}: {error}")
            return {}


def _validated(policy: dict[str, Any]) -> dict[str, Any]:
    try:
        load_policy("", json.dumps(policy, ensure_ascii=False).encode(errors="replace"))
    except ConfigError as error:
        raise _NotCarried(str(error).partition(": ")[2].partition("\n")[0]) from None
    return policy


def _top_level(key: str, value: Any) -> dict[str, Any]:
    if key in ("prConcurrentLimit", "prHourlyLimit") and value == 0:
        return {"max_open": 1000} if key == "prConcurrentLimit" else {}
    if key in ("baseBranches", "baseBranchPatterns") and len(_listed(value)) == 1:
        return {"base_branch": _listed(value)[0]}
    return {_TOP_LEVEL[key]: value} if key in _TOP_LEVEL else _setting(key, value)


def _setting(key: str, value: Any) -> dict[str, Any]:
    if key == "reviewers" and any(str(name).startswith("team:") for name in _listed(value)):
        return {key: [str(name).replace("team:", "team/") for name in _listed(value)]}
    if key in _SAME:
        return {_SAME[key]: value}
    match key, value:
        case "enabled", bool():
            return {"ignore": not value}
        case "ignoreUnstable", bool():
            return {"prereleases": not value}
        case "automerge", bool():
            return {"automerge": "major" if value else "none"}
        case "minimumReleaseAge", str():
            return {
                "min_age": re.sub(
                    r"\s*(?:(d)ays?|(h)ours?|(w)eeks?|(m)in(?:ute)?s?)\s*", lambda m: m[m.lastindex or 0], value
                )
            }
        case "stabilityDays", int():
            return {"min_age": f"{value}d"}
        case "rangeStrategy", "replace" | "auto" | "widen" | "pin":
            return {"range_strategy": value if value in ("widen", "pin") else "move"}
        case "semanticCommits", "enabled":
            return {"title": "chore(deps): update {chart} to {version}"}
        case "schedule", _:
            return {"windows": [_window(str(entry)) for entry in _listed(value)]}
    raise _NotCarried("it has no counterpart")


def _window(text: str) -> str:
    if text.startswith("* "):
        return text
    lowered = text.lower().replace("at any time", "")
    days = [number for day, number in _DAYS.items() if day in lowered]
    hours = {
        word: int(hour) % 12 + 12 * (half == "pm")
        for word, hour, half in re.findall(r"(after|before) (\d{1,2})(am|pm)", lowered)
    }
    if re.sub(rf"(after|before) \d{{1,2}}[ap]m|({'|'.join(_DAYS)})s?|\b(every|on|and|day)\b|[\s,]", "", lowered):
        raise _NotCarried(f"write {text!r} as a cron expression under `windows`")
    first, last = hours.get("after", 0), (hours.get("before") or 24) - 1
    span = "*" if not hours else f"{first}-{last}" if first <= last else f"{first}-23,0-{last}"
    return f"* {span} * * {','.join(days) or '*'}"


def _match(rule: dict[str, Any]) -> dict[str, list[str]]:
    match: dict[str, list[str]] = {}
    for key, value in rule.items():
        values = [str(each) for each in _listed(value)]
        if key in (*_NAME_KEYS, *_PATTERN_KEYS, "excludePackageNames", "matchPackagePrefixes"):
            names = [f"/{each}/" if key in _PATTERN_KEYS and each != "*" else each for each in values]
            globs = [
                "!" * key.startswith("exclude") + glob + "*" * key.endswith("Prefixes")
                for name in names
                for glob in _globs(name)
            ]
            match["chart"] = [*match.get("chart", ()), *globs]
        elif key in ("matchFileNames", "matchPaths", "matchFiles"):
            match["path"] = values
        elif key == "matchUpdateTypes":
            match["level"] = _some([level for level in values if level in LEVELS], "it is for other kinds of update")
        elif key == "matchManagers":
            match["kind"] = _some([_KINDS[name] for name in values if name in _KINDS], "it is not about charts")
        elif key == "matchDatasources":
            # To Renovate an OCI chart is `docker`, but so is every image.
            _some([name for name in values if name == "helm"], "it is not about charts, or only for those in OCI")
            match |= {} if "docker" in values else {"registry": ["http*"]}
        elif key.startswith(("match", "exclude")):
            raise _NotCarried(f"{key} has no counterpart")
    return match


def _globs(name: str) -> list[str]:
    """Renovate names an OCI chart with its registry; we match the last part."""
    negation, name = "!" * name.startswith("!"), name.removeprefix("!")
    if not (name.startswith("/") and name.endswith("/")):
        if "/" in name and not name.rpartition("/")[2].strip("*"):
            raise _NotCarried(f"write {name} as a `registry`")
        return [negation + name.rpartition("/")[2].replace("**", "*")]
    parts = [re.fullmatch(r"(\^?)((?:[\w-]|\\\.|\.\*)+)(\$?)", part) for part in name[1:-1].split("|")]
    if not all(parts):
        raise _NotCarried(f"write the regular expression {name} as a glob")
    globs = (
        "*" * (not part[1]) + part[2].replace(".*", "*").replace("\\", "") + "*" * (not part[3])
        for part in parts
        if part
    )
    return [negation + re.sub(r"\*+", "*", glob) for glob in globs]


def _some(values: list[str], otherwise: str) -> list[str]:
    if not values:
        raise _NotCarried(otherwise)
    return list(dict.fromkeys(values))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
