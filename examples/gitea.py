"""Start a throwaway Gitea on loopback, for the sandbox and the tests."""

import contextlib
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

SETTINGS = """
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[actions]
ENABLED = false
[log]
MODE = file
ROOT_PATH = {folder}/log
logger.access.MODE = file
logger.router.MODE =
"""


@contextlib.contextmanager
def started(program: str, port: int) -> Iterator[tuple[Path, Callable[[str], str]]]:
    """Gives its folder, and a function that runs one of its commands."""
    # Gitea refuses to run as root. The user `nobody` then runs a copy, in a folder that it can read.
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    with tempfile.TemporaryDirectory(prefix="gitea-") as name:
        folder = Path(name)
        shutil.copy(program, folder / "gitea")
        (folder / "app.ini").write_text(SETTINGS.format(user=user.pw_name, port=port, folder=folder))
        options = {
            "cwd": folder,
            "env": {"HOME": name, "USER": user.pw_name, "PATH": f"/usr/bin:/bin:{os.environ['PATH']}"},
        }
        if os.geteuid() == 0:
            options |= {"user": user.pw_uid, "group": user.pw_gid}
            for path in (folder, folder / "app.ini"):
                os.chown(path, user.pw_uid, user.pw_gid)
        command = [folder / "gitea", "-w", folder, "-c", folder / "app.ini"]

        def admin(arguments: str) -> str:
            return subprocess.run(
                [*command, *arguments.split()], check=True, capture_output=True, text=True, **options
            ).stdout

        admin("migrate")
        with subprocess.Popen(
            [*command, "web"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True, **options
        ) as process:
            try:
                _wait_for(process, port, folder)
                yield folder, admin
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def _wait_for(process: subprocess.Popen[bytes], port: int, folder: Path) -> None:
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    log = "".join(path.read_text()[-2000:] for path in folder.glob("log/gitea.log"))
    raise OSError(f"Gitea did not start on port {port}. Its log ends:\n{log}")
