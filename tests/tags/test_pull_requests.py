"""The pull requests for images and git tags, and what their reviews say."""

import uuid

import httpx
import pytest

from tests.lab import images
from tests.lab.charts import sha256
from tests.lab.manifests import deployment, git_repository, release, source
from tests.lab.projects import OnGitea
from tests.lab.tools import git, lay_out

pytestmark = pytest.mark.usefixtures("helm")

MERGING = {"automerge_without_checks": True}


def chart_of(repository, tag="", ending=""):
    image = f'"{{{{ .Values.image.repository }}}}:{{{{ .Values.image.tag | default .Chart.AppVersion }}}}{ending}"'
    return {
        "values.yaml": f"image: {{repository: '{repository}', tag: '{tag}'}}",
        "templates/web.yaml": deployment("IMAGE").replace("IMAGE", image),
    }


def findings(bot, repo, files):
    (review,) = bot("review", lay_out(repo, files), "--format", "json").json["reviews"]
    return {each["code"]: each["severity"] for each in review["findings"]}, review["description"]


def push_to_gitea(gitea, name, tag, **options):
    """By the distribution protocol, with a token from its challenge."""
    with httpx.Client(base_url=f"{gitea.url}/v2", trust_env=False, timeout=120) as client:
        token = client.get("/token", auth=("tester", gitea.tokens["tester"])).json()["token"]
        client.headers["Authorization"] = f"Bearer {token}"
        configurations, manifests, index = images.image(tag, **options)
        for blob in configurations:
            client.post(f"/{name}/blobs/uploads", params={"digest": sha256(blob)}, content=blob).raise_for_status()
        uploads = [(sha256(each), each, images.MANIFEST) for each in manifests.values()] + [(tag, index, images.INDEX)]
        for reference, data, media_type in uploads:
            headers = {"Content-Type": media_type}
            client.put(f"/{name}/manifests/{reference}", content=data, headers=headers).raise_for_status()
    return sha256(index)


def test_from_a_real_registry_with_two_platforms_to_pull_requests_on_gitea(tmp_path, gitea, on_gitea, bot, site, slack):
    owner = f"images-{uuid.uuid4().hex[:6]}"
    gitea.organisation(owner, visibility="private")
    upstream = OnGitea(tmp_path, gitea)
    upstream.push({"README.md": "The application"})
    upstream.api("POST", "/releases", tag_name="v1.1.0", body="Starts twice as fast.").raise_for_status()
    labels = {"org.opencontainers.image.source": f"{gitea.url}/{upstream.name}"}
    old = push_to_gitea(gitea, f"{owner}/web", "1.0.0")
    new = push_to_gitea(gitea, f"{owner}/web", "1.1.0", labels=labels)
    push_to_gitea(gitea, f"{owner}/web", "2.0.0", platforms=["linux/amd64"])
    web = f"{gitea.host}/{owner}/web"
    site.publish("shop", "1.0.0", files=chart_of(web))
    shop = source(site.repo) + release("shop", "1.0.0", values={"image": {"tag": "1.0.0"}})
    on_gitea.push({"shop.yaml": shop, "job.yaml": deployment(f"{web}:1.0.0@{old}", "job")})
    bot.config["registries"] = [
        {"url": f"oci://{gitea.host}/{owner}", "username": "bot", "password_env": "FORGE_TOKEN"}
    ]

    assert bot.run() == ["opened"] * 2
    assert bot.run() == ["unchanged"] * 2

    minor, major = on_gitea.pull("1.1.0"), on_gitea.pull("2.0.0")
    assert on_gitea.read("job.yaml", minor.branch) == deployment(f"{web}:1.1.0@{new}", "job").strip()
    assert on_gitea.read("shop.yaml", minor.branch) == shop.replace("tag: 1.0.0", "tag: 1.1.0").strip()
    for words in ("Starts twice as fast.", f"image: {web}:1.1.0", "<!-- updatebot:2 "):
        assert words in minor.body
    assert "lacks `linux/arm64`" in major.body
    assert "lacks" not in minor.body
    assert "Update web to 1.1.0" in slack.texts[-1]


def test_tags_and_a_raw_file_of_a_private_repository_on_gitea(tmp_path, repo, gitea, bot, site):
    upstream = OnGitea(tmp_path, gitea, private=True)
    for tag, name in (("v1.0.0", "crds.yaml"), ("v1.1.0", "more.yaml"), ("v1.2.0", None)):
        upstream.push({name: "kind: List"} if name else {"crds.yaml": None})
        git(upstream.clone, "tag", "-a", "-m", tag, tag)
    git(upstream.clone, "push", "-q", "origin", "--tags")
    url = f"{gitea.url}/{upstream.name}"
    entries = f"resources:\n  - {url}.git//config?ref=v1.0.0\n  - {url}/raw/tag/v1.0.0/crds.yaml"
    lay_out(repo, {"kustomization.yaml": entries})
    bot("check", repo, code=1)
    bot.env["PASSWORD"] = gitea.tokens["bot"]
    bot.config["registries"] = [{"url": url, "username": "bot", "password_env": "PASSWORD"}]
    assert [row["target"] for row in bot("check", repo, "--format", "json").json["pins"]] == ["v1.2.0", "v1.1.0"]


@pytest.mark.parametrize(
    ("rule", "is_digest", "expected"),
    [
        ({"automerge": "major"}, False, "unchanged"),
        ({"match": {"type": ["chart", "git"]}, "automerge": "major"}, False, "unchanged"),
        ({"match": {"type": "image"}, "automerge": "minor"}, False, "merged"),
        ({"match": {"type": "image"}, "automerge": "digest"}, False, "unchanged"),
        ({"match": {"type": "image"}, "automerge": "major"}, True, "unchanged"),
        ({"automerge": "digest"}, True, "unchanged"),
        ({"match": {"type": "image", "level": "digest"}, "automerge": "digest"}, True, "merged"),
    ],
)
def test_automerge_needs_a_rule_that_names_the_type(on_disk, bot, site, rule, is_digest, expected):
    old, _ = site.push_image("web", "1.0")
    site.push_image("web", "1.1", "latest")
    on_disk.push({"a.yaml": deployment(f"{site.apps}/web:{'latest' if is_digest else '1.0'}@{old}")})
    bot.config["policy"] |= MERGING | {"rules": [rule]}
    assert bot.run() == ["opened"]
    assert bot.run() == [expected]


def test_a_declined_digest_stays_declined_and_the_next_is_offered(on_disk, bot, site):
    old, _ = site.push_image("web", "latest", content="first")
    site.push_image("web", "latest", content="second")
    on_disk.push({"a.yaml": deployment(f"{site.apps}/web:latest@{old}")})
    assert bot.run() == ["opened"]
    third, _ = site.push_image("web", "latest", content="third")
    assert bot.run() == ["updated"]
    assert on_disk.pull().title == f"Update web to latest (digest {third[7:14]})"
    on_disk.change(on_disk.pull(), state="closed")
    assert bot.run() == []
    site.push_image("web", "latest", content="fourth")
    assert bot.run() == ["opened"]


def test_a_run_for_one_type_leaves_the_others_and_the_policy_closes_them(on_disk, bot, site):
    site.push_image("web", "1.0", "1.1")
    site.publish("web", "1.0.0", "1.1.0")
    on_disk.push({"a.yaml": source(site.repo) + release("web", "1.0.0") + deployment(f"{site.apps}/web:1.0")})
    assert bot.run() == ["opened"] * 2
    assert "<!-- updatebot:1 " in on_disk.pull("1.1.0").body
    assert bot.run("--type", "image") == ["left", "unchanged"]
    assert bot.run("--type", "chart") == ["left", "unchanged"]
    bot.config["policy"] = {"types": "chart"}
    assert bot.run() == ["closed", "unchanged"]


def test_an_outage_of_the_chart_closes_no_pull_request_of_its_image(on_disk, bot, site):
    site.push_image("web", "1.0.0", "1.1.0")
    site.publish("shop", "1.0.0", files=chart_of(f"{site.apps}/web"))
    on_disk.push({"a.yaml": source(site.repo) + release("shop", "1.0.0", values={"image": {"tag": "1.0.0"}})})
    assert bot.run() == ["opened"]
    bot.forget()
    site.fail("/stable/")
    assert bot.run(code=1) == ["left"]


def test_the_dashboard_approves_a_digest_and_the_report_lists_it(on_disk, bot, site):
    old, _ = site.push_image("web", "old")
    site.push_image("web", "latest")
    on_disk.push({"a.yaml": deployment(f"{site.apps}/web:latest@{old}")})
    bot.config["policy"] |= {"dashboard": True, "approval": True}
    assert bot.run() == []
    on_disk.tick(on_disk.issues()[0], "sha256")
    assert bot.run() == ["opened"]
    (row,) = bot("report", "--format", "json").json["charts"]
    assert (row["type"], row["chart"], bool(row["pull_request"])) == ("image", "web", True)


def test_half_of_the_quota_is_left_and_a_later_run_finishes_the_reviews(on_disk, bot, site):
    names = [f"app{number}" for number in range(8)]
    for name in names:
        site.push_image(name, "1.0", "1.1")
    on_disk.push({f"{name}.yaml": deployment(f"{site.apps}/{name}:1.0", name) for name in names})
    bot.config["policy"] |= MERGING | {"rules": [{"match": {"type": "image"}, "automerge": "minor"}]}
    site.quota = 50
    assert bot.run() == ["opened"] * 8
    assert "merged" not in bot.run()
    assert site.pulls == []
    site.quota = 60
    bot.run()
    assert site.quota == 50
    site.quota = 100
    bot.run()
    bot.run()
    assert on_disk.open_pulls() == []


def test_a_git_tag_moves_in_the_pull_request_of_its_chart(on_disk, bot, site):
    url = site.push_tags("mono", "stack-1.0.0", "stack-1.1.0")
    site.publish("stack", "1.0.0", "1.1.0", "2.0.0")
    on_disk.push(
        {"a.yaml": source(site.repo) + release("stack", "1.0.0"), "b.yaml": git_repository(url, tag="stack-1.0.0")}
    )
    bot.config["policy"] |= MERGING | {"automerge": "minor"}
    assert bot.run() == ["opened"] * 2
    assert bot.run() == ["unchanged"] * 2
    minor, major = on_disk.pull("Update stack to 1.1.0"), on_disk.pull("Update stack to 2.0.0")
    assert "stack-1.1.0" in on_disk.read("b.yaml", minor.branch)
    assert "no rule with" in minor.body
    assert "goes with this chart, and cannot move with it" in major.body

    site.fail("/acme/")
    before = on_disk.branches()
    bot.run(code=1)
    assert on_disk.branches() == before


def test_a_group_is_reviewed_with_both_its_image_and_its_chart(repo, bot, site):
    site.push_image("web", "1.0.0", "1.1.0")
    site.publish("shop", "1.0.0", "1.0.1", files=chart_of(f"{site.apps}/web"), appVersion="1.1.0")
    bot.config["policy"]["group"] = "all"
    text = source(site.repo) + release("shop", "1.0.0", values={"image": {"tag": "1.0.0"}})
    found, description = findings(bot, repo, {"a.yaml": text})
    assert found == {"part-changed": "info"}
    assert f"image: {site.apps}/web:1.1.0" in description


def test_an_image_in_an_own_chart_has_its_rendered_diff(repo, bot, site):
    site.push_image("web", "1.0.0", "1.1.0")
    files = {f"own/{path}": text for path, text in chart_of(f"{site.apps}/web", "1.0.0").items()}
    _, description = findings(bot, repo, files | {"own/Chart.yaml": "{apiVersion: v2, name: own, version: 1.0.0}"})
    assert f"image: {site.apps}/web:1.1.0" in description


def test_a_new_tag_beside_the_charts_own_digest_is_a_finding(repo, bot, site):
    old, _ = site.push_image("web", "1.1.0", "1.0.0")
    site.publish("shop", "1.0.0", files=chart_of("", ending=f"@{old}"))
    values = {"image": {"repository": f"{site.apps}/web", "tag": "1.0.0"}}
    found, _ = findings(bot, repo, {"a.yaml": source(site.repo) + release("shop", "1.0.0", values=values)})
    assert found["digest-stays"] == "look"


@pytest.mark.parametrize(
    ("types", "ours", "expected"),
    [("chart", "2.0.0", "info"), (["chart", "image"], "2.0.0", "look"), ("chart", "2.1.0", None), ("chart", "2", None)],
)
def test_a_charts_review_says_when_our_tag_holds_its_image_back(repo, bot, site, types, ours, expected):
    site.push_image("web", ours)
    for version, app in (("1.0.0", "2.0.0"), ("1.1.0", "2.1.0")):
        site.publish("shop", version, files=chart_of(f"{site.apps}/web"), appVersion=app)
    bot.config["policy"]["types"] = types
    found, _ = findings(
        bot, repo, {"a.yaml": source(site.repo) + release("shop", "1.0.0", values={"image": {"tag": ours}})}
    )
    assert found.get("image-held-back") == expected


@pytest.mark.parametrize(
    ("gone", "code", "severity"), [("1.0", "old-image-missing", "unchecked"), ("1.1", "new-image-missing", "breaks")]
)
def test_an_image_that_cannot_be_fetched_is_not_clear(repo, bot, site, gone, code, severity):
    site.push_image("web", "1.0", "1.1")
    site.fail(f"/v2/apps/web/manifests/{gone}", 404)
    assert findings(bot, repo, {"a.yaml": deployment(f"{site.apps}/web:1.0")})[0] == {code: severity}


@pytest.mark.parametrize(("has_a_chart", "severity"), [(False, "info"), (True, "unchecked")])
def test_a_chart_from_git_leaves_the_review_of_its_tag_incomplete(repo, bot, site, has_a_chart, severity):
    text = git_repository(site.push_tags("crds", "v1.0.0", "v1.1.0"), tag="v1.0.0")
    text += release("./chart", "*", "web", source="crds").replace("HelmRepository", "GitRepository") * has_a_chart
    assert findings(bot, repo, {"a.yaml": text})[0] == {"not-cloned": severity}


def test_a_persons_commit_does_not_clear_a_lost_platform(on_disk, bot, site):
    site.push_image("web", "1.0")
    site.push_image("web", "1.1", platforms=["linux/amd64"])
    on_disk.push({"a.yaml": deployment(f"{site.apps}/web:1.0")})
    bot.run()
    on_disk.push({"note.txt": "Mine"}, on_disk.pull().branch)
    bot.run()
    assert on_disk.pull().body.startswith("### 🟡 The images are not reviewed again")


def test_a_tag_and_a_proven_repair_of_its_key_share_a_repository(repo, bot, site):
    site.push_image("web", "1.0.0", "1.1.0")
    old = chart_of(f"{site.apps}/web")
    new = {path: text.replace("Values.image", "Values.main.image") for path, text in old.items()}
    site.publish("shop", "1.0.0", files=old, appVersion="0.1.0")
    site.publish("shop", "1.1.0", files=new | {"values.yaml": f"main: {{{old['values.yaml']}}}"}, appVersion="0.1.0")
    lay_out(repo, {"a.yaml": source(site.repo) + release("shop", "1.0.0", values={"image": {"tag": "1.0.0"}})})
    bot("update", repo, "--repair")
    expected = release("shop", "1.1.0", values={"main": {"image": {"tag": "1.1.0"}}})
    assert (repo / "a.yaml").read_text() == source(site.repo) + expected
