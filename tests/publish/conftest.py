import pytest

from tests.lab.manifests import flux


@pytest.fixture
def pull(project, charts, bot):
    """An open pull request that takes web from 1.0.0 to 1.1.0."""
    charts.publish("web", "1.0.0", "1.1.0")
    project.push(flux(charts.repo, web="1.0.0"))
    assert bot.run() == ["opened"]
    return project.pull()
