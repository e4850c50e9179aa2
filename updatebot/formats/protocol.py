"""What a format provides."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import ClassVar, Protocol

from updatebot.formats.finds import Find
from updatebot.formats.holders import Holder
from updatebot.kubernetes.kinds import Kind
from updatebot.kubernetes.resource import Cluster
from updatebot.model.skips import Skip
from updatebot.text.file import File
from updatebot.text.files import Files


class Format(Protocol):
    """One instance serves every scan, from many threads, so it keeps no state."""

    # Most files pin nothing, and a byte search is a hundred times cheaper than a parse. `files.holding` answers for
    # the words that are listed here.
    words: ClassVar[tuple[bytes, ...]] = ()
    # The Kubernetes objects that it wants to find in `clusters`, after kustomize and Flux have had their turn.
    kinds: ClassVar[tuple[Kind, ...]] = ()
    # Whether what it finds in one cluster depends on the others. If not, it is asked about each cluster only once.
    looks_across_clusters: ClassVar[bool] = False

    def finds(self, files: Files, clusters: Sequence[Cluster]) -> Iterable[Find]:
        """One for each use of a version. The clusters include what the repository's own charts render."""
        return ()

    def finds_in_files(self, files: Files) -> Iterable[Find]:
        """Those that need no cluster. A file that cannot be read is told to `files.report`."""
        return ()

    def tag_finds(self, files: Files, clusters: Sequence[Cluster], holders: Sequence[Holder]) -> Iterable[Find]:
        """Images and git tags. It is asked only if one of these types is on, and the clusters then have workloads."""
        return ()

    def opt_outs(self, file: File, lines: Set[int]) -> Mapping[int, Skip]:
        """Those of the lines with a pin, found by any format, that this one says to leave alone."""
        return {}
