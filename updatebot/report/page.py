"""The fleet page: one file with no outside reference."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter
from importlib.resources import files

import jinja2

from updatebot.report.matrix import matrix
from updatebot.report.overview import Overview
from updatebot.support.untrusted import printable
from updatebot.support.wording import age, counted, utc


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


_SCRIPT = _read("page.js")
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
CONTENT_SECURITY_POLICY = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{_SCRIPT_HASH}'"

_SHOWN_AT_FIRST = 100  # Rows of each table. A browser takes seconds to lay out thousands.


def page(overview: Overview) -> str:
    template = jinja2.Template(_read("page.html"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    html = template.render(
        overview=overview,
        matrix=matrix(overview.rows),
        readiness=Counter(str(each.result.readiness) for each in overview.requests),
        statuses=Counter(row.status for row in overview.rows),
        at_first=_SHOWN_AT_FIRST,
        age=age,
        counted=counted,
        utc=utc,
        style=_read("page.css"),
        script=_SCRIPT,
        policy=CONTENT_SECURITY_POLICY,
    )
    return printable(html)
