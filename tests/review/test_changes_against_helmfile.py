"""On generated layouts, the diff of `review --base` has just the changes of a diff of real `helmfile template`."""

import json
import random
import re
import shutil

import pytest
import yaml

from tests.lab.tools import commit, lay_out, run, tool
from tests.lab.upgrades import chart, when

SECTORS = {"eu1": "eu", "eu2": "eu", "us1": "us"}  # Of each environment.
SETTINGS = ("cpu", "zone", "tier")


def printed(name, **expressions):
    """Each key is on a line of its own, and no two objects of a layout have the same name."""
    lines = "".join(f"\n  {key}: v-{{{{ {each} }}}}" for key, each in expressions.items())
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{{{ .Release.Name }}}}-{name}\ndata:{lines}\n"


def published(version):
    own = printed("app", version=".Chart.Version", **{key: f".Values.{key}" for key in SETTINGS})
    extra = when(".Values.extra", printed("extra", zone=".Values.zone", namespace=".Release.Namespace"))
    return chart({"cpu": 1, "zone": "none", "tier": f"tier-{version}", "extra": False}, own, extra)


def some_values(rng):
    values = {key: f"{key}-{rng.randrange(3)}" for key in rng.sample(SETTINGS, rng.randint(0, 2))}
    return values | ({"extra": rng.random() < 0.5} if rng.random() < 0.4 else {})


def some_state(rng):
    choices = {
        "cpu": rng.randint(1, 8),
        "version": rng.choice(["1.0.0", "1.1.0"]),
        "db": {"enabled": rng.random() < 0.5},
        "queue": rng.random() < 0.5,
    }
    return {key: value for key, value in choices.items() if rng.random() < 0.5}


def some_helmfile(rng, url):
    environments = {
        name: {"values": ["state/all.yaml", f"state/{sector}.yaml", f"state/{name}.yaml", {"sector": sector}]}
        for name, sector in SECTORS.items()
    }
    layers = ["values/all.yaml.gotmpl", "values/{{ .Values.sector }}.yaml", "values/{{ .Environment.Name }}.yaml"]
    releases = [
        {"name": "web", "chart": "main/app", "version": "{{ .Values.version }}", "values": layers},
        {"name": "db", "chart": "main/app", "version": "1.0.0", "condition": "db.enabled", "values": layers[:2]},
        {"name": "queue", "chart": "main/app", "version": "~1.0", "installed": "QUEUE", "values": [some_values(rng)]},
        {"name": "shop", "chart": "./charts/shop", "values": [{"app": some_values(rng)}, layers[1]]},
    ]
    if rng.random() < 0.5:
        releases[0]["set"] = [{"name": rng.choice(SETTINGS), "value": f"set-{rng.randrange(2)}"}]
    if rng.random() < 0.5:
        releases.append({"name": "mail", "chart": "main/app", "values": layers[1:]})
    rest = {
        "repositories": [{"name": "main", "url": url}],
        "releases": [each | {"namespace": "apps"} for each in releases],
    }
    text = yaml.safe_dump_all([{"environments": environments}, rest])
    return text.replace("QUEUE", "{{ .Values.queue }}")


def some_layout(rng, url):
    dependency = {"name": "app", "version": rng.choice(["1.0.0", "1.1.0"]), "repository": url}
    metadata = {"apiVersion": "v2", "name": "shop", "version": "1.0.0", "dependencies": [dependency]}
    defaults = {"cpu": 1, "version": "1.0.0", "db": {"enabled": True}, "queue": True}
    files = {
        "helmfile.yaml.gotmpl": some_helmfile(rng, url),
        "state/all.yaml": json.dumps(defaults | some_state(rng)),
        "values/all.yaml.gotmpl": f"cpu: {{{{ mul .Values.cpu {rng.randint(1, 3)} }}}}\n"
        + rng.choice(["", "zone: {{ .Environment.Name }}\n", "tier: {{ .Release.Name }}\n"]),
        "charts/shop/Chart.yaml": json.dumps(metadata),
        "charts/shop/values.yaml": json.dumps({**dict.fromkeys(SETTINGS, "own"), "app": some_values(rng)}),
        "charts/shop/templates/own.yaml": printed("own", setting=f".Values.{rng.choice(SETTINGS)}"),
    }
    for name in (*SECTORS, *sorted(set(SECTORS.values()))):
        files[f"state/{name}.yaml"] = json.dumps(some_state(rng))
        files[f"values/{name}.yaml"] = json.dumps(some_values(rng))
    return files


def from_helmfile(folder, files, environment):
    """Each line of data, with the name of its object. helmfile writes into a chart's folder, so it gets a copy."""
    shutil.rmtree(folder, ignore_errors=True)
    command = (tool("helmfile"), "--helm-binary", tool("helm"), "-e", environment, "template")
    objects = filter(None, yaml.safe_load_all(run(*command, cwd=lay_out(folder, files)).stdout))
    return {(each["metadata"]["name"], f"{key}: {value}") for each in objects for key, value in each["data"].items()}


def in_our_diffs(reviews):
    """By environment: the sign, the object and the text of each line of data."""
    changes = {environment: set() for environment in SECTORS}
    for review in reviews:
        for line in review["description"].splitlines():
            if line.startswith("**") and "`" in line:  # The heading of a diff, or the summary above all.
                environments = SECTORS.keys() & set(re.findall(r"`(\w+)`", line))
            elif header := re.fullmatch(r"(?:---|\+\+\+) ConfigMap/(\S+)", line):
                name = header[1]
            elif data := re.fullmatch(r"([-+])  (\w+: v-.*)", line):
                for environment in environments:
                    changes[environment].add((data[1], name, data[2]))
    return changes


@pytest.mark.parametrize("seed", range(8))
def test_each_environment_has_the_changes_that_helmfile_makes(tmp_path, repo, charts, bot, helm, seed):
    for version in ("1.0.0", "1.1.0"):
        charts.publish("app", version, **published(version))
    rng = random.Random(seed)
    before, other = some_layout(rng, charts.repo), some_layout(rng, charts.repo)
    differing = [path for path in before if before[path] != other[path]]
    after = before | {path: other[path] for path in rng.sample(differing, 1 + seed % 8)}
    lay_out(commit(repo, before), after)

    expected = {}
    for environment in SECTORS:
        was, now = (from_helmfile(tmp_path / "copy", files, environment) for files in (before, after))
        expected[environment] = {("-", *each) for each in was - now} | {("+", *each) for each in now - was}
    output = bot("review", repo, "--base", "main", "--format", "json").json
    assert in_our_diffs(output["reviews"]) == expected
    assert all(review["complete"] for review in output["reviews"])
    assert any(expected.values())
