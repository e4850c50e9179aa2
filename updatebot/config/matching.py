"""Whether a rule's `match` holds for one use of a pin."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from updatebot.config.fields import path_matcher
from updatebot.config.policy import Match
from updatebot.model.pins import Pin, Use
from updatebot.support import patterns
from updatebot.versioning.helm.parsing import parse_version
from updatebot.versioning.helm.ranges import parse_range
from updatebot.versioning.version import Version

_path_matcher = lru_cache(maxsize=1024)(path_matcher)
# Policies were written for these, so they must not start to merge another format.
_AUTOMERGED_BY_ANY_RULE = frozenset({"flux", "argocd", "helmfile", "helm", "kustomize", "marker"})
_SHARED_NAMES = frozenset({"HelmChart"})  # Flux has one too.


def matches(match: Match, pin: Pin, use: Use, declared: Sequence[str] = ()) -> bool:
    """All keys but `level` and `current`, which are about an update. `declared` are the use's declared environments."""
    return (
        (not match.type or use.type in match.type)
        and (not match.chart or any_name(match.chart, [use.chart]))
        and (not match.registry or any_name(match.registry, registry_names(use)))
        and (not match.package or patterns.matches(match.package, *package_names(use)))
        and (not match.kind or any_name(match.kind, kind_names(use)))
        and (not match.path or deployed_by(match.path, pin, use))
        and (not match.file or patterns.matches(match.file, pin.span.file))
        and (not match.environment or any_name(match.environment, environment_names(use, declared)))
    )


def needs_naming(use: Use) -> bool:
    """Whether only a rule that names its kind can automerge it."""
    return use.type == "chart" and use.kind.partition("/")[0] not in _AUTOMERGED_BY_ANY_RULE


def may_automerge(match: Match, use: Use) -> bool:
    """`terraform`, `terraform/*` and `helm_release` name a kind. `*` and `!flux` do not, nor does `HelmChart`."""
    if use.type != "chart":
        return use.type in match.type
    if not needs_naming(use):
        return True
    *tools, last = use.kind.split("/")
    names = {tool for tool in tools if tool not in _AUTOMERGED_BY_ANY_RULE}
    if len(names) == len(tools) and last not in _SHARED_NAMES:
        names.add(last)
    return any(each.partition("/")[0] in names for each in match.kind)


def package_names(use: Use) -> tuple[str, ...]:
    return use.package.names if use.package else (use.chart,)


def registry_url(use: Use) -> str:
    return use.package.registry if use.package else ""


def registry_names(use: Use) -> list[str]:
    url = registry_url(use)
    _scheme, _separator, address = url.partition("://")
    return [url, f"{url}/", address]


def kind_names(use: Use) -> list[str]:
    """`embedded/flux/HelmRelease` is a `flux/HelmRelease` too."""
    parts = use.kind.split("/")
    return list(dict.fromkeys([use.kind, "/".join(parts[-2:]), *parts]))


def environment_names(use: Use, declared: Sequence[str] = ()) -> list[str]:
    return [each for name in (use.environment, *use.aliases, *declared) for each in with_those_above(name)]


def with_those_above(environment: str) -> list[str]:
    """`prod/eu/1`, `prod/eu` and `prod`."""
    parts = environment.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts), 0, -1)]


def deploying_files(pin: Pin, use: Use) -> list[str]:
    if use.dormant or not use.chain:
        return [pin.span.file]
    first_step = use.chain[0]
    return [pin.span.file, first_step.file, *(step.file for step in use.chain if step.deploys)]


def deployed_by(paths: tuple[str, ...], pin: Pin, use: Use) -> bool:
    return any(map(_path_matcher(paths), deploying_files(pin, use)))


def any_name(globs: Sequence[str], names: Iterable[str]) -> bool:
    """Whether a glob or a /regular expression/ matches one of the names. One that starts with `!` excludes."""
    if not globs:
        return False
    given = [name for name in names if name]
    wanted, excluded = patterns.wanted_and_excluded(globs)
    return any(_matches_one(glob, given) for glob in wanted) and not any(_matches_one(glob, given) for glob in excluded)


def _matches_one(glob: str, names: Sequence[str]) -> bool:
    regex = patterns.regex_in(glob)
    if regex is None:
        return any(fnmatchcase(name, glob) for name in names)
    return any(patterns.search(regex, name) for name in names)


def among(versions: str, version: Version) -> bool:
    """`versions` is a range or a /regular expression/. Whether prereleases count is for `prereleases` to say."""
    if wanted := parse_range(versions):
        # A policy's ranges are Helm's, whatever the pin's scheme.
        readings = (parse_version(version.text), parse_version(version.dotted))
        return any(wanted.admits(reading) for reading in readings if reading)
    return patterns.matches([versions], version.text)
