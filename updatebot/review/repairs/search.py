"""Look for the one repair of each faulty value."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from updatebot.helm.template import RenderFailure
from updatebot.model.repairs import Repair, repaired
from updatebot.review.experiments.contrast import ignores
from updatebot.review.rendering.delta import Delta
from updatebot.review.rendering.trial import Data, Trial, delta
from updatebot.review.repairs.candidates import candidates
from updatebot.review.repairs.proof import Proof
from updatebot.review.repairs.screening import screen
from updatebot.review.schemas import ValuesSchema
from updatebot.support.data import KeyPath, has_path, is_within, leaves, value_at, without


class _Miss(Enum):
    NONE = auto()
    SEVERAL = auto()
    NOT_YET = auto()  # It may come out once another value is repaired.


class Leads(NamedTuple):
    notes: str = ""  # The chart's, in which keys may be named.
    known: Sequence[Repair] = ()  # Found for another release of the same upgrade. Here they need only their proof.


class RepairSearch:
    """`proven` has the repairs so far, as far as the new chart renders and accepts all our values with them."""

    def __init__(
        self,
        trial: Trial,
        values: Data,
        schema: ValuesSchema,
        *,
        refused_by_schema: Sequence[KeyPath],
        may_drop: bool,
        leads: Leads | None,
    ) -> None:
        """Without `leads`, it looks for none."""
        self._trial = trial
        self._values = values
        self._schema = schema
        self.refused_by_schema = refused_by_schema
        self._may_drop = may_drop
        self._is_wanted = leads is not None
        self._notes, self._known = leads or Leads()
        self._found: list[Repair] = []
        self.proven: tuple[Repair, ...] = ()
        self.ambiguous: list[KeyPath] = []
        self.revived: list[KeyPath] = []  # The new chart reads them again once a switch is repaired.

    def repair(self, paths: Sequence[KeyPath]) -> None:
        """A map is tried whole, and then key by key."""
        pending = self._switches_first(paths) if self._is_wanted else []
        given_up: list[KeyPath] = []
        while pending:
            waiting: list[KeyPath] = []
            found_before = len(self._found)
            while pending:
                path = pending.pop(0)
                if self._is_revived(path):
                    self.revived.append(path)
                    continue
                others = [*pending, *waiting, *given_up]
                result = self._search(path, others)
                if result is _Miss.NOT_YET and self._found:  # One that is repaired may leave it no room to show.
                    result = self._search(path, [*others, *(each.old for each in self._found)])
                if isinstance(result, Repair):
                    self._take(result)
                elif result is _Miss.NOT_YET:
                    waiting.append(path)
                elif result is _Miss.NONE and (below := self._keys_below(path)):
                    pending = self._switches_first([*pending, *below])
                else:
                    given_up.append(path)
                    self.ambiguous += [path] if result is _Miss.SEVERAL else []
            if len(self._found) > found_before:
                pending = waiting
            else:
                pending = [key for path in waiting for key in self._keys_below(path)]
                given_up += [path for path in waiting if not self._keys_below(path)]

    def take_harmless(self, repairs: Sequence[Repair]) -> None:
        """Add those that have a key of ours, and change nothing in the render."""
        for repair in repairs:
            values = repaired(self._values, self.proven)
            now = self._trial.new.render(values) if has_path(values, repair.old) else None
            with contextlib.suppress(ValueError):
                then = self._trial.new.render(repair.applied_to(values)) if now and repair not in self.proven else None
                if now and then and not delta(now, then) and not self._schema.refusals(repair.applied_to(values)):
                    self.proven += (repair,)

    def _take(self, repair: Repair) -> None:
        self._found.append(repair)
        values = repaired(self._values, self._found)
        if self._trial.new.render(values) and not self._schema.refusals(values):
            self.proven = tuple(self._found)

    def _overwrites(self, repair: Repair) -> bool:
        """Whether a value of ours is in its way, perhaps one that its proof leaves out."""
        try:
            repaired(self._values, [*self._found, repair])
        except ValueError:
            return True
        return False

    def _switches_first(self, paths: Sequence[KeyPath]) -> list[KeyPath]:
        return sorted(paths, key=lambda path: not isinstance(value_at(self._values, path), bool))

    def _is_revived(self, path: KeyPath) -> bool:
        """Whether every value of it that the new chart ignored has an effect with the repairs so far."""
        new, mended = self._trial.new, repaired(self._values, self.proven)
        if not self.proven or not new.render(self._values) or is_within(path, self.refused_by_schema):
            return False
        ours = leaves(self._values, path)
        return ignores(new, self._values, ours) and not any(ignores(new, mended, [leaf]) for leaf in ours)

    def _keys_below(self, path: KeyPath) -> list[KeyPath]:
        value = value_at(self._values, path)
        if isinstance(value, list):
            return [key for index in range(len(value)) for key in self._keys_below((*path, index))]
        return [(*path, key) for key in value] if isinstance(value, dict) else []

    def _search(self, path: KeyPath, others: Sequence[KeyPath]) -> Repair | _Miss:
        """The other faulty values are left out on both sides, so that like is compared with like."""
        values = without(self._values, others)
        if value_at(values, path) != value_at(self._values, path) or not self._trial.old.render(values):
            return _Miss.NOT_YET
        proof = Proof(self._trial, values, path, self._found)
        rest = repaired(Repair(path, None).applied_to(values), self._found)

        def passes(repair: Repair) -> bool:
            if self._overwrites(repair) or not proof.holds_for(repair):
                return False
            refusals = self._schema.refusals(repaired(values, [*self._found, repair]))
            return not refusals or refusals <= self._schema.refusals(rest)

        for known in self._known:
            if known.old == path and passes(known):
                return known
        passing = list(filter(passes, self._screened(path, values, rest, proof)))
        if passing:
            return passing[0] if len(passing) == 1 else _Miss.SEVERAL
        if self._may_be_dropped(path, values) and passes(Repair(path, None)):
            return Repair(path, None)
        is_in_the_dark = not self._trial.new.render(rest) or not any(each.effect for each in proof.contrasts)
        return _Miss.NOT_YET if is_in_the_dark else _Miss.NONE

    def _screened(self, path: KeyPath, values: Data, rest: Data, proof: Proof) -> list[Repair]:
        value, effect = value_at(values, path), proof.left_out.effect
        if not effect:  # Ours is the default, or is required, so another value must show where it goes.
            changed = next((each for each in proof.contrasts if each.effect and not each.is_left_out), None)
            if not changed or not changed.effect:
                return []
            value, effect = value_at(changed.values, path), Delta(gone=changed.effect.added, added=changed.effect.gone)
        failure = self._trial.new.attempt(self._values)
        hints = f"{failure.reason if isinstance(failure, RenderFailure) else ''}\n{self._notes}"
        found = candidates(path, value, self._trial.old.names, self._trial.new.names, hints)
        return screen(self._trial.new, rest, value, effect, found)

    def _may_be_dropped(self, path: KeyPath, values: Data) -> bool:
        """Only one that the new chart refuses. A map goes key by key, as some of its keys may have moved."""
        is_map = isinstance(value_at(values, path), dict) and self._keys_below(path)
        if not self._may_drop or is_map or self._trial.new.names.keys.get(path) is not None:
            return False
        return is_within(path, self.refused_by_schema) or not self._trial.new.render(repaired(values, self._found))
