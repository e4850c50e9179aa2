"""Put an edit into a folder."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from updatebot.model.proposals import Edit
from updatebot.support.errors import UpdatebotError


def write(root: Path, edit: Edit) -> None:
    """Every file is written aside before any is replaced, so a full disk changes nothing."""
    written: dict[Path, str] = {}
    path = root
    try:
        for name, content in edit.files.items():
            path = root / name
            # Should we be killed, the scan passes over what is left: it takes no file that ends in ~.
            handle, written[path] = tempfile.mkstemp(dir=path.parent, prefix=".updatebot-", suffix="~")
            with open(handle, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(handle)
                with contextlib.suppress(PermissionError):
                    os.fchown(handle, path.stat().st_uid, path.stat().st_gid)
            shutil.copymode(path, written[path])
        for path, temporary in written.items():
            os.replace(temporary, path)
    except OSError as error:
        raise UpdatebotError(f"cannot write {path}: {error.strerror}") from None
    finally:
        for temporary in written.values():
            Path(temporary).unlink(missing_ok=True)
