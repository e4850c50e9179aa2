"""Which rules may automerge which kinds, the policy's `sources`, and branches of pins that gain an environment."""

import pytest

from tests.lab.manifests import release, source
from tests.lab.plans import outcomes, pin, rule, rules
from tests.lab.tools import lay_out
from updatebot.config.policy import Environment, Policy
from updatebot.model.history import OpenOffers
from updatebot.plan.grouping import propose
from updatebot.scan.checkout import Checkout


def proposal(pinned, given, open_offers=None):
    (made,) = propose(outcomes([pinned], "1.0.0 1.0.1", given), given, "main", open_offers)
    return made


@pytest.mark.parametrize(
    ("kind", "named", "merges"),
    [
        ("flux/HelmRelease", None, True),
        ("terraform/helm_release", None, False),
        ("terraform/helm_release", "*", False),
        ("terraform/helm_release", "!flux", False),
        ("terraform/helm_release", "helm*", False),
        ("terraform/helm_release", "terraform", True),
        ("terraform/helm_release", "terraform/*", True),
        ("terraform/helm_release", "terraform/helm_release", True),
        ("terraform/helm_release", "helm_release", True),
        ("k3s/HelmChart", "HelmChart", False),
        ("k3s/HelmChart", "k3s/HelmChart", True),
        ("fleet/fleet.yaml", None, False),
        ("embedded/flux/HelmRelease", "flux/HelmRelease", False),
        ("embedded/flux/HelmRelease", "embedded", True),
        ("embedded/crossplane/Release", "crossplane/Release", True),
        ("terraform/argocd/Application", "argocd", False),
    ],
)
def test_a_newer_format_automerges_only_by_a_rule_that_names_it(kind, named, merges):
    made = proposal(pin(kind=kind), rules(rule({"kind": named} if named else {"chart": "web"}, automerge="patch")))
    assert (made.automerge and not made.forbidden) is merges


def test_any_later_rule_can_turn_it_off_again():
    given = rules(rule({"kind": "terraform"}, automerge="patch"), rule({"chart": "web"}, automerge="none"))
    assert not proposal(pin(kind="terraform/helm_release"), given).automerge


def test_a_pull_request_keeps_its_branch_when_its_pin_turns_out_to_reach_an_environment():
    given = rules(environments={"prod": Environment()})
    placed = pin(environment="prod")
    earlier = proposal(pin(), given).branch
    assert proposal(placed, given).branch != earlier
    assert proposal(placed, given, OpenOffers({earlier: {placed.key}})).branch == earlier


@pytest.mark.parametrize(("selected", "expected"), [({}, ()), ({"paths": ["site/**"]}, ("prod",))])
def test_an_umbrella_follows_the_rules_of_its_deployers_and_is_promoted_only_by_its_path(scanned, selected, expected):
    files = {
        "site/Chart.yaml": "dependencies: [{name: web, version: 1.0.0, repository: 'https://a.invalid'}]",
        "helmfile.yaml": "environments: {prod: {}}\n---\nreleases: [{name: shop, chart: ./site}]",
    }
    (found,) = (each for each in scanned(files).pins if not each.skip)
    given = rules(rule({"environment": "prod"}, approval=True), environments={"prod": Environment(**selected)})
    assert given.of(found, found.uses[0]).settings.approval
    assert given.environments_of(found) == expected


@pytest.mark.parametrize(
    ("files", "registry"),
    [
        ({"a.yaml": release("web", "1.0.0", source="stable")}, "https://a.invalid"),
        ({"a.yaml": release("web", "1.0.0", source="stable", namespace="team")}, "oci://r.invalid/c"),
        (
            {"a.yaml": release("web", "1.0.0", source="stable") + source("https://b.invalid", "stable")},
            "https://b.invalid",
        ),
        ({"helmfile.yaml": "releases: [{name: a, chart: stable/web, version: 1.0.0}]"}, "https://a.invalid"),
        ({"Chart.yaml": "dependencies: [{name: web, version: 1.0.0, repository: '@stable'}]"}, "https://a.invalid"),
        ({"a.tf": 'resource "helm_release" "a" {\nchart = "stable/web"\nversion = "1.0.0"\n}'}, "https://a.invalid"),
    ],
    ids=["flux", "by namespace", "the repository's own wins", "helmfile", "Chart.yaml", "terraform"],
)
def test_the_policy_gives_the_url_of_a_source_that_is_defined_elsewhere(repo, files, registry):
    policy = "sources: {stable: 'https://a.invalid', team/stable: 'oci://r.invalid/c'}"
    (found,) = Checkout.of_folder(lay_out(repo, files | {".updatebot.yaml": policy}), Policy()).scan().pins
    assert (found.skip, found.packages[0].address) == (None, f"{registry}/web")
