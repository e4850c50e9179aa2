"""The hashes that pull requests and the state hold. A changed recipe would push every open pull request again."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence

from updatebot.model.changes import Change, Comparison, Upgrade
from updatebot.model.moves import Move, Promotion
from updatebot.model.origins import OwnChart, PublishedChart
from updatebot.model.pins import Pin
from updatebot.model.proposals import Proposal
from updatebot.model.repairs import Prescription
from updatebot.model.values import Uncertain, Values
from updatebot.support.wording import listed
from updatebot.text.keys import is_placed

_JSON_SCALARS = (str, int, float, bool, type(None))
_DOUBTS_NAMED = 5


def fingerprint(*parts: object) -> str:
    """A short hash of plain JSON data. Raises `TypeError` for any type of ours, whose fields may be renamed."""
    _require_plain(parts)
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def _require_plain(data: object) -> None:
    if type(data) is dict:
        _require_plain(list(data.values()))
    elif type(data) is list or type(data) is tuple:
        for item in data:
            _require_plain(item)
    elif isinstance(data, str) and is_placed(data):
        return  # A file's key, such as a release's name, is stored as the string that it is.
    elif type(data) not in _JSON_SCALARS:
        raise TypeError(f"a {type(data).__name__} has no stored form; spell out its fields")


def edits_hash(proposal: Proposal) -> str:
    """It changes when the proposal's commit would."""
    edits = sorted([move.pin.key, move.pin.version, move.text, move.digest, _locked(move)] for move in proposal.moves)
    return fingerprint([*edits, *proposal.raised_parents])


def repairs_hash(applied: Sequence[Prescription]) -> str:
    """It changes with the repairs, and with the values that they are made in. Empty if there are none."""
    made = [
        [each.comparison.after.values.data, [[one.old, one.new, one.reshape.value] for one in each.repairs]]
        for each in applied
    ]
    return fingerprint(made) if made else ""


def _locked(move: Move) -> str:
    """What a lock file will say. An unlocked range resolves anew without an edit."""
    return move.new.text if any(use.lock for use in move.pin.uses) else ""


def approval_id(pin: Pin, version: str) -> str:
    """Names the dashboard's checkbox that approves one version of one pin."""
    return fingerprint(pin.key, version)


def waiting_id(branch: str) -> str:
    """Names the dashboard's checkbox that opens the update which waits to be on this branch."""
    return fingerprint(branch)


def inputs_hash(change: Change) -> str:
    """It changes when the description would, and needs no download."""
    upgrades = list(map(_proposed, change.upgrades))
    places = [[each.pin.key, each.new_text, each.reverted, _appliers(each.pin)] for each in change.rewrites]
    promotions = dict.fromkeys(promotion for each in change.rewrites for promotion in each.promotions)
    return fingerprint(
        upgrades,
        places,
        change.title,
        change.merge_after,
        change.merge_before,
        *map(_promoted, promotions),
        *change.raised_parents,
        *(pin.key for each in change.rewrites for pin in each.left_behind),
    )


def _proposed(upgrade: Upgrade) -> list[object]:
    old, new = upgrade.old, upgrade.new
    comparisons = list(map(_compared, upgrade.comparisons))
    if not isinstance(old, PublishedChart) or not isinstance(new, PublishedChart):  # That of a release with an image.
        return [upgrade.name, new.digest if isinstance(new, OwnChart) else "", comparisons]
    digests = [old.digest, new.digest] if new.digest else []
    return [new.package.address, old.spelling, new.spelling, upgrade.changelog, comparisons, *digests]


def commits_hash(head: str, merge_base: str) -> str:
    """In place of `inputs_hash`, for the review of a branch that a person has committed to."""
    return fingerprint(head, merge_base)


def comparison_hash(comparison: Comparison) -> str:
    """Equal for two comparisons of one upgrade that one review serves."""
    return fingerprint(_compared(comparison))


def _compared(comparison: Comparison) -> list[object]:
    installation, new, old = comparison.installation, comparison.after.values, comparison.before.values
    return [
        comparison.kind,
        installation.name,
        installation.namespace,
        installation.installer.upgrades_crds,
        comparison.environments,
        [new.data, _unread(new)],
        [old.data, _unread(old)],
        comparison.kubernetes_version,
        *_where_set(comparison),
    ]


def _where_set(comparison: Comparison) -> list[object]:
    """These count only where they are set, so that a hash from before there were such inputs still holds."""
    capabilities = comparison.installation.capabilities
    inputs = {
        "accept": comparison.accept,
        "api_versions": comparison.api_versions,
        "repair": comparison.repair,
        "kubeVersion": capabilities.kubernetes_version,
        "apiVersions": capabilities.api_versions,
    }
    return [[name, value] for name, value in inputs.items() if value]


def _unread(values: Values) -> list[str]:
    """Without their places, as a line that is added above them changes no review."""
    doubts: list[str] = []
    for doubt in values.doubts:
        path = ".".join(key for key in doubt.path if isinstance(key, str)).lstrip(".")
        if doubt.about is Uncertain.KEYS:
            doubts.append(f"keys in {path or 'the values'}")
        elif path not in doubts:
            doubts.append(path)
    words = [gap.what for gap in values.gaps]
    if doubts:
        words.append(f"{listed(doubts, _DOUBTS_NAMED)}, set from outside the repository or by a template")
    return list(dict.fromkeys(words))


def _appliers(pin: Pin) -> list[tuple[tuple[str, str, str], ...]]:
    applied_by = {use.installation.applied_by for use in pin.uses}
    return sorted(tuple((each.kind, each.namespace, each.name) for each in objects) for objects in applied_by)


def _promoted(promotion: Promotion) -> list[str | None]:
    until = promotion.until.isoformat(" ") if promotion.until else None
    return [promotion.environment, promotion.version, promotion.since.isoformat(" "), until]
