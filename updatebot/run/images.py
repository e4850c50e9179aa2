"""Complete the images of which our values have only a part, from the defaults of their charts."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from updatebot.config.rules import Rules
from updatebot.helm.images import as_nodes, global_registry, images_in_parts
from updatebot.model.origins import Origin
from updatebot.model.packages import Failure, Listings
from updatebot.model.pins import Pin, Use
from updatebot.model.skips import NotOurs, Skip
from updatebot.review.downloads import Downloads
from updatebot.review.evidence import Download
from updatebot.scan.ruled import pin_as_ruled
from updatebot.sources.lookups import Lookups
from updatebot.support.data import dotted, value_at
from updatebot.text.traced import Text
from updatebot.versioning.field import VersionField
from updatebot.versioning.table import versioning_of

_AT_ONCE = 4


class Completed(NamedTuple):
    pins: list[Pin]
    failures: dict[Pin, Failure]  # Those of them whose chart could not be read.


def completed(pins: Sequence[Pin], lookups: Lookups, listings: Listings, rules: Rules) -> Completed:
    partial = {pin for pin in pins if any(use.partial_image for use in pin.uses) and _may_move(pin, rules)}
    origins = list({use.host.chart(listings) for pin in partial for use in pin.uses if use.partial_image and use.host})
    downloads = Downloads(lookups, listings)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        fetched = pool.map(lambda origin: _defaults(downloads.chart(origin, versioning_of(VersionField()))), origins)
        defaults = dict(zip(origins, fetched, strict=True))
    result = Completed([], {})
    for pin in pins:
        if pin in partial:
            pin, failure = _completed(pin, defaults, listings, lookups)
            if failure:
                result.failures[pin] = failure
            else:
                pin = pin_as_ruled(pin, rules)
        result.pins.append(pin)
    return result


def _may_move(pin: Pin, rules: Rules) -> bool:
    return not pin.skip or (pin.skip.code is NotOurs.FLOATING_TAG and rules.sets("tag_pattern"))


def _defaults(download: Download) -> dict[str, object] | Failure:
    if download.chart:
        return download.chart.defaults
    reason = f"only its chart can say which image this is: {download.error}"
    return Failure(reason, transient=bool(download.error and download.error.transient))


def _completed(
    pin: Pin, defaults: dict[Origin, dict[str, object] | Failure], listings: Listings, lookups: Lookups
) -> tuple[Pin, Failure | None]:
    uses = []
    for use in pin.uses:
        own = defaults[use.host.chart(listings)] if use.partial_image and use.host else None
        if isinstance(own, Failure):  # Without the package that we guessed, its pull request is still known as its own.
            return replace(pin, uses=tuple(replace(each, package=None) for each in pin.uses)), own
        uses.append(use if own is None else _with_defaults(use, own, lookups))
    skips = (use.skip for use in uses if use.skip)
    return replace(pin, uses=tuple(uses), skip=next(skips, pin.skip)), None


def _with_defaults(use: Use, defaults: dict[str, object], lookups: Lookups) -> Use:
    assert use.partial_image
    path, beside, our_registry = use.partial_image
    ours = as_nodes({**dict(beside), path[-1]: "ours"})
    merged = {**as_nodes(value_at(defaults, path[:-1])), **ours}
    parts = next((each for each in images_in_parts(merged, path[:-1]) if each.tag_key == path[-1]), None)
    global_values = value_at(defaults, ["global"])
    shared = global_registry(
        {"global": {**as_nodes(global_values), "image": as_nodes(value_at(global_values, ["image"]))}}
    )
    name = parts.name(Text(our_registry) if our_registry else shared) if parts else None
    if not parts or not name or "{{" in name.value:
        return use if use.package else replace(use, skip=Skip.of(NotOurs.NO_DEFAULT_IMAGE, path=dotted(path)))
    image = lookups.image_named(name.value)
    skip = image.skip
    if key := next((key for key, value in merged.items() if value is parts.digest and key not in ours), None):
        skip = Skip.of(NotOurs.DEFAULT_DIGEST, path=dotted((*path[:-1], key)))
    version_field = use.version_field._replace(is_guess=use.package is None)
    return replace(use, chart=image.name, package=image.package, version_field=version_field, skip=skip)
