"""`review --base` for a change that reaches one release of many, in each layout, with real helm."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import yaml

from bench.measure import UPDATEBOT, measure, median
from tests.lab.bot import Bot
from tests.lab.charts import Charts
from tests.lab.manifests import flux_kustomization, release, source
from tests.lab.tools import commit, git, tool
from tests.lab.upgrades import chart, printing, workload

ENVIRONMENTS = ("dev", "staging", "prod")
WARM_RUNS = 5
TARGET_SECONDS = 3
CHART = chart(
    {"replicas": 1, "env": {}},
    workload("image: web:1", more="replicas: {{ .Values.replicas }}"),
    printing(env="toJson .Values.env"),
)

Layout = Callable[[list[str], str], tuple[dict[str, str], str]]  # The files, and the one that has `replicas: 2`.


def values(name: str) -> dict[str, object]:
    return {"replicas": 2, "env": {f"SETTING_{number}": f"{name}-{number}" for number in range(20)}}


def flux(names: list[str], url: str) -> tuple[dict[str, str], str]:
    files = {f"apps/{name}.yaml": release(name, "1.0.0", values=values(name)) for name in names}
    files["apps/source.yaml"] = source(url)
    files["apps/kustomization.yaml"] = yaml.safe_dump({"resources": [f"{name}.yaml" for name in (*names, "source")]})
    files |= {f"clusters/{name}/apps.yaml": flux_kustomization("apps", "./apps") for name in ENVIRONMENTS}
    return files, f"apps/{names[0]}.yaml"


def helmfile(names: list[str], url: str, *, is_local: bool = False) -> tuple[dict[str, str], str]:
    environments = {name: {"values": [{"zone": name}]} for name in ENVIRONMENTS}
    charts = {name: f"./charts/{name}" if is_local else f"main/{name}" for name in names}
    releases = [
        {"name": name, "chart": charts[name], "version": "1.0.0", "values": ["all.yaml.gotmpl", f"values/{name}.yaml"]}
        for name in names
    ]
    state = [{"environments": environments}, {"repositories": [{"name": "main", "url": url}], "releases": releases}]
    files = {f"values/{name}.yaml": yaml.safe_dump(values(name)) for name in names}
    files["helmfile.yaml.gotmpl"] = yaml.safe_dump_all(state)
    files["all.yaml.gotmpl"] = "env:\n  ZONE: {{ .Values.zone }}\n  NAME: {{ .Release.Name }}\n"
    return files, f"values/{names[0]}.yaml"


def own_charts(names: list[str], url: str) -> tuple[dict[str, str], str]:
    files, changed = helmfile(names, url, is_local=True)
    for name in names:
        files[f"charts/{name}/Chart.yaml"] = yaml.safe_dump({"apiVersion": "v2", "name": name, "version": "1.0.0"})
        files |= {f"charts/{name}/{path}": text for path, text in CHART["files"].items()}
    return files, changed


LAYOUTS: dict[str, Layout] = {"Flux": flux, "helmfile": helmfile, "helmfile with own charts": own_charts}


def review(layout: Layout, count: int, scratch: Path) -> str:
    bot, names = Bot(scratch / "bot"), [f"app{number}" for number in range(count)]
    with Charts() as charts:
        for name in names:
            charts.publish(name, "1.0.0", **CHART)
        files, changed = layout(names, charts.repo)
        repository = commit(scratch / "repo", files)
        git(repository, "checkout", "-qb", "mine")
        commit(repository, {changed: files[changed].replace("replicas: 2", "replicas: 8")})
        command = [UPDATEBOT, "review", "--base", "main", "--format", "json"]
        (cold, _), *runs = (measure(command, repository, bot.env) for _ in range(1 + WARM_RUNS))
    for _, output in runs:
        if ["+  replicas: 8" in each["description"] for each in json.loads(output)["reviews"]] != [True]:
            sys.exit(f"the review is wrong:\n{output[:2000]}")
    warm = median([cost for cost, _ in runs])
    verdict = "meets" if warm.seconds < TARGET_SECONDS else "MISSES"
    return f"cold {cold.seconds:.1f} s, warm {warm.seconds:.1f} s, {warm.mib:.0f} MiB; {verdict} {TARGET_SECONDS} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", type=int, nargs="?", default=300)
    count = parser.parse_args().releases
    tool("helm")
    for name, layout in LAYOUTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{name}, 1 of {count} releases: {review(layout, count, Path(scratch))}", flush=True)


if __name__ == "__main__":
    main()
