"""Whether a rule's `match` holds for one use of a pin."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from updatebot import patterns
from updatebot.config.fields import path_matcher
from updatebot.config.policy import Match
from updatebot.model import Pin, Use
from updatebot.versions import Version, parse_range, parse_version, published

_path_matcher = lru_cache(maxsize=1024)(path_matcher)


def matches(match: Match, pin: Pin, use: Use, declared: Sequence[str] = ()) -> bool:
    """All keys but `level` and `current`, which are about an update. `declared` are the use's declared environments."""
    return (
        (not match.chart or any_name(match.chart, [use.chart]))
        and (not match.registry or any_name(match.registry, registry_names(use)))
        and (not match.package or patterns.matches(match.package, package_name(use)))
        and (not match.kind or any_name(match.kind, kind_names(use)))
        and (not match.path or deployed_by(match.path, pin, use))
        and (not match.file or patterns.matches(match.file, pin.span.file))
        and (not match.environment or any_name(match.environment, environment_names(use, declared)))
    )


def package_name(use: Use) -> str:
    return use.location.package if use.location else use.chart


def registry_names(use: Use) -> list[str]:
    registry = use.location.registry if use.location else ""
    return [registry, f"{registry}/", registry.partition("://")[2]]


def kind_names(use: Use) -> list[str]:
    return [use.kind, *use.kind.split("/")]


def environment_names(use: Use, declared: Sequence[str] = ()) -> list[str]:
    return [each for name in (use.environment, *use.aliases, *declared) for each in with_those_above(name)]


def with_those_above(environment: str) -> list[str]:
    """`prod/eu/1`, `prod/eu` and `prod`."""
    parts = environment.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts), 0, -1)]


def deploying_files(pin: Pin, use: Use) -> list[str]:
    steps = () if use.dormant else (*use.chain[:1], *(step for step in use.chain if step.deploys))
    return [pin.span.file, *(step.file for step in steps)]


def deployed_by(paths: tuple[str, ...], pin: Pin, use: Use) -> bool:
    return any(map(_path_matcher(paths), deploying_files(pin, use)))


def any_name(globs: Sequence[str], names: Iterable[str]) -> bool:
    """Whether a glob or a /regular expression/ matches one of the names. One that starts with `!` excludes."""
    given = [name for name in names if name]
    wanted = [glob for glob in globs if not glob.startswith("!")] or ["*"] * bool(globs)

    def hit(glob: str) -> bool:
        regex = patterns.regex_in(glob)
        return any(fnmatchcase(name, glob) if regex is None else patterns.search(regex, name) for name in given)

    return any(map(hit, wanted)) and not any(hit(glob[1:]) for glob in globs if glob.startswith("!"))


def among(versions: str, version: Version) -> bool:
    """`versions` is a range or a /regular expression/. Whether prereleases count is for `prereleases` to say."""
    if wanted := parse_range(versions):
        release = parse_version("{}.{}.{}".format(*version.numbers)) or version
        return wanted.admits(version) or wanted.admits(release)
    return patterns.matches([versions], version.text)


def written_version(pin: Pin, use: Use) -> Version | None:
    """Where a use stands, if that can be told without asking a registry."""
    return parse_version(use.lock.version) if use.lock else published(pin.version)
