"""From a loader's seeds or pairs to the seeds of many batches, labelled as in PyG."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch_geometric.sampler import NegativeSampling

from cugraph_renumber.core.arrays import HostArray, offsets_of
from cugraph_renumber.pyg.negatives import Candidates

TABLE_SPREAD = 64  # values are ranked in a table, and not sorted, if it is at most this much longer


@dataclass(frozen=True, kw_only=True)
class _Inputs:
    """A loader's checked inputs. Each array or tensor has an entry for each, and is on the host."""

    input_type: Any  # PyG's name for the vertex type or the edge type; None if untyped
    input_id: HostArray | None = None  # None stands for 0, 1, ...
    ticks: HostArray | None = None  # the times, as the index compares them
    time: Tensor | None = None  # the times, as a batch shows them
    label: Tensor | None = None
    ids: HostArray  # [end, input]: dense vertex IDs
    kinds: tuple[int, ...]  # each end's vertex type

    def __len__(self) -> int:
        return self.ids.shape[1]

    def __getitem__(self, index: Any) -> Self:
        positions = np.array(index, np.int64).reshape(-1)
        return replace(
            self,
            ids=self.ids.take(positions, axis=1),
            input_id=positions if self.input_id is None else self.input_id[positions],
            ticks=None if self.ticks is None else self.ticks[positions],
            time=None if self.time is None else self.time[positions],
            label=None if self.label is None else self.label[positions],
        )


class NodeInputs(_Inputs):
    """Seeds, which have one end."""


class PairInputs(_Inputs):
    """Pairs, whose ends are their sources and their destinations."""


Inputs: TypeAlias = NodeInputs | PairInputs


class Negatives(NamedTuple):
    """A `NegativeSampling`, with the vertices that it draws for each end."""

    rule: NegativeSampling
    src: Candidates | None  # None for triplets
    dst: Candidates


class ScoredPairs(NamedTuple):
    """The pairs that some batches score: in each batch the given ones, and then the negatives."""

    ends: HostArray  # [2, pair]: local IDs
    offsets: HostArray  # by batch
    origins: HostArray  # the input that each pair is, or was drawn for
    label: Tensor | None
    triplets: bool


class SeededBatches(NamedTuple):
    """Batches that are ready to be sampled. The first three fields are those of a `Request`."""

    seeds: HostArray
    seed_counts: HostArray
    ticks: HostArray | None
    inputs: Inputs  # of all the batches, in order
    input_offsets: HostArray  # by batch
    pairs: ScoredPairs | None = None
    groups: HostArray | None = None  # for disjoint pairs: each seed's pair within its batch


def seed_nodes(inputs: NodeInputs, sizes: HostArray, num_types: int) -> SeededBatches:
    """Cut the inputs into batches of these sizes."""
    counts = np.zeros((len(sizes), num_types), np.int64)
    counts[:, inputs.kinds[0]] = sizes
    return SeededBatches(inputs.ids[0], counts, inputs.ticks, inputs, offsets_of(sizes))


def seed_pairs(
    inputs: PairInputs,
    sizes: HostArray,
    num_types: int,
    keys: HostArray,
    negatives: Negatives | None,
    disjoint: bool,
) -> SeededBatches:
    """Add each batch's negatives, and make the ends of all its pairs its seeds.

    The seeds are the sources and then the destinations if `disjoint`, and else the distinct ends
    in ascending order.
    """
    triplets = negatives is not None and negatives.src is None
    amount = negatives.rule.amount if negatives else 0
    totals = sizes + np.ceil(sizes * amount).astype(np.int64)
    offsets, input_offsets = offsets_of(totals), offsets_of(sizes)
    batch = np.arange(len(sizes)).repeat(totals)
    step = np.arange(offsets[-1]) - offsets[batch]
    given = sizes[batch]
    drawn, group = np.flatnonzero(step >= given), step % given
    if triplets and not disjoint:  # PyG then keeps each pair's negatives side by side
        group[drawn] = (step - given)[drawn] // amount
    origins = input_offsets[batch] + group
    ids, ticks = (
        inputs.ids.take(origins, axis=1),
        None if inputs.ticks is None else inputs.ticks[origins],
    )
    for end, candidates in enumerate(negatives[1:] if negatives else ()):
        if candidates is not None:
            when = None if ticks is None else ticks[drawn]
            ids[end, drawn] = candidates.draw(keys[batch[drawn]], step[drawn], when)

    # Each end of each pair has an owner, which is its batch and vertex type.
    owners = batch * num_types + np.array(inputs.kinds)[:, None]
    if disjoint:
        stands_for = np.arange(ids.size).reshape(ids.shape)
        if triplets:  # a negative shares its source with the given pair
            stands_for[0] = offsets[batch] + group
        identity = owners * ids.size + stands_for
    else:
        identity = (batch * 2 + (owners > owners[::-1])) * (ids.max(initial=0) + 1) + ids
    seed, distinct = _ranks(identity.ravel())
    first = np.empty(distinct, np.int64)  # of each seed, one end that it stands for
    first[seed] = np.arange(len(seed))
    counts = np.bincount(owners.ravel()[first], minlength=len(sizes) * num_types)
    ends = seed.reshape(ids.shape) - offsets_of(counts)[owners]
    label = _labels(inputs.label, origins, drawn) if negatives and not triplets else inputs.label
    pair = first % max(len(batch), 1) if disjoint else None  # a graph with times is disjoint
    return SeededBatches(
        ids.ravel()[first],
        counts.reshape(-1, num_types),
        None if ticks is None else ticks[pair],
        inputs,
        input_offsets,
        ScoredPairs(ends, offsets, origins, label, triplets),
        group[pair] if disjoint else None,
    )


def _ranks(values: HostArray) -> tuple[HostArray, int]:
    """Return each value's place among the ascending distinct ones, and how many those are."""
    if (end := int(values.max(initial=0)) + 1) > TABLE_SPREAD * len(values):
        distinct, ranks = np.unique(values, return_inverse=True)
        return ranks, len(distinct)
    present, ranks = np.zeros(end, bool), np.empty(end, np.int64)
    present[values] = True
    distinct = np.flatnonzero(present)
    ranks[distinct] = np.arange(len(distinct))
    return ranks[values], len(distinct)


def _labels(given: Tensor | None, origins: HostArray, drawn: HostArray) -> Tensor:
    """Return the given pairs' labels, by default 1, with 0 for the negatives."""
    label = torch.ones(len(origins), device="cpu") if given is None else given[origins]
    return label.index_fill_(0, torch.from_numpy(drawn), 0)
