"""The forges. Each `type` in the configuration is a module here with a class `Host`."""

from __future__ import annotations

from importlib import import_module

from updatebot.publish.forges.api import Setup
from updatebot.publish.forges.protocol import Host


def connect(setup: Setup) -> Host:
    module = "gitea" if setup.config.type == "forgejo" else setup.config.type
    host: Host = import_module(f"{__name__}.{module}").Host(setup)
    return host
