"""The releases of a loaded helmfile: their templates, chart, lock entry and values."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial

from updatebot import limits
from updatebot.documents.gotemplate import Lenient
from updatebot.documents.nodes import (
    Map,
    Node,
    is_true,
    list_at,
    map_at,
    map_scalars,
    maps_at,
    override,
    str_at,
    text_at,
    texts_at,
)
from updatebot.documents.text import Text, readable, unknown
from updatebot.documents.yaml import first_map
from updatebot.errors import Unreadable
from updatebot.model import Lock, Skip, Step, Use, Values
from updatebot.scan.files import Files
from updatebot.scan.finds import Find, Source, dormant, not_ours, origins, source_at, with_overridden
from updatebot.scan.helmfile.state import State
from updatebot.scan.layers import Layers, as_set
from updatebot.versions import parse_range, parse_version

_OCI_REFERENCE = re.compile(r"(oci://[^/]+/[^:@]+)(?::([^@]+))?(?:@(.+))?")


def release_finds(files: Files, state: State, environment: str) -> Iterator[Find]:
    releases = _Releases(files, state, environment)
    for release in state.releases:
        yield from releases.finds(release)
    for release in state.replaced:
        yield from map(dormant, releases.finds(release))


class _Releases:
    def __init__(self, files: Files, state: State, environment: str) -> None:
        self._files, self._state, self._environment = files, state, environment
        self._context = state.context()

    def finds(self, written: Map) -> Iterator[Find]:
        default = self._state.settings.get("defaultInherit")
        defaults: list[Node] = [
            {"template": name} for name in (default if isinstance(default, list) else [default]) if name
        ]
        release = self._inherit({**written, "inherit": [*defaults, *list_at(written, "inherit")]}, ())
        about = Lenient(Labels=map_at(release, "labels"))
        context = Lenient(self._context, Release=about)
        for key in ("name", "namespace", "chart", "version"):
            about[key.title()] = self._expand(text_at(release, key), context) or Text("")
        name, chart, version = about["Name"], about["Chart"], about["Version"]
        if not chart.value:
            return
        scope = f"{self._environment} {self._state.path}"
        # `needs` names a release as [[context/]namespace/]name.
        needs = ["/".join(need.value.split("/")[-2:]) for need in texts_at(release, "needs")]
        namespace = about["Namespace"].value

        def find(chart: Text | None, version: Text | None) -> Find:
            assert chart
            source, steps, tag, digest = self._source(chart)
            version = tag or (version if version and version.value else None)
            lock, skip = self._lock(source, version) if steps else (None, None)
            first = (name if name.runs else chart).step(f"release {readable(name.value)}")
            use = Use(
                "helmfile/release",
                source.chart,
                source.location,
                source.helm_reading._replace(verbatim=bool(version and version.runs and not version.runs[0].via)),
                release=readable(name.value),
                namespace=readable(namespace),
                environment=self._environment,
                aliases=(self._environment,) if self._environment else (),
                chain=(
                    first,
                    *self._state.chain,
                    *steps,
                    *([Step(lock.span.file, lock.span.line, "the lock")] if lock else []),
                ),
                lock=lock,
                skip=source.skip or skip,
                provides=(f"{scope} {namespace}/{name.value}",),
                needs=tuple(f"{scope} {need if '/' in need else f'{namespace}/{need}'}" for need in needs),
                values=partial(self._values, release, context),
            )
            return Find(use, version, chart, digest)

        found = with_overridden(find, chart, version)
        yield from map(dormant, found) if str_at(release, "installed") == "false" and version.value else found

    def _inherit(self, release: Map, seen: tuple[str, ...]) -> Map:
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
                both_lists = isinstance(before, list) and isinstance(value, list) and key != "inherit"
                merged[key] = [*list_at(before), *list_at(value)] if both_lists else override(before, value) or before
        return merged

    def _expand(self, text: Text | None, context: Lenient) -> Text | None:
        """A release's fields are templates even in plain YAML, and are rendered until they stay the same."""
        for _ in range(3):
            if not text or "{{" not in text.value:
                break
            try:
                text = self._state.loader.render(text, self._state, context)
            except Unreadable:
                return unknown("a template with wrong syntax", text)
        return text

    def _source(self, chart: Text) -> tuple[Source, tuple[Step, ...], Text | None, Text | None]:
        """The source, the steps to a declared repository, and the tag and digest in an `oci://` chart."""
        value = chart.value
        if reference := _OCI_REFERENCE.fullmatch(value):
            url, tag, digest = (chart.slice(*reference.span(i)) if reference[i] else None for i in (1, 2, 3))
            assert url
            return source_at(url, None), (), tag, digest
        alias, _, name = value.partition("/")
        last = Text(value.rstrip("/").rpartition("/")[2])
        if repository := self._state.repositories.get(alias) if name else None:
            url = text_at(repository, "url") or Text("")
            oci, plain_http = is_true(repository, "oci"), is_true(repository, "plainHttp")
            source = source_at(url, chart.slice(len(alias) + 1), oci=oci, plain_http=plain_http)
            return source, origins(f"repository {alias}", url) or (chart.step("the chart"),), None, None
        if chart.unknown:
            source = not_ours(last, f"the chart depends on {chart.unknown}", uncertain=True)
        elif "://" in value or "::" in value:
            source = not_ours(
                Text(last.value.partition("?")[0]), "the chart is an archive or a Git folder, not in a repository"
            )
        elif not name or value.startswith((".", "/")) or self._files.tree.locate(self._state.folder, value) is not None:
            source = not_ours(last, "it is a local chart")
        else:
            source = not_ours(last, f"the repository {alias!r} is not declared in this helmfile", uncertain=True)
        return source, (), None, None

    @cached_property
    def _lock_entries(self) -> dict[str, list[Text]] | Skip | None:
        state = self._state
        default = re.sub(r"(?i)(\.ya?ml)?(\.gotmpl)?$", "", state.path.rpartition("/")[2], count=1) + ".lock"
        path = self._files.find_file(state.folder, str_at(state.settings, "lockFilePath") or default)
        if not path:
            return None
        entries = defaultdict(list)
        try:
            for entry in maps_at(first_map(self._files.documents(path)), "dependencies"):
                entries[str_at(entry, "name").rpartition("/")[2]].append(text_at(entry, "version") or Text(""))
        except Unreadable as error:
            self._files.report(error)
            return Skip(f"{path} cannot be read", uncertain=True)
        return entries

    def _lock(self, source: Source, version: Text | None) -> tuple[Lock | None, Skip | None]:
        """helmfile takes the first entry with the chart's name that satisfies the version."""
        entries, wanted = self._lock_entries, parse_range(version.value) if version else None
        if not isinstance(entries, dict) or not wanted:
            return None, entries if isinstance(entries, Skip) else None
        for entry in entries.get(source.chart, ()):
            if (locked := parse_version(entry.value)) and wanted.admits(locked) and (span := entry.span()):
                return Lock("helmfile", span, entry.value), None
        return None, Skip("the lock file has no entry for this version; run `helmfile deps`", uncertain=True)

    def _values(self, release: Map, context: Lenient) -> Values:
        layers, state = Layers(), self._state

        def expanded(node: Node) -> Node:
            return map_scalars(node, lambda text: self._expand(text, context))

        for entry in [*list_at(expanded(release.get("valuesTemplate"))), *list_at(release, "values")]:
            name = self._expand(entry, context) if isinstance(entry, Text) else None
            if not name or name.unknown:
                layers.add(name or entry)
                continue
            paths = state.loader.find(state.folder, name.value)
            for path in paths:
                layers.add_yaml(path, partial(state.loader.read_values, path, state, context))
            if not paths and str_at(release, "missingFileHandler") in ("", "Error"):
                layers.gap(f"{name.value}, which is not in the repository")
        for key in ("setTemplate", "set", "setString"):
            for entry in maps_at(expanded(release.get(key)) if key == "setTemplate" else release.get(key)):
                value = (
                    entry.get("value") or entry.get("values") or (unknown("a file") if "file" in entry else Text(""))
                )
                layers.set(str_at(entry, "name"), map_scalars(value, partial(as_set, typed=key != "setString")))
        for key in ("secrets", "jsonPatches", "strategicMergePatches", "transformers", "postRenderer"):
            if release.get(key):
                layers.gap(f"the release's {key}")
        for gap in state.gaps:
            layers.gap(gap)
        return layers.result()
