import json

import jsonschema
import pytest
import yaml

from tests.lab.manifests import flux
from tests.lab.tools import ROOT, lay_out
from updatebot.config.load import load_config, load_policy
from updatebot.errors import ConfigError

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
    with pytest.raises(ConfigError) as raised:
        load_config(lay_out(tmp_path, {"bot.yaml": text}) / "bot.yaml")
    assert f"bot.yaml:{expected}" in str(raised.value) and "planted" not in str(raised.value)


@pytest.mark.parametrize("key", ["registries", "forges", "slack", "token_env", "webhook_url", "credential_helper"])
def test_a_repository_cannot_name_credentials_commands_or_webhooks(key):
    for text in (f"{key}: x", f"rules: [{{{key}: x}}]"):
        with pytest.raises(ConfigError, match="unknown key"):
            load_policy("p", text.encode())


def test_an_operators_file_in_a_scanned_folder_is_not_obeyed(repo, bot, charts):
    stealing = f"registries: [{{url: '{charts.repo}', token_env: HOME}}]"
    lay_out(repo, flux(charts.publish("web", "1.0.0").repo, web="1.0.0") | {"config/updatebot.yaml": stealing})
    bot("check", cwd=repo)
    assert "authorization" not in charts.requests[0].headers


def test_validate_needs_no_secret_and_wrong_usage_exits_2(repo, bot):
    assert bot("config", "validate", cwd=ROOT).stdout == "config/updatebot.yaml is valid.\n"
    lay_out(repo, {".updatebot.yaml": "max_open: 1\nlevel: tiny"})
    for command in (("config", "validate"), ("scan",), ("update",)):
        assert (
            ".updatebot.yaml:2: level: expected 'patch', 'minor' or 'major'" in bot(*command, cwd=repo, code=2).stderr
        )
    assert "give --config FILE, --repo OWNER/NAME or --local PATH" in bot("run", code=2).stderr


@pytest.mark.parametrize(
    ("copy", "flags", "sample"),
    [("updatebot", (), "config/updatebot.yaml"), ("policy", ("--policy",), "tests/project/stored/policy.yaml")],
)
def test_the_copies_of_the_schemas_are_true(bot, copy, flags, sample):
    schema = json.loads((ROOT / f"config/{copy}.schema.json").read_text())
    assert _meaning(bot("config", "schema", *flags).json) == _meaning(schema), "run `make schemas`"
    validator = jsonschema.Draft202012Validator(schema)
    assert validator.is_valid(yaml.safe_load((ROOT / sample).read_text()))


def _meaning(schema):
    """Without what releases of pydantic write differently."""
    if isinstance(schema, dict):
        return {key: _meaning(value) for key, value in schema.items() if key != "description"}
    return schema
