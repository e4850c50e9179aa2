"""`python -m tests.fuzz [SECONDS [NAME ...]]` runs the coverage-guided fuzzer on each of tests/properties.py."""

import multiprocessing
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["updatebot"]):
    from tests.properties import PROPERTIES


def fuzz(check, seconds):
    corpus = Path(tempfile.mkdtemp(prefix=f"fuzz-{check.__name__}-"))
    for number, seed in enumerate(PROPERTIES[check]):
        (corpus / str(number)).write_bytes(seed)
    options = [
        f"-max_total_time={seconds}",
        "-max_len=1000",
        "-timeout=20",
        f"-artifact_prefix={corpus}/",
        "-verbosity=0",
    ]
    atheris.Setup([check.__name__, str(corpus), *options, "-print_final_stats=1"], check)
    atheris.Fuzz()


if __name__ == "__main__":
    seconds, *names = sys.argv[1:] or ["180"]
    failed = False
    for check in PROPERTIES:
        if not names or check.__name__ in names:
            print(f"{check.__name__}:", flush=True)
            process = multiprocessing.get_context("fork").Process(target=fuzz, args=(check, seconds))
            process.start()
            process.join()
            if process.exitcode:
                failed = True
    sys.exit(failed)
