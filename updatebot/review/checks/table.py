"""Every check, in the order in which findings are listed."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding
from updatebot.review.checks import (
    apis,
    archive_url,
    crds,
    defaults,
    deprecation,
    downloads,
    fields,
    flips,
    flux_operator,
    images,
    kubernetes_version,
    notes,
    objects,
    pinned_tags,
    release,
    rendering,
    schema,
    security,
    step,
    subcharts,
    tags,
    unread_edits,
    unread_values,
    values,
)
from updatebot.review.evidence import Evidence

Check = Callable[[Comparison, Evidence], Iterable[Finding]]

# Each round goes through all of an upgrade's comparisons before the next begins.
CHECK_ROUNDS: tuple[tuple[Check, ...], ...] = (
    (
        release.check,
        step.check,
        flux_operator.check,
        downloads.check,
        deprecation.check,
        security.check,
        kubernetes_version.check,
        archive_url.check,
    ),
    (
        images.check,
        pinned_tags.check,
        subcharts.check,
        unread_edits.check,
        unread_values.check,
        rendering.check,
        schema.check,
        values.check,
        flips.check,
        defaults.check,
        fields.check,
        apis.check,
        crds.check,
        objects.check,
    ),
    (notes.check,),
)

# For an image or a git tag. The releases in whose values it stands go through the rounds above.
TAG_CHECKS: tuple[Check, ...] = (step.check, tags.check, notes.check)
