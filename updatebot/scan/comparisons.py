"""Read the values before and after a change, for its review."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from updatebot.config.policy import Settings
from updatebot.config.rules import Rules
from updatebot.model.changes import Change, Comparison, Rewrite, Side, Upgrade
from updatebot.model.installations import Installation
from updatebot.model.moves import Move
from updatebot.model.origins import PublishedChart
from updatebot.model.packages import Listings, Package
from updatebot.model.pins import Pin, Reach, Use, with_algorithm
from updatebot.model.places import FileLine
from updatebot.model.proposals import Proposal
from updatebot.model.values import NO_VALUES, Values
from updatebot.stored.hashes import comparison_hash
from updatebot.versioning.field import VersionField


class ChangedUse(NamedTuple):
    reach: Reach
    before: Side
    after: Side
    settings: Settings
    by_hand: bool = False
    reviewed_apart: tuple[str, ...] = ()
    images_are_on: bool = False


def change_of(proposal: Proposal, rules: Rules, listings: Listings) -> Change:
    return replace(
        change_by(proposal.moves, rules, listings),
        title=proposal.plain_title,
        environments=proposal.environments,
        merge_after=proposal.merge_after,
        merge_before=proposal.merge_before,
        raised_parents=tuple(proposal.raised_parents),
    )


def change_by(moves: Sequence[Move], rules: Rules, listings: Listings) -> Change:
    """Where a release gets a new image and a new chart, the image is reviewed first, and the chart with that image."""
    rewrites = tuple(_rewrite(move, rules) for move in moves)
    pairs = [(move, use) for move, rewrite in zip(moves, rewrites, strict=True) for use in rewrite.pin.uses]
    retagged = _retagged(pairs, rules, listings)
    with_new_tags = {id(each.reach.use.installation): each.after.values for each in retagged}
    grouped: dict[Hashable, list[ChangedUse]] = defaultdict(list)
    for move, use in pairs:
        if use.package:
            changed = _as_proposed(move, use, use.package, rules, with_new_tags.get(id(use.installation)))
            grouped[changed.before.chart, changed.after.chart].append(changed)
    for changed in retagged:
        grouped[changed.before.chart].append(changed)
    return Change("", tuple(upgrade_of(each, key=comparison_hash) for each in grouped.values()), rewrites)


def is_reviewed(use: Use, rules: Rules) -> bool:
    """One is not if its release is written, or is deployed, under `ignore_paths`."""
    steps = (*use.chain[:1], *(step for step in use.chain if step.deploys))
    return not any(rules.is_ignored(step.file) for step in steps)


def _as_reviewed(pin: Pin, rules: Rules) -> Pin:
    """If all its uses are ignored, the chart is compared as it comes."""
    uses = tuple(use for use in pin.uses if is_reviewed(use, rules))
    if len(uses) == len(pin.uses):
        return pin
    first = pin.uses[0]
    bare = replace(
        first, host=None, installation=Installation(first.chart, NO_VALUES, installer=first.installation.installer)
    )
    return replace(pin, uses=uses or (bare,))


def _rewrite(move: Move, rules: Rules) -> Rewrite:
    return Rewrite(
        _as_reviewed(move.pin, rules),
        old_text=move.pin.version,
        new_text=move.text,
        old=move.old,
        new=move.new,
        with_digest=bool(move.digest),
        reverted=move.reverted,
        promotions=move.promotions,
        left_behind=move.left_behind,
    )


def _as_proposed(move: Move, use: Use, package: Package, rules: Rules, with_new_tags: Values | None) -> ChangedUse:
    if use.type == "chart":
        values = with_new_tags or use.installation.values.read()
        before, after = (Side(PublishedChart.at(package, version), values) for version in (move.old, move.new))
    else:
        new = move.old if move.level == "digest" else move.new
        values = NO_VALUES if use.host or use.type == "image" else use.installation.values.read()  # For their gaps.
        before = Side(PublishedChart.at(package, move.old, move.pin.pinned_digest), values)
        after = Side(PublishedChart.at(package, new, with_algorithm(move.digest)), values)
    settings = rules.of(move.pin, use, move.level, move.old).settings
    return ChangedUse(Reach(move.pin, use), before, after, settings, images_are_on="image" in rules.types)


def _retagged(pairs: Sequence[tuple[Move, Use]], rules: Rules, listings: Listings) -> list[ChangedUse]:
    """The releases in whose values a tag moves, with the chart that they keep."""
    edits = {span: text for move, use in pairs if use.host for span, text in move.new_texts.items()}
    hosts = {use.host: (move, use) for move, use in pairs if use.host and not use.dormant}
    changed = []
    for host, (move, use) in hosts.items():
        chart = host.chart(listings)
        before, after = Side(chart, host.values({})), Side(chart, host.values(edits))
        release = replace(use, installation=host.installation, version_field=VersionField())
        settings = rules.of(move.pin, use, move.level, move.old).settings
        if before.values.data != after.values.data:
            changed.append(ChangedUse(Reach(replace(move.pin, uses=(release,)), release), before, after, settings))
    return changed


def upgrade_of(changed: Sequence[ChangedUse], key: Callable[[Comparison], Hashable]) -> Upgrade:
    """They all have the same two charts. Those with one `key` share a comparison.

    Dormant uses are compared only where no other is.
    """
    deployed = [each for each in changed if not each.reach.use.dormant]
    crowds = Counter(crowd for crowd, _ in {(_crowd(each), each.reach.use.installation.instance) for each in deployed})
    comparisons: dict[Hashable, Comparison] = {}
    for each in deployed or changed:
        comparison = _comparison(each)
        sameness = key(comparison)
        same = comparisons.get(sameness, comparison)
        names = {*same.environments, _environment(each, is_crowded=crowds[_crowd(each)] > 1)}
        uses = (*same.uses, each.reach.key)
        comparisons[sameness] = replace(same, environments=tuple(sorted(names - {""})), uses=uses)
    changelogs = (each.settings.changelog for each in changed)
    return Upgrade(tuple(comparisons.values()), next(filter(None, changelogs), None))


def _comparison(changed: ChangedUse) -> Comparison:
    """Nothing applies a repair to someone's own change, whatever the rules say."""
    (pin, use), settings = changed.reach, changed.settings
    return Comparison(
        use.kind,
        pin.versioning,
        use.installation,
        before=changed.before,
        after=changed.after,
        place=next((FileLine(step.file, step.line) for step in use.chain), None),
        kubernetes_version=settings.kubernetes_version,
        api_versions=settings.api_versions or (),
        accept=settings.accept or (),
        repair=bool(settings.repair) and not changed.by_hand,
        by_hand=changed.by_hand,
        reviewed_apart=changed.reviewed_apart,
        images_are_on=changed.images_are_on,
    )


def _crowd(changed: ChangedUse) -> tuple[str, str]:
    """Applications that share this cannot be told apart without their own names.

    Our proposals go by the environment alone, as open pull requests have a hash of the result.
    """
    installation = changed.reach.use.installation
    return installation.environment, installation.name if changed.by_hand else ""


def _environment(changed: ChangedUse, *, is_crowded: bool) -> str:
    """What a finding calls it: its environment, or its Application."""
    own = changed.reach.use.installation
    is_nameless = changed.by_hand and not own.environment and own.instance != own.name
    return own.instance if own.instance and (is_crowded or is_nameless) else own.environment
