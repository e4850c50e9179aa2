"""Print pins and their outcomes."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from updatebot.cli.explain import Explanation
from updatebot.cli.output import fitted, note, print_json, say, say_folded
from updatebot.cli.pin_tables import totals
from updatebot.model.moves import Outcome
from updatebot.model.packages import PIN_TYPES, PinType
from updatebot.model.pins import Use
from updatebot.model.places import Problem
from updatebot.scan.checkout import Checkout
from updatebot.stored.printed import JsonObject, pin_json, pins_json
from updatebot.support.untrusted import one_line
from updatebot.support.wording import counted

SEE_ALL = " (see --all)"

_NOUNS: dict[PinType, str] = {"image": "image", "git": "git tag"}


def pin_rows(outcomes: Sequence[Outcome], explanation: Explanation | None = None) -> Iterator[JsonObject]:
    """One row per pin and chart."""
    for outcome in outcomes:
        pin = outcome.pin
        by_chart: dict[object, list[Use]] = {}
        for use in dict.fromkeys(pin.uses):
            by_chart.setdefault(use.package or use.chart, []).append(use)
        for uses in by_chart.values():
            row = pin_json(outcome, uses)
            if explanation:
                row |= explanation.keys(outcome, uses)
            yield row


def print_as_json(outcomes: Sequence[Outcome], checkout: Checkout, explanation: Explanation | None = None) -> None:
    warnings = checkout.warnings()
    print_json(pins_json(list(pin_rows(outcomes, explanation)), checkout.scan().problems, warnings))
    print_warnings(warnings)


def print_explained(outcomes: Sequence[Outcome], explanation: Explanation, *, has_yaml: bool = False) -> None:
    for outcome in outcomes:
        text = "\n".join([*explanation.lines(outcome), ""])
        say(text if has_yaml else fitted(text, sys.stdout))


def print_ending(outcomes: Sequence[Outcome], checkout: Checkout, charts: Sequence[str], *, in_full: bool) -> None:
    print_problems(checkout.scan().problems)
    print_warnings(checkout.warnings())
    if not outcomes:
        note(nothing_found(charts))
    else:
        note(totals([outcome.status for outcome in outcomes]) + ("" if in_full else SEE_ALL))


def print_types_that_are_off(checkout: Checkout) -> None:
    """It takes a second scan, so only a table for people has it."""
    off = [each for each in _NOUNS if each not in checkout.rules.types]
    counts = Counter(pin.type for pin in checkout.scan_of(checkout.tree, off).pins if not pin.skip) if off else {}
    if counts:
        found = " and ".join(counted(counts[each], _NOUNS[each]) for each in off if each in counts)
        types = ", ".join(each for each in PIN_TYPES if each in counts or each in checkout.rules.types)
        flags = " ".join(f"--type {each}" for each in off if each in counts)
        say_folded(f"Not listed: {found}. Turn them on with `types: [{types}]` in .updatebot.yaml, or try {flags}.")


def nothing_found(charts: Sequence[str]) -> str:
    if charts:
        return f"no pinned chart is named {' or '.join(charts)}; `updatebot scan` lists them"
    return "no pinned chart was found; docs/formats.md says what is read"


def print_problems(problems: Sequence[Problem], repository: str = "") -> None:
    prefix = f"problem: {repository}: " if repository else "problem: "
    for problem in problems:
        note(f"{prefix}{problem.file}:{problem.line}: {problem.message}")


def print_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        note(f"warning: {one_line(warning)}")
