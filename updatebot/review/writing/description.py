"""Lay out a review as Markdown. Its first lines say whether it can be merged."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from updatebot.model.changes import Change, Rewrite
from updatebot.model.findings import Severity
from updatebot.model.moves import Promotion
from updatebot.model.repairs import RepairPatch
from updatebot.model.reviews import LACKS_NOTES, MARKS, Description, Gist, Verdict
from updatebot.net import guard
from updatebot.review.notes.found import InChart, Note, Visit
from updatebot.review.results import Examined
from updatebot.review.secrets import Masks
from updatebot.review.verdict import about_its_pins, verdict_of
from updatebot.review.writing.commands import reconcile_script
from updatebot.review.writing.diff_section import DiffSection
from updatebot.review.writing.finding_lists import FindingLine, bullets, lines_of
from updatebot.review.writing.repair_section import repair_section
from updatebot.review.writing.scopes import environments_of, names, releases_of
from updatebot.review.writing.subjects import subject_of
from updatebot.support.markdown import code, collapsed, escape, fenced, fit, link, quoted, shares, table
from updatebot.support.wording import counted, listed, utc
from updatebot.versioning.version import Version

_HEADLINES = {"breaks": "Breaks", "look": "Needs a look", "clear": "No findings in what was checked"}
_IN_CHART = {InChart.ARCHIVE: "the chart's archive", InChart.ANNOTATION: "`artifacthub.io/changes`"}
_MAX_UNFOLDED = 8
_NO_LIMIT = 1 << 30
_MAX_NOTES_CHARS = 500_000


class Layout(NamedTuple):
    """Where a description is to stand."""

    limit: int = _NO_LIMIT  # In bytes.
    earlier: str = ""  # The description that this one replaces. It is kept below if this review lacks a part.
    how_to_repair: str = "`updatebot update --repair` applies them."


def describe(
    change: Change, examined: Sequence[Examined], patches: Sequence[RepairPatch], layout: Layout
) -> Description:
    sides = (side for each in change.upgrades for one in each.comparisons for side in (one.before, one.after))
    masks = Masks(values.data for side in sides for values in (side.values, side.defaults))
    lines = lines_of(examined, about_its_pins(change), masks)
    verdict = verdict_of(line.finding for line in lines)
    findings, unchecked = _having(lines, "breaks", "look"), _having(lines, "unchecked")
    lacks = _lacks(examined)
    head = f"{_headline(verdict, findings, unchecked)}\n{_summary(change, examined)}"
    parts: list[str | DiffSection] = [
        bullets(findings),
        repair_section(patches, masks, layout.how_to_repair),
        _promotions(change),
        _order(change),
        _section("Not checked", bullets(unchecked)),
        _section("Accepted by a rule", bullets(_having(lines, "accepted"))),
        _section("Also changes", bullets(_having(lines, "info"))),
        _section("Where", _places(change.rewrites) if change.rewrites else ""),
        " ".join(f"The version in {code(file)} goes to {code(new)}." for file, new in change.raised_parents),
        *(part for each in examined for part in _details(each, masks, named=len(examined) > 1)),
        _section("To apply it right after the merge", _commands(change)),
        collapsed("The review of the earlier proposal", layout.earlier) if lacks and layout.earlier else "",
    ]
    reported = tuple(line.reported for line in lines)
    return Description(
        body="\n\n".join([head, *_fitted(parts, layout.limit - len(head.encode()) - 2)]),
        verdict=verdict,
        complete=not unchecked,
        lacks=lacks,
        retry=any(line.finding.transient for line in lines),
        findings=reported,
        gist=Gist.of(reported),
    )


def _having(lines: Sequence[FindingLine], *severities: Severity) -> list[FindingLine]:
    return [line for line in lines if line.finding.severity in severities]


def _fitted(parts: Sequence[str | DiffSection], limit: int) -> list[str]:
    """A diff shortens itself evenly, and any other part loses its end."""
    whole = [part if isinstance(part, str) else part.text(_NO_LIMIT) for part in parts]
    rooms = shares([len(text.encode()) for text in whole], limit - 2 * len(whole))
    texts = [
        part.text(room) if isinstance(part, DiffSection) and len(text.encode()) > room else text
        for part, text, room in zip(parts, whole, rooms, strict=True)
    ]
    return fit([text for text in texts if text], limit)


def _lacks(examined: Sequence[Examined]) -> tuple[str, ...]:
    lacks = {found.finding.lacks for each in examined for found in each.found if found.finding.lacks}
    if any(each.evidence.notes.met_an_outage for each in examined):
        lacks.add(LACKS_NOTES)
    return tuple(sorted(lacks))


def _headline(verdict: Verdict, findings: Sequence[FindingLine], unchecked: Sequence[FindingLine]) -> str:
    parts = [f"### {MARKS[verdict]} {_HEADLINES[verdict]}"]
    if findings:
        parts.append(counted(len(findings), "finding"))
    if unchecked:
        parts.append(f"{counted(len(unchecked), 'thing')} not checked")
    return " · ".join(parts)


def _section(heading: str, text: str) -> str:
    return f"#### {heading}\n\n{text}" if text else ""


def _bullets(lines: Sequence[str], heading: str) -> str:
    return _section(heading, "\n".join(f"- {line}" for line in lines))


def _folded_if_long(summary: str, text: str) -> str:
    return collapsed(summary, text) if text.count("\n") > _MAX_UNFOLDED else text


def _commands(change: Change) -> str:
    script = reconcile_script(change.rewrites)
    return _folded_if_long("The commands", fenced(script, "sh")) if script else ""


def _summary(change: Change, examined: Sequence[Examined]) -> str:
    examined = [each for each in examined if not each.upgrade.only_retags]
    text = listed([f"**{escape(subject_of(each.upgrade))}**{_app_versions(each)}" for each in examined], 10)
    comparisons = [comparison for each in examined for comparison in each.upgrade.comparisons]
    releases = releases_of(comparisons)
    if not change.rewrites and releases != [change.upgrades[0].name]:  # No table of pins names them.
        text += f" for {names(releases)}"
    elif len(releases) > len(examined):
        text += f" for {counted(len(releases), 'release')}"
    environments = change.environments or sorted({name for each in change.rewrites for name in each.pin.environments})
    if any(each.by_hand for each in comparisons):  # It may reach more than its pins do.
        environments = environments_of(comparisons)
    return f"{text} in {names(environments)}" if environments else text


def _app_versions(examined: Examined) -> str:
    old, new = examined.evidence.old.field("appVersion"), examined.evidence.new.field("appVersion")
    if not new or (old == new and not examined.upgrade.step):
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
        return listed([f"“{escape(title)}”" for title in of], 8)

    lines = []
    if change.merge_after:
        lines.append(f"Merge **after** {titles(change.merge_after)}, which this release needs.")
    if change.merge_before:
        lines.append(f"Merge **before** {titles(change.merge_before)}, which must wait for this release.")
    return _bullets(lines, "Order")


def _places(rewrites: Sequence[Rewrite]) -> str:
    rows = [_place(rewrite) for rewrite in rewrites]
    return _folded_if_long(counted(len(rows), "pin"), table(["Environment", "Release", "File", "Version"], rows))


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
    return [names(pin.environments) or nowhere, names(releases), ", ".join(map(code, files)), step]


def _details(examined: Examined, masks: Masks, *, named: bool) -> Iterator[str | DiffSection]:
    upgrade, notes = examined.upgrade, examined.evidence.notes
    # A summary is HTML, where Markdown's escapes do not hold.
    of = " for " + re.sub(r"[^\w.,/+ -]", "", subject_of(upgrade).replace("→", "to")) if named else ""
    what = "Release notes" if upgrade.tagged else "Chart notes"
    if notes.of_chart:
        versions = counted(len({note.version for note in notes.of_chart}), "version")
        yield collapsed(f"{what}{of} ({versions})", _notes(notes.of_chart))
    elif notes.looked_in:
        places = dict.fromkeys(map(_looked_in, notes.looked_in))
        yield f"No {what.lower()} were found{of}. We looked in {', '.join(places)}."
    if notes.of_application:
        yield collapsed(f"Application notes{of} (by appVersion; not the chart's)", _notes(notes.of_application))
    yield DiffSection(examined, masks, of)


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

    parts = []
    room = _MAX_NOTES_CHARS
    for note in notes:
        parts.append(f"{heading(note)}\n\n{quoted(note.text[:room])}")
        room -= len(note.text)
        if room < 0:
            parts.append("*The rest of the notes is left out for its length.*")
            break
    return "\n\n".join(parts)
