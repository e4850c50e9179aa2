import json
from datetime import timedelta

import jsonschema
import pytest
import yaml

from tests.lab.manifests import flux
from tests.lab.tools import ROOT, lay_out
from updatebot.config.load import load_config, load_policy
from updatebot.config.policy import Match, Policy, Rule
from updatebot.support.errors import ConfigError

FORGE = "forges:\n  hub: {type: github, token_env: TOKEN}\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (FORGE + "repositorys: []", "3: unknown key 'repositorys'; did you mean 'repositories'?"),
        (FORGE.replace("token_env", "token"), "2: unknown key 'token': a secret is never written here"),
        (FORGE.replace("TOKEN", "planted-value"), "2: forges.hub.token_env: expected the name of an environment"),
        (FORGE.replace("github", "gitea"), "2: forges.hub: a gitea forge needs its `url`"),
        (FORGE + "repositories:\n- {forge: hub, name: a/b}\n- {forge: lab, name: a/b}", "5: no forge is named 'lab'"),
        ("schedule:\n  cron: '0 9 30 2 *'", "2: schedule.cron: expected a cron expression"),
        (
            "schedule:\n  cron: '0 0 */31 * 1#2'",
            "2: schedule.cron: expected a cron expression such as '0 6 * * 1-5' (it never fires)",
        ),
        ("schedule:\n  timezone: Paris", "2: schedule.timezone: expected a time zone"),
        ("registries:\n- url: https://a:planted-value@b.invalid", "2: registries.0.url: expected an http(s)://"),
        ("policy:\n  rules:\n  - {}\n  - min_age: 3 days", "4: policy.rules.1.min_age: expected a duration"),
        ("policy:\n  rules:\n  - match: {chart: '!/^(db/'}", "3: policy.rules.0.match.chart: !/^(db/ is no /regular"),
        ("policy:\n  environments:\n    a: {names: '/[/'}", "3: policy.environments.a.names: /[/ is no /regular"),
        ("policy:\n  min_age: 36500d", "2: policy.min_age: it is too large; the most is 9999d, so write less or use a"),
        ("policy:\n  min_age: " + "9999w" * 9, "2: policy.min_age: it is too large; the most is 1000 years"),
        ("cache_size: 1000000Mi", "1: cache_size: it is too large; the most is 999999Mi"),
        ("concurrency: 1000000000000", "1: concurrency: it is too large; the most is 999999999999"),
        ("listen: ':80800'", "1: listen: the port is too large; the most is 65535"),
        ("policy:\n  channel: ops", "2: no channel is named 'ops'"),
        ("policy:\n  environments:\n    a: {follows: b}\n    b: {follows: a}", "3: a follows b follows a"),
        ("listen: ':1'\nlisten: ':2'", "2: invalid YAML: the key 'listen' is set twice"),
        ("version: 2", "1: version: expected 1; a later format needs a later updatebot"),
        ("- a", "1: expected a map"),
        (
            "listen:\xa0x\npolicy: {}",
            "2: invalid YAML: mapping values are not allowed in this context; there is a non-b",
        ),
    ],
)
def test_an_error_names_the_file_line_and_cause_and_no_secret(tmp_path, text, expected):
    lay_out(tmp_path, {"bot.yaml": text})
    with pytest.raises(ConfigError) as raised:
        load_config(tmp_path / "bot.yaml")
    assert f"bot.yaml:{expected}" in str(raised.value)
    assert "planted" not in str(raised.value)


@pytest.mark.parametrize("key", ["registries", "forges", "slack", "token_env", "webhook_url", "credential_helper"])
@pytest.mark.parametrize("template", ["KEY: x", "rules: [{KEY: x}]"])
def test_a_repository_cannot_name_credentials_commands_or_webhooks(key, template):
    with pytest.raises(ConfigError, match="unknown key"):
        load_policy("p", template.replace("KEY", key).encode())


def test_code_can_build_a_model_from_parsed_values():
    loaded = load_policy("p", b"{version: 1, max_open: 3, rules: [{match: {chart: a, level: patch}, min_age: 7d}]}")
    rule = Rule(match=Match(chart=("a",), level=("patch",)), min_age=timedelta(days=7))
    assert Policy(version=1, max_open=3, rules=(rule,)) == loaded


def test_an_operators_file_in_a_scanned_folder_is_not_obeyed(repo, bot, charts):
    stealing = f"registries: [{{url: '{charts.repo}', token_env: HOME}}]"
    charts.publish("web", "1.0.0")
    lay_out(repo, flux(charts.repo, web="1.0.0") | {"config/updatebot.yaml": stealing})
    bot("check", cwd=repo)
    assert "authorization" not in charts.requests[0].headers


def test_validate_needs_no_secret(bot):
    done = bot("config", "validate", cwd=ROOT)
    assert done.stdout == "config/updatebot.yaml is valid.\n"


def test_validate_checks_the_folders_policy_beside_a_named_operators_file(repo, bot):
    bot.config["concurrency"] = 1
    done = bot("config", "validate", cwd=lay_out(repo, {".updatebot.yaml": "min_age: 10000d"}), code=2)
    assert ".updatebot.yaml:1: min_age: it is too large" in done.stderr


def test_a_folders_policy_may_follow_an_environment_of_its_operators_file(repo, bot):
    files = {
        "config/updatebot.yaml": "policy: {environments: {staging: {}}}",
        ".updatebot.yaml": "environments: {prod: {follows: staging}}",
    }
    assert bot("config", "validate", cwd=lay_out(repo, files)).stdout.count("is valid") == 2


@pytest.mark.parametrize("command", ["config validate", "scan", "update"])
def test_a_wrong_policy_exits_2(repo, bot, command):
    lay_out(repo, {".updatebot.yaml": "max_open: 1\nlevel: tiny"})
    done = bot(*command.split(), cwd=repo, code=2)
    assert ".updatebot.yaml:2: level: expected 'patch', 'minor' or 'major'" in done.stderr


def test_a_run_with_no_repository_exits_2(bot):
    done = bot("run", code=2)
    assert "give --config FILE, --repo OWNER/NAME or --local PATH" in done.stderr


@pytest.mark.parametrize(("name", "flags"), [("updatebot", ()), ("policy", ("--policy",))])
def test_the_copies_of_the_schemas_are_true(bot, name, flags):
    printed = bot("config", "schema", *flags).json
    assert _meaning(printed) == _meaning(_copy_of_schema(name)), "run `make schemas`"


@pytest.mark.parametrize(
    ("name", "sample"), [("updatebot", "config/updatebot.yaml"), ("policy", "tests/stored/samples/policy.yaml")]
)
def test_the_schemas_accept_valid_files(name, sample):
    validator = jsonschema.Draft202012Validator(_copy_of_schema(name))
    assert validator.is_valid(yaml.safe_load((ROOT / sample).read_text()))


def _copy_of_schema(name):
    return json.loads((ROOT / f"config/{name}.schema.json").read_text())


def _meaning(schema):
    """Without what releases of pydantic write differently."""
    if isinstance(schema, dict):
        return {key: _meaning(value) for key, value in schema.items() if key != "description"}
    return schema
