"""A repository's `.updatebot.yaml`, which is also the operator's `policy`."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, WithJsonSchema

from updatebot.config.fields import (
    ApiVersions,
    BranchName,
    ConfigModel,
    Count,
    Crons,
    Duration,
    FormatVersion,
    Names,
    Paths,
    Patterns,
    RegistryUrl,
    Strings,
    Template,
    Versions,
    VersionText,
    Zone,
    one_or_many,
)
from updatebot.model.findings import ACCEPTABLE_CODES
from updatebot.model.packages import PIN_TYPES, PinType
from updatebot.support.patterns import regex_in
from updatebot.support.wording import nearest
from updatebot.versioning.tags.patterns import fault_of
from updatebot.versioning.version import LEVELS, UPDATE_LEVELS, Level, UpdateLevel

POLICY_FILES = (".updatebot.yaml", ".updatebot.yml")
DEFAULT_TITLE = "Update {chart} to {version}"


def _some_of(*choices: str) -> PlainValidator:
    def parse(value: Any) -> tuple[str, ...]:
        listed = one_or_many(value)
        if not all(each in choices for each in listed):
            raise ValueError(f"expected {', '.join(choices[:-1])} or {choices[-1]}, or a list of them")
        return listed

    return PlainValidator(parse)


def _some_of_schema(*choices: str) -> WithJsonSchema:
    one = {"enum": list(choices)}
    return WithJsonSchema({"anyOf": [one, {"type": "array", "items": one}]})


def _tag_pattern(value: Any) -> str:
    """An empty one undoes an earlier rule."""
    if not isinstance(value, str):
        raise ValueError("expected a regular expression")
    pattern = regex_in(value) or value
    if pattern and (fault := fault_of(pattern)):
        raise ValueError(fault)
    return pattern


def _codes(value: Any) -> tuple[str, ...]:
    listed = one_or_many(value)
    for code in listed:
        if code not in ACCEPTABLE_CODES:
            raise ValueError(f"expected the code of a finding, such as {nearest(str(code), ACCEPTABLE_CODES)}")
    return listed


def _or_none(*choices: str) -> PlainValidator:
    """One of these, or `none` to undo an earlier rule."""

    def parse(value: Any) -> str:
        if value in choices:
            return str(value)
        if value in ("none", "false", "off"):
            return "none"
        raise ValueError(f"expected {', '.join(choices)} or none")

    return PlainValidator(parse)


def _or_none_schema(*choices: str) -> WithJsonSchema:
    """An editor reads `false` and `off` as a boolean."""
    return WithJsonSchema({"enum": [*choices, "none", False]})


Levels = Annotated[tuple[str, ...], _some_of(*UPDATE_LEVELS), _some_of_schema(*UPDATE_LEVELS)]
Types = Annotated[tuple[PinType, ...], _some_of(*PIN_TYPES), _some_of_schema(*PIN_TYPES)]
Codes = Annotated[tuple[str, ...], PlainValidator(_codes), _some_of_schema(*ACCEPTABLE_CODES)]
TagPattern = Annotated[str, PlainValidator(_tag_pattern), WithJsonSchema({"type": "string"})]
Automerge = Annotated[UpdateLevel | Literal["none"], _or_none(*UPDATE_LEVELS), _or_none_schema(*UPDATE_LEVELS)]
OneAtATime = Annotated[Literal["minor", "major", "none"], _or_none("minor", "major"), _or_none_schema("minor", "major")]
ChartBump = Annotated[Level | Literal["same", "none"], _or_none(*LEVELS, "same"), _or_none_schema(*LEVELS, "same")]


class Settings(ConfigModel):
    """What a rule can set. A key that is left out keeps what earlier rules gave it."""

    ignore: bool | None = None
    level: Level | None = None
    allowed: Versions | None = None
    tag_pattern: TagPattern | None = None
    one_at_a_time: OneAtATime | None = None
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
    api_versions: ApiVersions | None = None
    accept: Codes | None = None
    repair: bool | None = None
    channel: str | None = None


SETTINGS = tuple(Settings.model_fields)


class Match(ConfigModel):
    """Every key that is given must match; within a key, any of the patterns."""

    type: Types = ()
    chart: Names = ()
    registry: Names = ()
    package: Patterns = ()
    path: Paths = ()
    file: Patterns = ()
    kind: Names = ()
    environment: Names = ()
    current: Versions | None = None
    level: Levels = ()


class Rule(Settings):
    """Settings for the pins that match. `name` is what a held pin calls it."""

    match: Match = Field(default_factory=Match)
    name: str | None = None
    may_match_nothing: bool = False


class Environment(ConfigModel):
    """The uses with one of `names`, or whose files match `paths`; with neither, those of its own name."""

    names: Names = ()
    paths: Paths = ()
    follows: str | None = None
    soak: Duration = timedelta(0)
    repository: str | None = None


class Policy(Settings):
    """A repository's policy. Settings at this level apply to every pin."""

    version: FormatVersion = 1
    types: Types | None = None
    ignore_paths: Paths = ()
    sources: dict[str, RegistryUrl] = Field(default_factory=dict)
    environments: dict[str, Environment] = Field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    max_open: Count | None = None
    max_new: Count | None = None
    base_branch: BranchName | None = None
    dashboard: bool | None = None
    review_pull_requests: bool | None = None
