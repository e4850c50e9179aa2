"""How `updatebot check` grows with ten times the pins, in each layout. Exits 1 if anything grows more than tenfold."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from bench import layouts
from bench.measure import checked, median
from bench.site import Site
from tests.lab.tools import lay_out

SIZES = (2000, 20000)  # Large, so that start-up time hides no growth.
ROUNDS = 7
HELMFILES = (layouts.environments, layouts.by_name, layouts.by_range, layouts.one_table, layouts.by_if)
LAYOUTS = (layouts.mixed, layouts.overlays, *HELMFILES, layouts.generators)


def main() -> None:
    chosen = [layout for layout in LAYOUTS if layout.__name__ in sys.argv[1:]] or LAYOUTS
    worst = 0.0
    print(f"{'':14}" + "".join(f"{f'{pins} pins':>20}" for pins in SIZES) + f"{'growth':>16}")
    with Site() as site, tempfile.TemporaryDirectory() as scratch:
        env = {"PATH": os.environ["PATH"], "UPDATEBOT_CACHE_DIR": f"{scratch}/cache"}
        for layout in chosen:
            runs = []
            for pins in SIZES:
                files, newest = layout(site, pins)
                folder = lay_out(Path(scratch, f"{layout.__name__}{pins}"), files)
                runs.append(partial(checked, folder, env, newest, pins))
            # In turns, so that both sizes meet the same load on the machine.
            rounds = [[run() for run in runs] for _ in range(ROUNDS)]
            costs = [median(column) for column in zip(*rounds, strict=True)]
            small, large = costs
            time = large.seconds / small.seconds
            memory = large.mib / small.mib
            worst = max(worst, time, memory)
            cells = "".join(f"{cost.seconds:9.2f} s{cost.mib:5.0f} MiB" for cost in costs)
            print(f"{layout.__name__:14}{cells}{time:8.1f}×{memory:6.1f}×")
    sys.exit(1 if worst > 10 else 0)


if __name__ == "__main__":
    main()
