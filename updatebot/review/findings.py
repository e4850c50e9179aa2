"""What a review has to say. All texts here are finished Markdown."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from updatebot.model import Location, Release, Use, Values

Weight = Literal["breaks", "look", "info", "unchecked"]


class Remark(NamedTuple):
    """`breaks` and `look` are findings. `info` is none, and `unchecked` names a check that could not run."""

    weight: Weight
    text: str


class Note(NamedTuple):
    """Someone else's words on a version, as they wrote them."""

    version: str
    text: str
    source: str
    url: str
    is_upgrade_note: bool = False


class Deployment(NamedTuple):
    """Uses that give a chart the same values, so that one check serves them all."""

    use: Use
    environments: tuple[str, ...]
    values: Values
    old_values: Values
    kubernetes_version: str | None


@dataclass
class Upgrade:
    """One chart going from one version to another, and what the review learns about that."""

    location: Location
    old: str
    new: str
    deployments: list[Deployment]
    changelog: str | None = None
    old_release: Release | None = None
    new_release: Release | None = None
    remarks: dict[Remark, list[str]] = field(default_factory=dict)  # With the environments that each holds for.
    notes: list[Note] = field(default_factory=list)
    app_notes: list[Note] = field(default_factory=list)
    looked_in: list[str] = field(default_factory=list)
    diffs: dict[str, list[str]] = field(default_factory=dict)  # With the environments that have each.
    lacks: set[str] = field(default_factory=set)
    retry: bool = False

    def remark(self, remarks: Iterable[Remark], environments: Iterable[str] = ()) -> None:
        for remark in remarks:
            self.remarks[remark] = sorted({*self.remarks.get(remark, ()), *environments})
