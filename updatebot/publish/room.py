"""How many pull requests a run may open."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from updatebot.config.rules import Rules
from updatebot.publish.actions import Action, Close, Open, Wait


def contenders(actions: Sequence[Action], rules: Rules) -> list[Open]:
    """The openings, if there is no room for them all."""
    openings = [action for action in actions if isinstance(action, Open)]
    room, _ = _room(actions, rules)
    return openings if len(openings) > room else []


def within_limits(actions: Sequence[Action], rules: Rules, urgent: Collection[Open]) -> list[Action]:
    """Turn the openings that do not fit into waits. The `urgent` ones always get in."""
    room, reason = _room(actions, rules)
    others = [action for action in contenders(actions, rules) if action not in urgent]
    room_for_others = max(room - len(urgent), 0)
    waits: dict[Action, Action] = {action: Wait(action.proposal, reason) for action in others[room_for_others:]}
    return [waits.get(action, action) for action in actions]


def _room(actions: Sequence[Action], rules: Rules) -> tuple[int, str]:
    """How many more may be opened, and which limit says so."""
    staying = [each for each in actions if each.record and each.record.request.ours and not isinstance(each, Close)]
    room = rules.max_open - len(staying)
    if rules.max_new is not None and rules.max_new < room:
        return rules.max_new, f"max_new is {rules.max_new}"
    return room, f"max_open is {rules.max_open}"
