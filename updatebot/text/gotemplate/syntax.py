"""Build a tree from a Go template's actions."""

from __future__ import annotations

from enum import Enum
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from updatebot.support import limits
from updatebot.text.gotemplate.lexer import Delimiters, RawAction, RawText, TemplateError, Token, TokenKind, lex


class Subexpression(NamedTuple):
    """A pipeline in parentheses, and the fields taken from its result."""

    pipeline: Pipeline
    fields: tuple[str, ...]


class Pipeline(NamedTuple):
    commands: tuple[tuple[Token | Subexpression, ...], ...]
    variables: tuple[str, ...] = ()
    declares: bool = False


class Output(NamedTuple):
    start: int
    end: int
    pipeline: Pipeline


class Arm(NamedTuple):
    """One arm of an `if`, `with` or `range`. A plain `else` has no condition."""

    keyword: str
    condition: Pipeline | None
    body: tuple[Statement, ...]
    start: int
    end: int


class Choice(NamedTuple):
    arms: tuple[Arm, ...]


class Jump(Enum):
    BREAK = "break"
    CONTINUE = "continue"


Statement: TypeAlias = RawText | Output | Choice | Jump


class ParsedTemplate(NamedTuple):
    body: tuple[Statement, ...]
    defines: dict[str, tuple[Statement, ...]]


@lru_cache(maxsize=512)
def parse_template(source: str, delimiters: Delimiters) -> ParsedTemplate:
    parser = _Parser(source, delimiters)
    body, stop = parser.block(depth=0)
    if stop:
        raise TemplateError(stop.start, f"this {stop.tokens[0].text} closes nothing")
    return ParsedTemplate(body, parser.defines)


class _Parser:
    def __init__(self, source: str, delimiters: Delimiters) -> None:
        self._items = lex(source, delimiters)
        self.defines: dict[str, tuple[Statement, ...]] = {}

    def block(self, depth: int) -> tuple[tuple[Statement, ...], RawAction | None]:
        """Read up to an `else` or `end`, and return that too."""
        body: list[Statement] = []
        for item in self._items:
            if isinstance(item, RawText):
                body.append(item)
                continue
            if not item.tokens:
                raise TemplateError(item.start, "an action is empty")
            if depth > limits.NESTING:
                raise TemplateError(item.start, "it is nested too deeply")
            keyword = item.tokens[0].text
            if keyword in ("else", "end"):
                return tuple(body), item
            if keyword in ("if", "with", "range"):
                body.append(self._choice(item, depth))
            elif keyword in ("break", "continue"):
                body.append(Jump(keyword))
            else:
                if keyword in ("define", "block") and len(item.tokens) > 1:
                    quoted_name = item.tokens[1].text
                    defined, _ = self._closed_block(item, depth)
                    self.defines[quoted_name[1:-1]] = defined
                if keyword != "define":
                    body.append(Output(item.start, item.end, _pipeline(item.tokens, item.start)))
        return tuple(body), None

    def _closed_block(self, opener: RawAction, depth: int) -> tuple[tuple[Statement, ...], RawAction]:
        body, stop = self.block(depth + 1)
        if not stop:
            raise TemplateError(opener.start, f"this {opener.tokens[0].text} has no end")
        return body, stop

    def _choice(self, opener: RawAction, depth: int) -> Choice:
        arms = []
        tokens = opener.tokens
        while True:
            body, stop = self._closed_block(opener, depth)
            keyword = tokens[0].text if tokens else "else"
            condition = _pipeline(tokens[1:], opener.start) if tokens else None
            arms.append(Arm(keyword, condition, body, start=opener.start, end=stop.start))
            if stop.tokens[0].text == "end":
                return Choice(tuple(arms))
            opener = stop
            tokens = stop.tokens[1:]  # What follows the `else`.


def _pipeline(tokens: tuple[Token, ...], start: int) -> Pipeline:
    sign = _assignment_sign(tokens)
    pipeline, at = _commands(tokens, 0 if sign is None else sign + 1, start, depth=0)
    if at < len(tokens):
        raise TemplateError(start, "a ) closes nothing")
    if sign is None:
        return pipeline
    variables = tuple(token.text for token in tokens[:sign:2])  # Every other token is a comma.
    return Pipeline(pipeline.commands, variables, declares=tokens[sign].text == ":=")


def _assignment_sign(tokens: tuple[Token, ...]) -> int | None:
    """Its index in `$a := ...` or `$a, $b := ...`."""
    for index in (1, 3):
        if index < len(tokens) and tokens[index].text in (":=", "="):
            return index
    return None


def _commands(tokens: tuple[Token, ...], at: int, start: int, depth: int) -> tuple[Pipeline, int]:
    if depth > limits.NESTING:
        raise TemplateError(start, "it is nested too deeply")
    commands: list[list[Token | Subexpression]] = [[]]
    while at < len(tokens) and tokens[at].text != ")":
        token = tokens[at]
        at += 1
        if token.text == "|":
            commands.append([])
        elif token.text == "(":
            inner, at = _commands(tokens, at, start, depth + 1)
            if at == len(tokens):
                raise TemplateError(start, "a ( is not closed")
            at += 1
            fields = _attached_fields(tokens, at)
            commands[-1].append(Subexpression(inner, fields))
            if fields:
                at += 1
        elif token.kind is TokenKind.SYMBOL:
            raise TemplateError(start, f"unexpected {token.text!r} in an action")
        elif token.kind is TokenKind.WORD and (fields := _attached_fields(tokens, at)):  # As in `inputs.version`.
            commands[-1].append(Subexpression(Pipeline(((token,),)), fields))
            at += 1
        else:
            commands[-1].append(token)
    if not all(commands):
        raise TemplateError(start, "a command is missing in an action")
    return Pipeline(tuple(map(tuple, commands))), at


def _attached_fields(tokens: tuple[Token, ...], at: int) -> tuple[str, ...]:
    if at == len(tokens):
        return ()
    before = tokens[at - 1]
    token = tokens[at]
    if token.kind is TokenKind.FIELD and token.start == before.start + len(before.text):
        return tuple(token.text.removeprefix(".").split("."))
    return ()
