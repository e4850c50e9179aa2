"""Short ways to write the manifests that most tests need."""

import textwrap

import yaml


def manifest(api_version, kind, name, namespace="apps", **rest):
    metadata = {"name": name}
    if namespace:
        metadata["namespace"] = namespace
    return "---\n" + yaml.safe_dump(
        {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}, sort_keys=False
    )


def source(url, name="main", namespace="apps", **spec):
    address = {"url": url}
    if url.startswith("oci:"):
        address["type"] = "oci"
    return manifest("source.toolkit.fluxcd.io/v1", "HelmRepository", name, namespace, spec=address | spec)


def release(chart, version, name=None, namespace="apps", source="main", **spec):
    chart_spec = {"chart": chart, "version": version, "sourceRef": {"kind": "HelmRepository", "name": source}}
    return manifest(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        name or chart,
        namespace,
        spec={"chart": {"spec": chart_spec}, **spec},
    )


def oci_repository(url, name="web", spec=None, **ref):
    return manifest("source.toolkit.fluxcd.io/v1", "OCIRepository", name, spec={"url": url, "ref": ref, **(spec or {})})


def flux_kustomization(name, path, **spec):
    spec = {"path": path, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}, **spec}
    return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system", spec=spec)


def config_map(name, namespace="apps", **data):
    return manifest("v1", "ConfigMap", name, namespace, data=data)


def flux(url, **versions):
    """One source, and one file for each chart."""
    return {
        "source.yaml": source(url),
        **{f"{chart}.yaml": release(chart, version) for chart, version in versions.items()},
    }


def helmfile(url, rest):
    return f"repositories:\n  - name: main\n    url: {url}\n" + textwrap.dedent(rest).lstrip("\n")


def deployment(image, name="web", **containers):
    listed = [{"name": key, "image": each} for key, each in {name: image, **containers}.items()]
    return manifest("apps/v1", "Deployment", name, spec={"template": {"spec": {"containers": listed}}})


def git_repository(url, name="crds", /, **ref):
    return manifest("source.toolkit.fluxcd.io/v1", "GitRepository", name, spec={"url": url, "ref": ref})
