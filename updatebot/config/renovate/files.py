"""What Renovate never looks at: paths, managers and dependencies that are off. No rule can turn these on again."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from updatebot.config.renovate.builtin import Config
from updatebot.config.renovate.evidence import Evidence
from updatebot.config.renovate.presets import as_list
from updatebot.config.renovate.selectors import KINDS, MatchData, Scope, is_literal, managers_among

KEYS = ("enabled", "enabledManagers", "ignoreDeps", "ignorePaths", "includePaths", "managerFilePatterns", "fileMatch")

Ignoring = tuple[str, tuple[Config, ...]]  # What to call it, and the conditions under which a chart is ignored.

_WHOLE_FOLDER = re.compile(r"(\*\*/)?([\w.-]+/)+\*\*")  # A glob that means the same in .gitignore.


def ignored(config: Config, managers: Mapping[str, Config], evidence: Evidence) -> tuple[list[str], list[Ignoring]]:
    """The `ignore_paths`, and all else that is ignored."""
    found = list(_ignoring("", config, ()))
    for name, options in managers.items():
        found += _ignoring(f" of {name}", options, ({"matchManagers": [name]},))
    if enabled := _strings(config.get("enabledManagers")):
        off = sorted(KINDS.keys() - managers_among(enabled))
        found += [("enabledManagers", ({"matchManagers": off},))] if off else []

    paths = _strings(config.get("ignorePaths"))
    overriding = [f"!{name}" for name, options in managers.items() if "ignorePaths" in options]
    # `ignore_paths` would also take a cluster in those paths out of the review of a chart that is pinned elsewhere.
    if not overriding and all(map(_WHOLE_FOLDER.fullmatch, paths)) and not evidence.deploys_from(paths):
        return paths, found
    if paths:
        found.append(("ignorePaths", ({"matchManagers": ["*", *overriding], "matchFileNames": _as_files(paths)},)))
    return [], found


def _ignoring(of: str, options: Config, conditions: tuple[Config, ...]) -> Iterator[Ignoring]:
    if options.get("enabled") is False:
        yield f"enabled{of}", conditions
    if names := _strings(options.get("ignoreDeps")):
        yield f"ignoreDeps{of}", (*conditions, {"matchDepNames": names})
    if paths := _strings(options.get("includePaths")):
        yield f"includePaths{of}", (*conditions, {"matchFileNames": [f"!{path}" for path in paths]})
    if conditions and (paths := _strings(options.get("ignorePaths"))):
        yield f"ignorePaths{of}", (*conditions, {"matchFileNames": _as_files(paths)})


def unread(managers: Mapping[str, Config], evidence: Evidence) -> Iterator[tuple[str, MatchData]]:
    """The charts here that Renovate was set up not to read, and so has never merged."""
    for name in ("flux", "argocd"):
        options = managers.get(name, {})
        legacy = [f"/{pattern}/" for pattern in _strings(options.get("fileMatch"))]
        if read := [*_strings(options.get("managerFilePatterns")), *legacy]:
            (match,) = Scope.of({"matchManagers": [name], "matchFileNames": [f"!{each}" for each in read]}).matches()
            if evidence.has_chart(match):
                yield f"the files that Renovate's {name} manager does not read", match
    if evidence.has_chart(match := {"kind": ["flux/FluxInstance"]}):
        yield "FluxInstances, which Renovate does not read", match


def _as_files(paths: list[str]) -> list[str]:
    """Renovate also ignores each path that merely contains an entry."""
    return [f"/{re.escape(path)}/" if is_literal(path) else path for path in paths]


def _strings(value: object) -> list[str]:
    return [str(each) for each in as_list(value)]
