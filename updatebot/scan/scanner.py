"""Find every pinned chart in a tree. Nothing is executed or downloaded."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from updatebot.formats.finds import Find, dormant
from updatebot.formats.protocol import Format
from updatebot.formats.table import FORMATS
from updatebot.helm.layers import LayeredValues
from updatebot.helm.local_releases import LocalRelease
from updatebot.kubernetes.clusters import clusters_in
from updatebot.kubernetes.kinds import CONFIG_MAP_WORD, Kinds
from updatebot.kubernetes.own_charts import OwnCharts
from updatebot.kubernetes.resource import Cluster
from updatebot.kubernetes.secrets import SECRET_WORD
from updatebot.kubernetes.terraform_templates import TEMPLATE_WORD
from updatebot.model.pins import Scan
from updatebot.scan.lookalikes import LOOKALIKE_WORDS, lookalikes
from updatebot.scan.pins import assemble, with_lookalikes
from updatebot.scan.releases import ReleaseInventory, releases_among
from updatebot.text.files import Files, Memo
from updatebot.text.tree import Tree

_KINDS = Kinds(kind for each in FORMATS for kind in each.kinds)
_FORMAT_WORDS = (word for each in FORMATS for word in each.words)
_OTHER_WORDS = (CONFIG_MAP_WORD, SECRET_WORD, TEMPLATE_WORD, *LOOKALIKE_WORDS)
_WORDS = tuple(dict.fromkeys([*_KINDS.words, *_OTHER_WORDS, *_FORMAT_WORDS]))


def scan(
    tree: Tree,
    ignored: Callable[[str], bool] = lambda path: False,
    memo: Memo | None = None,
    sources: Mapping[str, str] | None = None,
) -> Scan:
    """Scans that share a `memo` read and parse only the files in which their trees differ."""
    files = Files(tree, ignored, memo or Memo(), _WORDS, sources or {})
    return _scan(files, _finds(files))


def inventory(tree: Tree, ignored: Callable[[str], bool], memo: Memo, sources: Mapping[str, str]) -> ReleaseInventory:
    """A scan, and the releases too."""
    files = Files(tree, ignored, memo, _WORDS, sources)
    finds = _finds(files)
    scanned = _scan(files, finds)
    return ReleaseInventory(files, scanned, releases_among(finds, scanned.pins, files))


def _scan(files: Files, finds: list[Find]) -> Scan:
    pins = assemble(finds, files)
    pins = with_lookalikes(pins, list(lookalikes(files, pins)), files)
    return Scan(pins, tuple(sorted(problem for problem in files.problems if not files.ignored(problem.file))))


def _finds(files: Files) -> list[Find]:
    clusters = clusters_in(files, _KINDS)
    in_files = {each: list(each.finds_in_files(files)) for each in FORMATS}
    in_clusters = {each: list(each.finds(files, clusters)) for each in FORMATS}
    in_rendered: dict[tuple[Format, Cluster], list[Find]] = {}

    def releases_in(cluster: Cluster) -> Iterator[LocalRelease]:
        for each in FORMATS:
            in_rendered[each, cluster] = list(each.finds(files, [cluster])) if each.kinds else []
            yield from _local_releases(files, in_rendered[each, cluster])

    plain = (find for each in FORMATS for find in (*in_clusters[each], *in_files[each]))
    rendered = OwnCharts(files, _KINDS, releases_in).clusters(_local_releases(files, plain))
    finds: list[Find] = []
    for each in FORMATS:
        if rendered and each.looks_across_clusters:  # A release and its source may be on either side.
            finds += each.finds(files, [*clusters, *rendered])
        else:
            finds += in_clusters[each]
            # Whether a rendering is dormant is known only at the end.
            finds += (dormant(find) if one.dormant else find for one in rendered for find in in_rendered[each, one])
        finds += in_files[each]
    return finds


def _local_releases(files: Files, finds: Iterable[Find]) -> Iterator[LocalRelease]:
    for find in finds:
        use = find.use
        values = use.installation.values
        if find.local_chart is None or not isinstance(values, LayeredValues):
            continue
        chain = (*(step.deploying() for step in use.chain[:1]), *use.chain[1:])
        if not any(files.ignored(step.file) for step in chain if step.deploys):
            yield LocalRelease(files, find.local_chart, use.installation, values, chain, use.dormant, find.git_source)
