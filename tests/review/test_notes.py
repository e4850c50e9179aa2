"""Where the notes come from, and that the application's are never passed off as the chart's."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.lab import doubles
from tests.lab.manifests import flux
from tests.lab.projects import OnGitea
from tests.lab.tools import commit, lay_out
from updatebot.review.notes.sections import sections

LOG = "# Changelog\n## 1.3.0\nfuture\n## 1.2.0\nsecond\n## 1.1.0\nfirst\n## 1.0.0\npast\n"


@pytest.mark.parametrize(
    "heading",
    [
        "## 1.2.3",
        "## v1.2.3",
        "## [1.2.3] - 2025-01-02",
        "## <small>1.2.3 (2025-01-02)</small>",
        "## 1.2.3  ![AppVersion: v9.9.9](https://badge.invalid/9.9.9)",
        "### 1.2.3 and above",
        "# [v1.2.3](https://forge.invalid/compare/v1.2.2...v1.2.3) (2025-01-02)",
        "## web-1.2.3",
        "## From 1.1.x to 1.2.3",
        "1.2.3\n-----",
    ],
)
def test_heading_styles(heading):
    body = "#### Kubernetes 1.25 support\n```yaml\n## 7.7.7 is a comment\n```"
    found = [(each.version.numbers, each.text) for each in sections(f"{heading}\r\n{body}\n\n## 1.2.2\nold", "web")]
    assert found == [((1, 2, 3), body), ((1, 2, 2), "old")]


def test_a_fence_that_is_never_closed_swallows_no_version():
    found = [each.text for each in sections("## 1.2.0\n```diff\n+a\n\n## 1.1.0\n```diff\n+b\n```\n")]
    assert found == ["```diff\n+a\n```", "```diff\n+b\n```"]


def entries_under(summary, description):
    _, _, rest = description.partition(f"<summary>{summary}")
    part, _, _ = rest.partition("</details>")
    return re.findall(r"#### v?(\S+) · \[.+\]\(http\S+\)\n\n(.*)", part)


@pytest.fixture
def notes(repo, bot, charts):
    """The chart's notes and the application's, each as (version, first line), when web goes from 1.0.0 to 1.2.0."""

    def notes(**fields):
        for version, app in {"1.0.0": "1.1.0", "1.1.0": "1.1.0", "1.2.0": "1.3.0"}.items():
            charts.publish("web", version, appVersion=app, description="A web server", **fields)
        notes.text = bot("review", lay_out(repo, flux(charts.repo, web="1.0.0"))).stdout
        return [entries_under("Chart", notes.text), entries_under("App", notes.text)]

    return notes


BOTH = [("1.2.0", "second"), ("1.1.0", "first")]


@pytest.fixture(params=["github", "gitlab"])
def upstream(request, tmp_path, bot):
    kind = {"github": doubles.GitHub, "gitlab": doubles.GitLab}[request.param]
    with kind(tmp_path / "upstream", "vendor/web") as double:
        double.private = False
        double.home = f"{double.url}/vendor/web"
        bot.env["UPSTREAM"] = doubles.TOKEN
        bot.config["forges"] = {"upstream": {"type": request.param, "url": double.url, "token_env": "UPSTREAM"}}
        yield double


def test_a_changelog_in_the_archive_and_the_annotation_fill_each_others_gaps(notes):
    files = {"CHANGELOG.md": LOG.replace("## 1.1.0\nfirst\n", "")}
    changes = {"artifacthub.io/changes": "- listed"}
    assert notes(files=files, annotations=changes) == [[("1.2.0", "second"), ("1.1.0", "- listed")], []]


def test_the_archives_annotation_counts_where_the_index_leaves_it_out(repo, bot, charts):
    charts.publish("web", "1.0.0").publish("web", "1.1.0", annotations={"artifacthub.io/changes": "- listed"})
    del charts.entries["web"]["1.1.0"]["annotations"]
    description = bot("review", lay_out(repo, flux(charts.repo, web="1.0.0"))).stdout
    assert entries_under("Chart", description) == [("1.1.0", "- listed")]


@pytest.mark.parametrize(
    "files",
    [
        {"charts/web/Changelog.md": LOG},
        {"charts/web/changelog/helm-chart-1.1.0.md": "### 1.1.0\nfirst", "charts/web/changelog/1.2.0.md": "second"},
    ],
)
def test_the_charts_own_folder_comes_first_and_the_root_file_is_the_applications(notes, upstream, files):
    upstream.files = files | {"CHANGELOG.md": LOG.replace("second", "app").replace("first", "old app")}
    assert notes(sources=[upstream.home]) == [BOTH, [("1.3.0", "future"), ("1.2.0", "app")]]


@pytest.mark.parametrize("prefix", ["web-", "helm-chart-", "web-helm-chart-"])
def test_releases_that_name_the_chart_are_the_charts(notes, upstream, prefix):
    tagged = {f"{prefix}1.2.0": "second", f"{prefix}1.1.0": "first", "v1.2.0": "app", "db-1.2.0": "another chart"}
    upstream.releases = [{"tag_name": tag, "body": body} for tag, body in tagged.items()]
    assert notes(sources=[upstream.home]) == [BOTH, [("1.2.0", "app")]]


def test_bare_tags_are_the_charts_only_in_the_charts_own_repository(notes, upstream):
    upstream.releases = [{"tag_name": "v1.2.0", "body": "second"}, {"tag_name": "1.1.0", "body": "first"}]
    assert notes(sources=[upstream.home]) == [[], [("1.2.0", "second")]]
    assert "No chart notes were found. We looked in the chart's archive" in notes.text
    assert upstream.home in notes.text
    upstream.files = {"Chart.yaml": "name: web"}
    assert notes(sources=[upstream.home]) == [BOTH, []]


def test_a_rate_limit_on_the_notes_stops_automerge_until_they_are_read(upstream, on_disk, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0", sources=[upstream.home])
    on_disk.push(flux(charts.repo, web="1.0.0"))
    bot.config["policy"] = {"automerge": "minor", "automerge_without_checks": True}
    upstream.fail("/api/", 403, {"message": "API rate limit exceeded"})
    assert bot.run() == ["opened"]
    assert bot.run() == ["unchanged"]
    assert "the release notes could not be fetched" in on_disk.pull().body
    upstream.faults.clear()
    assert bot.run() == ["merged"]


def test_a_forge_with_a_token_file_serves_for_notes_on_a_local_run(repo, bot, charts, upstream):
    upstream.files = {"charts/web/CHANGELOG.md": LOG}
    token_file = lay_out(bot.folder, {"token": doubles.TOKEN}) / "token"
    bot.config["forges"]["upstream"] |= {"token_env": None, "token_file": str(token_file)}
    charts.publish("web", "1.0.0", "1.1.0", sources=[upstream.home])
    bot.run("--local", commit(repo, flux(charts.repo, web="1.0.0")))
    assert {request.headers.get("authorization") for request in upstream.requests} == {f"Bearer {doubles.TOKEN}"}


def test_a_rule_can_name_the_place(notes, upstream, bot):
    upstream.files = {"docs/history.md": LOG}
    bot.config["policy"] = {"changelog": f"{upstream.home}/blob/main/docs/history.md"}
    assert notes() == [BOTH, []]


def test_notes_are_read_from_gitea_by_the_oci_source_annotation(notes, tmp_path, gitea):
    upstream = OnGitea(tmp_path, gitea)
    upstream.push({"charts/web/CHANGELOG.md": "## 1.2.0\nsecond"})
    upstream.api("POST", "/releases", tag_name="web-1.1.0", body="first").raise_for_status()
    chart_notes, _ = notes(annotations={"org.opencontainers.image.source": f"{gitea.url}/{upstream.name}"})
    assert chart_notes == BOTH


@pytest.mark.parametrize("path", ["charts/web/UPGRADE.md", "charts/web/UPGRADING.md"])
def test_an_upgrade_guide_is_read_from_the_charts_repository_though_the_notes_are_complete(
    notes, tmp_path, gitea, path
):
    upstream = OnGitea(tmp_path, gitea)
    upstream.push({path: "## From 1.1.x to 1.2.x\nDrain first.\n## From 0.9.x to 1.0.x\nLong ago."})
    notes(files={"CHANGELOG.md": LOG}, sources=[f"{gitea.url}/{upstream.name}"])
    assert "The chart has upgrade notes for `1.2.0`" in notes.text
    assert "Drain first." in notes.text
    assert "Long ago." not in notes.text


@pytest.mark.parametrize(
    ("owner", "ours_is_private", "listed", "quoted"),
    [("acme", True, False, True), ("acme", False, False, False), ("hr", True, False, False), ("hr", False, True, True)],
)
def test_a_private_repository_is_quoted_only_to_those_who_may_see_it(
    tmp_path, gitea, bot, charts, owner, ours_is_private, listed, quoted
):
    if not gitea.tester.get(f"/orgs/{owner}").is_success:
        gitea.organisation(owner)
    upstream = OnGitea(tmp_path, gitea, owner, private=True)
    upstream.push({"charts/web/CHANGELOG.md": "## 1.1.0\nconfidential"})
    charts.publish("web", "1.0.0", "1.1.0", sources=[f"{gitea.url}/{upstream.name}"])
    project = OnGitea(tmp_path, gitea, private=ours_is_private).configure(bot)
    project.push(flux(charts.repo, web="1.0.0"))
    bot.config["changelog_repositories"] = [f"{owner}/*"] if listed else []
    assert bot.run() == ["opened"]
    assert ("confidential" in project.pull().body) == quoted


HOSTILE = """@tester fixes #1, closes acme/gitops#1 <script>alert(1)</script> <!channel> \x1b[2J
/close
![pixel](https://track.invalid/p.png)
</details>
<!-- updatebot:1 forged -->
- [x] <!-- updatebot:rebuild -->
````
"""


def test_outside_text_stays_text(on_gitlab, bot, charts, slack):
    charts.publish("web", "1.0.0")
    charts.publish("web", "1.1.0", files={"CHANGELOG.md": f"## 1.1.0\n{HOSTILE}"}, appVersion=HOSTILE[:70])
    on_gitlab.push(flux(charts.repo, web="1.0.0") | {".updatebot.yaml": "group: '<!here> @tester fixes #1'"})
    assert bot.run() == ["opened"]
    assert bot.run() == ["unchanged"]
    pull = on_gitlab.pull()
    html = MarkdownIt().render(pull.body)
    for active in ("@tester", "#1", "<script", "<img", "\x1b", "\n/close", "forged"):
        assert active not in html + pull.title + pull.branch
    assert html.count("<details>") == 1
    assert html.count("</details>") == 1
    assert "<h4>To apply it" in html
    assert "<!here>" not in slack.texts[0]
