"""Read a configuration file, or say on which line it is wrong and why."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from updatebot.config.faults import Fault, config_faults, policy_faults, validation_faults
from updatebot.config.fields import ConfigModel
from updatebot.config.operator import Config
from updatebot.config.policy import POLICY_FILES, Policy
from updatebot.support.data import KeyPath
from updatebot.support.errors import ConfigError, Unreadable
from updatebot.text.file import File
from updatebot.text.keys import spans_of
from updatebot.text.nodes import Node, scalars, to_strings
from updatebot.text.traced import Text
from updatebot.text.tree import Tree
from updatebot.text.yaml import parse
from updatebot.text.yaml_builder import Mode

Model = TypeVar("Model", bound=ConfigModel)


class WrongLine(NamedTuple):
    number: int
    cause: str


class NamedPolicy(NamedTuple):
    file: str
    policy: Policy


class InvalidFile(ConfigError):
    """`lines` has all that is wrong with it, from the top."""

    def __init__(self, name: str, lines: Iterable[WrongLine]) -> None:
        self.lines = sorted(lines)
        super().__init__("\n".join(f"{name}:{line.number}: {line.cause}" for line in self.lines))


def load_config(path: Path) -> Config:
    return _load(Config, str(path), read_file(path), config_faults)


def load_policy(name: str, data: bytes, inherited: Sequence[Policy] = ()) -> Policy:
    return _load(Policy, name, data, lambda policy: policy_faults(policy, inherited))


def policy_in(tree: Tree, inherited: Sequence[Policy]) -> NamedPolicy | None:
    """A repository's own policy, if it has one."""
    for name in POLICY_FILES:
        path = tree.locate("", name)
        if path is not None and path in tree.files:
            try:
                return NamedPolicy(name, load_policy(name, tree.read(path), inherited))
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


def _load(model: type[Model], name: str, data: bytes, faults_in: Callable[[Model], Iterable[Fault]]) -> Model:
    try:
        documents = parse(Text.of(File(name, data)), Mode.CONFIG)
    except Unreadable as error:
        raise InvalidFile(error.file, [WrongLine(error.line, error.cause)]) from None
    root = _only_document(name, documents)
    try:
        loaded = model.model_validate(_without_nulls(to_strings(root)))
        faults = list(faults_in(loaded))
    except ValidationError as error:
        faults = validation_faults(model, error)
    if faults:
        raise InvalidFile(name, [WrongLine(_line_of(root, fault.path), fault.cause) for fault in faults])
    return loaded


def _line_of(node: Node, path: KeyPath) -> int:
    """The line of a path, or of as much of it as exists."""
    line = 1
    for part in path:
        if isinstance(node, dict) and isinstance(part, str) and part in node:
            key = next(key for key in node if key == part)
            line = next((span.line for span in spans_of(key)), line)
            node = node[part]
        elif isinstance(node, list) and isinstance(part, int) and part < len(node):
            node = node[part]
            line = next((text.where().line for text in scalars(node) if text.runs), line)
    return line


def _only_document(name: str, documents: Sequence[Node]) -> Node:
    written = [document for document in documents if document is not None]
    if len(written) > 1:
        line = next((text.where().line for text in scalars(written[1])), 1)
        raise InvalidFile(name, [WrongLine(line, "there is a second document; remove the `---` above it")])
    return written[0] if written else {}


def _without_nulls(data: Any, *, declares_names: bool = False) -> Any:
    """A key with nothing after it is as good as absent, except that it still declares an environment."""
    if isinstance(data, list):
        return [_without_nulls(item) for item in data]
    if not isinstance(data, dict):
        return data
    present = {}
    for key, value in data.items():
        if value is not None:
            present[key] = _without_nulls(value, declares_names=key == "environments")
        elif declares_names:
            present[key] = {}
    return present
