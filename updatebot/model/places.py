"""Places in a repository's files."""

from __future__ import annotations

from typing import NamedTuple


class Span(NamedTuple):
    """A stretch of a file, in characters after the byte order mark."""

    file: str
    start: int
    end: int
    line: int


class FileLine(NamedTuple):
    file: str
    line: int


class Step(NamedTuple):
    """One link of the chain from a release to its version text. `what` is for people."""

    file: str
    line: int
    what: str
    deploys: bool = False  # This file brings the release to an environment, and does not just supply a value.
    includes: bool = False  # It does so by listing the file or folder that has the release.

    def deploying(self) -> Step:
        return self._replace(deploys=True)

    def including(self) -> Step:
        return self._replace(deploys=True, includes=True)


class Problem(NamedTuple):
    file: str
    line: int
    message: str
