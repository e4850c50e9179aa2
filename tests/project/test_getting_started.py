"""The commands of docs/getting-started.md, as they stand, but on free ports and without the installation."""

import re
import shutil
import sys
from pathlib import Path

from markdown_it import MarkdownIt

from tests.lab.tools import ROOT, free_port, lay_out, run, tool


def blocks(text, language):
    return [token.content for token in MarkdownIt().parse(text) if token.type == "fence" and token.info == language]


def without_numbers(text):
    """The review that ends first gets the first pull request."""
    return re.sub(r"pulls/\d", "pulls/N", text)


def test_the_walk_ends_in_a_merged_repair_and_a_slack_message(bot, tmp_path, helm):
    tool("gitea")
    tool("curl")
    gitea_port, charts_port = free_port(), free_port()
    text = (ROOT / "docs/getting-started.md").read_text().replace(":3000", f":{gitea_port}")
    _installation, start, *steps = blocks(text, "sh")
    examples = shutil.copytree(ROOT / "examples", tmp_path / "clone/examples")
    files = {path: path.read_text() for path in examples.glob("gitops/**/*.yaml*")}
    lay_out(examples, {path: content.replace(":8879", f":{charts_port}") for path, content in files.items()})
    bot.env["PATH"] = f"{Path(sys.executable).parent}:{bot.env['PATH']}"
    ports = ("--gitea-port", gitea_port, "--charts-port", charts_port)

    with bot.start(*ports, program=start.split(), cwd=examples.parent) as sandbox:
        try:
            exports = [line for line in (sandbox.stdout.readline() for _ in range(5)) if line.startswith("export")]
            script = "".join(["exec 2>&1\n", *exports, *steps])
            env = bot.env | {"TMPDIR": str(tmp_path)}
            printed = run("bash", "-e", "-c", script, cwd=examples.parent, env=env).stdout
        finally:
            sandbox.terminate()
        slack, errors = sandbox.communicate()

    assert errors == ""
    assert [shown for shown in blocks(text, "text") if without_numbers(shown) not in without_numbers(printed)] == []
    assert "0 failed, 0 warnings" in printed
    assert "value: {replicas: 3}" in printed
    assert len(re.findall(r"clusters/\w+/apps.yaml.*1\.5\.0", printed)) == 2
    assert "1.4.0 → 1.5.0 · breaks: We set `replicaCount`" in slack
