"""Turn proven repairs into patches, and apply those that are wanted and safe."""

from __future__ import annotations

from collections.abc import Sequence

from updatebot.edit.layout import CannotEdit
from updatebot.edit.repairs import bystander, files_with, positions_of, reaches_in, sharing_files
from updatebot.edit.text import diff
from updatebot.model.packages import ONLY_CHARTS
from updatebot.model.proposals import Edit
from updatebot.model.repairs import Prescription, Repair, RepairPatch, Repairs
from updatebot.scan.checkout import Checkout
from updatebot.support.errors import Unreadable
from updatebot.text.tree import Edited, Tree

_CONTEXT = 2


def patches_for(
    checkout: Checkout, versions: Edit, prescriptions: Sequence[Prescription], *, apply_all: bool = False
) -> Repairs:
    """The repairs go on top of `versions`. Without `apply_all`, the setting `repair` decides."""
    patches = []
    files: dict[str, bytes] = {}
    for group in sharing_files(prescriptions):
        tree = Edited(checkout.tree, {**versions.files, **files})
        try:
            changed, obstacle = _spliced(checkout, tree, group)
        except (CannotEdit, Unreadable) as error:
            changed, obstacle = {}, str(error)
        text = "".join(diff(path, tree.read(path), content, _CONTEXT) for path, content in sorted(changed.items()))
        applied = not obstacle and (apply_all or all(each.comparison.repair for each in group))
        patches.append(RepairPatch(tuple(group), text, obstacle, applied))
        if applied:
            files |= changed
    return Repairs(tuple(patches), Edit(files))


def _spliced(checkout: Checkout, tree: Tree, group: Sequence[Prescription]) -> tuple[dict[str, bytes], str]:
    """The new contents, and why they may not be applied, if so. Each repair is found by a scan after the last."""
    first = scan = checkout.scan_of(tree, ONLY_CHARTS)  # A repair may well move the key of an image.
    reaches = reaches_in(first)
    repairs: dict[int, Sequence[Repair]] = {}
    for each in group:
        positions = positions_of(each, reaches)
        if not positions:
            raise CannotEdit("its values depend on the version")
        repairs |= dict.fromkeys(positions, each.repairs)
    changed: dict[str, bytes] = {}
    for repair in dict.fromkeys(repair for each in group for repair in each.repairs):
        now = reaches_in(scan)
        if len(now) != len(reaches):
            raise CannotEdit("the edit would change which releases there are")
        uses = (now[at].use for at, own in repairs.items() if repair in own)
        changed |= files_with(repair, Edited(tree, changed), uses, checkout.rules.is_ignored)
        scan = checkout.scan_of(Edited(tree, changed), ONLY_CHARTS)
    other = bystander(first, scan, repairs)
    if other:
        return changed, f"the same text also feeds {other}, which stays on its chart or for which this is not proven"
    return changed, ""
