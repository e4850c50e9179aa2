"""Wall time and peak memory of a command."""

import json
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

UPDATEBOT = str(Path(sys.executable).with_name("updatebot"))

# A child's peak starts at its parent's size, so a small process stands between us and the command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1024), file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    mib: float


def measure(command: Sequence[str], folder: Path, env: Mapping[str, str]) -> tuple[Cost, str]:
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *command], cwd=folder, env=env, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    *_, seconds, mib = done.stderr.split()
    return Cost(seconds=float(seconds), mib=float(mib)), done.stdout


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(
        seconds=statistics.median(cost.seconds for cost in costs), mib=statistics.median(cost.mib for cost in costs)
    )


def checked(folder: Path, env: Mapping[str, str], newest: Mapping[str, str], pins: int) -> Cost:
    """Measure `updatebot check`, whose every answer must be right."""
    cost, output = measure([UPDATEBOT, "check", "--format", "json"], folder, env)
    rows = json.loads(output)["pins"]
    wrong = [row for row in rows if (row["target"] or row["version"]) != newest[row["chart"]] or row["reason"]]
    if wrong or len(rows) < pins:
        sys.exit(f"updatebot found {len(rows)} of {pins} pins, and is wrong about {wrong[:3]}")
    return cost
