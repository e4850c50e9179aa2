"""What is done to samples/gitops-1, and what is noted of it. The recorder and the tests both play these steps.

The samples were made by them, so the charts and the steps that are here never change.
"""

import base64
import contextlib
import csv
import gzip
import io
import json
import re
import shutil
import sqlite3
import zlib
from pathlib import Path

import yaml

from tests.lab.bot import Bot
from tests.lab.charts import Charts, Slack, chart_archive
from tests.lab.tools import git, lay_out

SAMPLES = Path(__file__).with_name("samples")
RELEASES = sorted(path.name for path in SAMPLES.glob("release-*"))
REPOSITORY = "<repository>"  # Stands for the temporary folder.
LONG_AGO = {"GIT_AUTHOR_DATE": "2024-06-01T00:00:00Z", "GIT_COMMITTER_DATE": "2024-06-01T00:00:00Z"}

MARKER = re.compile(r"^<!-- updatebot:(\d+) (\S+) -->$", re.M)
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?\+00:00")
COMMIT = re.compile(r"\b[0-9a-f]{40}\b")

TEMPLATE = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: {{ .Release.Name }}}
    data:
      image: {{ .Values.image }}
      host: {{ .Values.host | quote }}
      replicas: {{ .Values.replicas | quote }}
"""


class Lab:
    """A bot, the folder of its repository, and the servers that it talks to."""

    def __init__(self, folder, charts, slack):
        self.repo, self.charts, self.slack = folder.resolve() / "repo", charts, slack
        self.forge = self.repo / ".git/updatebot"
        self.bot = Bot(folder / "bot")
        self.database = self.bot.folder / "state/state.db"
        # Branch names hash the charts' address. So that is fixed, and the chart server is reached as its proxy.
        self.bot.env["HTTP_PROXY"] = charts.url
        charts.faults["/services/"] = lambda request, _: slack.answer(request)
        self.bot.env |= {"WEBHOOK": f"{slack.url}/services/all", "OPS_WEBHOOK": f"{slack.url}/services/ops"}
        self.bot.config = {
            "allowed_hosts": ["127.0.0.1"],
            "slack": {"webhook_url_env": "WEBHOOK", "channels": {"ops": {"webhook_url_env": "OPS_WEBHOOK"}}},
        }

    def printed(self, *arguments, form="json"):
        ran = self.bot(*arguments, "--format", form, code=None)
        assert ran.stdout, ran.stderr
        text = ran.stdout.replace(str(self.repo), REPOSITORY)
        output = json.loads(text) if form == "json" else list(csv.reader(io.StringIO(text)))
        return {"exit code": ran.returncode, "output": output}

    def run(self, *flags):
        return self.printed("run", "--local", self.repo, *flags)

    def page(self, slug):
        """The file of the pull request whose branch is updatebot/SLUG-HASH."""
        (path,) = self.forge.glob(f"????-{slug}-????????.md")
        return path


@contextlib.contextmanager
def lab_in(folder, program=None):
    with Charts() as charts, Slack() as slack:
        publish_charts(charts)
        lab = Lab(folder, charts, slack)
        if program:
            lab.bot.program = [program]
        yield lab


def publish_charts(charts):
    newer = {
        "web": ["1.1.0", "1.2.0", "2.0.0"],
        "ingress": ["1.1.0", "2.0.0"],
        "search": ["2.0.0"],
        "dns": ["1.0.1"],
        "young": ["1.1.0"],
        "frozen": ["1.1.0"],
        "settled": [],
        "metrics": ["1.1.0"],
        "logs": ["1.0.1"],
        "db": ["1.5.0"],
        "queue": ["1.1.0"],
        "tool": ["1.1.0"],
    }
    for name, versions in newer.items():
        for version in ("1.0.0", *versions):
            charts.publish(name, version, files=chart_files(name, version))
    for version in ("1.0.0", "1.1.0"):
        archive = uncompressed(chart_archive("cache", version, chart_files("cache", version)))
        charts.push("cache", version, archive, {"name": "cache", "version": version}, "2024-01-01T00:00:00Z")


def chart_files(name, version):
    values = {"image": f"{name}:{version}", "host": "", "replicas": 1}
    if version != "2.0.0":
        values["legacy"] = False
    return {
        "values.yaml": yaml.safe_dump(values),
        "templates/settings.yaml": TEMPLATE,
        "CHANGELOG.md": f"## {version}\n\n- Run {name} {version}.\n",
    }


def uncompressed(archive):
    """The repository pins a digest of these bytes, which must not depend on the build of Python or zlib."""
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=0, mtime=0) as file:
        file.write(gzip.decompress(archive))
    return packed.getvalue()


def create_repository(repo):
    shutil.copytree(SAMPLES / "gitops-1", repo)
    git(repo, "init", "-q", "-b", "main")
    git(repo, "add", "-A")
    git(repo, "commit", "-q", "-m", "Deploy everything", env=LONG_AGO)


def play_folder_commands(lab):
    """These need no helm."""
    create_repository(lab.repo)
    return {
        "scan": lab.printed("scan", lab.repo),
        "check": lab.printed("check", lab.repo),
        "report": lab.printed("report", lab.repo),
        "report-csv": lab.printed("report", lab.repo, form="csv"),
        "update-dry-run": lab.printed("update", lab.repo, "--dry-run"),
        "update": lab.printed("update", lab.repo),
        "update-edits": edits(lab.repo, "main"),
        "schema-keys": schema_keys(lab.bot("config", "schema").json),
        "policy-schema-keys": schema_keys(lab.bot("config", "schema", "--policy").json),
    }


def play_reviews(lab):
    create_repository(lab.repo)
    seen = {"review": lab.printed("review", lab.repo)}
    lab.printed("update", lab.repo, "--chart", "web", "--chart", "db")
    seen["review-base"] = lab.printed("review", lab.repo, "--base", "main")
    return seen


def play_runs(lab):
    create_repository(lab.repo)
    seen = {"run-dry-run": lab.run("--dry-run"), "first-run": lab.run()}
    seen |= {f"first-{name}": value for name, value in stored(lab).items()}
    act_as_a_person(lab)
    seen["second-run"] = lab.run()
    seen |= {f"second-{name}": value for name, value in stored(lab).items()}
    seen["report-local"] = lab.printed("report", "--local", lab.repo)
    seen["report-local-csv"] = lab.printed("report", "--local", lab.repo, form="csv")
    return seen


def act_as_a_person(lab):
    """Decline a major, approve another, commit to a branch, merge one, and make an update by hand."""
    replace(lab.page("web-staging-v2"), "state: open", "state: closed")
    tick(lab, "approve", "`search`")

    git(lab.repo, "switch", "-q", header_of(lab.page("db"))["branch"])
    lay_out(lab.repo, {"charts/shop/values.yaml": "db: {replicas: 3}\n"})
    git(lab.repo, "commit", "-q", "-a", "-m", "Add a replica")
    git(lab.repo, "switch", "-q", "main")

    git(lab.repo, "merge", "-q", "--no-ff", "-m", "Merge", header_of(lab.page("queue"))["branch"], env=LONG_AGO)

    replace(lab.repo / "scripts/install.sh", "v1.0.0", "v1.1.0")
    git(lab.repo, "commit", "-q", "-a", "-m", "Update the tool", env=LONG_AGO)


def promote(lab):
    """No output of this is noted: since 3745d78, a promotion has gained a section and a part in the `inputs` hash."""
    replace(lab.repo / "apps/prod/kustomization.yaml", "1.1.0", "1.0.0")
    git(lab.repo, "commit", "-q", "-a", "-m", "Put prod behind staging", env=LONG_AGO)
    lab.run()
    assert header_of(lab.page("web-prod"))["state"] == "open"


def tick(lab, kind, label):
    dashboard = lab.forge / "dashboard.md"
    (box,) = re.findall(rf"\[ \] <!-- {kind}:\w+ -->{re.escape(label)}", dashboard.read_text())
    replace(dashboard, box, box.replace("[ ]", "[x]"))


def replace(path, old, new):
    text = path.read_text()
    assert old in text, f"{path} does not say {old}"
    path.write_text(text.replace(old, new, 1))


def stored(lab):
    pages = sorted(lab.forge.glob("[0-9]*.md"))
    dashboard = lab.forge / "dashboard.md"
    branches = git(lab.repo, "for-each-ref", "--format=%(refname)", "refs/heads/updatebot").split()
    return {
        "branches": branches,
        "commits": {branch: commits_on(lab.repo, branch) for branch in branches},
        "headers": {path.name: header_lines(path) for path in [*pages, dashboard]},
        "markers": {path.name: marker_of(path) for path in pages},
        "hidden-comments": {path.name: hidden_comments(path) for path in [*pages, dashboard]},
        "state": state_rows(lab),
    }


def commits_on(repo, branch):
    """The message of each has its trailer."""
    return [
        {
            "author": git(repo, "log", "-1", "--format=%an <%ae>", commit),
            "message": git(repo, "log", "-1", "--format=%B", commit),
            "edits": edits(repo, f"{commit}^", commit),
        }
        for commit in git(repo, "rev-list", f"main..{branch}").split()
    ]


def edits(repo, *revisions):
    diff = git(repo, "diff", "--unified=0", *revisions)
    return [line for line in diff.splitlines() if line.startswith(("+", "-"))]


def header_text(path):
    return path.read_text().removeprefix("---\n").partition("\n---\n")[0]


def header_of(path):
    return yaml.safe_load(header_text(path))


def header_lines(path):
    """Each value as it is written, quotes included."""
    text = COMMIT.sub("<commit>", TIME.sub("<time>", header_text(path)))
    return dict(line.split(": ", 1) for line in text.splitlines())


def marker_of(path):
    ((version, packed),) = MARKER.findall(path.read_text())
    return {"format": version, "fields": json.loads(zlib.decompress(base64.b64decode(packed)))}


def hidden_comments(path):
    """All but the marker, each with its checkbox if it has one."""
    return re.findall(r"^(?:- \[.\] )?<!-- .*? -->", MARKER.sub("", path.read_text()), re.M)


def state_rows(lab):
    with contextlib.closing(sqlite3.connect(lab.database)) as db:
        sightings = db.execute("SELECT location, version FROM sightings ORDER BY 1, 2").fetchall()
        failures = db.execute("SELECT repository, subject FROM failures ORDER BY 1, 2").fetchall()
    return {
        "sightings": [list(row) for row in sightings],
        "failures": [[name.replace(str(lab.repo), REPOSITORY), subject] for name, subject in failures],
    }


def schema_keys(schema):
    """The tree of configuration keys. The rest of a schema is pydantic's wording and the names of classes."""

    def keys_below(node):
        if not isinstance(node, dict):
            return {}
        if "$ref" in node:
            return keys_below(schema["$defs"][node["$ref"].rpartition("/")[2]])
        keys = {name: keys_below(child) for name, child in node.get("properties", {}).items()}
        for child in (*node.get("anyOf", ()), node.get("items"), node.get("additionalProperties")):
            keys |= keys_below(child)
        return keys

    return keys_below(schema)


def save_installation(lab, folder):
    """All that a run leaves for the next, but for the cache."""
    shutil.copytree(lab.forge, folder / "local-forge", ignore=shutil.ignore_patterns("lock"))
    (folder / "repository.fast-export").write_text(git(lab.repo, "fast-export", "--all") + "\n")
    with contextlib.closing(sqlite3.connect(lab.database)) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        dump = "\n".join([*db.iterdump(), f"PRAGMA user_version = {version};\n"])
    (folder / "state.sql").write_text(dump.replace(str(lab.repo), REPOSITORY))


def restore_installation(lab, folder):
    lab.repo.mkdir()
    git(lab.repo, "init", "-q", "-b", "main")
    git(lab.repo, "fast-import", stdin=(folder / "repository.fast-export").read_text())
    git(lab.repo, "reset", "-q", "--hard")
    shutil.copytree(folder / "local-forge", lab.forge)
    lab.database.parent.mkdir()
    with contextlib.closing(sqlite3.connect(lab.database)) as db:
        db.executescript((folder / "state.sql").read_text().replace(REPOSITORY, str(lab.repo)))
