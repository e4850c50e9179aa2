"""Find every pin in a tree. Nothing is executed or downloaded."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from updatebot.formats.finds import Find, dormant
from updatebot.formats.holders import loose_holders, object_holders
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
from updatebot.kubernetes.workloads import WithWorkloads
from updatebot.model.packages import ONLY_CHARTS, PinType
from updatebot.model.pins import Pin, Scan
from updatebot.model.places import Problem
from updatebot.scan.hosts import host_of, release_holders
from updatebot.scan.lookalikes import LOOKALIKE_WORDS, lookalikes
from updatebot.scan.pins import assemble, with_lookalikes
from updatebot.scan.releases import ReleaseInventory, chart_folders, releases_among
from updatebot.scan.tags import with_tags
from updatebot.text.files import Files, Memo
from updatebot.text.tree import Tree

_KINDS = Kinds(kind for each in FORMATS for kind in each.kinds)
_WITH_WORKLOADS = WithWorkloads(kind for each in FORMATS for kind in each.kinds)
_FORMAT_WORDS = (word for each in FORMATS for word in each.words)
_OTHER_WORDS = (CONFIG_MAP_WORD, SECRET_WORD, TEMPLATE_WORD, *LOOKALIKE_WORDS)
_WORDS = tuple(dict.fromkeys([*_KINDS.words, *_OTHER_WORDS, *_FORMAT_WORDS]))


class _Found(NamedTuple):
    finds: list[Find]
    local_releases: list[LocalRelease]  # Those that plain files deploy.


def scan(
    tree: Tree,
    ignored: Callable[[str], bool] = lambda path: False,
    memo: Memo | None = None,
    sources: Mapping[str, str] | None = None,
    types: Collection[PinType] = ONLY_CHARTS,
) -> Scan:
    """Scans that share a `memo` read and parse only the files in which their trees differ."""
    files = Files(tree, ignored, memo or Memo(), _WORDS, sources or {})
    found = _find_charts(files)
    pins: Sequence[Pin] = _chart_pins(files, found.finds)
    if set(types) - {"chart"}:
        pins = with_tags(pins, _find_tags(files, found), files)
    return Scan(tuple(pin for pin in pins if pin.type in types), _problems(files))


def inventory(tree: Tree, ignored: Callable[[str], bool], memo: Memo, sources: Mapping[str, str]) -> ReleaseInventory:
    """A scan for charts, and the releases too."""
    files = Files(tree, ignored, memo, _WORDS, sources)
    finds = _find_charts(files).finds
    scanned = Scan(_chart_pins(files, finds), _problems(files))
    return ReleaseInventory(files, scanned, releases_among(finds, scanned.pins, files))


def _chart_pins(files: Files, finds: list[Find]) -> tuple[Pin, ...]:
    pins = assemble(finds, files)
    return with_lookalikes(pins, list(lookalikes(files, pins)), files)


def _problems(files: Files) -> tuple[Problem, ...]:
    return tuple(sorted(problem for problem in files.problems if not files.ignored(problem.file)))


def _find_charts(files: Files) -> _Found:
    clusters = clusters_in(files, _KINDS)
    in_files = {each: list(each.finds_in_files(files)) for each in FORMATS}
    in_clusters = {each: list(each.finds(files, clusters)) for each in FORMATS}
    in_rendered: dict[tuple[Format, Cluster], list[Find]] = {}
    plain = list(_local_releases(files, (find for each in FORMATS for find in (*in_clusters[each], *in_files[each]))))
    rendered = OwnCharts(files, _KINDS, partial(_releases_in, files, in_rendered)).clusters(plain)
    finds: list[Find] = []
    for each in FORMATS:
        if rendered and each.looks_across_clusters:  # A release and its source may be on either side.
            finds += each.finds(files, [*clusters, *rendered])
        else:
            finds += in_clusters[each]
            # Whether a rendering is dormant is known only at the end.
            finds += (dormant(find) if one.dormant else find for one in rendered for find in in_rendered[each, one])
        finds += in_files[each]
    return _Found(finds, plain)


def _find_tags(files: Files, charts: _Found) -> list[Find]:
    """The clusters are built once more, with their workloads, so that these can change nothing about a chart's pin."""
    clusters = clusters_in(files, _WITH_WORKLOADS)
    clusters += OwnCharts(files, _WITH_WORKLOADS, partial(_releases_in, files, {})).clusters(charts.local_releases)
    holders = [
        *release_holders(charts.finds, files),
        *object_holders(clusters, _WITH_WORKLOADS, partial(host_of, chart_folders(charts.finds, files))),
        *loose_holders(files),
    ]
    return [find for each in FORMATS for find in each.tag_finds(files, clusters, holders)]


def _releases_in(
    files: Files, found: dict[tuple[Format, Cluster], list[Find]], cluster: Cluster
) -> Iterator[LocalRelease]:
    """Those that a rendering deploys. All its finds are kept in `found`."""
    for each in FORMATS:
        found[each, cluster] = list(each.finds(files, [cluster])) if each.kinds else []
        yield from _local_releases(files, found[each, cluster])


def _local_releases(files: Files, finds: Iterable[Find]) -> Iterator[LocalRelease]:
    for find in finds:
        use = find.use
        values = use.installation.values
        if find.local_chart is None or not isinstance(values, LayeredValues):
            continue
        chain = (*(step.deploying() for step in use.chain[:1]), *use.chain[1:])
        if not any(files.ignored(step.file) for step in chain if step.deploys):
            yield LocalRelease(files, find.local_chart, use.installation, values, chain, use.dormant, find.git_source)
