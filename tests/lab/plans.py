"""Pins and plans made in memory, for the tables of decisions."""

from datetime import UTC, datetime, timedelta

from updatebot.config.policy import Match, Policy, Rule
from updatebot.config.rules import Rules
from updatebot.history import History, Offer, PastOffer
from updatebot.model import Location, Pin, Release, Span, Use, Wanted
from updatebot.plan import plan

NOW = datetime(2026, 3, 6, 12, tzinfo=UTC)  # A Friday.
NEVER_NOW = ("* * * * 0",)
WEB = Location("https://charts.invalid", "web", "index")


def pin(version="1.0.0", environment="", location=WEB, kind="flux/HelmRelease", key="", **fields):
    file = f"{environment or 'apps'}/{location.chart}.yaml"
    aliases = (environment,) if environment else ()
    use = Use(
        kind, location.chart, location, release=location.chart, environment=environment, aliases=aliases, **fields
    )
    return Pin(f"{file}#{key}", Span(file, 0, len(version), 1), version, (use,))


def rule(match=None, **settings):
    return Rule(match=Match(**{key: (value,) for key, value in (match or {}).items()}), **settings)


def rules(*listed, **top_level):
    return Rules([("the policy", Policy(rules=listed, **top_level))])


def offer(of, new, fate="open", number=1, **fields):
    major = new.partition(".")[0] != of.version.partition(".")[0]
    fields = {"approved": False, "min_age": 0, **fields}
    made = Offer(of.key, (str(of.locations[0]),), (of.uses[0].release,), (), of.version, new, major, **fields)
    return PastOffer(made, fate, number)


def outcomes(pins, versions, given, history=None, young=(), explain=False):
    """Every version is a year old, but those in `young`, which came out today."""
    listings = {location: tuple(versions.split()) for each in pins for location in each.locations}
    details = {
        Wanted(location, version, digest_only): Release(
            version, f"sha256:{version}", NOW - timedelta(days=0 if version in young else 365)
        )
        for location, listed in listings.items()
        for version in listed
        for digest_only in (False, True)
    }
    planned = plan(pins, listings, details, given, history or History(), NOW, explain)
    assert not planned.wanted
    return planned.outcomes
