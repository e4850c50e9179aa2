"""What the repository shows about a rule: whether it is for a pin that is there."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from updatebot.config import matching
from updatebot.config.policy import Match
from updatebot.config.renovate.selectors import MatchData
from updatebot.model.packages import PinType
from updatebot.model.pins import Pin


class Inventory:
    def __init__(self, pins: Sequence[Pin]) -> None:
        self.uses = [(pin, use) for pin in pins for use in pin.uses]

    def of_types(self, types: Collection[PinType]) -> Inventory:
        return Inventory(list(dict.fromkeys(pin for pin, _ in self.uses if pin.type in types)))

    def has_pin(self, match: MatchData) -> bool:
        """Whatever its version and the level of the update."""
        keys: MatchData = {key: tuple(value) for key, value in match.items() if key not in ("current", "level")}
        by_name = Match.model_construct(**keys)
        return any(matching.matches(by_name, pin, use) for pin, use in self.uses)

    def deploys_from(self, paths: Sequence[str]) -> bool:
        """Whether a file in these paths deploys a chart that is pinned outside them."""
        inside = Match.model_construct(file=tuple(paths))
        return any(
            matching.deployed_by(tuple(paths), pin, use) and not matching.matches(inside, pin, use)
            for pin, use in self.uses
        )
