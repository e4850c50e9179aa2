"""Every command and sample in the docs is run or validated, and their tables are held to the code."""

import ast
import dataclasses
import importlib.util
import json
import re
import shlex

import click
import pytest
import yaml
from markdown_it import MarkdownIt

from tests.lab.tools import ROOT, lay_out, run
from updatebot import limits
from updatebot.cli import cli
from updatebot.config import operator, policy
from updatebot.config.load import load_config, load_policy
from updatebot.service.metrics import Metrics

PAGES = {path: path.read_text() for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
BLOCKS = [token for text in PAGES.values() for token in MarkdownIt().parse(text) if token.type == "fence"]


def page(name):
    return PAGES[ROOT / f"docs/{name}.md"]


def commands_of(group):
    for command in group.commands.values():
        yield from commands_of(command) if isinstance(command, click.Group) else [command]


def command_lines(program):
    texts = [block.content for block in BLOCKS] + [command.epilog for command in commands_of(cli)]
    lines = (
        re.match(rf"\s*(?:- (?:run: )?)?(?:\w+=\S+ )*({program} .*)", line)
        for text in texts
        for line in text.splitlines()
    )
    return list(
        dict.fromkeys(tuple(shlex.split(line[1].partition(" > ")[0], comments=True)[1:]) for line in lines if line)
    )


def test_each_updatebot_command_runs_on_the_example_or_parses_if_it_needs_a_forge(tmp_path, bot, monkeypatch):
    spec = importlib.util.spec_from_file_location("demo", ROOT / "examples/demo.py")
    spec.loader.exec_module(demo := importlib.util.module_from_spec(spec))
    with demo.serve() as server:
        demo.copy_repository(folder := tmp_path / "gitops", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.chdir(lay_out(folder, {"renovate.json": "{}", "config/updatebot.yaml": ""}))
        for name, *arguments in command_lines("updatebot"):
            if (name in ("run", "serve", "remind", "report") and "." not in arguments) or "$" in "".join(arguments):
                cli.commands[name].make_context(name, arguments)
            else:
                assert bot(name, *arguments, cwd=folder, code=None).returncode in (0, 3), (name, arguments)
        server.shutdown()


def test_each_make_target_exists():
    targets = {arguments[0] for arguments in command_lines("make")}
    assert targets and targets <= set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M))


@pytest.mark.parametrize(
    "text", [block.content for block in BLOCKS if block.info == "yaml"], ids=lambda text: text[:24]
)
def test_each_yaml_sample_is_valid(text, tmp_path, scanned, request):
    name = text.partition("\n")[0].removeprefix("# ")
    if name == "values.yaml":
        rendered = run(request.getfixturevalue("helm"), "template", ROOT / "deploy/chart", "-f", "-", stdin=text).stdout
        (text,) = (each["data"]["updatebot.yaml"] for each in yaml.safe_load_all(rendered) if "data" in each)
    if name in ("values.yaml", "config/updatebot.yaml"):
        assert load_config(lay_out(tmp_path, {"a": text}) / "a") != operator.Config()
    elif name == ".updatebot.yaml":
        assert load_policy(name, text.encode()) != policy.Policy()
    elif name.startswith(".git"):  # Its commands are checked above.
        assert "updatebot " in json.dumps(yaml.safe_load(text), default=str)
    else:
        pins, problems = scanned({"sample.yaml": text})
        assert pins and not problems


def test_the_commented_out_lines_of_the_shipped_configuration_are_valid_too(tmp_path):
    text = re.sub(r"(?m)^( *)# (?!yaml-)(?= *(- |[a-z_]+:))", r"\1", (ROOT / "config/updatebot.yaml").read_text())
    config = load_config(lay_out(tmp_path, {"a": text}) / "a")
    assert (len(config.forges), len(config.registries), bool(config.slack)) == (3, 1, True)


def test_the_json_sample_has_the_real_keys(bot):
    (sample,) = (json.loads(block.content) for block in BLOCKS if block.info == "json")
    real = bot("scan", ROOT / "examples/gitops", "--format", "json").json
    assert (list(sample), list(sample["pins"][0])) == (list(real), list(real["pins"][0]))


def test_each_link_leads_to_a_file_and_a_heading():
    for path, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (path.parent / file).resolve() if file else path
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.M)
            assert target.exists() and anchor in ["", *(each.lower().replace(" ", "-") for each in headings)], (
                path,
                file,
            )


def test_each_key_and_metric_is_documented():
    models = [each for module in (operator, policy) for each in vars(module).values() if dataclasses.is_dataclass(each)]
    keys = {
        field.name.replace("_file", "_env").replace("ca_envs", "ca_files")
        for each in models
        for field in dataclasses.fields(each)
    }
    text = page("configuration") + page("policy") + page("registries")
    assert {key for key in keys if not re.search(rf"`{key}[`:]", text)} == set()
    assert [each.name for each in Metrics().registry.collect() if each.name not in page("deployment")] == []


def test_the_limits_are_those_in_the_code():
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+)( MiB)? \|", page("security"), re.M)
    stated = {name: int(number.replace(",", "")) * (limits.MIB if unit else 1) for name, number, unit in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper() and name != "MIB"}


def test_imports_run_one_way_as_the_architecture_says():
    rows = re.findall(r"^\| (`.*?`) \|", page("architecture").partition("## Layers")[2].partition("## ")[0], re.M)
    layer = {name: number for number, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    layer |= {"__init__": len(rows), "__version__": len(rows), "__main__": -1}
    upwards = set()
    for path in (ROOT / "updatebot").rglob("*.py"):
        own = path.relative_to(ROOT).with_suffix("").parts[1]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("updatebot"):
                names = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                upwards |= {(own, name) for name in names if name != own and layer[name] <= layer[own]}
    assert upwards == set()


def test_check_loads_none_of_the_heavy_libraries(repo, bot):
    bot.env["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = set(re.findall(r"\| +(\w+)$", bot("check", repo).stderr, re.M))
    assert "httpx" in loaded and loaded.isdisjoint({"pydantic", "github", "rich", "ruamel", "jinja2", "slack_sdk"})
