"""What HCL cannot be evaluated to, and the questions whose answers would let it.

A map that is indexed by `terraform.workspace` yields an unknown, with the question which workspace it is and the map's
keys as the answers. The caller then evaluates again for each answer.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from updatebot.text.fillings import fillings
from updatebot.text.nodes import Node, scalars
from updatebot.text.traced import Text, unknown


class Question(NamedTuple):
    origin: Hashable
    about: str
    answers: tuple[Text, ...]


class Undecided(Text):
    """Text with an unknown in it. `origin` names that unknown, so that it can be given an answer."""

    __slots__ = ("excluded", "is_error", "origin", "question")

    def __init__(
        self,
        text: Text,
        origin: Hashable = None,
        *,
        question: Question | None = None,
        excluded: frozenset[str] = frozenset(),
        is_error: bool = False,
    ) -> None:
        super().__init__(text.value, text.runs, printed_keys=text.printed_keys)
        self.origin = origin
        self.question = question
        self.excluded = excluded  # What it is known not to be.
        self.is_error = is_error  # Terraform would fail here, unless it is in a `try`.


def error(cause: str) -> Undecided:
    return Undecided(unknown(cause), is_error=True)


def is_error(value: object) -> bool:
    return isinstance(value, Undecided) and value.is_error


def undecided_in(values: Iterable[Node]) -> list[Undecided]:
    return [text for value in values for text in scalars(value) if isinstance(text, Undecided)]


def question_in(values: Iterable[Node]) -> Question | None:
    return next((each.question for each in undecided_in(values) if each.question), None)


def made_from(text: Text, sources: list[Undecided], origin: Hashable = None) -> Undecided:
    """`text` is unknown because its `sources` are."""
    return Undecided(text, origin, question=question_in(sources), is_error=any(each.is_error for each in sources))


def which_of(key: Text, candidates: Iterable[str]) -> Undecided | None:
    """The unknown that a look-up of an unknown key gives, or None if the key can be none of the candidates."""
    cause = unknown(key.unknown or "")
    found = fillings(key.value, candidates)
    if not isinstance(key, Undecided):
        return Undecided(cause)
    if key.question or key.is_error or key.origin is None or not found:
        return made_from(cause, [key])
    texts = [text for text in found[1] if text not in key.excluded]
    if not texts:
        return None
    none_of_them = Undecided(cause, key.origin, excluded=key.excluded.union(texts))
    return Undecided(cause, question=Question(key.origin, key.unknown or "", (*map(Text, texts), none_of_them)))


def which_way(condition: Text) -> Undecided:
    """The unknown that a choice by an unknown condition gives."""
    cause = unknown(condition.unknown or "")
    if not isinstance(condition, Undecided):
        return Undecided(cause)
    if condition.question or condition.is_error or condition.origin is None:
        return made_from(cause, [condition])
    return Undecided(
        cause, question=Question(condition.origin, "", (Text("true", plain=True), Text("false", plain=True)))
    )
