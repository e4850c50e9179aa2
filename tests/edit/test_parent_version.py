"""`bump_chart_version`."""

import pytest

from tests.lab.tools import lay_out, run


def chart(name, version, *dependencies):
    listed = "".join(
        f"\n- name: {each}\n  version: '{wanted}'\n  repository: {url}" for each, wanted, url in dependencies
    )
    return f"apiVersion: v2\nname: {name}\nversion: {version}\ndependencies:{listed}\n"


@pytest.fixture
def shop(charts):
    """Its dependencies have a patch and a minor to take."""
    charts.publish("web", "1.0.0", "1.1.0").publish("db", "1.0.0", "1.0.1")

    def shop(version, web="1.0.0", db="1.0.0"):
        return chart("shop", version, ("web", web, charts.repo), ("db", db, charts.repo))

    return shop


@pytest.mark.parametrize(
    ("setting", "old", "new"),
    [
        ("patch", "0.1.9", "0.1.10"),
        ("same", '"v1.2.3" # Ours.', '"v1.3.0" # Ours.'),
        ("major", "1.2.3-dev", "2.0.0-dev"),
        ("none", "1.2.3", "1.2.3"),
    ],
)
def test_it_is_raised_once_and_keeps_its_form(repo, bot, shop, setting, old, new):
    bot("update", lay_out(repo, {"Chart.yaml": shop(old), ".updatebot.yaml": f"bump_chart_version: {setting}"}))
    bot("update", repo)
    assert (repo / "Chart.yaml").read_text() == shop(new, web="1.1.0", db="1.0.1")


def test_helm_accepts_the_lock_beside_it(repo, bot, shop, helm, charts):
    lay_out(repo, {"Chart.yaml": shop("0.1.0"), ".updatebot.yaml": "bump_chart_version: patch"})
    run(helm, "repo", "add", "main", charts.repo)
    run(helm, "dependency", "update", repo)
    lay_out(repo, {"charts/web-1.0.0.tgz": None, "charts/db-1.0.0.tgz": None})
    bot("update", repo)
    run(helm, "dependency", "build", repo)
    assert "version: 0.1.1" in run(helm, "show", "chart", repo).stdout
    assert (repo / "charts/web-1.1.0.tgz").exists()


@pytest.mark.parametrize(
    ("own", "wanted", "locked", "reason"),
    [
        ("0.1.0", "~0.1.0", False, None),
        ("0.1.0", "0.1.0", False, "as all/Chart.yaml asks for 0.1.0"),
        ("0.1.0", "~0.1.0", True, "as all/Chart.lock asks for 0.1.0"),
        ("${VERSION}", "*", False, "has no version of its own that can be raised"),
    ],
)
def test_a_raise_that_would_break_a_build_holds_the_update(repo, bot, shop, own, wanted, locked, reason):
    files = {"shop/Chart.yaml": shop(own), "all/Chart.yaml": chart("all", "1.0.0", ("shop", wanted, "file://../shop"))}
    if locked:
        files["all/Chart.lock"] = (
            "digest: x\ndependencies: [{name: shop, version: 0.1.0, repository: 'file://../shop'}]"
        )
    pin = bot.check(lay_out(repo, files | {".updatebot.yaml": "bump_chart_version: patch"}))["web"]
    if reason:
        assert pin["status"] == "held"
        assert reason in pin["reason"]
    else:
        assert pin["status"] == "outdated"
