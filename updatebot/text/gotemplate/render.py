"""Evaluate a Go template into traced text."""

from __future__ import annotations

import json
from collections import ChainMap
from collections.abc import Mapping, Sequence

from updatebot.support import limits
from updatebot.support.errors import Unreadable
from updatebot.text.gotemplate.coverage import Coverage
from updatebot.text.gotemplate.functions import STRICT, TOLERANT
from updatebot.text.gotemplate.lexer import Delimiters, RawText, TemplateError, Token, TokenKind
from updatebot.text.gotemplate.syntax import (
    Arm,
    Choice,
    Jump,
    Output,
    Pipeline,
    Statement,
    Subexpression,
    parse_template,
)
from updatebot.text.gotemplate.values import Function, StringConstant, Value, as_text, is_unknown, native, string
from updatebot.text.keys import key_as_text
from updatebot.text.nodes import children
from updatebot.text.traced import Text, unknown

_Variables = ChainMap[str, Value]
_CONSTANTS = {"true": True, "false": False, "nil": None}
_BRACES = Delimiters()
_COLLECTING = frozenset({"list", "dict", "concat", "append", "pluck"})  # Their results hold their arguments.
_PIECE = 16  # What a node, or a stretch of text with a place of its own, counts against the size limit.
_MISUSE = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, StopIteration)


class Renderer:
    """Renders templates that share their `define`s and one budget. `functions` adds those of the calling tool."""

    def __init__(
        self,
        functions: Mapping[str, Function] | None = None,
        coverage: Coverage | None = None,
        delimiters: Delimiters = _BRACES,
    ) -> None:
        includes = dict.fromkeys(("include", "template", "block"), self._include)
        self.strict: dict[str, Function] = {
            **STRICT,
            "tpl": lambda text, dot: self.render(as_text(text), dot),
            **(functions or {}),
        }
        self.tolerant: dict[str, Function] = {**TOLERANT, **includes}
        self.coverage = coverage
        self._delimiters = delimiters
        self._defines: dict[str, tuple[Text, Sequence[Statement]]] = {}
        self._steps = 0
        self._size = 0
        self._depth = 0

    def render(self, source: Text, dot: Value) -> Text:
        """Raises `Unreadable` for wrong syntax, and for a template that passes a limit."""
        if self._delimiters.left not in source.value:
            return source
        try:
            template = parse_template(source.value, self._delimiters)
        except TemplateError as error:
            raise _unreadable(source, error) from None
        self._defines |= {name: (source, body) for name, body in template.defines.items()}
        return self._run(source, template.body, dot)

    def _include(self, name: Value, dot: Value = None) -> Text:
        if string(name) not in self._defines:
            return unknown(f"the template {string(name)}")
        source, body = self._defines[string(name)]
        return self._run(source, body, dot)

    def _run(self, source: Text, body: Sequence[Statement], dot: Value) -> Text:
        self._depth += 1
        try:
            if self._depth > limits.INCLUDE_DEPTH:
                raise TemplateError(0, f"templates include each other more than {limits.INCLUDE_DEPTH} levels deep")
            execution = _Execution(self, source)
            execution.block(body, dot, ChainMap({"$": dot}))
            return Text.join(execution.output)
        except TemplateError as error:
            raise _unreadable(source, error) from None
        except RecursionError:
            raise _unreadable(source, TemplateError(0, "it is nested too deeply")) from None
        finally:
            self._depth -= 1

    def spend(self, offset: int, size: int = 0) -> None:
        self._steps += 1
        self._size += size
        if self._steps > limits.TEMPLATE_STEPS:
            raise TemplateError(offset, f"it takes more than {limits.TEMPLATE_STEPS:,} steps")
        if self._size > limits.TEMPLATE_BYTES:
            raise TemplateError(offset, f"it makes more than {limits.TEMPLATE_BYTES // limits.MIB} MiB of text")


def _unreadable(source: Text, error: TemplateError) -> Unreadable:
    return source.unreadable(f"invalid template: {error.cause}", at=error.offset)


class _Execution:
    def __init__(self, renderer: Renderer, source: Text) -> None:
        self._renderer = renderer
        self._source = source
        self.output: list[Text] = []

    def block(self, body: Sequence[Statement], dot: Value, scope: _Variables) -> Jump | None:
        for statement in body:
            if isinstance(statement, RawText):
                self._write(self._source.slice(statement.start, statement.end), statement.start)
            elif isinstance(statement, Output):
                self._print(statement, dot, scope)
            elif isinstance(statement, Jump):
                return statement
            elif jump := self._choose(statement, dot, scope.new_child()):
                return jump
        return None

    def _write(self, text: Text, offset: int) -> None:
        self._renderer.spend(offset, len(text.value) + _weight_of_places(text))
        self.output.append(text)

    def _print(self, action: Output, dot: Value, scope: _Variables) -> None:
        value = self._evaluate(action.pipeline, dot, scope)
        if action.pipeline.variables:
            return
        text = as_text(value)
        written = self._source.slice(action.start, action.end)
        if text.runs:
            text = text.through(written.step(" ".join(written.value.split())))
        elif written.runs and text.value:  # So that a computed value still has a line to be reported on.
            text = text.with_runs([written.runs[0]._replace(length=len(text.value))])
        self._write(text, action.start)

    def _choose(self, choice: Choice, dot: Value, scope: _Variables) -> Jump | None:
        coverage = self._renderer.coverage
        forced = coverage.forced(choice, self._source.value) if coverage else None
        for arm in choice.arms:
            self._renderer.spend(arm.start)
            value = self._evaluate(arm.condition, dot, scope) if arm.condition else True
            holds = bool(native(value))
            is_taken = arm is forced if forced else holds
            if not is_taken:
                continue
            if coverage:
                coverage.took(arm)
            if not holds:
                value = unknown("a value that no environment sets")
            first = len(self.output)
            if arm.keyword == "range":
                jump = self._loop(arm, value, scope)
            else:
                jump = self.block(arm.body, value if arm.keyword == "with" else dot, scope)
            if is_unknown(value):
                self.output[first:] = [text.as_guess() for text in self.output[first:]]
            return jump
        return None

    def _loop(self, arm: Arm, value: Value, scope: _Variables) -> Jump | None:
        assert arm.condition
        items: list[tuple[Value, Value]]
        if isinstance(value, dict):
            items = [(key_as_text(key), value[key]) for key in sorted(value)]
        elif isinstance(value, list):
            items = list(enumerate(value))
        else:
            stand_in = unknown("an item of an unknown list")
            items = [(stand_in, stand_in)]
        for key, item in items:
            self._renderer.spend(arm.start)
            # One variable takes the item; two take the key and the item.
            names = dict(zip(reversed(arm.condition.variables), (item, key), strict=False))
            if self.block(arm.body, item, scope.new_child(names)) is Jump.BREAK:
                break
        return None

    def _evaluate(self, pipeline: Pipeline, dot: Value, scope: _Variables) -> Value:
        first, *later = pipeline.commands
        value = self._command(first, [], dot, scope)
        for command in later:
            value = self._command(command, [value], dot, scope)
        if pipeline.variables:
            name = pipeline.variables[-1]
            if pipeline.declares:
                scope[name] = value
            else:
                holder = next((names for names in scope.maps if name in names), scope)
                holder[name] = value
        return value

    def _command(
        self, command: Sequence[Token | Subexpression], piped: list[Value], dot: Value, scope: _Variables
    ) -> Value:
        head, *operands = command
        if isinstance(head, Token) and head.kind is TokenKind.WORD and head.text not in _CONSTANTS:
            arguments = [self._operand(operand, dot, scope) for operand in operands]
            return self._call(head, [*arguments, *piped])
        if operands or piped:
            called = head.text if isinstance(head, Token) else "a method"
            return unknown(f"a call of {called}")
        return self._operand(head, dot, scope)

    def _call(self, name: Token, arguments: list[Value]) -> Value:
        function = self._renderer.tolerant.get(name.text)
        if not function:
            if doubtful := next(filter(is_unknown, arguments), None):
                return unknown(doubtful.unknown or name.text)
            function = self._renderer.strict.get(name.text)
        # Charged beforehand, as one call can multiply its arguments.
        weigh = _expanded_weight if name.text in _COLLECTING else _passing_weight
        self._renderer.spend(name.start, sum(map(weigh, arguments)))
        try:
            result = function(*arguments) if function else unknown(f"the function {name.text}")
        except _MISUSE:
            result = unknown(f"a call of {name.text}")
        return Text(result) if isinstance(result, str) else result

    def _operand(self, operand: Token | Subexpression, dot: Value, scope: _Variables) -> Value:
        if isinstance(operand, Subexpression):
            value = self._evaluate(operand.pipeline, dot, scope)
            return _fields(value, operand.fields, "." + ".".join(operand.fields))
        text = operand.text
        match operand.kind:
            case TokenKind.FIELD:
                return dot if text == "." else _fields(dot, text.removeprefix(".").split("."), text)
            case TokenKind.VARIABLE:
                name, *fields = text.split(".")
                return _fields(scope[name], fields, text) if name in scope else unknown(text)
            case TokenKind.WORD:
                return _CONSTANTS[text] if text in _CONSTANTS else self._call(operand, [])
            case TokenKind.NUMBER:
                return Text(text, self._source.slice(operand.start, operand.start + len(text)).runs, plain=True)
            case _:
                return self._string(operand)

    def _string(self, token: Token) -> Text:
        if token.text.startswith("`") or "\\" not in token.text:
            inside = self._source.slice(token.start + 1, token.start + len(token.text) - 1)
            return StringConstant(inside.value, inside.runs)
        try:
            return Text(json.loads(token.text))
        except ValueError:
            return unknown("a string with Go escapes")


def _passing_weight(value: Value) -> int:
    """Text is mostly passed along, not copied, so it counts in part."""
    if isinstance(value, Text):
        return len(value.value) // 4 + _weight_of_places(value)
    return 0


def _expanded_weight(value: Value) -> int:
    """What a list holds twice counts twice."""
    return _PIECE + sum(_expanded_weight(child) for child in children(value))


def _weight_of_places(text: Text) -> int:
    return _PIECE * (len(text.runs) + len(text.printed_keys))


def _fields(value: Value, names: Sequence[str], written: str) -> Value:
    for name in names:
        if not isinstance(value, dict) or name not in value:
            return unknown(f"the unset value {written}")
        value = value[name]
    return value
