"""What a review has to say: a code and its facts. The description puts it into words."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, unique
from typing import Literal

from updatebot.versioning.version import Version

# `unchecked` names a check that could not run, and `accepted` is for what a rule says does not count.
Severity = Literal["breaks", "look", "info", "unchecked", "accepted"]
Fact = str | int | Version | tuple[str, ...]

_EXPECTED = "so the publisher expects it to break something."
_SET_VERSION = "; set `kubernetes_version` in the policy to have that checked."
_STALE_CRDS = "Helm will not upgrade the CRDs in `crds/` ({names:code}); "
_LOST = "We set {paths:code}, which the old chart used and the new one ignores."
_FAILS = "The new chart fails to render with our values"
_NOW_FAILS = "The chart fails to render with the new values"
_NO_EFFECT = "{path:code} is added ({place:code}) and has no effect on the render."


@unique
class FindingCode(Enum):
    """Each has the code by which `accept` and the JSON output know it, and its words.

    The words are Markdown. A fact is escaped where it is filled in, with `:code` shown as code, and with `:block` shown
    whole below the finding.
    """

    DOWNGRADE = "downgrade", "This is a downgrade."
    MAJOR = "major", f"This is a major version, {_EXPECTED}"
    MAJOR_BELOW_ONE = "major", f"This is a major version (below 1.0.0 a minor step is one), {_EXPECTED}"
    REVERTED = "reverted", "{version:code} was merged here and then reverted; check that the cause is gone."
    OPERATOR_FIRST = (
        "flux-operator",
        "Upgrade the Flux Operator first, to a version that embeds Flux {line:code}: it installs no other minor.",
    )
    OPERATOR_MAY_LACK_IT = (
        "flux-operator",
        "Whether your operator ships Flux {version:code}: it leaves out some releases.",
    )

    TAG_LEFT_BEHIND = (
        "tag-left-behind",
        "The git tag {tag:code} in {place:code} goes with this chart, and cannot move with it: "
        "the new tag or its file is missing or could not be looked up, or a rule forbids it.",
    )
    PLATFORM_LOST = "platform-lost", "The new image lacks {platforms:code}, which the old one has."
    NEW_IMAGE_UNFETCHABLE = "new-image-missing", "The new image cannot be fetched: {error}."
    NEW_IMAGE_MISSING = "new-image-missing", "The platforms and the release notes of the new image: {error}."
    OLD_IMAGE_MISSING = "old-image-missing", "The platforms against the old image: {error}."
    IMAGE_UNRENDERED = "new-chart-missing", "The rendered manifests, as the chart cannot be fetched: {error}."
    DIGEST_STAYS = "digest-stays", "The image {name:code} gets a new tag beside its old digest, so the old one runs on."
    NOT_CLONED = "not-cloned", "What differs between the two tags is not compared, as nothing is cloned."
    IMAGE_HELD_BACK = (
        "image-held-back",
        "Our {path:code} holds the image back at {ours:code}, and the chart now comes with {new:code}.",
    )

    RELEASE_ADDED = "release-added", "The release {name:code} is added."
    RELEASE_REMOVED = "release-removed", "The release {name:code} is removed."
    SOURCE_CHANGED = "source-changed", "The chart now comes from {new:code}, and came from {old:code}."
    LOCK_STALE = "lock-stale", "The lock file no longer fits: {error}."
    TOO_MANY_RELEASES = "budget-spent", "This is not rendered, as the change reaches more than {count} releases."
    RELEASES_UNRENDERED = "budget-spent", "The rendered manifests. Split the change to have them compared."

    CHART_UNFETCHABLE = "new-chart-missing", "The chart cannot be fetched, so this change is not rendered: {error}."
    OLD_CHART_MISSING = "old-chart-missing", "Values, CRDs and manifests against the old chart: {error}."
    NEW_CHART_UNFETCHABLE = "new-chart-missing", "The new chart cannot be fetched: {error}."
    NEW_CHART_MISSING = "new-chart-missing", "Values, CRDs and manifests, without the chart."
    VERSIONS_UNREAD = "notes-unread", "The notes of some versions in between: only {count} were read."
    ARCHIVE_IN_REGISTRY = (
        "archive-in-registry",
        "The index points to {url:code}, which Flux cannot fetch through it; "
        "switch to an OCIRepository or a HelmRepository of `type: oci`.",
    )

    DEPRECATED = "deprecated", "The chart is deprecated."
    SECURITY_UPDATE = "security-update", "This is a security update, by the publisher's notes on {versions:code}."
    UPGRADE_NOTES = "upgrade-notes", "The chart has upgrade notes for {versions:code}; read its notes."
    BREAKING_NOTES = "breaking-notes", "The chart announces a breaking change in {versions:code}; read its notes."
    BREAKING_RELEASE = "breaking-notes", "The release notes announce a breaking change in {versions:code}; read them."

    KUBERNETES_UNSUPPORTED = (
        "kubernetes-version",
        "The chart needs Kubernetes {new:code}, and the policy says that we run {cluster:code}.",
    )
    KUBERNETES_ADDED = "kubernetes-version", "The chart now needs Kubernetes {new:code}."
    KUBERNETES_CHANGED = "kubernetes-version", "The chart now needs Kubernetes {new:code} (it was {old:code})."
    KUBERNETES_ADDED_UNCHECKED = "kubernetes-version", "The chart now needs Kubernetes {new:code}" + _SET_VERSION
    KUBERNETES_CHANGED_UNCHECKED = (
        "kubernetes-version",
        "The chart now needs Kubernetes {new:code} (it was {old:code})" + _SET_VERSION,
    )
    API_NOT_SERVED = "api-not-served", "{name:code} uses {api:code}, which Kubernetes {cluster} does not serve."
    API_NEEDED = (
        "api-needed",
        "The new chart renders only on a cluster that has {apis:code}. If ours has, add that to `api_versions`.",
    )

    VALUES_UNREAD = "values-unread", "Values that we cannot read: {gap} ({place:code})."
    VALUE_STEERS = (
        "value-unknown",
        "{path:code} is set from outside ({place:code}), and the chart may do more with it than print it.",
    )
    VALUE_GUESSED = "value-unknown", "{path:code} depends on something that we cannot evaluate ({place:code})."
    LAYER_EDITED = "change-unread", "What we cannot read changes, and the diff does not show that: {gap}."
    UNKNOWN_EDITED = "change-unread", "{path:code} changes, and is set from outside, so the diff has only a stand-in."
    REVISION_EDITED = "change-unread", "It takes its chart from another place in git, which the diff does not show."
    STAND_IN = "stand-in", "Stand-ins were tried for what is set from outside: {paths:code}."
    BUDGET_SPENT = "budget-spent", "Some of our values: the experiments have used up their {count} renders."

    VALUE_LOST = "value-lost", _LOST + " No render has proven a repair."
    VALUE_LOST_AMBIGUOUS = "value-lost", _LOST + " More than one key could take its place, so there is no repair."
    VALUE_MOVED = "value-lost", _LOST + " It reads {new:code} instead, and there is a repair."
    VALUE_UNTRIED = (
        "value-lost",
        "We set {paths:code}, which the old chart used and the new one does not name. No render can tell more.",
    )
    VALUE_NARROWED = "value-lost", "We set {paths:code}, which no longer reaches {names:code}."
    VALUE_RETYPED = "value-type", "{path:code} is now {new}, and ours is {old}, which no longer renders as it did."
    VALUE_MISTYPED = "value-type", "{path:code} is now {new}, and ours is {old}. With another value, that would fail."
    VALUE_IDLE = "value-unused", "The new chart no longer has {paths:code}. That makes no difference to our render."
    ADDED_IN_VAIN = "value-no-effect", _NO_EFFECT + " Is it misspelt, or in the wrong place?"
    ADDED_MISTYPED = "value-no-effect", _NO_EFFECT + " Did you mean {meant:code}?"
    ADDED_SWITCHED_OFF = "value-no-effect", _NO_EFFECT + " Another value, or the cluster, may have to switch it on."
    REPAIRED = "repaired", "A repair changes our {path:code}; check that edit."
    DEFAULT_FLIPPED = (
        "default-flipped",
        "The default of {path:code} is now {new:code}, which changes {names:code}. "
        "To keep the old behaviour, set {line:code}.",
    )
    DEFAULT_ADDED = (
        "default-flipped",
        "The new setting {path:code} is {new:code}, which changes {names:code}. "
        "To keep the old behaviour, set {line:code}.",
    )
    DEFAULT_CHANGED = "default-changed", "The default of {path:code} changes from {old:code} to {new:code}."
    SECRET_DEFAULT_CHANGED = "default-changed", "The default of {path:code} changes."
    MORE_DEFAULTS_CHANGED = "default-changed", "{count} more defaults change."
    SCHEMA_UNUSABLE = "schema-unusable", "The values schema: {error}."
    SCHEMA_REFUSES_VALUE = "schema-refuses", "The values schema refuses {path:code}: {error}."
    SCHEMA_REFUSES_VALUES = "schema-refuses", "The values schema refuses our values: {error}."

    NO_HELM = "no-helm", "The rendered manifests, as `helm` is not installed."
    HELM_FAILED = "render-unchecked", "The rendered manifests, as helm failed on the {side} chart:{error:block}"
    CHANGE_UNRENDERED = "render-unchecked", "This change could not be rendered, so there is no diff."
    RENDER_FAILS = "render-fails", _FAILS + ":{error:block}"
    RENDER_FAILS_ON = "render-fails", _FAILS + ", and renders without {paths:code}:{error:block}"
    VALUES_FAIL = "render-fails", _NOW_FAILS + ":{error:block}"
    VALUES_FAIL_ON = "render-fails", _NOW_FAILS + ", and renders without {paths:code}:{error:block}"
    UPGRADE_FAILS = "upgrade-fails", "The new chart can be installed, but fails as an upgrade:{error:block}"
    UPGRADE_MAY_FAIL = (
        "upgrade-fails",
        "The new chart fails as an upgrade, unless its `lookup` finds what it needs in the cluster:{error:block}",
    )

    OBJECT_REMOVED = "object-removed", "{name:code} is removed."
    OBJECT_KEPT = "object-kept", "{name:code} leaves the release, and stays in the cluster by its `resource-policy`."
    IMMUTABLE_CHANGED = (
        "immutable-field",
        "{name:code} changes {path:code}, which is immutable: the upgrade fails until it is deleted.",
    )
    IMMUTABLE_MAY_CHANGE = (
        "immutable-field",
        "{name:code} changes {path:code}, which is immutable: the upgrade fails if the cluster has another.",
    )
    FIELD_RETYPED = "field-type", "{path:code} in {name:code} was {old} and is now {new}."
    FIELD_NOT_A_STRING = "field-type", "{path:code} in {name:code} is {new}, where Kubernetes takes only a string."
    IMAGE_MALFORMED = "image-malformed", "{name:code} gets the image {image:code}, which {fault}."
    IMAGE_RESHAPED = (
        "image-malformed",
        "{name:code} gets the image {image:code} in place of {old:code}, though we set that part of it.",
    )
    RESOURCE_REFUSED = "resource-invalid", "{name:code} does not fit its CRD at {path:code}: {error}."
    RESOURCE_UNCHECKED = "resource-unchecked", "Custom resources against their CRDs: {error}."

    CRD_REMOVED = "crd-removed", "The CRD {name:code} is removed."
    CRD_LEFT_RELEASE = (
        "crd-removed",
        "The CRD {name:code} moves from `templates/` to `crds/`, so Helm deletes it with all its objects. "
        "Annotate it with `helm.sh/resource-policy: keep` first.",
    )
    CRD_JOINS_RELEASE = (
        "crd-adopted",
        "The CRD {name:code} moves from `crds/` to `templates/`. Helm refuses it unless told to take it over.",
    )
    CRD_LEFT_FOLDER = (
        "crd-removed",
        "The CRD {name:code} is no longer in `crds/`. Only a render can tell whether a template has it.",
    )
    CRD_ADDED = "crd-added", "The CRD {name:code} is added."
    CRD_VERSION_DROPPED = "crd-version-dropped", "The CRD {name:code} no longer serves {versions:code}."
    CRDS_CHANGED = "crd-changed", "These CRDs change: {names:code}."
    CRDS_NOT_UPGRADED = "crd-not-upgraded", _STALE_CRDS + "apply them yourself."
    CRDS_NEED_SETTING = "crd-not-upgraded", _STALE_CRDS + "set {setting:code} or apply them yourself."

    PART_REMOVED = "part-changed", "The {part} {name:code} is no longer used."
    PART_ADDED = "part-changed", "The {part} {name:code} {version:code} is new."
    PART_CHANGED = "part-changed", "The {part} {name:code} goes from {old:code} to {new:code}."

    def __init__(self, code: str, words: str) -> None:
        self.code = code
        self.words = words


# A repair must always be looked at.
ACCEPTABLE_CODES = tuple(sorted({each.code for each in FindingCode} - {FindingCode.REPAIRED.code}))


@dataclass(frozen=True, slots=True)
class Finding:
    code: FindingCode
    severity: Severity
    facts: tuple[tuple[str, Fact], ...] = ()
    made_from: tuple[str, ...] = ()  # The values of ours that a faulty field comes from.
    lacks: str = ""  # The part of the review that a failed download or render left out.
    transient: bool = False  # It met an outage or a time limit, so the next run should review again.

    @classmethod
    def of(cls, code: FindingCode, severity: Severity, **facts: Fact) -> Finding:
        return cls(code, severity, tuple(facts.items()))
