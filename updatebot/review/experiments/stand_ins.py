"""Stand-ins for values whose place we know and whose text we do not, such as `${DOMAIN}`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from updatebot.helm.names import ChartNames, chains_in
from updatebot.model.places import FileLine
from updatebot.model.values import Uncertain, Values
from updatebot.review.rendering.delta import Delta
from updatebot.review.rendering.trial import Data, Rendered, Subject, delta
from updatebot.support.data import KeyPath, has_path, value_at, walk, with_value, without
from updatebot.text.traced import UNKNOWN_PATTERN, unknown

Choice = Mapping[KeyPath, Any]  # A stand-in for each. None leaves the value out.

_WORD = "unknown"
_NUMBER = 41
_MAX_SWITCHES = 3  # Every combination of them is reviewed.
_MAX_LITERALS = 8
_COMPARISON = re.compile(r"\b(eq|ne|gt|ge|lt|le|has|contains|hasPrefix|hasSuffix|regexMatch|semverCompare)\s")
_ASSIGNED = re.compile(r"(\$\w+) *:?=")
_STRING = re.compile(r'"([^"\\]+)"')
_INTEGER = re.compile(r"(?<![\w.$-])\d{1,6}\b")


def unknown_places(values: Values) -> dict[KeyPath, FileLine | None]:
    """They are found in the data, as a repair may have given a value another form."""
    places = {doubt.path: doubt.where for doubt in values.doubts if doubt.about is not Uncertain.KEYS}
    paths = (path for path, node in walk(values.data) if isinstance(node, str) and UNKNOWN_PATTERN.search(node))
    found = {path: places.get(path) for path in paths}
    return found | {gap.target: gap.where for gap in values.gaps if gap.target}


def with_unknowns(values: Values) -> Data:
    """Its data, and an unknown text where a layer that we cannot read sets just one value."""
    data = values.data
    for gap in values.gaps:
        if gap.target:
            data = with_value(data, gap.target, unknown(gap.what).value)
    return data


def choices(values: Values, charts: Sequence[ChartNames]) -> list[Choice]:
    """One for each way in which the unknown booleans can stand. A stand-in has the type of the chart's default."""
    data = with_unknowns(values)
    fixed: dict[KeyPath, Any] = {}
    switches: list[KeyPath] = []
    for path in unknown_places(values):
        text = value_at(data, path)
        examples = (each.keys.get(path) for each in charts if UNKNOWN_PATTERN.fullmatch(str(text)))
        example = next((each for each in examples if each is not None), "")
        if isinstance(example, bool) and len(switches) < _MAX_SWITCHES:
            switches.append(path)
        elif isinstance(example, bool | dict | list):
            fixed[path] = None
        else:
            fixed[path] = _as_text(str(text), _WORD) if isinstance(example, str) else _NUMBER
    stands = itertools.product((True, False), repeat=len(switches))
    return [fixed | dict(zip(switches, stand, strict=True)) for stand in stands]


def filled(values: Values, choice: Choice) -> Data:
    data = with_unknowns(values)
    for path, node in list(walk(data)):
        if isinstance(node, str) and UNKNOWN_PATTERN.search(node):
            data = with_value(data, path, choice.get(path, _as_text(node, _WORD)))
    left_out = [path for path, stand_in in choice.items() if stand_in is None and value_at(data, path) is None]
    complete: Data = without(data, left_out)
    return complete


def _as_text(text: str, word: str) -> str:
    return UNKNOWN_PATTERN.sub(lambda _: word, text)


def steering(subject: Subject, values: Data, choice: Choice) -> list[KeyPath]:
    """The stand-ins that are not shown to reach this chart's output only as text."""
    base = subject.render(values)
    tried = [
        path for path, each in choice.items() if has_path(values, path) and each is not None and type(each) is not bool
    ]
    if not base or not tried:
        return []
    # With a word of its own for each, one render shows which are printed.
    others = {path: _other(choice[path], f"other{number}x") for number, path in enumerate(tried)}
    together = _effect(base, values, others)
    printed = "\n".join(field.text for field in together.added) if together and _is_text_only(together) else ""

    def steers(number: int, path: KeyPath) -> bool:
        literals = sorted(set(_literals(subject.names, path, is_number=isinstance(choice[path], int))))
        if f"other{number}x" in printed and not literals:
            return False
        effect = _effect(base, values, {path: others[path]})
        if effect is None or not _is_text_only(effect) or len(literals) > _MAX_LITERALS:
            return True
        if not effect and _actions_on(subject.names, path):
            return True  # The chart reads it, and does not print it.
        with_literals = (_effect(base, values, {path: literal}) for literal in literals)
        return any(each is None or _does_more(each, effect) for each in with_literals)

    return [path for number, path in enumerate(tried) if steers(number, path)]


def _other(stand_in: str | int, word: str) -> str | int:
    return stand_in.replace(_WORD, word) if isinstance(stand_in, str) else stand_in + 1


def _effect(base: Rendered, values: Data, changes: Choice) -> Delta | None:
    for path, value in changes.items():
        values = with_value(values, path, value)
    rendered = base.subject.render(values)
    return delta(base, rendered) if rendered else None


def _is_text_only(effect: Delta) -> bool:
    """Fields change their text, and none comes or goes. Two equal lines in a list or a file count as one."""
    return len(effect.gone) == len(effect.added) or {f.place for f in effect.gone} == {f.place for f in effect.added}


def _does_more(effect: Delta, of_any_text: Delta) -> bool:
    """Also by one more line in a list or a file in which the value is printed."""
    has_more_lines = len(effect.added) > len(of_any_text.added)
    return has_more_lines or not _is_text_only(effect) or not effect.gone <= of_any_text.gone


def _actions_on(names: ChartNames, path: KeyPath) -> list[str]:
    """Those that may read it, and those that use a variable which one of them sets."""
    keys = tuple(key for key in path if isinstance(key, str))

    def may_be_it(chain: KeyPath) -> bool:
        below_values = chain[chain.index("Values") + 1 :] if "Values" in chain else chain
        return bool(below_values) and keys[-len(below_values) :] == below_values

    reading = [each for each in names.actions if keys[-1] in each and any(map(may_be_it, chains_in(each)))]
    variables = {name for action in reading for name in _ASSIGNED.findall(action)}
    uses = [re.compile(rf"{re.escape(name)}\b(?!\.)") for name in variables]
    return reading + [action for action in names.actions if any(use.search(action) for use in uses)]


def _literals(names: ChartNames, path: KeyPath, *, is_number: bool) -> Iterator[str | int]:
    """What the templates may compare it with."""
    if is_number:
        yield 1
    for action in filter(_COMPARISON.search, _actions_on(names, path)):
        if is_number:
            yield from (max(int(each) + step, 0) for each in _INTEGER.findall(action) for step in (-1, 0, 1))
        else:
            yield from _STRING.findall(action)
