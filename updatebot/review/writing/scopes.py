"""Say which releases and environments a finding or a diff holds for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from updatebot.model.changes import Comparison
from updatebot.support.markdown import code
from updatebot.support.wording import listed

_MAX_NAMED = 8
_MAX_IN_A_HEADING = 100


def names(of: Iterable[str], most: int = _MAX_NAMED) -> str:
    return listed([code(name) for name in of], most)


def releases_of(comparisons: Iterable[Comparison]) -> list[str]:
    return sorted({each.installation.name for each in comparisons})


def environments_of(comparisons: Iterable[Comparison]) -> list[str]:
    return sorted({name for each in comparisons for name in each.environments})


def scope(some: Sequence[Comparison], among: Sequence[Comparison]) -> str:
    """Empty if they are all. Releases are named only where there are several."""
    if len({id(each) for each in some}) == len(among):
        return ""
    releases, environments = releases_of(some), environments_of(some)
    if len(releases_of(among)) == 1:
        return f"in {names(environments)}" if environments else ""
    everywhere = environments_of(each for each in among if each.installation.name in releases)
    where = f" in {names(environments)}" if environments and environments != everywhere else ""
    return f"for {names(releases, 3)}{where}"


def heading(some: Sequence[Comparison], among: Sequence[Comparison]) -> str:
    """For a diff. It names each of its releases and environments, as nothing else says where the diff belongs."""
    environments = names(environments_of(some), _MAX_IN_A_HEADING)
    if len(releases_of(among)) == 1:
        return f"**{environments}**" if environments else ""
    releases = f"**{names(releases_of(some), len(some))}**"
    return f"{releases} in {environments}" if environments else releases
