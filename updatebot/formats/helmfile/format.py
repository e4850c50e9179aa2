"""helmfile, plain and templated, under any file name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from updatebot.formats.finds import Find, with_detours
from updatebot.formats.helmfile.releases import release_finds
from updatebot.formats.helmfile.state import Loader
from updatebot.formats.protocol import Format
from updatebot.helm.local_charts import KUSTOMIZATIONS, chart_of_template
from updatebot.support.errors import Unreadable
from updatebot.text.files import Files, is_yaml, name_of
from updatebot.text.gotemplate.coverage import Coverage
from updatebot.text.traced import UNKNOWN

_WORDS = (b"releases", b"helmfiles", b"bases")
_STATE_KEY = re.compile(r"""(?:releases|helmfiles|bases)["']?[ \t]*:""")
_BEFORE_A_TOP_KEY = re.compile(r"""(?:\A|[\r\n]) {0,4}["']?\Z""")
_CHART_KEY = re.compile(r"""\b(chart|inherit|<<|helmfiles|bases)["']?\s*:|<<:|\{\{""")


class Helmfile(Format):
    words = _WORDS

    def finds_in_files(self, files: Files) -> Iterator[Find]:
        """Evaluate each helmfile that no other one includes."""
        evaluations: dict[str, _Evaluation] = {}
        included: set[str] = set()
        for path in sorted(_candidates(files), key=lambda path: _includers_first(files, path)):
            if path not in included:
                evaluations[path] = _Evaluation(files, path)
                included |= evaluations[path].read - {path}
        for path, evaluation in evaluations.items():
            if path not in included:
                for error in evaluation.errors:
                    files.report(error)
                yield from evaluation.finds


def _candidates(files: Files) -> Iterator[str]:
    for path in files.holding(*_WORDS):
        content = files.file(path).content
        if (
            name_of(path) not in KUSTOMIZATIONS
            and _has_a_state_key(content)
            and _CHART_KEY.search(content)
            and not re.search(r"^kind:", content, re.M)
            and chart_of_template(files, path) is None
        ):
            yield path


def _has_a_state_key(content: str) -> bool:
    """At the start of a line, or anywhere in JSON. Looking for the key first is far quicker in a large file."""
    is_json = re.match(r"\s*\{", content) is not None
    starts = (key.start() for key in _STATE_KEY.finditer(content))
    return any(is_json or _BEFORE_A_TOP_KEY.search(content, max(start - 6, 0), start) for start in starts)


def _includers_first(files: Files, path: str) -> tuple[bool, bool]:
    may_include = re.search(r"^(helmfiles|bases):", files.file(path).content, re.M)
    return not may_include, "helmfile" not in path


class _Evaluation:
    """One helmfile, with all that it includes, in each of its environments."""

    def __init__(self, files: Files, path: str) -> None:
        self._files = files
        self._path = path
        self._coverage = Coverage()
        self.read: set[str] = set()
        self.errors: list[Unreadable] = []

        probe = Loader(files, "default", coverage=None)
        states = probe.load(path)
        declared = (str(name) for state in states for section in state.environments for name in section)
        names = [name for name in dict.fromkeys(declared) if UNKNOWN not in name]
        if not names and not probe.rendered_any:
            self._note(probe, report=True)
            self.finds = [find for state in states for find in release_finds(files, state, "")]
        else:
            first, *others = names or [""]
            self.finds = self._in_environment(first, report=True)
            for name in others:
                self.finds += self._in_environment(name, report=True, is_one_of_many=True)
            self.finds += with_detours(self._coverage, lambda: self._in_environment(first, report=False))
        content = files.file(path).content
        if "helmfile" not in path.lower() and not (is_yaml(path) and re.search(r"^releases:", content, re.M)):
            self.errors = []  # It only looked like one.
            self.finds = [find for find in self.finds if find.use.package]

    def _in_environment(self, name: str, *, report: bool, is_one_of_many: bool = False) -> list[Find]:
        loader = Loader(self._files, name or "default", self._coverage, is_one_of_many=is_one_of_many)
        states = loader.load(self._path)
        self._note(loader, report=report)
        return [find for state in states for find in release_finds(self._files, state, name)]

    def _note(self, loader: Loader, *, report: bool) -> None:
        self.read |= loader.read
        if report:
            self.errors += loader.errors
