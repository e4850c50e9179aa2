"""Why a version is not ours to move: a code and its facts. Code goes by the code, and people get the words."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, unique

_OR_SOURCES = ", or give that under `sources` in the policy"
SEE_SOURCES = "; if it is defined elsewhere, give its URL under `sources` in the policy"


@unique
class NotOurs(Enum):
    """We know that it is not for us to move, so its pull request is closed."""

    IGNORED_BY_RULE = "it is ignored by {rule}"
    IGNORED_PATH = "its path is in ignore_paths"
    IGNORED_BY_COMMENT = "it is marked `updatebot: ignore`"
    IMAGE_AUTOMATION = "Flux image automation owns this line"
    SECRET = "it stands in a Secret or a SOPS file, which is never edited"

    LOCAL_CHART = "it is a local chart"
    VENDORED = "it belongs to a vendored third-party chart"
    COMMITTED_COPY = "its copy in charts/ is committed; run `helm dependency update`"
    ARCHIVE_OR_GIT = "the chart is an archive or a Git folder, not in a repository"
    SOURCE_WITHOUT_VERSIONS = "its chart comes from a {kind}, which has no chart versions"
    MANIFESTS = "this artifact holds manifests, not a chart"
    NO_HELM_REPOSITORY = "it names no Helm repository"
    REPOSITORY_ALIAS = "the repository {alias} is a name in someone's Helm settings; write its URL" + _OR_SOURCES
    NOT_A_URL = "the repository is not a URL"
    UNSUPPORTED_SCHEME = "the scheme {scheme}:// is not supported"
    BAD_CHART_NAME = "{name!r} is not a chart's name"

    NO_VERSION = "it has no version, so it follows the newest"
    DIGEST_ONLY = "it is pinned by a digest with no tag"
    NOT_A_VERSION = "{text!r} is neither a version nor a range"
    PARTIAL_TAG = "the tag {text!r} is not a three-part version"
    BAD_TAG_FILTER = "its semverFilter is not a valid regular expression"
    READ_AS_NUMBER = "the version is read as the number {text}; quote it"
    IN_PIECES = "the version is computed, put together from several pieces, or written with escapes"
    KEYED_BY_LINE = "its key says that it is the version for {line}"
    FLOATING_TAG = "the tag {text!r} floats, is a commit hash, or has a scheme that needs a `tag_pattern`"
    OUTSIDE_PATTERN = "the tag {text!r} does not match the `tag_pattern` of {rule}"
    FIXED_COMMIT = "it is pinned by a commit"
    OVERRIDDEN_IMAGE = "the `images` of a kustomization override it"
    APP_VERSION = "it is a chart's appVersion; a marker can make it a pin"
    GENERATED = "its file says that it is generated, and not to be edited"
    BAD_IMAGE_NAME = "{name!r} is not an image's name"
    HAS_CHECKSUM = "a checksum stands beside it, which would no longer fit"
    SHARED_DIGEST = "its digest also stands for another tag, so the two cannot move together"
    DEFAULT_DIGEST = "the chart's default for {path} would win over a new tag; set that too"
    NO_DEFAULT_IMAGE = "the chart's defaults name no image at {path}; a marker can name it"
    NOT_THE_TAG = "{package} has no tag {text!r}, so the chart may make another of it; a marker can name the image"
    NOT_A_TAG = "{package} has no tag {text!r}, so it is taken for a branch"
    FIXED_DIGEST = "its digest is computed or stands beside a range, so the two cannot move together"
    USES_DIFFER = "its uses differ in prefix or digest, so no one edit suits them all"


@unique
class CannotTell(Enum):
    """We could not find out, so its pull request stays as it is."""

    UNKNOWN_PART = "{part} depends on {cause}"
    UNREADABLE_LOCK = "{file} cannot be read"
    STALE_LOCK = "{file} does not match the dependencies; run `helm dependency update`"
    NO_LOCK_ENTRY = "the lock file has no entry for this version; run `helmfile deps`"
    BAD_URL = "the repository's URL is not valid"
    BAD_OCI_NAME = "{name!r} is not a valid OCI repository"
    UNDECLARED_REPOSITORY = "the repository {alias!r} is not declared in this helmfile" + SEE_SOURCES
    NO_SUCH_SOURCE = "no {kind} named {name!r} is in this repository{hint}"
    NO_SUCH_SOURCE_IN_NAMESPACE = "no {kind} named {name!r} in the namespace {namespace} is in this repository{hint}"
    SOURCE_MAY_BE_UNREADABLE = "its {kind} may be in {file}, which cannot be read"
    AMBIGUOUS_SOURCE = "its source is ambiguous: the {kind}s at {places} are all named {name!r}"
    NOT_REACHED = "it looks like a chart's version, but no release that we can follow reads it; a marker can name it"
    UNKNOWN_IMAGE = "it is a tag alone, and no release of a chart that we can fetch reads it; a marker can name it"
    TERRAFORM_JSON = "Terraform's JSON syntax is not read"
    NO_CHART = "it names no chart; if it is a patch, its target is not here"
    NO_SOURCE = "it names no source; if it is a patch, its target is not here"
    NO_URL = "it has no {key}; if it is a patch, its target is not here"


@dataclass(frozen=True, slots=True)
class Skip:
    code: NotOurs | CannotTell
    facts: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, code: NotOurs | CannotTell, **facts: str) -> Skip:
        return cls(code, tuple(facts.items()))

    @property
    def uncertain(self) -> bool:
        return isinstance(self.code, CannotTell)

    def __str__(self) -> str:
        return str(self.code.value).format_map(dict(self.facts))
