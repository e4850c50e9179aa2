"""An index that points to a registry. Helm follows it there, and Flux does not."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.review.evidence import Evidence


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    url = evidence.new.details.archive_url if evidence.new.details and not comparison.keeps_its_chart else ""
    if url.startswith("oci://") and not comparison.installation.installer.follows_index_to_oci:
        yield Finding.of(FindingCode.ARCHIVE_IN_REGISTRY, "breaks", url=url)
