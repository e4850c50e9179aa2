"""The review of one chart with 5 MB of CRDs in many environments, each with values of its own, with real helm."""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

import yaml

from bench.measure import UPDATEBOT, measure
from tests.lab.bot import Bot
from tests.lab.charts import Charts
from tests.lab.manifests import flux_kustomization, release, source
from tests.lab.tools import lay_out, tool
from tests.lab.upgrades import chart, crd, printing, workload

CRDS = 10
FIELDS = 2100  # In each CRD.
LABELS = '"labels": {"helm.sh/chart": "web-{{ .Chart.Version }}"}, "annotations"'


def crds(version: int, *, templated_schemas: bool) -> list[str]:
    """Each gains a field. With an action in every schema, helm must read all of them in every render."""
    words = "What this field does. " * 7 + ("{{ .Release.Service }}" if templated_schemas else "")
    fields = {f"field{at}": {"type": "string", "description": words} for at in range(FIELDS + version)}
    return [crd(f"group{number}.invalid", **fields).replace('"annotations"', LABELS) for number in range(CRDS)]


def review(count: int, scratch: Path, *, templated_schemas: bool) -> None:
    bot = Bot(scratch / "bot")
    with Charts() as charts:
        for number, version in enumerate(("1.0.0", "1.1.0")):
            definitions = crds(number, templated_schemas=templated_schemas)
            app = workload(f"image: web:{number}", more="replicas: {{ .Values.size }}")
            charts.publish("web", version, **chart({"size": 1}, app, printing(host=".Values.host"), *definitions))
        files = {"apps/web.yaml": source(charts.repo) + release("web", "1.0.0")}
        for number in range(count):
            values = {"size": number + 1, "host": f"web{number}.invalid"}
            patch = yaml.safe_dump([{"op": "add", "path": "/spec/values", "value": values}])
            patches = [{"target": {"kind": "HelmRelease"}, "patch": patch}]
            files[f"clusters/c{number}/apps.yaml"] = flux_kustomization("apps", "./apps", patches=patches)
        repository = lay_out(scratch / "repo", files)
        for run in ("cold", "warm"):
            cost, output = measure([UPDATEBOT, "review", "--format", "json"], repository, bot.env)
            results = Counter((each["verdict"], each["complete"]) for each in json.loads(output)["reviews"])
            size = sum(map(len, definitions)) / 1e6
            print(
                f"{count} environments, {size:.1f} MB of CRDs, {run}: {cost.seconds:.1f} s, {cost.mib:.0f} MiB, "
                f"{dict(results)}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environments", type=int, nargs="?", default=60)
    parser.add_argument("--templated-schemas", action="store_true", help="put a template action in every description")
    options = parser.parse_args()
    tool("helm")
    with tempfile.TemporaryDirectory() as scratch:
        review(options.environments, Path(scratch), templated_schemas=options.templated_schemas)


if __name__ == "__main__":
    main()
