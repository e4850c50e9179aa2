"""The `artifacthub.io/changes` annotation, which covers one version."""

from __future__ import annotations

from typing import Any, NamedTuple

from updatebot.documents.nodes import to_strings
from updatebot.documents.yaml import load
from updatebot.errors import Unreadable
from updatebot.model import Release


class Change(NamedTuple):
    text: str
    kind: str = ""


def changes(release: Release) -> list[Change]:
    """Many are not the YAML list that they should be, and are then taken line by line."""
    written = release.annotation("artifacthub.io/changes")
    try:
        listed = to_strings(load("changes", written.encode(errors="replace"))[0]) if written.strip() else []
    except (Unreadable, IndexError):
        listed = None
    if not isinstance(listed, list):
        listed = (
            [listed] if isinstance(listed, dict) else [line.strip().removeprefix("- ") for line in written.splitlines()]
        )
    return [_change(item) for item in listed if item]


def _change(item: Any) -> Change:
    if not isinstance(item, dict):
        return Change(str(item))
    if "description" not in item:  # `- Fix: a thing` reads as a map.
        return Change("; ".join(f"{key}: {value}" for key, value in item.items()))
    listed = item["links"] if isinstance(item.get("links"), list) else []
    links = [
        f" ([{each.get('name') or 'link'}]({each['url']}))"
        for each in listed
        if isinstance(each, dict) and each.get("url")
    ]
    return Change(str(item["description"]) + "".join(links), str(item.get("kind") or "").lower())


def as_markdown(release: Release) -> str:
    return "\n".join(
        f"- {f'**{kind.title()}:** ' if kind else ''}{' '.join(text.split())}" for text, kind in changes(release)
    )
