"""`updatebot config`."""

from __future__ import annotations

import json
import os
from pathlib import Path

import click
import yaml

from updatebot.cli import options
from updatebot.cli.output import note, say
from updatebot.config.load import load_config, load_policy, read_file
from updatebot.config.operator import Config
from updatebot.config.policy import POLICY_FILES, Policy
from updatebot.config.renovate.convert import Conversion, convert
from updatebot.config.renovate.inventory import Inventory
from updatebot.config.renovate.presets import FILES, Presets, as_list, parse
from updatebot.config.schema import schema_of
from updatebot.model.packages import PIN_TYPES
from updatebot.scan.scanner import scan
from updatebot.support.errors import ConfigError
from updatebot.support.git import Git, is_repository
from updatebot.support.untrusted import one_line
from updatebot.text.tree import Folder

_FILE = click.Path(path_type=Path)


@click.group(epilog="\b\nExample:\n  updatebot config validate")
def config() -> None:
    """Check, describe and import configuration."""


@config.command(epilog="\b\nExamples:\n  updatebot config validate\n  updatebot config validate .updatebot.yaml")
@click.argument("files", nargs=-1, type=_FILE)
@click.option("--policy", is_flag=True, help="The files are repository policies, whatever their names.")
@options.common_options
def validate(files: tuple[Path, ...], *, policy: bool, config_path: Path | None) -> None:
    """Check the operator's file or a .updatebot.yaml; without FILES, those in this folder. Reads no secret."""
    inherited = []
    if config_path:
        inherited.append(load_config(config_path).policy)
        say(f"{config_path} is valid.")
        files = files or tuple(Path(name) for name in POLICY_FILES if Path(name).exists())
    elif not files:
        files = (Path(),)
    for given in files:
        for path in _files_to_validate(given):
            if policy or path.name in POLICY_FILES:
                load_policy(str(path), read_file(path), inherited)
            else:
                operators = load_config(path).policy
                if given.is_dir() and not config_path:  # The folder's policy comes next, and may refer to this one.
                    inherited.append(operators)
            say(f"{path} is valid.")


def _files_to_validate(given: Path) -> list[Path]:
    if not given.is_dir():
        return [given]
    usual = [given / name for name in (options.DEFAULT_CONFIG, *POLICY_FILES) if (given / name).exists()]
    if not usual:
        raise ConfigError(f"{given} has no {options.DEFAULT_CONFIG} and no {POLICY_FILES[0]}; name the file to check")
    return usual


@config.command(
    epilog="\b\nExamples:\n  updatebot config schema\n  updatebot config schema --policy > policy.schema.json"
)
@click.option("--policy", is_flag=True, help="That of .updatebot.yaml, not of the operator's file.")
def schema(*, policy: bool) -> None:
    """Print a JSON Schema for editors."""
    say(json.dumps(schema_of(Policy if policy else Config), indent=2))


@config.command("import-renovate", epilog="\b\nExample:\n  updatebot config import-renovate > .updatebot.yaml")
@click.argument("file", type=_FILE, default=".")
@options.common_options
def import_renovate(file: Path, config_path: Path | None) -> None:
    """Print the .updatebot.yaml for a Renovate configuration, and list what could not be carried over.

    FILE is the configuration, or the repository that has it.
    """
    found = _renovate_file_in(file) if file.is_dir() else file
    source = parse(str(found), read_file(found))
    root = file if file.is_dir() else _repository_of(found)
    tree = Folder(root)
    presets = Presets(tree, Git(root).remote_names(), as_list(source.get("ignorePresets")))
    resolved = presets.resolved(source, [os.path.relpath(found.resolve(), root.resolve())])
    evidence = Inventory(scan(tree, types=PIN_TYPES).pins)
    _print(convert(resolved, evidence, options.operator_config(config_path).author))


def _renovate_file_in(folder: Path) -> Path:
    for name in FILES:
        if (folder / name).exists():
            return folder / name
    raise ConfigError(f"{folder} has no renovate.json or the like; name the file to import")


def _repository_of(file: Path) -> Path:
    folder = file.resolve().parent
    for candidate in (folder, *folder.parents):
        if is_repository(candidate):
            return candidate
    return folder.parent if folder.name in (".github", ".gitlab", ".gitea") else folder


def _print(conversion: Conversion) -> None:
    warnings = [one_line(f"automerge is not carried over {where}") for where in conversion.automerge_lost]
    for warning in warnings:
        note(f"warning: {warning}")
    # Read back from JSON, so that a list that two rules share is written twice, and not as an anchor.
    unshared = json.loads(json.dumps(conversion.policy))
    policy = yaml.safe_dump(unshared, sort_keys=False, allow_unicode=True, width=120)
    say("".join(f"# {warning}\n" for warning in warnings) + policy.rstrip())
    for item in conversion.not_carried:
        note(one_line(f"not carried over: {item}"))
    for item in conversion.unrelated:
        note(one_line(f"not about charts: {item}"))
    if conversion.fates:
        counts = ", ".join(f"{count} {fate}" for fate, count in conversion.fates.most_common())
        note(f"packageRules: {counts}")
