"""Spell a value in another form, from the scalars as they are written."""

from __future__ import annotations

import json
import re
from typing import Any

from updatebot.edit.layout import CannotEdit, Written
from updatebot.model.repairs import Reshape
from updatebot.text.nodes import typed
from updatebot.text.traced import Text

INDENT = "  "


class _Scalar(str):
    """Its value, with its text in the file."""

    source: str


def key_text(name: str | int, *, quoted: bool = False) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_][\w./-]*", str(name)) and name != "null"
    is_a_string = isinstance(typed(Text(str(name), plain=True), old_booleans=True), str)
    return str(name) if is_plain and is_a_string and not quoted else json.dumps(str(name), ensure_ascii=False)


def tree_of(text: str, node: Written, reshape: Reshape) -> Any:
    if reshape in (Reshape.TO_STRING, Reshape.FROM_STRING):
        value = typed(Text(node.value, plain=not node.style), old_booleans=True)
        return _scalar(node.value, json.dumps(_reshaped(value, reshape)))
    return _reshaped(_tree(text, node), reshape)


def _reshaped(value: Any, reshape: Reshape) -> Any:
    try:
        return reshape.of(value)
    except ValueError:
        raise CannotEdit("the value is written there in another form") from None


def _tree(text: str, node: Written) -> Any:
    if node.kind == "map":
        return {_tree(text, each.key): _tree(text, each.value) for each in node.entries}
    if node.kind == "list":
        return [_tree(text, each) for each in node.items]
    source = text[node.start : node.end]
    if "\n" in source and "{{" in source:
        raise CannotEdit("a text with template actions would have to be written anew")
    return _scalar(node.value, json.dumps(node.value, ensure_ascii=False) if "\n" in source else source)


def _scalar(value: str, source: str) -> _Scalar:
    scalar = _Scalar(value)
    scalar.source = source or "null"
    return scalar


def _key(key: str, *, quoted: bool) -> str:
    return key.source if isinstance(key, _Scalar) else key_text(key, quoted=quoted)


def in_flow(tree: Any, *, quoted: bool) -> str:
    if isinstance(tree, dict):
        entries = (f"{_key(key, quoted=quoted)}: {in_flow(child, quoted=quoted)}" for key, child in tree.items())
        return f"{{{', '.join(entries)}}}"
    if isinstance(tree, list):
        return f"[{', '.join(in_flow(item, quoted=quoted) for item in tree)}]"
    ends_the_flow = re.search(r"[,\[\]{}]", tree) and not tree.source.startswith(("'", '"'))
    return json.dumps(tree, ensure_ascii=False) if ends_the_flow else str(tree.source)


def in_block(tree: Any) -> list[str]:
    """The lines of a map or a list, without indentation."""
    lines = []
    for key, child in tree.items() if isinstance(tree, dict) else ((None, item) for item in tree):
        if isinstance(child, str) or not child:
            text = child.source if isinstance(child, _Scalar) else json.dumps(child)
            lines.append(f"- {text}" if key is None else f"{_key(key, quoted=False)}: {text}")
        elif key is None:
            first, *rest = in_block(child)
            lines += [f"- {first}", *(INDENT + line for line in rest)]
        else:
            lines += [f"{_key(key, quoted=False)}:", *(INDENT + line for line in in_block(child))]
    return lines
