"""What differs between two renders of one chart with the same values, such as a generated password."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from updatebot.helm.fields import Field, FieldPath, RenderedId, items_by_step
from updatebot.helm.manifest import Manifest, Objects
from updatebot.helm.names import ACTION
from updatebot.support.data import shared_length

RANDOM = "(differs with every render)"
RANDOM_NAME = "(random)"

# Every function of Helm's whose result can change. `keys` and `values` come in no order.
_RANDOM_FUNCTION = re.compile(
    r"(?<![\w.$\"/-])(rand[A-Z]\w*|gen[A-Z]\w*|uuidv4|now|ago|shuffle|bcrypt|htpasswd|encryptAES|keys|values)\b"
)


def may_be_random(template: str) -> bool:
    return any(map(_RANDOM_FUNCTION.search, ACTION.findall(template)))


class Randomness:
    def __init__(self, first: Manifest | None = None, second: Manifest | None = None) -> None:
        self._names: list[tuple[RenderedId, int]] = []  # The start of each random name, and its length.
        self._starts: dict[tuple[RenderedId, FieldPath], set[str]] = defaultdict(set)  # Of the random lines there.
        if first and second:
            self._learn(first.less(second), second.less(first))

    def __bool__(self) -> bool:
        return bool(self._names or self._starts)

    def _learn(self, first: Manifest, second: Manifest) -> None:
        in_second = second.objects
        for one, other in zip(first.objects, in_second, strict=False):
            if one not in in_second and one.kind == other.kind:
                self._names.append((one._replace(name=_common_start(one.name, other.name)), len(one.name)))
        ones, others = self.renamed(first.fields), self.renamed(second.fields)
        counterparts = defaultdict(list)
        for field in others - ones:
            counterparts[field.place].append(field.text)
        for field in ones - others:
            starts = (_common_start(field.text, text) for text in counterparts[field.place])
            self._starts[field.place].add(max(starts, key=len, default=""))

    def covers(self, field: Field) -> bool:
        return field.text.startswith(tuple(self._starts.get(field.place, ())))

    def renamed(self, fields: Iterable[Field]) -> frozenset[Field]:
        """An object with a random name has the same one in every render."""
        if not self._names:
            return frozenset(fields)
        return frozenset(field._replace(owner=self._steady_id(field.owner)) for field in fields)

    def _steady_id(self, owner: RenderedId) -> RenderedId:
        for start, length in self._names:
            if owner.kind == start.kind and owner.name.startswith(start.name) and len(owner.name) == length:
                return owner._replace(name=f"{start.name}{RANDOM_NAME}")
        return owner

    def steady(self, objects: Objects) -> Objects:
        """With the same words in place of all that is random."""
        renamed = {self._steady_id(owner): item for owner, item in objects.items()}
        affected = {owner for owner, _ in self._starts}
        return {owner: self._steady(item, owner, ()) if owner in affected else item for owner, item in renamed.items()}

    def _steady(self, node: Any, owner: RenderedId, path: FieldPath) -> Any:
        if isinstance(node, dict):
            return {key: self._steady(child, owner, (*path, key)) for key, child in node.items()}
        if isinstance(node, list):
            return [self._steady(child, owner, (*path, step)) for step, child in items_by_step(node)]
        if (owner, path) not in self._starts:
            return node
        if owner.kind == "Secret":  # Its lines may be encoded.
            return RANDOM
        lines = str(node).split("\n")
        steady = [RANDOM if self.covers(Field(owner, path, line.strip())) else line for line in lines]
        return node if steady == lines else "\n".join(steady)


def _common_start(one: str, other: str) -> str:
    """Up to the last separator, as the first random characters may agree by chance."""
    return re.sub(r"[A-Za-z0-9+/]*$", "", one[: shared_length(one[:200], other)])
