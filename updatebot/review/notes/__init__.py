"""Collect the chart's notes for an upgrade and, apart from them, the application's."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import unquote

from updatebot.errors import FetchError
from updatebot.markdown import escape, link
from updatebot.model import LACKS_NOTES, Release
from updatebot.net import guard
from updatebot.review.chart import Chart
from updatebot.review.findings import Note, Upgrade
from updatebot.review.notes import artifacthub
from updatebot.review.notes.repository import Published, Repositories, Repository
from updatebot.review.notes.sections import sections
from updatebot.versions import parse_version, published
from updatebot.versions.version import Order

_CHANGELOG = re.compile(r"(?i)(change-?log|changes|history|release[-_]?notes)(\.md|\.markdown|\.txt)?")
_GUIDE = re.compile(r"(?i)(readme|upgrade|upgrading|migration)\.md")
_CHART_HOMES = (
    "charts",
    "",
    "helm",
    "chart",
    "helm-charts",
    "stable",
    "bitnami",
    "deploy/charts",
    "deploy/helm",
    "helm/charts",
)
_DOWNLOAD = re.compile(r"(.+?)/(?:-/)?releases/download/(.+)/[^/]+")
_MAX_SOURCES = 4
_MAX_SINGLE_FETCHES = 30


class _Span:
    """The notes found so far for the versions after `old` up to `new`."""

    def __init__(self, old: str, new: str, expected: Iterable[str] = ()) -> None:
        self._old, self._new = (parse_version(text.replace("_", "+")) for text in (old, new))
        self._expected = {version.order for version in map(published, expected) if version}
        self.notes: dict[tuple[Order, bool], Note] = {}

    def wants(self, text: str, upgrade_note: bool = False) -> bool:
        version, old, new = parse_version(text.replace("_", "+")), self._old, self._new
        if not (version and old and new) or (version.prerelease and not new.prerelease):
            return False
        return old.order < version.order <= new.order and (version.order, upgrade_note) not in self.notes

    def add(self, note: Note) -> None:
        version = parse_version(note.version.replace("_", "+"))
        if version and note.text.strip() and self.wants(note.version, note.is_upgrade_note):
            self.notes[version.order, note.is_upgrade_note] = note

    def add_file(self, text: str, chart: str, name: str, url: str) -> None:
        guide = _GUIDE.fullmatch(name.rpartition("/")[2]) is not None
        for section in sections(text, chart):
            if not guide or section.about_upgrading or "readme" not in name.lower():
                self.add(Note(section.version.text, section.text, name, url, guide))

    @property
    def is_complete(self) -> bool:
        return bool(self._expected) and all((order, False) in self.notes for order in self._expected)

    def newest_first(self) -> list[Note]:
        return [self.notes[key] for key in sorted(self.notes, reverse=True)]


def collect(upgrade: Upgrade, between: Sequence[Release], chart: Chart | None, repositories: Repositories) -> None:
    """`between` has the releases after the old version up to the new, newest first."""
    _Search(upgrade, between, chart, repositories).run()


class _Search:
    def __init__(
        self, upgrade: Upgrade, between: Sequence[Release], chart: Chart | None, repositories: Repositories
    ) -> None:
        self._upgrade, self._between, self._chart, self._repositories = upgrade, between, chart, repositories
        self._name, self._new = upgrade.location.chart, upgrade.new_release or Release(upgrade.new)
        self._own = _Span(upgrade.old, upgrade.new, (release.version for release in between))
        self._app_version = self._new.field("appVersion")
        old_app = upgrade.old_release.field("appVersion") if upgrade.old_release else ""
        self._app = _Span(old_app, self._app_version, [self._app_version])
        self._wants_app = self._app.wants(self._app_version)

    def run(self) -> None:
        upgrade, sources = self._upgrade, list(self._sources())
        if upgrade.changelog:
            self._search(upgrade.changelog, named_by_rule=True)
        if chart := self._chart:
            upgrade.looked_in.append("the chart's archive")
            for path in sorted(chart.files):
                if _CHANGELOG.fullmatch(path) or _GUIDE.fullmatch(path):
                    self._own.add_file(chart.text(path), self._name, path, self._address(self._new))
                elif version := _version_of_file(path, self._name):
                    self._own.add(_whole_file(version, chart.text(path), path, self._address(self._new)))
        upgrade.looked_in.append("`artifacthub.io/changes`")
        for release in self._between:
            self._own.add(
                Note(
                    release.version, artifacthub.as_markdown(release), "artifacthub.io/changes", self._address(release)
                )
            )
        for url in sources[:_MAX_SOURCES]:
            if not self._own.is_complete or (self._wants_app and not self._app.is_complete):
                self._search(url)
        upgrade.notes, upgrade.app_notes = self._own.newest_first(), self._app.newest_first()

    def _address(self, release: Release) -> str:
        """Where what a version says about itself can be seen."""
        location = self._upgrade.location
        if location.kind == "index":
            return (
                guard.shown(release.archive_url)
                if release.archive_url.startswith("http")
                else f"{location.registry}/index.yaml"
            )
        host, _, name = str(location).removeprefix("oci://").partition("/")
        return f"{'http' if location.plain_http else 'https'}://{host}/v2/{name}/manifests/{release.version}"

    def _sources(self) -> Iterable[str]:
        listed = self._new.metadata.get("sources")
        download = _DOWNLOAD.fullmatch(self._new.archive_url)
        urls = [download and download[1], *(listed if isinstance(listed, list) else ())]
        urls.append(self._new.annotation("org.opencontainers.image.source"))
        return dict.fromkeys(url.rstrip("/") for url in urls if isinstance(url, str) and url)

    def _search(self, url: str, named_by_rule: bool = False) -> None:
        shown = link(guard.shown(url), guard.shown(url))
        try:
            repository, path = self._repositories.open(url)
            self._read(repository, path, named_by_rule)
        except FetchError as error:
            if error.transient:
                self._upgrade.lacks.add(LACKS_NOTES)
            shown += f" ({'no repository that we can read' if error.status == 404 else escape(str(error))})"
        self._upgrade.looked_in.append(shown)

    def _read(self, repository: Repository, path: str, named_by_rule: bool) -> None:
        if named_by_rule and re.search(r"\.(md|markdown|txt)$|(?i:changelog)$", path) and not repository.names(path):
            self._own.add_file(repository.read(path), self._name, "changelog", repository.link(path))
            return
        folder = path if named_by_rule and path else self._chart_folder(repository, path)
        if folder and not self._own.is_complete:
            self._read_folder(repository, folder, self._own)
        # Notes that name no chart, at the root or under a bare tag, are the chart's only where the repository is.
        for_charts = re.search(r"(?i)\b(helm|charts?)\b", repository.name.rpartition("/")[2].replace("_", "-"))
        alone = (
            "charts" not in repository.names("") or len([n for n in repository.names("charts") if "." not in n]) <= 1
        )
        is_the_charts = named_by_rule or folder == "" or bool(for_charts and alone)
        unnamed = self._own if is_the_charts else self._app if self._wants_app and not for_charts else None
        if unnamed:
            self._read_folder(repository, "", unnamed)
        self._read_releases(repository, unnamed)

    def _chart_folder(self, repository: Repository, named: str) -> str | None:
        root = repository.names("")
        if "Chart.yaml" in root and re.search(
            rf"""(?m)^name:\s*["']?{re.escape(self._name)}["']?\s*$""", repository.read("Chart.yaml")
        ):
            return ""
        homes = (f"{home}/{self._name}".lstrip("/") for home in _CHART_HOMES)
        folders = (folder for folder in (named, *homes, "chart", "helm") if folder.partition("/")[0] in root)
        return next(
            (
                f
                for f in folders
                if "Chart.yaml" in (names := repository.names(f)) or (f.startswith("charts/") and names)
            ),
            None,
        )

    def _read_folder(self, repository: Repository, folder: str, span: _Span) -> None:
        def below(name: str) -> str:
            return f"{folder}/{name}".lstrip("/")

        for name in repository.names(folder):
            if span.is_complete and span is self._own:
                break
            if not _CHANGELOG.fullmatch(name.removesuffix("s") if name.lower() == "changelogs" else name):
                continue
            files = repository.names(below(name)) if "." not in name else []
            if not files:
                span.add_file(repository.read(below(name)), self._name, below(name), repository.link(below(name)))
            versions = {below(f"{name}/{file}"): _version_of_file(f"changelog/{file}", self._name) for file in files}
            for path in [path for path, version in versions.items() if version and span.wants(version)][
                -_MAX_SINGLE_FETCHES:
            ]:
                span.add(_whole_file(str(versions[path]), repository.read(path), path, repository.link(path)))

    def _read_releases(self, repository: Repository, bare_tags: _Span | None) -> None:
        """`bare_tags` gets the releases whose tag is only a version."""
        # An archive that hangs on a release shows which tag is the chart's, whatever its form.
        downloads = ((_DOWNLOAD.fullmatch(each.archive_url), each.version) for each in self._between)
        proven = {
            unquote(match[2]): version
            for match, version in downloads
            if match and match[1].lower() == repository.url.lower()
        }
        pattern = re.compile(rf"(?:({_chart_prefix(self._name)})|controller-)?(v?\d+\.\d+\.\d+\S*)")

        def take(release: Published) -> None:
            match = pattern.fullmatch(release.tag)
            named = match is not None and bool(match[1])
            # In an application's repository, NAME-1.2.3 may well be the application's tag.
            ambiguous = bare_tags is self._app and named and release.tag == f"{self._name}-{self._app_version}"
            span = self._own if release.tag in proven or (named and not ambiguous) else bare_tags
            version = proven.get(release.tag) or (match[2] if match else "")
            # chart-releaser's default text is merely the chart's description.
            if span and release.text.strip() != self._new.field("description").strip():
                span.add(Note(version, release.text, f"release {release.tag}", release.url))

        if self._own.is_complete and bare_tags is not self._app:
            return
        for release in repository.releases():
            take(release)
            proven.pop(release.tag, None)
        for tag in [tag for tag, version in proven.items() if self._own.wants(version)][:_MAX_SINGLE_FETCHES]:
            if older := repository.release(tag):
                take(older)


def _chart_prefix(name: str) -> str:
    return rf"(?:{re.escape(name)}[-_/])?(?:helm-chart|helm|chart)[-_/]|{re.escape(name)}-"


def _version_of_file(path: str, chart: str) -> str | None:
    match = re.fullmatch(rf"(?i)changelogs?/(?:{_chart_prefix(chart)}|changelog-)?(v?\d+\.\d+\.\d+\S*)\.md", path)
    return match[1] if match else None


def _whole_file(version: str, text: str, name: str, url: str) -> Note:
    found: Iterator[str] = (each.text for each in sections(text) if each.version.text == version.removeprefix("v"))
    return Note(version, next(found, text), name, url)
