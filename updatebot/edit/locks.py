"""Lock files, which move in the same commit as their pins. Their `generated` time is left alone."""

from __future__ import annotations

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from updatebot.edit.text import Splice, apply, line_end
from updatebot.model.moves import Move
from updatebot.model.pins import Scan
from updatebot.model.places import Span
from updatebot.support.errors import UpdatebotError
from updatebot.text.file import File
from updatebot.text.gotemplate.values import as_text
from updatebot.text.nodes import Map, is_true, list_at, maps_at, str_at, text_at, to_data, to_strings
from updatebot.text.tree import Edited, Tree
from updatebot.text.yaml import first_map, load

_GO_ESCAPES = {ord(char): f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"}


def shared_entries(read: Callable[[str], File], scan: Scan, moves: Sequence[Move]) -> Iterator[Splice]:
    """An entry that several pins share is split when they part ways."""
    targets = {move.pin: move.new.text for move in moves}
    entries = {use.lock.span for move in moves for use in move.pin.uses if use.lock and not use.lock.digest_covers}
    if not entries:
        return
    wanted: dict[Span, set[str]] = defaultdict(set)
    for pin in scan.pins:
        for lock in (use.lock for use in pin.uses if use.lock and use.lock.span in entries):
            wanted[lock.span].add(targets.get(pin, lock.version))
    for span, versions in wanted.items():
        if len(versions) == 1:
            yield Splice.of(span, versions.pop())
            continue
        file = read(span.file)
        start, end = _list_item(file, span.line)
        copies = (
            file.content[start : span.start] + version + file.content[span.end : end] for version in sorted(versions)
        )
        yield Splice(span.file, start, end, line_end(file, span.line).join(copies))


def _list_item(file: File, number: int) -> tuple[int, int]:
    first = last = number
    while not (dash := re.match(r" *- ", file.line(first).text)):
        first -= 1
        if first < 1:
            raise UpdatebotError(f"{file.path} is not laid out as helmfile writes it; run `helmfile deps`")
    while last < file.line_count and file.line(last + 1).text.startswith(" " * dash.end()):
        last += 1
    start, text = file.line(last)
    return file.line(first).start, start + len(text)


def digested_entries(tree: Tree, moves: Sequence[Move], done: Sequence[Splice]) -> Iterator[Splice]:
    entries: dict[tuple[str, str], list[Splice]] = defaultdict(list)
    for move in moves:
        for use in move.pin.uses:
            if use.lock and use.lock.digest_covers:
                span = use.lock.span
                entries[use.lock.digest_covers, span.file].append(Splice.of(span, move.new.text))
    for (chart_path, lock_path), splices in entries.items():
        edited = Edited(tree, apply(tree, [*splices, *(splice for splice in done if splice.file == chart_path)]))
        chart, lock = (first_map(load(path, edited.read(path))) for path in (chart_path, lock_path))
        old = text_at(first_map(load(lock_path, tree.read(lock_path))), "digest")
        if not old or not (place := old.span()):
            raise UpdatebotError(f"{lock_path} has no digest; run `helm dependency update`")
        yield from splices
        yield Splice.of(place, lock_digest(chart, lock))


def lock_digest(chart: Map, lock: Map) -> str:
    """Helm hashes Go's JSON of both lists of dependencies."""
    wanted, locked = ([_as_helm_sees(entry) for entry in maps_at(each, "dependencies")] for each in (chart, lock))
    # Helm has put the URL in the place of an `@name` by then.
    pairs = zip(wanted, locked, strict=False)
    lists = [[each | {"repository": entry["repository"]} for each, entry in pairs], locked]
    text = json.dumps(lists, separators=(",", ":"), ensure_ascii=False).translate(_GO_ESCAPES)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _as_helm_sees(entry: Map) -> dict[str, Any]:
    def text(key: str) -> str:
        """sigs.k8s.io/yaml reads an unquoted 1.10 as a number, and then prints that."""
        found = text_at(entry, key)
        return as_text(found).value if found else ""

    fields: dict[str, Any] = {key: text(key) for key in ("name", "version", "repository", "condition")}
    fields["tags"] = to_strings(list_at(entry, "tags"))
    fields["enabled"] = is_true(entry, "enabled")
    fields["import-values"] = json.loads(json.dumps(to_data(list_at(entry, "import-values")), sort_keys=True))
    fields["alias"] = str_at(entry, "alias")
    return {key: value for key, value in fields.items() if value or key in ("name", "repository")}
