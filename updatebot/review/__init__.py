"""Tell the reviewer what an upgrade will do: findings, notes and the rendered diff."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from updatebot.config.rules import Rules
from updatebot.errors import BadArchive, FetchError
from updatebot.markdown import code, escape
from updatebot.model import (
    LACKS_HELM,
    LACKS_NOTES,
    Description,
    Details,
    Failure,
    Listings,
    Location,
    Move,
    Proposal,
    Release,
    Use,
    Wanted,
    fingerprint,
)
from updatebot.review import metadata, notes
from updatebot.review.chart import Chart
from updatebot.review.checks import check
from updatebot.review.description import describe
from updatebot.review.findings import Deployment, Note, Remark, Upgrade
from updatebot.review.notes.repository import Repositories
from updatebot.review.render import helm_path
from updatebot.versions import parse_version, published

_MAX_OCI_RELEASES = 50  # Each costs a pull.
_BREAKING = re.compile(r"\bBREAKING\b|^(#+ |\*\*)\W*Breaking", re.M)


class Charts(Protocol):
    def release(self, wanted: Wanted) -> Release: ...

    def fetch_details(self, wanted: Collection[Wanted]) -> Details: ...

    def archive(self, location: Location, release: Release) -> bytes: ...


class _Between(NamedTuple):
    """The releases after the old version up to the new, newest first."""

    releases: list[Release]
    whole: bool  # All could be read.
    outage: bool = False


class Reviewer:
    def __init__(self, charts: Charts, listings: Listings, rules: Rules, repositories: Repositories) -> None:
        self._charts, self._listings, self._rules, self._repositories = charts, listings, rules, repositories

    def inputs_hash(self, proposal: Proposal) -> str:
        """It changes when the description would, and needs no download."""
        upgrades = [
            (
                str(each.location),
                each.old,
                each.new,
                each.changelog,
                [_inputs(deployment) for deployment in each.deployments],
            )
            for each in self._upgrades(proposal)
        ]
        places = [
            (m.pin.key, m.text, m.reverted, sorted({use.reconcile for use in m.pin.uses})) for m in proposal.moves
        ]
        promotions = dict.fromkeys(each for move in proposal.moves for each in move.promotions)
        return fingerprint(
            upgrades, places, proposal.title, proposal.after, proposal.before, *promotions, *proposal.raised_parents
        )

    def can_supply(self, lacks: Collection[str]) -> bool:
        """Whether a review that lacked these parts may come out fuller now."""
        return LACKS_NOTES in lacks or (LACKS_HELM in lacks and helm_path() is not None)

    def is_security(self, proposal: Proposal) -> bool:
        steps = {(location, move.old, move.new) for move in proposal.moves for location in move.pin.locations}
        releases = (release for step in steps for release in self._between(*step).releases)
        return any(map(metadata.is_security_update, releases))

    def review(self, proposal: Proposal, limit: int, earlier: str = "") -> Description:
        upgrades = self._upgrades(proposal)
        for upgrade in upgrades:
            upgrade.remark(metadata.step_remarks(upgrade))
            if upgrade.location.is_chart and upgrade.old != upgrade.new:
                self._examine(upgrade)
        return describe(proposal, upgrades, limit, earlier)

    def _upgrades(self, proposal: Proposal) -> list[Upgrade]:
        grouped: dict[tuple[Location, str, str], list[tuple[Move, Use]]] = {}
        for move in proposal.moves:
            for use in move.pin.uses:
                if use.location:
                    grouped.setdefault((use.location, move.old, move.new), []).append((move, use))
        upgrades = []
        for key, pairs in grouped.items():
            settings = [
                self._rules.of(move.pin, use, move.level, parse_version(move.old)).settings for move, use in pairs
            ]
            deployed = [use for _, use in pairs if not use.dormant]
            crowded = _crowded(deployed)
            deployments: dict[str, Deployment] = {}
            for (move, use), each in zip(pairs, settings, strict=True):
                if use.dormant and deployed:
                    continue
                values = use.values()
                earlier = (old for old in (move.before.uses if move.before else ()) if old.identity == use.identity)
                deployment = Deployment(
                    use, (), values, next((old.values() for old in earlier), values), each.kubernetes_version
                )
                same = deployments.get(identity := fingerprint(_inputs(deployment)), deployment)
                name = use.instance if use.instance and use.environment in crowded else use.environment
                deployments[identity] = same._replace(environments=tuple(sorted({*same.environments, name} - {""})))
            upgrades.append(
                Upgrade(
                    *key, list(deployments.values()), next(filter(None, (each.changelog for each in settings)), None)
                )
            )
        return upgrades

    def _between(self, location: Location, old: str, new: str) -> _Between:
        listing, first, last = self._listings.get(location, ()), parse_version(old), parse_version(new)
        if isinstance(listing, Failure) or not (first and last and location.is_chart):
            return _Between([], whole=True)
        found = {
            version.order: spelling
            for spelling in listing
            if (version := published(spelling))
            and first.order < version.order <= last.order
            and (last.prerelease or not version.prerelease)
        }
        wanted = [Wanted(location, found[order]) for order in sorted(found, reverse=True)]
        details = self._charts.fetch_details(wanted[:_MAX_OCI_RELEASES] if location.kind == "oci" else wanted)
        releases = [each for each in details.values() if isinstance(each, Release)]
        outage = any(isinstance(each, Failure) and each.transient for each in details.values())
        return _Between(releases, len(releases) == len(wanted), outage)

    def _examine(self, upgrade: Upgrade) -> None:
        upgrade.old_release, old = self._fetch(upgrade, upgrade.old)
        upgrade.new_release, new = self._fetch(upgrade, upgrade.new)
        between, whole, outage = self._between(upgrade.location, upgrade.old, upgrade.new)
        upgrade.retry |= outage
        if not whole:
            upgrade.remark(
                [Remark("unchecked", f"The notes of some versions in between: only {len(between)} were read.")]
            )
        if release := upgrade.new_release:
            upgrade.remark(metadata.release_remarks(release, between))
            was = upgrade.old_release.field("kubeVersion") if upgrade.old_release else ""
            for each in upgrade.deployments:
                upgrade.remark(
                    metadata.kubernetes_remarks(was, release.field("kubeVersion"), each.kubernetes_version),
                    each.environments,
                )
                upgrade.remark(metadata.archive_url_remarks(release, each.use), each.environments)
        if new:
            check(upgrade, old, new)
        notes.collect(upgrade, between, new, self._repositories)
        upgrade.remark(_note_remarks(upgrade.notes))

    def _fetch(self, upgrade: Upgrade, version: str) -> tuple[Release | None, Chart | None]:
        location, release = upgrade.location, None
        try:
            release = self._charts.release(Wanted(location, self._spelling(location, version)))
            chart = Chart.unpack(self._charts.archive(location, release), f"the archive of {version}")
        except FetchError as error:
            upgrade.lacks.add("old chart" if version == upgrade.old else "new chart")
            upgrade.retry |= error.transient
            if version == upgrade.old:
                upgrade.remark(
                    [Remark("unchecked", f"Values, CRDs and manifests against the old chart: {escape(str(error))}.")]
                )
            else:
                # The cluster may have a credential or a route that we lack, but it cannot fetch what is not there.
                certain = error.status in (404, 410) or isinstance(error, BadArchive)
                upgrade.remark(
                    [Remark("breaks" if certain else "look", f"The new chart cannot be fetched: {escape(str(error))}.")]
                )
                upgrade.remark([Remark("unchecked", "Values, CRDs and manifests, without the new chart.")])
            return release, None
        return replace(
            release, metadata={**release.metadata, **chart.metadata, "annotations": release.metadata.get("annotations")}
        ), chart

    def _spelling(self, location: Location, text: str) -> str:
        listing, wanted = self._listings.get(location, ()), published(text)
        if isinstance(listing, Failure):
            return text
        same = [each for each in listing if wanted and (version := published(each)) and version.order == wanted.order]
        return next((each for each in same if each.replace("_", "+") == text), same[0] if same else text)


def _crowded(uses: Sequence[Use]) -> set[str]:
    """The environments that several Applications share. A finding there names its Application."""
    counts = Counter(environment for environment, _ in {(use.environment, use.instance) for use in uses})
    return {environment for environment, count in counts.items() if count > 1}


def _inputs(deployment: Deployment) -> Sequence[object]:
    use = deployment.use
    return (use.kind, use.release, use.namespace, use.upgrades_crds, *deployment[1:])


def _note_remarks(found: Sequence[Note]) -> Iterator[Remark]:
    for what, picked in (
        ("has upgrade notes for", [note for note in found if note.is_upgrade_note]),
        (
            "announces a breaking change in",
            [note for note in found if not note.is_upgrade_note and _BREAKING.search(note.text)],
        ),
    ):
        if picked:
            yield Remark(
                "look",
                f"The chart {what} {', '.join(code(note.version) for note in picked[:10])}; see its notes below.",
            )
