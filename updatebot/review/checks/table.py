"""Every check, in the order in which findings are listed."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from updatebot.model.changes import Comparison
from updatebot.review.checks import (
    archive_url,
    crds,
    defaults,
    deprecation,
    downloads,
    flux_operator,
    images,
    kubernetes_version,
    notes,
    objects,
    removed_values,
    rendering,
    schema,
    security,
    step,
    subcharts,
    unread_values,
)
from updatebot.review.evidence import Evidence
from updatebot.review.findings import Finding

Check = Callable[[Comparison, Evidence], Iterable[Finding]]

# Each round goes through all of an upgrade's comparisons before the next begins.
CHECK_ROUNDS: tuple[tuple[Check, ...], ...] = (
    (
        step.check,
        flux_operator.check,
        downloads.check,
        deprecation.check,
        security.check,
        kubernetes_version.check,
        archive_url.check,
    ),
    (
        subcharts.check,
        unread_values.check,
        removed_values.check,
        defaults.check,
        schema.check,
        rendering.check,
        crds.check,
        objects.check,
        images.check,
    ),
    (notes.check,),
)
