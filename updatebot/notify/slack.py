"""Send one message, by webhook or with a bot token."""

from __future__ import annotations

import time
from http.client import HTTPException
from typing import Any

from updatebot import limits
from updatebot.config.operator import Config
from updatebot.errors import ConfigError
from updatebot.net.http import retry_after, tls_context
from updatebot.outside import one_line

_ATTEMPTS = 3


class Refused(Exception):
    pass


def send(config: Config, channel_name: str, payload: dict[str, Any]) -> None:
    for attempt in range(1, _ATTEMPTS + 1):
        status, headers, cause = _post(config, channel_name, payload)
        if not cause:
            return
        # The SDK's own handler would sleep for as long as it is told.
        wait = retry_after({key.lower(): str(value) for key, value in headers.items()}) or 1
        if status != 429 or attempt == _ATTEMPTS or wait > limits.RETRY_WAIT_SECONDS:
            raise Refused(one_line(cause)[:200])
        time.sleep(wait)


def _post(config: Config, channel_name: str, payload: dict[str, Any]) -> tuple[int, dict[str, Any], str]:
    """Return the status, the headers, and the cause if it failed."""
    from slack_sdk import WebClient, WebhookClient
    from slack_sdk.errors import SlackApiError, SlackClientError

    slack = config.slack
    assert slack
    channel = slack.channels.get(channel_name, slack)
    options: dict[str, Any] = {"ssl": tls_context(config.ca_files), "timeout": 20, "retry_handlers": []}
    try:
        if url := channel.webhook_url():
            response = WebhookClient(url, **options).send(**payload, unfurl_links=False)
            return (
                response.status_code,
                response.headers,
                "" if response.status_code == 200 else f"{response.status_code} {response.body}",
            )
        client = WebClient(channel.token() or slack.token(), base_url=slack.api_url.rstrip("/") + "/", **options)
        client.chat_postMessage(channel=str(channel.channel), unfurl_links=False, **payload)
    except SlackApiError as error:
        answer = error.response
        return getattr(answer, "status_code", 0), getattr(answer, "headers", {}), str(answer.get("error") or "no JSON")
    except (SlackClientError, OSError, HTTPException, ValueError, ConfigError) as error:
        return 0, {}, str(error) or type(error).__name__
    return 200, {}, ""
