"""What `scan --values` adds: the values that each release of a pin really gets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from updatebot.cli.explain import Explanation
from updatebot.model.moves import Outcome
from updatebot.model.pins import Use
from updatebot.model.places import FileLine
from updatebot.model.results import ReleaseInputs
from updatebot.model.skips import NotOurs
from updatebot.model.values import Doubt, Uncertain, Values
from updatebot.review.secrets import Masks
from updatebot.stored.printed import releases_json
from updatebot.support.data import dotted
from updatebot.support.untrusted import one_line
from updatebot.text.traced import UNKNOWN_PATTERN


def _releases(outcome: Outcome, uses: Sequence[Use]) -> list[ReleaseInputs]:
    """An overridden pin reaches none, and nothing is shown from a Secret."""
    skip = outcome.pin.skip
    if skip and skip.code is NotOurs.SECRET:
        return []
    releases: list[ReleaseInputs] = []
    wanted = set(uses)
    for use in outcome.pin.uses:  # Two that compare equal may differ in their values.
        if use in wanted and not use.dormant and (release := _release(use)) not in releases:
            releases.append(release)
    return releases


def _release(use: Use) -> ReleaseInputs:
    installation = use.installation
    values = installation.values.read()
    masks = Masks([values.data])
    unknown = tuple(dict.fromkeys(map(masks.prose, _reasons(values))))
    shown = _with_unknowns_named(masks.data(values.data))
    return ReleaseInputs(installation.name, installation.namespace, installation.environment, shown, unknown)


def _with_unknowns_named(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _with_unknowns_named(child) for key, child in data.items()}
    if isinstance(data, list):
        return [_with_unknowns_named(item) for item in data]
    return UNKNOWN_PATTERN.sub("(unknown)", data) if isinstance(data, str) else data


def _reasons(values: Values) -> Iterator[str]:
    for gap in values.gaps:
        yield _at(f"{dotted(gap.target)}: {gap.what}" if gap.target else gap.what, gap.where)
    for doubt in values.doubts:
        yield _at(_in_words(doubt), doubt.where)


def _in_words(doubt: Doubt) -> str:
    path = dotted(doubt.path)
    if doubt.about is Uncertain.KEYS:
        return f"more keys in {path or 'the values'}, from {doubt.cause}"
    return f"{path}: {doubt.cause or 'a default or a branch that applies only if an unknown allows it'}"


def _at(reason: str, where: FileLine | None) -> str:
    return f"{reason} ({where.file}:{where.line})" if where and where.file else reason


def _lines(outcome: Outcome) -> Iterator[str]:
    pin = outcome.pin
    skipped = f"  (skipped: {pin.skip})" if pin.skip else ""
    charts = ", ".join(dict.fromkeys(use.chart for use in pin.uses))
    yield one_line(f"{pin.span.file}:{pin.span.line}  {charts} {pin.version}{skipped}")
    for release in _releases(outcome, pin.uses):
        name = "/".join(filter(None, (release.namespace, release.name)))
        yield "  " + one_line(f"{name} in {release.environment}" if release.environment else name)
        printed = yaml.safe_dump(release.values, allow_unicode=True, sort_keys=False) if release.values else "no values"
        yield from (f"    {line}" for line in printed.splitlines())
        yield from (f"    # unknown: {one_line(reason)}" for reason in release.unknown)


VALUES = Explanation(lambda outcome, uses: releases_json(_releases(outcome, uses)), _lines)
