"""The APIs that a cluster has beyond Kubernetes' own, as far as its repository shows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

API_VERSION = r"([a-z0-9][a-z0-9.-]*/)?v\d\w*(/[A-Za-z]\w*)?"  # As helm takes one: with or without a kind.


class GroupKind(NamedTuple):
    group: str
    kind: str


class RepositoryApis(NamedTuple):
    names: frozenset[str] = frozenset()  # Each GROUP/VERSION and GROUP/VERSION/KIND.
    crds: Mapping[GroupKind, Any] = {}
