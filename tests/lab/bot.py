"""Run the real command in a process of its own, with its own cache, state and home."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import yaml

from tests.lab.tools import ROOT


class Ran(subprocess.CompletedProcess):
    @property
    def json(self):
        return json.loads(self.stdout)


class Bot:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.config = {}
        self.env = {
            "PATH": f"{ROOT}/.tools/bin{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder),
            "UPDATEBOT_CACHE_DIR": str(folder / "cache"),
            "UPDATEBOT_STATE_DIR": str(folder / "state"),
        }
        self.program = [sys.executable, "-m", "updatebot"]

    def write_config(self):
        """In one step, as a running service may read it at any time."""
        draft = self.folder / "config.part"
        draft.write_text(yaml.safe_dump(self.config))
        return draft.replace(self.folder / "config.yaml")

    def start(self, *arguments, program=None, **options):
        env = dict(self.env)
        if self.config:
            env["UPDATEBOT_CONFIG"] = str(self.write_config())
        command = [*(program or self.program), *map(str, arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.folder, **options}
        return subprocess.Popen(command, env=env, text=True, errors="replace", **options)

    def __call__(self, *arguments, code=0, **options):
        with self.start(*arguments, **options) as process:
            output, errors = process.communicate(timeout=280)
        assert "Traceback" not in errors, errors
        assert "unexpected " not in errors.replace("found unexpected", ""), errors  # The latter is YAML's wording.
        if code is not None:
            assert process.returncode == code, output + errors
        return Ran(arguments, process.returncode, output, errors)

    def check(self, folder, code=0):
        """The rows of `check`, by chart."""
        return {pin["chart"]: pin for pin in self("check", folder, "--format", "json", code=code).json["pins"]}

    def run(self, *arguments, code=0):
        """What `run` did, as sorted actions."""
        report = self("run", "--format", "json", *arguments, code=code).json
        return sorted(each["action"] for repository in report["repositories"] for each in repository["pull_requests"])

    def killed_at(self, step, *arguments):
        """Run, and be killed just after write number `step`. Returns whether it got that far."""
        ran = self(step, *arguments, program=[sys.executable, ROOT / "tests/lab/killer.py"], code=None)
        return ran.returncode == -signal.SIGKILL

    @staticmethod
    def one_gib():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    def forget(self):
        for name in ("cache", "state"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
