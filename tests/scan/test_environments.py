"""What environments are called, and which names reach them."""

import pytest

from tests.lab.manifests import flux_kustomization, manifest, release, source
from tests.lab.plans import outcomes
from tests.lab.tools import lay_out
from updatebot.config.policy import Policy
from updatebot.model.history import OpenOffers
from updatebot.plan.grouping import propose
from updatebot.scan.checkout import Checkout
from updatebot.stored.hashes import edits_hash

URL = "https://charts.invalid"


def base(folder="base/web"):
    return {
        f"{folder}/all.yaml": source(URL) + release("web", "1.0.0"),
        f"{folder}/kustomization.yaml": "resources: [all.yaml]",
    }


def overlays(*folders, on="base/web"):
    return base(on) | {
        f"{each}/kustomization.yaml": f"resources: [{'../' * (each.count('/') + 1)}{on}]" for each in folders
    }


def bootstrapped(*folders):
    files = base()
    for folder in folders:
        files[f"{folder}/flux-system/sync.yaml"] = flux_kustomization("flux-system", f"./{folder}")
        files[f"{folder}/apps.yaml"] = flux_kustomization("apps", "./base/web")
    return files


def bootstrapped_from_elsewhere(*names):
    files = base()
    for name in names:
        files[f"flux/{name}/sync.yaml"] = flux_kustomization("flux-system", f"./clusters/{name}")
        files[f"flux/{name}/kustomization.yaml"] = "resources: [sync.yaml]"
        files[f"clusters/{name}/kustomization.yaml"] = f"resources: [../../../flux/{name}, ../../../base/web]"
    return files


def generated(pattern, *paths):
    spec = {"generators": [{"git": {"files": [{"path": pattern}]}}]}
    spec["template"] = {"spec": {"source": {"repoURL": URL, "chart": "web", "targetRevision": "1.0.0"}}}
    return {"set.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "x", spec=spec)} | dict.fromkeys(paths, "{}")


# The files, their environments, and the last parts of their paths, which rules match too.
LAYOUTS = [
    (overlays("apps/prod", "apps/blue", on="apps/base"), "blue prod", "blue prod"),
    (overlays("overlays/prod/eu", "overlays/test/eu"), "prod/eu test/eu", "eu"),
    (overlays("sites/prod/eu", "sites/prod/us"), "prod/eu prod/us", "eu us"),
    (overlays("red/eu", "blue/eu", "blue/us"), "blue/eu red/eu us", "eu us"),
    (overlays("apps/prod/web", "apps/staging/web"), "prod staging", "web"),
    (overlays("red/web", "blue/web"), "blue red", "web"),
    (overlays("apps/shop"), "", "shop"),
    (overlays("apps/web/v1.2", "apps/web/2.0.1"), "", "v1.2 2.0.1"),
    (overlays("apps/prod/v2"), "prod", "v2"),
    (overlays("clusters/prod/eu", "clusters/prod/us"), "prod/eu prod/us", "prod eu us"),
    (overlays("clusters/prod/monitoring"), "prod", "prod monitoring"),
    (bootstrapped("clusters/prod/00", "clusters/test/00"), "prod/00 test/00", "prod/00 test/00"),
    (bootstrapped("aws/clusters/prod", "gcp/clusters/prod"), "aws/prod gcp/prod", "prod"),
    (bootstrapped("red/k8s", "blue/k8s"), "blue/k8s red/k8s", "k8s"),
    (bootstrapped_from_elsewhere("prod/00", "prod/01", "test/00"), "prod/00 prod/01 test/00", "00 01"),
    (base("apps/shop/app") | {"apps/shop/ks.yaml": flux_kustomization("shop", "./apps/shop/app")}, "", "shop"),
    (generated("clusters/**/c.json", "clusters/prod/00/c.json", "clusters/test/00/c.json"), "prod/00 test/00", "00"),
    (generated("*/*/c.json", "paris/web/c.json", "rome/web/c.json"), "paris rome", "web"),
    (generated("apps/*/c.json", "apps/shop/c.json"), "", "shop"),
]


@pytest.mark.parametrize(
    ("files", "environments", "aliases"), LAYOUTS, ids=[names or aliases for _, names, aliases in LAYOUTS]
)
def test_each_cluster_has_a_name_of_its_own_and_answers_to_its_folders(scanned, files, environments, aliases):
    (pin,), _ = scanned(files)
    assert pin.environments == tuple(environments.split())
    assert {alias for use in pin.uses for alias in use.aliases} == set(aliases.split())


@pytest.fixture
def checkout(repo):
    """A pin of its own in each of three clusters."""

    def checkout(policy):
        files = {".updatebot.yaml": policy}
        for name in ("prod/eu", "prod/us", "staging/eu"):
            files[f"clusters/{name}/sync.yaml"] = flux_kustomization("flux-system", f"./clusters/{name}")
            files[f"clusters/{name}/web.yaml"] = source(URL) + release("web", "1.0.0")
        return Checkout.of_folder(lay_out(repo, files), Policy())

    return checkout


@pytest.mark.parametrize(
    ("names", "ignored"),
    [
        ("prod", "prod/eu prod/us"),
        ("[prod, '!prod/us']", "prod/eu"),
        ("'!prod'", "staging/eu"),
        ("eu", ""),
        ("pro", ""),
    ],
)
def test_a_rules_environment_covers_the_clusters_below_it(checkout, names, ignored):
    pins = checkout(f"rules: [{{match: {{environment: {names}}}, ignore: true}}]").scan().pins
    assert [pin.environments[0] for pin in pins if pin.skip] == ignored.split()


@pytest.mark.parametrize(
    ("declared", "environments"),
    [
        ("{prod: {}, staging: {}}", "prod prod staging"),
        ("{prod: {}, canary: {names: prod/eu}, staging: {}}", "canary prod staging"),
    ],
)
def test_so_does_a_declared_one_unless_another_names_the_cluster(checkout, declared, environments):
    found = checkout(f"environments: {declared}")
    assert [found.rules.environments_of(pin) for pin in found.scan().pins] == [(name,) for name in environments.split()]


def test_an_open_pull_request_keeps_the_clusters_that_a_declared_environment_covers_from_above(checkout):
    def proposals(policy, offered=None):
        found = checkout(policy)
        return propose(outcomes(found.scan().pins, "1.1.0", found.rules), found.rules, "main", open_offers=offered)

    (shared,) = proposals("")
    declared = "environments: {prod: {}, staging: {}}"
    (kept,) = proposals(declared, OpenOffers({shared.branch: {move.pin.key for move in shared.moves}}))
    assert kept.branch == shared.branch
    assert edits_hash(kept) == edits_hash(shared)
    assert len(proposals(declared)) == 2
