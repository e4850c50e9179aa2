"""The images and git tags that a Renovate rule selects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from updatebot.config.renovate.selectors import GIT_DATASOURCES, MatchData, RuleScope, without_empty
from updatebot.model.packages import PinType

_IMAGE_KINDS = {
    "flux": ("flux",),
    "argocd": ("argocd", "kubernetes/Application", "kubernetes/ApplicationSet"),
    "helm-values": ("helm",),
    "kustomize": ("kustomize",),
    "kubernetes": ("kubernetes",),
    "crossplane": ("kubernetes/Provider", "kubernetes/Function", "kubernetes/Configuration"),
    "terraform": ("terraform",),
    "custom.regex": ("marker",),
}
_GIT_KINDS = {"flux": ("flux",), "argocd": ("argocd",), "kustomize": ("kustomize",), "custom.regex": ("marker", "url")}
# Which datasource a tag has depends on its format and its host. These pairs are certain.
_GITHUB = ["https://github.com/*"]
_BY_DATASOURCE = {
    "github-tags": (_GITHUB, ("flux", "kustomize")),
    "github-releases": (_GITHUB, ("marker", "url")),
    "git-tags": ([], ("argocd",)),
}


@dataclass
class _TagScope(RuleScope):
    kinds: ClassVar[Mapping[str, tuple[str, ...]]]
    dep_types: ClassVar[Mapping[str, tuple[str, ...]]] = {"kustomize": ("Kustomization",)}

    def _may_name_one(self, name: str) -> bool:
        return True

    def matches(self, *, only_certain: bool = False) -> list[MatchData]:
        """Their depName is their packageName."""
        match = {
            "package": self.names.get("Package") or self.names.get("Dep"),
            "kind": self._kinds(),
            "file": self.files,
            "current": self.current,
            "level": self._levels(),
        }
        return [without_empty(match)]

    def _kinds(self) -> list[str]:
        if self.managers == set(self.kinds):
            return []
        return sorted({kind for name in self.managers for kind in self.kinds[name]})


@dataclass
class ImageScope(_TagScope):
    type: ClassVar[PinType] = "image"
    kinds: ClassVar[Mapping[str, tuple[str, ...]]] = _IMAGE_KINDS

    managers: set[str] = field(default_factory=lambda: set(_IMAGE_KINDS))
    datasources: set[str] = field(default_factory=lambda: {"docker"})


@dataclass
class GitScope(_TagScope):
    type: ClassVar[PinType] = "git"
    kinds: ClassVar[Mapping[str, tuple[str, ...]]] = _GIT_KINDS

    managers: set[str] = field(default_factory=lambda: set(_GIT_KINDS))
    datasources: set[str] = field(default_factory=lambda: set(GIT_DATASOURCES))

    def matches(self, *, only_certain: bool = False) -> list[MatchData]:
        (match,) = super().matches()
        if not only_certain or self.datasources == set(GIT_DATASOURCES):
            return [match]
        certain = []
        for name, (registries, kinds) in _BY_DATASOURCE.items():
            selected = [kind for kind in kinds if kind in match.get("kind", kinds)]
            if name in self.datasources and selected:
                certain.append(without_empty({**match, "registry": registries, "kind": selected}))
        return certain
