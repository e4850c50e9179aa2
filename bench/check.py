"""`updatebot check` beside Renovate's look-up, on one repository and one server. Exits 1 if a target is missed."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import images, layouts
from bench.measure import Cost, checked, measure, median
from bench.site import Site
from tests.lab.tools import ROOT, commit

# By workload: how many times faster cold and warm, and how many times smaller.
TARGETS = {"200": (15, 8, 15), "2000": (15, 10, 12), "images": (15, 0, 0)}

SHORT_RUNS = 5  # Ours in each round: a run of a second is far more at the mercy of a busy machine.

# Renovate gets the same files and, like us, only loopback. It looks up the same pins and nothing else.
RENOVATE = {
    "platform": "local",
    "dryRun": "lookup",
    "onboarding": False,
    "requireConfig": "optional",
    "enabledManagers": ["flux", "helmfile"],
    "flux": {"managerFilePatterns": ["**/*.yaml"]},
    "kubernetes": {"managerFilePatterns": ["**/*.yaml"]},
    "fetchChangeLogs": "off",
    "osvVulnerabilityAlerts": False,
    "useCloudMetadataServices": False,
    "hostRules": [
        {"enabled": False},
        {"matchHost": "127.0.0.1", "enabled": True, "insecureRegistry": True, "allowInternal": True},
    ],
}


def environment(cache: Path, *, for_images: bool = False) -> dict[str, str]:
    return {
        "PATH": f"{ROOT}/.bench/node/bin{os.pathsep}{os.environ['PATH']}",
        "HOME": str(cache),
        "UPDATEBOT_CACHE_DIR": str(cache / "updatebot"),
        "RENOVATE_BASE_DIR": str(cache / "renovate"),
        "RENOVATE_CONFIG": json.dumps(RENOVATE | {"enabledManagers": ["kubernetes"]} if for_images else RENOVATE),
    }


def renovate(repository: Path, env: dict[str, str]) -> Cost:
    cost, _ = measure([str(ROOT / ".bench/renovate")], repository, env)
    return cost


def renovates_right_answers(repository: Path, scratch: Path, env: dict[str, str], newest: dict[str, str]) -> int:
    """From a run that is not timed, as writing the report is extra work."""
    report = scratch / "report.json"
    renovate(repository, env | {"RENOVATE_REPORT_TYPE": "file", "RENOVATE_REPORT_PATH": str(report)})
    (result,) = json.loads(report.read_text())["repositories"].values()
    right = 0
    for files in result["packageFiles"].values():
        for dependency in (dependency for file in files for dependency in file["deps"]):
            chart = dependency["depName"].split("/")[-1]
            offered = [update["newValue"] for update in dependency.get("updates", ())]
            if chart in newest and newest[chart] in (dependency.get("currentValue"), *offered):
                right += 1
    return right


def compare(workload: str, layout: layouts.Layout, pins: int, rounds: int, scratch: Path) -> bool:
    files, newest = layout
    environment_in = partial(environment, for_images=workload == "images")
    repository = commit(scratch / "repository", files)
    right = renovates_right_answers(repository, scratch, environment_in(scratch), newest)
    checked(repository, environment_in(scratch), newest, pins)

    def cold_and_warm(run: Callable[[dict[str, str]], Cost]) -> tuple[Cost, Cost]:
        with tempfile.TemporaryDirectory() as cache:
            return run(environment_in(Path(cache))), run(environment_in(Path(cache)))

    our_costs = []
    their_costs = []
    for _ in range(rounds):
        our_costs += [cold_and_warm(lambda env: checked(repository, env, newest, pins)) for _ in range(SHORT_RUNS)]
        their_costs.append(cold_and_warm(lambda env: renovate(repository, env)))
    cold, warm = map(median, zip(*our_costs, strict=True))
    their_cold, their_warm = map(median, zip(*their_costs, strict=True))

    print(f"\n{pins} pins in {len(files)} files; right answers: updatebot {pins}, Renovate {right}")
    print(f"{'':14}{'updatebot':>10}{'Renovate':>10}{'ratio':>8}{'target':>8}")
    rows = {
        "cold, s": (cold.seconds, their_cold.seconds),
        "warm, s": (warm.seconds, their_warm.seconds),
        "memory, MiB": (max(cold.mib, warm.mib), max(their_cold.mib, their_warm.mib)),
    }
    met = right == pins
    for (name, (ours, theirs)), target in zip(rows.items(), TARGETS[workload], strict=True):
        holds = theirs / ours >= target
        met = met and holds
        print(f"{name:14}{ours:10.2f}{theirs:10.2f}{theirs / ours:8.1f}{target or '':8}{'' if holds else '  MISSED'}")
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", "--pins", choices=TARGETS, nargs="+", default=list(TARGETS))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with Site() as site, images.Registry() as registry, tempfile.TemporaryDirectory() as scratch:
        indexes, tags = sum(map(len, site.indexes.values())), sum(map(len, registry.tags.values()))
        print(f"{indexes / 1e6:.0f} MB of indexes and {tags:,} tags of images; medians of {options.rounds} rounds")
        met = []
        for name in options.workloads:
            pins = len(registry.tags) if name == "images" else int(name)
            layout = images.workloads(registry) if name == "images" else layouts.mixed(site, pins)
            met.append(compare(name, layout, pins, options.rounds, Path(scratch, name)))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
