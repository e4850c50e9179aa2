"""The reviews of all the charts that one pull request changes, as one text with one verdict."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from updatebot.model.changes import Change
from updatebot.model.places import Problem
from updatebot.model.repairs import RepairPatch
from updatebot.model.reviews import LACKS_FILES, MARKS, NOT_RENDERED, VERDICTS, Description, Gist, Verdict
from updatebot.review.results import Examined
from updatebot.review.writing.description import Layout, describe
from updatebot.support.markdown import code, collapsed, escape, fit, shares
from updatebot.support.wording import counted

_GRAVEST_FIRST: tuple[Verdict, ...] = ("breaks", "look", "clear")
_LEAST_BYTES = 3000  # For one chart. Those for which there is no more room get a line.
_MARGIN_BYTES = 500
_MAX_PROBLEMS = 20
_NO_LIMIT = 1 << 30
_IMAGES_UNREVIEWED = (
    f"### {MARKS['look']} The images are not reviewed again\n\n"
    "The review before this commit had findings, and those on an image's platforms or release notes may still hold."
)


class ChartReview(NamedTuple):
    change: Change
    examined: Sequence[Examined]
    patches: Sequence[RepairPatch]

    def description(self, limit: int = _NO_LIMIT) -> Description:
        return describe(self.change, self.examined, self.patches, Layout(limit, how_to_repair=""))


def describe_all(
    reviews: Sequence[ChartReview], unreadable: Sequence[Problem], limit: int, *, had_image_findings: bool = False
) -> Description:
    described = [(review, review.description()) for review in reviews]
    described.sort(key=lambda each: _GRAVEST_FIRST.index(each[1].verdict))
    descriptions = [description for _, description in described]
    verdicts = {each.verdict for each in descriptions} | {"look" if unreadable or had_image_findings else "clear"}
    verdict = next(each for each in _GRAVEST_FIRST if each in verdicts)

    most = max(limit // _LEAST_BYTES, 1)
    head = (
        unreadable_section(unreadable)
        or (_IMAGES_UNREVIEWED if had_image_findings else "")
        or _overview(verdict, len(reviews))
    )
    rest = "\n".join(f"- {_one_line(*each)}" for each in described[most:])
    ends = fit([head, collapsed(counted(len(described) - most, "more chart"), rest) if rest else ""], limit // 4)
    room = limit - sum(len(each.encode()) for each in ends) - _MARGIN_BYTES - 2 * most
    rooms = shares([len(each.body.encode()) for each in descriptions[:most]], room)
    bodies = [
        whole.body if len(whole.body.encode()) <= share else review.description(share).body
        for (review, whole), share in zip(described, rooms, strict=False)
    ]
    parts = [*ends[: bool(head)], *bodies, *ends[bool(head) :], f"*{NOT_RENDERED}*"]
    lacks = {part for each in descriptions for part in each.lacks}
    return Description(
        body="\n\n".join(parts),
        verdict=verdict,
        complete=not unreadable and all(each.complete for each in descriptions),
        lacks=tuple(sorted({*lacks, LACKS_FILES} if unreadable else lacks)),
        retry=any(each.retry for each in descriptions),
        gist=Gist.of([finding for each in descriptions for finding in each.findings]),
    )


def _overview(verdict: Verdict, charts: int) -> str:
    if not charts:
        return f"### {MARKS[verdict]} No Helm release changes"
    return f"## {MARKS[verdict]} {counted(charts, 'chart')}: {VERDICTS[verdict]}" if charts > 1 else ""


def unreadable_section(problems: Sequence[Problem]) -> str:
    if not problems:
        return ""
    lines = [f"- {code(f'{each.file}:{each.line}')}: {escape(each.message)}" for each in problems[:_MAX_PROBLEMS]]
    if len(problems) > _MAX_PROBLEMS:
        lines.append(f"- and {len(problems) - _MAX_PROBLEMS} more")
    heading = f"### {MARKS['look']} This branch cannot be read in full"
    return "\n\n".join([heading, "\n".join(lines), "The releases that depend on this are not compared."])


def _one_line(review: ChartReview, description: Description) -> str:
    return f"{MARKS[description.verdict]} {escape(review.change.title)}: {VERDICTS[description.verdict]}"
