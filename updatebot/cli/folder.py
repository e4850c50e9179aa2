"""Open a folder for a command that asks registries."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from updatebot.cli import options
from updatebot.cli.output import progress_bar
from updatebot.model.packages import PinType
from updatebot.run.session import Session
from updatebot.scan.checkout import Checkout


@contextlib.contextmanager
def opened(path: Path, config_path: Path | None, types: Sequence[PinType]) -> Iterator[tuple[Session, Checkout]]:

    config = options.operator_config(config_path)
    checkout = Checkout.of_folder(path, config.policy, types)
    with (
        contextlib.closing(checkout.git),
        progress_bar("Asking registries") as progress,
        Session(config, progress=progress) as session,
    ):
        yield session, checkout
