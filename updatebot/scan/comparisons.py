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
from updatebot.model.packages import Package
from updatebot.model.pins import Pin, Reach, Use
from updatebot.model.places import FileLine
from updatebot.model.proposals import Proposal
from updatebot.model.values import NO_VALUES
from updatebot.stored.hashes import comparison_hash
from updatebot.versioning.version import level_of


class ChangedUse(NamedTuple):
    reach: Reach
    before: Side
    after: Side
    settings: Settings
    by_hand: bool = False
    reviewed_apart: tuple[str, ...] = ()


def change_of(proposal: Proposal, rules: Rules) -> Change:
    return replace(
        change_by(proposal.moves, rules),
        title=proposal.title,
        environments=proposal.environments,
        merge_after=proposal.merge_after,
        merge_before=proposal.merge_before,
        raised_parents=tuple(proposal.raised_parents),
    )


def change_by(moves: Sequence[Move], rules: Rules) -> Change:
    rewrites = tuple(_rewrite(move, rules) for move in moves)
    grouped: dict[Hashable, list[ChangedUse]] = defaultdict(list)
    for rewrite in rewrites:
        for use in rewrite.pin.uses:
            if use.package:
                changed = _as_proposed(rewrite, use, use.package, rules)
                grouped[changed.before.chart, changed.after.chart].append(changed)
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
    bare = replace(first, installation=Installation(first.chart, NO_VALUES, installer=first.installation.installer))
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
    )


def _as_proposed(rewrite: Rewrite, use: Use, package: Package, rules: Rules) -> ChangedUse:
    values = use.installation.values.read()
    before, after = (Side(PublishedChart.at(package, version), values) for version in (rewrite.old, rewrite.new))
    settings = rules.of(rewrite.pin, use, level_of(rewrite.old, rewrite.new), rewrite.old).settings
    return ChangedUse(Reach(rewrite.pin, use), before, after, settings)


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
