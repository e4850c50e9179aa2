"""`updatebot serve`."""

from __future__ import annotations

import logging
from pathlib import Path

import click

from updatebot.cli import options
from updatebot.cli.ending import finish, stop_on_signals
from updatebot.cli.logs import set_log_format
from updatebot.cli.selection import selected_config
from updatebot.service import web
from updatebot.service.service import Service

log = logging.getLogger(__name__)


@click.command(
    epilog="\b\nExamples:\n  updatebot serve --run-now\n  updatebot serve --listen 0.0.0.0:8080 --log-format json"
)
@click.option("--run-now", is_flag=True, help="Run once at the start too.")
@click.option("--listen", metavar="HOST:PORT", help="In place of `listen` in the operator's file.")
@click.option(
    "--log-format", type=click.Choice(("text", "json")), default="text", envvar="UPDATEBOT_LOG_FORMAT", show_envvar=True
)
@options.common_options
def serve(*, run_now: bool, listen: str | None, log_format: str, config_path: Path | None) -> None:
    """Run on the schedule.

    It serves a health check, metrics and the fleet page.
    """

    set_log_format(log_format)
    service = Service(config_path or options.DEFAULT_CONFIG, selected_config(config_path))
    service.config.trigger_secret()  # Fails now if the secret is named and not set.
    stop_on_signals(service.stopping)
    address = web.listen(service, listen or service.config.listen)
    log.info("Listening on http://%s", address)
    if run_now:
        service.scheduler.request_run()
    service.scheduler.serve()
    log.info("Stopped")
    finish([])
