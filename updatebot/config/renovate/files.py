"""What Renovate never looks at: paths, managers and dependencies that are off. No rule can turn these on again."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from updatebot.config.renovate.builtin import RenovateConfig
from updatebot.config.renovate.inventory import Inventory
from updatebot.config.renovate.presets import as_list
from updatebot.config.renovate.selectors import (
    MANAGERS,
    MatchData,
    RuleScope,
    is_literal,
    managers_among,
    without_empty,
)

KEYS = ("enabled", "enabledManagers", "ignoreDeps", "ignorePaths", "includePaths", "managerFilePatterns", "fileMatch")

_WHOLE_FOLDER = re.compile(r"(\*\*/)?([\w.-]+/)+\*\*")  # A glob that means the same in .gitignore.


class Exclusion(NamedTuple):
    label: str
    conditions: tuple[RenovateConfig, ...]  # Under which a chart is ignored.


def ignored(
    config: RenovateConfig, managers: Mapping[str, RenovateConfig], inventory: Inventory
) -> tuple[list[str], list[Exclusion]]:
    """The `ignore_paths`, and all else that is ignored."""
    found = list(_exclusions(config))
    for name, options in managers.items():
        found += _manager_exclusions(name, options)
    if enabled := _strings(config.get("enabledManagers")):
        disabled = sorted(set(MANAGERS) - managers_among(enabled))
        if disabled:
            found.append(Exclusion("enabledManagers", ({"matchManagers": disabled},)))

    paths = _strings(config.get("ignorePaths"))
    overriding = [f"!{name}" for name, options in managers.items() if "ignorePaths" in options]
    # `ignore_paths` would also take a cluster in those paths out of the review of a chart that is pinned elsewhere.
    if not overriding and all(map(_WHOLE_FOLDER.fullmatch, paths)) and not inventory.deploys_from(paths):
        return paths, found
    if paths:
        condition = {"matchManagers": ["*", *overriding], "matchFileNames": _as_files(paths)}
        found.append(Exclusion("ignorePaths", (condition,)))
    return [], found


def _exclusions(options: RenovateConfig) -> Iterator[Exclusion]:
    if options.get("enabled") is False:
        yield Exclusion("enabled", conditions=())
    if names := _strings(options.get("ignoreDeps")):
        yield Exclusion("ignoreDeps", ({"matchDepNames": names},))
    if paths := _strings(options.get("includePaths")):
        yield Exclusion("includePaths", ({"matchFileNames": [f"!{path}" for path in paths]},))


def _manager_exclusions(manager: str, options: RenovateConfig) -> list[Exclusion]:
    found = list(_exclusions(options))
    if paths := _strings(options.get("ignorePaths")):
        found.append(Exclusion("ignorePaths", ({"matchFileNames": _as_files(paths)},)))
    only_its_own = {"matchManagers": [manager]}
    return [Exclusion(f"{each.label} of {manager}", (only_its_own, *each.conditions)) for each in found]


def never_read(managers: Mapping[str, RenovateConfig], inventory: Inventory) -> Iterator[tuple[str, MatchData]]:
    """The pins here that Renovate was set up not to read, and so has never merged."""
    for name in ("flux", "argocd"):
        if read := _files_read(managers.get(name, {})):
            not_read = RuleScope.of({"matchManagers": [name], "matchFileNames": [f"!{each}" for each in read]})
            (match,) = not_read.matches()
            if inventory.has_pin(match):
                yield f"the files that Renovate's {name} manager does not read", match
    flux_instances = {"kind": ["flux/FluxInstance"]}
    if inventory.has_pin(flux_instances):
        yield "FluxInstances, which Renovate does not read", flux_instances
    for name, kind, by_default in (("kubernetes", "kubernetes", []), ("helm-values", "helm", ["**/values.{yaml,yml}"])):
        read = [*by_default, *_files_read(managers.get(name, {}))]
        match = without_empty({"type": ["image"], "kind": [kind], "file": [f"!{each}" for each in read]})
        if inventory.has_pin(match):
            yield f"the images that Renovate's {name} manager does not read", match
    in_other_values = {"type": ["image"], "kind": ["values", "!flux", "!helm"]}
    if inventory.has_pin(in_other_values):
        yield "the images in inline values that Renovate does not read", in_other_values


def _files_read(options: RenovateConfig) -> list[str]:
    legacy = [f"/{pattern}/" for pattern in _strings(options.get("fileMatch"))]
    return [*_strings(options.get("managerFilePatterns")), *legacy]


def _as_files(paths: list[str]) -> list[str]:
    """Renovate also ignores each path that merely contains an entry."""
    return [f"/{re.escape(path)}/" if is_literal(path) else path for path in paths]


def _strings(value: object) -> list[str]:
    return [str(each) for each in as_list(value)]
