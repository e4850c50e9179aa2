"""Git tags that go with a chart, such as those of its CRDs. They move in its pull request, and never without it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from updatebot.config.rules import Rules
from updatebot.model.holds import Hold, HoldCode
from updatebot.model.moves import Move, Outcome
from updatebot.model.packages import Details, DetailsQuery, Package, VersionDetails
from updatebot.model.pins import Pin
from updatebot.plan.choice import Chooser
from updatebot.plan.current import Catalogue
from updatebot.plan.details import Unknown, require
from updatebot.versioning.version import Version

_CHART_WORD = r"(?:helm-chart|helm|charts?)[-_/]"


class _Tie(NamedTuple):
    chart: Outcome
    prefix: str  # Of the tag, before the version.
    by_app_version: bool = False


class Companions:
    """Its methods raise `Unknown` and `Pending`."""

    def __init__(self, charts: Sequence[Outcome], catalogue: Catalogue, details: Details, rules: Rules) -> None:
        self._charts = [each for each in charts if each.pin.type == "chart" and each.pin.packages]
        self._catalogue, self._details, self._rules = catalogue, details, rules
        self._left_behind: dict[tuple[Pin, str], list[Pin]] = defaultdict(list)

    def outcome_of(self, pin: Pin, chooser_for: Callable[[Pin], Chooser]) -> Outcome | None:
        """None if it goes with no chart."""
        tie = self._tie(pin) if pin.versioning.parse_published(pin.version) else None
        if not tie:
            return None
        if tie.chart.failure:
            raise Unknown(tie.chart.failure)
        try:
            return self._following(pin, tie, chooser_for(pin))
        except Unknown:
            self._leave_behind(pin, tie.chart.moves)
            raise

    def _following(self, pin: Pin, tie: _Tie, chooser: Chooser) -> Outcome:
        moves = []
        for leader in tie.chart.moves:
            tag = tie.prefix + self._version_in_tag(tie, leader.new)
            if tag == pin.version:
                continue
            version = pin.versioning.parse(tag)
            is_a_candidate = tag in pin.versioning.candidates([tag], pin.version)
            if version and is_a_candidate and (move := chooser.move_with_its_chart(version)):
                moves.append(replace(move, leader=leader))
            else:
                self._leave_behind(pin, [leader])
        return chooser.outcome_with(moves, Hold.of(HoldCode.WITH_CHART, chart=tie.chart.pin.uses[0].chart))

    def with_those_left_behind(self, outcome: Outcome) -> Outcome:
        left = [tuple(self._left_behind.get((move.pin, move.new.text), ())) for move in outcome.moves]
        moves = tuple(replace(move, left_behind=pins) for move, pins in zip(outcome.moves, left, strict=True))
        return replace(outcome, moves=moves) if any(left) else outcome

    def _leave_behind(self, pin: Pin, leaders: Sequence[Move]) -> None:
        for leader in leaders:
            self._left_behind[leader.pin, leader.new.text].append(pin)

    def _tie(self, pin: Pin) -> _Tie | None:
        """Of several releases of the chart, one that moves takes it along."""
        near = [each for each in self._charts if self._are_together(pin, each.pin)]
        ties = list(_by_name(pin, near)) or list(self._by_source(pin, near))
        return min(
            ties, key=lambda tie: (tie.chart.pin.environments != pin.environments, not tie.chart.moves), default=None
        )

    def _are_together(self, tag: Pin, chart: Pin) -> bool:
        """The tag must reach no declared environment that the chart's pull request is not for."""
        shares_one = (
            not tag.environments or not chart.environments or not {*tag.environments}.isdisjoint(chart.environments)
        )
        return shares_one and self._rules.environments_of(tag) == self._rules.environments_of(chart)

    def _by_source(self, pin: Pin, charts: Sequence[Outcome]) -> Iterator[_Tie]:
        """What a chart says of itself can cost a pull, so only one that is likely to tell is asked."""
        repository = pin.packages[0]
        asked: list[tuple[Outcome, Version]] = []
        for chart in charts:
            package, version = chart.pin.packages[0], _version_of(chart)
            if not version or chart.pin.skip or not package.is_chart:
                continue
            is_likely = _bare_prefix(pin, version.text) is not None or _are_named_alike(package, repository)
            if chart.failure and is_likely:
                raise Unknown(chart.failure)
            if not chart.failure and (is_likely or package.source.details_are_free):
                asked.append((chart, version))
        queries = [(chart, version, query) for chart, version in asked if (query := self._query(chart, version))]
        answers = require(self._details, [query for _, _, query in queries])
        for (chart, version, _), details in zip(queries, answers, strict=True):
            if _is_developed_in(details, repository):
                for text, by_app_version in ((version.text, False), (details.field("appVersion"), True)):
                    if text and (prefix := _bare_prefix(pin, text)) is not None:
                        yield _Tie(chart, prefix, by_app_version)

    def _query(self, chart: Outcome, version: Version) -> DetailsQuery | None:
        current, package = self._catalogue.current(chart.pin), chart.pin.packages[0]
        return DetailsQuery(package, current.spellings(version)[package]) if current.has(version) else None

    def _version_in_tag(self, tie: _Tie, version: Version) -> str:
        query = self._query(tie.chart, version) if tie.by_app_version else None
        text = require(self._details, [query])[0].field("appVersion") if query else version.text
        return text.removeprefix("v")


def _version_of(chart: Outcome) -> Version | None:
    return chart.current_version or chart.pin.written_version(chart.pin.uses[0])


def _prefix(pin: Pin, version: str) -> str | None:
    bare = version.removeprefix("v")
    return pin.version.removesuffix(bare) if pin.version.endswith(bare) else None


def _bare_prefix(pin: Pin, version: str) -> str | None:
    """One that names nothing else in the repository."""
    prefix = _prefix(pin, version)
    return prefix if prefix is not None and re.fullmatch(rf"(?:{_CHART_WORD})?v?", prefix) else None


def _by_name(pin: Pin, charts: Sequence[Outcome]) -> Iterator[_Tie]:
    for chart in charts:
        version = _version_of(chart)
        prefix = _prefix(pin, version.text) if version else None
        name = re.escape(chart.pin.packages[0].name) if prefix else ""
        if prefix and re.fullmatch(rf"(?:{_CHART_WORD})?{name}[-_/@](?:{_CHART_WORD})?v?", prefix):
            yield _Tie(chart, prefix)


def _are_named_alike(chart: Package, repository: Package) -> bool:
    return chart.name in repository.name.lower() or repository.name.lower() in chart.name


def _is_developed_in(details: VersionDetails, repository: Package) -> bool:
    listed = details.metadata.get("sources")
    urls = [*(listed if isinstance(listed, list) else ()), details.field("home")]
    urls.append(details.annotation("org.opencontainers.image.source"))
    address = re.compile(rf"\w+://(?:www\.)?{re.escape(repository.full_name)}(?:\.git)?(?:/|$)", re.I)
    return any(isinstance(url, str) and address.match(url) for url in urls)
