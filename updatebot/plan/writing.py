"""The move that would take a pin to a version, or why no text can."""

from __future__ import annotations

from updatebot.config.rules import Rules
from updatebot.model.holds import Hold, HoldCode
from updatebot.model.moves import Move
from updatebot.model.pins import Parent
from updatebot.plan.candidates import Candidate
from updatebot.versioning.protocol import Versioning
from updatebot.versioning.version import Level, is_below


def changes_nothing(candidate: Candidate) -> bool:
    """Whether it is where the pin stands, and no rule wants that written differently."""
    if not candidate.is_rewrite or candidate.digest:
        return False
    if not candidate.current.has(candidate.version):
        return True
    pins_a_range = candidate.current.range is not None and not _stays_a_range(candidate)
    return not (pins_a_range or adds_digest(candidate))


def adds_digest(candidate: Candidate) -> bool:
    pin = candidate.pin
    return bool(candidate.applying[0].settings.pin_digest) and pin.has_room_for_digest and not pin.digest


def _stays_a_range(candidate: Candidate) -> bool:
    return candidate.current.range is not None and candidate.applying[0].settings.range_strategy != "pin"


def written(candidate: Candidate, rules: Rules) -> Move | Hold:
    current, version, pin = candidate.current, candidate.version, candidate.pin
    if not current.has(version):
        lacking = sorted(set(map(str, current.lacking(version))))
        return Hold.of(HoldCode.NOT_EVERYWHERE, packages=" and ".join(lacking), version=version)
    if any(is_below(version, lock) for lock in current.locks):
        return Hold.of(HoldCode.LOCK_AHEAD, version=version)
    strategy = candidate.applying[0].settings.range_strategy
    text = current.range_text(version, strategy) if _stays_a_range(candidate) else current.exact_text(version)
    if text is None:
        return Hold.of(HoldCode.UNWRITABLE, version=version, text=pin.version)
    if (resolved := current.resolves_to(text, version)) != version:
        return Hold.of(HoldCode.RANGE_OVERSHOOTS, text=text, version=resolved)
    bumps = _bumps(candidate, rules)
    for parent, level in bumps:
        if hold := _hold_on_bump(parent, level, pin.versioning):
            return hold
    return Move(pin, text, current.version, candidate.new, candidate.level, bumps=bumps)


def _bumps(candidate: Candidate, rules: Rules) -> tuple[tuple[Parent, Level], ...]:
    pin = candidate.pin
    bumps: dict[tuple[Parent, Level], None] = {}
    for use in pin.uses:
        if use.parent and candidate.level != "digest":
            bump = rules.of(pin, use, candidate.level, candidate.current.version).settings.bump_chart_version
            if bump and bump != "none":
                bumps[use.parent, candidate.level if bump == "same" else bump] = None
    return tuple(bumps)


def _hold_on_bump(parent: Parent, level: Level, versioning: Versioning) -> Hold | None:
    """Helm refuses to build a chart whose local dependency has another version than it asks for."""
    new = versioning.parse(versioning.raised(parent.version, level)) if parent.version else None
    if not new:
        return Hold.of(HoldCode.PARENT_HAS_NO_VERSION, file=parent.span.file, line=parent.span.line)
    for file, text in parent.wanted_by:
        if (wanted := versioning.parse_range(text)) and not wanted.admits(new):
            return Hold.of(HoldCode.PARENT_IS_PINNED, file=parent.span.file, version=new, dependent=file, text=text)
    return None
