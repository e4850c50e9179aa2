"""An imported configuration merges and ignores no more than Renovate's did."""

import json
from typing import NamedTuple

import pytest
import yaml

from tests.lab.manifests import deployment, git_repository, oci_repository, release, source
from tests.lab.plans import outcomes
from tests.lab.tools import commit, git, lay_out
from updatebot.config.operator import Author
from updatebot.config.policy import Policy
from updatebot.config.renovate.convert import convert
from updatebot.config.renovate.inventory import Inventory
from updatebot.config.renovate.presets import Presets
from updatebot.config.renovate.schedules import as_cron
from updatebot.model.packages import PIN_TYPES
from updatebot.plan.grouping import propose
from updatebot.scan.checkout import Checkout
from updatebot.scan.scanner import scan
from updatebot.text.tree import Folder

INDEX, REGISTRY = "https://charts.invalid", "oci://registry.invalid/charts"
FILES = {
    "apps/redis.yaml": source(INDEX) + release("redis", "1.0.0", values={"image": "registry.invalid/images/redis:7"}),
    "apps/store.yaml": oci_repository(f"{REGISTRY}/store", "store", tag="1.0.0"),
    "legacy/old.yaml": source(REGISTRY, "oci") + release("old", "0.9.0", source="oci"),
}
ALL = "old redis store"
MERGE = {"automerge": True}


@pytest.fixture
def import_config(repo):
    def import_config(config, files=None):
        tree = Folder(lay_out(repo, FILES | (files or {})))
        presets = Presets(tree, own_names=(), ignored=config.get("ignorePresets", ()))
        resolved = presets.resolved(config, ["renovate.json"])
        result = convert(resolved, Inventory(scan(tree, types=PIN_TYPES).pins), Author())
        lay_out(repo, {".updatebot.yaml": json.dumps(result.policy)})
        return result

    return import_config


class Effect(NamedTuple):
    offered: str
    merged: str


def effect(repo):
    """The charts that are offered their patch, and those that would be automerged. No rule may cause a warning."""
    checkout = Checkout.of_folder(repo, Policy())
    assert checkout.warnings() == []
    patched = []
    for pin in (each for each in checkout.scan().pins if each.type == "chart"):
        next_patch = pin.version.removesuffix(".0") + ".1"
        patched += outcomes([pin], next_patch, checkout.rules)
    proposals = propose(patched, checkout.rules, "main")
    merging = [each for each in proposals if each.automerge and not each.forbidden]
    return Effect(offered=charts_in(proposals), merged=charts_in(merging))


def charts_in(proposals):
    return " ".join(
        sorted({use.chart for each in proposals for pin in each.pins for use in pin.uses if not use.dormant})
    )


def rules(*listed, **top_level):
    return {**top_level, "packageRules": list(listed)}


@pytest.mark.parametrize(
    ("config", "offered", "merged"),
    [
        # A chart's rule is told from an image's.
        (rules({"matchDatasources": ["helm"], **MERGE}), ALL, "redis"),
        (rules({"matchDatasources": ["docker"], **MERGE}), ALL, "old store"),
        (rules({"matchDatasources": ["docker"], "matchPackageNames": ["redis"], **MERGE}), ALL, ""),
        (rules({"matchPackageNames": ["registry.invalid/images/redis"], **MERGE}), ALL, ""),
        (rules({"matchPackageNames": ["registry.invalid/images/redis"], "enabled": False}), ALL, ""),
        (rules({"matchPackageNames": ["registry.invalid/charts/store"], "enabled": False}), "old redis", ""),
        (rules({"matchPackageNames": ["store"], **MERGE}), ALL, ""),
        (rules({"matchPackageNames": ["registry.invalid/*"], **MERGE}), ALL, ""),
        (rules({"matchPackageNames": ["registry.invalid/**", "!/old$/"], **MERGE}), ALL, "store"),
        (rules({"matchPackageNames": [], **MERGE}), ALL, ""),
        (rules({"matchDepNames": ["old", "store"], **MERGE}), ALL, "old"),
        (rules({"matchManagers": ["npm", "helm-values"], **MERGE}), ALL, ""),
        (rules({"matchManagers": ["!helmfile"], "matchCategories": ["cd"], **MERGE}), ALL, ALL),
        (rules({"matchDepTypes": ["devDependencies"], **MERGE}), ALL, ""),
        (rules({"matchUpdateTypes": ["digest", "pin"], **MERGE}), ALL, ""),
        (rules({"matchFileNames": ["*.yaml"], **MERGE}), ALL, ""),
        (rules({"matchCurrentVersion": "!/^0/", **MERGE}), ALL, "redis store"),
        (rules({"matchCurrentVersion": "<1", "enabled": False}), "redis store", ""),
        # The legacy selectors.
        (rules({"packageNames": ["left-pad"], "enabled": False}), ALL, ""),
        (rules({"packagePatterns": ["^red"], "updateTypes": ["patch"], **MERGE}), ALL, "redis"),
        (rules({"paths": ["legacy/**"], "managers": ["flux"], "enabled": False}), "redis store", ""),
        (
            rules({"matchPackagePrefixes": ["registry.invalid"], "excludePackagePatterns": ["old"], **MERGE}),
            ALL,
            "store",
        ),
        (rules({"matchPackagePrefixes": ["registry.invalid/"], "enabled": False}, **MERGE), "redis", "redis"),
        # Renovate's order.
        (rules({"matchPackageNames": ["redis"], "automerge": False}, patch=MERGE), ALL, "old store"),
        ({"patch": {"automerge": False}, "flux": MERGE}, ALL, ""),
        (rules({"enabled": True}, ignoreDeps=["redis"], flux={"ignorePaths": ["leg"]}), "store", ""),
        (rules({"enabled": False}, {"matchUpdateTypes": ["patch"], "enabled": True}), "", ""),
        ({"enabledManagers": ["helmfile"]}, "", ""),
        ({"includePaths": ["legacy/**"], **MERGE}, "old", "old"),
        ({"flux": {"managerFilePatterns": ["/^apps//"]}, **MERGE}, ALL, "redis store"),
        # Built-in presets.
        ({"extends": ["config:recommended", ":automergeStableNonMajor"]}, ALL, "redis store"),
        ({"extends": [":automergeAll"], "ignorePresets": [":automergeAll"]}, ALL, ""),
        (rules({"extends": ["monorepo:ionic-native"], **MERGE}), ALL, ""),
        (rules({"matchPackageNames": ["redis"], "extends": [":automergeAll"]}), ALL, "redis"),
    ],
    ids=json.dumps,
)
def test_it_does_what_the_original_did(repo, import_config, config, offered, merged):
    import_config(config)
    assert effect(repo) == Effect(offered, merged)


@pytest.mark.parametrize(
    ("restriction", "merged"),
    [
        ({"extends": ["github>acme/presets"]}, ""),
        ({"extends": ["schedule:automergeWeekdays"]}, ""),
        ({"schedule": ["every 3 months"]}, ""),
        ({"automergeType": "pr-comment"}, ""),
        ({"anOptionFromTheFuture": True}, ""),
        ({"baseBranches": ["main", "live"]}, ""),
        (rules({"matchSourceUrls": ["https://github.com/a/b"], "automerge": False}), ""),
        (rules({"matchJsonata": ["true"], "matchDatasources": ["helm"], "enabled": False}), "old store"),
        (rules({"matchPackageNames": ["redis"], "allowedVersions": "<={{major}}"}, MERGE), "old store"),
        (rules({"matchPackageNames": ["redis"], "minimumReleaseAge": "1 month"}), "old store"),
        (rules({"matchDatasources": ["docker"], "extends": ["monorepo:x"], "schedule": ["on monday"]}), "redis"),
    ],
    ids=json.dumps,
)
def test_a_restriction_that_is_not_carried_takes_its_automerge_along(repo, import_config, restriction, merged):
    conversion = import_config(MERGE | restriction)
    assert conversion.automerge_lost
    assert effect(repo) == Effect(offered=ALL, merged=merged)


def test_a_restriction_holds_for_a_chart_that_is_added_later(repo, import_config):
    restriction = {"matchPackageNames": ["/^prom/", "registry.invalid/charts/loki"], "automerge": False}
    import_config(rules(restriction, **MERGE))
    later = release("prometheus", "1.0.0") + oci_repository(f"{REGISTRY}/loki", "loki", tag="1.0.0")
    lay_out(repo, {"apps/later.yaml": later})
    assert effect(repo) == Effect(offered="loki old prometheus redis store", merged=ALL)


@pytest.mark.parametrize(
    ("preset", "file"),
    [
        ("github>acme/gitops//.renovate/merge.json5(redis)", ".renovate/merge.json5"),
        ("local>acme/gitops:merge(redis)", "merge.json"),
        ("gitlab>acme/gitops(redis)", "default.json"),
        ("/presets/merge(redis)", "presets/merge.json"),
    ],
)
def test_presets_in_the_repository_are_read(repo, import_config, preset, file):
    text = json.dumps({"extends": [preset]} | rules({"matchPackageNames": ["{{arg0}}"], **MERGE}))
    conversion = import_config({"extends": [preset]}, {file: text})
    assert not conversion.automerge_lost
    assert effect(repo) == Effect(offered=ALL, merged="redis")


def test_a_preset_of_another_repository_is_not_taken_from_this_one(repo, bot):
    commit(
        repo, FILES | {"renovate.json": '{"extends": ["github>acme/presets:merge"]}', "merge.json": json.dumps(MERGE)}
    )
    git(repo, "remote", "add", "origin", "git@forge.invalid:acme/gitops.git")
    done = bot("config", "import-renovate", repo)
    assert "it is in another repository" in done.stderr


@pytest.mark.parametrize(
    ("text", "cron"),
    [
        ("after 10pm and before 5am every weekday", "* 22-23,0-4 * * 1-5"),
        ("before 3:00am on the first day of the month", "* 0-2 1 * *"),
        ("at any time", "* * * * *"),
        ("after 10:30pm", None),
        ("on the first day of the month on monday", None),
    ],
)
def test_a_schedule_in_words_is_carried_only_if_each_is_understood(text, cron):
    assert as_cron(text) == cron


TAGS = {
    "apps/job.yaml": deployment("nginx:1.0.0"),
    "apps/crds.yaml": git_repository("https://github.com/acme/crds", tag="v1.0.0"),
    "chart/values.yaml": "image: registry.invalid/images/cache:1.0.0",
}
READS_MANIFESTS = {"kubernetes": {"managerFilePatterns": ["/^apps//"]}}


@pytest.mark.parametrize(
    ("config", "types"),
    [
        ({}, ["chart", "image", "git"]),
        ({"enabledManagers": ["helmfile"]}, None),
        ({"enabledManagers": ["helmv3", "helm-values"]}, ["chart", "image"]),
        (rules({"matchDatasources": ["docker"], "enabled": False}), ["chart", "git"]),
        (rules({"matchDatasources": ["docker"], "matchUpdateTypes": ["major"], "enabled": False}), list(PIN_TYPES)),
    ],
)
def test_the_types_are_on_where_renovate_had_them(import_config, config, types):
    assert import_config(config, TAGS).policy.get("types") == types


@pytest.mark.parametrize(
    ("config", "level", "merged"),
    [
        (MERGE, "patch", "cache crds redis"),
        (MERGE | READS_MANIFESTS, "patch", "cache crds nginx redis"),
        (MERGE | READS_MANIFESTS, "digest", "cache nginx redis"),
        (rules({"matchPackageNames": ["nginx", "acme/crds"], **MERGE}, **READS_MANIFESTS), "patch", "crds nginx"),
        (rules({"matchManagers": ["helm-values"], **MERGE}), "patch", "cache"),
        (rules({"matchDatasources": ["github-tags"], **MERGE}), "patch", "crds"),
        (rules({"matchDatasources": ["github-releases"], **MERGE}), "patch", ""),
        (rules({"matchDatasources": ["helm"], **MERGE}), "patch", ""),
        (rules({"matchUpdateTypes": ["patch"], **MERGE}), "digest", ""),
        ({"extends": [":automergeDigest"]}, "digest", "cache redis"),
        ({"extends": [":automergeDigest"]}, "patch", ""),
        (rules({"matchDatasources": ["docker"], "matchCurrentAge": "1y", "enabled": False}, **MERGE), "patch", "crds"),
    ],
)
def test_images_and_git_tags_automerge_where_they_did(import_config, repo, config, level, merged):
    import_config(config, TAGS)
    checkout = Checkout.of_folder(repo, Policy())
    types = ("image",) if level == "digest" else ("image", "git")
    allowed = ("digest",) if level == "digest" else ("patch", "minor", "major")
    pins = (pin for pin in checkout.scan().pins if pin.type in types)
    merging = (pin for pin in pins if checkout.rules.of(pin, pin.uses[0], level).settings.automerge in allowed)
    assert " ".join(sorted(pin.uses[0].chart for pin in merging)) == merged
    assert checkout.warnings() == []


def test_a_regex_versioning_becomes_a_tag_pattern(import_config):
    conversion = import_config(rules({"matchDatasources": ["docker"], "versioning": r"regex:^b(?<major>\d+)$"}))
    assert conversion.policy["rules"] == [{"match": {"type": ["image"]}, "tag_pattern": r"^b(?<major>\d+)$"}]


RENOVATE = """
{
  // JSON5, as people write it.
  extends: [":dependencyDashboard", ":gitSignOff", ":timezone(Europe/Paris)"],
  prConcurrentLimit: 5,
  ignorePaths: ["archive/**"],
  lockFileMaintenance: {enabled: true},
  packageRules: [
    {description: "Small steps", matchUpdateTypes: ["minor", "patch"], automerge: true, minimumReleaseAge: "3 days"},
    {matchPackageNames: ["/redis/"], groupName: "data", separateMultipleMinor: true, prPriority: 1},
    {matchManagers: ["npm"], enabled: false},
    {matchDatasources: ["docker"], matchCurrentAge: "> 1 year", enabled: false},
  ],
}
"""


def test_the_output_says_first_where_automerge_was_lost_and_accounts_for_every_rule(repo, bot):
    lay_out(repo, FILES | {".github/renovate.json5": RENOVATE})
    done = bot("config", "import-renovate", cwd=repo)
    assert yaml.safe_load(done.stdout) == {
        "version": 1,
        "types": ["chart", "image", "git"],
        "dashboard": True,
        "max_open": 5,
        "commit_message": "Update {chart} to {version}\n\nSigned-off-by: updatebot <updatebot@noreply.invalid>",
        "timezone": "Europe/Paris",
        "ignore_paths": ["archive/**"],
        "rules": [
            {
                "name": "Small steps",
                "match": {"type": ["chart", "image", "git"], "level": ["patch", "minor"]},
                "automerge": "minor",
                "min_age": "3d",
            },
            {"match": {"package": ["/redis/"]}, "group": "data", "one_at_a_time": "minor"},
            {
                "name": "not carried: packageRules[3]",
                "match": {"type": ["chart"], "registry": ["oci://*"]},
                "automerge": "none",
            },
            {"name": "not carried: packageRules[3]", "match": {"type": ["image"]}, "automerge": "none"},
        ],
    }
    lost = "automerge is not carried over for the charts that packageRules[3] may cover, as it cannot be carried"
    assert done.stdout.startswith(f"# {lost}\n")
    assert done.stderr.splitlines() == [
        f"warning: {lost}",
        "not carried over: packageRules[1]: prPriority: it has no counterpart",
        "not carried over: packageRules[3]: matchCurrentAge: this condition has no counterpart",
        "not about charts: lockFileMaintenance: these are for other managers and kinds of update",
        "not about charts: packageRules[2]: it is for other managers or datasources",
        "packageRules: 1 carried, 1 carried in part, 1 not about charts, 1 not carried",
    ]
    lay_out(repo, {".updatebot.yaml": done.stdout})
    bot("config", "validate", cwd=repo)


def test_an_escaped_emoji_stays_one_character(repo, bot):
    lay_out(repo, {"renovate.json": json.dumps({"labels": ["🤖"]})})
    done = bot("config", "import-renovate", repo)
    assert yaml.safe_load(done.stdout)["labels"] == ["🤖"]


@pytest.mark.parametrize("broken", ["renovate.json", "mine.json"])
def test_broken_json_is_named_with_its_line(repo, bot, broken):
    lay_out(repo, {"renovate.json": '{"extends": ["./mine"]}'} | {broken: '{\n"a": 1\n"b": 2}'})
    done = bot("config", "import-renovate", repo, code=2)
    assert f"{broken}:3" in done.stderr
