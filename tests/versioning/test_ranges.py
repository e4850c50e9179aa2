"""Helm's ranges, held to the real helm, and how they are moved."""

import json
import random

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.lab.tools import lay_out, run
from updatebot.versioning.helm.moving import moved, widened
from updatebot.versioning.helm.parsing import parse_version
from updatebot.versioning.helm.ranges import parse_range
from updatebot.versioning.helm.scheme import HelmVersioning

OPERATORS = ["", "", "=", "!=", ">", "<", ">=", "<=", "=>", "=<", "~", "~>", "^"]
SUFFIXES = [""] * 8 + ["-0", "-rc.1", "-rc.2", "-rc.10", "-alpha", "-1", "+b1", "-rc.1+b2"]


def some_part(rng, *, wild):
    if wild and rng.random() < 0.15:
        return rng.choice("xX*")
    return str(rng.randrange(4))


def some_version(rng, *, wild=False):
    parts = [some_part(rng, wild=wild) for _ in range(rng.choice([1, 2, 3, 3, 3]))]
    return rng.choice(["", "", "", "v"]) + ".".join(parts) + rng.choice(SUFFIXES)


def some_term(rng):
    if rng.random() < 0.1:
        return f"{some_version(rng, wild=True)} - {some_version(rng, wild=True)}"
    return rng.choice(OPERATORS) + rng.choice(["", "", " "]) + some_version(rng, wild=True)


def some_group(rng):
    separator = rng.choice([" ", ",", ", "])
    return separator.join(some_term(rng) for _ in range(rng.choice([1, 1, 2])))


def some_range(rng):
    groups = [some_group(rng) for _ in range(rng.choice([1, 1, 1, 2]))]
    has_hyphen = any(" - " in group for group in groups)  # Helm then needs the spaces.
    separator = " || " if has_hyphen else rng.choice(["||", " || "])
    return separator.join(groups)


@pytest.fixture
def ask_helm(helm, tmp_path):
    template = "answers: [{{ range .Values.pairs }}{{ semverCompare (first .) (last .) }}, {{ end }}]"
    chart = lay_out(
        tmp_path / "ask", {"Chart.yaml": "{apiVersion: v2, name: ask, version: 1.0.0}", "templates/a.yaml": template}
    )

    def ask(pairs):
        done = run(helm, "template", chart, "-f", "-", stdin=json.dumps({"pairs": pairs}), check=False)
        return None if done.returncode else yaml.load(done.stdout, yaml.CSafeLoader)["answers"]

    return ask


def test_ranges_agree_with_helm_on_30000_cases(ask_helm):
    rng = random.Random(1)
    pairs = [(some_range(rng), some_version(rng)) for _ in range(31_000)]
    refused = [(text, version) for text, version in pairs if not parse_range(text)]
    assert [pair for pair in refused[:15] if ask_helm([pair])] == []  # One bad range fails a whole batch.
    pairs = [(text, version) for text, version in pairs if parse_range(text)][:30_000]
    assert len(pairs) == 30_000
    ours = [parse_range(text).admits(parse_version(version)) for text, version in pairs]
    disagreements = [pair for pair, mine, helms in zip(pairs, ours, ask_helm(pairs), strict=True) if mine != helms]
    assert disagreements[:20] == []
    assert 0.2 < sum(ours) / len(ours) < 0.8


@pytest.mark.parametrize(
    "text",
    [
        "",
        "latest",
        "==1.2.3",
        "1 && 2",
        ">=1<2",
        "1 ||",
        "1.2.3.4",
        "1.2.3-01",
        "V1",
        "1,",
        "^",
        "1x",
        "1 2 - 3",
        "1 - 2||3 - 4",
    ],
)
def test_what_helm_refuses_is_no_range(ask_helm, text):
    assert ask_helm([(text, "1.0.0")]) is None
    assert parse_range(text) is None


@pytest.mark.parametrize(
    ("old", "target", "new", "wide"),
    [
        ("4.11.x", "4.12.1", "4.12.x", "4.11.x || 4.12.x"),
        ("1.*", "3.2.1", "3.*", "1.* || 3.*"),
        ("^1.2.0", "2.1.0", "^2.1.0", "^1.2.0 || ^2.1.0"),
        ("~> v1.2", "1.10.4", "~> v1.10", "~> v1.2 || ~> v1.10"),
        (">=1.2.0 <2.0.0", "2.1.0", ">=2.1.0 <3.0.0", ">=1.2.0 <3.0.0"),
        (">=1.2.0-0, <1.4.0-0", "2.1.5", ">=2.1.5-0, <2.3.0-0", ">=1.2.0-0, <2.3.0-0"),
        (">1.2.0 <2", "2.1.0", ">2.0.0 <3", ">1.2.0 <3"),
        ("1.2 - 1.4", "2.0.1", "2.0 - 2.2", "1.2 - 2.2"),
        ("<2.0.0", "4.1.0", "<5.0.0", "<5.0.0"),
        ("<=1.5.0", "1.6.2", "<=1.6.2", "<=1.6.2"),
        ("1.x || 2.x", "3.0.0", "1.x || 3.x", "1.x || 2.x || 3.x"),
        ("^1.0.0-rc.1", "2.0.0", "^2.0.0", "^1.0.0-rc.1 || ^2.0.0"),
    ],
)
def test_a_range_keeps_its_shape(old, target, new, wide):
    assert moved(parse_range(old), parse_version(target)).text == new
    assert widened(parse_range(old), parse_version(target)).text == wide


@given(st.randoms(use_true_random=False))
def test_a_widened_range_admits_its_target_and_all_that_it_did(rng):
    old = parse_range(some_range(rng))
    target = parse_version(f"{rng.randrange(5, 9)}.{rng.randrange(3)}.1")
    if old and not old.admits(target) and (new := widened(old, target)):
        releases = [parse_version(f"{major}.{minor}.1") for major in range(4) for minor in range(4)]
        assert all(map(new.admits, [target, *filter(old.admits, releases)]))


@pytest.mark.parametrize(
    ("old", "new", "risk"), [("0.1.0", "0.2.0", "major"), ("0.1.0", "0.1.1", "patch"), ("1.9.0", "1.10.0", "minor")]
)
def test_below_one_a_minor_is_as_risky_as_a_major(old, new, risk):
    assert HelmVersioning().risk(parse_version(old), parse_version(new)) == risk
