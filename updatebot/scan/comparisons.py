"""Read the values before and after a change, for its review."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from updatebot.config.policy import Settings
from updatebot.config.rules import Rules
from updatebot.model.changes import Change, Comparison, Rewrite, Side, Upgrade
from updatebot.model.installations import Installation
from updatebot.model.moves import Move
from updatebot.model.packages import Package
from updatebot.model.pins import Pin, Reach, Use
from updatebot.model.places import FileLine
from updatebot.model.proposals import Proposal
from updatebot.model.values import NO_VALUES
from updatebot.stored.hashes import comparison_hash
from updatebot.versioning.version import level_of


class ChangedUse(NamedTuple):
    rewrite: Rewrite
    before: Use
    after: Use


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
    changed = [ChangedUse(each, use, use) for each in rewrites for use in each.pin.uses]
    return Change("", upgrades_of(changed, rules), rewrites)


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


def upgrades_of(changed: Sequence[ChangedUse], rules: Rules) -> tuple[Upgrade, ...]:
    grouped: dict[tuple[Package, str, str], list[ChangedUse]] = defaultdict(list)
    for each in changed:
        if each.after.package:
            grouped[each.after.package, each.rewrite.old.text, each.rewrite.new.text].append(each)
    return tuple(_upgrade(package, uses, rules) for (package, _, _), uses in grouped.items())


def _upgrade(package: Package, changed: Sequence[ChangedUse], rules: Rules) -> Upgrade:
    """Dormant uses are compared only where no other is."""
    deployed = [each for each in changed if not each.after.dormant]
    crowded = _crowded_environments([each.after.installation for each in deployed])
    comparisons: dict[str, Comparison] = {}
    for each in deployed or changed:
        comparison = _comparison(package, each, rules)
        key = comparison_hash(comparison)
        same = comparisons.get(key, comparison)
        installation = each.after.installation
        is_named = installation.instance and installation.environment in crowded
        names = {*same.environments, installation.instance if is_named else installation.environment}
        uses = (*same.uses, Reach(each.rewrite.pin, each.after).key)
        comparisons[key] = replace(same, environments=tuple(sorted(names - {""})), uses=uses)
    changelogs = (_settings(each, rules).changelog for each in changed)
    rewrite = changed[0].rewrite
    return Upgrade(package, rewrite.old, rewrite.new, tuple(comparisons.values()), next(filter(None, changelogs), None))


def _comparison(package: Package, changed: ChangedUse, rules: Rules) -> Comparison:
    values = changed.after.installation.values.read()
    old_values = values if changed.before is changed.after else changed.before.installation.values.read()
    settings = _settings(changed, rules)
    return Comparison(
        package,
        changed.after.kind,
        changed.rewrite.pin.versioning,
        changed.after.installation,
        before=Side(changed.rewrite.old, old_values),
        after=Side(changed.rewrite.new, values),
        place=next((FileLine(step.file, step.line) for step in changed.after.chain), None),
        kubernetes_version=settings.kubernetes_version,
        api_versions=settings.api_versions or (),
        accept=settings.accept or (),
        repair=bool(settings.repair),
    )


def _settings(changed: ChangedUse, rules: Rules) -> Settings:
    rewrite = changed.rewrite
    return rules.of(rewrite.pin, changed.after, level_of(rewrite.old, rewrite.new), rewrite.old).settings


def _crowded_environments(installations: Sequence[Installation]) -> set[str]:
    """Those that several Applications share. A finding there names its Application."""
    counts = Counter(environment for environment, _ in {(each.environment, each.instance) for each in installations})
    return {environment for environment, count in counts.items() if count > 1}
