"""Generated overlays of workloads, held to what kustomize makes of them, before and after an update."""

import random

import pytest
import yaml

from tests.lab.manifests import deployment
from tests.lab.tools import lay_out, run, tool
from updatebot.scan.scanner import scan
from updatebot.text.tree import Folder

NAMES = ("web", "proxy", "job")
ENVIRONMENTS = ("dev", "prod")


def some_changes(rng, apps):
    def tag():
        return f"1.{rng.randrange(5)}.0"

    patches = []
    for _ in range(rng.randrange(3)):
        image = f"{apps}/{rng.choice(NAMES)}:{tag()}"
        merge = yaml.safe_load(deployment(image))
        merge["spec"]["template"]["spec"]["containers"][0]["name"] = rng.choice([*NAMES, "added"])
        replace = [
            {"op": "replace", "path": f"/spec/template/spec/containers/{rng.randrange(3)}/image", "value": image}
        ]
        patches.append({"target": {"kind": "Deployment"}, "patch": yaml.safe_dump(rng.choice([merge, replace]))})
    entries = [{"newTag": tag()}, {"newName": f"{apps}/web"}, {"newName": f"{apps}/job", "newTag": tag()}]
    images = [{"name": f"{apps}/{name}", **rng.choice(entries)} for name in rng.sample(NAMES, rng.randrange(3))]
    return {"patches": patches, "images": images}


def built(repo, environment):
    output = yaml.safe_load(run(tool("kustomize"), "build", repo / "overlays" / environment).stdout)
    return {each["image"] for each in output["spec"]["template"]["spec"]["containers"]}


@pytest.mark.parametrize("seed", range(12))
def test_each_image_that_kustomize_builds_is_a_pin_and_moves(repo, bot, site, seed):
    rng = random.Random(seed)
    for name in NAMES:
        site.push_image(name, *(f"1.{minor}.0" for minor in range(6)))
    web, proxy, job = (f"{site.apps}/{name}:1.0.0" for name in NAMES)
    files = {"base/web.yaml": deployment(web, proxy=proxy, job=job)}
    files["base/kustomization.yaml"] = yaml.safe_dump({"resources": ["web.yaml"], **some_changes(rng, site.apps)})
    for name in ENVIRONMENTS:
        overlay = {"resources": ["../../base"], **some_changes(rng, site.apps)}
        files[f"overlays/{name}/kustomization.yaml"] = yaml.safe_dump(overlay, width=1000)
    pins = scan(Folder(lay_out(repo, files)), types=["image"]).pins

    for name in ENVIRONMENTS:
        uses = ((pin, use) for pin in pins if not pin.skip for use in pin.uses if use.environment == name)
        assert built(repo, name) <= {f"{use.package.full_name}:{pin.version}" for pin, use in uses}
    bot("update", repo)
    assert {image.rpartition(":")[2] for name in ENVIRONMENTS for image in built(repo, name)} == {"1.5.0"}
