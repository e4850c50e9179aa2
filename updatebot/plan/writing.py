"""The move that would take a pin to a version, or why no text can."""

from __future__ import annotations

from updatebot.config.rules import Rules
from updatebot.model import Hold, Move, Parent
from updatebot.plan.candidates import Candidate
from updatebot.versions import Level, parse_range, parse_version, raised


def changes_nothing(candidate: Candidate) -> bool:
    """Whether it is where the pin stands, and no rule wants that written differently."""
    if not candidate.is_rewrite:
        return False
    pins_a_range = candidate.stand.range is not None and not _stays_a_range(candidate)
    return not candidate.stand.has(candidate.version) or not (adds_digest(candidate) or pins_a_range)


def adds_digest(candidate: Candidate) -> bool:
    pin = candidate.stand.pin
    has_room = pin.key.endswith("spec.ref.tag") and all(use.kind == "flux/OCIRepository" for use in pin.uses)
    return bool(candidate.applying[0].settings.pin_digest) and not pin.digest and has_room


def _stays_a_range(candidate: Candidate) -> bool:
    return candidate.stand.range is not None and candidate.applying[0].settings.range_strategy != "pin"


def written(candidate: Candidate, rules: Rules) -> Move | Hold:
    stand, version, pin = candidate.stand, candidate.version, candidate.stand.pin
    if not stand.has(version):
        lacking = sorted({str(at) for (at, _), shelf in stand.shelves.items() if version.order not in shelf.spellings})
        return Hold("form", f"this version also serves {' and '.join(lacking)}, which has no {version.text}")
    if any(lock.order > version.order for lock in stand.locks):
        return Hold("form", f"one of its locks is already past {version.text}")
    strategy = candidate.applying[0].settings.range_strategy
    text = stand.range_text(version, strategy) if _stays_a_range(candidate) else stand.exact_text(version)
    if text is None:
        form = f"in the form of {pin.version!r}"
        return Hold("form", f"{version.text} cannot be written {form} for all its uses; edit it by hand")
    if (resolved := stand.resolves_to(text, version)).order != version.order:
        return Hold("form", f"the range {text} would resolve to {resolved.text}, which is not allowed")
    bumps = _bumps(candidate, rules)
    if fault := next(filter(None, (_bump_fault(parent, level) for parent, level in bumps)), None):
        return Hold("form", f"{fault}, or set `bump_chart_version: none` for it")
    return Move(pin, text, stand.version.text, candidate.new, candidate.level, bumps=bumps)


def _bumps(candidate: Candidate, rules: Rules) -> tuple[tuple[Parent, Level], ...]:
    pin, bumps = candidate.stand.pin, dict[tuple[Parent, Level], None]()
    for use in pin.uses:
        if use.parent:
            bump = rules.of(pin, use, candidate.level, candidate.stand.version).settings.bump_chart_version
            if bump and bump != "none":
                bumps[use.parent, candidate.level if bump == "same" else bump] = None
    return tuple(bumps)


def _bump_fault(parent: Parent, level: Level) -> str | None:
    """Helm refuses to build a chart whose local dependency has another version than it asks for."""
    new = parse_version(raised(parent.version, level)) if parent.version else None
    if not new:
        return f"{parent.span.file}:{parent.span.line} has no version of its own that can be raised; write one"
    for file, text in parent.wanted_by:
        if (wanted := parse_range(text)) and not wanted.admits(new):
            return f"{parent.span.file} cannot go to {new.text}, as {file} asks for {text}; loosen that"
    return None
