"""The chart changes that someone has made between two scans."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from updatebot.config.rules import Rules
from updatebot.model.changes import Change, Rewrite, Upgrade
from updatebot.model.packages import Failure, Listings
from updatebot.model.pins import Pin, Reach, Use
from updatebot.scan.comparisons import ChangedUse, is_reviewed, upgrades_of
from updatebot.versioning.published import PublishedVersions
from updatebot.versioning.version import Version


class ChangedPin(NamedTuple):
    """Each has only the uses that changed, in the same order."""

    before: Pin
    after: Pin


def changed_pins(before: Sequence[Pin], after: Sequence[Pin], rules: Rules) -> list[ChangedPin]:
    """Uses are matched, not pins, as a change may move a version into an overlay."""
    earlier: dict[tuple[object, ...], list[Reach]] = defaultdict(list)
    dependencies: dict[str, list[Reach]] = defaultdict(list)  # What deploys their umbrella may have changed too.
    for pin in before:
        if pin.version and not (pin.skip and pin.skip.uncertain):
            for use in pin.uses:
                earlier[use.identity].append(Reach(pin, use))
                if use.parent:
                    dependencies[pin.key].append(Reach(pin, use))
    pairs: dict[tuple[Pin, Pin], list[tuple[Use, Use]]] = defaultdict(list)
    reaches = (Reach(pin, use) for pin in after for use in pin.uses if use.package and not use.skip)
    for new in (each for each in reaches if is_reviewed(each.use, rules)):
        olds = earlier[new.use.identity] or [old for old in dependencies[new.pin.key] if old.use.chart == new.use.chart]
        olds = [old for old in olds if old.pin.key == new.pin.key] or olds
        if olds and all(_written(old) != _written(new) for old in olds):
            pairs[olds[0].pin, new.pin].append((olds[0].use, new.use))
    changed = []
    for (old_pin, new_pin), uses in pairs.items():
        old_uses, new_uses = zip(*uses, strict=True)
        changed.append(ChangedPin(replace(old_pin, uses=old_uses), replace(new_pin, uses=new_uses)))
    return changed


def _written(reach: Reach) -> tuple[str, str]:
    return reach.pin.version, reach.use.lock.version if reach.use.lock else ""


def changes_in(pins: Sequence[ChangedPin], listings: Listings, rules: Rules) -> Iterator[Change | Failure]:
    """One for each chart."""
    by_chart: dict[str, list[tuple[Rewrite, Pin]]] = defaultdict(list)
    for pin in pins:
        rewrite = _rewrite(pin, listings[pin.after.packages[0]])
        if isinstance(rewrite, Failure):
            yield rewrite
        else:
            by_chart[pin.after.uses[0].chart].append((rewrite, pin.before))
    for chart, found in by_chart.items():
        rewrites = tuple(rewrite for rewrite, _ in found)
        changed = [
            ChangedUse(rewrite, before=old, after=new)
            for rewrite, old_pin in found
            for old, new in zip(old_pin.uses, rewrite.pin.uses, strict=True)
        ]
        title = f"{chart} to {', '.join(sorted({rewrite.new_text for rewrite in rewrites}))}"
        yield Change(title, tuple(map(_as_it_is, upgrades_of(changed, rules))), rewrites)


def _as_it_is(upgrade: Upgrade) -> Upgrade:
    """Nothing applies a repair to someone's own change, whatever the rules say."""
    return upgrade._replace(comparisons=tuple(replace(each, repair=False) for each in upgrade.comparisons))


def _rewrite(pin: ChangedPin, listing: tuple[str, ...] | Failure) -> Rewrite | Failure:
    if isinstance(listing, Failure):
        return listing
    old, new = _resolved(pin.before, listing), _resolved(pin.after, listing)
    if old and new:
        return Rewrite(pin.after, old_text=pin.before.version, new_text=pin.after.version, old=old, new=new)
    unresolved = pin.after if old else pin.before
    return Failure(f"{pin.after.span.file}:{pin.after.span.line}: {unresolved.version} matches no published version")


def _resolved(pin: Pin, listing: tuple[str, ...]) -> Version | None:
    use = pin.uses[0]
    if version := pin.written_version(use):
        return version
    wanted = pin.versioning.parse_range(pin.version)
    return PublishedVersions(listing, use.version_field, as_range=True).resolve(wanted) if wanted else None
