"""Find every pinned chart in a tree. Nothing is executed or downloaded."""

from __future__ import annotations

from collections.abc import Callable

from updatebot.formats.table import FORMATS
from updatebot.kubernetes.clusters import clusters_in
from updatebot.kubernetes.kinds import CONFIG_MAP_WORD, Kinds
from updatebot.model.pins import Scan
from updatebot.scan.pins import assemble
from updatebot.text.files import Files, Memo
from updatebot.text.tree import Tree

_KINDS = Kinds(kind for each in FORMATS for kind in each.kinds)
_WORDS = tuple(dict.fromkeys([*_KINDS.words, CONFIG_MAP_WORD, *(word for each in FORMATS for word in each.words)]))


def scan(tree: Tree, ignored: Callable[[str], bool] = lambda path: False, memo: Memo | None = None) -> Scan:
    """Scans that share a `memo` read and parse only the files in which their trees differ."""
    files = Files(tree, ignored, memo or Memo(), _WORDS)
    clusters = clusters_in(files, _KINDS)
    finds = [find for each in FORMATS for find in each.finds(files, clusters)]
    pins = assemble(finds, files)
    return Scan(pins, tuple(sorted(problem for problem in files.problems if not ignored(problem.file))))
