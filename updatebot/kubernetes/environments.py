"""The name of the environment that a folder stands for, such as `prod/eu` for `clusters/prod/eu`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Set
from typing import NamedTuple

from updatebot.text.files import name_of

_HOLDS_ENVIRONMENTS = frozenset({"clusters", "envs", "environments", "overlays", "profiles"})
_HOLDS_APPLICATIONS = frozenset({"apps", "applications", "addons", "charts", "components", "services"})
_SAYS_NOTHING = frozenset({"base", "bases", "deploy", "flux", "flux-system", "infrastructure", "k8s", "kubernetes"})
_STAGE = re.compile(r"(?i)(pre|non)?-?prod(uction)?|stag(e|ing)|stg|dev(elopment)?|test(ing)?|qa|uat|sandbox")
_VERSION = re.compile(r"v\d+(\.[\dx]+)*(-.+)?|\d+(\.[\dx]+)+(-.+)?")


class FolderName(NamedTuple):
    """The parts of a path that could name an environment. The last `shown` of them do."""

    parts: tuple[str, ...]
    shown: int

    @property
    def text(self) -> str:
        return "/".join(self.parts[len(self.parts) - self.shown :])


def folder_name(folder: str, applications: Collection[str] = (), base: str = "") -> FolderName:
    """`applications` are the charts and releases in the folder. `base` is the folder that an overlay builds on."""
    parts = folder.split("/")
    usable = [number for number in range(len(parts)) if _could_name(parts, number, applications, base)]
    first = _first_shown(parts)
    shown = [number for number in usable if number >= first]
    return FolderName(tuple(parts[number] for number in usable), shown=len(shown))


def stage_of(folder: str) -> str:
    """Like `folder_name`, but only where the path itself shows that it is an environment's."""
    parts = folder.split("/")
    is_environment = not _HOLDS_ENVIRONMENTS.isdisjoint(parts[:-1]) or any(map(_STAGE.fullmatch, parts))
    return folder_name(folder).text if is_environment else ""


def _first_shown(parts: list[str]) -> int:
    holders = [number for number, part in enumerate(parts[:-1]) if part in _HOLDS_ENVIRONMENTS]
    if holders:
        return holders[-1]
    stages = [number for number, part in enumerate(parts) if _STAGE.fullmatch(part)]
    if stages:
        return stages[-1]
    return len(parts) - 2 if parts[-1].isdecimal() else len(parts) - 1  # A number alone names nothing.


def _could_name(parts: list[str], number: int, applications: Collection[str], base: str) -> bool:
    part = parts[number]
    parent = parts[number - 1] if number else ""
    if not part or part in _HOLDS_ENVIRONMENTS or part in _HOLDS_APPLICATIONS or part in _SAYS_NOTHING:
        return False
    if _STAGE.fullmatch(part) or part.isdecimal() or parent == "clusters":
        return True
    if _VERSION.fullmatch(part) or part in applications or part == name_of(base):
        return False
    beside_its_base = f"{base}/".startswith("/".join([*parts[:number], "base", ""]))  # apps/blue on apps/base.
    return parent not in _HOLDS_APPLICATIONS or beside_its_base


def told_apart(names: Mapping[str, FolderName], contents: Mapping[str, Set[Hashable]]) -> dict[str, str]:
    """The name of each folder. Two that hold the same object are two clusters, and get more of their paths."""
    names = dict(names)
    while True:
        holders: dict[tuple[str, Hashable], list[str]] = defaultdict(list)
        for folder, name in names.items():
            text = name.text
            for content in contents[folder]:
                holders[text, content].append(folder)
        longer = {
            folder
            for folders in holders.values()
            if len(folders) > 1 and len({names[each].parts for each in folders}) > 1
            for folder in folders
            if names[folder].shown < len(names[folder].parts)
        }
        if not longer:
            return {folder: name.text for folder, name in names.items()}
        for folder in longer:
            names[folder] = names[folder]._replace(shown=names[folder].shown + 1)
