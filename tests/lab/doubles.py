"""Doubles for the forges that cannot run on loopback."""

from tests.lab.forge_double import TOKEN, Item
from tests.lab.github_double import GitHub
from tests.lab.gitlab_double import GitLab

__all__ = ["TOKEN", "GitHub", "GitLab", "Item"]
