"""Build a tree from a Go template's actions."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple, TypeAlias

from updatebot import limits
from updatebot.documents.gotemplate.lexer import Action, Literal, TemplateError, Token, lex


class Group(NamedTuple):
    """A pipeline in parentheses, and the fields taken from its result."""

    pipeline: Pipeline
    fields: tuple[str, ...]


class Pipeline(NamedTuple):
    commands: tuple[tuple[Token | Group, ...], ...]
    variables: tuple[str, ...] = ()
    declares: bool = False


class Output(NamedTuple):
    start: int
    end: int
    pipeline: Pipeline


class Branch(NamedTuple):
    """One arm of an `if`, `with` or `range`. A plain `else` has no condition."""

    keyword: str
    condition: Pipeline | None
    body: tuple[Statement, ...]
    start: int
    end: int


class Choice(NamedTuple):
    branches: tuple[Branch, ...]


class Jump(NamedTuple):
    keyword: str


Statement: TypeAlias = Literal | Output | Choice | Jump


class Template(NamedTuple):
    body: tuple[Statement, ...]
    defines: dict[str, tuple[Statement, ...]]


@lru_cache(maxsize=512)
def parse_template(source: str, left: str, right: str) -> Template:
    parser = _Parser(source, left, right)
    body, stop = parser.block(0)
    if stop:
        raise TemplateError(stop.start, f"this {stop.tokens[0].text} closes nothing")
    return Template(body, parser.defines)


class _Parser:
    def __init__(self, source: str, left: str, right: str) -> None:
        self._items = lex(source, left, right)
        self.defines: dict[str, tuple[Statement, ...]] = {}

    def block(self, depth: int) -> tuple[tuple[Statement, ...], Action | None]:
        """Read up to an `else` or `end`, and return that too."""
        body: list[Statement] = []
        for item in self._items:
            if isinstance(item, Literal):
                body.append(item)
                continue
            if not item.tokens or depth > limits.NESTING:
                raise TemplateError(item.start, "it is nested too deeply" if item.tokens else "an action is empty")
            keyword = item.tokens[0].text
            if keyword in ("else", "end"):
                return tuple(body), item
            if keyword in ("if", "with", "range"):
                body.append(self._choice(item, depth))
            elif keyword in ("break", "continue"):
                body.append(Jump(keyword))
            else:
                if keyword in ("define", "block") and len(item.tokens) > 1:
                    self.defines[item.tokens[1].text[1:-1]] = self._closed_block(item, depth)[0]
                if keyword != "define":
                    body.append(Output(item.start, item.end, _pipeline(item.tokens, item.start)))
        return tuple(body), None

    def _closed_block(self, opener: Action, depth: int) -> tuple[tuple[Statement, ...], Action]:
        body, stop = self.block(depth + 1)
        if not stop:
            raise TemplateError(opener.start, f"this {opener.tokens[0].text} has no end")
        return body, stop

    def _choice(self, opener: Action, depth: int) -> Choice:
        branches, tokens = [], opener.tokens
        while True:
            body, stop = self._closed_block(opener, depth)
            condition = _pipeline(tokens[1:], opener.start) if tokens else None
            branches.append(Branch(tokens[0].text if tokens else "else", condition, body, opener.start, stop.start))
            if stop.tokens[0].text == "end":
                return Choice(tuple(branches))
            opener, tokens = stop, stop.tokens[1:]


def _pipeline(tokens: tuple[Token, ...], start: int) -> Pipeline:
    assigns = next((i for i in (1, 3) if i < len(tokens) and tokens[i].text in (":=", "=")), -1)
    pipeline, at = _commands(tokens, assigns + 1, start, 0)
    if at < len(tokens):
        raise TemplateError(start, "a ) closes nothing")
    if assigns < 0:
        return pipeline
    return Pipeline(pipeline.commands, tuple(token.text for token in tokens[:assigns:2]), tokens[assigns].text == ":=")


def _commands(tokens: tuple[Token, ...], at: int, start: int, depth: int) -> tuple[Pipeline, int]:
    if depth > limits.NESTING:
        raise TemplateError(start, "it is nested too deeply")
    commands: list[list[Token | Group]] = [[]]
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
            commands[-1].append(Group(inner, fields := _attached_fields(tokens, at)))
            at += bool(fields)
        elif token.kind == "symbol":
            raise TemplateError(start, f"unexpected {token.text!r} in an action")
        elif token.kind == "word" and (fields := _attached_fields(tokens, at)):  # As in `inputs.version`.
            commands[-1].append(Group(Pipeline(((token,),)), fields))
            at += 1
        else:
            commands[-1].append(token)
    if not all(commands):
        raise TemplateError(start, "a command is missing in an action")
    return Pipeline(tuple(map(tuple, commands))), at


def _attached_fields(tokens: tuple[Token, ...], at: int) -> tuple[str, ...]:
    before = tokens[at - 1]
    if at < len(tokens) and tokens[at].kind == "field" and tokens[at].start == before.start + len(before.text):
        return tuple(tokens[at].text[1:].split("."))
    return ()
