"""What `kustomize build` makes of a folder, for the kinds that matter to us."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from updatebot.helm.local_charts import KUSTOMIZATIONS
from updatebot.kubernetes.kinds import CONFIG_MAP, HELM_CHARTS_ENTRY
from updatebot.kubernetes.patches import Patch, replaced
from updatebot.kubernetes.resource import Overlay, Resource
from updatebot.support import limits
from updatebot.support.errors import Unreadable
from updatebot.text.files import Files, folder_of, name_of
from updatebot.text.nodes import Map, Node, list_at, map_at, maps_at, merge, scalars, str_at, text_at, texts_at
from updatebot.text.traced import Text, origins
from updatebot.text.yaml import parse

_ENV_LINE = re.compile(r"^[ \t]*(?P<key>[\w.-]+)=(?P<value>[^\r\n]*)", re.M)
_LITERAL = re.compile(r"""(?P<key>[^=]+)=(?P<quote>["']?)(?P<value>.*)(?P=quote)""", re.S)


class Kustomizer:
    def __init__(self, files: Files, manifests: dict[str, list[Resource]]) -> None:
        self._files = files
        self._manifests = manifests
        self.kustomizations = {folder_of(path): path for path in files.named(*KUSTOMIZATIONS)}
        self.reached: set[str] = set()  # The files and folders that some build has used.
        self._built: dict[str, list[Resource]] = {}
        self._stack: list[str] = []
        self._patches: dict[object, Patch] = {}
        self._matched: set[object] = set()
        self._components_applied = 0

    def references(self, folder: str) -> Iterator[str]:
        """The files and folders that a kustomization names."""
        document = self._files.document(self.kustomizations[folder])
        names = [text for key in ("resources", "bases", "components") for text in texts_at(document, key)]
        paths = (self._files.tree.locate(folder, name.value) for name in names)
        return (path for path in paths if path is not None)

    def build(self, path: str) -> list[Resource]:
        """The objects of a file or folder. Like Flux, take a folder without a kustomization whole."""
        if path not in self._built:
            self.reached.add(path)
            self._built[path] = []  # Ends a cycle.
            if path in self.kustomizations:
                self._built[path] = self._kustomize(path, [])
            elif path in self._files.tree.folders:
                self._built[path] = [resource for child in self._loose(path) for resource in self.build(child)]
            else:
                self._built[path] = self._manifests.get(path, [])
        return self._built[path]

    def _loose(self, folder: str) -> Iterator[str]:
        pending = [folder]
        seen = {folder}
        while pending:
            for child in self._files.tree.folders[pending.pop()]:
                path = self._files.tree.locate("", child) if child in self._files.tree.links else child
                if path is None or path in seen:
                    continue
                seen.add(path)
                if path in self._files.tree.folders and path not in self.kustomizations:
                    pending.append(path)
                elif path in self._manifests or (path in self.kustomizations and not self.is_component(path)):
                    yield path

    def is_component(self, folder: str) -> bool:
        return str_at(self._files.document(self.kustomizations[folder]), "kind") == "Component"

    def unmatched_patches(self) -> list[Patch]:
        return [patch for key, patch in self._patches.items() if key not in self._matched]

    def _kustomize(self, folder: str, inherited: list[Resource]) -> list[Resource]:
        path = self.kustomizations[folder]
        if folder in self._stack:
            return inherited
        self._stack.append(folder)
        try:
            if len(self._stack) > limits.INCLUDE_DEPTH:
                raise Unreadable(path, 1, f"kustomizations include each other over {limits.INCLUDE_DEPTH} levels deep")
            document = self._files.document(path)
            resources = self._generate(document, folder, [*inherited, *self._gather(document, folder)])
            return self.transform(document, folder, resources)
        except Unreadable as error:
            self._files.report(error)
            return inherited
        finally:
            self._stack.pop()

    def _gather(self, document: Map, folder: str) -> Iterator[Resource]:
        count = 0
        entries = {
            self._files.tree.locate(folder, entry.value): entry
            for key in ("resources", "bases")
            for entry in texts_at(document, key)
        }
        for path, entry in entries.items():
            if path is None:
                continue
            built = self.build(path)
            if not built:
                continue
            step = entry.step(f"deployed through {entry.value}").deploying()
            count += len(built)
            if count > limits.RESOURCES:
                raise entry.unreadable(f"it builds more than {limits.RESOURCES:,} objects")
            # An overlay is a kustomization that builds on a folder outside its own.
            builds_on = path in self.kustomizations and folder and not path.startswith(f"{folder}/")
            overlay = (Overlay(name_of(folder), folder, path),) if builds_on else ()
            for resource in built:
                yield resource._replace(chain=(*resource.chain, step), overlays=(*resource.overlays, *overlay))
        generators = self._plugins(document, "generators", folder, "HelmChartInflationGenerator")
        for chart in (*maps_at(document, "helmCharts"), *generators):
            if name := text_at(chart, "name"):
                yield Resource(HELM_CHARTS_ENTRY, {"metadata": {"name": name}, "spec": chart}, name)

    def _generate(self, document: Map, folder: str, resources: list[Resource]) -> list[Resource]:
        for generator in maps_at(document, "configMapGenerator"):
            name = text_at(generator, "name")
            if not name:
                continue
            data = self._generated_data(generator, folder)
            behavior = str_at(generator, "behavior")
            index = _config_map_index(resources, name.value) if behavior in ("merge", "replace") else None
            if index is not None:
                old = resources[index]
                data = merge(map_at(old.document, "data"), data) if behavior == "merge" else data
                resources[index] = old._replace(document={**old.document, "data": data})
            else:
                metadata: Map = {"name": name, "namespace": generator.get("namespace")}
                resources.append(Resource(CONFIG_MAP, {"metadata": metadata, "data": data}, name))
        return resources

    def _generated_data(self, generator: Map, folder: str) -> Map:
        def read(name: str) -> Text | None:
            with self._files.reporting():
                if path := self._files.find_file(folder, name):
                    return self._files.text(path)
            return None

        data: Map = {}
        for text in filter(None, (read(name.value) for name in texts_at(generator, "envs"))):
            data |= {match["key"]: text.slice(*match.span("value")) for match in _ENV_LINE.finditer(text.value)}
        for literal in texts_at(generator, "literals"):
            if match := _LITERAL.fullmatch(literal.value):
                data[match["key"]] = literal.slice(*match.span("value"))
        for entry in texts_at(generator, "files"):
            key, _, path = entry.value.rpartition("=")
            data[key or name_of(path)] = read(path)
        return data

    def transform(self, document: Map, folder: str, resources: list[Resource]) -> list[Resource]:
        """Apply a kustomization's components and transformers in kustomize's order."""
        for entry in texts_at(document, "components"):
            path = self._files.tree.locate(folder, entry.value)
            if path is not None and path in self.kustomizations:
                if self._components_applied >= limits.RESOURCES:
                    raise entry.unreadable(f"components are applied more than {limits.RESOURCES:,} times")
                self._components_applied += 1
                self.reached.add(path)
                resources = self._kustomize(path, resources)
        early = [*list_at(document, "patchesStrategicMerge"), *list_at(document, "patches")]
        resources = self._patch(early, folder, resources)
        resources = _with_common_metadata(document, resources)
        resources = self._patch(list_at(document, "patchesJson6902"), folder, resources)
        resources = self._replace(document, folder, resources)
        for plugin in self._plugins(document, "transformers", folder, "PatchTransformer", "ReplacementTransformer"):
            resources = self._replace(plugin, folder, self._patch([plugin], folder, resources))
        return resources

    def _plugins(self, document: Map, key: str, folder: str, *kinds: str) -> list[Map]:
        """The configurations of kustomize's built-in plugins of these kinds, from files or inline."""
        bodies: list[Node] = []
        for entry in texts_at(document, key):
            bodies += self._inline_bodies(entry) if "\n" in entry.value else self._file_bodies(entry, folder)
        return [map_at(body) for body in bodies if str_at(body, "kind") in kinds]

    def _replace(self, document: Map, folder: str, resources: list[Resource]) -> list[Resource]:
        for item in maps_at(document, "replacements"):
            bodies = self._file_bodies(text_at(item, "path"), folder) if "path" in item else [item]
            for body in bodies:
                replacements = body if isinstance(body, list) else [body]
                for replacement in replacements:
                    if kind := text_at(replacement, "source", "kind"):
                        resources = replaced(replacement, resources, kind.step("replacement"))
        return resources

    def _inline_bodies(self, text: Text) -> list[Node]:
        with self._files.reporting():
            return parse(text)
        return []

    def _file_bodies(self, name: Text | None, folder: str) -> list[Node]:
        path = self._files.find_file(folder, name.value) if name else None
        if path:
            self.reached.add(path)
            with self._files.reporting():
                return self._files.documents(path)
        return []

    def _read_patches(self, entries: list[Node], folder: str) -> Iterator[Patch]:
        for entry in entries:
            if isinstance(entry, Text):
                entry = {"patch" if "\n" in entry.value else "path": entry}
            name = text_at(entry, "path")
            inline = text_at(entry, "patch")
            bodies = self._inline_bodies(inline) if inline else self._file_bodies(name, folder)
            for body in bodies:
                if isinstance(body, dict | list):
                    texts = (name or inline, next(scalars(body), None))
                    steps = tuple(step.deploying() for step in origins("deployed with a patch", *texts))
                    yield Patch(body, map_at(entry, "target"), steps)

    def _patch(self, entries: list[Node], folder: str, resources: list[Resource]) -> list[Resource]:
        if not entries:
            return resources
        patched: list[Resource | None] = list(resources)
        by_name = defaultdict(set)
        for index, each in enumerate(resources):
            for known in each.ids:
                by_name[known.name].add(index)
        for patch in self._read_patches(entries, folder):
            self._patches[patch.steps] = patch
            only_name = patch.only_name
            indexes = range(len(patched)) if only_name is None else list(by_name[only_name])
            for index in indexes:
                resource = patched[index]
                if not resource or resource.kind is HELM_CHARTS_ENTRY or not patch.matches(resource):
                    continue
                self._matched.add(patch.steps)
                result = patch.apply(resource)
                patched[index] = result
                if result:
                    by_name[result.written_id.name].add(index)
        return [resource for resource in patched if resource]


def _config_map_index(resources: list[Resource], name: str) -> int | None:
    for index, resource in enumerate(resources):
        if resource.kind is CONFIG_MAP and resource.written_id.name == name:
            return index
    return None


def _with_common_metadata(document: Map, resources: list[Resource]) -> list[Resource]:
    """Apply a kustomization's namespace, name prefix and suffix, labels and annotations."""
    if namespace := text_at(document, "namespace"):
        step = namespace.step(f"namespace {namespace.value}")
        resources = [resource.with_metadata("namespace", namespace).through(step) for resource in resources]
    prefix = str_at(document, "namePrefix")
    suffix = str_at(document, "nameSuffix")
    if prefix or suffix:
        resources = [each.with_metadata("name", Text(prefix + each.written_id.name + suffix)) for each in resources]
    added = [("labels", map_at(entry, "pairs")) for entry in maps_at(document, "labels")]
    added += [("labels", map_at(document, "commonLabels")), ("annotations", map_at(document, "commonAnnotations"))]
    for key, pairs in added:
        if pairs:
            resources = [each.with_metadata(key, map_at(each.document, "metadata", key) | pairs) for each in resources]
    return resources
