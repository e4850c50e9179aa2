"""Parse HCL with tree-sitter, into blocks and expressions that know their place."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING

from updatebot.support import limits
from updatebot.text.hcl import strings
from updatebot.text.hcl.expressions import (
    Call,
    Conditional,
    Expression,
    For,
    ListOf,
    Literal,
    MapOf,
    Name,
    Operation,
    Subscript,
)
from updatebot.text.traced import Text

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_NOT_ASCII = re.compile(r"[^\x01-\x7f]")
_LOOSEST_FIRST = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/", "%"))
_FLATTENED = frozenset({"expression", "operation", "binary_operation", "unary_operation", "conditional"})
_WHOLE = frozenset({"body", "block", "attribute", "comment"})
_SPLAT_ITEM = "*"
_END_OF_TEMPLATE = "END_OF_THE_WHOLE_TEMPLATE"


@cache
def _language() -> Language:
    import tree_sitter
    import tree_sitter_hcl

    return tree_sitter.Language(tree_sitter_hcl.language())


def _root(source: Text) -> Node:
    import tree_sitter

    # With one byte for each character, the parser's offsets are ours.
    root = tree_sitter.Parser(_language()).parse(_NOT_ASCII.sub("_", source.value).encode()).root_node
    if not root.has_error:
        return root
    node = root
    while faulty := next((child for child in node.children if child.has_error), None):
        node = faulty
    if node.is_missing and node.parent:  # What is not closed starts there.
        node = node.parent
    node = next((child for child in node.children if child.type not in _WHOLE and node.is_error), node)
    has_conflict = re.search(r"^<{7} ", source.value, re.M)
    cause = "it has merge conflict markers" if has_conflict else "is a quote, a bracket or a brace missing?"
    raise source.unreadable(f"invalid HCL: {cause}", at=node.start_byte)


def parse_body(source: Text) -> Block:
    """A whole file, as a block without a type. Raises `Unreadable`."""
    return Block(source, _root(source))


def parse_template(source: Text) -> Expression:
    """A file for `templatefile`. The parser knows templates only as here-documents."""
    opening = f"t = <<{_END_OF_TEMPLATE}\n"
    whole = Text.join([opening, source, f"\n{_END_OF_TEMPLATE}\n"])
    reader = _Reader(whole)
    marks = reader.marks(_root(whole))
    return strings.template(whole, len(opening), len(opening) + len(source.value), marks, strings.Style.FILE)


def _parts(node: Node) -> list[Node]:
    return [child for child in node.children if child.type != "comment"]


def _of_type(node: Node, *types: str) -> list[Node]:
    return [child for child in node.children if child.type in types]


class Block:
    """Most blocks are never looked into, so what is in one is read on demand."""

    def __init__(self, source: Text, node: Node) -> None:
        self._source = source
        self._members = [member for body in _of_type(node, "body") for member in body.children]
        words = [source.slice(each.start_byte, each.end_byte) for each in _of_type(node, "identifier", "string_lit")]
        self.place = words[0] if words else source
        self.type, *self.labels = [word.value.strip('"') for word in words] or [""]

    @cached_property
    def attributes(self) -> dict[str, Expression]:
        """Raises `Unreadable` for one that is nested too deeply."""
        reader = _Reader(self._source)
        pairs = (_parts(member) for member in self._members if member.type == "attribute")
        return {reader.text(name).value: reader.expression(value) for name, *_, value in pairs}

    @cached_property
    def blocks(self) -> list[Block]:
        return [Block(self._source, member) for member in self._members if member.type == "block"]


class _Reader:
    """The grammar's own precedence is not HCL's, so operators are laid out flat and ordered here."""

    def __init__(self, source: Text) -> None:
        self._source = source
        self._depth = 0

    def text(self, node: Node) -> Text:
        return self._source.slice(node.start_byte, node.end_byte)

    def expression(self, node: Node) -> Expression:
        return self._conditional(deque(self._flat(node)))

    def _flat(self, node: Node) -> Iterator[Node]:
        pending = [node]
        count = 0
        while pending:
            each = pending.pop()
            if each.type in _FLATTENED:
                pending += reversed(_parts(each))
                continue
            count += 1
            if count > 4 * limits.NESTING:
                raise self.text(each).unreadable("invalid HCL: an expression is too long")
            yield each

    def _conditional(self, tokens: deque[Node]) -> Expression:
        self._depth += 1
        if self._depth > limits.NESTING // 2:
            raise self.text(tokens[0]).unreadable("invalid HCL: it is nested too deeply")
        value = self._binary(tokens, 0)
        if tokens and tokens[0].type == "?":
            tokens.popleft()
            yes = self._conditional(tokens)
            tokens.popleft()
            value = Conditional(value, yes, self._conditional(tokens))
        self._depth -= 1
        return value

    def _binary(self, tokens: deque[Node], loosest: int) -> Expression:
        value = self._unary(tokens)
        while tokens:
            level = next((number for number, group in enumerate(_LOOSEST_FIRST) if tokens[0].type in group), -1)
            if level < loosest:
                break
            value = Operation(tokens.popleft().type, (value, self._binary(tokens, level + 1)))
        return value

    def _unary(self, tokens: deque[Node]) -> Expression:
        first = tokens.popleft()
        if first.type in ("!", "-"):
            return Operation(first.type, (self._unary(tokens),))
        if first.type == "(":
            value = self._conditional(tokens)
            tokens.popleft()
        else:
            value = self._term(first)
        while tokens and tokens[0].type in ("get_attr", "index", "splat"):
            value = self._step(value, tokens.popleft())
        return value

    def _step(self, target: Expression, node: Node) -> Expression:
        inner = _parts(node)[-1]
        if node.type == "get_attr":
            return Subscript(target, Literal(self.text(inner)))
        if inner.type == "legacy_index":
            return Subscript(target, Literal(self.text(inner).slice(1)))
        if node.type == "index":
            return Subscript(target, self.expression(_of_type(inner, "expression")[0]))
        item: Expression = Name(Text(_SPLAT_ITEM))
        for step in _of_type(inner, "get_attr", "index"):
            item = self._step(item, step)
        return For((_SPLAT_ITEM,), target, item, is_splat=True)

    def _term(self, node: Node) -> Expression:
        inner = _parts(node)[0]
        match node.type, inner.type:
            case "variable_expr", _:
                return Name(self.text(inner))
            case "function_call", _:
                listed = [part for each in _of_type(node, "function_arguments") for part in _parts(each)]
                arguments = tuple(self.expression(part) for part in listed if part.type == "expression")
                return Call(self.text(inner), arguments, expands_last=any(part.type == "ellipsis" for part in listed))
            case "for_expr", _:
                return self._for(inner)
            case _, "tuple":
                return ListOf(tuple(map(self.expression, _of_type(inner, "expression"))))
            case _, "object":
                return MapOf(tuple(map(self._entry, _of_type(inner, "object_elem"))))
            case _, "string_lit" | "quoted_template" | "heredoc_template":
                return self._string(inner)
            case _, "null_lit":
                return Literal(None)
            case _:
                text = self.text(inner)
                return Literal(Text(text.value, text.runs, plain=True))

    def _entry(self, node: Node) -> tuple[Expression, Expression]:
        key, value = _of_type(node, "expression")
        is_bare = [part.type for part in _parts(key)] == ["variable_expr"]
        return Literal(self.text(key)) if is_bare else self.expression(key), self.expression(value)

    def _for(self, node: Node) -> For:
        (intro,) = _of_type(node, "for_intro")
        *key, value = map(self.expression, _of_type(node, "expression"))
        conditions = (self.expression(_parts(each)[-1]) for each in _of_type(node, "for_cond"))
        return For(
            self._names(intro),
            self.expression(_of_type(intro, "expression")[0]),
            value,
            key=next(iter(key), None),
            condition=next(conditions, None),
            groups=bool(_of_type(node, "ellipsis")),
        )

    def _names(self, node: Node) -> tuple[str, ...]:
        return tuple(self.text(each).value for each in _of_type(node, "identifier"))

    def _string(self, node: Node) -> Expression:
        source, marks = self._source, self.marks(node)
        if node.type != "heredoc_template":
            start = source.value.index('"', node.start_byte) + 1
            return strings.template(source, start, node.end_byte - 1, marks, strings.Style.QUOTED)
        opening = source.value.index("<<", node.start_byte)
        start = source.value.index("\n", opening) + 1
        end = source.value.rindex("\n", 0, _parts(node)[-1].end_byte - 1) + 1
        style = strings.Style.INDENTED if source.value.startswith("<<-", opening) else strings.Style.HERE_DOCUMENT
        return strings.template(source, start, end, marks, style)

    def marks(self, template: Node) -> list[strings.Mark]:
        """Its interpolations and directives, in their order."""
        marks = []
        pending = [template]
        while pending:
            node = pending.pop()
            if node.type not in strings.MARKS:
                pending += reversed(node.children)
                continue
            # A node may start with the spaces before it.
            start = self._source.value.index("{", node.start_byte) - 1
            expression = next(map(self.expression, _of_type(node, "expression")), Literal(Text("")))
            marks.append(strings.Mark(strings.MARKS[node.type], start, node.end_byte, expression, self._names(node)))
        return marks
