"""Every format."""

from __future__ import annotations

from updatebot.formats.argocd.format import ArgoCd
from updatebot.formats.chart_yaml import ChartYaml
from updatebot.formats.comments import Comments
from updatebot.formats.fleet import Fleet
from updatebot.formats.flux.format import Flux
from updatebot.formats.git_urls import GitUrls
from updatebot.formats.helmfile.format import Helmfile
from updatebot.formats.images import Images
from updatebot.formats.kustomize import Kustomize
from updatebot.formats.operators.format import Operators
from updatebot.formats.protocol import Format
from updatebot.formats.terraform.format import Terraform

FORMATS: tuple[Format, ...] = (
    Flux(),
    ArgoCd(),
    Helmfile(),
    ChartYaml(),
    Kustomize(),
    Terraform(),
    Fleet(),
    Operators(),
    Images(),
    GitUrls(),
    Comments(),
)
