"""Open a folder for a command that asks registries."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from updatebot.cli import options
from updatebot.cli.output import progress_bar
from updatebot.run.session import Session
from updatebot.scan.checkout import Checkout


@contextlib.contextmanager
def opened(path: Path, config_path: Path | None) -> Iterator[tuple[Session, Checkout]]:

    config = options.operator_config(config_path)
    checkout = Checkout.of_folder(path, config.policy)
    with (
        contextlib.closing(checkout.git),
        progress_bar("Asking registries") as progress,
        Session(config, progress=progress) as session,
    ):
        yield session, checkout
