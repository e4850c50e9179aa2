"""The Terraform modules that lead to a Helm release, and the ways in which each root module is applied."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from updatebot.kubernetes.environments import stage_of
from updatebot.text.files import Files, ancestors, folder_of, name_of
from updatebot.text.hcl.expressions import Expression, Literal
from updatebot.text.hcl.syntax import Block, parse_body
from updatebot.text.nodes import Map
from updatebot.text.yaml import first_map

RELEASE_WORDS = (b"helm_release", b"helm_template")

_RELEASES = {("resource", "helm_release"), ("data", "helm_template")}
_DECLARES_A_RELEASE = re.compile(r"""^[ \t]*(?:resource|data)[ \t]+"?helm_(?:release|template)\b""", re.M)
_LOCAL_SOURCE = re.compile(r"""\bsource[ \t]*=[ \t]*"(\.\.?(?:/[^"\n]*)?)\"""")
_VARIABLES_FILE = re.compile(r"(?P<stem>.*?)(?P<auto>\.auto)?\.tfvars(?:\.json)?")
_SAYS_NOTHING = frozenset({"terraform", "variables", "vars", "main", "values", "inputs"})


def is_configuration(path: str) -> bool:
    return path.endswith((".tf", ".tofu"))


def body_of(files: Files, path: str) -> Block:
    return files.remembered("hcl", path, lambda: parse_body(files.text(path)))


class Module:
    """The files of one folder."""

    def __init__(self, files: Files, folder: str) -> None:
        self._files = files
        self.folder = folder

    @cached_property
    def _blocks(self) -> dict[tuple[str, ...], list[Block]]:
        """By type and labels. Those in an override file come last."""
        entries = set(filter(is_configuration, self._files.tree.folders[self.folder]))
        blocks = defaultdict(list)
        for entry in sorted(entries, key=lambda each: (re.search(r"(^|[/_])override\.\w+$", each) is not None, each)):
            has_a_twin = entry.endswith(".tf") and f"{entry.removesuffix('.tf')}.tofu" in entries  # OpenTofu's wins.
            if not has_a_twin and (path := self._files.find_file("", entry)):
                with self._files.reporting():
                    for block in body_of(self._files, path).blocks:
                        blocks[block.type, *block.labels].append(block)
        return dict(blocks)

    def declaration(self, *key: str) -> Declaration | None:
        return Declaration(tuple(self._blocks[key])) if key in self._blocks else None

    @cached_property
    def locals(self) -> dict[str, Expression]:
        declared = self.declaration("locals")
        return declared.attributes if declared else {}

    @property
    def variables(self) -> set[str]:
        return {key[1] for key in self._blocks if key[0] == "variable" and len(key) == 2}

    @property
    def releases(self) -> list[Declaration]:
        return [Declaration(tuple(blocks)) for key, blocks in self._blocks.items() if key[:2] in _RELEASES]

    @cached_property
    def calls(self) -> dict[Declaration, str]:
        """Its `module` blocks whose source is a folder of the repository, with that folder."""
        calls = (Declaration(tuple(blocks)) for key, blocks in self._blocks.items() if key[0] == "module")
        return {call: folder for call in calls if (folder := self._source_of(call)) is not None}

    def _source_of(self, call: Declaration) -> str | None:
        with self._files.reporting():
            source = call.attributes.get("source")
            if isinstance(source, Literal) and source.value and source.value.value.startswith("."):
                folder = self._files.tree.locate(self.folder, source.value.value)
                return folder if folder in self._files.tree.folders else None
        return None


class Declaration(NamedTuple):
    """A block, and those that override it."""

    blocks: tuple[Block, ...]

    @property
    def first(self) -> Block:
        return self.blocks[0]

    @property
    def attributes(self) -> dict[str, Expression]:
        return {name: value for block in self.blocks for name, value in block.attributes.items()}

    def nested(self, name: str) -> list[Block]:
        """The blocks of this type in it, `dynamic` ones too. An override replaces them all."""
        each_has = ([each for each in block.blocks if name in (each.type, *each.labels[:1])] for block in self.blocks)
        return next(filter(None, reversed(list(each_has))), [])


class Root(NamedTuple):
    """One way to apply a root module: with these variables files, of which the last wins."""

    folder: str
    variables_files: tuple[str, ...]
    environment: str
    dormant: bool = False


class Modules:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._by_folder: dict[str, Module] = {}
        holding = {
            path for path in files.holding(*RELEASE_WORDS) if _DECLARES_A_RELEASE.search(files.file(path).content)
        }
        self._entries = {path: path for path in files.tree.files if is_configuration(path)} if holding else {}
        if holding:
            self._entries |= {
                link: files.tree.locate("", link) or "" for link in files.tree.links if is_configuration(link)
            }
        self._callers = self._read_callers()
        self.with_releases = self._with_callers(
            {folder_of(entry) for entry, path in self._entries.items() if path in holding}
        )

    def __getitem__(self, folder: str) -> Module:
        if folder not in self._by_folder:
            self._by_folder[folder] = Module(self._files, folder)
        return self._by_folder[folder]

    def _read_callers(self) -> dict[str | None, set[str]]:
        """By a search of the text, as most modules have nothing to do with Helm and need not be parsed."""
        callers = defaultdict(set)
        with_modules = set(self._files.holding(b"module")) if self._entries else set()
        for entry, path in self._entries.items():
            if path in with_modules:
                for source in _LOCAL_SOURCE.findall(self._files.file(path).content):
                    callers[self._files.tree.locate(folder_of(entry), source)].add(folder_of(entry))
        return callers

    def _with_callers(self, folders: set[str]) -> set[str]:
        pending = list(folders)
        while pending:
            new = self._callers.get(pending.pop(), set()) - folders
            folders |= new
            pending += new
        return folders

    def roots(self) -> Iterator[Root]:
        called = {target for folder in self.with_releases for target in self[folder].calls.values() if target != folder}
        folders = sorted(self.with_releases - called)
        variables_files = self._variables_files(folders)
        for folder in folders:
            automatic = sorted(
                filter(lambda path: _is_automatic(path, folder), variables_files[folder]), key=_load_order
            )
            named = [path for path in variables_files[folder] if path not in automatic and self._is_for(folder, path)]
            # With files for its environments, it is never applied without one.
            yield Root(folder, tuple(automatic), stage_of(folder), dormant=bool(named))
            for path in named:
                yield Root(folder, (*automatic, path), _environment_of(path, folder))

    def _is_for(self, root: str, path: str) -> bool:
        """The settings of a backend are kept in such files too."""
        names = set(variables_in(self._files, path) or ())
        declared = self[root].variables
        return names <= declared or (not names.isdisjoint(declared) and "backend" not in name_of(path))

    def _variables_files(self, roots: list[str]) -> dict[str, list[str]]:
        """One belongs to the nearest module above it, or else to each root that declares all its variables."""
        modules = {folder_of(entry) for entry in self._entries}
        by_root: dict[str, list[str]] = defaultdict(list)
        for path in sorted(filter(_VARIABLES_FILE.fullmatch, self._files.tree.files)) if roots else ():
            owner = next((folder for folder in ancestors(path) if folder in modules), None)
            if owner is not None:
                by_root[owner].append(path)
            elif names := (variables_in(self._files, path) or {}).keys():
                for root in roots:
                    if names <= self[root].variables:
                        by_root[root].append(path)
        return by_root


def variables_in(files: Files, path: str) -> dict[str, Expression] | Map | None:
    """None if the file cannot be read."""
    with files.reporting():
        return first_map(files.documents(path)) if path.endswith(".json") else body_of(files, path).attributes
    return None


def _is_automatic(path: str, root: str) -> bool:
    named = _VARIABLES_FILE.fullmatch(name_of(path))
    return folder_of(path) == root and named is not None and bool(named["auto"] or named["stem"] == "terraform")


def _load_order(path: str) -> tuple[bool, str]:
    return ".auto." in name_of(path), path


def _environment_of(path: str, root: str) -> str:
    """`prod` for prod.tfvars and for envs/prod/terraform.tfvars."""
    named = _VARIABLES_FILE.fullmatch(name_of(path))
    if named and named["stem"] not in _SAYS_NOTHING:
        return named["stem"]
    return stage_of(folder_of(path)) or ("" if folder_of(path) == root else name_of(folder_of(path)))
