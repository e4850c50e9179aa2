"""Lay out a review as Markdown. Its first lines say whether it can be merged."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from updatebot.model.changes import Change, Rewrite, Upgrade
from updatebot.model.moves import Promotion
from updatebot.model.reviews import LACKS_NOTES, MARKS, Description, Verdict
from updatebot.net import guard
from updatebot.review.commands import reconcile_script
from updatebot.review.evidence import Evidence
from updatebot.review.findings import Severity, finding_as_markdown
from updatebot.review.notes.found import InChart, Note, Visit
from updatebot.review.results import Examined
from updatebot.review.verdict import reverts_in, verdict_of
from updatebot.support.markdown import code, collapsed, escape, fenced, fit, link, quoted, table
from updatebot.support.wording import counted, listed, utc
from updatebot.versioning.version import Version

_HEADLINES = {"breaks": "Breaks", "look": "Needs a look", "clear": "No findings in what was checked"}
_IN_CHART = {InChart.ARCHIVE: "the chart's archive", InChart.ANNOTATION: "`artifacthub.io/changes`"}


def describe(change: Change, examined: Sequence[Examined], limit: int, earlier: str = "") -> Description:
    """`earlier` is the description that this one replaces. It is kept below if this review lacks a part."""
    reverts = reverts_in(change)
    verdict = verdict_of([*reverts, *(found.finding for each in examined for found in each.found)])
    breaks = _lines(examined, "breaks")
    looks = [*_lines(examined, "look"), *map(finding_as_markdown, reverts)]
    unchecked = _lines(examined, "unchecked")
    lacks = _lacks(examined)
    findings = [f"{MARKS['breaks']} {text}" for text in breaks] + [f"{MARKS['look']} {text}" for text in looks]
    head = f"{_headline(verdict, findings, unchecked)}\n{_summary(change, examined)}"
    script = reconcile_script(change.rewrites)
    parts = [
        _bullets(findings),
        _promotions(change),
        _order(change),
        _bullets(unchecked, "Not checked"),
        _bullets(_lines(examined, "info"), "Also changes"),
        f"#### Where\n\n{_places(change.rewrites)}",
        " ".join(f"The version in {code(file)} goes to {code(new)}." for file, new in change.raised_parents),
        *(part for each in examined for part in _details(each, named=len(examined) > 1)),
        f"#### To apply it right after the merge\n\n{fenced(script, 'sh')}" if script else "",
        collapsed("The review of the earlier proposal", earlier) if lacks and earlier else "",
    ]
    body = "\n\n".join([head, *fit([part for part in parts if part], limit - len(head.encode()) - 2)])
    retry = any(found.finding.transient for each in examined for found in each.found)
    return Description(body, verdict, complete=not unchecked, lacks=lacks, retry=retry)


def _lacks(examined: Sequence[Examined]) -> tuple[str, ...]:
    lacks = {found.finding.lacks for each in examined for found in each.found if found.finding.lacks}
    if any(each.evidence.notes.met_an_outage for each in examined):
        lacks.add(LACKS_NOTES)
    return tuple(sorted(lacks))


def _headline(verdict: Verdict, findings: Sequence[str], unchecked: Sequence[str]) -> str:
    parts = [f"### {MARKS[verdict]} {_HEADLINES[verdict]}"]
    if findings:
        parts.append(counted(len(findings), "finding"))
    if unchecked:
        parts.append(f"{counted(len(unchecked), 'thing')} not checked")
    return " · ".join(parts)


def _bullets(lines: Sequence[str], heading: str = "") -> str:
    text = "\n".join(f"- {line}" for line in lines)
    return f"#### {heading}\n\n{text}" if heading and text else text


def _names(names: Sequence[str], show: Callable[[str], str] = code) -> str:
    return listed([show(name) for name in names], 8)


def _lines(examined: Sequence[Examined], severity: Severity) -> list[str]:
    """A finding that several comparisons share is one line. It names its environments unless it holds for all."""
    lines = []
    for each in examined:
        subject = f"**{_subject(each.upgrade)}:** " if len(examined) > 1 else ""
        everywhere = {name for comparison in each.upgrade.comparisons for name in comparison.environments}
        environments_by_text: dict[str, set[str]] = defaultdict(set)
        for found in each.found:
            if found.finding.severity == severity:
                environments_by_text[finding_as_markdown(found.finding)].update(found.environments)
        for text, environments in environments_by_text.items():
            only = f" *(in {_names(sorted(environments))})*" if environments and environments != everywhere else ""
            lines.append(f"{subject}{text}{only}")
    return lines


def _subject(upgrade: Upgrade) -> str:
    return f"{escape(upgrade.package.name)} {escape(upgrade.old.text)} → {escape(upgrade.new.text)}"


def _summary(change: Change, examined: Sequence[Examined]) -> str:
    upgrades = listed([f"**{_subject(each.upgrade)}**{_app_versions(each.evidence)}" for each in examined], 10)
    environments = change.environments or sorted({name for each in change.rewrites for name in each.pin.environments})
    return f"{upgrades} in {_names(environments)}" if environments else upgrades


def _app_versions(evidence: Evidence) -> str:
    old, new = evidence.old.field("appVersion"), evidence.new.field("appVersion")
    if not new:
        return ""
    if not old:
        return f" (appVersion {code(new)})"
    return f" (appVersion stays {code(new)})" if old == new else f" (appVersion {code(old)} → {code(new)})"


def _promotions(change: Change) -> str:
    def line(chart: str, promotion: Promotion) -> str:
        environment, subject = code(promotion.environment), f"{escape(chart)} {code(promotion.version)}"
        if promotion.until:
            return (
                f"{environment} ran {subject} from {utc(promotion.since)} to {utc(promotion.until)}, then a newer one."
            )
        return f"{environment} has run {subject} since {utc(promotion.since)}."

    lines = (line(rewrite.pin.uses[0].chart, each) for rewrite in change.rewrites for each in rewrite.promotions)
    return _bullets(list(dict.fromkeys(lines)), "Promotion")


def _order(change: Change) -> str:
    def titles(of: Sequence[str]) -> str:
        return _names(of, lambda title: f"“{escape(title)}”")

    lines = []
    if change.merge_after:
        lines.append(f"Merge **after** {titles(change.merge_after)}, which this release needs.")
    if change.merge_before:
        lines.append(f"Merge **before** {titles(change.merge_before)}, which must wait for this release.")
    return _bullets(lines, "Order")


def _places(rewrites: Sequence[Rewrite]) -> str:
    return table(["Environment", "Release", "File", "Version"], [_place(rewrite) for rewrite in rewrites])


def _place(rewrite: Rewrite) -> list[str]:
    pin = rewrite.pin

    def version(text: str, resolved: Version) -> str:
        return code(text) if pin.versioning.parse_published(text) else f"{code(text)} ({escape(resolved.text)})"

    nowhere = "none: overridden or switched off" if all(use.dormant for use in pin.uses) else "–"
    releases = sorted({use.installation.name for use in pin.uses})
    files = sorted({pin.span.file, *(use.lock.span.file for use in pin.uses if use.lock)})
    step = f"{version(rewrite.old_text, rewrite.old)} → {version(rewrite.new_text, rewrite.new)}"
    if rewrite.with_digest:
        step += " with its digest"
    return [_names(pin.environments) or nowhere, _names(releases), ", ".join(map(code, files)), step]


def _details(examined: Examined, *, named: bool) -> Iterator[str]:
    upgrade, notes = examined.upgrade, examined.evidence.notes
    # A summary is HTML, where Markdown's escapes do not hold.
    of = " for " + re.sub(r"[^\w.+ -]", "", f"{upgrade.package.name} {upgrade.old} to {upgrade.new}") if named else ""
    if notes.of_chart:
        versions = counted(len({note.version for note in notes.of_chart}), "version")
        yield collapsed(f"Chart notes{of} ({versions})", _notes(notes.of_chart))
    elif notes.looked_in:
        places = dict.fromkeys(map(_looked_in, notes.looked_in))
        yield f"No chart notes were found{of}. We looked in {', '.join(places)}."
    if notes.of_application:
        yield collapsed(f"Application notes{of} (by appVersion; not the chart's)", _notes(notes.of_application))
    something_changes = any(text != "" for text in examined.diffs)
    if something_changes:
        diffs = (_diff(text, environments) for text, environments in examined.diffs.items())
        yield collapsed(f"Rendered diff{of}", "\n\n".join(diffs))
    elif examined.diffs:
        yield f"The rendered manifests{of} do not change, apart from version labels and checksums."


def _looked_in(place: InChart | Visit) -> str:
    if isinstance(place, InChart):
        return _IN_CHART[place]
    shown = link(guard.shown(place.url), guard.shown(place.url))
    if not place.error:
        return shown
    why = "no repository that we can read" if place.error.status == 404 else escape(str(place.error))
    return f"{shown} ({why})"


def _notes(notes: Sequence[Note]) -> str:
    def heading(note: Note) -> str:
        what = ": upgrade notes" if note.is_upgrade_note else ""
        return f"#### {escape(note.version)}{what} · {link(note.title, note.url)}"

    return "\n\n".join(f"{heading(note)}\n\n{quoted(note.text)}" for note in notes)


def _diff(text: str, environments: Sequence[str]) -> str:
    heading = f"**{_names(sorted(set(environments)))}**\n\n" if environments else ""
    return heading + (fenced(text, "diff") if text else "No change.")
