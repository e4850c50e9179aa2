"""A double for Helm repositories and OCI registries that can be made to fail, and a double for Slack."""

import base64
import gzip
import hashlib
import io
import json
import re
import tarfile
import textwrap

import yaml

from tests.lab.server import Server


def sha256(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def tgz(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            data = content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return gzip.compress(packed.getvalue(), 1, mtime=0)


def chart_archive(name, version, files=None, **metadata):
    chart = yaml.safe_dump({"apiVersion": "v2", "name": name, "version": version, **metadata})
    return tgz({f"{name}/{path}": content for path, content in {"Chart.yaml": chart, **(files or {})}.items()})


def basic(username, password):
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


class Charts(Server):
    """Each chart is published twice: in the index at `repo`, and in the registry at `oci`."""

    def __init__(self, tls=None):
        super().__init__(tls)
        self.repo, self.oci = f"{self.url}/stable", f"oci://{self.host}/charts"
        self.entries, self.manifests, self.blobs = {}, {}, {}
        self.login = None  # The Authorization header that it wants,
        self.bearer = None  # and, for OCI, the token that it then hands out.
        self.realm = f"{self.url}/token"

    def publish(self, name, *versions, files=None, created="2024-01-01T00:00:00Z", **metadata):
        for version in versions:
            archive = chart_archive(name, version, files, **metadata)
            fields = {"apiVersion": "v2", "name": name, "version": version, **metadata}
            self.blobs[f"{name}-{version}.tgz"] = archive
            entry = {**fields, "urls": [f"{name}-{version}.tgz"], "digest": sha256(archive)[7:], "created": created}
            self.entries.setdefault(name, {})[version] = entry
            self.push(name, version.replace("+", "_"), archive, fields, created)
        return self

    def push(self, name, tag, layer, config=None, created=""):
        parts = {"config.v1+json": json.dumps(config or {}).encode(), "chart.content.v1.tar+gzip": layer}
        config, layer = (
            {"mediaType": f"application/vnd.cncf.helm.{kind}", "digest": sha256(data), "size": len(data)}
            for kind, data in parts.items()
        )
        annotations = {"org.opencontainers.image.created": created}
        manifest = json.dumps(
            {"schemaVersion": 2, "config": config, "layers": [layer], "annotations": annotations}
        ).encode()
        self.blobs |= {sha256(data): data for data in (*parts.values(), manifest)}
        self.manifests.setdefault(name, {})[tag] = manifest

    def withdraw(self, name, version):
        del self.entries[name][version], self.manifests[name][version]

    def digest(self, name, tag):
        return sha256(self.manifests[name][tag])

    def index(self):
        entries = json.loads(json.dumps({name: list(versions.values()) for name, versions in self.entries.items()}))
        return yaml.dump(
            {"apiVersion": "v1", "entries": entries, "generated": "2025-01-01T00:00:00Z"}, Dumper=yaml.CSafeDumper
        ).encode()

    def answer(self, request):
        given, last = request.headers.get("authorization"), request.path.rpartition("/")[2]
        if request.path.startswith("/v2/") and self.bearer:
            if given != f"Bearer {self.bearer}":
                return (
                    401,
                    b"",
                    {"WWW-Authenticate": f'Basic realm="x", Bearer realm="{self.realm}",service="lab",scope="a:b:c"'},
                )
        elif self.login and given != self.login:
            return 401, b"", {"WWW-Authenticate": 'Basic realm="lab"'}
        if request.path == "/token":
            return 200, {"token": self.bearer}
        if last == "index.yaml":
            tag = f'"{sha256(index := self.index())}"'
            return (304, b"") if request.headers.get("if-none-match") == tag else (200, index, {"ETag": tag})
        name, kind = (
            match.groups() if (match := re.match(r"/v2/charts/(.+)/(tags|manifests)/", request.path)) else ("", "")
        )
        if kind == "tags" and name in self.manifests:
            tags = sorted(tag for tag in self.manifests[name] if tag > request.query.get("last", ""))
            more = {"Link": f'</lost-prefix/tags/list?n=2&last={tags[1]}>; rel="next"'} if len(tags) > 2 else {}
            return 200, {"tags": tags[:2]}, more
        data = self.manifests.get(name, {}).get(last) or self.blobs.get(last)
        return (200, data, {"Docker-Content-Digest": sha256(data)}) if data else (404, b"")


class Slack(Server):
    """Refuses what passes Slack's documented limits."""

    def __init__(self):
        super().__init__()
        self.messages = []

    def answer(self, request):
        blocks = request.json["blocks"]
        too_long = any(len(block["text"]["text"]) > (150 if block["type"] == "header" else 3000) for block in blocks)
        if too_long or len(blocks) > 50 or sum(len(block["text"]["text"]) for block in blocks) > 12_000:
            return 400, b"invalid_blocks"
        self.messages.append({**request.json, "path": request.path})
        return (200, {"ok": True}) if request.path.endswith("chat.postMessage") else (200, b"ok")

    @property
    def texts(self):
        return ["\n".join(block["text"]["text"] for block in message["blocks"]) for message in self.messages]
