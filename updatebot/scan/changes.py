"""What someone has changed, as the input of a review: one change for each chart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from updatebot.config.rules import Rules
from updatebot.helm.local_releases import DependencyValues
from updatebot.model.changes import Change, Comparison, Rewrite, Side, Upgrade
from updatebot.model.installations import Installation
from updatebot.model.origins import PublishedChart, UnknownChart, step_between
from updatebot.model.packages import Failure, Listings
from updatebot.model.pins import Reach
from updatebot.model.values import NO_VALUES, Gap
from updatebot.scan.comparisons import ChangedUse, upgrade_of
from updatebot.scan.differences import values_as_written
from updatebot.scan.origins import origin_of
from updatebot.scan.pairing import ReleasePair
from updatebot.scan.releases import ChartFolder, Release, WantedChart
from updatebot.versioning.version import level_of

_NO_RELEASE = Side(None, NO_VALUES)


class _Resolved(NamedTuple):
    pair: ReleasePair
    changed: ChangedUse


def changes_in(pairs: Sequence[ReleasePair], listings: Listings, rules: Rules) -> list[Change]:
    origin = cache(partial(origin_of, listings=listings))
    apart = _reviewed_apart(pairs)

    def side(release: Release | None) -> Side:
        if not release:
            return _NO_RELEASE
        defaults = release.chart.defaults if isinstance(release.chart, ChartFolder) else NO_VALUES
        lock_fault = next((each.lock_fault for each in release.wanted if each.lock_fault), "")
        return Side(origin(release.chart), release.values, defaults, lock_fault, release.git_revision)

    by_chart: dict[str, list[_Resolved]] = defaultdict(list)
    for pair in sorted(pairs, key=lambda pair: pair.latest.pin.span):
        before, after, latest = side(pair.before), side(pair.after), pair.latest
        if latest.assumed_for and not pair.before:  # It may well need a value that has no default.
            gaps = (*after.values.gaps, Gap("whatever deploys this chart, as nothing here does"))
            after = after._replace(values=replace(after.values, gaps=gaps))
        step = step_between(before.chart, after.chart, latest.pin.versioning)
        level, current = (level_of(step.old, step.new), step.old) if step else (None, None)
        settings = rules.of(latest.pin, latest.use, level, current).settings
        keys = apart.get(_umbrella_of(latest), ()) if pair.before and pair.after else ()
        changed = ChangedUse(Reach(latest.pin, latest.use), before, after, settings, by_hand=True, reviewed_apart=keys)
        by_chart[latest.use.chart].append(_Resolved(pair, changed))
    return [_change(chart, found) for chart, found in by_chart.items()]


def failures_in(pairs: Sequence[ReleasePair], listings: Listings) -> list[Failure]:
    """The look-ups that failed, and the ranges that match nothing."""
    failures = [listing for listing in listings.values() if isinstance(listing, Failure)]
    for release in (side for pair in pairs for side in pair.sides if isinstance(side.chart, WantedChart)):
        origin = origin_of(release.chart, listings)
        if isinstance(origin, UnknownChart) and origin.is_missing:
            failures.append(Failure(f"{release.pin.span.file}:{release.pin.span.line}: {origin.reason}"))
    return list(dict.fromkeys(failures))


def _umbrella(folder: str, installation: Installation, name: str) -> Hashable:
    return folder, name, installation.namespace, installation.environment, installation.instance


def _umbrella_of(release: Release) -> Hashable:
    installation = release.use.installation
    name = "" if release.assumed_for else installation.name
    return _umbrella(release.chart.folder, installation, name) if isinstance(release.chart, ChartFolder) else None


def _reviewed_apart(pairs: Sequence[ReleasePair]) -> dict[Hashable, tuple[str, ...]]:
    """For each release of an own chart, the dependencies whose new version is reviewed as any other upgrade is."""
    apart: dict[Hashable, tuple[str, ...]] = defaultdict(tuple)
    for old, new in pairs:
        if old and new and not new.use.dormant and old.use.identity == new.use.identity:
            values = new.use.installation.values
            if isinstance(values, DependencyValues):
                parent = values.parent
                apart[_umbrella(parent.folder, parent.installation, parent.installation.name)] += (values.key,)
    return apart


def _change(chart: str, found: Sequence[_Resolved]) -> Change:
    grouped: dict[Hashable, list[ChangedUse]] = defaultdict(list)
    for _, each in found:
        grouped[each.before.chart, each.after.chart, each.reviewed_apart].append(each)
    upgrades = tuple(upgrade_of(changed, key=_sameness) for changed in grouped.values())
    rewrites = tuple(_rewrites(found))
    return Change(_title(chart, upgrades, rewrites), upgrades, rewrites)


def _sameness(comparison: Comparison) -> Hashable:
    """Equal for two that one review serves, though their values may be written in different files."""
    before, after = comparison.before, comparison.after
    sides = [(values_as_written(side.values), side.lock_fault, side.git_revision) for side in (before, after)]
    installation = comparison.installation
    settings = comparison.kubernetes_version, comparison.api_versions, comparison.accept
    release = installation.name, installation.namespace, installation.installer, installation.capabilities
    return repr((sides, settings, release))


def _rewrites(found: Sequence[_Resolved]) -> Iterator[Rewrite]:
    """The pins whose text or lock has changed, each with the uses that this reaches."""
    rewrites: dict[Hashable, Rewrite] = {}
    for (old, new), changed in found:
        was, now = changed.before.chart, changed.after.chart
        if not (old and new and isinstance(was, PublishedChart) and isinstance(now, PublishedChart)):
            continue
        (old_wanted,), (new_wanted,) = old.wanted, new.wanted
        is_rewritten = (old_wanted.version, old_wanted.locked) != (new_wanted.version, new_wanted.locked)
        if is_rewritten and was.version and now.version:
            texts = old_wanted.version or "*", new_wanted.version or "*"
            blank = Rewrite(replace(new.pin, uses=()), *texts, was.version, now.version)
            so_far = rewrites.get(key := (new.pin.span, texts, was, now), blank)
            rewrites[key] = so_far._replace(pin=replace(so_far.pin, uses=(*so_far.pin.uses, new.use)))
    yield from rewrites.values()


def _title(chart: str, upgrades: Sequence[Upgrade], rewrites: Sequence[Rewrite]) -> str:
    if rewrites:
        return f"{chart} to {', '.join(sorted({rewrite.new_text for rewrite in rewrites}))}"
    if not any(each.old for each in upgrades):
        return f"Add {chart}"
    return f"Change {chart}" if any(each.new for each in upgrades) else f"Remove {chart}"
