"""GitHub and GitHub Enterprise."""

from __future__ import annotations

import base64
import logging
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any
from urllib.parse import quote

from updatebot.forges import hub
from updatebot.forges.access import git_settings
from updatebot.forges.api import Api, TokenFor
from updatebot.forges.errors import ForgeError, RateLimited
from updatebot.forges.github_advice import GitHubAdvisor
from updatebot.forges.github_api import PAGE, GitHubApi
from updatebot.forges.github_merging import GitHubMerging
from updatebot.forges.github_rules import BranchRules, rules_for, rulesets_for
from updatebot.forges.github_sign_in import BOT_SUFFIX, AppInstallation, GitHubApp, GitHubToken
from updatebot.forges.protocol import (
    Account,
    CommitStatus,
    ForgeClient,
    Issue,
    NotYet,
    PullRequest,
    RepositoryInfo,
    Setup,
    UnsignedCommit,
)
from updatebot.forges.rate_limits import RateLimitBudget
from updatebot.forges.upstream import Upstream
from updatebot.model.advice import Advice, Duties
from updatebot.net.http import Http
from updatebot.stored.branch_names import BRANCH_PREFIX
from updatebot.support.errors import ConfigError, FetchError
from updatebot.support.shared import Shared

log = logging.getLogger(__name__)

_HOSTED = r"github\.com|[\w-]+\.ghe\.com"
_ISSUES = """
query($owner: String!, $name: String!, $filter: IssueFilters, $after: String) {
  repository(owner: $owner, name: $name) {
    issues(first: 100, after: $after, filterBy: $filter) {
      nodes { number state body author { __typename login } }
      pageInfo { hasNextPage endCursor }
    }
  }
}"""


class GitHubClient(ForgeClient):
    public_url = "https://github.com"
    takes_app = True

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._identity = GitHubApp(setup) if setup.account.app_id else GitHubToken(setup)

    @classmethod
    def web_url(cls, given: str | None) -> str:
        return re.sub(rf"://api\.({_HOSTED})$", r"://\1", super().web_url(given))

    @staticmethod
    def api_url(web_url: str) -> str:
        is_hosted = re.fullmatch(f"https://({_HOSTED})", web_url)
        return web_url.replace("://", "://api.") if is_hosted else f"{web_url}/api/v3"

    @staticmethod
    def upstream(api: Api, web_url: str, path: str) -> Upstream:
        return hub.HubUpstream(api, web_url, path, file_view="blob", page=PAGE)

    @classmethod
    def reading_tokens(cls, account: Account, http: Http, shared: Shared) -> TokenFor:
        if not account.app_id:
            return super().reading_tokens(account, http, shared)
        no_waiting = RateLimitBudget(0, threading.Event(), Shared(), account.api_url)
        try:
            return partial(_reading_token, GitHubApp(Setup(account, http, no_waiting, None, shared)))
        except ConfigError:  # Its key is not at hand.
            return super().reading_tokens(account, http, shared)

    def repository(self, name: str) -> GitHubRepository:
        if isinstance(self._identity, GitHubToken):
            return GitHubRepository(self._setup, self._identity.api(), name, self._username)
        installation = self._identity.installation_on(name)
        api = self._identity.api(installation)
        return GitHubRepository(self._setup, api, name, self._username, installation.permissions)

    def search(self, owner: str | None) -> Iterable[RepositoryInfo]:
        if isinstance(self._identity, GitHubApp):
            app = self._identity
            wanted = (each for each in app.installations() if not owner or each.owner.lower() == owner.lower())
            return [info for each in wanted for info in self._reached_by(app, each)]
        api = self._identity.api()
        if self._username().endswith(BOT_SUFFIX):  # An installation has no `/user/repos`.
            return self._installed_on(api)
        return hub.search(self._setup, api, owner, self._username, PAGE)

    def _reached_by(self, app: GitHubApp, installation: AppInstallation) -> list[RepositoryInfo]:
        """One owner who shuts the App out must not cost the others their updates."""
        cause = "it is suspended"
        if not installation.is_suspended:
            try:
                return self._installed_on(app.api(installation))
            except ForgeError as error:
                if error.status not in (403, 404):
                    raise
                cause = error.said
        log.warning("Leaving out the App's installation on %s: %s", installation.owner, cause)
        return []

    def _installed_on(self, api: Api) -> list[RepositoryInfo]:
        listed = api.pages(f"/installation/repositories?{PAGE}", key="repositories")
        return [hub.info(self._setup, item) for item in listed]

    def _username(self) -> str:
        return self._setup.account.username or self._identity.username()


def _reading_token(app: GitHubApp, path: str) -> str:
    """In an outage we do not go on without one, as a private repository would then seem to have no notes."""
    owner, _, _ = path.removeprefix("/repos/").partition("/")
    try:
        return app.reading_token(owner)
    except (ForgeError, RateLimited) as error:
        if isinstance(error, ForgeError) and 400 <= error.status < 500:
            return ""
        raise FetchError(f"the App cannot sign in: {error}", transient=True) from None


class GitHubRepository(hub.HubRepository):
    body_limit = 60_000
    _page = PAGE
    _api: GitHubApi

    def __init__(
        self,
        setup: Setup,
        api: GitHubApi,
        name: str,
        username: Callable[[], str],
        permissions: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(setup, api, name, username)
        self._permissions = permissions
        self._rules = cache(lambda branch: rules_for(api, self._repository["full_name"], branch))

    @cached_property
    def _our_rules(self) -> BranchRules:
        """For our branches, which need not exist."""
        return BranchRules(rulesets_for(self._api, self._repository["full_name"], f"{BRANCH_PREFIX}chart"), {})

    @cached_property
    def _merging(self) -> GitHubMerging:
        return GitHubMerging(self._api, self._repository, self._rules, self._is_us)

    def git_settings(self) -> Mapping[str, str]:
        return git_settings(self._setup, "x-access-token", self._api.token())

    def advice(self, duties: Duties) -> Iterable[Advice]:
        return GitHubAdvisor(
            api=self._api,
            repository=self._repository,
            username=self._username(),
            permissions=self._permissions,
            base_rules=self._rules(duties.base),
            our_rules=self._our_rules,
            duties=duties,
        ).advice()

    def open(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> PullRequest | None:
        fields = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        try:
            return self._pull_request(self._api.call("POST", f"{self._path}/pulls", fields))
        except ForgeError as error:
            if error.status == 422 and "already exists" in error.said:
                return None
            raise

    def label(self, request: PullRequest, add: Sequence[str], remove: Sequence[str]) -> None:
        """GitHub creates missing labels by itself. The list is never set whole, as a person may just have added one."""
        path = f"{self._path}/issues/{request.number}/labels"
        for name in remove:
            self._api.call("DELETE", f"{path}/{quote(name, safe='')}")
        if add:
            self._api.call("POST", path, {"labels": list(add)})

    def checks(self, request: PullRequest) -> Iterable[CommitStatus]:
        return self._merging.checks(request, self._statuses)

    def refusal(self, request: PullRequest) -> str | NotYet | None:
        return self._merging.refusal(request)

    def merge(self, request: PullRequest) -> str | NotYet | None:
        return self._merging.merge(request)

    def update_branch(self, request: PullRequest) -> str | None:
        return self._merging.update_branch(request)

    def leave_queue(self, request: PullRequest) -> None:
        self._merging.leave_queue(request)

    def issues(self) -> Iterable[Issue]:
        """By GraphQL, as REST would list all our pull requests among them."""
        if not self.info().has_issues:
            return []
        found = list(self._own_issues({"createdBy": self._username()}))
        is_enterprise = self._setup.account.web_url != GitHubClient.public_url
        if not found and is_enterprise and self._username().endswith(BOT_SUFFIX):
            return list(self._own_issues({}))  # On some Enterprise Cloud hosts, that filter matches no bot.
        return found

    def _own_issues(self, among: Mapping[str, str]) -> Iterator[Issue]:
        owner, _, name = self._repository["full_name"].partition("/")
        cursors: list[str | None] = [None]
        while True:
            page = self._api.query(_ISSUES, owner=owner, name=name, filter=among, after=cursors[-1])["repository"]
            for item in filter(None, page["issues"]["nodes"]):
                if self._is_us(item["author"]):
                    yield Issue(item["number"], item["body"], is_open=item["state"] == "OPEN")
            place = page["issues"]["pageInfo"]
            if not place["hasNextPage"]:
                return
            if place["endCursor"] in cursors:
                raise ForgeError("the forge's pages of issues do not end")
            cursors.append(place["endCursor"])

    def _is_us(self, actor: Any) -> bool:
        """GraphQL spells a bot's name without its suffix, and a person may have that name."""
        if not actor:
            return False
        login = str(actor["login"])
        if actor["__typename"] == "Bot":
            login = login.removesuffix(BOT_SUFFIX) + BOT_SUFFIX
        return login.lower() == self._username().lower()

    def signs_commits(self, base: str) -> bool:
        """GitHub signs only for a bot. Each commit costs two paced writes, so it is done only where a rule asks."""
        if not self._username().endswith(BOT_SUFFIX):
            return False
        return self._rules(base).need_signatures or self._our_rules.need_signatures

    def signed_commit(self, commit: UnsignedCommit) -> str:
        """It must name no author, committer or signature."""
        entries = [
            {"path": file.path, "mode": file.mode, "type": "blob", **self._blob(file.content)} for file in commit.files
        ]
        tree = self._api.call("POST", f"{self._path}/git/trees", {"base_tree": commit.parent_tree, "tree": entries})
        fields = {"message": commit.message, "tree": tree["sha"], "parents": [commit.parent]}
        made = self._api.call("POST", f"{self._path}/git/commits", fields)
        if not (made.get("verification") or {}).get("verified"):
            log.warning("GitHub has not signed %s; have its administrator turn on web commit signing", made["sha"])
        return str(made["sha"])

    def _blob(self, content: bytes) -> dict[str, str]:
        """Text can go within the tree, which saves a write."""
        try:
            return {"content": content.decode()}
        except UnicodeDecodeError:
            fields = {"content": base64.b64encode(content).decode(), "encoding": "base64"}
            return {"sha": self._api.call("POST", f"{self._path}/git/blobs", fields)["sha"]}
