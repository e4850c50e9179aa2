"""`updatebot check` beside Renovate's look-up, on one repository and one server. Exits 1 if a target is missed."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import layouts
from bench.measure import Cost, checked, measure, median
from bench.site import Site
from tests.lab.tools import ROOT, commit

# By the number of pins: how many times faster cold and warm, and how many times smaller.
TARGETS = {200: (15, 8, 15), 2000: (15, 10, 12)}

SHORT_RUNS = 5  # Ours in each round: a run of a second is far more at the mercy of a busy machine.

# Renovate gets the same files and, like us, only loopback. It looks up charts and nothing else.
RENOVATE = {
    "platform": "local",
    "dryRun": "lookup",
    "onboarding": False,
    "requireConfig": "optional",
    "enabledManagers": ["flux", "helmfile"],
    "flux": {"managerFilePatterns": ["**/*.yaml"]},
    "fetchChangeLogs": "off",
    "osvVulnerabilityAlerts": False,
    "useCloudMetadataServices": False,
    "hostRules": [
        {"enabled": False},
        {"matchHost": "127.0.0.1", "enabled": True, "insecureRegistry": True, "allowInternal": True},
    ],
}


def environment(cache: Path) -> dict[str, str]:
    return {
        "PATH": f"{ROOT}/.bench/node/bin{os.pathsep}{os.environ['PATH']}",
        "HOME": str(cache),
        "UPDATEBOT_CACHE_DIR": str(cache / "updatebot"),
        "RENOVATE_BASE_DIR": str(cache / "renovate"),
        "RENOVATE_CONFIG": json.dumps(RENOVATE),
    }


def renovate(repository: Path, env: dict[str, str]) -> Cost:
    cost, _ = measure([str(ROOT / ".bench/renovate")], repository, env)
    return cost


def renovates_right_answers(repository: Path, scratch: Path, newest: dict[str, str]) -> int:
    """From a run that is not timed, as writing the report is extra work."""
    report = scratch / "report.json"
    renovate(repository, environment(scratch) | {"RENOVATE_REPORT_TYPE": "file", "RENOVATE_REPORT_PATH": str(report)})
    (result,) = json.loads(report.read_text())["repositories"].values()
    right = 0
    for files in result["packageFiles"].values():
        for dependency in (dependency for file in files for dependency in file["deps"]):
            chart = dependency["depName"].split("/")[-1]
            offered = [update["newValue"] for update in dependency.get("updates", ())]
            if newest.get(chart) in (dependency.get("currentValue"), *offered):
                right += 1
    return right


def compare(site: Site, pins: int, rounds: int, scratch: Path) -> bool:
    files, newest = layouts.mixed(site, pins)
    repository = commit(scratch / "repository", files)
    right = renovates_right_answers(repository, scratch, newest)
    checked(repository, environment(scratch), newest, pins)

    def cold_and_warm(run: Callable[[dict[str, str]], Cost]) -> tuple[Cost, Cost]:
        with tempfile.TemporaryDirectory() as cache:
            return run(environment(Path(cache))), run(environment(Path(cache)))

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
    met = True
    for (name, (ours, theirs)), target in zip(rows.items(), TARGETS[pins], strict=True):
        holds = theirs / ours >= target
        met = met and holds
        print(f"{name:14}{ours:10.2f}{theirs:10.2f}{theirs / ours:8.1f}{target:8}{'' if holds else '  MISSED'}")
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pins", type=int, choices=TARGETS, nargs="+", default=list(TARGETS))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with Site() as site, tempfile.TemporaryDirectory() as scratch:
        print(f"{sum(map(len, site.indexes.values())) / 1e6:.0f} MB of indexes; medians of {options.rounds} rounds")
        met = [compare(site, pins, options.rounds, Path(scratch, str(pins))) for pins in options.pins]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
