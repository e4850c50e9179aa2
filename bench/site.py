"""Serve the catalogue: indexes with ETags, and an OCI registry that gives its tags 100 at a time."""

import json

from bench import catalogue
from tests.lab.charts import sha256
from tests.lab.server import Server

PAGE = 100
ETAG = '"1"'


class Site(Server):
    def __init__(self) -> None:
        super().__init__()
        self.releases = catalogue.releases()
        self.indexes = {
            f"/{source}/index.yaml": catalogue.index(charts, f"{self.url}/{source}")
            for source, charts in self.releases.items()
            if source != "oci"
        }
        self._tags = {
            chart: sorted([*catalogue.with_prereleases(versions), "latest"])
            for chart, versions in self.releases["oci"].items()
        }

    def address(self, source: str) -> str:
        return f"oci://{self.host}/charts" if source == "oci" else f"{self.url}/{source}"

    def answer(self, request):
        if request.path in self.indexes:
            if request.headers.get("if-none-match") == ETAG:
                return 304, b""
            return 200, self.indexes[request.path], {"ETag": ETAG}
        if request.path == "/v2/":
            return 200, {}
        chart, _, rest = request.path.removeprefix("/v2/charts/").partition("/")
        if chart not in self._tags:
            return 404, b""
        if rest == "tags/list":
            tags = [tag for tag in self._tags[chart] if tag > request.query.get("last", "")]
            page = tags[:PAGE]
            headers = {}
            if len(tags) > PAGE:
                headers["Link"] = f'<{request.path}?n={PAGE}&last={page[-1]}>; rel="next"'
            return 200, {"name": f"charts/{chart}", "tags": page}, headers
        # Renovate asks for a manifest and its configuration too.
        config = json.dumps({"name": chart}).encode()
        described = {"mediaType": "application/vnd.cncf.helm.config.v1+json", "digest": sha256(config)}
        media_type = "application/vnd.oci.image.manifest.v1+json"
        manifest = {"schemaVersion": 2, "mediaType": media_type, "config": described, "layers": []}
        body = config if rest.startswith("blobs/") else json.dumps(manifest).encode()
        return 200, body, {"Content-Type": media_type, "Docker-Content-Digest": sha256(body)}
