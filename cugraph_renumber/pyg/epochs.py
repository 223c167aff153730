"""One pass of a neighbour loader in the training process: many batches to a call of the sampler."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.runtime import torch_stream
from cugraph_renumber.engines.draws import batch_keys
from cugraph_renumber.pyg.batch_order import BatchOrder
from cugraph_renumber.pyg.prefetching import ReadAhead
from cugraph_renumber.pyg.subgraphs import SampledBatches, Subgraph

# A batch's size is its edges plus its vertices. These are the most that one call should have.
HOST_BUDGET = 2**19  # a few milliseconds' work; a larger batch is a call of its own
DEVICE_BUDGET = 2**25  # spreads a call's launches and waits over many batches
SMALL_BATCH = 2**14  # smaller ones are sampled sooner than they are handed to a thread
MOST_BATCHES = 1024
GROWTH = 8  # a call that is sized by experience has at most this many times the batches seen

Positions = HostArray  # of a batch's inputs among the loader's
Sample = Callable[[list[Positions], HostArray], SampledBatches]  # which also takes their keys


class Call(NamedTuple):
    batches: list[Positions]
    keys: HostArray
    is_small: bool


class CallPlanner:
    """Fills each call up to a budget: at first by a bound on a batch's size, then by experience."""

    def __init__(self, budget: int, bound: Callable[[int], int]) -> None:
        """`bound(inputs)` is the largest size that a batch of so many inputs can have."""
        self._budget, self._bound = budget, bound
        self._seen, self._most_per_input = 0, 0.0

    def observe(self, call: Call, sizes: Sequence[int]) -> None:
        self._seen += len(sizes)
        for batch, size in zip(call.batches, sizes, strict=True):
            self._most_per_input = max(self._most_per_input, size / max(len(batch), 1))

    def calls(self, batches: Iterable[Positions], key: int) -> Iterator[Call]:
        pending: list[Positions] = []
        first = total = 0
        for batch in batches:
            size = self._expected(len(batch), len(pending))
            if pending and (total + size > self._budget or len(pending) == MOST_BATCHES):
                yield self._call(pending, key, first, total)
                pending, first, total = [], first + len(pending), 0
                size = self._expected(len(batch), 0)
            pending.append(batch)
            total += size
        if pending:
            yield self._call(pending, key, first, total)

    def _expected(self, inputs: int, place_in_call: int) -> int:
        if place_in_call < GROWTH * self._seen:
            return int(inputs * self._most_per_input)
        return self._bound(inputs)

    @staticmethod
    def _call(batches: list[Positions], key: int, first: int, total: int) -> Call:
        keys = batch_keys(key, first, first + len(batches))
        return Call(batches, keys, total < SMALL_BATCH * len(batches))


class Epoch(Iterator[Any]):
    """Batches are sampled ahead, but cut out and given their features only when they are asked for.

    All of the user's code runs on the caller's thread. After an error, the next batch follows.
    """

    def __init__(
        self,
        batches: BatchOrder,
        key: int,
        *,
        sample: Sample,
        bound: Callable[[int], int],
        finish: Callable[[Subgraph], Any],
        on_device: bool,
    ) -> None:
        self._batches, self._finish, self._on_device = batches, finish, on_device
        self._planner = CallPlanner(DEVICE_BUDGET if on_device else HOST_BUDGET, bound)
        self._sample, self._ready = sample, deque[Callable[[], Subgraph]]()
        # CuPy's current device and stream belong to a thread, so the GPU's calls stay on this one.
        self._calls = ReadAhead(
            partial(_attempt, sample),
            self._planner.calls(batches, key),
            stays_here=lambda call: on_device or call.is_small,
        )

    def __len__(self) -> int:
        return len(self._batches)

    def __next__(self) -> Any:
        with torch_stream(self._on_device):
            if not self._ready:
                self._receive(*next(self._calls))
            subgraph = self._ready.popleft()()
        return self._finish(subgraph)

    def _receive(self, call: Call, sampled: SampledBatches | None) -> None:
        if sampled is None:
            alone = zip(call.batches, call.keys[:, None], strict=True)
            self._ready.extend(partial(_sample_alone, self._sample, *each) for each in alone)
        else:
            self._planner.observe(call, sampled.sizes)
            self._ready.extend(partial(sampled.cut, batch) for batch in range(len(call.batches)))


def _attempt(sample: Sample, call: Call) -> tuple[Call, SampledBatches | None]:
    """If a shared call fails, its batches go one by one: that needs less memory, and an error that
    comes again belongs to one batch."""
    try:
        return call, sample(call.batches, call.keys)
    except Exception:
        if len(call.batches) == 1:
            raise
        return call, None


def _sample_alone(sample: Sample, batch: Positions, keys: HostArray) -> Subgraph:
    return sample([batch], keys).cut(0)
