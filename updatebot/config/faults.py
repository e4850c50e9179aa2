"""What is wrong with a configuration: pydantic's errors in our words, and references to names that do not exist."""

from __future__ import annotations

import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from updatebot.config.fields import ConfigModel
from updatebot.config.operator import Config
from updatebot.config.policy import Environment, Policy, Settings
from updatebot.support.data import KeyPath
from updatebot.support.wording import nearest

_CAUSES = {
    "model_type": "expected a map of keys",
    "dict_type": "expected a map",
    "tuple_type": "expected a list",
    "missing": "this key is required",
}


class Fault(NamedTuple):
    path: KeyPath
    cause: str


def validation_faults(model: type[ConfigModel], error: ValidationError) -> list[Fault]:
    return [Fault(each["loc"], _cause(model, each)) for each in error.errors()]


def _cause(model: type[ConfigModel], error: ErrorDetails) -> str:
    path = error["loc"]
    if error["type"] == "extra_forbidden":
        *parent, key = path
        return _unknown_key(str(key), _keys_at(model, parent))
    message = error["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    cause = _CAUSES.get(error["type"], message)
    if not path:
        return cause
    return f"{'.'.join(map(str, path))}: {cause}"


def _unknown_key(key: str, known: Sequence[str]) -> str:
    if f"{key}_env" in known:
        return f"unknown key {key!r}: a secret is never written here; name it with {key}_env or {key}_file"
    return f"unknown key {key!r}; did you mean {nearest(key, known)!r}?"


def _keys_at(model: type[ConfigModel], path: Sequence[str | int]) -> list[str]:
    """The keys of the model that `path` leads to."""
    parts = iter(path)
    for key in parts:
        annotation = model.model_fields[str(key)].annotation
        if typing.get_origin(annotation) in (dict, tuple):
            next(parts)  # The name or the index of one entry.
        types = typing.get_args(annotation) or (annotation,)
        model = next(each for each in types if isinstance(each, type) and issubclass(each, ConfigModel))
    return list(model.model_fields)


def config_faults(config: Config) -> Iterator[Fault]:
    yield from policy_faults(config.policy, inherited=(), at=("policy",))
    yield from _channel_faults(config, config.policy, at=("policy",))
    for index, repository in enumerate(config.repositories):
        if repository.forge not in config.forges:
            cause = f"no forge is named {repository.forge!r}; add it under `forges`"
            yield Fault(("repositories", index, "forge"), cause)
        if repository.policy:
            at = ("repositories", index, "policy")
            yield from policy_faults(repository.policy, inherited=[config.policy], at=at)
            yield from _channel_faults(config, repository.policy, at=at)


def _channel_faults(config: Config, policy: Policy, at: KeyPath) -> Iterator[Fault]:
    channels = config.slack.channels if config.slack else {}
    settings_at: dict[KeyPath, Settings] = {at: policy}
    for index, rule in enumerate(policy.rules):
        settings_at[*at, "rules", index] = rule
    for path, settings in settings_at.items():
        if settings.channel and settings.channel not in channels:
            yield Fault((*path, "channel"), f"no channel is named {settings.channel!r}; add it under `slack.channels`")


def policy_faults(policy: Policy, inherited: Sequence[Policy], at: KeyPath = ()) -> Iterator[Fault]:
    environments = {name: each for layer in (*inherited, policy) for name, each in layer.environments.items()}
    for name, environment in policy.environments.items():
        path = (*at, "environments", name)
        if circle := _circle_through(name, environments):
            yield Fault((*path, "follows"), f"{' follows '.join(circle)}; break that circle")
        elif environment.follows and environment.follows not in environments:
            yield Fault((*path, "follows"), f"no environment is named {environment.follows!r}; declare it too")
        elif environment.soak and not environment.follows:
            yield Fault((*path, "soak"), "`soak` needs `follows`")


def _circle_through(name: str, environments: Mapping[str, Environment]) -> list[str]:
    """The way along `follows` from this environment back to itself. Empty if there is none."""
    trail = [name]
    followed = environments[name].follows
    while followed is not None and followed in environments and followed not in trail:
        trail.append(followed)
        followed = environments[followed].follows
    return [*trail, name] if followed == name else []
