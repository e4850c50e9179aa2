"""Render one chart, with a cache by its digest, the values and helm's arguments."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import threading
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from updatebot import __version__
from updatebot.helm.chart import Chart, admits_kubernetes
from updatebot.helm.manifest import Manifest, Manifests
from updatebot.helm.names import ChartNames
from updatebot.helm.template import RenderFailure, RenderOptions, helm_path, render
from updatebot.kubernetes.crds import crds_among
from updatebot.kubernetes.served import not_served
from updatebot.net.cache import Cache
from updatebot.review.rendering.chart_copy import ChartCopy
from updatebot.review.rendering.randomness import may_be_random
from updatebot.support.errors import Unreadable
from updatebot.support.once import Once

_HELM_SLOTS = threading.BoundedSemaphore(4)  # Each helm may take a GiB.


class ChartRenderer:
    """One serves all the comparisons of an upgrade, from any thread."""

    def __init__(self, chart: Chart, manifests: Manifests, cache: Cache, left_out: Sequence[str] = ()) -> None:
        """What the subcharts `left_out` make is taken out of every render."""
        self.chart = chart
        self._left_out = left_out
        self.names = ChartNames(chart)
        self.manifests = manifests
        self._cache = cache
        self._digest = hashlib.sha256(chart.archive).hexdigest()
        self._copy = ChartCopy(chart, manifests.schemas)
        self.asked_apis = self._copy.asked_apis
        self._once = Once()

    @cached_property
    def may_be_random(self) -> bool:
        """Defaults and other files count too, as a template may render them."""
        return any(may_be_random(self.chart.text(path)) for path in self.chart.files if not path.endswith(".md"))

    @cached_property
    def read_names(self) -> ChartNames:
        """Without the keys that only its own values.yaml has."""
        return ChartNames(Chart({path: data for path, data in self.chart.files.items() if path != "values.yaml"}))

    def render(
        self, values: Mapping[str, Any], options: RenderOptions, *, again: bool = False
    ) -> Manifest | RenderFailure:
        """`again` is at another time and not answered from the first render's cache, so it shows what is random."""
        hidden = self.asked_apis & not_served(options.kubernetes_version)
        # A version that the chart does not admit is a finding already.
        if not admits_kubernetes(self.chart.field("kubeVersion"), options.kubernetes_version or ""):
            options = options._replace(kubernetes_version=None)
        inputs = [__version__, _helm_identity(), self._digest, sorted(hidden), options.arguments, values, again]
        key = f"render {json.dumps(inputs, sort_keys=True)}"
        output = self._cached(key)
        if output is None:
            archive = self._once((hidden, again), partial(self._copy.archive, hidden, is_again=again))
            with _HELM_SLOTS:
                output = render(archive, values, options)
            self._keep(key, output)
        if isinstance(output, RenderFailure):
            return output
        return self.manifests.of(output, options.namespace).without_subcharts(self._left_out)

    def packaged_crds(self, values: Mapping[str, Any]) -> list[Any]:
        """What can be read of those in crds/."""
        found = []
        for text in self.chart.crd_files(values, but_not=self._left_out):
            with contextlib.suppress(Unreadable):
                found += crds_among(self._once(text, partial(self.manifests.of, text)).objects)
        return found

    def _cached(self, key: str) -> str | RenderFailure | None:
        stored = self._cache.document(key)
        if not stored:
            return None
        with stored.file as file:
            text = zlib.decompress(os.pread(file.fileno(), stored.size, 0)).decode()
        return RenderFailure(text, by_the_chart=True) if stored.validators.get("refused") else text

    def _keep(self, key: str, output: str | RenderFailure) -> None:
        """A failure that is not the chart's may pass."""
        if isinstance(output, RenderFailure) and not output.by_the_chart:
            return
        text, notes = (output.reason, {"refused": "yes"}) if isinstance(output, RenderFailure) else (output, {})
        with contextlib.suppress(OSError), self._cache.writing(self._cache.path("documents", key)) as file:
            file.write(zlib.compress(text.encode(), 1))
            self._cache.seal(file, notes).file.close()


def _helm_identity() -> list[object]:
    with contextlib.suppress(OSError):
        status = os.stat(helm_path() or "helm")
        return [helm_path(), status.st_size, status.st_mtime]
    return []
