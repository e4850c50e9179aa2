"""What can be told of a new image or git tag without running or cloning it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.model.origins import PublishedChart
from updatebot.model.packages import PackageType
from updatebot.model.reviews import LACKS_NEW_CHART, LACKS_OLD_CHART
from updatebot.review.evidence import Evidence


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    origin, old, new = comparison.after.chart, evidence.old, evidence.new
    if isinstance(origin, PublishedChart) and origin.package.type is PackageType.GIT:
        yield Finding(FindingCode.NOT_CLONED, "unchecked" if comparison.after.values.gaps else "info")
    elif new.error and new.error.status in (404, 410):
        yield Finding.of(FindingCode.NEW_IMAGE_UNFETCHABLE, "breaks", error=str(new.error))
    elif new.error:
        finding = Finding.of(FindingCode.NEW_IMAGE_MISSING, "unchecked", error=str(new.error))
        yield replace(finding, lacks=LACKS_NEW_CHART, transient=new.error.transient)
    elif old.error:
        finding = Finding.of(FindingCode.OLD_IMAGE_MISSING, "unchecked", error=str(old.error))
        yield replace(finding, lacks=LACKS_OLD_CHART, transient=old.error.transient)
    elif old.details and new.details and (lost := set(old.details.platforms) - set(new.details.platforms)):
        yield Finding.of(FindingCode.PLATFORM_LOST, "look", platforms=tuple(sorted(lost)))
