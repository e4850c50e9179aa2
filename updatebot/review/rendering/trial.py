"""The old and the new chart, ready to be rendered with any values, within a budget."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from updatebot.helm.manifest import Manifest
from updatebot.helm.template import RenderFailure, RenderOptions
from updatebot.review.rendering.delta import Delta, delta_of
from updatebot.review.rendering.randomness import Randomness, may_be_random
from updatebot.review.rendering.renderer import ChartRenderer

Data = Mapping[str, Any]


class BudgetSpent(Exception):
    def __init__(self, renders: int) -> None:
        self.renders = renders


class HelmBroke(Exception):
    """A render failed, and not by the chart's doing, so it says nothing about the values."""

    def __init__(self, side: str, failure: RenderFailure) -> None:
        self.side = side
        self.failure = failure


class Budget:
    """It counts renders, cached or not, so that a review comes out the same on every machine."""

    def __init__(self, renders: int) -> None:
        self._renders = renders
        self._used = 0

    def spend(self) -> None:
        if self._used >= self._renders:
            raise BudgetSpent(self._renders)
        self._used += 1


class Rendered(NamedTuple):
    manifest: Manifest
    subject: Subject


class Subject:
    """One of the two charts. Its methods raise `BudgetSpent` and `HelmBroke`."""

    def __init__(self, side: str, renderer: ChartRenderer, options: RenderOptions, budget: Budget) -> None:
        self.side = side
        self.renderer = renderer
        self.names = renderer.names
        self.options = options
        self._budget = budget
        self._results: dict[str, Rendered | RenderFailure] = {}
        self._first: tuple[Data, Manifest] | None = None
        self._randomness: Randomness | None = None

    def with_options(self, options: RenderOptions) -> Subject:
        return self if options == self.options else Subject(self.side, self.renderer, options, self._budget)

    def attempt(self, values: Data) -> Rendered | RenderFailure:
        key = json.dumps(values, sort_keys=True)
        if key not in self._results:
            self._budget.spend()
            self._results[key] = self._attempt(values)
        return self._results[key]

    def render(self, values: Data) -> Rendered | None:
        """None if the chart refuses them."""
        result = self.attempt(values)
        return result if isinstance(result, Rendered) else None

    def _attempt(self, values: Data) -> Rendered | RenderFailure:
        result = self.renderer.render(values, self.options)
        if isinstance(result, Manifest):
            self._first = self._first or (values, result)
            return Rendered(result, self)
        if not result.by_the_chart:
            raise HelmBroke(self.side, result)
        return result

    @property
    def randomness(self) -> Randomness:
        # Before Python 3.12, a `cached_property` would make all threads wait for this render.
        if self._randomness is None:
            self._randomness = self._learn_randomness()
        return self._randomness

    def _learn_randomness(self) -> Randomness:
        """By a second render of the first values that it took, unless nothing in it or in them can be random."""
        assert self._first, "only a render asks for it"
        values, manifest = self._first
        if not self.renderer.may_be_random and not may_be_random(json.dumps(values)):
            return Randomness()
        again = self.renderer.render(values, self.options, again=True)
        return Randomness(manifest, again) if isinstance(again, Manifest) else Randomness()


class Trial(NamedTuple):
    old: Subject
    new: Subject


def delta(first: Rendered, second: Rendered) -> Delta:
    """What is random in either is no difference."""
    ones, others = first.manifest.less(second.manifest).fields, second.manifest.less(first.manifest).fields
    if ones == others:
        return Delta()
    in_first, in_second = first.subject.randomness, second.subject.randomness
    found = delta_of(in_first.renamed(ones), in_second.renamed(others))
    return found._replace(
        gone=frozenset(field for field in found.gone if not in_first.covers(field)),
        added=frozenset(field for field in found.added if not in_second.covers(field)),
    )
