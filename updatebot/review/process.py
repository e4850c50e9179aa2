"""Run a program on a chart: with a time limit, bounded output, and none of our secrets."""

from __future__ import annotations

import contextlib
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from updatebot import limits

_MEMORY_BYTES = 1024 * limits.MIB


class Ended(NamedTuple):
    """`code` is None if the program could not be run to its end."""

    code: int | None
    output: bytes
    errors: str
    transient: bool = False  # It ran out of time or could not start, which may be the machine's doing.


def run_confined(command: Sequence[str], files: Mapping[str, bytes], env: Mapping[str, str] | None = None) -> Ended:
    """It runs in an empty folder with only `files`, which is also its home."""
    try:
        with tempfile.TemporaryDirectory(prefix="updatebot-") as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            output, errors = Path(folder, ".out"), Path(folder, ".err")
            environment = {"PATH": os.environ.get("PATH", ""), "HOME": folder, "KUBECONFIG": os.devnull, **(env or {})}
            with (
                output.open("wb") as out,
                errors.open("wb") as err,
                subprocess.Popen(
                    command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err
                ) as process,
            ):
                if sys.platform == "linux":
                    with contextlib.suppress(OSError, ValueError):
                        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (limits.RESPONSE_BYTES,) * 2)
                        resource.prlimit(process.pid, resource.RLIMIT_DATA, (_MEMORY_BYTES,) * 2)
                try:
                    code = process.wait(limits.HELM_SECONDS)
                except subprocess.TimeoutExpired:
                    return Ended(None, b"", f"it took more than {limits.HELM_SECONDS} s", transient=True)
                finally:
                    process.kill()
            if code not in (0, 1) or output.stat().st_size >= limits.RESPONSE_BYTES:
                return Ended(None, b"", "it was stopped, or needed too much memory or output")
            return Ended(code, output.read_bytes(), errors.read_text(errors="replace"))
    except OSError as error:
        return Ended(None, b"", str(error.strerror), transient=True)
