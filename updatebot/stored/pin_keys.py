"""The key by which markers and approvals know a pin across commits."""

from __future__ import annotations


def pin_key(file: str, document: str, key_path: str, occurrence: int) -> str:
    """Such as `apps/web.yaml#HelmRelease/web#spec.chart.spec.version`. A second place of that name ends in `~2`."""
    key = f"{file}#{document}#{key_path}"
    return key if occurrence == 1 else f"{key}~{occurrence}"
