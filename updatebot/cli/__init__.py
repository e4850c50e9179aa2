"""The command line. Commands import what they need when they run, as start-up time is a good part of a run."""

from __future__ import annotations

import atexit
import gc
import logging
import sys

import click

from updatebot import __version__
from updatebot.cli import configure, folder, forge
from updatebot.cli.options import FAILED, WRONG_USAGE
from updatebot.cli.output import complain
from updatebot.errors import ConfigError, sentence_for


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="""\b
Examples:
  updatebot check .                  what is newer?
  updatebot run --local .            branches and descriptions, with no forge
  updatebot run --repo acme/gitops   pull requests, with only GITHUB_TOKEN

\b
Exit codes: 0 done; 1 something failed and the rest was done; 2 wrong usage or
configuration; 3 outdated (check --exit-code) or a verdict (review --fail-on).""",
)
@click.version_option(__version__, prog_name="updatebot", message="%(prog)s %(version)s")
def cli() -> None:
    """Keep Helm chart versions current in Flux, helmfile and Argo CD repositories."""


for _command in (*folder.COMMANDS, *forge.COMMANDS, configure.config):
    cli.add_command(_command)


def main() -> None:
    # A run builds millions of objects and next to no cycles, so collecting, also at exit, is nearly all waste.
    gc.set_threshold(100_000, 20, 20)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        cli(prog_name="updatebot")
    except ConfigError as error:
        complain(str(error))
        sys.exit(WRONG_USAGE)
    except Exception as error:
        logging.getLogger(__name__).debug("The cause:", exc_info=True)
        complain(sentence_for(error))
        sys.exit(FAILED)
