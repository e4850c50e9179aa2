"""Run the experiments on one release, and the search for its repairs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from updatebot.helm.template import RenderFailure
from updatebot.model.repairs import Repair, repaired
from updatebot.review.experiments.added import AddedValue
from updatebot.review.experiments.contrast import ignores, is_unnamed_now
from updatebot.review.experiments.flips import Flip, flips
from updatebot.review.experiments.halving import narrow
from updatebot.review.experiments.lost import Effects, Harm, Narrowed, Retyped
from updatebot.review.experiments.refused import refused_values
from updatebot.review.rendering.trial import BudgetSpent, Data, HelmBroke, Trial, delta
from updatebot.review.repairs.search import RepairSearch
from updatebot.support.data import KeyPath, has_path, is_within, leaves, without


@dataclass
class Diagnosis:
    """It holds what was found before an `interruption` too."""

    refused: list[KeyPath] = field(default_factory=list)  # The new chart renders only without them.
    ignored: dict[KeyPath, Harm] = field(default_factory=dict)
    narrowed: list[Narrowed] = field(default_factory=list)
    untried: list[KeyPath] = field(default_factory=list)  # They look lost, and the new chart never rendered.
    retyped: list[Retyped] = field(default_factory=list)
    flips: list[Flip] = field(default_factory=list)
    steering: list[KeyPath] = field(default_factory=list)
    added: list[AddedValue] = field(default_factory=list)  # By a person's change.
    repairs: Sequence[Repair] = ()
    ambiguous: Sequence[KeyPath] = ()  # More than one repair passed for each.
    interruption: BudgetSpent | HelmBroke | None = None


def diagnose(found: Diagnosis, trial: Trial, before: Data, after: Data, search: RepairSearch) -> None:
    """Fills in `found`. The old chart must render `before`."""
    try:
        result = trial.new.attempt(after)
        if isinstance(result, RenderFailure):
            found.refused = refused_values(trial, after, result.reason)
        if isinstance(result, RenderFailure) and not found.refused:
            _when_nothing_renders(found, trial, before, after, search)
        else:
            _when_it_renders(found, trial, before, after, search)
    finally:
        found.repairs, found.ambiguous = search.proven, search.ambiguous
        found.ignored = {path: harm for path, harm in found.ignored.items() if not is_within(path, search.revived)}


def _when_it_renders(found: Diagnosis, trial: Trial, before: Data, after: Data, search: RepairSearch) -> None:
    """What it refuses is left out on both sides, so that the rest can be tried."""
    rest_before, rest_after = without(before, found.refused), without(after, found.refused)
    faulty = [*found.refused, *search.refused_by_schema]
    if trial.old.render(rest_before):
        effects = Effects(trial, rest_before, rest_after)
        found.retyped = effects.retyped()
        found.ignored.update(effects.ignored(skip=[each.path for each in found.retyped]))
        found.narrowed = effects.narrowed()
        found.flips = flips(trial, rest_before, rest_after, effects.change, any_lost=any(found.ignored.values()))
    # One that does no harm today is repaired only along with one that does.
    if faulty or any(each.harm for each in found.retyped):
        faulty += [each.path for each in found.retyped]
    search.repair(_units(trial, rest_after, after, found, faulty))


def _when_nothing_renders(found: Diagnosis, trial: Trial, before: Data, after: Data, search: RepairSearch) -> None:
    """The chart may miss a value that we set under its old name."""
    unnamed = [path for path in leaves(after) if is_unnamed_now(path, trial.old.names, trial.new.names)]
    old = trial.old.render(before)
    assert old

    def has_effect(part: Sequence[KeyPath]) -> bool:
        rendered = trial.old.render(without(before, part))
        return not rendered or bool(delta(old, rendered))

    found.untried = narrow(unnamed, has_effect)
    search.repair(list(_highest(after, found.untried, unnamed)))
    if not search.proven:
        return
    moved = [repair.old for repair in search.proven]
    mended = repaired(after, search.proven)
    found.ignored = {path: Harm.ALL for path in found.untried if is_within(path, moved)}
    found.untried = []
    found.ignored.update(Effects(trial, before, mended).ignored(skip=moved))
    lost = [path for path, harm in found.ignored.items() if harm and path not in unnamed]
    search.repair(list(_highest(after, lost, lost)))


def _units(trial: Trial, rendering: Data, after: Data, found: Diagnosis, faulty: Sequence[KeyPath]) -> list[KeyPath]:
    """What is to be repaired, each as the highest key below which the new chart makes use of nothing."""
    lost = [path for path, harm in found.ignored.items() if harm]
    bad = [leaf for path in faulty if has_path(after, path) for leaf in leaves(after, path)]
    dead = {*found.ignored, *bad}
    for path in lost:
        for length in range(len(path) - 1, 0, -1):
            others = [leaf for leaf in leaves(rendering, path[:length]) if leaf not in dead]
            is_renamed = is_unnamed_now(path[:length], trial.old.names, trial.new.names)
            if others and not (is_renamed and ignores(trial.new, rendering, others)):
                break
            dead.update(others)
    return list(_highest(after, [*lost, *bad], list(dead)))


def _highest(values: Data, wanted: Sequence[KeyPath], dead: Sequence[KeyPath]) -> Iterator[KeyPath]:
    found: list[KeyPath] = []
    for path in wanted:
        above = (path[:length] for length in range(1, len(path) + 1) if isinstance(path[length - 1], str))
        highest = next((each for each in above if set(leaves(values, each)) <= set(dead)), path)
        if not is_within(highest, found):
            found.append(highest)
            yield highest
