"""Run the real job on the repository in gitops/, with the charts in charts/ served on loopback.

The same small server stands in for Slack. Nothing needs a token or the network.
"""

import hashlib
import io
import json
import os
import queue
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

HERE = Path(__file__).parent
WRITTEN_URL = "http://127.0.0.1:8879"  # In the example's files. The demo takes a free port.
REPAIR_BOX = "<!-- updatebot:repair -->"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/slack":  # As a webhook answers `updatebot doctor`, which sends no message.
            self.reply(400, b"invalid_payload")
            return
        body = self.server.files.get(self.path.lstrip("/"))
        self.reply(200 if body else 404, body or b"")

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.messages.put("\n".join(block["text"]["text"] for block in message["blocks"]))
        self.reply(200, b"ok")

    def reply(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def helm_repository() -> dict[str, bytes]:
    files = {}
    entries = {}
    for folder in sorted((HERE / "charts").iterdir()):
        chart = yaml.safe_load((folder / "Chart.yaml").read_text())
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            archive.add(folder, chart["name"])
        name = f"{folder.name}.tgz"
        files[name] = packed.getvalue()
        entry = chart | {"urls": [name], "digest": hashlib.sha256(files[name]).hexdigest()}
        entries.setdefault(chart["name"], []).append(entry)
    return files | {"index.yaml": yaml.safe_dump({"apiVersion": "v1", "entries": entries}).encode()}


def serve(port: int = 0) -> ThreadingHTTPServer:
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    server.files = helm_repository()
    server.messages = queue.SimpleQueue()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def copy_repository(target: Path, url: str) -> None:
    shutil.copytree(HERE / "gitops", target)
    for path in target.rglob("*.yaml*"):
        path.write_text(path.read_text().replace(WRITTEN_URL, url))
    identity = ["-c", "user.name=Demo", "-c", "user.email=demo@example.invalid", "-c", "commit.gpgSign=false"]
    for command in ("init -q -b main", "add -A", "commit -q -m Start"):
        subprocess.run(["git", *identity, *command.split()], cwd=target, check=True)


def heading(text: str) -> None:
    print(f"\n── {text} ".ljust(80, "─"), flush=True)


def main() -> None:
    server = serve()
    url = f"http://127.0.0.1:{server.server_port}"
    with tempfile.TemporaryDirectory(prefix="updatebot-demo-") as folder:
        repository = Path(folder, "gitops")
        copy_repository(repository, url)
        env = {name: value for name, value in os.environ.items() if name != "UPDATEBOT_CONFIG"}
        env |= {"SLACK_WEBHOOK_URL": f"{url}/slack", "no_proxy": "127.0.0.1", "GIT_PAGER": "cat"}
        env |= {"UPDATEBOT_CACHE_DIR": f"{folder}/cache", "UPDATEBOT_STATE_DIR": f"{folder}/state"}

        def show(command: str) -> None:
            heading(command)
            program, *arguments = command.split()
            start = [sys.executable, "-m", program] if program == "updatebot" else [program]
            subprocess.run([*start, *arguments], cwd=repository, env=env, check=True)

        show("updatebot check")
        show("updatebot run --local .")
        show("git log --branches=updatebot/* --not main --patch --unified=0 --format=%n%D")
        heading("The description of the pull request for shop")
        (page,) = repository.glob(".git/updatebot/*-shop-*.md")
        _, _header, description, *_ = re.split(r"(?m)^---$", page.read_text())
        print(description.strip())
        heading("The Slack message")
        print(server.messages.get_nowait())
        if not shutil.which("helm"):
            print("\nWith `helm` on the PATH, the review also finds a renamed value, and repairs it.")
            return
        heading("Someone ticks the box that applies the repair")
        page.write_text(page.read_text().replace(f"[ ] {REPAIR_BOX}", f"[x] {REPAIR_BOX}"))
        show("updatebot run --local .")
        show("git log --branches=updatebot/shop-* --max-count=1 --patch --unified=2 --format=%s")


if __name__ == "__main__":
    main()
