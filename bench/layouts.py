"""Repositories of any size. Each function returns the files, and the newest version of each chart in them."""

import json
import random
from collections import defaultdict
from collections.abc import Callable

import yaml

from bench.site import Site
from tests.lab.manifests import flux_kustomization, manifest, release, source

Layout = tuple[dict[str, str], dict[str, str]]
VALUES = {
    "replicaCount": 2,
    "image": {"pullPolicy": "IfNotPresent"},
    "env": [{"name": f"SETTING_{number}", "value": "on"} for number in range(5)],
    "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "512Mi"}},
    "ingress": {"enabled": True, "hosts": [{"host": "app.example.com", "paths": ["/"]}]},
}


def mixed(site: Site, pins: int) -> Layout:
    """Only what Renovate can read too: HelmReleases, OCIRepositories and plain helmfiles, among other manifests."""
    rng = random.Random(1)
    newest = {}
    indexes = [name for name in site.releases if name != "oci"]
    files = {f"sources/{name}.yaml": source(site.address(name), name) for name in indexes}
    helmfiles = defaultdict(list)
    for number in range(pins):
        kind = ("release", "oci", "release", "helmfile", "release")[number % 5]
        name = f"app{number}"
        origin = "oci" if kind == "oci" else rng.choice(["huge"] * 8 + ["wide", "deep"] * 2 + indexes)
        chart, versions = rng.choice(list(site.releases[origin].items()))
        newest[chart] = versions[-1]
        version = rng.choice(versions[-14:] + [newest[chart]] * 6)  # A recent one, and often the newest.
        if kind == "release":
            files[f"apps/{name}/release.yaml"] = release(chart, version, name, source=origin, values=VALUES)
        elif kind == "oci":
            spec = {"url": f"{site.address(origin)}/{chart}", "insecure": True, "ref": {"tag": version}}
            release_spec = {"chartRef": {"kind": "OCIRepository", "name": name}, "values": VALUES}
            helm_release = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec=release_spec)
            files[f"apps/{name}/release.yaml"] = (
                manifest("source.toolkit.fluxcd.io/v1", "OCIRepository", name, spec=spec) + helm_release
            )
        else:
            helmfiles[number // 50].append(
                {"name": name, "chart": f"{origin}/{chart}", "version": version, "values": [VALUES]}
            )
        for other in ("Deployment", "Service", "Ingress"):
            files[f"apps/{name}/{other.lower()}.yaml"] = manifest("v1", other, name, spec=VALUES)
    for number, releases in helmfiles.items():
        repositories = [{"name": name, "url": site.address(name)} for name in indexes]
        files[f"teams/{number}/helmfile.yaml"] = yaml.safe_dump({"repositories": repositories, "releases": releases})
    return files, newest


def _wide(site: Site) -> tuple[dict[str, str], dict[str, str]]:
    """The oldest and the newest version of twenty charts."""
    charts = list(site.releases["wide"].items())[:20]
    return {chart: each[0] for chart, each in charts}, {chart: each[-1] for chart, each in charts}


def overlays(site: Site, pins: int) -> Layout:
    """One base, and clusters that each patch all its versions."""
    oldest, newest = _wide(site)
    files = {f"base/{chart}.yaml": release(chart, version, values=VALUES) for chart, version in oldest.items()}
    files["base/source.yaml"] = source(site.address("wide"))
    files["base/kustomization.yaml"] = yaml.safe_dump({"resources": [name.removeprefix("base/") for name in files]})
    patch = "- {op: replace, path: /spec/chart/spec/version, value: %s}"
    patches = [{"target": {"name": chart}, "patch": patch % version} for chart, version in oldest.items()]
    for number in range(pins // len(oldest)):
        files[f"overlays/{number}/kustomization.yaml"] = yaml.safe_dump(
            {"resources": ["../../base"], "patches": patches}
        )
        files[f"clusters/{number}/apps.yaml"] = flux_kustomization("apps", f"./overlays/{number}")
    return files, newest


def _helmfile_with(site: Site, pins: int, head: Callable[[list[str]], str], version: str) -> Layout:
    """One helmfile template, with versions for each environment. In `version`, CHART stands for the chart's name."""
    oldest, newest = _wide(site)
    names = [f"env{number}" for number in range(pins // len(oldest))]
    text = f"{head(names)}repositories: [{{name: main, url: '{site.address('wide')}'}}]\nreleases:\n"
    for chart in oldest:
        text += f"- name: {chart}\n  chart: main/{chart}\n  version: {version.replace('CHART', chart)}\n"
    files = {f"{name}.yaml": yaml.safe_dump(oldest) for name in names}
    if "all.yaml" in text:
        files["all.yaml"] = "".join(f"{name}: {json.dumps(oldest)}\n" for name in names)
    return {"helmfile.yaml.gotmpl": text, **files}, newest


def environments(site: Site, pins: int) -> Layout:
    """The list of environments is plain YAML, and each has a values file."""

    def head(names: list[str]) -> str:
        return yaml.safe_dump({"environments": {name: {"values": [f"{name}.yaml"]} for name in names}}) + "---\n"

    return _helmfile_with(site, pins, head, '{{ index .Values "CHART" }}')


def by_name(site: Site, pins: int) -> Layout:
    """The list of environments is a template that prints the environment's name."""

    def head(names: list[str]) -> str:
        entries = (f"  {name}:\n    values: ['{{{{ .Environment.Name }}}}.yaml']\n" for name in names)
        return f"environments:\n{''.join(entries)}---\n"

    return _helmfile_with(site, pins, head, '{{ index .Values "CHART" }}')


def by_range(site: Site, pins: int) -> Layout:
    """The list of environments is made from a file."""
    loop = '{{- range keys (readFile "all.yaml" | fromYaml) }}\n  {{ . }}: {values: [{{ . }}.yaml]}\n{{- end }}'
    return _helmfile_with(site, pins, lambda _: f"environments:\n{loop}\n---\n", '{{ index .Values "CHART" }}')


def one_table(site: Site, pins: int) -> Layout:
    """One file has the versions of all environments, and each merges its own."""

    def head(names: list[str]) -> str:
        listed = yaml.safe_dump({"environments": {name: {} for name in names}})
        return listed + '---\n{{ $v := merge (dict) (index (readFile "all.yaml" | fromYaml) .Environment.Name) }}\n'

    return _helmfile_with(site, pins, head, '{{ index $v "CHART" }}')


def by_if(site: Site, pins: int) -> Layout:
    """Each environment has its releases under an `if` of its own."""
    oldest, newest = _wide(site)
    names = [f"env{number}" for number in range(pins // len(oldest))]
    releases = "".join(f"- name: {chart}\n  chart: main/{chart}\n  version: {each}\n" for chart, each in oldest.items())
    text = yaml.safe_dump({"environments": {name: {} for name in names}})
    text += f"---\nrepositories: [{{name: main, url: '{site.address('wide')}'}}]\nreleases:\n"
    text += "".join(f'{{{{- if eq .Environment.Name "{name}" }}}}\n{releases}{{{{- end }}}}\n' for name in names)
    return {"helmfile.yaml.gotmpl": text}, newest


def generators(site: Site, pins: int) -> Layout:
    """One ApplicationSet, with an element for each cluster and chart."""
    oldest, newest = _wide(site)
    elements = [
        {"cluster": f"c{number}", "chart": chart, "version": version}
        for number in range(pins // len(oldest))
        for chart, version in oldest.items()
    ]
    chosen = {"repoURL": site.address("wide"), "chart": "{{ .chart }}", "targetRevision": "{{ .version }}"}
    spec = {"goTemplate": True, "generators": [{"list": {"elements": elements}}]}
    spec["template"] = {"metadata": {"name": "{{ .chart }}"}, "spec": {"source": chosen}}
    return {"set.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=spec)}, newest
