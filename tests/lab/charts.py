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


def reading(key):
    """The files of a chart that prints one value. `IGNORING` is the same chart without that value."""
    template = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: web}}\ndata: {{size: '{{{{ .Values.{key} }}}}'}}"
    return {"values.yaml": f"{key}: 1", "templates/map.yaml": template}


IGNORING = {"templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata: {size: '1'}"}


def _descriptor(kind, data):
    return {"mediaType": f"application/vnd.cncf.helm.{kind}", "digest": sha256(data), "size": len(data)}


def basic(username, password):
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


class Charts(Server):
    """Each chart is published twice: in the index at `repo`, and in the registry at `oci`."""

    def __init__(self, tls=None):
        super().__init__(tls)
        self.repo = f"{self.url}/stable"
        self.oci = f"oci://{self.host}/charts"
        self.entries = {}  # By chart and version.
        self.manifests = {}  # By chart and tag.
        self.blobs = {}  # By file name or digest.
        self.login = None  # The Authorization header that it wants,
        self.bearer = None  # and, for OCI, the token that it then hands out.
        self.realm = f"{self.url}/token"

    def publish(self, name, *versions, files=None, created="2024-01-01T00:00:00Z", **metadata):
        for version in versions:
            archive = chart_archive(name, version, files, **metadata)
            fields = {"apiVersion": "v2", "name": name, "version": version, **metadata}
            self.blobs[f"{name}-{version}.tgz"] = archive
            digest = sha256(archive).removeprefix("sha256:")
            entry = {**fields, "urls": [f"{name}-{version}.tgz"], "digest": digest, "created": created}
            self.entries.setdefault(name, {})[version] = entry
            self.push(name, version.replace("+", "_"), archive, fields, created)
        return self

    def push(self, name, tag, layer, config=None, created=""):
        config_blob = json.dumps(config or {}).encode()
        fields = {
            "schemaVersion": 2,
            "config": _descriptor("config.v1+json", config_blob),
            "layers": [_descriptor("chart.content.v1.tar+gzip", layer)],
            "annotations": {"org.opencontainers.image.created": created},
        }
        manifest = json.dumps(fields).encode()
        self.blobs |= {sha256(data): data for data in (config_blob, layer, manifest)}
        self.manifests.setdefault(name, {})[tag] = manifest

    def withdraw(self, name, version):
        del self.entries[name][version]
        del self.manifests[name][version]

    def digest(self, name, tag):
        return sha256(self.manifests[name][tag])

    def index(self):
        entries = {name: list(versions.values()) for name, versions in self.entries.items()}
        unshared = json.loads(json.dumps(entries))  # YAML would write an object that occurs twice as an alias.
        index = {"apiVersion": "v1", "entries": unshared, "generated": "2025-01-01T00:00:00Z"}
        return yaml.dump(index, Dumper=yaml.CSafeDumper).encode()

    def answer(self, request):
        challenge = self._challenge(request)
        if challenge:
            return 401, b"", {"WWW-Authenticate": challenge}
        if request.path == "/token":
            return 200, {"token": self.bearer}
        last_part = request.path.split("/")[-1]
        if last_part == "index.yaml":
            return self._index_reply(request)
        data = self.blobs.get(last_part)
        route = re.match(r"/v2/charts/(?P<chart>.+)/(?P<kind>tags|manifests)/", request.path)
        if route and route["chart"] in self.manifests:
            if route["kind"] == "tags":
                return self._tags_reply(request, route["chart"])
            data = self.manifests[route["chart"]].get(last_part) or data
        if not data:
            return 404, b""
        return 200, data, {"Docker-Content-Digest": sha256(data)}

    def _challenge(self, request):
        """How to sign in, for a request that has not."""
        given = request.headers.get("authorization")
        if request.path.startswith("/v2/") and self.bearer:
            if given != f"Bearer {self.bearer}":
                return f'Basic realm="x", Bearer realm="{self.realm}",service="lab",scope="a:b:c"'
        elif self.login and given != self.login:
            return 'Basic realm="lab"'
        return None

    def _index_reply(self, request):
        index = self.index()
        etag = f'"{sha256(index)}"'
        if request.headers.get("if-none-match") == etag:
            return 304, b""
        return 200, index, {"ETag": etag}

    def _tags_reply(self, request, chart):
        """Two tags a page."""
        tags = sorted(tag for tag in self.manifests[chart] if tag > request.query.get("last", ""))
        page = tags[:2]
        headers = {}
        if len(tags) > len(page):
            headers["Link"] = f'</lost-prefix/tags/list?n=2&last={page[-1]}>; rel="next"'
        return 200, {"tags": page}, headers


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
        if request.path.endswith("chat.postMessage"):
            return 200, {"ok": True}
        return 200, b"ok"

    @property
    def texts(self):
        return ["\n".join(block["text"]["text"] for block in message["blocks"]) for message in self.messages]
