"""Logs go to standard error, as text or JSON, and never with a credential."""

from __future__ import annotations

import json
import logging
from datetime import UTC, datetime

from updatebot.support.untrusted import printable


class _Formatter(logging.Formatter):
    def __init__(self, style: str) -> None:
        super().__init__()
        self._output = style

    def format(self, record: logging.LogRecord) -> str:
        message, level = printable(super().format(record)), record.levelname.lower()
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds")
        if self._output == "json":
            return json.dumps({"time": time, "level": level, "message": message})
        return f"{time} {level}: {message}" if self._output == "text" else f"{level}: {message}"


def start_logging(*, verbose: bool) -> None:
    # Only our own loggers are heard: libraries log whole URLs, and a webhook's is a secret.
    logging.getLogger().addHandler(logging.NullHandler())
    logger = logging.getLogger("updatebot")
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)
    logger.handlers = [logging.StreamHandler()]
    set_log_format("brief")


def set_log_format(style: str) -> None:
    for handler in logging.getLogger("updatebot").handlers:
        handler.setFormatter(_Formatter(style))
