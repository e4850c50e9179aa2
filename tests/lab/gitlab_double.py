"""A double for GitLab's API."""

import re

from tests.lab.forge_double import Double


class GitLab(Double):
    USERS = ("bot", "tester")  # A user's id is the position here.
    REQUEST_REF = "refs/merge-requests/{}/head"

    def __init__(self, *arguments, **options):
        self.pipelines = []
        self.head_pipelines = {}  # By merge request.
        super().__init__(*arguments, **options)

    def routes(self):
        project = f"/api/v4/projects/{self.name.replace('/', '%2F')}"
        merge_request = rf"{project}/merge_requests/(\d+)"
        return (
            ("GET", "/api/v4/user", lambda _: (200, {"username": "bot"})),
            ("GET", "/api/v4/users", self._find_users),
            ("GET", "/api/v4/groups/acme%2Fowners/members", lambda _: (200, [{"id": 1}])),
            ("GET", "/api/v4/groups/acme/projects", self._list_projects),
            ("GET", project, lambda _: (200, self._project())),
            ("GET", f"{project}/merge_requests", self._list_merge_requests),
            ("POST", f"{project}/merge_requests", self._create),
            ("GET", merge_request, self._merge_request),
            ("PUT", rf"{project}/(?:merge_requests|issues)/(\d+)", self._change),
            ("PUT", f"{merge_request}/merge", self._merge),
            ("GET", f"{merge_request}/reviewers", self._reviewers),
            ("GET", f"{merge_request}/commits", self._commits),
            ("GET", f"{merge_request}/notes", self._comments),
            ("POST", f"{merge_request}/notes", self.add_comment),
            ("PUT", rf"{project}/merge_requests/\d+/notes/(\d+)", self.change_comment),
            ("DELETE", rf"{project}/merge_requests/\d+/notes/(\d+)", self.change_comment),
            ("POST", rf"{project}/statuses/(\w+)", self._add_status),
            ("GET", f"{project}/issues", self._list_issues),
            ("POST", f"{project}/issues", self._create_issue),
            ("GET", rf"{project}/repository/commits/(\w+)/statuses", self._statuses),
            ("GET", f"{project}/repository/tree", self._tree),
            ("GET", f"{project}/repository/files/([^/]+)/raw", lambda _, path: (200, self.files[path].encode())),
            ("GET", f"{project}/releases", self._releases),
        )

    def _find_users(self, request):
        return 200, [{"id": number} for number, name in enumerate(self.USERS) if name == request.query["username"]]

    def _list_projects(self, request):
        """The project is in a subgroup."""
        if request.query["include_subgroups"] != "true":
            return 200, []
        return 200, [self._project()]

    def _project(self):
        return {
            "path_with_namespace": self.name,
            "http_url_to_repo": f"{self.url}/{self.name}.git",
            "default_branch": self.default_branch,
            "visibility": "private" if self.private else "public",
        }

    def _shown(self, item):
        return {
            "iid": item.number,
            "title": item.title,
            "description": item.body,
            "author": {"username": item.author},
            "state": item.state.replace("open", "opened"),
            "web_url": f"{self.url}/{self.name}/-/merge_requests/{item.number}",
            "source_branch": item.branch,
            "target_branch": item.base,
            "sha": item.head,
            "created_at": item.created,
            "merged_at": item.ended if item.state == "merged" else None,
            "squash_commit_sha": item.merge_commit,
            "detailed_merge_status": "not_approved" if self.protected else "mergeable",
            "source_project_id": 2 if item.fork else 1,
            "target_project_id": 1,
            "labels": item.labels,
            "draft": item.title.startswith("Draft:"),
            "reviewers": [{"id": self.USERS.index(name)} for name in item.reviewers],
        }

    def _merge_request(self, _, number):
        """Only here does one have its pipeline."""
        if int(number) > len(self.items):
            return 404, {"message": "404 Not found"}
        return 200, self._shown(self.item(number)) | {"head_pipeline": self.head_pipelines.get(int(number))}

    def _list_merge_requests(self, request):
        return self.page(request, [self._shown(pull) for pull in self.pulls()])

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
        item = self.item(number)
        fields = request.json
        item.title = fields.get("title", item.title)
        item.body = fields.get("description", item.body)
        item.base = fields.get("target_branch", item.base)
        item.draft = item.title.startswith("Draft:")
        if fields.get("state_event") == "close":
            item.state = "closed"
        added = fields.get("add_labels", "").split(",")
        removed = fields.get("remove_labels", "").split(",")
        item.labels = [name for name in (*item.labels, *added) if name and name not in removed]
        if "reviewer_ids" in fields:
            item.reviewers = [self.USERS[user] for user in fields["reviewer_ids"]]
        if "assignee_ids" in fields:
            item.assignees = [self.USERS[user] for user in fields["assignee_ids"]]
        return 200, self._shown(item)

    def _merge(self, request, number):
        item = self.item(number)
        if request.json["sha"] != item.head:
            return 409, {"message": "SHA does not match HEAD of source branch"}
        if self.protected or not self.merge(item):
            return 405, {"message": "405 Method Not Allowed"}
        return 200, self._shown(item)

    def _reviewers(self, request, number):
        """As on the free tier, where a request for changes does not block the merge."""
        words = {"CHANGES_REQUESTED": "requested_changes", "APPROVED": "approved"}
        states = {user: words[state] for user, state in self.item(number).reviews if state in words}
        return self.page(request, [{"user": {"username": user}, "state": state} for user, state in states.items()])

    def _commits(self, request, number):
        return self.page(request, [{"id": sha} for sha in self.item(number).commits])

    def _comments(self, request, number):
        comments = [
            {"id": each.id, "body": each, "author": {"username": each.author}} for each in self.item(number).comments
        ]
        return self.page(request, comments[::-1])

    def _list_issues(self, request):
        return self.page(request, [self._shown(item) for item in self.items if not item.branch])

    def _create_issue(self, request):
        item = self.add(title=request.json["title"], body=request.json["description"])
        return 201, self._shown(item)

    def _statuses(self, request, sha):
        states = self.statuses.get(sha, ())
        jobs = [{"name": "ci", "status": state.replace("failure", "failed")} for state in states]
        jobs += {(each["pipeline_id"], each["name"]): each for each in self.posted.get(sha, ())}.values()
        filters = request.query.keys() & {"name", "ref", "pipeline_id"}
        return self.page(
            request, [job for job in jobs if all(str(job.get(key)) == request.query[key] for key in filters)]
        )

    def add_pipeline(self, sha, ref):
        self.pipelines.append({"id": len(self.pipelines) + 1, "sha": sha, "ref": ref, "project_id": 1})
        return self.pipelines[-1]

    def _add_status(self, request, sha):
        """It joins the newest pipeline that fits. Failing that it gets its own, which becomes that of its branch."""
        fields = request.json
        if fields["state"] not in ("pending", "running", "success", "failed", "canceled"):
            return 400, {"error": "state does not have a valid value"}
        wanted = {"sha": sha, "ref": fields.get("ref"), "id": fields.get("pipeline_id")}
        fitting = [each for each in self.pipelines if all(value in (None, each[key]) for key, value in wanted.items())]
        pipeline = fitting[-1] if fitting else self.add_pipeline(sha, fields["ref"])
        posted = self.posted.setdefault(sha, [])
        earlier = [each["status"] for each in posted if each["pipeline_id"] == pipeline["id"]]
        if earlier[-1:] == ["pending"] == [fields["state"]]:
            return 400, {"message": "Cannot transition status via :enqueue from :pending"}
        posted.append({**fields, "id": next(self._ids), "status": fields["state"], "pipeline_id": pipeline["id"]})
        for item in self.pulls():
            if item.branch == pipeline["ref"] and not item.fork:
                self.head_pipelines[item.number] = pipeline
        return 201, posted[-1]

    def review_statuses(self, item):
        return [
            (each["status"].replace("failed", "failure"), each["description"])
            for each in self.posted.get(item.head, ())
        ]

    def _tree(self, request):
        return self.page(request, self.names_in(request.query.get("path", "")))

    def _releases(self, request):
        releases = [{"tag_name": release["tag_name"], "description": release["body"]} for release in self.releases]
        return self.page(request, releases)
