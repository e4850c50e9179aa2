"""Every command and sample in the docs is run or validated, and their tables are held to the code."""

import json
import re
import shlex

import click
import pytest
import yaml
from markdown_it import MarkdownIt

from examples import demo
from tests.lab.tools import ROOT, lay_out, run
from updatebot.cli.main import cli
from updatebot.config import operator, policy
from updatebot.config.fields import ConfigModel
from updatebot.config.load import load_config, load_policy
from updatebot.model.findings import FindingCode
from updatebot.service.metrics import Metrics
from updatebot.support import limits

PAGES = {path: path.read_text() for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
BLOCKS = [token for text in PAGES.values() for token in MarkdownIt().parse(text) if token.type == "fence"]


def page(name):
    return PAGES[ROOT / f"docs/{name}.md"]


def commands_of(group):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from commands_of(command) if isinstance(command, click.Group) else [command]


def command_lines(program):
    """The arguments of each call of the program, in the docs and in the commands' help."""
    call = re.compile(rf"\s*(?:- (?:run: )?)?(?:\w+=\S+ )*{program} (?P<arguments>.*)")
    texts = [block.content for block in BLOCKS] + [command.epilog for command in commands_of(cli)]
    found = []
    for line in "\n".join(texts).splitlines():
        if match := call.match(line):
            without_redirection, _, _ = match["arguments"].partition(" > ")
            found.append(tuple(shlex.split(without_redirection, comments=True)))
    return list(dict.fromkeys(found))


def test_each_updatebot_command_runs_on_the_example_or_parses_if_it_needs_a_forge(tmp_path, bot, monkeypatch):
    folder = tmp_path / "gitops"
    with demo.serve() as server:
        demo.copy_repository(folder, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.chdir(lay_out(folder, {"renovate.json": "{}", "config/updatebot.yaml": ""}))
        for name, *arguments in command_lines("updatebot"):
            needs_forge = name in ("doctor", "run", "serve", "remind", "report") and "." not in arguments
            has_variable = any("$" in argument for argument in arguments)
            if needs_forge or has_variable:
                cli.get_command(None, name).make_context(name, ["1" if "$" in each else each for each in arguments])
            else:
                ran = bot(name, *arguments, cwd=folder, code=None)
                assert ran.returncode in (0, 3), (name, arguments)
        server.shutdown()


def test_each_make_target_exists():
    targets = {arguments[0] for arguments in command_lines("make")}
    assert targets
    assert targets <= set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M))


def yaml_samples(*names):
    """Those whose first line is a comment that starts with one of these file names; without names, all the others."""
    samples = [block.content for block in BLOCKS if block.info == "yaml"]
    if names:
        return [text for text in samples if text.startswith(tuple(f"# {name}" for name in names))]
    named = yaml_samples("values.yaml", "config/updatebot.yaml", ".updatebot.yaml", ".git")
    return [text for text in samples if text not in named]


def each_sample(*names):
    return pytest.mark.parametrize("text", yaml_samples(*names), ids=lambda text: text[:40])


@each_sample("values.yaml")
def test_each_sample_of_the_charts_values_renders_a_valid_operators_file(text, tmp_path, helm):
    rendered = run(helm, "template", ROOT / "deploy/chart", "-f", "-", stdin=text).stdout
    (config,) = (each["data"]["updatebot.yaml"] for each in yaml.safe_load_all(rendered) if "data" in each)
    assert load_config(lay_out(tmp_path, {"a": config}) / "a") != operator.Config()


@each_sample("config/updatebot.yaml")
def test_each_sample_of_the_operators_file_is_valid(text, tmp_path):
    assert load_config(lay_out(tmp_path, {"a": text}) / "a") != operator.Config()


@each_sample(".updatebot.yaml")
def test_each_sample_of_a_policy_is_valid(text):
    assert load_policy(".updatebot.yaml", text.encode()) != policy.Policy()


@each_sample(".git")
def test_each_sample_of_a_ci_job_runs_updatebot(text):
    assert "updatebot " in json.dumps(yaml.safe_load(text), default=str)


@each_sample()
def test_each_other_yaml_sample_pins_a_chart(text, scanned):
    scan = scanned({"sample.yaml": text})
    assert scan.pins
    assert not scan.problems


def test_the_commented_out_lines_of_the_shipped_configuration_are_valid_too(tmp_path):
    text = re.sub(r"(?m)^( *)# (?!yaml-)(?= *(- |[a-z_]+:))", r"\1", (ROOT / "config/updatebot.yaml").read_text())
    config = load_config(lay_out(tmp_path, {"a": text}) / "a")
    assert len(config.forges) == 3
    assert len(config.registries) == 1
    assert config.slack


def test_the_json_sample_has_the_real_keys(bot):
    (sample,) = (json.loads(block.content) for block in BLOCKS if block.info == "json")
    real = bot("scan", ROOT / "examples/gitops", "--format", "json").json
    assert list(sample) == list(real)
    assert list(sample["pins"][0]) == list(real["pins"][0])


def test_each_link_leads_to_a_file_and_a_heading():
    for path, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (path.parent / file).resolve() if file else path
            assert target.exists(), (path, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", PAGES[target], re.M)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (path, file)


def test_each_key_is_documented():
    classes = [each for module in (operator, policy) for each in vars(module).values() if isinstance(each, type)]
    keys = {key for each in classes if issubclass(each, ConfigModel) for key in each.model_fields}
    # A secret's `_file` key is documented with its `_env` twin.
    keys = {re.sub(r"_file$", "_env", key) for key in keys}
    text = page("configuration") + page("policy") + page("registries")
    assert {key for key in keys if not re.search(rf"`{key}[`:]", text)} == set()


def test_each_code_of_a_finding_is_documented():
    assert {each.code for each in FindingCode if f"`{each.code}`" not in page("findings")} == set()


def test_each_metric_is_documented():
    assert [each.name for each in Metrics().registry.collect() if each.name not in page("deployment")] == []


def test_the_limits_are_those_in_the_code():
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+)( MiB)? \|", page("security"), re.M)
    stated = {name: int(number.replace(",", "")) * (limits.MIB if unit else 1) for name, number, unit in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper() and name != "MIB"}


def test_check_loads_no_library_that_only_other_commands_need(repo, bot):
    bot.env["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = set(re.findall(r"\| +(\w+)$", bot("check", repo).stderr, re.M))
    assert "httpx" in loaded
    assert loaded & {"github", "ruamel", "jinja2", "slack_sdk", "apscheduler", "jsonschema"} == set()
