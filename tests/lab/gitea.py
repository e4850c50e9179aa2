"""A real Gitea on loopback."""

import contextlib
import uuid

import httpx

from examples.gitea import started
from tests.lab.tools import eventually

# The bot has what docs/configuration.md asks for, and may pull charts.
SCOPES = {"bot": "write:repository,write:issue,read:user,read:organization,read:package", "tester": "all"}


class Gitea:
    """`bot` and `tester` are clients for two users, who both own the organisation `acme`."""

    def __init__(self, folder, port, tokens, admin):
        self._admin = admin
        self.folder = folder
        self.tokens = tokens
        self.host = f"127.0.0.1:{port}"
        self.url = f"http://{self.host}"
        self.bot = self._client(tokens["bot"])
        self.tester = self._client(tokens["tester"])

    def _client(self, token):
        headers = {"Authorization": f"token {token}"}
        return httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=120, trust_env=False)

    def token(self, scopes):
        """Another one of the bot's."""
        return self._admin(
            f"admin user generate-access-token -u bot -t {uuid.uuid4()} --scopes {scopes} --raw"
        ).split()[-1]

    def is_up(self):
        try:
            return self.tester.get("/version").is_success
        except httpx.TransportError:
            return False

    def create(self, name, owner="acme", **settings):
        path = "/user/repos" if owner == "tester" else f"/orgs/{owner}/repos"
        self.tester.post(path, json={"name": name, "default_branch": "main", **settings}).raise_for_status()
        return f"http://tester:{self.tokens['tester']}@{self.host}/{owner}/{name}.git"

    def organisation(self, name, **settings):
        self.tester.post("/orgs", json={"username": name, **settings}).raise_for_status()
        owners = self.tester.get(f"/orgs/{name}/teams").json()[0]["id"]
        self.tester.put(f"/teams/{owners}/members/bot").raise_for_status()


@contextlib.contextmanager
def running(program, port):
    with started(program, port) as (folder, admin):
        tokens = {}
        for login, scopes in SCOPES.items():
            account = f"--username {login} --email {login}@example.invalid"
            admin(f"admin user create {account} --random-password --must-change-password=false")
            tokens[login] = admin(f"admin user generate-access-token -u {login} --scopes {scopes} --raw").split()[-1]
        gitea = Gitea(folder, port, tokens, admin)
        eventually(gitea.is_up, seconds=120)
        gitea.organisation("acme")
        yield gitea
