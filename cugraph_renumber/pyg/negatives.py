"""Drawing the vertices of negative pairs from a batch's key, on the host for either engine."""

from __future__ import annotations

from typing import Literal, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch_geometric.sampler import NegativeSampling

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.engines.draws import draw, stream_of
from cugraph_renumber.sampling.indexed_graph import IndexedGraph
from cugraph_renumber.sampling.vertex_ids import of_type

End: TypeAlias = Literal["src", "dst"]
NO_HOP = np.full(1, 2**32 - 1, np.uint64)  # so that negatives share no stream with a hop's draws
OWN_SAMPLE_TRIES = 200

# For each graph and vertex type: its vertices in order of time, and their times.
_by_time: WeakKeyDictionary[IndexedGraph, dict[int, tuple[HostArray, HostArray]]]
_by_time = WeakKeyDictionary()


def has_own_sample(negatives: NegativeSampling | None) -> bool:
    """Say whether a subclass draws the vertices, which it may do only on the caller's thread."""
    return negatives is not None and type(negatives).sample is not NegativeSampling.sample


class Candidates:
    """The vertices that one end of a negative pair is drawn from, the earliest first if timed."""

    def __init__(
        self, graph: IndexedGraph, kind: int, negatives: NegativeSampling, end: End
    ) -> None:
        self._negatives, self._end, self._size = negatives, end, int(graph.ids.sizes[kind])
        self._subject = f"vertex{of_type(graph.types, kind)}"
        self._ticks = graph.vertex_ticks(kind)
        self._order = self._sums = None
        if self._ticks is not None:
            if kind not in (known := _by_time.setdefault(graph, {})):
                order = np.argsort(self._ticks[: self._size], kind="stable")
                known[kind] = order, self._ticks[order]
            self._order, self._ascending_ticks = known[kind]
        if (weights := getattr(negatives, f"{end}_weight")) is not None:
            weights = torch.as_tensor(weights).detach().double().cpu().numpy()
            if weights.shape != (self._size,) or not (np.isfinite(weights) & (weights >= 0)).all():
                raise RenumberError(
                    f"{end}_weight needs a finite weight of 0 or more for each {self._subject}, "
                    f"{self._size:,} in all. It has shape {weights.shape}."
                )
            ordered = weights if self._order is None else weights[self._order]
            self._sums = np.concatenate([[0.0], ordered.cumsum()])

    def draw(self, keys: HostArray, steps: HostArray, ticks: HostArray | None) -> HostArray:
        """Return a vertex for each batch key and step, from those that exist at its time."""
        if has_own_sample(self._negatives):
            return self._ask_subclass(len(steps), ticks)
        present = np.full(len(steps), self._size)
        if self._order is not None and ticks is not None:
            present = np.searchsorted(self._ascending_ticks, ticks, side="right")
        totals = present if self._sums is None else self._sums[present]
        if not totals.all():
            raise self._none_to_draw()
        stream = stream_of(keys, NO_HOP, np.full(1, self._end == "dst", np.uint64))
        if self._sums is None and self._size <= 2**32:
            picks = draw(stream, steps, 0, totals).view(np.int64)
        else:
            bits = draw(stream, steps, 0, 2**32) << np.uint64(21) | draw(stream, steps, 1, 2**21)
            picks = np.minimum(bits * 2.0**-53 * totals, np.nextafter(totals, 0))
            if self._sums is not None:
                picks = np.searchsorted(self._sums[1:], picks, side="right")
            picks = picks.astype(np.int64)
        return picks if self._order is None else self._order[picks]

    def _ask_subclass(self, count: int, ticks: HostArray | None) -> HostArray:
        """Call its `sample`, and again in place of vertices that do not exist yet."""
        vertices, lacking = np.empty(count, np.int64), np.arange(count)
        for _ in range(OWN_SAMPLE_TRIES):
            drawn = self._negatives.sample(len(lacking), self._end, self._size).cpu().numpy()
            if ((drawn < 0) | (drawn >= self._size)).any():
                raise RenumberError(f"neg_sampling drew a {self._subject} outside the graph.")
            vertices[lacking] = drawn
            if self._ticks is None or ticks is None:
                return vertices
            if not len(lacking := lacking[self._ticks[drawn] > ticks[lacking]]):
                return vertices
        raise self._none_to_draw()

    def _none_to_draw(self) -> RenumberError:
        weighted = "" if self._sums is None else " with a weight above 0"
        when = "" if self._ticks is None else " at the time of one of the pairs"
        return RenumberError(f"No {self._subject}{weighted} was found{when} to be a negative.")
