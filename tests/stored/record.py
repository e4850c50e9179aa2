"""Record what a released updatebot prints and stores, in a new folder of samples.

    python -m tests.stored.record path/to/released/bin/updatebot tests/stored/samples/release-NAME

It needs git and helm. Samples are added and never changed: they stand for what users already have. If a test of one
fails, mend the code. The tests find each release-* folder by themselves.
"""

import argparse
import json
import tempfile
from pathlib import Path

from tests.lab.tools import tool
from tests.stored import scenario


def record(program, target):
    for play in (scenario.play_folder_commands, scenario.play_reviews, scenario.play_runs):
        with tempfile.TemporaryDirectory() as folder, scenario.lab_in(Path(folder), program) as lab:
            for name, value in play(lab).items():
                (target / f"{name}.json").write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n")
            if play is scenario.play_runs:
                scenario.promote(lab)
                scenario.save_installation(lab, target / "installation")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path, help="the executable of a released updatebot")
    parser.add_argument("target", type=Path, help="a folder that does not exist yet")
    arguments = parser.parse_args()
    if arguments.target.exists():
        parser.error(f"{arguments.target} exists, and samples are never changed")
    tool("helm")
    arguments.target.mkdir()
    record(arguments.program.absolute(), arguments.target)


if __name__ == "__main__":
    main()
