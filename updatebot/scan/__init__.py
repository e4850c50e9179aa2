"""Find every pinned chart in a tree. Nothing is executed or downloaded."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from updatebot.documents.tree import Tree
from updatebot.model import Scan
from updatebot.scan import argocd, chart, flux, helmfile, kustomize, markers
from updatebot.scan.files import Files, Memo
from updatebot.scan.finds import Find
from updatebot.scan.pins import assemble

__all__ = ["Memo", "scan"]

FORMATS: tuple[Callable[[Files], Iterable[Find]], ...] = (
    flux.finds,
    argocd.finds,
    helmfile.finds,
    chart.finds,
    kustomize.finds,
    markers.finds,
)


def scan(tree: Tree, ignored: Callable[[str], bool] = lambda path: False, memo: Memo | None = None) -> Scan:
    """Scans that share a `memo` read and parse only the files in which their trees differ."""
    files = Files(tree, ignored, memo or Memo())
    pins = assemble([find for finds in FORMATS for find in finds(files)], files)
    return Scan(pins, tuple(sorted(problem for problem in files.problems if not ignored(problem.file))))
