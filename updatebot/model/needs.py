"""Which updates wait for which, by Flux's `dependsOn` and helmfile's `needs`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set

from updatebot.model.installations import Installation
from updatebot.model.pins import Pin


class Needs:
    """Among numbered sets of pins, such as those of each pull request."""

    def __init__(self, pins_by_number: Mapping[int, Set[Pin]]) -> None:
        self._pins = pins_by_number
        self._providers: dict[str, set[int]] = defaultdict(set)
        for number, pins in pins_by_number.items():
            for installation in _deployed(pins):
                for name in installation.provides:
                    self._providers[name].add(number)

    def of(self, pins: Set[Pin]) -> list[int]:
        """The other sets with a release that these pins' releases need. What that needs in turn does not count."""
        names = (name for installation in _deployed(pins) for name in installation.needs)
        numbers = {number for name in names for number in self._providers.get(name, ())}
        return [number for number in sorted(numbers) if pins.isdisjoint(self._pins[number])]


def _deployed(pins: Iterable[Pin]) -> Iterator[Installation]:
    return (use.installation for pin in pins for use in pin.uses if not use.dormant)
