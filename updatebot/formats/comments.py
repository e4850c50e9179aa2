"""Comments that name a chart for a version we could not find otherwise, and comments that keep us away."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set

from updatebot.formats.bot_comments import BOT_WORDS, COMMENT, BotComment, bot_comments, comment_at, version_in
from updatebot.formats.finds import Find, resolve_chart, use_for
from updatebot.formats.holders import Holder
from updatebot.formats.protocol import Format
from updatebot.formats.tag_markers import tags_marked_by
from updatebot.kubernetes.resource import Cluster
from updatebot.model.installations import Installation
from updatebot.model.places import Step
from updatebot.model.skips import NotOurs, Skip
from updatebot.model.values import Gap, Values
from updatebot.support.errors import Unreadable
from updatebot.text.file import File
from updatebot.text.files import Files, is_yaml
from updatebot.text.traced import Text


class Comments(Format):
    words = BOT_WORDS

    def finds_in_files(self, files: Files) -> Iterator[Find]:
        for comment in bot_comments(files):
            try:
                yield from _finds_by(comment)
            except Unreadable as error:
                if is_yaml(comment.file.path) or "chart=" in comment.text:
                    files.report(error)

    def tag_finds(self, files: Files, clusters: Sequence[Cluster], holders: Sequence[Holder]) -> Iterator[Find]:
        for comment in bot_comments(files):
            with files.reporting():
                yield from tags_marked_by(comment)

    def opt_outs(self, file: File, lines: Set[int]) -> dict[int, Skip]:
        """By a comment on the line or above it."""
        if "updatebot:" not in file.content and "$imagepolicy" not in file.content:
            return {}
        return {number: reason for number in lines if (reason := _opt_out(file, number))}


def _opt_out(file: File, number: int) -> Skip | None:
    if "$imagepolicy" in file.line(number).text:
        return Skip(NotOurs.IMAGE_AUTOMATION)
    comments = (comment_at(file, each) for each in (number, *_comment_lines_above(file, number)))
    return Skip(NotOurs.IGNORED_BY_COMMENT) if any(each and each.says_ignore for each in comments) else None


def _comment_lines_above(file: File, number: int) -> Iterator[int]:
    for above in range(number - 1, 0, -1):
        if not COMMENT.match(file.line(above).text.lstrip()):
            return
        yield above


def _finds_by(comment: BotComment) -> Iterator[Find]:
    settings, file, number = comment.settings, comment.file, comment.line
    if comment.says_ignore or (not comment.is_ours and settings.get("datasource") != "helm"):
        return
    if comment.is_ours and not {"chart", "registry"} <= settings.keys():
        if "image" in settings or "git" in settings:
            return
        forms = "`updatebot: chart=NAME registry=URL`, `updatebot: image=NAME`, `updatebot: git=URL`"
        raise Unreadable(file.path, number, f"a marker reads {forms} or `updatebot: ignore`")
    version = version_in(comment.code)
    if not version:
        if comment.is_ours:
            raise comment.lacks_a_version()
        return
    name = settings.get("chart") or settings.get("packageName") or settings.get("depName", "")
    registry = settings.get("registry") or settings.get("registryUrl", "")
    if not name or not registry:  # Renovate would take them from its configuration.
        return
    chart = resolve_chart(Text(registry), Text(name), oci="://" not in registry)
    installation = Installation(chart.name, Values({}, (Gap("all values, as a marker does not say where they are"),)))
    use = use_for("marker", chart, installation, [Step(file.path, number, "the marker")])
    yield Find(use, version, version, is_fallback=True)
