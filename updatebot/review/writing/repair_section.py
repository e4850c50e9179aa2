"""The proven repairs, each as a patch."""

from __future__ import annotations

from collections.abc import Sequence

from updatebot.model.repairs import Repair, RepairPatch, Reshape
from updatebot.review.secrets import Masks
from updatebot.review.writing.scopes import names, releases_of
from updatebot.support.data import dotted
from updatebot.support.markdown import code, collapsed, escape, fenced
from updatebot.support.wording import counted

_MAX_UNFOLDED = 2
_FORMS = {
    Reshape.TO_STRING: "a string",
    Reshape.FROM_STRING: "a value without quotes",
    Reshape.INTO_LIST: "a list",
    Reshape.OUT_OF_LIST: "its one item",
    Reshape.KEYED_BY_NAME: "a map by name",
    Reshape.NAMED_ITEMS: "a list of named items",
    Reshape.PAIRS_TO_MAP: "a map",
    Reshape.MAP_TO_PAIRS: "a list of names and values",
}


def repair_section(patches: Sequence[RepairPatch], masks: Masks, how_to_apply: str) -> str:
    if not patches:
        return ""
    intro = "Renders have shown that these values do on the new chart what ours did on the old."
    if any(patch.applied for patch in patches):
        intro += " They are applied, and this review is of the repaired values."
    if any(not patch.applied and not patch.obstacle for patch in patches):
        intro += f" {how_to_apply}"
    texts = [_patch(patch, masks, named=len(patches) > 1) for patch in patches]
    shown, folded = texts[:_MAX_UNFOLDED], texts[_MAX_UNFOLDED:]
    if folded:
        shown.append(collapsed(f"Repairs for {counted(len(folded), 'more release')}", "\n\n".join(folded)))
    return "\n\n".join(["#### Repairs", intro, *shown])


def _patch(patch: RepairPatch, masks: Masks, *, named: bool) -> str:
    repairs = dict.fromkeys(repair for each in patch.prescriptions for repair in each.repairs)
    releases = names(releases_of(each.comparison for each in patch.prescriptions))
    parts = [
        f"**{releases}**{' (applied)' if patch.applied else ''}" if named else "",
        "\n".join(f"- {_in_words(repair)}" for repair in repairs),
        fenced(masks.text(patch.diff), "diff") if patch.diff else "",
        f"This cannot be applied for you: {escape(patch.obstacle)}." if patch.obstacle else "",
    ]
    return "\n\n".join(filter(None, parts))


def _in_words(repair: Repair) -> str:
    old = code(dotted(repair.old))
    if repair.new is None:
        return f"Drop {old}."
    if repair.new == repair.old:
        return f"Write {old} as {_FORMS[repair.reshape]}."
    form = f", as {_FORMS[repair.reshape]}" if repair.reshape in _FORMS else ""
    return f"Move {old} to {code(dotted(repair.new))}{form}."
