"""Run the `git` program, with a time limit and without anything that a repository could make it execute."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from updatebot import limits
from updatebot.errors import UpdatebotError

_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "log.showSignature": "false",
    "gc.autoDetach": "false",
}
# Set when we are called from a git hook, where they would point every command at that repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


class GitError(UpdatebotError):
    pass


def is_repository(folder: Path) -> bool:
    """Whether it looks like the root of one, with a work tree or bare."""
    return (folder / ".git").exists() or (folder / "HEAD").is_file()


class Git:
    """`settings` (config keys or GIT_ variables) travel in the environment, so no argument or file has a token."""

    def __init__(self, folder: Path, settings: Callable[[], Mapping[str, str]] = dict) -> None:
        self.folder, self._settings = folder, settings
        self._reader: subprocess.Popen[bytes] | None = None
        self._reading = threading.Lock()

    def run(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        code, output, errors = self.attempt(*arguments, stdin=stdin, env=env)
        if code:
            raise GitError(f"git {arguments[0]} failed: {errors or f'exit code {code}'}")
        return output

    def text(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return self.run(*arguments, stdin=stdin, env=env).decode(errors="replace").strip()

    def attempt(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> tuple[int, bytes, str]:
        """Return the exit code, the output and the last of the error text."""
        with self._start(arguments, env or {}, subprocess.PIPE) as process:
            try:
                output, errors = process.communicate(stdin, timeout=limits.GIT_SECONDS)
            except BaseException as error:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # With its helpers, which hold the pipes open.
                if isinstance(error, subprocess.TimeoutExpired):
                    raise GitError(f"git {arguments[0]} took more than {limits.GIT_SECONDS} s") from None
                raise
        return process.returncode, output, " ".join(errors.decode(errors="replace").split())[-400:]

    def resolve(self, ref: str) -> str:
        """The commit that a ref names. Empty if there is none."""
        return self.attempt("rev-parse", "--quiet", "--verify", ref)[1].decode().strip()

    def remote_names(self) -> set[str]:
        """OWNER/NAME, in lower case, of each remote that is on a forge."""
        urls = self.attempt("config", "--get-regexp", r"^remote\..*\.url$")[1].decode(errors="replace").split()[1::2]
        paths = (re.fullmatch(r"(?:(?:https?|ssh|git)://[^/]+/|[^/]+@[^/]+:)(.+?)(?:\.git)?/?", url) for url in urls)
        return {path[1].lower() for path in paths if path}

    def blob(self, name: str) -> bytes:
        """Read an object through one long-lived process."""
        with self._reading:
            self._reader = reader = self._reader or self._start(("cat-file", "--batch"), {}, subprocess.DEVNULL)
            assert reader.stdin and reader.stdout
            with contextlib.suppress(BrokenPipeError):
                os.write(reader.stdin.fileno(), name.encode() + b"\n")
            header = reader.stdout.readline().split()
            if len(header) == 3 and len(data := reader.stdout.read(int(header[2]) + 1)) > int(header[2]):
                return data[:-1]
            raise GitError(f"git cannot read the object {name} in {self.folder}")

    def close(self) -> None:
        with self._reading:
            if self._reader:
                self._reader.communicate()
                self._reader = None

    def _start(self, arguments: tuple[str, ...], env: Mapping[str, str], stderr: int) -> subprocess.Popen[bytes]:
        environment = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C", **env}
        count = int(environment.get("GIT_CONFIG_COUNT") or 0)
        for key, value in {**_SETTINGS, **self._settings()}.items():
            if key.startswith("GIT_"):
                environment[key] = value
                continue
            environment |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
            count += 1
        environment["GIT_CONFIG_COUNT"] = str(count)
        try:
            return subprocess.Popen(
                ["git", *arguments],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            raise GitError(f"cannot run git in {self.folder}: {error.strerror}; is git installed?") from None
