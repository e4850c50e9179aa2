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

from updatebot.support import limits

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
            return _run_in(Path(folder), command, env or {})
    except subprocess.TimeoutExpired:
        return _cut_short(f"it took more than {limits.HELM_SECONDS} s", transient=True)
    except OSError as error:
        return _cut_short(str(error.strerror), transient=True)


def _run_in(folder: Path, command: Sequence[str], env: Mapping[str, str]) -> Ended:
    output = folder / ".out"
    errors = folder / ".err"
    environment = {"PATH": os.environ.get("PATH", ""), "HOME": str(folder), "KUBECONFIG": os.devnull, **env}
    with (
        output.open("wb") as stdout,
        errors.open("wb") as stderr,
        subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
        ) as process,
    ):
        _limit_output_and_memory(process.pid)
        try:
            code = process.wait(limits.HELM_SECONDS)
        finally:
            process.kill()
    if code not in (0, 1) or output.stat().st_size >= limits.RESPONSE_BYTES:
        return _cut_short("it was stopped, or needed too much memory or output", transient=False)
    return Ended(code=code, output=output.read_bytes(), errors=errors.read_text("utf-8", "replace"))


def _limit_output_and_memory(pid: int) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError, ValueError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (limits.RESPONSE_BYTES, limits.RESPONSE_BYTES))
            resource.prlimit(pid, resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))


def _cut_short(cause: str, *, transient: bool) -> Ended:
    return Ended(code=None, output=b"", errors=cause, transient=transient)
