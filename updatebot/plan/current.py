"""Where a pin is now among the published versions, and the text that would take it to another."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from updatebot.model.packages import Failure, Listings, Package
from updatebot.model.pins import Pin
from updatebot.model.skips import NotOurs, Skip
from updatebot.plan.details import Unknown
from updatebot.versioning.field import VersionField
from updatebot.versioning.protocol import Range
from updatebot.versioning.published import PublishedVersions
from updatebot.versioning.version import Version


class Current(NamedTuple):
    """Where a pin is now. `version` is what it resolves to, or its range's floor if that is nothing."""

    pin: Pin
    range: Range | None
    version: Version
    locks: tuple[Version, ...]
    published: Mapping[tuple[Package, VersionField], PublishedVersions]

    def above(self) -> list[Version]:
        """What any of its packages has above it, newest first."""
        each_above = [versions.above(self.version) for versions in self.published.values()]
        if len(each_above) == 1:
            return each_above[0]
        return sorted(set().union(*reversed(each_above)), reverse=True)

    def lacking(self, version: Version) -> list[Package]:
        return [package for (package, _), versions in self.published.items() if version not in versions]

    def has(self, version: Version) -> bool:
        return not self.lacking(version)

    def spellings(self, version: Version) -> dict[Package, str]:
        like = self.pin.version
        return {package: versions.spelling(version, like) for (package, _), versions in self.published.items()}

    def exact_text(self, version: Version) -> str | None:
        """None where the uses need different spellings, or the prefix outside the span rules the version out."""
        like = self.pin.version
        tags: set[str] = set()
        others: set[str] = set()
        for (package, version_field), versions in self.published.items():
            is_tag = package.source.has_tags
            spelling = versions.spelling(version, like)
            text = self.pin.versioning.written(spelling, like=like, version_field=version_field, is_tag=is_tag)
            (tags if is_tag else others).add(text)
        if len(tags) > 1:
            return None
        return self._if_writable(tags.pop() if tags else min(others, key=len))

    def range_text(self, version: Version, strategy: str | None) -> str | None:
        assert self.range
        if self.range.admits(version):
            return self._if_writable(self.range.text)
        rewrite = self.pin.versioning.widened if strategy == "widen" else self.pin.versioning.moved
        return self._if_writable(rewrite(self.range.text, version))

    def resolves_to(self, text: str, version: Version) -> Version:
        """What would be deployed with `text` in the field, where `version` is the aim."""
        versioning = self.pin.versioning
        is_locked = bool(self.locks) and all(use.lock for use in self.pin.uses)
        if is_locked or versioning.parse_published(text) or not (wanted := versioning.parse_range(text)):
            return version
        return max(versions.resolve(wanted) or version for versions in self.published.values())

    def _if_writable(self, text: str | None) -> str | None:
        return text if text and text.startswith(self.pin.prefix) and text.endswith(self.pin.suffix) else None


class Catalogue:
    """The listings of a run, each sorted once."""

    def __init__(self, listings: Listings) -> None:
        self._listings = listings
        self._published: dict[tuple[Package, VersionField, bool, str], PublishedVersions] = {}

    def why_no_tag(self, pin: Pin) -> Skip | None:
        """A git reference may be a branch, and a chart may make another tag of the one that we give it."""
        for use in pin.uses:
            listing = self._listings[use.package] if use.package and use.version_field.is_guess else None
            if isinstance(listing, tuple) and not isinstance(listing, Failure) and pin.version not in listing:
                code = NotOurs.NOT_A_TAG if use.type == "git" else NotOurs.NOT_THE_TAG
                return Skip.of(code, package=str(use.package), text=pin.version)
        return None

    def current(self, pin: Pin) -> Current:
        """Raises `Unknown` if a listing has failed."""
        exact = _exact_version(pin, [self._listing(package, pin) for package in pin.packages])
        published = {
            (use.package, use.version_field): self._seen_by(use.package, pin, use.version_field, as_range=not exact)
            for use in pin.uses
            if use.package
        }
        locks = tuple(version for use in pin.uses if use.lock and (version := pin.versioning.parse(use.lock.version)))
        if exact:
            return Current(pin, None, exact, locks, published)
        wanted = pin.versioning.parse_range(pin.version)
        assert wanted, "the scan skips what is neither a version nor a range"
        resolved = locks or [found for versions in published.values() if (found := versions.resolve(wanted))]
        version = min(resolved) if resolved else wanted.floor or pin.versioning.parse(pin.versioning.lowest)
        assert version
        return Current(pin, wanted, version, locks, published)

    def _listing(self, package: Package, pin: Pin) -> tuple[str, ...]:
        listing = self._listings[package]
        if isinstance(listing, Failure):
            raise Unknown(listing)
        if not self._seen_by(package, pin, _seeing_all(pin.uses[0].version_field), as_range=False).ascending:
            raise Unknown(Failure(f"{package} publishes no {pin.versioning.usable_version}", is_missing=True))
        return listing

    def _seen_by(self, package: Package, pin: Pin, version_field: VersionField, *, as_range: bool) -> PublishedVersions:
        if not (as_range or version_field.always_lists):  # It sees them all, as every other such field does.
            version_field = _seeing_all(version_field)
        key = (package, version_field, as_range, "" if pin.type == "chart" else pin.version)
        if key not in self._published:
            listing = self._listings[package]
            assert not isinstance(listing, Failure)
            self._published[key] = PublishedVersions(
                pin.versioning.candidates(listing, pin.version), version_field, as_range=as_range
            )
        return self._published[key]


def _seeing_all(version_field: VersionField) -> VersionField:
    return VersionField(
        version_field.scheme, tag_pattern=version_field.tag_pattern, may_lack_v=version_field.may_lack_v
    )


def _exact_version(pin: Pin, listings: Iterable[tuple[str, ...]]) -> Version | None:
    """Helm takes a bare `1.2` for a version if an index has that very string, and otherwise for a range."""
    if version := pin.versioning.parse_published(pin.version):
        return version
    return pin.versioning.parse(pin.version) if all(pin.version in listing for listing in listings) else None
