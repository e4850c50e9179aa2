"""The conditions of a Renovate rule, as the `match` of ours."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from updatebot import patterns
from updatebot.config.renovate.builtin import Config
from updatebot.config.renovate.presets import Unread, as_list
from updatebot.config.renovate.settings import NotCarried, validated
from updatebot.versions import LEVELS

MatchData = dict[str, Any]

KINDS = {
    "flux": "flux",
    "helmfile": "helmfile",
    "argocd": "argocd",
    "helmv3": "helm",
    "helm-requirements": "helm",
    "kustomize": "kustomize",
    "custom.regex": "marker",
}
_CATEGORIES = {
    "flux": ("cd", "kubernetes"),
    "helmfile": ("cd", "helm", "kubernetes"),
    "argocd": ("cd", "kubernetes"),
    "helmv3": ("helm", "kubernetes"),
    "helm-requirements": ("helm", "kubernetes"),
    "kustomize": ("kubernetes",),
    "custom.regex": ("custom",),
}
_REGISTRIES = {"helm": "http*", "docker": "oci://*"}  # To Renovate an OCI chart is `docker`, as every image is.
_BY_ADDRESS = ("flux/OCIRepository", "argocd")  # Here an OCI chart's depName is its whole address.
_RENAMED = {
    "matchFiles": "matchFileNames",
    "matchPaths": "matchFileNames",
    "paths": "matchFileNames",
    "languages": "matchCategories",
    "matchLanguages": "matchCategories",
    "baseBranchList": "matchBaseBranches",
    "managers": "matchManagers",
    "datasources": "matchDatasources",
    "depTypeList": "matchDepTypes",
    "packageName": "matchPackageNames",
    "packageNames": "matchPackageNames",
    "packagePattern": "matchPackagePatterns",
    "packagePatterns": "matchPackagePatterns",
    "sourceUrlPrefixes": "matchSourceUrlPrefixes",
    "updateTypes": "matchUpdateTypes",
}
_NAMES = re.compile(r"(match|exclude)(Package|Dep)(Names|Patterns|Prefixes)")
_ADDRESS = re.compile(r"(localhost|[^/]*[.:][^/]*)(/[^/:]+)+")


def is_selector(key: str) -> bool:
    return key.startswith(("match", "exclude")) or key in _RENAMED


def is_literal(pattern: str) -> bool:
    return not re.search(r"^[!/]|[*?\[{]", pattern)


def managers_among(names: Sequence[str]) -> set[str]:
    modern = [re.sub(r"^(!?)regex$", r"\1custom.regex", name) for name in names]
    return set(_selected(modern, KINDS))


@dataclass
class Scope:
    """What a rule selects among charts. It selects less if `unknown` names conditions that cannot be carried."""

    managers: set[str] = field(default_factory=lambda: set(KINDS))
    datasources: set[str] = field(default_factory=lambda: set(_REGISTRIES))
    levels: set[str] = field(default_factory=lambda: set(LEVELS))
    names: dict[str, list[str]] = field(default_factory=dict)  # Under `Package` or `Dep`.
    files: list[str] = field(default_factory=list)
    current: str = ""
    unknown: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, *conditions: Config) -> Scope:
        scope = cls()
        for key, value in (pair for each in conditions for pair in each.items()):
            try:
                scope._narrow(_RENAMED.get(key, key), value)
            except NotCarried as error:
                scope.unknown.append(f"{key}: {error}")
        if len(scope.names) > 1:
            del scope.names["Dep"]
            scope.unknown.append("matchDepNames: it cannot be carried beside matchPackageNames")
        return scope

    def _narrow(self, key: str, value: Any) -> None:
        if isinstance(value, Unread):
            raise NotCarried(value.reason)
        if not is_selector(key):
            return
        given = [str(each) for each in as_list(value)]
        if names := _NAMES.fullmatch(key):
            self._add_names(names[1], names[2], names[3], given)
        elif key == "matchCurrentVersion":
            self.current = _match({"current": str(value)})["current"]
        elif key == "matchFileNames":
            self.files = _checked(given) if given else ["!*"]
        elif key == "matchManagers":
            self.managers &= managers_among(_checked(given))
        elif key == "matchCategories":
            self.managers &= {name for name, own in _CATEGORIES.items() if _selected(_checked(given), own)}
        elif key == "matchDepTypes":  # No other manager gives a chart a type.
            self.managers &= {"kustomize"} if _selected(_checked(given), ["HelmChart"]) else set()
        elif key == "matchDatasources":
            self.datasources &= set(_selected(_checked(given), _REGISTRIES))
        elif key == "matchUpdateTypes":
            self.levels &= set(_selected(_checked(given), LEVELS))
        else:
            raise NotCarried("this condition has no counterpart")

    def _add_names(self, verb: str, subject: str, form: str, given: list[str]) -> None:
        if form == "Patterns":
            given = [each if each == "*" else f"/{each}/" for each in given]
        elif form == "Prefixes":
            given = [glob for each in given for glob in (f"{each.rstrip('/')}/**", f"{each}*")]
        if verb == "exclude":
            given = [f"!{each}" for each in given]
        elif not given:
            given = ["!*"]
        self.names.setdefault(subject, []).extend(_checked(given))

    @property
    def why_not_charts(self) -> str | None:
        if not self.managers or not self.datasources:
            return "it is for other managers or datasources"
        if not self.levels:
            return "it is for other kinds of update"
        names = self.wanted_names
        if names and not any(map(self._may_name_a_chart, names)):
            return "it names images or other packages"
        return None

    @property
    def wanted_names(self) -> list[str]:
        return [name for names in self.names.values() for name in names if not name.startswith("!")]

    def _may_name_a_chart(self, name: str) -> bool:
        """An OCI chart's packageName starts with a host, and any other chart's has no slash."""
        if not is_literal(name):
            return True
        if "/" in name:
            return "docker" in self.datasources and _ADDRESS.fullmatch(name) is not None
        return "helm" in self.datasources or "Dep" in self.names

    def matches(self, for_a_grant: bool = False) -> list[MatchData]:
        """The rule holds where one of these does. Where that is not certain, a grant gets less and the rest more."""
        kinds = sorted({KINDS[name] for name in self.managers}) if self.managers != set(KINDS) else []
        # Both of Helm's managers are one kind here, and differ in their files.
        halves = {"helmv3": "!**/Chart.yaml", "helm-requirements": "!**/requirements.yaml"}
        files = [*self.files, *(glob for name, glob in halves.items() if name not in self.managers and "helm" in kinds)]
        common = {
            "package": self.names.get("Package"),
            "registry": [_REGISTRIES[name] for name in self.datasources] if len(self.datasources) == 1 else None,
            "kind": kinds,
            "file": files,
            "current": self.current,
            "level": [level for level in LEVELS if level in self.levels] if self.levels != set(LEVELS) else None,
        }
        variants = _by_dep_name(self.names["Dep"], kinds, for_a_grant) if "Dep" in self.names else [{}]
        return [{key: value for key, value in {**common, **each}.items() if value} for each in variants]


def _by_dep_name(names: list[str], kinds: Sequence[str], for_a_grant: bool) -> Iterator[Mapping[str, list[str]]]:
    """An OCI chart's depName is its name or its address, by the format. In a helmfile it can be either."""
    charts = [_as_chart_pattern(name) for name in names if not is_literal(name) or "/" not in name]
    has_a_chart = any(not name.startswith("!") for name in charts) or all(name.startswith("!") for name in names)

    def of(wanted: Iterable[str]) -> list[str]:
        return [kind for kind in wanted if not kinds or kind.partition("/")[0] in kinds]

    either = of(["helmfile", "marker"])
    by_name = of(["flux/HelmRelease", "flux/HelmChart", "helm", "kustomize"]) + ([] if for_a_grant else either)
    by_address = of(_BY_ADDRESS) + ([] if for_a_grant else either)
    if by_name and has_a_chart:
        yield {"chart": charts, "kind": by_name}
    if by_address:
        yield {"package": names, "kind": by_address}
    if either and for_a_grant and has_a_chart:
        yield {"chart": charts, "package": names, "kind": either}


def _as_chart_pattern(name: str) -> str:
    negation, pattern = ("!", name[1:]) if name.startswith("!") else ("", name)
    if re.fullmatch(r"[\w.*-]+", pattern):
        return negation + pattern.lower()
    return name if patterns.regex_in(pattern) is not None else f"{negation}/{patterns.as_regex(pattern)}/"


def _selected(given: Sequence[str], names: Iterable[str]) -> list[str]:
    return [name for name in names if given and patterns.matches(given, name)]


def _checked(given: list[str]) -> list[str]:
    for pattern in given:
        if patterns.regex_in(pattern.removeprefix("!")) is None and re.search(r"[?*+@!]\(|\{[^,]*\}", pattern):
            raise NotCarried(f"write {pattern} as a plain glob, or as a regular expression")
    _match({"package": given})
    return given


def _match(match: MatchData) -> MatchData:
    validated({"rules": [{"match": match}]})
    return match
