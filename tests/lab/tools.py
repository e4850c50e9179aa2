"""Real programs, and small chores with files and git."""

import os
import shutil
import socket
import subprocess
import textwrap
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PERSON = ("-c", "user.name=Tester", "-c", "user.email=tester@example.invalid", "-c", "commit.gpgSign=false")


def tool(name):
    found = shutil.which(name, path=f"{ROOT}/.tools/bin{os.pathsep}{os.environ['PATH']}")
    if found:
        return found
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not installed")
    return pytest.skip(f"{name} is not installed")


def run(*command, cwd=None, stdin=None, env=None, check=True):
    environment = {**os.environ, "HELMFILE_UPGRADE_NOTICE_DISABLED": "true", **(env or {})}
    done = subprocess.run(
        [*map(str, command)], cwd=cwd, input=stdin, env=environment, capture_output=True, text=True, timeout=300
    )
    if check:
        assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done


def git(folder, *arguments, **options):
    return run("git", *PERSON, *arguments, cwd=folder, **options).stdout.strip()


def lay_out(folder, files):
    """Text is dedented; bytes are written as they are; None deletes."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_bytes(textwrap.dedent(content).lstrip("\n").encode())
    return Path(folder)


def commit(folder, files, days_ago=0):
    lay_out(folder, files)
    if not Path(folder, ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    date = f"{int(time.time() - days_ago * 86400)} +0000"
    git(folder, "commit", "-q", "--allow-empty", "-m", "A change", env={"GIT_COMMITTER_DATE": date})
    return Path(folder)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
