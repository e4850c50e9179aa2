"""Read the secrets that the operator's file names."""

from __future__ import annotations

import os
from pathlib import Path

from updatebot.support.errors import ConfigError
from updatebot.support.redaction import secret


def read_secret(variable: str | None, file: str | None) -> str:
    """The secret that a `*_env` or `*_file` key names; empty if neither is set."""
    if variable:
        return secret(_from_variable(variable))
    if file:
        return secret(_from_file(file))
    return ""


def _from_variable(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise ConfigError(f"the environment variable {variable} is not set; export it")
    return value


def _from_file(file: str) -> str:
    try:
        value = Path(file).read_text("utf-8-sig").strip()
    except OSError as error:
        raise ConfigError(f"cannot read the secret in {file}: {error.strerror}") from None
    except ValueError:
        raise ConfigError(f"cannot read the secret in {file}: it is not text") from None
    if not value:
        raise ConfigError(f"{file} is empty")
    return value
