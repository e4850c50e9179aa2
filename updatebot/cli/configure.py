"""`updatebot config`."""

from __future__ import annotations

import json
from pathlib import Path

import click

from updatebot.cli import options
from updatebot.cli.output import note, say
from updatebot.errors import ConfigError

_FILE = click.Path(path_type=Path)


@click.group(epilog="\b\nExample:\n  updatebot config validate")
def config() -> None:
    """Check, describe and import configuration."""


@config.command(epilog="\b\nExamples:\n  updatebot config validate\n  updatebot config validate .updatebot.yaml")
@click.argument("files", nargs=-1, type=_FILE)
@click.option("--policy", is_flag=True, help="The files are repository policies, whatever their names.")
@options.common_options
def validate(files: tuple[Path, ...], policy: bool, config_path: Path | None) -> None:
    """Check the operator's file or a .updatebot.yaml; without FILES, those in this folder. Reads no secret."""
    from updatebot.config.load import load_config, load_policy, read_file
    from updatebot.config.policy import POLICY_FILES

    inherited = [load_config(config_path).policy] if config_path else []
    if config_path:
        say(f"{config_path} is valid.")
    for given in files or (() if config_path else (Path(),)):
        usual = [given / name for name in (options.DEFAULT_CONFIG, *POLICY_FILES) if (given / name).exists()]
        if given.is_dir() and not usual:
            raise ConfigError(
                f"{given} has no {options.DEFAULT_CONFIG} and no {POLICY_FILES[0]}; name the file to check"
            )
        for path in usual or [given]:
            if policy or path.name in POLICY_FILES:
                load_policy(str(path), read_file(path), inherited)
            else:
                load_config(path)
            say(f"{path} is valid.")


@config.command(
    epilog="\b\nExamples:\n  updatebot config schema\n  updatebot config schema --policy > policy.schema.json"
)
@click.option("--policy", is_flag=True, help="That of .updatebot.yaml, not of the operator's file.")
def schema(policy: bool) -> None:
    """Print a JSON Schema for editors."""
    from updatebot.config.load import schema_of
    from updatebot.config.operator import Config
    from updatebot.config.policy import Policy

    say(json.dumps(schema_of(Policy if policy else Config), indent=2))


@config.command("import-renovate", epilog="\b\nExample:\n  updatebot config import-renovate > .updatebot.yaml")
@click.argument("file", type=_FILE, default=".")
def import_renovate(file: Path) -> None:
    """Print the .updatebot.yaml for a Renovate configuration, and list what could not be carried over."""
    import yaml

    from updatebot.config import renovate
    from updatebot.config.load import read_file

    found = next((file / name for name in renovate.FILES if (file / name).exists()), None) if file.is_dir() else file
    if not found:
        raise ConfigError(f"{file} has no renovate.json or the like; name the file to import")
    policy, left = renovate.convert(str(found), read_file(found))
    say(yaml.safe_dump(policy, sort_keys=False, allow_unicode=True, default_flow_style=False).rstrip())
    for item in left:
        note(f"not carried over: {item}")
