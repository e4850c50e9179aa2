"""Pins and plans made in memory, for the tables of decisions."""

from datetime import UTC, datetime, timedelta

from updatebot.config.policy import Match, Policy, Rule
from updatebot.config.rules import Rules
from updatebot.forges.protocol import PullRequest
from updatebot.model.history import History, Offer, PastOffer, releases_of
from updatebot.model.installations import Installation
from updatebot.model.packages import DetailsQuery, Package, VersionDetails
from updatebot.model.pins import Pin, Use
from updatebot.model.places import Span
from updatebot.model.values import NO_VALUES
from updatebot.plan.planner import plan
from updatebot.sources.helm_index.source import HelmIndex
from updatebot.versioning.helm.parsing import parse_version

NOW = datetime(2026, 3, 6, 12, tzinfo=UTC)  # A Friday.
NEVER_NOW = ("* * * * 0",)
WEB = Package(HelmIndex.kind, "https://charts.invalid", "web")


def pin(version="1.0.0", environment="", *, package=WEB, kind="flux/HelmRelease", **of_the_use):
    file = f"{environment or 'apps'}/{package.name}.yaml"
    aliases = (environment,) if environment else ()
    installation = Installation(package.name, NO_VALUES, environment=environment, aliases=aliases)
    use = Use(kind=kind, chart=package.name, package=package, installation=installation, **of_the_use)
    return Pin(f"{file}#", Span(file, start=0, end=len(version), line=1), version, (use,))


def rule(match=None, **settings):
    return Rule(match=Match(**{key: (value,) for key, value in (match or {}).items()}), **settings)


def rules(*listed, **top_level):
    return Rules([("the policy", Policy(rules=listed, **top_level))])


def offer(pinned, new, fate="open", *, number=1, approved=False, min_age=0):
    made = Offer(
        key=pinned.key,
        packages=(str(pinned.packages[0]),),
        releases=releases_of(pinned),
        environments=(),
        old=pinned.version,
        new=new,
        major=parse_version(new).major != parse_version(pinned.version).major,
        approved=approved,
        min_age=min_age,
    )
    return PastOffer(made, fate, number)


def pull_request():
    """An open one of ours."""
    return PullRequest(
        number=1, url="", title="", body="", branch="", base="main", head="head", state="open", ours=True, created=NOW
    )


def outcomes(pins, versions, given, history=None, *, young=(), explain=False):
    """Every version is a year old, but those in `young`, which came out today."""
    listings = {package: tuple(versions.split()) for each in pins for package in each.packages}
    details = {
        DetailsQuery(package, version, **extent): VersionDetails(
            version, f"sha256:{version}", NOW - timedelta(days=0 if version in young else 365)
        )
        for package, listed in listings.items()
        for version in listed
        for extent in ({}, {"digest_only": True}, {"manifest_only": True})
    }
    planned = plan(pins, listings, details, given, history or History(), NOW, explain=explain)
    assert not planned.queries
    return planned.outcomes
