"""Read a configuration file, or say on which line it is wrong and why."""

from __future__ import annotations

import dataclasses
import typing
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from updatebot.config.operator import Config
from updatebot.config.policy import POLICY_FILES, Policy
from updatebot.documents.file import File
from updatebot.documents.nodes import Node, scalars, to_strings
from updatebot.documents.text import Text
from updatebot.documents.tree import Tree
from updatebot.documents.yaml import parse_with_keys
from updatebot.errors import ConfigError, Unreadable
from updatebot.wording import nearest

T = TypeVar("T")
Where = Sequence[str | int]
Faults = Iterator[tuple[Where, str]]


def load_config(path: Path) -> Config:
    return _load(Config, str(path), read_file(path), _config_faults)


def load_policy(name: str, data: bytes, inherited: Sequence[Policy] = ()) -> Policy:
    return _load(Policy, name, data, lambda policy: _policy_faults(policy, inherited))


def policy_in(tree: Tree, inherited: Sequence[Policy]) -> Policy | None:
    """A repository's own policy, if it has one."""
    for name in POLICY_FILES:
        if (path := tree.locate("", name)) in tree.files:
            try:
                return load_policy(name, tree.read(str(path)), inherited)
            except Unreadable as error:
                raise ConfigError(str(error)) from None
        if name in tree.links:
            raise ConfigError(f"{name}:1: it is a link that leads out of the repository; put the file itself there")
    return None


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}; check the path") from None


def schema_of(model: type) -> dict[str, Any]:
    from pydantic.json_schema import GenerateJsonSchema

    class WithoutDefaults(GenerateJsonSchema):  # They are parsed values, not what one would write.
        def default_schema(self, schema: Any) -> Any:
            return self.generate_inner(schema["schema"])

    schema = _adapter(model).json_schema(schema_generator=WithoutDefaults)
    return {"$schema": WithoutDefaults.schema_dialect, **schema}


@cache
def _adapter(model: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(model)


def _load(model: type[T], name: str, data: bytes, faults_in: Callable[[T], Faults]) -> T:
    from pydantic import ValidationError

    try:
        file = File(name, data)
        documents, key_offsets = parse_with_keys(Text.of(file), "config")
    except Unreadable as error:
        raise ConfigError(str(error)) from None
    root, *others = [document for document in documents if document is not None] or [{}]
    if others:
        line = next((text.step("").line for text in scalars(others[0])), 1)
        raise ConfigError(f"{name}:{line}: there is a second document; remove the `---` above it")
    try:
        result: T = _adapter(typing.cast(type, model)).validate_python(_without_nulls(to_strings(root)))
        faults = list(faults_in(result))
    except ValidationError as error:
        faults = [(each["loc"], _explain(model, each)) for each in error.errors()]
    if faults:
        found = sorted((file.line_at(_offset(root, where, key_offsets)), cause) for where, cause in faults)
        raise ConfigError("\n".join(f"{name}:{line}: {cause}" for line, cause in found))
    return result


def _without_nulls(data: Any, keep: bool = False) -> Any:
    """A key with nothing after it is as good as absent, except that it still declares an environment."""
    if isinstance(data, dict):
        present: dict[str, Any] = {
            key: {} if value is None else value for key, value in data.items() if keep or value is not None
        }
        return {key: _without_nulls(value, key == "environments") for key, value in present.items()}
    return [_without_nulls(item) for item in data] if isinstance(data, list) else data


def _offset(node: Node, where: Where, key_offsets: dict[tuple[int, str], int]) -> int:
    offset = 0
    for part in where:
        if isinstance(node, dict) and isinstance(part, str) and part in node:
            offset, node = key_offsets.get((id(node), part), offset), node[part]
        elif isinstance(node, list) and isinstance(part, int) and part < len(node):
            node = node[part]
            offset = next((text.runs[0].offset for text in scalars(node) if text.runs), offset)
    return offset


def _explain(model: type, error: Any) -> str:
    where = error["loc"]
    if error["type"] == "unexpected_keyword_argument":
        key, valid = str(where[-1]), _keys_at(model, where[:-1])
        if f"{key}_env" in valid:
            return f"unknown key {key!r}: a secret is never written here; name it with {key}_env or {key}_file"
        return f"unknown key {key!r}; did you mean {nearest(key, valid)!r}?"
    plain = {"dataclass_type": "expected a map of keys", "dict_type": "expected a map", "tuple_type": "expected a list"}
    plain["missing"] = "this key is required"
    cause = plain.get(error["type"]) or error["msg"].removeprefix("Value error, ").replace(
        "Input should be", "expected"
    )
    return f"{'.'.join(map(str, where))}: {cause}" if where else cause


def _keys_at(model: Any, where: Where) -> list[str]:
    def sections(hint: Any) -> Iterator[Any]:
        yield from (
            [hint] if dataclasses.is_dataclass(hint) else (s for arg in typing.get_args(hint) for s in sections(arg))
        )

    parts = iter(where)
    for part in parts:
        hint = typing.get_type_hints(model)[str(part)]
        model = next(sections(hint))
        if typing.get_origin(hint) in (dict, tuple):
            next(parts)
    return [each.name for each in dataclasses.fields(model)]


def _config_faults(config: Config) -> Faults:
    policies: list[tuple[Where, Policy, list[Policy]]] = [(("policy",), config.policy, [])]
    for number, repository in enumerate(config.repositories):
        if repository.forge not in config.forges:
            yield ("repositories", number, "forge"), f"no forge is named {repository.forge!r}; add it under `forges`"
        if repository.policy:
            policies.append((("repositories", number, "policy"), repository.policy, [config.policy]))
    for at, policy, inherited in policies:
        yield from (((*at, *where), cause) for where, cause in _policy_faults(policy, inherited))
        for where, rule in [((), policy), *((("rules", i), rule) for i, rule in enumerate(policy.rules))]:
            if rule.channel and not (config.slack and rule.channel in config.slack.channels):
                yield (*at, *where, "channel"), f"no channel is named {rule.channel!r}; add it under `slack.channels`"


def _policy_faults(policy: Policy, inherited: Sequence[Policy]) -> Faults:
    environments = {name: each for layer in (*inherited, policy) for name, each in layer.environments.items()}
    for name, environment in policy.environments.items():
        trail, followed = [name], environment.follows
        while followed in environments and followed not in trail:
            trail.append(str(followed))
            followed = environments[str(followed)].follows
        if followed == name:
            yield ("environments", name, "follows"), f"{' follows '.join([*trail, name])}; break that circle"
        elif followed and len(trail) == 1:
            yield ("environments", name, "follows"), f"no environment is named {followed!r}; declare it too"
        elif environment.soak and not environment.follows:
            yield ("environments", name, "soak"), "`soak` needs `follows`"
