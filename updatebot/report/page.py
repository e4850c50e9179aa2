"""The fleet page: one file with no outside reference."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from importlib.resources import files

import jinja2

from updatebot.model.results import Row
from updatebot.support.untrusted import printable

_SCRIPT = files(__package__).joinpath("filter.js").read_text("utf-8")
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
CONTENT_SECURITY_POLICY = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{_SCRIPT_HASH}'"

_NUMBERED_PLACES = 12  # Further behind than this shares the far end of the scale.


def page(rows: Sequence[Row], errors: Sequence[str], time: datetime | None) -> str:
    template = jinja2.Template(
        files(__package__).joinpath("page.html").read_text("utf-8"), autoescape=True, trim_blocks=True
    )
    counts = Counter(row.status for row in rows)
    html = template.render(
        rows=rows,
        drift=_drift(rows),
        places=_NUMBERED_PLACES,
        counts=counts,
        errors=errors,
        time=time,
        script=_SCRIPT,
        policy=CONTENT_SECURITY_POLICY,
    )
    return printable(html)


def _drift(rows: Sequence[Row]) -> list[tuple[Row, list[tuple[int, list[Row]]]]]:
    """For each chart, its deployments by how far behind they are. The widest spread comes first."""
    charts: dict[tuple[str, str], dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row.behind is not None and not row.is_unused:
            charts[row.chart, row.registry][row.behind].append(row)
    ranked = sorted(charts.values(), key=lambda places: (min(places) - max(places), -max(places)))
    return [(places[min(places)][0], sorted(places.items())) for places in ranked]
