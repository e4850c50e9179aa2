"""HCL's expressions. Each is equal only to itself, so it can name the unknown that it yields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from updatebot.text.traced import Text


@dataclass(frozen=True, eq=False)
class Literal:
    value: Text | None


@dataclass(frozen=True, eq=False)
class Name:
    name: Text


@dataclass(frozen=True, eq=False)
class Interpolation:
    """A string that is made of parts. A part that is a list, as a `for` directive's, gives all its items."""

    parts: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Subscript:
    """`target.key` too."""

    target: Expression
    key: Expression


@dataclass(frozen=True, eq=False)
class Call:
    name: Text
    arguments: tuple[Expression, ...]
    expands_last: bool = False


@dataclass(frozen=True, eq=False)
class ListOf:
    items: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class MapOf:
    entries: tuple[tuple[Expression, Expression], ...]


@dataclass(frozen=True, eq=False)
class For:
    """It makes a map if it has a `key`. `names` are that of the item, or those of its key and the item."""

    names: tuple[str, ...]
    collection: Expression
    value: Expression
    key: Expression | None = None
    condition: Expression | None = None
    groups: bool = False
    is_splat: bool = False


@dataclass(frozen=True, eq=False)
class Operation:
    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Conditional:
    condition: Expression
    yes: Expression
    no: Expression


Expression: TypeAlias = (
    Literal | Name | Interpolation | Subscript | Call | ListOf | MapOf | For | Operation | Conditional
)
