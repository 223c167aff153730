"""What an engine's sampler does: `sampler_for(index).sample(request)` gives `Minibatches`.

Each batch is sampled on its own. An untyped graph has one vertex type and one edge type.

1. A type's seeds take its local IDs 0, 1, ... as given. A repeated seed takes an ID too, and is
   expanded, but edges that find it point to its first.
2. Rows come hop by hop, then edge type by edge type, then by the major's local ID, then by step.
   A hop's majors are the vertices that the hop before found (at hop 0, the seeds), or with
   `carry_over` all that were found before this hop began.
3. A minor takes its type's next local ID at its first row.

With `d` edges in its list and a fan-out of `k`, a major takes these places in the list, where
`pick(step, below)` is `draw(stream_of(the batch key, hop, edge type), its local ID, step, below)`:

- if `d == 0`, or `k < 0`, or `d <= k` without replacement: 0, ..., d - 1;
- with replacement: `pick(step, d)` at each step below `k`;
- without, by Floyd's algorithm: `pick(step, last + 1)` with `last = d - k + step`, or `last`
  itself if an earlier step took that place.

With times, a list ends before its first edge that is later than the seed, and with `latest` it
also starts `k` edges before that end.

With weights and `k > 0`, the weights of the list lie end to end on a line, and a step takes the one
under the point at `(pick(2 * step, 2**32) * 2**21 + pick(2 * step + 1, 2**21)) / 2**53` of its
length. Without replacement that weight then leaves the line, and the places come out ascending.
The steps end early if the line has no length. `latest` does not go with weights.
"""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, offsets_of
from cugraph_renumber.core.errors import RenumberError


class Layout(NamedTuple):
    """The types of a graph, as int64 arrays on the host."""

    sizes: HostArray  # by vertex type: its vertices are 0, ..., size - 1
    major_types: HostArray  # by edge type
    minor_types: HostArray  # by edge type


class Index(NamedTuple):
    """A graph's edges in lists, one for each edge type and major, on the host or the device.

    List n takes the places from `offsets[n]` to `offsets[n + 1]`. Its edges are in input order, or
    ascend by time. A dense edge type has a list for every vertex that could be its major. A sparse
    one has fewer, for the vertices that it names in `majors`. `offsets`, `majors`, `minors` and
    `positions` are int32, or all int64 if the graph needs that.
    """

    layout: Layout
    first_lists: HostArray  # by edge type, and then the number of lists
    offsets: Array
    majors: Array  # by sparse edge type, and then ascending
    minors: Array  # by place, like the next four
    positions: Array | None  # the row in the input; None if that is the place itself
    times: Array | None = None  # int32 or int64
    weights: Array | None = None  # in the int64 form that weights.py describes
    sums: Array | None = None  # with `weights`, and in their form: running sums within each list
    timed: HostArray | None = None  # with `times`: whether each edge type has them

    @property
    def sparse_lists(self) -> HostArray:
        """By edge type: its entries in `majors`, or -1 if it is dense."""
        lists = np.diff(self.first_lists)
        return np.where(lists < self.layout.sizes[self.layout.major_types], lists, -1)

    @property
    def first_majors(self) -> HostArray:
        """By edge type: where it starts in `majors`. And then their number."""
        return offsets_of(np.maximum(self.sparse_lists, 0))


class Request(NamedTuple):
    """Checked seeds and options. The arrays are on the host, and but for `keys` int64."""

    seeds: HostArray  # by batch, then by vertex type
    seed_counts: HostArray  # [batch, vertex type]
    fanouts: HostArray  # [hop, edge type]; -1 takes all. There may be no hops
    keys: HostArray  # uint64, by batch: a batch's draws depend on its key and on no other batch
    replace: bool = False
    carry_over: bool = False
    disjoint: bool = False  # each seed has a subgraph: its position among its batch's seeds
    times: HostArray | None = None  # of each seed, with `disjoint`: no later edge is taken
    latest: bool = False  # with `times`: draw only from as many last edges as the fan-out


class Minibatches(NamedTuple):
    """Sampled and numbered batches, as int64. Counts are on the host, and the rest by the index."""

    majors: Array  # local IDs, by batch and then in the order above
    minors: Array
    edges: Array  # each row's position in the input
    vertices: Array  # by batch, vertex type and local ID
    edge_counts: HostArray  # [batch, hop, edge type]
    vertex_counts: HostArray  # [batch, vertex type, hop + 1]: the seeds, then what each hop found
    subgraphs: Array | None = None  # of each of `vertices`, with `disjoint`


class Sampler(Protocol):
    """One engine's sampler for one index. Threads may call it at once."""

    def sample(self, request: Request, threads: int | None = None) -> Minibatches: ...


def vertex_bits(layout: Layout, request: Request) -> int:
    """Return the `bits` for which `subgraph << bits | vertex` is a key to number."""
    vertices = sum(layout.sizes.tolist())
    subgraphs = int(request.seed_counts.sum(axis=1).max(initial=1)) if request.disjoint else 1
    if subgraphs << vertices.bit_length() > 2**63:
        raise RenumberError(
            f"{subgraphs:,} subgraphs of {vertices:,} vertices are over the limit of 2**62 pairs a "
            "batch. Sample smaller batches."
        )
    return vertices.bit_length()
