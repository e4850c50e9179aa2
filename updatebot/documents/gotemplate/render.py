"""Evaluate a Go template into traced text."""

from __future__ import annotations

import json
from collections import ChainMap
from collections.abc import Mapping, Sequence

from updatebot import limits
from updatebot.documents.gotemplate.coverage import Coverage
from updatebot.documents.gotemplate.functions import STRICT, TOLERANT
from updatebot.documents.gotemplate.lexer import Literal, TemplateError, Token
from updatebot.documents.gotemplate.syntax import (
    Branch,
    Choice,
    Group,
    Jump,
    Output,
    Pipeline,
    Statement,
    parse_template,
)
from updatebot.documents.gotemplate.values import Function, Value, as_text, is_unknown, native, string
from updatebot.documents.text import Text, unknown
from updatebot.errors import Unreadable

Scope = ChainMap[str, Value]
_CONSTANTS = {"true": True, "false": False, "nil": None}
_PIECE = 16  # What a node, or a stretch of text with a place of its own, counts against the size limit.
_MISUSE = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, StopIteration)


class Renderer:
    """Renders templates that share their `define`s and one budget. `functions` adds those of the calling tool."""

    def __init__(
        self,
        functions: Mapping[str, Function] | None = None,
        coverage: Coverage | None = None,
        delimiters: tuple[str, str] = ("{{", "}}"),
    ) -> None:
        includes = dict.fromkeys(("include", "template", "block"), self._include)
        self.strict: dict[str, Function] = {
            **STRICT,
            "tpl": lambda text, dot: self.render(as_text(text), dot),
            **(functions or {}),
        }
        self.tolerant: dict[str, Function] = {**TOLERANT, **includes}
        self.coverage, self._delimiters = coverage, delimiters
        self._defines: dict[str, tuple[Text, Sequence[Statement]]] = {}
        self._steps = self._size = self._depth = 0

    def render(self, source: Text, dot: Value) -> Text:
        """Raises `Unreadable` for wrong syntax, and for a template that passes a limit."""
        if self._delimiters[0] not in source.value:
            return source
        try:
            template = parse_template(source.value, *self._delimiters)
        except TemplateError as error:
            raise _unreadable(source, error) from None
        self._defines |= {name: (source, body) for name, body in template.defines.items()}
        return self._run(source, template.body, dot)

    def _include(self, name: Value, dot: Value = None) -> Text:
        if string(name) not in self._defines:
            return unknown(f"the template {string(name)}")
        return self._run(*self._defines[string(name)], dot)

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
    file, line, _ = source.step("", error.offset)
    return Unreadable(file, line, f"invalid template: {error.cause}")


class _Execution:
    def __init__(self, renderer: Renderer, source: Text) -> None:
        self._renderer, self._source = renderer, source
        self.output: list[Text] = []

    def block(self, body: Sequence[Statement], dot: Value, scope: Scope) -> Jump | None:
        for statement in body:
            if isinstance(statement, Literal):
                self._write(self._source.slice(statement.start, statement.end), statement.start)
            elif isinstance(statement, Output):
                self._print(statement, dot, scope)
            elif jump := statement if isinstance(statement, Jump) else self._choose(statement, dot, scope.new_child()):
                return jump
        return None

    def _write(self, text: Text, offset: int) -> None:
        self._renderer.spend(offset, len(text.value) + _PIECE * len(text.runs))
        self.output.append(text)

    def _print(self, action: Output, dot: Value, scope: Scope) -> None:
        value = self._evaluate(action.pipeline, dot, scope)
        if action.pipeline.variables:
            return
        text, written = as_text(value), self._source.slice(action.start, action.end)
        if text.runs:
            text = text.through(written.step(" ".join(written.value.split())))
        elif written.runs and text.value:  # So that a computed value still has a line to be reported on.
            text = Text(text.value, (written.runs[0]._replace(length=len(text.value)),))
        self._write(text, action.start)

    def _choose(self, choice: Choice, dot: Value, scope: Scope) -> Jump | None:
        coverage = self._renderer.coverage
        forced = coverage.forced(choice, self._source.value) if coverage else None
        for branch in choice.branches:
            self._renderer.spend(branch.start)
            value = self._evaluate(branch.condition, dot, scope) if branch.condition else True
            if branch is not forced if forced else not native(value):
                continue
            if coverage:
                coverage.took(branch)
            if not native(value):
                value = unknown("a value that no environment sets")
            first = len(self.output)
            if branch.keyword == "range":
                jump = self._loop(branch, value, scope)
            else:
                jump = self.block(branch.body, value if branch.keyword == "with" else dot, scope)
            if is_unknown(value):
                self.output[first:] = [text.as_guess() for text in self.output[first:]]
            return jump
        return None

    def _loop(self, branch: Branch, value: Value, scope: Scope) -> Jump | None:
        assert branch.condition
        items: list[tuple[Value, Value]]
        if isinstance(value, dict):
            items = [(Text(key), value[key]) for key in sorted(value)]
        elif isinstance(value, list):
            items = list(enumerate(value))
        else:
            items = [(unknown("an item of an unknown list"),) * 2]
        for key, item in items:
            self._renderer.spend(branch.start)
            names = dict(zip(reversed(branch.condition.variables), (item, key), strict=False))
            if self.block(branch.body, item, scope.new_child(names)) == Jump("break"):
                break
        return None

    def _evaluate(self, pipeline: Pipeline, dot: Value, scope: Scope) -> Value:
        piped: list[Value] = []
        for head, *rest in pipeline.commands:
            if isinstance(head, Token) and head.kind == "word" and head.text not in _CONSTANTS:
                piped = [self._call(head, [*(self._operand(operand, dot, scope) for operand in rest), *piped])]
            elif rest or piped:
                piped = [unknown(f"a call of {head.text if isinstance(head, Token) else 'a method'}")]
            else:
                piped = [self._operand(head, dot, scope)]
        for name in pipeline.variables[-1:]:
            holder = scope if pipeline.declares else next((names for names in scope.maps if name in names), scope)
            holder[name] = piped[0]
        return piped[0]

    def _call(self, name: Token, arguments: list[Value]) -> Value:
        function = self._renderer.tolerant.get(name.text)
        if not function:
            if doubtful := next(filter(is_unknown, arguments), None):
                return unknown(doubtful.unknown or name.text)
            function = self._renderer.strict.get(name.text)
        # Charged beforehand, as one call can multiply its arguments.
        builds = name.text in ("list", "dict", "concat", "append", "pluck")
        self._renderer.spend(name.start, sum(_weight(argument, builds) for argument in arguments))
        try:
            result = function(*arguments) if function else unknown(f"the function {name.text}")
        except _MISUSE:
            result = unknown(f"a call of {name.text}")
        return Text(result) if isinstance(result, str) else result

    def _operand(self, operand: Token | Group, dot: Value, scope: Scope) -> Value:
        if isinstance(operand, Group):
            value = self._evaluate(operand.pipeline, dot, scope)
            return _fields(value, operand.fields, "." + ".".join(operand.fields))
        kind, text, start = operand
        if kind == "field":
            return dot if text == "." else _fields(dot, text[1:].split("."), text)
        if kind == "variable":
            name, *fields = text.split(".")
            return _fields(scope[name], fields, text) if name in scope else unknown(text)
        if kind == "word":
            return _CONSTANTS[text] if text in _CONSTANTS else self._call(operand, [])
        if kind == "number":
            return Text(text, self._source.slice(start, start + len(text)).runs, plain=True)
        if text[0] == "`" or "\\" not in text:
            return self._source.slice(start + 1, start + len(text) - 1)
        try:
            return Text(json.loads(text))
        except ValueError:
            return unknown("a string with Go escapes")


def _weight(value: Value, expanded: bool) -> int:
    """Text is mostly passed along, not copied, so it counts in part. What a list holds twice counts twice."""
    if isinstance(value, Text):
        return _PIECE if expanded else len(value.value) // 4 + _PIECE * len(value.runs)
    children = (value.values() if isinstance(value, dict) else value) if isinstance(value, dict | list) else ()
    return _PIECE + sum(_weight(child, True) for child in children) if expanded else 0


def _fields(value: Value, names: Sequence[str], written: str) -> Value:
    for name in names:
        if not isinstance(value, dict) or name not in value:
            return unknown(f"the unset value {written}")
        value = value[name]
    return value
