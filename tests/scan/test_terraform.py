"""Terraform: locals and variables held to real OpenTofu, the values of a release, and what is wrong or too large."""

import base64
import json
import random

import pytest

from tests.lab.tools import lay_out, run, tool
from updatebot.scan.scanner import scan
from updatebot.text.tree import Folder

WORKSPACES = ("dev", "prod")
SHARED = """
    locals {
      list = ["b", "a", "", "b"]
      map  = { x = 1, "y z" = { deep = true }, (local.list[0]) = null }
      rows = [{ name = "a", tags = ["t"] }, { name = "b", tags = ["t", "u"] }]
    }
    variable "typed" {
      type = map(object({
        size  = optional(number, 2)
        name  = string
        inner = optional(object({ on = optional(bool, true) }), {})
      }))
      default = { a = { name = 7, extra = 1 }, b = { name = "n", size = "3" } }
    }
"""
EXPRESSIONS = (
    r'"a\n\"b\" $${c} %%{d} \u00e9 é ${1 + 2 * 3 - -1} ${7 % 4} ${7 / 2} ${1.10} ${"${true}"}"',
    '[1 < 2 && !false || 1 / 1 == 2, true ? "a" : false ? "b" : "c", !local.map["y z"].deep, 1 - 2 - 3, "1" == 1]',
    '"%{ for i, v in local.list ~} ${i}%{ if v == "" }-%{ else }${v}%{ endif } %{~ endfor } ."',
    "<<-E\n    a:\n      ${local.map.x}\n\n    %{ for v in local.list ~}\n    - ${v}\n    %{ endfor ~}\n    E\n",
    "<<E\n  a \\n ${local.list.0}\n  # b\nE\n",
    "[for k, v in local.map : upper(k) if v != null]",
    "{ for v in local.list : v => v... }",
    "[local.rows[*].name, local.rows.*.name, local.rows[*].tags[0], flatten(local.rows[*].tags)]",
    '{ for v in toset(local.list) : "k${v}" => index(local.list, v) }',
    "merge(local.map, { x = { n = 1 } }, null, [{ w = 2 }]...)",
    '[lookup(local.map, "x", 0), lookup(local.map, "no", 0), try(local.map.no.x, "d"), can(local.list[9])]',
    '[coalesce("", "a"), coalescelist([], [1]), compact(local.list), distinct(local.list), sort(local.list)]',
    '[keys(local.map), values({ b = 1, a = 2 }), length(local.map), length("ab"), contains(local.list, "a")]',
    "[element(local.list, 5), slice(local.list, 1, 3), reverse(local.list)]",
    "[one([]), range(1, 6, 2), concat([1], [2])]",
    '[zipmap(["a"], [1]), tostring(1), tonumber("2"), tobool("true"), min(2, 1), max(2, 1)]',
    "[alltrue([]), anytrue([true])]",
    '[format("%s-%d-%q%%", "a", 1, "b"), join("+", local.list), split(".", "1.2"), substr("abcd", -3, 2)]',
    '[replace("a.b", ".", "-"), replace("v1.2", "/^v(\\\\d)/", "$1.")]',
    '[trim("xax", "x"), trimspace(" a "), chomp("a\\n")]',
    '[trimprefix("ab", "a"), trimsuffix("ab", "b"), startswith("ab", "a"), endswith("ab", "a")]',
    '[strcontains("ab", "b")]',
    '[lower("A"), basename("a/b"), dirname("a/b"), base64encode("hi"), indent(2, "a\\nb"), jsonencode(local.map)]',
    'yamldecode(file("${path.module}/data/a.yaml"))',
    '[jsondecode("{\\"a\\": [1, null]}"), yamldecode(yamlencode(local.map))]',
    '[fileexists("no"), fileset("data", "*.yaml")]',
    'templatefile("data/t.tftpl", { names = local.list, on = true })',
    "var.typed",
)
DATA = {
    "data/a.yaml": "a: &a {b: 1.10, c: '1.10', d: yes, e: ~}\nf: {<<: *a, g: [x]}\n",
    "data/t.tftpl": "a: ${on}\n%{ for name in names ~}\n  - ${upper(name)} $${x}\n%{ endfor ~}\n"
    "%{ if !on }b%{ endif }c",
}


def release(version='"1.0.0"', body="", chart="web", url="https://a.invalid"):
    lines = (f'name = "{chart}"', f'repository = "{url}"', f'chart = "{chart}"', f"version = {version}", body)
    return f'resource "helm_release" "{chart}" {{\n' + "\n".join(lines) + "\n}\n"


def from_tofu(repo, expression, workspace="default"):
    """In a copy without the releases, which would need their provider."""
    files = {str(path.relative_to(repo)): path.read_bytes() for path in repo.rglob("*") if path.is_file()}
    copy = lay_out(repo.parent / "copy", {name: data for name, data in files.items() if name != "releases.tf"})
    env = {"TF_WORKSPACE": workspace, "CHECKPOINT_DISABLE": "1"}
    printed = run(
        tool("tofu"), "console", "-no-color", cwd=copy, stdin=f"base64encode(jsonencode({expression}))", env=env
    )
    assert "Error" not in printed.stdout + printed.stderr
    return json.loads(base64.b64decode(printed.stdout.splitlines()[-1].strip('"')))


@pytest.mark.lab
def test_a_local_is_what_tofu_makes_of_it(repo, subtests):
    named = "".join(f"e{number} = {expression}\n" for number, expression in enumerate(EXPRESSIONS))
    everything = "{" + ", ".join(f"e{number} = local.e{number}" for number in range(len(EXPRESSIONS))) + "}"
    files = {"shared.tf": SHARED, "locals.tf": f"locals {{\n{named}}}\n".encode(), **DATA}
    lay_out(repo, files | {"releases.tf": release(body=f"values = [jsonencode({everything})]")})
    (pin,), problems = scan(Folder(repo))
    assert not problems
    values = pin.uses[0].installation.values.read()
    expected = from_tofu(repo, everything)
    for number, expression in enumerate(EXPRESSIONS):
        with subtests.test(expression):
            assert values.data[f"e{number}"] == expected[f"e{number}"]


def layout(rng, url):
    def version():
        return f'"1.{rng.randrange(9)}.{rng.randrange(9)}"'

    def by_workspace(entry):
        return "{ " + ", ".join(f"{name} = {entry()}" for name in WORKSPACES) + " }"

    ways = (
        f"{by_workspace(version)}[terraform.workspace]",
        f"{by_workspace(lambda: f'{{ v = {version()} }}')}[lower(terraform.workspace)].v",
        f"lookup({by_workspace(version)}, terraform.workspace, {version()})",
        f'terraform.workspace == "prod" ? {version()} : terraform.workspace == "dev" ? {version()} : {version()}',
        'yamldecode(file("${path.module}/${terraform.workspace}.yaml")).v',
        'merge({ v = var.v }, yamldecode(file("all.yaml"))[terraform.workspace]).v',
        f"try(var.by_workspace[terraform.workspace], {version()})",
    )
    chosen = dict(zip(("api", "web", "db"), rng.sample(ways, 3), strict=True))
    return {
        "locals.tf": "locals {\n" + "".join(f"  {chart} = {way}\n" for chart, way in chosen.items()) + "}\n",
        "variables.tf": f'variable "v" {{\n  default = {version()}\n}}\nvariable "by_workspace" {{}}\n',
        "terraform.tfvars": f"v = {version()}\nby_workspace = {by_workspace(version)}\n",
        "late.auto.tfvars.json": f'{{"v": {version()}}}',
        "all.yaml": f"dev: {{}}\nprod: {{v: {version()}}}\n",
        **{f"{name}.yaml": f"v: {version()}\n" for name in WORKSPACES},
        "releases.tf": "".join(release(f"local.{chart}", chart=chart, url=url) for chart in chosen),
    }


def ours(repo, workspace):
    pins, problems = scan(Folder(repo))
    assert not problems
    return {use.chart: pin.version for pin in pins for use in pin.uses if use.environment == workspace}


@pytest.mark.parametrize("seed", range(6))
def test_each_workspace_gets_the_versions_that_tofu_gives_it(repo, charts, bot, seed):
    everything = "{ api = local.api, web = local.web, db = local.db }"
    charts.publish("api", "1.20.0").publish("web", "1.20.0").publish("db", "1.20.0")
    lay_out(repo, layout(random.Random(seed), charts.repo))
    for workspace in WORKSPACES:
        assert ours(repo, workspace) == from_tofu(repo, everything, workspace)
    bot("update", repo)
    for workspace in WORKSPACES:
        assert set(from_tofu(repo, everything, workspace).values()) == {"1.20.0"}


@pytest.mark.parametrize(
    ("body", "data", "unknown"),
    [
        ('values = ["a: {b: 1, c: 2}", yamlencode({ a = { c = "3" } })]', {"a": {"b": 1, "c": "3"}}, []),
        ('values = ["a: 1"]\nset {\nname = "a"\nvalue = 2\n}', {"a": 2}, []),
        (
            'set = [{ name = "a.b", value = "2", type = "string" }, { name = "c", value = "{x,y}" }]',
            {"a": {"b": "2"}, "c": ["x", "y"]},
            [],
        ),
        ('set_list {\nname = "a"\nvalue = ["x", "1"]\n}', {"a": ["x", 1]}, []),
        (
            'dynamic "set" {\nfor_each = { a = true }\niterator = it\ncontent {\nname = it.key\nvalue = it.value\n}\n}',
            {"a": True},
            [],
        ),
        ('set_sensitive {\nname = "a"\nvalue = "hunter2"\n}', None, ["a secret"]),
        ('values = ["a: ${aws_iam_role.web.arn}"]', None, ["aws_iam_role.web"]),
        ("values = [var.given]", {}, ["values from var.given"]),
        ('values = [file("absent.yaml")]', {}, ["values from the missing file absent.yaml"]),
        ("values = [yamlencode(merge({ a = 1 }, var.given))]", {"a": 1}, ["", "var.given"]),
        ('dynamic "set" {\nfor_each = var.given\ncontent {}\n}', {}, ["set from var.given"]),
        ('postrender {\nbinary_path = "x"\n}', {}, ["the release's postrender"]),
    ],
)
def test_the_values_of_a_release(scanned, body, data, unknown):
    (pin,) = scanned({"main.tf": release(body=body)}).pins
    values = pin.uses[0].installation.values.read()
    assert sorted([*(gap.what for gap in values.gaps), *(doubt.cause for doubt in values.doubts)]) == unknown
    assert data is None or values.data == data
    assert "hunter2" not in str(values.data)


def test_values_that_differ_by_workspace_make_a_release_for_each(scanned):
    body = "values = [yamlencode({ size = { dev = 1, prod = 3 }[terraform.workspace] })]"
    (pin,) = scanned({"main.tf": release(body=body)}).pins
    assert {use.environment: use.installation.values.read().data for use in pin.uses} == {
        "dev": {"size": 1},
        "prod": {"size": 3},
    }


@pytest.mark.parametrize(
    ("name", "text", "is_an_environment"),
    [
        ("eu", "", True),
        ("eu", 'region = "a"\nother = 1', True),
        ("eu", 'bucket = "a"', False),
        ("backend", 'region = "a"\nbucket = "a"', False),
        ("backend", 'region = "a"', True),
    ],
)
def test_the_settings_of_a_backend_are_no_environment(scanned, name, text, is_an_environment):
    (pin,) = scanned({"main.tf": release() + 'variable "region" {}', f"{name}.tfvars": text}).pins
    assert [use.environment for use in pin.uses if not use.dormant] == [name if is_an_environment else ""]


def test_a_pin_keeps_its_key_when_a_release_is_added_above_it(scanned):
    (before,) = scanned({"main.tf": release()}).pins
    _, after = scanned({"main.tf": release(chart="db") + release()}).pins
    assert after.key == before.key


def test_a_pin_with_a_marker_keeps_the_key_that_it_had_as_a_marker(scanned):
    marked = release('"1.0.0" # updatebot: chart=web registry=https://a.invalid')
    _, pin = scanned({"main.tf": release(chart="db") + marked}).pins
    assert pin.key == "main.tf##version"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_windows_line_ends_and_encodings_change_nothing(scanned, encoding):
    text = "# é\n" + release(body="values = [<<-E\n  a:\n    b: ${1}\n  E\n]")
    (pin,) = scanned({"main.tf": text.replace("\n", "\r\n").encode(encoding)}).pins
    assert (pin.version, pin.span.line, pin.skip) == ("1.0.0", 6, None)
    assert pin.uses[0].installation.values.read().data == {"a": {"b": 1}}


DOUBLING = "".join(f'l{number + 1} = "${{local.l{number}}}${{local.l{number}}}"\n' for number in range(60))
BRANCHING = "".join(f"l{number + 1} = [local.l{number}, local.l{number}]\n" for number in range(60))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (release() + '\nlocals {\n  a = "x\n}\n', 10, "invalid HCL"),
        (release("(" * 90 + "1" + ")" * 90), 5, "nested too deeply"),
        (release("local.l60") + f'locals {{\nl0 = "ab"\n{DOUBLING}}}', 1, "too many steps or too much text"),
        (release("local.l60") + f'locals {{\nl0 = "ab"\n{BRANCHING}}}', 1, "too many steps or too much text"),
        (release("[for a in range(999) : [for b in range(999) : b]]"), 1, "too many steps or too much text"),
    ],
    ids=range(5),
)
def test_a_bad_file_names_its_line_and_cause(scanned, text, line, cause):
    (problem,) = scanned({"main.tf": text}).problems
    assert (problem.file, problem.line) == ("main.tf", line)
    assert cause in problem.message


def test_values_that_are_too_much_work_are_unknown_and_cost_no_pin(scanned):
    heavy = release(body="values = local.l60") + f'locals {{\nl0 = "ab"\n{BRANCHING}}}\n'
    scan = scanned({"main.tf": heavy + release(chart="db")})
    assert not scan.problems
    assert [(pin.uses[0].chart, pin.skip) for pin in scan.pins] == [("web", None), ("db", None)]
    (gap,) = scan.pins[0].uses[0].installation.values.read().gaps
    assert "too many steps" in gap.what


APPLICATION = """\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web}
spec:
  source:
    repoURL: https://a.invalid
    chart: web
    targetRevision: 1.0.0
    helm:
      valuesObject:
"""


@pytest.mark.parametrize(
    ("name", "values", "unknown"),
    [
        ("app.yaml", "a: ${size}", ["the template variable size"]),
        ("app.yaml", "a: $${size}", []),
        ("other.tftpl", "a: ${jsonencode({ b = 1 })}", ["a call of jsonencode in the template"]),
        ("other.yaml", "a: ${size}", []),
        (
            "other.yaml.tpl",
            "%{ if on }\n        a: 1\n        %{ else }\n        a: 2\n        %{ endif }",
            ["whatever"],
        ),
        ("other.yaml", "%{~ for each in all ~}\n        a: 1\n        %{~ endfor ~}", ["whatever"]),
    ],
)
def test_a_manifest_that_terraform_fills_in_has_its_pins_and_unknown_values(scanned, name, values, unknown):
    main = 'locals {\na = templatefile("${path.module}/files/app.yaml", {})\n}'
    scan = scanned({"a/main.tf": main, f"a/files/{name}": f"{APPLICATION}        {values}\n"})
    (pin,) = scan.pins
    assert (pin.span.line, pin.skip, scan.problems) == (8, None, ())
    read = pin.uses[0].installation.values.read()
    assert [*(gap.what.split()[0] for gap in read.gaps), *(doubt.cause for doubt in read.doubts)] == unknown


def test_a_version_in_an_arm_of_a_template_that_is_not_read_is_listed(scanned):
    text = f"%{{ if on }}\n{APPLICATION}%{{ else }}\n{APPLICATION}%{{ endif }}\n"
    first, second = scanned({"app.yaml.tpl": text}).pins
    assert first.skip is None
    assert "looks like a chart's version" in str(second.skip)


def test_a_cycle_is_an_unknown(scanned):
    (pin,) = scanned({"main.tf": release("local.a") + "locals {\na = local.b\nb = local.a\n}"}).pins
    assert str(pin.skip) == "the version depends on a cycle through a"


def test_no_default_is_trusted_beside_a_variables_file_that_cannot_be_read(scanned):
    files = {"main.tf": release("var.v") + 'variable "v" {\ndefault = "1.0.0"\n}', "terraform.tfvars": "v = ["}
    scan = scanned(files)
    assert [problem.file for problem in scan.problems] == ["terraform.tfvars"]
    assert [str(pin.skip) for pin in scan.pins] == ["the version depends on terraform.tfvars which cannot be read"]
