"""The words that all stages share."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from updatebot.versions import LEVELS, Level, Reading, Version, raised

BRANCH_PREFIX = "updatebot/"
LACKS_HELM, LACKS_NOTES = "helm", "notes"  # What a review can lack for the time being. Markers store these words.

Status = Literal["found", "outdated", "current", "held", "skipped", "failed"]
Verdict = Literal["breaks", "look", "clear"]


def fingerprint(*parts: object) -> str:
    """A short hash of JSON-like data. Branch names and markers store it, so it must never change."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


class Span(NamedTuple):
    """A stretch of a file, in characters after the byte order mark."""

    file: str
    start: int
    end: int
    line: int


class Step(NamedTuple):
    """One link of the chain from a release to its version text."""

    file: str
    line: int
    what: str

    @property
    def deploys(self) -> bool:
        """Whether this file brings the release to an environment, and does not just supply a value."""
        return self.what.startswith("deployed")


class Problem(NamedTuple):
    file: str
    line: int
    message: str


class Skip(NamedTuple):
    """Why a version is not ours to move. `uncertain` means that we could not tell, not that we know."""

    reason: str
    uncertain: bool = False


@dataclass(frozen=True, slots=True)
class Location:
    """Where a chart is published. Flux itself is listed in an operator artifact or in its releases."""

    registry: str
    chart: str
    kind: Literal["index", "oci", "flux-artifact", "flux-releases"]
    plain_http: bool = field(default=False, compare=False)
    query: str = field(default="", repr=False)  # Often a signature, so it is never shown.

    def __str__(self) -> str:
        return f"{self.registry}/{self.chart}"

    @property
    def is_chart(self) -> bool:
        return self.kind in ("index", "oci")

    @property
    def package(self) -> str:
        """A chart in an index is known by its name, and one in a registry by its whole address."""
        return str(self).removeprefix("oci://") if self.kind == "oci" else self.chart


class Values(NamedTuple):
    """What a repository sets for a release, and what of that we could not read."""

    data: Mapping[str, Any]
    gaps: tuple[str, ...] = ()


def no_values() -> Values:
    return Values({})


class Lock(NamedTuple):
    """The entry of a lock file that decides which version a use gets."""

    format: Literal["helm", "helmfile"]
    span: Span
    version: str


class Parent(NamedTuple):
    """The chart that has a pin among its dependencies. It has no `version` if that cannot be edited."""

    span: Span
    version: Version | None
    wanted_by: tuple[tuple[str, str], ...] = ()  # The files that depend on this chart, with the range that each takes.


@dataclass(frozen=True, slots=True)
class Use:
    """One release, in one environment, that a version reaches."""

    kind: str
    chart: str
    location: Location | None = None
    reading: Reading = field(default_factory=Reading)
    release: str = ""
    namespace: str = ""
    environment: str = ""
    aliases: tuple[str, ...] = ()  # What a policy can call its environment too: its cluster's folder, its overlays.
    instance: str = ""  # The Argo CD Application, as one template makes many that differ in nothing else.
    chain: tuple[Step, ...] = ()
    lock: Lock | None = None
    parent: Parent | None = None
    skip: Skip | None = None
    dormant: bool = False  # An overridden base or default, or a branch that no environment takes.
    provides: tuple[str, ...] = ()  # The names by which other uses can wait for this one.
    needs: tuple[str, ...] = ()
    reconcile: tuple[tuple[str, str, str], ...] = ()  # Kind, namespace and name of the Flux objects that apply it.
    upgrades_crds: bool = False
    values: Callable[[], Values] = field(default=no_values, compare=False, repr=False)  # Only the review pays for it.

    @property
    def identity(self) -> tuple[object, ...]:
        """What it is known by in another commit."""
        return self.chart, self.release, self.namespace, self.environment, self.instance, self.dormant


@dataclass(frozen=True, slots=True, eq=False)
class Pin:
    """A version's text and all that it reaches. `key` knows it across commits: file, document and key path."""

    key: str
    span: Span
    version: str
    uses: tuple[Use, ...]
    prefix: str = ""  # The start of `version` that stands outside the span, as in `v${VERSION}`.
    digest: Span | None = None
    skip: Skip | None = None

    @property
    def locations(self) -> tuple[Location, ...]:
        return tuple(dict.fromkeys(use.location for use in self.uses if use.location))

    @property
    def environments(self) -> tuple[str, ...]:
        return tuple(sorted({use.environment for use in self.uses if use.environment}))

    @property
    def files(self) -> frozenset[str]:
        """Every file that had to be read to understand this pin."""
        return frozenset({self.span.file, *(step.file for use in self.uses for step in use.chain)})


class Scan(NamedTuple):
    pins: tuple[Pin, ...]
    problems: tuple[Problem, ...]


class Failure(NamedTuple):
    """A look-up that gave no trustworthy answer. `transient` says that asking again later may help."""

    reason: str
    transient: bool = False


@dataclass(frozen=True, slots=True)
class Release:
    """One published version. `metadata` is its Chart.yaml, as far as the registry tells."""

    version: str
    digest: str = ""
    created: datetime | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    archive_url: str = ""
    archive_digest: str = ""

    def field(self, name: str) -> str:
        value = self.metadata.get(name)
        return value if isinstance(value, str) else ""

    def annotation(self, name: str) -> str:
        annotations = self.metadata.get("annotations")
        value = annotations.get(name) if isinstance(annotations, dict) else None
        return value if isinstance(value, str) else ""


class Wanted(NamedTuple):
    """A shortlisted version. An OCI digest alone costs a HEAD; the rest costs a pull."""

    location: Location
    version: str
    digest_only: bool = False


Listings = Mapping[Location, tuple[str, ...] | Failure]
Details = Mapping[Wanted, Release | Failure]


class Promotion(NamedTuple):
    """A followed environment ran a version from `since`, and has been at it or above it ever since."""

    environment: str
    version: str
    since: datetime
    until: datetime | None = None  # When a newer one replaced it.


@dataclass(frozen=True, slots=True)
class Move:
    """A change of one pin. `old` and `new` are the versions that its text resolves to before and after."""

    pin: Pin
    text: str
    old: str
    new: str
    level: Level
    digest: str = ""
    reverted: str = ""  # An earlier version that was merged for this pin and taken back.
    before: Pin | None = None  # For a change that someone has made already, the pin as it was.
    separate_patch: bool = False  # A patch that does not share the pull request of the minors.
    approved: bool = False
    min_age: int = 0  # The seconds of release age that it has passed.
    promotions: tuple[Promotion, ...] = ()
    bumps: tuple[tuple[Parent, Level], ...] = ()  # The parent charts whose own version it raises.


def parent_versions(moves: Iterable[Move]) -> dict[Parent, str]:
    """The new version of each parent chart. However many of its dependencies move, it is raised once."""
    bumps = sorted((bump for move in moves for bump in move.bumps), key=lambda bump: LEVELS.index(bump[1]))
    return {parent: raised(parent.version, level) for parent, level in bumps if parent.version}


HoldKind = Literal["form", "rule", "refusal", "promotion", "unknown", "age", "window", "approval"]


class Hold(NamedTuple):
    """One reason why a version is not offered."""

    kind: HoldKind
    reason: str
    request: int | None = None  # The pull request that was declined or reverted.

    @property
    def is_wait(self) -> bool:
        """The version is wanted, and only the hour or a tick is lacking. Its open pull request stays as it is."""
        return self.kind in ("window", "approval")


class Held(NamedTuple):
    """A newer version with all that holds it."""

    version: str
    holds: tuple[Hold, ...]

    @property
    def reason(self) -> str:
        return "; ".join(dict.fromkeys(hold.reason for hold in self.holds))


@dataclass(frozen=True, slots=True)
class Outcome:
    """What becomes of a pin. `moves` has the best move for each pull request that it can be in, the smallest first."""

    pin: Pin
    status: Status
    reason: str | None = None
    moves: tuple[Move, ...] = ()
    newest: str | None = None
    standing: str | None = None
    behind: int = 0  # How many versions are newer.
    unsettled: bool = False  # We cannot say now what its pull requests should hold, so they stay as they are.
    held: tuple[Held, ...] = ()  # The versions that were passed over, newest first.
    awaits: tuple[Move, ...] = ()  # Moves that lack only an approval or, once approved, an open window.
    paused: tuple[tuple[int, str], ...] = ()  # The open pull requests that wait for a window or an approval, and why.

    @property
    def target(self) -> str | None:
        return self.moves[-1].text if self.moves else None


class Link(NamedTuple):
    title: str
    url: str


class Obstacle(NamedTuple):
    """Why a pull request is not automerged, and what to do. `requests` are those that the reason ends with."""

    reason: str
    remedy: str
    requests: tuple[Link, ...] = ()

    def __str__(self) -> str:
        return f"{self.reason} {', '.join(f'“{each.title}”' for each in self.requests)}".rstrip()


@dataclass(frozen=True, slots=True)
class Proposal:
    """The moves that share a pull request. `topic` is its identity, and the name of its branch."""

    topic: str
    title: str
    commit_message: str
    moves: tuple[Move, ...]
    lane: tuple[str, ...] = ()  # The declared environments that it reaches.
    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    codeowners: bool = True
    draft: bool = False
    automerge: bool = False  # A rule asks for it, for one of its uses at least.
    forbidden: tuple[Obstacle, ...] = ()  # What the rules have against automerging it.
    needs_checks: bool = True
    channel: str = ""
    after: tuple[str, ...] = ()  # Titles of the updates that should merge first,
    before: tuple[str, ...] = ()  # and of those that wait for this one.

    @property
    def edits_hash(self) -> str:
        edits = sorted((m.pin.key, m.pin.version, m.text, m.digest, _locked(m)) for m in self.moves)
        return fingerprint([*edits, *self.raised_parents])

    @property
    def raised_parents(self) -> list[tuple[str, str]]:
        """The file and the new version of each parent chart that it raises."""
        return sorted((parent.span.file, new) for parent, new in parent_versions(self.moves).items())

    @property
    def live_uses(self) -> list[Use]:
        return [use for move in self.moves for use in move.pin.uses if not use.dormant]


def _locked(move: Move) -> str:
    """What a lock file will say. An unlocked range resolves anew without an edit."""
    return move.new if any(use.lock for use in move.pin.uses) else ""


class Edit(NamedTuple):
    """The new bytes of each file that a set of moves changes."""

    files: Mapping[str, bytes]


class Description(NamedTuple):
    """A review as Markdown."""

    body: str
    verdict: Verdict
    complete: bool  # Every check ran.
    lacks: tuple[str, ...] = ()  # The parts that a failed download or render left out.
    retry: bool = False  # It met an outage or a time limit, so the next run should review again.
