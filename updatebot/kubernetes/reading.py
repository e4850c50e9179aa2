"""Read the objects in the repository's files, other than the templates of its charts."""

from __future__ import annotations

import contextlib
import re

from updatebot.helm.local_charts import KUSTOMIZATIONS, chart_of_template, is_in_vendored_chart
from updatebot.kubernetes.embedded import embedded_in, in_here_documents
from updatebot.kubernetes.kinds import CONFIG_MAP_WORD, Kinds
from updatebot.kubernetes.resource import Resource, resources_in
from updatebot.kubernetes.terraform_templates import DIRECTIVE, as_terraform_prints
from updatebot.support.errors import Unreadable
from updatebot.text.files import Files, is_yaml, name_of
from updatebot.text.gotemplate.render import Renderer
from updatebot.text.gotemplate.values import Lenient
from updatebot.text.nodes import Node
from updatebot.text.yaml import parse_rendered

_STARTS_AS_A_MANIFEST = re.compile(r"""\A\s*[{\[]|^["']?apiVersion""", re.M)
_NESTED_API_VERSION = re.compile("apiVersion(?<=.apiVersion)")  # A pattern that starts with a word is searched fastest.


def manifests(files: Files, kinds: Kinds) -> dict[str, list[Resource]]:
    """The objects that matter to us, by file."""
    paths = files.holding(*kinds.words)
    if any(re.search("substituteFrom|valuesFrom", files.file(path).content) for path in paths):
        paths = sorted({*paths, *files.holding(CONFIG_MAP_WORD)})
    read = ((path, _read(files, kinds, path)) for path in paths if chart_of_template(files, path) is None)
    return {path: resources for path, resources in read if resources}


def _read(files: Files, kinds: Kinds, path: str) -> list[Resource]:
    content = files.file(path).content
    if not kinds.may_be_in(content):
        return []
    if not is_yaml(path) and (in_scripts := list(in_here_documents(files.text(path), kinds))):
        return in_scripts
    if not is_yaml(path) and not _STARTS_AS_A_MANIFEST.search(content):
        return []
    printed = as_terraform_prints(files, path)
    try:
        if not printed:
            return _resources(files, kinds, path, files.documents(path))
        is_guessed = DIRECTIVE.search(content) is not None
        resources = _resources(files, kinds, path, parse_rendered(printed))
        return [each._replace(templated=is_guessed or each.templated) for each in resources]
    except Unreadable as error:
        if "{{" in content:  # Someone's template: its literal pins still count.
            with contextlib.suppress(Unreadable):
                documents = parse_rendered(Renderer().render(printed or files.text(path), Lenient()))
                return [each._replace(templated=True) for each in _resources(files, kinds, path, documents)]
        if is_yaml(path) or path.lower().endswith(".json"):
            files.report(error)
        return []


def _resources(files: Files, kinds: Kinds, path: str, documents: list[Node]) -> list[Resource]:
    found = [resource for document in documents for resource in resources_in(document, kinds)]
    may_embed = _NESTED_API_VERSION.search(files.file(path).content) and name_of(path) not in KUSTOMIZATIONS
    if may_embed and not is_in_vendored_chart(files, path):
        found += [resource for document in documents for resource in embedded_in(document, kinds)]
    return found
