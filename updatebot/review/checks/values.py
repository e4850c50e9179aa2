"""Values of ours that the new chart ignores, or takes for another type."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode, Severity
from updatebot.review.evidence import Evidence
from updatebot.review.experiments.diagnosis import Diagnosis
from updatebot.review.experiments.lost import Harm
from updatebot.support.data import KeyPath, dotted, is_within


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    diagnosis = evidence.diagnosis
    repaired = [repair.old for repair in diagnosis.repairs]
    groups: dict[KeyPath, list[KeyPath]] = defaultdict(list)
    for path in (path for path, harm in diagnosis.ignored.items() if harm):
        units = (unit for unit in (*repaired, *diagnosis.ambiguous) if is_within(path, [unit]))
        groups[next(units, path[:-1] or path)].append(path)
    yield from (_lost(unit, paths, diagnosis) for unit, paths in groups.items())
    by_objects: dict[tuple[str, ...], list[KeyPath]] = defaultdict(list)
    for path, left in diagnosis.narrowed:
        by_objects[left].append(path)
    for names, paths in by_objects.items():
        yield Finding.of(FindingCode.VALUE_NARROWED, "look", paths=_dotted(paths), names=names)
    if diagnosis.untried:
        yield Finding.of(FindingCode.VALUE_UNTRIED, "look", paths=_dotted(diagnosis.untried))
    for path, ours, now, harm in diagnosis.retyped:
        code = FindingCode.VALUE_RETYPED if harm else FindingCode.VALUE_MISTYPED
        yield Finding.of(code, "breaks" if harm is Harm.ALL else "look", path=dotted(path), old=ours, new=now)
    if idle := [path for path, harm in diagnosis.ignored.items() if not harm and not is_within(path, repaired)]:
        yield Finding.of(FindingCode.VALUE_IDLE, "info", paths=_dotted(idle))


def _lost(unit: KeyPath, paths: Sequence[KeyPath], diagnosis: Diagnosis) -> Finding:
    severity: Severity = "breaks" if any(diagnosis.ignored[path] is Harm.ALL for path in paths) else "look"
    if new := next((repair.new for repair in diagnosis.repairs if repair.old == unit), None):
        return Finding.of(FindingCode.VALUE_MOVED, severity, paths=_dotted(paths), new=dotted(new))
    if unit in diagnosis.ambiguous:
        return Finding.of(FindingCode.VALUE_LOST_AMBIGUOUS, severity, paths=_dotted(paths))
    return Finding.of(FindingCode.VALUE_LOST, severity, paths=_dotted(paths))


def _dotted(paths: Sequence[KeyPath]) -> tuple[str, ...]:
    return tuple(map(dotted, paths))
