"""A Helm release in one environment."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from updatebot.model.values import ValuesReader


class Installer(NamedTuple):
    """How the tool that installs a release differs from plain `helm upgrade`."""

    upgrades_crds: bool = False
    crds_setting: str = ""  # What would make it upgrade them.
    follows_index_to_oci: bool = True
    only_renders: bool = False  # It applies the output of `helm template`, so Helm has no release and no upgrade.


class Capabilities(NamedTuple):
    """What a release itself tells helm about the cluster."""

    kubernetes_version: str = ""
    api_versions: tuple[str, ...] = ()


NO_CAPABILITIES = Capabilities()


class FluxObject(NamedTuple):
    """As `flux reconcile` takes it."""

    kind: Literal["kustomization", "helmrelease"]
    namespace: str
    name: str


@dataclass(frozen=True, slots=True)
class Installation:
    """Every use has one, also where its chart is local or has no version."""

    name: str
    values: ValuesReader = field(compare=False, repr=False)
    namespace: str = ""
    environment: str = ""
    aliases: tuple[str, ...] = ()  # What a policy can call its environment too: its cluster's folder, its overlays.
    instance: str = ""  # The Argo CD Application, as one template makes many that differ in nothing else.
    installer: Installer = field(default_factory=Installer)
    capabilities: Capabilities = NO_CAPABILITIES
    provides: tuple[str, ...] = ()  # The names by which others can wait for this one.
    needs: tuple[str, ...] = ()
    applied_by: tuple[FluxObject, ...] = ()
    is_off: bool = False  # It is not installed in this environment. Its pin may still be kept up to date.
