"""Which release of one commit is which of another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from updatebot.model.pins import Pin, Reach
from updatebot.scan.releases import Release, ReleaseInventory, is_a_release


class ReleasePair(NamedTuple):
    """One that is added has no `before`, and one that is removed no `after`."""

    before: Release | None
    after: Release | None

    @property
    def sides(self) -> list[Release]:
        return [each for each in self if each]

    @property
    def latest(self) -> Release:
        return self.sides[-1]


def _name(release: Release) -> Hashable:
    installation = release.use.installation
    return installation.name, installation.namespace, installation.instance, bool(release.assumed_for)


# From the surest on. Two clusters that have no names can have a release of the same name.
_KEYS: tuple[Callable[[Release], Hashable], ...] = (
    lambda each: (_name(each), each.environment, each.use.chart, tuple(step.file for step in each.use.chain)),
    lambda each: (_name(each), each.environment, each.use.chart, each.file),
    lambda each: (_name(each), each.environment, each.use.chart),
    lambda each: (_name(each), each.environment),
    lambda each: (_name(each), each.use.chart),
)


def paired(before: ReleaseInventory, after: ReleaseInventory) -> list[ReleasePair]:
    """Every release of either, changed or not."""
    pairs = []
    olds, news = list(before.releases), list(after.releases)

    def is_the_same(old: Release, new: Release) -> bool:
        is_unlisted = _has_lost_its_listing(old, new, after) or _has_lost_its_listing(new, old, before)
        return _are_one_environment(old.environment, new.environment) and not is_unlisted

    for key in _KEYS:
        waiting = defaultdict(list)
        for old in olds:
            waiting[key(old)].append(old)
        unpaired = []
        for new in news:
            candidates = waiting[key(new)]
            if found := next((old for old in candidates if is_the_same(old, new)), None):
                candidates.remove(found)
                pairs.append(ReleasePair(found, new))
            else:
                unpaired.append(new)
        olds, news = [old for left in waiting.values() for old in left], unpaired
    removed = [ReleasePair(old, None) for old in _deployed(olds, after)]
    return [*pairs, *removed, *(ReleasePair(None, new) for new in _deployed(news, before))]


def _are_one_environment(one: str, other: str) -> bool:
    """A folder's name gets more of its path when another folder must be told from it."""
    shorter, longer = sorted((one, other), key=len)
    return not shorter or f"/{longer}".endswith(f"/{shorter}")


def _listings(release: Release) -> list[str]:
    """The files that include it, from the innermost out."""
    return [step.file for step in release.use.chain if step.includes]


def _is_a_part_of(release: Release, whole: Release) -> bool:
    """Whether it is what `whole` builds on, seen alone."""
    inner, outer = _listings(release), _listings(whole)
    return bool(outer) and outer[-1] not in inner and set(inner) <= set(outer)


def _has_lost_its_listing(listed: Release, alone: Release, where_alone: ReleaseInventory) -> bool:
    """As when its line in a kustomization is commented out. Without any kustomization, Flux applies a whole folder."""
    is_unmoved = listed.file == alone.file
    return is_unmoved and _is_a_part_of(alone, listed) and _listings(listed)[-1] in where_alone.files.tree.files


def _deployed(unpaired: Sequence[Release], other: ReleaseInventory) -> list[Release]:
    """A scan also has the releases that nothing includes and the charts that nothing deploys. Those do not count."""
    in_other = defaultdict(list)
    for each in other.releases:
        in_other[each.file, each.use.chart].append(each)
    return [
        each
        for each in unpaired
        if each.assumed_for not in other.files.tree.files
        and not any(_is_a_part_of(each, whole) for whole in in_other[each.file, each.use.chart])
    ]


def moved_pins(before: Sequence[Pin], after: Sequence[Pin]) -> list[ReleasePair]:
    """The uses that are no release, and have a new version. Uses are matched, as a version may move to another file."""
    earlier: dict[tuple[object, ...], list[Reach]] = defaultdict(list)
    dependencies: dict[str, list[Reach]] = defaultdict(list)  # What deploys their umbrella may have changed too.
    for pin in before:
        if pin.version and not (pin.skip and pin.skip.uncertain):
            for use in pin.uses:
                earlier[use.identity].append(Reach(pin, use))
                if use.parent:
                    dependencies[pin.key].append(Reach(pin, use))
    pairs = []
    reaches = (Reach(pin, use) for pin in after for use in pin.uses if use.package and not use.skip)
    for new in (each for each in reaches if not is_a_release(each.use)):
        olds = earlier[new.use.identity] or [old for old in dependencies[new.pin.key] if old.use.chart == new.use.chart]
        olds = [old for old in olds if old.pin.key == new.pin.key] or olds
        if olds and all(_written(old) != _written(new) for old in olds):
            pairs.append(ReleasePair(Release.of_reach(olds[0]), Release.of_reach(new)))
    return pairs


def _written(reach: Reach) -> tuple[str, str]:
    return reach.pin.version, reach.use.lock.version if reach.use.lock else ""
