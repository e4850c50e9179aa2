"""A repository's `.updatebot.yaml`, which is also the operator's `policy`."""

from dataclasses import dataclass, field, fields
from datetime import timedelta
from typing import Annotated, Any, Literal

from updatebot.config.fields import (
    Branch,
    Count,
    Crons,
    Duration,
    FormatVersion,
    Parsed,
    Paths,
    Patterns,
    Section,
    Strings,
    Template,
    Versions,
    VersionText,
    Zone,
)
from updatebot.versions import LEVELS, Level

POLICY_FILES = (".updatebot.yaml", ".updatebot.yml")


def _levels(value: Any) -> tuple[str, ...]:
    listed = value if isinstance(value, list) else [value]
    if not all(level in LEVELS for level in listed):
        raise ValueError("expected patch, minor or major, or a list of them")
    return tuple(listed)


def _or_none(*choices: str) -> Parsed:
    """One of these, or `none` to undo an earlier rule."""

    def parse(value: Any) -> str:
        if value not in (*choices, "none", "false", "off"):
            raise ValueError(f"expected {', '.join(choices)} or none")
        return str(value) if value in choices else "none"

    return Parsed(parse, enum=[*choices, "none", False])


_LEVEL = {"enum": list(LEVELS)}
Levels = Annotated[tuple[str, ...], Parsed(_levels, anyOf=[_LEVEL, {"type": "array", "items": _LEVEL}])]
Automerge = Annotated[Level | Literal["none"], _or_none(*LEVELS)]
Step = Annotated[Literal["minor", "major", "none"], _or_none("minor", "major")]
ChartBump = Annotated[Level | Literal["same", "none"], _or_none(*LEVELS, "same")]


@dataclass(frozen=True)
class Settings(Section):
    """What a rule can set. A key that is left out keeps what earlier rules gave it."""

    ignore: bool | None = None
    level: Level | None = None
    allowed: Versions | None = None
    one_at_a_time: Step | None = None
    prereleases: bool | None = None
    min_age: Duration | None = None
    windows: Crons | None = None
    timezone: Zone | None = None
    approval: bool | None = None
    range_strategy: Literal["move", "widen", "pin"] | None = None
    pin_digest: bool | None = None
    bump_chart_version: ChartBump | None = None
    separate_patches: bool | None = None
    group: str | None = None
    labels: Strings | None = None
    add_labels: Strings | None = None
    reviewers: Strings | None = None
    assignees: Strings | None = None
    codeowners: bool | None = None
    draft: bool | None = None
    title: Template | None = None
    commit_message: Template | None = None
    automerge: Automerge | None = None
    automerge_without_checks: bool | None = None
    changelog: str | None = None
    kubernetes_version: VersionText | None = None
    channel: str | None = None


SETTINGS = tuple(each.name for each in fields(Settings))


@dataclass(frozen=True)
class Match(Section):
    """Every key that is given must match; within a key, any of the patterns."""

    chart: Strings = ()
    registry: Strings = ()
    package: Patterns = ()
    path: Paths = ()
    file: Patterns = ()
    kind: Strings = ()
    environment: Strings = ()
    current: Versions | None = None
    level: Levels = ()


@dataclass(frozen=True)
class Rule(Settings):
    """Settings for the pins that match. `name` is what a held pin calls it."""

    match: Match = field(default_factory=Match)
    name: str | None = None
    may_match_nothing: bool = False


@dataclass(frozen=True)
class Environment(Section):
    """The uses with one of `names`, or whose files match `paths`; with neither, those of its own name."""

    names: Strings = ()
    paths: Paths = ()
    follows: str | None = None
    soak: Duration = timedelta(0)
    repository: str | None = None


@dataclass(frozen=True)
class Policy(Settings):
    """A repository's policy. Settings at this level apply to every pin."""

    version: FormatVersion = 1
    ignore_paths: Paths = ()
    environments: dict[str, Environment] = field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    max_open: Count | None = None
    max_new: Count | None = None
    base_branch: Branch | None = None
    dashboard: bool | None = None
