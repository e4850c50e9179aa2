"""What the repository has of a Secret, mostly encrypted. It serves only to notice an edit, and is never shown."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from updatebot.helm.local_charts import KUSTOMIZATIONS
from updatebot.kubernetes.generated import generated_data
from updatebot.kubernetes.resource import Resource
from updatebot.support.errors import Unreadable
from updatebot.text.files import Files, ancestors, folder_of, is_yaml, name_of
from updatebot.text.nodes import Map, Node, map_at, maps_at, str_at

SECRET_WORD = b"Secret"

_KINDS = ("Secret", "SealedSecret")
_MAY_HOLD_ONE = re.compile(rf"""kind["']?\s*:\s*["']?({"|".join(_KINDS)})\b|secretGenerator""")


def written_in_secret(files: Files, reader: Resource, name: str, key: str) -> list[Node]:
    """Each text for that key. Where environments have their own, only those in the folders that deploy `reader`."""
    paths = (path for path in files.shared(_files_with_secrets) if name in files.file(path).content)
    found = [(path, data[key]) for path in paths for data in _data_in(files, path, name) if key in data]
    folders = {folder_of(step.file) for step in (reader.step, *reader.chain)}
    near = [(path, text) for path, text in found if not folders.isdisjoint(ancestors(path))]
    return [text for _, text in near or found]


def _files_with_secrets(files: Files) -> list[str]:
    found = []
    for path in sorted({*filter(is_yaml, files.holding(SECRET_WORD)), *files.named(*KUSTOMIZATIONS)}):
        with suppress(Unreadable):
            if _MAY_HOLD_ONE.search(files.file(path).content):
                found.append(path)
    return found


def _data_in(files: Files, path: str, name: str) -> Iterator[Map]:
    try:
        documents = maps_at(files.documents(path))
    except Unreadable:
        return
    for document in documents:
        if str_at(document, "kind") in _KINDS and str_at(document, "metadata", "name") == name:
            yield map_at(document, "spec", "encryptedData") | map_at(document, "data") | map_at(document, "stringData")
        elif name_of(path) in KUSTOMIZATIONS:
            generators = (each for each in maps_at(document, "secretGenerator") if str_at(each, "name") == name)
            # Their files need not be text, and that is no problem of the scan's.
            yield from (generated_data(files, each, folder_of(path), quietly=True) for each in generators)
