"""The releases of a loaded helmfile: their templates, chart and lock entry."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from updatebot.formats.finds import Find, dormant, resolve_chart, use_for, with_lock, with_overridden
from updatebot.formats.helmfile.state import HelmfileState
from updatebot.formats.helmfile.values import AddedDependencyValues, HelmfileValues
from updatebot.formats.references import NamedChart, in_oci_address, named_chart
from updatebot.helm.capabilities import capabilities_in
from updatebot.model.installations import Installation
from updatebot.model.packages import ChartRef
from updatebot.model.pins import Lock
from updatebot.model.places import Step
from updatebot.model.skips import CannotTell, NotOurs, Skip
from updatebot.support import limits
from updatebot.support.errors import Unreadable
from updatebot.text.files import Files, name_of
from updatebot.text.gotemplate.values import Lenient
from updatebot.text.nodes import (
    Map,
    Node,
    is_true,
    list_at,
    map_at,
    maps_at,
    override,
    str_at,
    text_at,
    texts_at,
    typed,
)
from updatebot.text.traced import Text, origins, readable
from updatebot.text.yaml import first_map
from updatebot.versioning.helm.parsing import parse_version
from updatebot.versioning.helm.ranges import parse_range


class _ChartField(NamedTuple):
    """What a release's `chart` means."""

    named: NamedChart
    steps_to_repository: tuple[Step, ...] = ()  # Only a chart in a declared repository has any, and can be locked.


def release_finds(files: Files, state: HelmfileState, environment: str) -> Iterator[Find]:
    releases = _Releases(files, state, environment)
    for release in state.releases:
        yield from releases.finds(release)
    for release in state.replaced:
        yield from map(dormant, releases.finds(release))


class _Releases:
    def __init__(self, files: Files, state: HelmfileState, environment: str) -> None:
        self._files = files
        self._state = state
        self._environment = environment
        self._context = state.context()

    def finds(self, written: Map) -> Iterator[Find]:
        release = self._inherit({**written, "inherit": [*self._default_inherits(), *list_at(written, "inherit")]})
        about = Lenient(Labels=map_at(release, "labels"))
        context = Lenient(self._context, Release=about)
        for key in ("name", "namespace", "chart", "version"):
            about[key.title()] = self._state.loader.expand(text_at(release, key), self._state, context) or Text("")
        name = about["Name"]
        chart = about["Chart"]
        version = about["Version"]
        if not chart.value:
            return
        scope = f"{self._environment} {self._state.path}"
        namespace = about["Namespace"].value
        values = HelmfileValues(self._state, release, context)
        installation = Installation(
            name=readable(name.value),
            values=values,
            namespace=readable(namespace),
            environment=self._environment,
            aliases=(self._environment,) if self._environment else (),
            capabilities=capabilities_in(self._state.settings, release),
            provides=(f"{scope} {namespace}/{name.value}",),
            needs=tuple(f"{scope} {_needed(need.value, namespace)}" for need in texts_at(release, "needs")),
            is_off=self._is_off(release, context),
        )

        found = itertools.chain(
            with_overridden(partial(self._find, installation, name), chart, version),
            self._tag_beside(installation, name, chart, version),
            self._dependencies(installation, name, chart, values),
        )
        is_off = str_at(release, "installed") == "false"
        for find in found:
            yield dormant(find) if is_off and (find.version or find.local_chart is not None) else find

    def _is_off(self, release: Map, context: Lenient) -> bool:
        """By `installed`, or by the value that its `condition` names."""
        condition = str_at(release, "condition")
        switches = (
            self._state.loader.expand(text_at(release, "installedTemplate"), self._state, context),
            text_at(release, "installed"),
        )
        if any(each and typed(each.strip(), old_booleans=True) is False for each in switches):
            return True
        switch = text_at(context["Values"], *condition.split(".")) if condition else None
        return switch is not None and typed(switch) is False

    def _find(self, installation: Installation, name: Text, chart: Text | None, version: Text | None) -> Find:
        assert chart
        field = self._chart_field(chart)
        find = self._unlocked(installation, name, chart, field, text_at(version) or field.named.tag)
        lock = self._lock(field.named.chart, find.version) if field.steps_to_repository else None
        if isinstance(lock, Text) and (span := lock.span()):
            # A release with no version of its own stands at its entry.
            return find._replace(use=with_lock(find.use, Lock(span, lock.value)), version=find.version or lock)
        if isinstance(lock, Skip) and not find.use.skip:
            return find._replace(use=replace(find.use, skip=lock))
        return find

    def _unlocked(
        self, installation: Installation, name: Text, chart: Text, field: _ChartField, version: Text | None
    ) -> Find:
        named_at = name if name.runs else chart
        chain = [named_at.step(f"release {readable(name.value)}"), *self._state.chain, *field.steps_to_repository]
        use = use_for("helmfile/release", field.named.chart, installation, chain)
        is_verbatim = bool(version and version.runs and not version.runs[0].via)
        use = replace(use, version_field=use.version_field._replace(verbatim=is_verbatim))
        return Find(use, version, chart, field.named.digest, local_chart=field.named.local_folder)

    def _tag_beside(self, installation: Installation, name: Text, chart: Text, version: Text) -> Iterator[Find]:
        """`version` wins over the tag of an `oci://` chart. The tag moves with it, so that it misleads no reader."""
        named = in_oci_address(chart) if version.value else None
        if named and named.tag and named.tag.span() != version.span():
            yield self._unlocked(installation, name, chart, _ChartField(NamedChart(named.chart)), named.tag)

    def _dependencies(
        self, installation: Installation, name: Text, chart: Text, values: HelmfileValues
    ) -> Iterator[Find]:
        for entry in maps_at(values.release, "dependencies"):
            added, version = (values.expand(text_at(entry, key)) for key in ("chart", "version"))
            if not added:
                continue
            field = self._chart_field(added)
            key = str_at(entry, "alias") or field.named.chart.name
            own_chart = self._chart_field(chart).named.local_folder
            inner = replace(installation, values=AddedDependencyValues(values, key, own_chart), provides=(), needs=())
            yield self._unlocked(inner, name, added, field, version or field.named.tag)
            for overridden in version.behind if version else ():
                yield dormant(self._unlocked(inner, name, added, field, overridden))

    def _default_inherits(self) -> list[Node]:
        default = self._state.settings.get("defaultInherit")
        names = default if isinstance(default, list) else [default]
        return [{"template": name} for name in names if name]

    def _inherit(self, release: Map, seen: tuple[str, ...] = ()) -> Map:
        """The release's own fields win, then those of the later template; lists add up."""
        layers = []
        for entry in maps_at(release, "inherit"):
            name = str_at(entry, "template")
            if name not in seen and len(seen) < limits.INCLUDE_DEPTH // 4:
                template = self._inherit(map_at(self._state.settings, "templates", name), (*seen, name))
                left_out = {key.value for key in texts_at(entry, "except")}
                layers.append({key: value for key, value in template.items() if key not in left_out})
        merged: Map = {}
        for layer in (*layers, release):
            for key, value in layer.items():
                before = merged.get(key)
                if isinstance(before, list) and isinstance(value, list) and key != "inherit":
                    merged[key] = [*before, *value]
                else:
                    merged[key] = override(before, value) or before
        return merged

    def _chart_field(self, chart: Text) -> _ChartField:
        if named := in_oci_address(chart):
            return _ChartField(named)
        alias, _, name = chart.value.partition("/")
        repository = self._state.repositories.get(alias)
        if not name or not repository:
            return _ChartField(self._undeclared(chart))
        url = text_at(repository, "url") or Text("")
        resolved = resolve_chart(
            url,
            chart.slice(len(alias) + 1),
            oci=is_true(repository, "oci"),
            plain_http=is_true(repository, "plainHttp"),
        )
        return _ChartField(NamedChart(resolved), origins(f"repository {alias}", url) or (chart.step("the chart"),))

    def _undeclared(self, chart: Text) -> NamedChart:
        folder = self._state.folder
        named = named_chart(self._files, None, chart, folder=folder)
        code = named.chart.skip.code if named.chart.skip else None
        is_a_path = self._files.tree.locate(folder, chart.value) is not None
        if code is NotOurs.NO_HELM_REPOSITORY or (code is NotOurs.REPOSITORY_ALIAS and is_a_path):
            return named._replace(chart=named.chart._replace(skip=Skip(NotOurs.LOCAL_CHART)))
        if code is NotOurs.REPOSITORY_ALIAS:
            skip = Skip.of(CannotTell.UNDECLARED_REPOSITORY, alias=chart.value.partition("/")[0])
            return named._replace(chart=named.chart._replace(skip=skip))
        return named

    @cached_property
    def _lock_entries(self) -> dict[str, list[Text]] | Skip | None:
        state = self._state
        default = re.sub(r"(?i)(\.ya?ml)?(\.gotmpl)?$", "", name_of(state.path), count=1) + ".lock"
        path = self._files.find_file(state.folder, str_at(state.settings, "lockFilePath") or default)
        if not path:
            return None
        entries = defaultdict(list)
        try:
            for entry in maps_at(first_map(self._files.documents(path)), "dependencies"):
                entries[name_of(str_at(entry, "name"))].append(text_at(entry, "version") or Text(""))
        except Unreadable as error:
            self._files.report(error)
            return Skip.of(CannotTell.UNREADABLE_LOCK, file=path)
        return entries

    def _lock(self, chart: ChartRef, version: Text | None) -> Text | Skip | None:
        """helmfile takes the first entry with the chart's name that satisfies the version."""
        entries = self._lock_entries
        if not isinstance(entries, dict):
            return entries
        wanted = parse_range(version.value if version else "*")
        if not wanted:
            return None
        for entry in entries.get(chart.name, ()):
            locked = parse_version(entry.value)
            if locked and wanted.admits(locked) and entry.span():
                return entry
        return Skip(CannotTell.NO_LOCK_ENTRY) if version else None


def _needed(need: str, own_namespace: str) -> str:
    """NAMESPACE/NAME for an entry of `needs`, which is [[CONTEXT/]NAMESPACE/]NAME."""
    *above, name = need.split("/")
    namespace = above[-1] if above else own_namespace
    return f"{namespace}/{name}"
