"""Move a range to a newer version, keeping its operator, precision and width."""

from __future__ import annotations

from collections.abc import Sequence

from updatebot.versioning.helm.ranges import HelmRange, Term, parse_range, split_bound
from updatebot.versioning.version import Version

_UPPER = ("<", "<=")


def moved(old: HelmRange, target: Version) -> HelmRange | None:
    """Return a range of the same shape that admits `target`, or None where there is none."""
    group = _highest(old)
    return _admitting(_rewrite(old.text, group, group, target), target)


def widened(old: HelmRange, target: Version) -> HelmRange | None:
    """Return a range that admits `target` and all that `old` did."""
    group = _highest(old)
    uppers = [term for term in group if term.operator in _UPPER]
    if uppers and all(term.operator in (">", ">=", "!=", *_UPPER) for term in group):
        return _admitting(_rewrite(old.text, group, uppers, target), target)
    added = _rewrite(old.text, group, group, target).split("||")[old.groups.index(group)]
    return _admitting(f"{old.text} || {added.strip()}", target)


def _admitting(text: str, target: Version) -> HelmRange | None:
    new = parse_range(text)
    return new if new and new.admits(target) else None


def _highest(old: HelmRange) -> tuple[Term, ...]:
    return max(old.groups, key=lambda group: max(term.bound for term in group))


def _rewrite(text: str, group: Sequence[Term], terms: Sequence[Term], target: Version) -> str:
    lower = next((term for term in group if term.operator not in ("!=", *_UPPER)), None)
    for term in reversed(terms):
        numbers = _upper(term, lower, target) if term.operator in _UPPER else _lower(term, target)
        if numbers is None:
            continue
        prefix, parts, prerelease = split_bound(text[term.start : term.end])
        parts[: term.precision] = map(str, numbers[: term.precision])
        if target.prerelease and term.operator not in _UPPER:
            prerelease = f"-{target.prerelease}"
        elif prerelease != "-0":  # `-0` is the idiom for "prereleases too"; any other belongs to the old version.
            prerelease = ""
        text = text[: term.start] + prefix + ".".join(parts) + prerelease + text[term.end :]
    return text


def _lower(term: Term, target: Version) -> Sequence[int] | None:
    if term.operator == "!=":
        return None
    if term.operator != ">":
        return target.numbers
    # An exclusive bound goes just below the target, and stays where nothing round lies there.
    numbers = list(target.numbers[: term.precision])
    last = max((i for i, number in enumerate(numbers) if number), default=0)
    if last == 0 and term.precision != 1:
        return None
    numbers[last] -= 1
    return numbers if numbers[last] >= 0 else None


def _upper(term: Term, lower: Term | None, target: Version) -> Sequence[int]:
    bound = term.bound.numbers
    differing = [i for i in range(term.precision) if lower and bound[i] != lower.bound.numbers[i]]
    if lower and differing:
        place = differing[0]
        width = bound[place] - lower.bound.numbers[place]
    elif term.operator == "<=":
        return target.numbers
    else:
        place, width = max((i for i, number in enumerate(bound) if number), default=0), 1
    return [*target.numbers[:place], target.numbers[place] + width, *bound[place + 1 :]]
