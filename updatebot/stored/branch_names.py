"""The names of our branches, by which a later run knows its pull requests."""

from __future__ import annotations

import re
from collections.abc import Sequence

from updatebot.model.packages import Package, PackageType
from updatebot.stored.hashes import fingerprint

BRANCH_PREFIX = "updatebot/"

_MAX_SLUG = 80


def branch_name(*, group: str, package: Package | None, environments: Sequence[str], line: str, base: str) -> str:
    """`updatebot/SLUG-HASH`, for a group or else for a package. `line` is empty, `patch`, `major` or such as `v2`."""
    words = [group or (package.name if package else ""), *environments, line]
    slug = re.sub(r"[^a-z0-9]+", "-", "-".join(words).lower()).strip("-")[:_MAX_SLUG].rstrip("-")
    address = package.address if package else ""
    if package and package.type in (PackageType.IMAGE, PackageType.GIT):  # A chart may have the same address.
        address = f"{package.type} {address}"
    identity = fingerprint(group, address, list(environments), line, base)[:8]
    return f"{BRANCH_PREFIX}{slug or 'charts'}-{identity}"


def without_hash(branch: str) -> str:
    """What stays of a name when only the base branch changes."""
    return branch.rpartition("-")[0]
