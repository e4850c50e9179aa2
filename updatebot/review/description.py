"""Lay out a review. Its first lines answer "can I merge this?"."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from updatebot.markdown import code, collapsed, escape, fenced, fit, link, quoted, table
from updatebot.model import Description, Move, Promotion, Proposal, Verdict
from updatebot.results import MARKS
from updatebot.review.findings import Note, Upgrade, Weight
from updatebot.versions import published
from updatebot.wording import counted, listed, utc

_HEADLINES = {"breaks": "Breaks", "look": "Needs a look", "clear": "No findings in what was checked"}
_OBJECT_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")


def describe(proposal: Proposal, upgrades: Sequence[Upgrade], limit: int, earlier: str = "") -> Description:
    """`earlier` is the description that this one replaces. It is kept below if this review was let down."""
    breaks, looks = _remarks(upgrades, "breaks"), [*_remarks(upgrades, "look"), *_reverts(proposal)]
    unchecked = _remarks(upgrades, "unchecked")
    lacks = tuple(sorted({part for upgrade in upgrades for part in upgrade.lacks}))
    verdict: Verdict = "breaks" if breaks else "look" if looks else "clear"
    findings = [f"{MARKS['breaks']} {text}" for text in breaks] + [f"{MARKS['look']} {text}" for text in looks]
    counts = [_count(len(findings), "finding"), _count(len(unchecked), "thing", " not checked")]
    headline = f"### {MARKS[verdict]} {_HEADLINES[verdict]}" + "".join(f" · {count}" for count in counts if count)
    parts = [
        f"{headline}\n{_summary(proposal, upgrades)}",
        _bullets(findings),
        _promotions(proposal),
        _order(proposal),
        _bullets(unchecked, "Not checked"),
        _bullets(_remarks(upgrades, "info"), "Also changes"),
        f"#### Where\n\n{_places(proposal.moves)}",
        _parents(proposal),
        *(part for upgrade in upgrades for part in _details(upgrade, named=len(upgrades) > 1)),
        _commands(proposal),
        collapsed("The review of the earlier proposal", earlier) if lacks and earlier else "",
    ]
    head, *rest = filter(None, parts)
    body = "\n\n".join([head, *fit(rest, limit - len(head.encode()) - 2)])
    return Description(body, verdict, not unchecked, lacks, any(upgrade.retry for upgrade in upgrades))


def _count(number: int, noun: str, tail: str = "") -> str:
    return counted(number, noun) + tail if number else ""


def _bullets(lines: Sequence[str], heading: str = "") -> str:
    text = "\n".join(f"- {line}" for line in lines)
    return f"#### {heading}\n\n{text}" if heading and text else text


def _names(names: Sequence[str], show: Callable[[str], str] = code) -> str:
    return listed([show(name) for name in names], 8)


def _remarks(upgrades: Sequence[Upgrade], weight: Weight) -> list[str]:
    lines = []
    for upgrade in upgrades:
        everywhere = {name for deployment in upgrade.deployments for name in deployment.environments}
        for remark, environments in upgrade.remarks.items():
            if remark.weight == weight:
                only = f" *(in {_names(environments)})*" if environments and set(environments) != everywhere else ""
                lines.append(f"{f'**{_subject(upgrade)}:** ' if len(upgrades) > 1 else ''}{remark.text}{only}")
    return lines


def _subject(upgrade: Upgrade) -> str:
    return f"{escape(upgrade.location.chart)} {escape(upgrade.old)} → {escape(upgrade.new)}"


def _reverts(proposal: Proposal) -> list[str]:
    versions = sorted({move.reverted for move in proposal.moves if move.reverted})
    return [f"{code(version)} was merged here and then reverted; check that the cause is gone." for version in versions]


def _summary(proposal: Proposal, upgrades: Sequence[Upgrade]) -> str:
    def line(upgrade: Upgrade) -> str:
        old, new = (each.field("appVersion") if each else "" for each in (upgrade.old_release, upgrade.new_release))
        app = f"{code(old)} → {code(new)}" if old and old != new else f"stays {code(new)}" if old else code(new)
        return f"**{_subject(upgrade)}**" + (f" (appVersion {app})" if new else "")

    environments = proposal.lane or sorted({name for move in proposal.moves for name in move.pin.environments})
    return listed([line(upgrade) for upgrade in upgrades], 10) + (f" in {_names(environments)}" if environments else "")


def _promotions(proposal: Proposal) -> str:
    def line(chart: str, promotion: Promotion) -> str:
        environment, subject = code(promotion.environment), f"{escape(chart)} {code(promotion.version)}"
        if promotion.until:
            return (
                f"{environment} ran {subject} from {utc(promotion.since)} to {utc(promotion.until)}, then a newer one."
            )
        return f"{environment} has run {subject} since {utc(promotion.since)}."

    lines = (line(move.pin.uses[0].chart, each) for move in proposal.moves for each in move.promotions)
    return _bullets(list(dict.fromkeys(lines)), "Promotion")


def _parents(proposal: Proposal) -> str:
    return " ".join(f"The version in {code(file)} goes to {code(new)}." for file, new in proposal.raised_parents)


def _order(proposal: Proposal) -> str:
    after, before = (_names(titles, lambda title: f"“{escape(title)}”") for titles in (proposal.after, proposal.before))
    lines = [f"Merge **after** {after}, which this release needs."] if after else []
    lines += [f"Merge **before** {before}, which must wait for this release."] if before else []
    return _bullets(lines, "Order")


def _places(moves: Sequence[Move]) -> str:
    def version(text: str, resolved: str) -> str:
        return code(text) if published(text) else f"{code(text)} ({escape(resolved)})"

    def row(move: Move) -> list[str]:
        pin = move.pin
        files = sorted({pin.span.file, *(use.lock.span.file for use in pin.uses if use.lock)})
        reaches = _names(pin.environments) or (
            "none: overridden or switched off" if all(use.dormant for use in pin.uses) else "–"
        )
        change = f"{version((move.before or pin).version, move.old)} → {version(move.text, move.new)}"
        return [
            reaches,
            _names(sorted({use.release for use in pin.uses})),
            ", ".join(map(code, files)),
            change + " with its digest" * bool(move.digest),
        ]

    return table(["Environment", "Release", "File", "Version"], [row(move) for move in moves])


def _details(upgrade: Upgrade, named: bool) -> Iterator[str]:
    # A summary is HTML, where Markdown's escapes do not hold.
    of = " for " + re.sub(r"[^\w.+ -]", "", f"{upgrade.location.chart} {upgrade.old} to {upgrade.new}") if named else ""
    if upgrade.notes:
        yield collapsed(
            f"Chart notes{of} ({_count(len({note.version for note in upgrade.notes}), 'version')})",
            _notes(upgrade.notes),
        )
    elif upgrade.looked_in:
        yield f"No chart notes were found{of}. We looked in {', '.join(dict.fromkeys(upgrade.looked_in))}."
    if upgrade.app_notes:
        yield collapsed(f"Application notes{of} (by appVersion; not the chart's)", _notes(upgrade.app_notes))
    if any(upgrade.diffs):
        diffs = (
            (f"**{_names(sorted(set(names)))}**\n\n" if names else "")
            + (fenced(text, "diff") if text else "No change.")
            for text, names in upgrade.diffs.items()
        )
        yield collapsed(f"Rendered diff{of}", "\n\n".join(diffs))
    elif upgrade.diffs:
        yield f"The rendered manifests{of} do not change, apart from version labels and checksums."


def _notes(notes: Sequence[Note]) -> str:
    def heading(note: Note) -> str:
        return f"#### {escape(note.version)}{': upgrade notes' * note.is_upgrade_note} · {link(note.source, note.url)}"

    return "\n\n".join(f"{heading(note)}\n\n{quoted(note.text)}" for note in notes)


def _commands(proposal: Proposal) -> str:
    by_cluster: dict[str, dict[tuple[str, str, str], None]] = {}
    for use in (use for move in proposal.moves for use in move.pin.uses if not use.dormant and use.reconcile):
        by_cluster.setdefault(use.environment, {}).update(dict.fromkeys(use.reconcile))
    scripts: dict[str, list[str]] = {}
    for cluster, objects in by_cluster.items():
        lines = []
        # These get pasted into a shell, so only what can be the name of a Kubernetes object gets in.
        for kind, namespace, name in sorted(objects, key=lambda each: each[0] != "kustomization"):
            if _OBJECT_NAME.fullmatch(name):
                elsewhere = _OBJECT_NAME.fullmatch(namespace) and namespace != "flux-system"
                lines.append(f"flux reconcile {kind} {name} --with-source" + (f" -n {namespace}" if elsewhere else ""))
        scripts.setdefault("\n".join(lines), []).append(re.sub(r"[^\w./-]", "", cluster))
    text = "\n".join(
        (f"# {', '.join(names)}\n" if any(names) else "") + script for script, names in scripts.items() if script
    )
    return f"#### To apply it right after the merge\n\n{fenced(text, 'sh')}" if text else ""
