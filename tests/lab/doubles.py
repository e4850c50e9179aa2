"""Doubles for GitHub and GitLab, which cannot run on loopback. Each serves one real bare repository."""

import base64
import json
import os
import re
import subprocess
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote, urlencode

from tests.lab.server import Server
from tests.lab.tools import git, run

PAGE = 3  # Small, so that every test pages.
TOKEN = "planted-forge-token"


@dataclass
class Item:
    """A pull request or, without a branch, an issue."""

    number: int
    title: str
    body: str
    branch: str = ""
    base: str = ""
    head: str = ""
    state: str = "open"
    author: str = "bot"
    draft: bool = False
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    labels: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    reviewers: list = field(default_factory=list)
    assignees: list = field(default_factory=list)
    reviews: list = field(default_factory=list)  # Each is a user and GitHub's word for the verdict.
    ended: str | None = None
    merge_commit: str | None = None
    commits: list = field(default_factory=list)
    changes_requested: list = field(default_factory=list)  # On the local forge.


class Double(Server):
    def __init__(self, folder, name, tls=None):
        self.name, self.bare = name, Path(folder, f"{name}.git")
        self.bare.mkdir(parents=True)
        git(self.bare, "init", "-q", "--bare", "-b", "main")
        self.items, self.statuses, self.tokens = [], {}, {TOKEN}
        self.protected, self.private, self.files, self.releases = False, True, {}, []
        self.before_merge = lambda item: None  # Called when the API is asked to merge.
        self._lock = threading.RLock()
        super().__init__(tls)

    @property
    def writes(self):
        return [r for r in self.requests if r.method != "GET" and not r.path.endswith(("upload-pack", "access_tokens"))]

    def answer(self, request):
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = base64.b64decode(token).decode().partition(":")[2] if scheme == "Basic" else token
        if not self.accepts(token, request):
            return 401, {"message": "Bad credentials"}, {"WWW-Authenticate": 'Basic realm="git"'}
        if ".git/" in request.path:
            return self._git(request)
        with self._lock:
            for method, pattern, handler in self.routes():
                if request.method == method and (match := re.fullmatch(pattern, request.path)):
                    return handler(request, *map(unquote, match.groups("")))
        return 404, {"message": "Not Found"}

    def accepts(self, token, request):
        return token in self.tokens or not (self.private or request.method != "GET")

    def _git(self, request):
        env = {
            "GIT_PROJECT_ROOT": str(self.bare.parents[self.name.count("/")]),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "bot",
        }
        env |= {"REQUEST_METHOD": request.method, "PATH_INFO": request.path, "QUERY_STRING": urlencode(request.query)}
        env |= {"CONTENT_TYPE": request.headers.get("content-type", ""), "PATH": os.environ["PATH"]}
        env["HTTP_CONTENT_ENCODING"] = request.headers.get("content-encoding", "")
        output = subprocess.run(["git", "http-backend"], input=request.body, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200")[:3]), body, headers

    def pulls(self):
        heads = dict(
            map(
                str.split,
                git(self.bare, "for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads").splitlines(),
            )
        )
        for item in self.items:
            if item.branch and item.state == "open":
                item.head, item.state = heads.get(item.branch, item.head), "open" if item.branch in heads else "closed"
        return [item for item in self.items if item.branch]

    def add(self, **fields):
        self.items.append(item := Item(len(self.items) + 1, **fields))
        self.pulls()
        return item

    def item(self, number):
        self.pulls()
        return self.items[int(number) - 1]

    def is_taken(self, branch):
        return any(item.branch == branch and item.state == "open" for item in self.pulls())

    def merge(self, item, fast_forward=False):
        """By default a squash, after which the branch's commits are not in the base."""
        tree = run("git", "merge-tree", "--write-tree", item.base, item.head, cwd=self.bare, check=False)
        if tree.returncode:
            return False
        item.commits = git(self.bare, "rev-list", f"{item.base}..{item.head}").split()
        if not fast_forward:
            item.merge_commit = git(self.bare, "commit-tree", tree.stdout.strip(), "-p", item.base, "-m", item.title)
        git(self.bare, "update-ref", f"refs/heads/{item.base}", item.merge_commit or item.head)
        item.state, item.ended = "merged", datetime.now(UTC).isoformat()
        return True

    @property
    def default_branch(self):
        return (self.bare / "HEAD").read_text().strip().removeprefix("ref: refs/heads/")

    def rename_branch(self, old, new):
        """Both forges move the open pull requests along."""
        git(self.bare, "branch", "-m", old, new)
        for item in self.pulls():
            if (item.base, item.state) == (old, "open"):
                item.base = new

    def page(self, request, items, key=None):
        number = int(request.query.get("page", 1))
        link = f'<{self.url}{request.path}?{urlencode({**request.query, "page": number + 1})}>; rel="next"'
        listed = items[(number - 1) * PAGE : number * PAGE]
        return 200, {key: listed} if key else listed, {"Link": link} if len(items) > number * PAGE else {}

    def names_in(self, folder):
        prefix = f"{folder}/".lstrip("/")
        return [
            {"name": name}
            for name in sorted({path[len(prefix) :].split("/")[0] for path in self.files if path.startswith(prefix)})
        ]


class GitHub(Double):
    """With GITHUB_OPENAPI naming GitHub's OpenAPI description, each request body is checked against it."""

    login, public_key, token_seconds = "bot", None, 3600

    def accepts(self, token, request):
        if self.public_key and re.search(r"/app$|/app/|/installation$", request.path):
            import jwt

            return str(jwt.decode(token, self.public_key, ["RS256"])["iss"]) == "7"
        return super().accepts(token, request)

    def answer(self, request):
        fault = request.body and "/api/" in request.path and _against_openapi(request)
        return (422, {"message": fault}) if fault else super().answer(request)

    def routes(self):
        repo = f"/api/v3/repos/{self.name}"
        return (
            (
                "GET",
                "/api/v3/user",
                lambda _: (
                    (200, {"login": self.login})
                    if self.login == "bot"
                    else (403, {"message": "Resource not accessible by integration"})
                ),
            ),
            ("GET", "/api/v3/app", lambda _: (200, {"slug": self.login.removesuffix("[bot]")})),
            ("GET", "/api/v3/app/installations", lambda _: (200, [{"id": 1}])),
            ("GET", f"{repo}/installation", lambda _: (200, {"id": 1})),
            ("POST", "/api/v3/app/installations/1/access_tokens", self._new_token),
            ("GET", "/api/v3/installation/repositories", lambda _: (200, {"repositories": [self._about()]})),
            ("GET", "/api/v3/orgs/acme/repos", lambda _: (200, [self._about()])),
            ("GET", repo, lambda _: (200, self._about())),
            (
                "GET",
                f"{repo}/pulls",
                lambda r: self.page(
                    r,
                    [self._shown(each) for each in self.pulls() if r.query.get("state", "open") in ("all", each.state)],
                ),
            ),
            ("POST", f"{repo}/pulls", self._create),
            (
                "GET",
                rf"{repo}/pulls/(\d+)",
                lambda _, n: (
                    200,
                    self._shown(self.item(n)) | {"mergeable_state": "blocked" if self.protected else "clean"},
                ),
            ),
            ("PATCH", rf"{repo}/(?:pulls|issues)/(\d+)", self._change),
            ("PUT", rf"{repo}/pulls/(\d+)/merge", self._merge),
            ("POST", rf"{repo}/pulls/(\d+)/requested_reviewers", self._review),
            ("GET", rf"{repo}/pulls/(\d+)/reviews", self._reviews),
            (
                "GET",
                rf"{repo}/pulls/(\d+)/commits",
                lambda r, n: self.page(r, [{"sha": each} for each in self.item(n).commits]),
            ),
            (
                "DELETE",
                rf"{repo}/issues/(\d+)/labels/(.+)",
                lambda _, n, name: (200, self.item(n).labels.remove(name) or []),
            ),
            (
                "GET",
                rf"{repo}/issues/(\d+)/comments",
                lambda r, n: self.page(
                    r, [{"body": text, "user": {"login": self.login}} for text in self.item(n).comments]
                ),
            ),
            (
                "POST",
                rf"{repo}/issues/(\d+)/comments",
                lambda r, n: (201, self.item(n).comments.append(r.json["body"]) or {}),
            ),
            (
                "POST",
                rf"{repo}/issues/(\d+)/labels",
                lambda r, n: (200, self.item(n).labels.extend(r.json["labels"]) or []),
            ),
            ("GET", f"{repo}/issues", lambda r: self.page(r, [self._shown(each) for each in self.items])),
            ("POST", f"{repo}/issues", lambda r: (201, self._shown(self.add(**r.json, author=self.login)))),
            ("GET", rf"{repo}/commits/(\w+)/status", lambda _, sha: (200, {"state": "pending", "statuses": []})),
            (
                "GET",
                rf"{repo}/commits/(\w+)/check-runs",
                lambda r, sha: self.page(
                    r, [{"name": "ci", "conclusion": each} for each in self.statuses.get(sha, ())], "check_runs"
                ),
            ),
            ("GET", f"{repo}/contents/?(.*)", self._contents),
            ("GET", f"{repo}/releases", lambda r: self.page(r, self.releases)),
            (
                "GET",
                f"{repo}/releases/tags/(.+)",
                lambda _, tag: next(((200, each) for each in self.releases if each["tag_name"] == tag), (404, {})),
            ),
        )

    def _new_token(self, _):
        self.tokens.add(token := f"ghs_7_installation{len(self.tokens)}")
        return 201, {
            "token": token,
            "expires_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + self.token_seconds)),
        }

    def _about(self):
        return {
            "full_name": self.name,
            "clone_url": f"{self.url}/{self.name}.git",
            "default_branch": self.default_branch,
            "private": self.private,
        }

    def _shown(self, item):
        shown = {
            "number": item.number,
            "title": item.title,
            "body": item.body,
            "user": {"login": item.author},
            "draft": item.draft,
        }
        shown |= {
            "state": "open" if item.state == "open" else "closed",
            "html_url": f"{self.url}/{self.name}/pull/{item.number}",
        }
        shown |= {"created_at": item.created, "merged_at": item.ended if item.state == "merged" else None}
        shown |= {"closed_at": item.ended, "merge_commit_sha": item.merge_commit or item.head}
        shown |= {"labels": [{"name": name} for name in item.labels], "base": {"ref": item.base}}
        head = {"ref": item.branch, "label": f"acme:{item.branch}", "sha": item.head, "repo": self._about()}
        return shown | ({"head": head, "pull_request": {"url": shown["html_url"]}} if item.branch else {})

    def _create(self, request):
        fields = request.json
        if self.is_taken(fields["head"]):
            return _invalid(f"A pull request already exists for acme:{fields['head']}.")
        if len(fields["body"]) > 65_536 or len(fields["title"]) > 256:
            return _invalid("body is too long")
        return 201, self._shown(self.add(branch=fields.pop("head"), author=self.login, **fields))

    def _change(self, request, number):
        if len(request.json.get("body", "")) > 65_536:
            return _invalid("body is too long")
        vars(item := self.item(number)).update(request.json)
        return 200, self._shown(item)

    def _merge(self, request, number):
        if request.json["sha"] != (item := self.item(number)).head:
            return 409, {"message": "Head branch was modified."}
        self.before_merge(item)
        return (200, {"merged": True}) if self.merge(item) else (405, {"message": "Pull Request is not mergeable"})

    def _review(self, request, number):
        names = request.json.get("reviewers", []) + [f"acme/{team}" for team in request.json.get("team_reviewers", [])]
        if not set(names) <= {"tester", "acme/owners"}:
            return _invalid("Reviews may only be requested from collaborators.")
        self.item(number).reviewers += names
        return 201, {}

    def _reviews(self, request, number):
        reviews = enumerate(self.item(number).reviews, 1)
        return self.page(request, [{"id": i, "user": {"login": user}, "state": state} for i, (user, state) in reviews])

    def _contents(self, _, path):
        if path in self.files:
            return 200, {"content": base64.encodebytes(self.files[path].encode()).decode()}
        return (200, names) if (names := self.names_in(path)) else (404, {})


def _invalid(message):
    return 422, {"message": "Validation Failed", "errors": [{"message": message}]}


def _against_openapi(request):
    if not os.environ.get("GITHUB_OPENAPI"):
        return None
    import jsonschema

    description = json.loads(Path(os.environ["GITHUB_OPENAPI"]).read_text())
    for path, methods in description["paths"].items():
        if re.fullmatch("/api/v3" + re.sub(r"\{\w+\}", "[^/]+", path), request.path):
            schema = methods[request.method.lower()]["requestBody"]["content"]["application/json"]["schema"]
            errors = jsonschema.Draft4Validator(
                {**schema, "components": description.get("components", {})}
            ).iter_errors(request.json)
            unknown = request.json.keys() - schema.get("properties", request.json).keys()
            return "; ".join([*(error.message for error in errors), *unknown])
    return None


class GitLab(Double):
    USERS = ("bot", "tester")

    def routes(self):
        project = f"/api/v4/projects/{self.name.replace('/', '%2F')}"
        request = rf"{project}/merge_requests/(\d+)"
        return (
            ("GET", "/api/v4/user", lambda _: (200, {"username": "bot"})),
            (
                "GET",
                "/api/v4/users",
                lambda r: (200, [{"id": i} for i, name in enumerate(self.USERS) if name == r.query["username"]]),
            ),
            ("GET", "/api/v4/groups/acme%2Fowners/members", lambda _: (200, [{"id": 1}])),
            (
                "GET",
                "/api/v4/groups/acme/projects",
                lambda r: (200, [self._about()] * (r.query["include_subgroups"] == "true")),
            ),
            ("GET", project, lambda _: (200, self._about())),
            ("GET", f"{project}/merge_requests", lambda r: self.page(r, [self._shown(each) for each in self.pulls()])),
            ("POST", f"{project}/merge_requests", self._create),
            ("GET", request, lambda _, n: (200, self._shown(self.item(n)))),
            ("PUT", rf"{project}/(?:merge_requests|issues)/(\d+)", self._change),
            ("PUT", f"{request}/merge", self._merge),
            ("GET", f"{request}/reviewers", self._reviewers),
            ("GET", f"{request}/commits", lambda r, n: self.page(r, [{"id": each} for each in self.item(n).commits])),
            (
                "GET",
                f"{request}/notes",
                lambda r, n: self.page(
                    r, [{"body": text, "author": {"username": "bot"}} for text in self.item(n).comments]
                ),
            ),
            ("POST", f"{request}/notes", lambda r, n: (201, self.item(n).comments.append(r.json["body"]) or {})),
            (
                "GET",
                f"{project}/issues",
                lambda r: self.page(r, [self._shown(each) for each in self.items if not each.branch]),
            ),
            (
                "POST",
                f"{project}/issues",
                lambda r: (201, self._shown(self.add(title=r.json["title"], body=r.json["description"]))),
            ),
            (
                "GET",
                rf"{project}/repository/commits/(\w+)/statuses",
                lambda r, sha: self.page(
                    r,
                    [
                        {"name": "ci", "status": each.replace("failure", "failed")}
                        for each in self.statuses.get(sha, ())
                    ],
                ),
            ),
            ("GET", f"{project}/repository/tree", lambda r: self.page(r, self.names_in(r.query.get("path", "")))),
            ("GET", f"{project}/repository/files/([^/]+)/raw", lambda _, path: (200, self.files[path].encode())),
            (
                "GET",
                f"{project}/releases",
                lambda r: self.page(
                    r, [{"tag_name": each["tag_name"], "description": each["body"]} for each in self.releases]
                ),
            ),
        )

    def _about(self):
        about = {
            "path_with_namespace": self.name,
            "http_url_to_repo": f"{self.url}/{self.name}.git",
            "default_branch": self.default_branch,
        }
        return about | {"visibility": "private" if self.private else "public"}

    def _shown(self, item):
        shown = {"iid": item.number, "title": item.title, "description": item.body, "author": {"username": item.author}}
        shown |= {
            "state": item.state.replace("open", "opened"),
            "web_url": f"{self.url}/{self.name}/-/merge_requests/{item.number}",
        }
        shown |= {
            "source_branch": item.branch,
            "target_branch": item.base,
            "sha": item.head,
            "created_at": item.created,
            "merged_at": item.ended if item.state == "merged" else None,
            "squash_commit_sha": item.merge_commit,
            "detailed_merge_status": "not_approved" if self.protected else "mergeable",
        }
        shown |= {
            "source_project_id": 1,
            "target_project_id": 1,
            "labels": item.labels,
            "draft": item.title.startswith("Draft:"),
        }
        return shown | {"reviewers": [{"id": self.USERS.index(name)} for name in item.reviewers]}

    def _create(self, request):
        fields = request.json
        if self.is_taken(fields["source_branch"]):
            return 409, {"message": ["Another open merge request already exists for this source branch"]}
        item = self.add(
            title=fields["title"],
            body=fields["description"],
            branch=fields["source_branch"],
            base=fields["target_branch"],
        )
        item.state = "closed" if re.search(r"^/close", item.body, re.M) else "open"  # A quick action.
        item.draft = item.title.startswith("Draft:")
        return 201, self._shown(item)

    def _change(self, request, number):
        item, fields = self.item(number), request.json
        item.title, item.body = fields.get("title", item.title), fields.get("description", item.body)
        item.base = fields.get("target_branch", item.base)
        item.state, item.draft = (
            "closed" if fields.get("state_event") == "close" else item.state,
            item.title.startswith("Draft:"),
        )
        removed, added = (fields.get(f"{verb}_labels", "").split(",") for verb in ("remove", "add"))
        item.labels = [name for name in (*item.labels, *added) if name and name not in removed]
        for key in ("reviewer", "assignee"):
            if f"{key}_ids" in fields:
                setattr(item, f"{key}s", [self.USERS[number] for number in fields[f"{key}_ids"]])
        return 200, self._shown(item)

    def _merge(self, request, number):
        if request.json["sha"] != (item := self.item(number)).head:
            return 409, {"message": "SHA does not match HEAD of source branch"}
        return (
            (200, self._shown(item))
            if not self.protected and self.merge(item)
            else (405, {"message": "405 Method Not Allowed"})
        )

    def _reviewers(self, request, number):
        """As on the free tier, where a request for changes does not block the merge."""
        words = {"CHANGES_REQUESTED": "requested_changes", "APPROVED": "approved"}
        states = {user: words[state] for user, state in self.item(number).reviews if state in words}
        return self.page(request, [{"user": {"username": user}, "state": state} for user, state in states.items()])
