"""What a release says of its cluster. kustomize, helmfile and Argo CD all spell it the same way."""

from __future__ import annotations

import re

from updatebot.model.apis import API_VERSION
from updatebot.model.installations import NO_CAPABILITIES, Capabilities
from updatebot.text.nodes import Map, str_at, texts_at
from updatebot.versioning.helm.parsing import parse_version


def capabilities_in(*entries: Map) -> Capabilities:
    """The last entry that has a key wins."""
    found = NO_CAPABILITIES
    for entry in entries:
        if "kubeVersion" in entry and parse_version(version := str_at(entry, "kubeVersion")):
            found = found._replace(kubernetes_version=version)
        if "apiVersions" in entry:
            names = (text.value for text in texts_at(entry, "apiVersions"))
            found = found._replace(api_versions=tuple(name for name in names if re.fullmatch(API_VERSION, name)))
    return found
