"""helmfile, plain and templated, under any file name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from updatebot.documents.gotemplate import Coverage
from updatebot.documents.text import UNKNOWN
from updatebot.errors import Unreadable
from updatebot.scan.files import Files, is_yaml
from updatebot.scan.finds import Find, with_detours
from updatebot.scan.helmfile.releases import release_finds
from updatebot.scan.helmfile.state import Loader
from updatebot.scan.localcharts import KUSTOMIZATIONS, chart_of_template

_STATE_KEY = re.compile(r"""(?:(?:^|\r) {0,4}|\A\s*\{.*?)["']?(releases|helmfiles|bases)["']?[ \t]*:""", re.M | re.S)
_CHART_KEY = re.compile(r"""\b(chart|inherit|<<|helmfiles|bases)["']?\s*:|<<:|\{\{""")


def finds(files: Files) -> Iterator[Find]:
    """Evaluate each helmfile that no other one includes."""
    surveys: dict[str, _Survey] = {}
    included: set[str] = set()
    for path in sorted(_candidates(files), key=lambda path: _is_leaf(files, path)):
        if path not in included:
            surveys[path] = survey = _Survey(files, path)
            included |= survey.read - {path}
    for path, survey in surveys.items():
        if path not in included:
            for error in survey.errors:
                files.report(error)
            yield from survey.finds


def _candidates(files: Files) -> Iterator[str]:
    for path in files.holding(b"releases", b"helmfiles", b"bases"):
        content = files.file(path).content
        if (
            path.rpartition("/")[2] not in KUSTOMIZATIONS
            and _STATE_KEY.search(content)
            and _CHART_KEY.search(content)
            and not re.search(r"^kind:", content, re.M)
            and chart_of_template(files, path) is None
        ):
            yield path


def _is_leaf(files: Files, path: str) -> tuple[bool, bool]:
    """Sorts those first that may include others."""
    return not re.search(r"^(helmfiles|bases):", files.file(path).content, re.M), "helmfile" not in path


class _Survey:
    """One helmfile, with all that it includes, in each of its environments."""

    def __init__(self, files: Files, path: str) -> None:
        self._files, self._path, self._coverage = files, path, Coverage()
        self.read: set[str] = set()
        self.errors: list[Unreadable] = []

        probe = Loader(files, "default", None)
        states = probe.load(path)
        declared = (name for state in states for section in state.environments for name in section)
        names = [name for name in dict.fromkeys(declared) if UNKNOWN not in name]
        templated = probe.rendered_any
        if not names and not templated:
            self._note(probe)
            self.finds = [find for state in states for find in release_finds(files, state, "")]
        else:
            self.finds = [find for name in names or [""] for find in self._in_environment(name, report=True)]
            self.finds += with_detours(
                self._coverage, lambda: self._in_environment(names[0] if names else "", report=False)
            )
        content = files.file(path).content
        if "helmfile" not in path.lower() and not (is_yaml(path) and re.search(r"^releases:", content, re.M)):
            self.errors = []  # It only looked like one.
            self.finds = [find for find in self.finds if find.use.location]

    def _in_environment(self, name: str, report: bool) -> list[Find]:
        loader = Loader(self._files, name or "default", self._coverage)
        states = loader.load(self._path)
        self._note(loader, report)
        return [find for state in states for find in release_finds(self._files, state, name)]

    def _note(self, loader: Loader, report: bool = True) -> None:
        self.read |= loader.read
        self.errors += loader.errors if report else []
