"""What Slack is owed about one pull request, as the state keeps it."""

from __future__ import annotations

import json
from typing import NamedTuple

from updatebot.model.results import Result
from updatebot.model.reviews import Gist
from updatebot.support.untrusted import printable


class Owed(NamedTuple):
    """It is noted before the write. By the other fields a later run tells whether that write took place."""

    result: Result
    newest_before: int = 0  # For an opening, the highest number that a pull request on that branch had.
    head: str = ""  # For an update, the commit that is pushed.


def compose(owed: Owed) -> str:
    result = owed.result
    fields = {
        "done": result.done,
        "title": printable(result.title),
        "reason": printable(result.reason),
        "branch": result.branch,
        "number": result.number,
        "url": result.url,
        "verdict": result.verdict,
        "channel": result.channel,
        "new_verdict": result.new_verdict,
        "complete": result.complete,
        "gist": [result.gist.finding, result.gist.unchecked],
        "step": printable(result.step),
        "newest_before": owed.newest_before,
        "head": owed.head,
    }
    return json.dumps(fields)


def read(text: str) -> Owed:
    fields = json.loads(text)
    result = Result(
        done=fields["done"],
        title=fields["title"],
        reason=fields["reason"],
        branch=fields["branch"],
        number=fields["number"],
        url=fields["url"],
        verdict=fields["verdict"],
        channel=fields["channel"],
        new_verdict=fields["new_verdict"],
        complete=fields.get("complete", False),  # Older notes lack these three.
        gist=Gist(*fields.get("gist", ())),
        step=fields.get("step", ""),
    )
    return Owed(result, newest_before=fields["newest_before"], head=fields["head"])
