"""A registry of images with long lists of tags, and a repository that runs them. Both are the same on every run."""

import json
import random

from bench.layouts import Layout
from tests.lab.charts import sha256
from tests.lab.images import INDEX, MANIFEST, image
from tests.lab.manifests import deployment
from tests.lab.server import Server

IMAGES, MOST_TAGS = 300, 20_000
VARIANTS = ("", "-alpine", "-bookworm", "-slim")
PAGE = 1000


def _versions(rng: random.Random, count: int) -> list[str]:
    major, minor, patch = 1, 0, 0
    versions = []
    for _ in range(count):
        steps = [(major + 1, 0, 0), (major, minor + 1, 0), (major, minor, patch + 1)]
        ((major, minor, patch),) = rng.choices(steps, (1, 40, 200))
        versions.append(f"{major}.{minor}.{patch}")
    return versions


def _pages(name: str, tags: list[str]):
    """Each answer, by the image and the tag that it comes after."""
    for start in range(0, len(tags), PAGE):
        page = tags[start : start + PAGE]
        headers = {"Content-Type": "application/json"}
        if start + PAGE < len(tags):
            headers["Link"] = f'</v2/apps/{name}/tags/list?n={PAGE}&last={page[-1]}>; rel="next"'
        yield (
            (name, tags[start - 1] if start else ""),
            (200, json.dumps({"name": name, "tags": page}).encode(), headers),
        )


class Registry(Server):
    """The numbers of tags are evenly spread. Half are versions in four variants, the rest commits and signatures."""

    def __init__(self) -> None:
        super().__init__()
        rng = random.Random(0)
        sizes = [MOST_TAGS * number // IMAGES for number in range(1, IMAGES + 1)]
        self.versions = {f"image{number}": _versions(rng, size // 8) for number, size in enumerate(sizes)}
        self.tags = {}
        for name, versions in self.versions.items():
            tags = [version + variant for version in versions for variant in VARIANTS]
            tags += [f"sha-{rng.getrandbits(48):012x}" for _ in range(len(versions) * 2)]
            tags += [f"sha256-{rng.getrandbits(256):064x}.sig" for _ in range(len(versions) * 2)]
            self.tags[name] = sorted(tags)
        # Made beforehand, as the server shares its cores with what is measured.
        self._pages = {key: page for name, tags in self.tags.items() for key, page in _pages(name, tags)}
        configurations, manifests, self._index = image("bench")
        self._by_digest = {sha256(each): each for each in (*configurations, *manifests.values())}

    def answer(self, request):
        if request.path == "/v2/":
            return 200, {}
        name, _, rest = request.path.removeprefix("/v2/apps/").partition("/")
        if name not in self.tags:
            return 404, b""
        if rest == "tags/list":
            return self._pages.get((name, request.query.get("last", "")), (200, {"name": name, "tags": []}))
        # Renovate asks for manifests and a configuration too.
        body = self._by_digest.get(rest.rpartition("/")[2], self._index)
        media_type = INDEX if "manifests" in json.loads(body) else MANIFEST
        return 200, body, {"Content-Type": media_type, "Docker-Content-Digest": sha256(body)}


def workloads(registry: Registry) -> Layout:
    """A Deployment for each image, at a recent version and often the newest."""
    rng = random.Random(1)
    files, newest = {".updatebot.yaml": "types: [image]"}, {}
    for name, versions in registry.versions.items():
        variant = rng.choice(VARIANTS)
        newest[name] = versions[-1] + variant
        tag = rng.choice(versions[-14:] + [versions[-1]] * 6) + variant
        files[f"apps/{name}/deployment.yaml"] = deployment(f"{registry.host}/apps/{name}:{tag}", name)
    return files, newest
