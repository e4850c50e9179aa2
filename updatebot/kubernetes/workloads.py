"""The kinds of object for a scan that looks for images too: any that stands in a file with one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from updatebot.kubernetes.kinds import Kind, Kinds, Role

IMAGE_WORDS = (b"mage", b"pkg.crossplane.io/")
MAY_HAVE_AN_IMAGE = re.compile(r"""(?:mage\w{0,40}|MAGE\w{0,40}|package)["']?[ \t]*:""")
NEVER_READ = ("Secret", "CustomResourceDefinition")

_ANY_KIND = re.compile(r"""kind["']?[ \t]*:[ \t]*["']?(?!CustomResourceDefinition|Kustomization)\w""")
_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "Pod", "Rollout")
_NO_OBJECTS = ("kustomize.config.k8s.io", "builtin", "")


class WithWorkloads(Kinds):
    has_workloads = True

    def __init__(self, wanted: Iterable[Kind]) -> None:
        super().__init__(wanted)
        self.words += IMAGE_WORDS

    def find(self, api_version: str, name: str) -> Kind | None:
        return super().find(api_version, name) or _other(api_version.partition("/")[0], name)

    def may_be_in(self, content: str) -> bool:
        return super().may_be_in(content) or _has_a_workload(content)

    def may_be_made_by(self, template: str) -> bool:
        return super().may_be_made_by(template) or MAY_HAVE_AN_IMAGE.search(template) is not None


def _has_a_workload(content: str) -> bool:
    return "apiVersion" in content and bool(MAY_HAVE_AN_IMAGE.search(content) and _ANY_KIND.search(content))


@lru_cache(maxsize=4096)
def _other(group: str, name: str) -> Kind | None:
    if group in _NO_OBJECTS or name in NEVER_READ:
        return None
    return Kind(group, name, Role.RELEASE if name in _WORKLOADS else Role.VERSION, ("/metadata/name",))
