"""The name of the environment that a folder stands for, such as `prod/eu` for `clusters/prod/eu`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Set
from typing import NamedTuple

_HOLDS_ENVIRONMENTS = frozenset({"clusters", "envs", "environments", "overlays", "profiles"})
_HOLDS_APPLICATIONS = frozenset({"apps", "applications", "addons", "charts", "components", "services"})
_SAYS_NOTHING = frozenset({"base", "bases", "deploy", "flux", "flux-system", "infrastructure", "k8s", "kubernetes"})
_STAGE = re.compile(r"(?i)(pre|non)?-?prod(uction)?|stag(e|ing)|stg|dev(elopment)?|test(ing)?|qa|uat|sandbox")
_VERSION = re.compile(r"v\d+(\.[\dx]+)*(-.+)?|\d+(\.[\dx]+)+(-.+)?")


class Place(NamedTuple):
    """The parts of a path that could name an environment. The last `shown` of them do."""

    parts: tuple[str, ...]
    shown: int

    @property
    def name(self) -> str:
        return "/".join(self.parts[len(self.parts) - self.shown :])


def place_of(folder: str, applications: Collection[str] = (), base: str = "") -> Place:
    """`applications` are the charts and releases in the folder. `base` is the folder that an overlay builds on."""
    parts = folder.split("/")
    telling = [number for number in range(len(parts)) if _could_name(parts, number, applications, base)]
    holders = [number for number, part in enumerate(parts[:-1]) if part in _HOLDS_ENVIRONMENTS]
    stages = [number for number, part in enumerate(parts) if _STAGE.fullmatch(part)]
    last = len(parts) - 2 if parts[-1].isdecimal() else len(parts) - 1  # A number alone names nothing.
    first = holders[-1] if holders else stages[-1] if stages else last
    return Place(tuple(parts[number] for number in telling), sum(number >= first for number in telling))


def _could_name(parts: list[str], number: int, applications: Collection[str], base: str) -> bool:
    part, parent = parts[number], parts[number - 1] if number else ""
    if not part or part in _HOLDS_ENVIRONMENTS or part in _HOLDS_APPLICATIONS or part in _SAYS_NOTHING:
        return False
    if _STAGE.fullmatch(part) or part.isdecimal() or parent == "clusters":
        return True
    if _VERSION.fullmatch(part) or part in applications or part == base.rpartition("/")[2]:
        return False
    beside_its_base = f"{base}/".startswith("/".join([*parts[:number], "base", ""]))  # apps/blue on apps/base.
    return parent not in _HOLDS_APPLICATIONS or beside_its_base


def told_apart(places: Mapping[str, Place], contents: Mapping[str, Set[Hashable]]) -> dict[str, str]:
    """The name of each folder. Two that hold the same object are two clusters, and get more of their paths."""
    places = dict(places)
    while True:
        holders: dict[tuple[str, Hashable], list[str]] = defaultdict(list)
        for folder, place in places.items():
            name = place.name
            for content in contents[folder]:
                holders[name, content].append(folder)
        longer = {
            folder
            for folders in holders.values()
            if len(folders) > 1 and len({places[each].parts for each in folders}) > 1
            for folder in folders
            if places[folder].shown < len(places[folder].parts)
        }
        if not longer:
            return {folder: place.name for folder, place in places.items()}
        for folder in longer:
            places[folder] = places[folder]._replace(shown=places[folder].shown + 1)
