"""What the commands share: options, and the operator's file."""

from __future__ import annotations

from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

import click

from updatebot.cli.logs import start_logging
from updatebot.config.load import load_config
from updatebot.config.operator import Config
from updatebot.model.packages import PIN_TYPES
from updatebot.model.pins import Pin, Scan

F = TypeVar("F", bound=Callable[..., Any])

DEFAULT_CONFIG = Path("config/updatebot.yaml")
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

path_argument = click.argument("path", type=FOLDER, default=".")
strict_option = click.option("--strict", is_flag=True, help="Exit 1 if a file cannot be read.")
all_option = click.option("--all", "in_full", is_flag=True, help="Also list what needs no attention, and every place.")
chart_option = click.option(
    "--chart", "charts", multiple=True, metavar="NAME", help="Only this chart, image or repository; a glob; repeatable."
)
type_option = click.option(
    "--type", "types", multiple=True, type=click.Choice(PIN_TYPES), help="In place of the policy's `types`; repeatable."
)


def format_option(*formats: str) -> Callable[[F], F]:
    return click.option("--format", "output", type=click.Choice(formats), default=formats[0], show_default=True)


def common_options(command: F) -> F:
    config = click.option(
        "--config",
        "config_path",
        type=click.Path(dir_okay=False, path_type=Path),
        envvar="UPDATEBOT_CONFIG",
        show_envvar=True,
        help="The operator's file.",
    )
    verbose = click.option(
        "--verbose",
        "-v",
        is_flag=True,
        expose_value=False,
        callback=lambda _, __, on: start_logging(verbose=on),
        help="Log more.",
    )
    return config(verbose(command))


def operator_config(path: Path | None) -> Config:
    """Without a path there is none: a command on a folder must not trust a file that it finds there."""

    return load_config(path) if path else Config()


def chart_filter(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    return lambda chart: not patterns or any(fnmatchcase(chart, pattern) for pattern in patterns)


def chosen_pins(scan: Scan, patterns: tuple[str, ...]) -> list[Pin]:
    is_wanted = chart_filter(patterns)
    return [pin for pin in scan.pins if any(is_wanted(use.chart) for use in pin.uses)]
