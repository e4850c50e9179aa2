"""Reach a forge with the operator's token, by its API and by git."""

from __future__ import annotations

from typing import Any

from updatebot.forges.api import AccountApi, Answer, Api, answer_of
from updatebot.forges.errors import ForgeError
from updatebot.forges.protocol import Setup
from updatebot.net import guard
from updatebot.net.auth import ScopedHeaders
from updatebot.support.errors import FetchError
from updatebot.support.redaction import basic_auth


def bearer_api(setup: Setup) -> Api:
    root = setup.account.api_url

    def send(method: str, path: str, body: Any) -> Answer:
        auth = ScopedHeaders(root, {"Authorization": f"Bearer {setup.account.token()}"})
        try:
            response = setup.http.request(method, root + path, auth=auth, json_body=body)
        except FetchError as error:
            raise ForgeError(str(error)) from None
        return answer_of(response)

    return AccountApi(send, setup.budget)


def git_settings(setup: Setup, username: str, token: str) -> dict[str, str]:
    settings = {
        f"http.{setup.account.web_url}/.extraHeader": f"Authorization: {basic_auth(username, token)}",
        "http.followRedirects": "false",  # git would send that header along.
        "credential.helper": "",
    }
    if setup.ca_bundle:
        settings["GIT_SSL_CAINFO"] = setup.ca_bundle
    return settings


def clone_url(setup: Setup, name: str, reported: str) -> str:
    """Behind a proxy a forge may report an address that we cannot reach, and to which our token must not go."""
    elsewhere = reported.startswith("http") and not guard.covers(setup.account.web_url, reported)
    return f"{setup.account.web_url}/{name}.git" if elsewhere else reported
