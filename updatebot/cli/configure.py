"""`updatebot config`."""

from __future__ import annotations

import json
import os
from pathlib import Path

import click

from updatebot.cli import options
from updatebot.cli.output import note, say
from updatebot.errors import ConfigError
from updatebot.outside import one_line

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
@options.common_options
def import_renovate(file: Path, config_path: Path | None) -> None:
    """Print the .updatebot.yaml for a Renovate configuration, and list what could not be carried over.

    FILE is the configuration, or the repository that has it.
    """
    import yaml

    from updatebot.config.load import read_file
    from updatebot.config.renovate.convert import convert
    from updatebot.config.renovate.evidence import Evidence
    from updatebot.config.renovate.presets import FILES, Presets, as_list, parse
    from updatebot.documents.tree import Folder
    from updatebot.git import Git
    from updatebot.scan import scan

    found = next((file / name for name in FILES if (file / name).exists()), None) if file.is_dir() else file
    if not found:
        raise ConfigError(f"{file} has no renovate.json or the like; name the file to import")
    source = parse(str(found), read_file(found))
    root = file if file.is_dir() else _repository_of(found)
    tree = Folder(root)
    presets = Presets(tree, Git(root).remote_names(), as_list(source.get("ignorePresets")))
    resolved = presets.resolved(source, [os.path.relpath(found.resolve(), root.resolve())])
    result = convert(resolved, Evidence(tree, scan(tree).pins), options.operator_config(config_path).author)

    unmerged = [one_line(f"automerge is not carried over {where}") for where in result.unmerged]
    for line in unmerged:
        note(f"warning: {line}")
    # Read back from JSON, so that a list that two rules share is written twice, and not as an anchor.
    policy = yaml.safe_dump(json.loads(json.dumps(result.policy)), sort_keys=False, allow_unicode=True, width=120)
    say("".join(f"# {line}\n" for line in unmerged) + policy.rstrip())
    for heading, items in (("not carried over", result.left), ("not about charts", result.unrelated)):
        for item in items:
            note(one_line(f"{heading}: {item}"))
    if result.tally:
        note(f"packageRules: {', '.join(f'{count} {what}' for what, count in result.tally.most_common())}")


def _repository_of(file: Path) -> Path:
    from updatebot.git import is_repository

    folder = file.resolve().parent
    beside = folder.parent if folder.name in (".github", ".gitlab", ".gitea") else folder
    return next(filter(is_repository, (folder, *folder.parents)), beside)
