"""The custom APIs that a repository's manifests define or use, which its clusters must therefore have."""

from __future__ import annotations

import contextlib
from typing import Any

from updatebot.helm.manifest import RenderedDocument
from updatebot.kubernetes.crds import CRD_KIND, apis_defined, apis_used, crds_among, group_kind
from updatebot.model.apis import GroupKind, RepositoryApis
from updatebot.scan.checkout import Checkout
from updatebot.support.errors import Unreadable
from updatebot.text.file import File
from updatebot.text.files import is_yaml
from updatebot.text.outline import DOCUMENT_START


def repository_apis(checkout: Checkout) -> RepositoryApis:
    """Templates say nothing, as they may be switched off. A CRD that the repository has in two forms is left out."""
    names: set[str] = set()
    crds: dict[GroupKind, list[Any]] = {}
    for path in checkout.tree.files:
        if is_yaml(path) and not checkout.rules.is_ignored(path) and "/templates/" not in f"/{path}":
            with contextlib.suppress(Unreadable):
                for document in DOCUMENT_START.split(File(path, checkout.tree.read(path)).content):
                    names |= apis_used(document)
                    for crd in _crds_in(document):
                        names |= apis_defined(crd)
                        crds.setdefault(group_kind(crd), []).append(crd)
    agreed = {key: first for key, (first, *rest) in crds.items() if all(each["spec"] == first["spec"] for each in rest)}
    return RepositoryApis(frozenset(names), agreed)


def _crds_in(document: str) -> list[Any]:
    objects = RenderedDocument(document, namespace="").objects if CRD_KIND in document else {}
    return [crd for crd in crds_among(objects) if "spec" in crd]
