"""Splice repairs into the files that have their keys, and tell by a second scan that nothing else has changed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from updatebot.edit.keys import with_repair
from updatebot.edit.layout import CannotEdit
from updatebot.edit.verify import fault
from updatebot.model.pins import Reach, Scan, Use
from updatebot.model.places import Span
from updatebot.model.repairs import Prescription, Repair, repaired
from updatebot.model.values import Values
from updatebot.support.data import dotted, has_path, is_within
from updatebot.text.file import File
from updatebot.text.files import folder_of, is_hcl, name_of
from updatebot.text.outline import places
from updatebot.text.tree import Tree


def reaches_in(scan: Scan) -> list[Reach]:
    return [Reach(pin, use) for pin in scan.pins for use in pin.uses]


def positions_of(prescription: Prescription, reaches: Sequence[Reach]) -> list[int]:
    """Those of its uses, which a later scan has at the same positions."""
    comparison = prescription.comparison
    keys = set(comparison.uses)
    ours = (at for at, reach in enumerate(reaches) if reach.key in keys)
    return [at for at in ours if reaches[at].use.installation.values.read().data == comparison.after.values.data]


def sharing_files(prescriptions: Iterable[Prescription]) -> list[list[Prescription]]:
    """The repairs in one group are applied all together or not at all."""
    groups: list[tuple[set[str], list[Prescription]]] = []
    for each in prescriptions:
        spans = each.comparison.after.values.key_spans
        files = {span.file for repair in each.repairs for span in spans.get(repair.old, ())}
        members = []
        for group in [group for group in groups if not files.isdisjoint(group[0])]:
            groups.remove(group)
            files |= group[0]
            members += group[1]
        groups.append((files, [*members, each]))
    return [members for _, members in groups]


def files_with(repair: Repair, tree: Tree, uses: Iterable[Use], is_ignored: Callable[[str], bool]) -> dict[str, bytes]:
    """The new content of each file that has its key for these uses. Raises `CannotEdit`."""
    spans: set[Span] = set()
    umbrellas: set[str] = set()
    for use in uses:
        values = use.installation.values.read()
        umbrellas.update(
            folder_of(step.file) for step in use.chain if use.parent and name_of(step.file) == "Chart.yaml"
        )
        if has_path(values.data, repair.old) and not values.key_spans.get(repair.old):
            raise CannotEdit(f"{dotted(repair.old)} is made by a template, and written nowhere")
        if outside := next((gap for gap in values.gaps if is_within(gap.target, [repair.old])), None):
            raise CannotEdit(f"{dotted(outside.target)} is a targetPath for {outside.what}")
        spans.update(values.key_spans.get(repair.old, ()))
    contents = {}
    for path in sorted({span.file for span in spans}):
        file = File(path, tree.read(path))
        content = file.content
        for span in sorted((span for span in spans if span.file == path), reverse=True):
            try:
                _require_ours(file, span, is_ignored)
                _require_unread(tree, {folder_of(path), *umbrellas}, file.content[span.start : span.end])
                content = with_repair(content, span, repair)
            except CannotEdit as error:
                raise CannotEdit(f"in {path}:{span.line}, {error}") from None
        contents[path] = file.encode(content)
    return contents


def _require_ours(file: File, span: Span, is_ignored: Callable[[str], bool]) -> None:
    if is_ignored(file.path):
        raise CannotEdit("it is under ignore_paths")
    if is_hcl(file.path):
        raise CannotEdit("it is written in Terraform's language, in which no key is moved")
    if places(file, [span.start])[span.start].secret:
        raise CannotEdit("it is a Secret, or is encrypted")


def _require_unread(tree: Tree, folders: Iterable[str], key: str) -> None:
    """A chart of ours gets the values of its dependencies too, and no scan sees what its templates make of them."""
    reading = re.compile(rb"""[."]%b\b""" % re.escape(key.encode(errors="replace")))
    prefixes = (f"{folder}/".removeprefix("/") for folder in folders)
    templates = tuple(f"{prefix}templates/" for prefix in prefixes if f"{prefix}Chart.yaml" in tree.files)
    for path in tree.files if templates else ():
        if path.startswith(templates) and reading.search(tree.read(path)):
            raise CannotEdit(f"the template {path} may read that key too")


def bystander(before: Scan, after: Scan, repairs: Mapping[int, Sequence[Repair]]) -> str:
    """The first other release whose values the edit changes, if any. `repairs` are by a use's position.

    Raises `CannotEdit` if the edit does not make exactly these repairs.
    """
    if reason := fault(before, after, []):
        raise CannotEdit(reason)
    others = []
    reaches = reaches_in(before)
    umbrellas = {_release_of(reaches[at].use) for at in repairs if reaches[at].use.parent}
    for at, (old, new) in enumerate(zip(reaches, reaches_in(after), strict=False)):
        # The release of an umbrella holds the values of its dependencies, and only hands them on.
        is_an_umbrella = not old.use.package and not old.use.parent and _release_of(old.use) in umbrellas
        if at not in repairs and (old.use.dormant or is_an_umbrella):
            continue
        was, now = old.use.installation.values.read(), new.use.installation.values.read()
        if _is_repaired(was, now, repairs.get(at, ())):
            continue
        where = f" in {old.use.environment}" if old.use.environment else ""
        release = f"the release {old.use.installation.name}{where}"
        if at in repairs:
            raise CannotEdit(f"{release} would not get exactly the repaired values")
        others.append(release)
    return others[0] if others else ""


def _release_of(use: Use) -> tuple[str, str]:
    return use.installation.namespace, use.installation.name


def _is_repaired(was: Values, now: Values, repairs: Sequence[Repair]) -> bool:
    try:
        return bool(repaired(was.data, repairs) == now.data) and len(was.gaps) == len(now.gaps)
    except ValueError:
        return False
