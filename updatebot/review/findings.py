"""What a check has to say: a code and its facts. The description puts it into words."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, unique
from string import Formatter
from typing import Literal

from updatebot.support import markdown
from updatebot.versioning.version import Version

Severity = Literal["breaks", "look", "info", "unchecked"]  # The last names a check that could not run.
Fact = str | int | Version | tuple[str, ...]


@unique
class FindingCode(Enum):
    """The words are Markdown. A fact is escaped where it is filled in, or with `:code` shown as code."""

    DOWNGRADE = "This is a downgrade."
    MAJOR = "This is a major version, so the publisher expects it to break something."
    MAJOR_BELOW_ONE = (
        "This is a major version (below 1.0.0 a minor step is one), so the publisher expects it to break something."
    )
    REVERTED = "{version:code} was merged here and then reverted; check that the cause is gone."
    OPERATOR_FIRST = (
        "Upgrade the Flux Operator first, to a version that embeds Flux {line:code}: it installs no other minor."
    )
    OPERATOR_MAY_LACK_IT = "Whether your operator ships Flux {version:code}: it leaves out some releases."

    OLD_CHART_MISSING = "Values, CRDs and manifests against the old chart: {error}."
    NEW_CHART_UNFETCHABLE = "The new chart cannot be fetched: {error}."
    NEW_CHART_MISSING = "Values, CRDs and manifests, without the new chart."
    VERSIONS_UNREAD = "The notes of some versions in between: only {count} were read."
    ARCHIVE_IN_REGISTRY = (
        "The index points to {url:code}, which Flux cannot fetch through it; "
        "switch to an OCIRepository or a HelmRepository of `type: oci`."
    )

    DEPRECATED = "The chart is deprecated."
    SECURITY_UPDATE = "This is a security update, by the publisher's notes on {versions:code}."
    UPGRADE_NOTES = "The chart has upgrade notes for {versions:code}; see its notes below."
    BREAKING_NOTES = "The chart announces a breaking change in {versions:code}; see its notes below."

    KUBERNETES_UNSUPPORTED = "The chart needs Kubernetes {new:code}, and the policy says that we run {cluster:code}."
    KUBERNETES_ADDED = "The chart now needs Kubernetes {new:code}."
    KUBERNETES_CHANGED = "The chart now needs Kubernetes {new:code} (it was {old:code})."
    KUBERNETES_ADDED_UNCHECKED = (
        "The chart now needs Kubernetes {new:code}; set `kubernetes_version` in the policy to have that checked."
    )
    KUBERNETES_CHANGED_UNCHECKED = (
        "The chart now needs Kubernetes {new:code} (it was {old:code}); "
        "set `kubernetes_version` in the policy to have that checked."
    )

    VALUES_UNREAD = "Values that we cannot read: {gap}."
    VALUE_REMOVED = "We set {path:code}, which the new chart no longer has."
    VALUE_RENAMED = "We set {path:code}, which the new chart no longer has; it is probably {likely:code} now."
    VALUE_SUPERSEDED = "{path:code} is no longer used and can go; we set {likely:code} already."
    DEFAULT_CHANGED = "The default of {path:code} changes from {old:code} to {new:code}."
    SECRET_DEFAULT_CHANGED = "The default of {path:code} changes."
    MORE_DEFAULTS_CHANGED = "{count} more defaults change."
    SCHEMA_UNUSABLE = "The values schema: {error}."
    SCHEMA_REFUSES_VALUE = "The new values schema refuses {path:code}: {error}."
    SCHEMA_REFUSES_VALUES = "The new values schema refuses our values: {error}."

    NO_HELM = "The rendered manifests, as `helm` is not installed."
    HELM_FAILED = "The rendered manifests, as helm failed on the {side} chart: {error:code}"
    RENDER_FAILS = "The new chart fails to render with our values: {error:code}"
    OBJECT_REMOVED = "{name:code} is removed."
    IMMUTABLE_CHANGED = "{name:code} changes {path:code}, which is immutable: the upgrade fails until it is deleted."

    CRD_REMOVED = "The CRD {name:code} is removed."
    CRD_LEFT_FOLDER = "The CRD {name:code} is no longer in `crds/`. Only a render can tell whether a template has it."
    CRD_ADDED = "The CRD {name:code} is added."
    CRD_VERSION_DROPPED = "The CRD {name:code} no longer serves {versions:code}."
    CRD_CHANGED = "The CRD {name:code} changes."
    CRDS_NOT_UPGRADED = "Helm will not upgrade the CRDs in `crds/` ({names:code}); apply them yourself."
    CRDS_NEED_SETTING = (
        "Helm will not upgrade the CRDs in `crds/` ({names:code}); set {setting:code} or apply them yourself."
    )

    PART_REMOVED = "The {part} {name:code} is no longer used."
    PART_ADDED = "The {part} {name:code} {version:code} is new."
    PART_CHANGED = "The {part} {name:code} goes from {old:code} to {new:code}."


@dataclass(frozen=True, slots=True)
class Finding:
    code: FindingCode
    severity: Severity
    facts: tuple[tuple[str, Fact], ...] = ()
    lacks: str = ""  # The part of the review that a failed download or render left out.
    transient: bool = False  # It met an outage or a time limit, so the next run should review again.

    @classmethod
    def of(cls, code: FindingCode, severity: Severity, **facts: Fact) -> Finding:
        return cls(code, severity, tuple(facts.items()))


class _Markdown(Formatter):
    def format_field(self, value: Fact, format_spec: str) -> str:
        show = markdown.code if format_spec == "code" else markdown.escape
        return ", ".join(map(show, value)) if isinstance(value, tuple) else show(str(value))


def finding_as_markdown(finding: Finding) -> str:
    return _Markdown().vformat(finding.code.value, (), dict(finding.facts))
