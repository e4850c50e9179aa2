"""Say which chart a part of a review is about, and what becomes of it."""

from __future__ import annotations

from updatebot.model.changes import Upgrade
from updatebot.model.origins import Origin, OwnChart, PublishedChart

_DIGEST_SHOWN = 20
_MAX_LENGTH = 200  # A branch can put anything in a name or a tag.


def subject_of(upgrade: Upgrade) -> str:
    """Such as `web 1.0.0 → 1.1.0`. It is outside text."""
    old, new = upgrade.old, upgrade.new
    if package := upgrade.tagged:
        assert old and new
        return f"{package.type} {package.full_name[:_MAX_LENGTH]} {_version(old)} → {_version(new)}"
    if upgrade.only_retags:
        return f"the chart {_named(new)}"
    if not old or not new:
        return f"{_named(old or new)}, {'removed' if old else 'added'}"
    if _named(old) == _named(new):
        return _named(new)
    is_one_chart = old.name == new.name and isinstance(old, PublishedChart) and isinstance(new, PublishedChart)
    return f"{_named(old)} → {_version(new) if is_one_chart else _named(new)}"


def _named(chart: Origin | None) -> str:
    if isinstance(chart, OwnChart):
        return (chart.folder or chart.name)[:_MAX_LENGTH]
    return f"{chart.name[:_MAX_LENGTH]} {_version(chart)}".strip() if chart else ""


def _version(chart: Origin) -> str:
    if not isinstance(chart, PublishedChart):
        return ""
    return f"{chart.spelling[:_MAX_LENGTH]} {chart.digest[:_DIGEST_SHOWN]}".strip()
