"""Sign in to GitHub with a token or as an App. PyGithub does that, renews tokens and paces writes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import github
import jwt
import requests
from urllib3.util import Retry

from updatebot import __version__
from updatebot.forges.api import AccountApi, Answer, Api
from updatebot.forges.errors import ForgeError
from updatebot.forges.protocol import Setup
from updatebot.support.redaction import secret

# PyGithub's own policy repeats a POST, and sleeps through a rate limit however long that is.
_RETRY = Retry(
    total=2,
    status_forcelist=(500, 502, 503, 504),
    allowed_methods=("GET",),
    backoff_factor=0.5,
    raise_on_status=False,
    respect_retry_after_header=False,
)


class SignIn:
    """One identity: a token, an App, or one installation of an App."""

    def __init__(self, setup: Setup, auth: github.Auth.Auth) -> None:
        self._setup = setup
        self._auth = auth

    @classmethod
    def with_token(cls, setup: Setup) -> SignIn:
        return cls(setup, github.Auth.Token(setup.account.token()))

    @classmethod
    def as_app(cls, setup: Setup, app_id: int) -> SignIn:
        return cls(setup, github.Auth.AppAuth(app_id, setup.account.private_key()))

    def installation(self, number: int) -> SignIn:
        assert isinstance(self._auth, github.Auth.AppAuth)
        return SignIn(self._setup, self._auth.get_installation_auth(number))

    def token(self) -> str:
        with _explained():
            return self._auth.token

    def api(self) -> Api:
        """A client of its own for each use, as PyGithub's cannot be shared between threads."""
        account = self._setup.account
        requester = github.Github(
            auth=self._auth,
            base_url=account.api_url,
            user_agent=f"updatebot/{__version__}",
            timeout=30,
            retry=_RETRY,
            verify=self._setup.ca_bundle or True,
            seconds_between_requests=None,
            seconds_between_writes=1.0 if "://api." in account.api_url else None,  # Hosted GitHub limits bursts.
        ).requester

        def send(method: str, path: str, body: Any) -> Answer:
            with _explained():
                secret(self._auth.token)  # It may have been renewed, and must be kept out of the logs.
                status, headers, text = requester.requestJson(method, path, input=body)
            links = requests.utils.parse_header_links(headers.get("link", ""))
            next_page = next((link["url"] for link in links if link.get("rel") == "next"), None)
            return Answer(status, headers, text, next_page)

        return AccountApi(send, self._setup.budget)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (jwt.PyJWTError, ValueError):
        raise ForgeError("the GitHub token or the App's private key is malformed; check the secret") from None
    except (github.GithubException, requests.RequestException, AssertionError, RuntimeError) as error:
        raise ForgeError(f"GitHub: {error}") from None
