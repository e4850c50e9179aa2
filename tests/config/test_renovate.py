import yaml

from tests.lab.tools import lay_out

RENOVATE = """
{
  // JSON5, as people write it.
  extends: ["config:recommended", "github>acme/presets"],
  schedule: ["after 10pm and before 5am every weekday"],
  prConcurrentLimit: 5,
  ignoreDeps: ["legacy"],
  lockFileMaintenance: {enabled: true},
  packageRules: [
    {matchDatasources: ["helm"], matchUpdateTypes: ["minor", "patch"], automerge: true, minimumReleaseAge: "3 days"},
    {matchPackageNames: ["/^prometheus/", "registry.example.com/charts/loki"], groupName: "monitoring", prPriority: 1},
    {matchManagers: ["npm"], enabled: false},
    {matchCurrentVersion: "<1", automerge: true},
    {matchFileNames: ["prod/**"], allowedVersions: "/-lts$/", reviewers: ["team:sre"]},
  ],
}
"""


def test_the_chart_related_parts_are_carried_and_the_rest_is_listed(repo, bot):
    done = bot("config", "import-renovate", cwd=lay_out(repo, {".github/renovate.json5": RENOVATE}))
    assert yaml.safe_load(done.stdout) == {
        "version": 1,
        "dashboard": True,
        "windows": ["* 22-23,0-4 * * 1-5"],
        "max_open": 5,
        "rules": [
            {"match": {"registry": ["http*"], "level": ["minor", "patch"]}, "automerge": "minor", "min_age": "3d"},
            {"match": {"chart": ["prometheus*", "loki"]}, "group": "monitoring"},
            {"match": {"path": ["prod/**"]}, "reviewers": ["team/sre"]},
            {"match": {"chart": ["legacy"]}, "ignore": True},
        ],
    }
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == [
        "extends github>acme/presets",
        "lockFileMaintenance",
        "packageRules[1].prPriority",
        "packageRules[2]",
        "packageRules[3]",
        "packageRules[4].allowedVersions",
    ]
    bot("config", "validate", cwd=lay_out(repo, {".updatebot.yaml": done.stdout}))


def test_broken_json_is_named_with_its_line(repo, bot):
    lay_out(repo, {"renovate.json": '{\n"a": 1\n"b": 2}'})
    assert "renovate.json:3" in bot("config", "import-renovate", repo, code=2).stderr
