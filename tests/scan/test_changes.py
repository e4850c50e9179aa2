"""Which pins `review --base` takes for changed."""

import pytest

from tests.lab.plans import rules
from updatebot.scan.changes import changed_pins

UMBRELLA = "dependencies: [{name: web, version: %s, repository: 'https://a.invalid'}]"
NOBODY = "releases: []"
SHOP = "releases: [{name: shop, chart: ./site}]"
STORE = "releases: [{name: store, chart: ./site}]"


@pytest.mark.parametrize(("old", "new"), [(SHOP, SHOP), (NOBODY, SHOP), (SHOP, STORE), (SHOP, NOBODY)])
@pytest.mark.parametrize(("version", "expected"), [("1.0.0", []), ("1.1.0", [("1.0.0", "1.1.0")])])
def test_a_dependency_is_matched_whatever_happens_to_the_release_of_its_umbrella(scanned, old, new, version, expected):
    before = scanned({"site/Chart.yaml": UMBRELLA % "1.0.0", "helmfile.yaml": old}).pins
    after = scanned({"site/Chart.yaml": UMBRELLA % version, "helmfile.yaml": new}).pins
    assert [(each.before.version, each.after.version) for each in changed_pins(before, after, rules())] == expected
