import pytest

from tests.lab.images import Site


@pytest.fixture
def site(bot):
    bot.config["policy"] = {"types": ["chart", "image", "git"]}
    with Site() as server:
        yield server
