"""The charts that the benchmark's server publishes. They are the same on every run."""

import hashlib
import random

import yaml

# Charts in each source, and the most versions that one has. `oci` is a registry; the rest are indexes.
SOURCES = {
    "huge": (110, 210),
    "wide": (45, 110),
    "deep": (20, 250),
    "oci": (80, 160),
    **{f"team{number}": (3, 50) for number in range(12)},
}


def _history(rng: random.Random, longest: int) -> list[str]:
    numbers = [rng.randint(1, 6), 0, 0]
    versions = []
    for _ in range(rng.randint(longest // 10, longest)):
        place = rng.choices(range(3), (1, 6, 20))[0]
        numbers[place] += 1
        for lower in range(place + 1, len(numbers)):
            numbers[lower] = 0
        versions.append(".".join(map(str, numbers)))
    return versions


def releases() -> dict[str, dict[str, list[str]]]:
    """By source and chart, oldest first."""
    rng = random.Random(0)
    return {
        source: {f"{source}-chart{number}": _history(rng, longest) for number in range(count)}
        for source, (count, longest) in SOURCES.items()
    }


def with_prereleases(versions: list[str]) -> list[str]:
    """Candidates that must not be offered, one of them above every release."""
    return [*versions, *(f"{version}-rc.1" for version in versions[::20]), "99.0.0-alpha.1"]


def index(charts: dict[str, list[str]], url: str) -> bytes:
    """In the layout of `helm repo index`, with entries about as long as those of large public repositories."""
    fields = {
        "annotations": {
            "artifacthub.io/changes": "- kind: fixed\n  description: Keep the probes from failing in VERSION\n" * 3,
            "images": "".join(f"- name: part{n}\n  version: 1.{n}.0\n  image: parts/CHART:1.{n}.0\n" for n in range(3)),
        },
        "apiVersion": "v2",
        "appVersion": "VERSION",
        "created": "2025-03-04T05:06:07.123456789Z",
        "dependencies": [{"name": f"library{n}", "repository": url, "version": f"{n}.x.x"} for n in range(3)],
        "description": "Runs CHART with sensible defaults, and is described at some length, as charts are. " * 3,
        "digest": "DIGEST",
        "home": f"{url}/about/CHART",
        "keywords": ["benchmark", "généré", "kubernetes", "CHART"],
        "maintainers": [{"name": f"Team {n}", "url": f"{url}/teams/{n}"} for n in range(2)],
        "name": "CHART",
        "type": "application",
        "urls": [f"{url}/CHART-VERSION.tgz"],
        "version": "VERSION",
    }
    entry = "".join(f"  {line}\n" if line else "\n" for line in yaml.dump([fields], allow_unicode=True).splitlines())
    parts = ["apiVersion: v1\nentries:\n"]
    for chart, versions in sorted(charts.items()):
        parts.append(f"  {chart}:\n")
        for version in reversed(with_prereleases(versions)):
            digest = hashlib.sha256(f"{chart}{version}".encode()).hexdigest()
            parts.append(entry.replace("CHART", chart).replace("VERSION", version).replace("DIGEST", digest))
    return "".join([*parts, 'generated: "2025-03-04T05:06:07Z"\n']).encode()
