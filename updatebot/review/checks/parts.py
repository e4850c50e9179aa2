"""What the checks of subcharts and of images share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from updatebot.model.findings import Finding, FindingCode


def changed_parts(part: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Finding]:
    """`old` and `new` have the version of each by its name."""
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            yield Finding.of(FindingCode.PART_REMOVED, "info", part=part, name=name)
        elif name not in old:
            yield Finding.of(FindingCode.PART_ADDED, "info", part=part, name=name, version=new[name])
        elif old[name] != new[name]:
            yield Finding.of(FindingCode.PART_CHANGED, "info", part=part, name=name, old=old[name], new=new[name])
