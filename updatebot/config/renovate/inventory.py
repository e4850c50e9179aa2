"""What the repository shows about a rule: whether it is for a chart that is there, or for an image."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from functools import cached_property

from updatebot.config import matching
from updatebot.config.policy import Match
from updatebot.config.renovate.selectors import MatchData
from updatebot.model.pins import Pin
from updatebot.support.errors import Unreadable
from updatebot.text.tree import Tree

_IMAGE = re.compile(
    rb"""\b(?:image|imageName|newName|repository):[ \t]*["']?(?!oci:|https?:)([\w.-]+(?::\d+)?/[\w./-]+)"""
)


class Inventory:
    def __init__(self, tree: Tree, pins: Sequence[Pin]) -> None:
        self._tree = tree
        self.uses = [(pin, use) for pin in pins for use in pin.uses]

    def has_chart(self, match: MatchData) -> bool:
        """Whatever its version and the level of the update."""
        keys: MatchData = {key: tuple(value) for key, value in match.items() if key not in ("current", "level")}
        by_name = Match.model_construct(**keys)
        return any(matching.matches(by_name, pin, use) for pin, use in self.uses)

    def is_image(self, name: str) -> bool:
        return name.encode(errors="replace") in self._images and not self.has_chart({"package": [name]})

    def deploys_from(self, paths: Sequence[str]) -> bool:
        """Whether a file in these paths deploys a chart that is pinned outside them."""
        inside = Match.model_construct(file=tuple(paths))
        return any(
            matching.deployed_by(tuple(paths), pin, use) and not matching.matches(inside, pin, use)
            for pin, use in self.uses
        )

    @cached_property
    def _images(self) -> set[bytes]:
        names = set()
        for path in self._tree.files:
            if path.endswith((".yaml", ".yml", ".gotmpl")):
                with contextlib.suppress(Unreadable):
                    names.update(_IMAGE.findall(self._tree.read(path)))
        return names
