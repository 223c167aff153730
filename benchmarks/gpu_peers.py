"""Other ways to renumber a sample that is already on a GPU.

A peer takes a workload of device arrays and returns the local src, the local dst and the map, each
as a list of parts. As on the CPU, peers have every advantage: nothing is validated, parts are not
joined, IDs are known to be small, and each source may be assumed to have been reached before.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

Answer = Sequence[Sequence[Any]]


@dataclass
class OnDevice:
    """A workload's columns as arrays of `xp`, and what a sampler would know about them."""

    xp: Any
    src: Any
    dst: Any
    hop: Any
    batch_id: Any
    seeds: Any
    seed_batch: Any
    row_offsets: list[int]
    seed_offsets: list[int]
    id_bits: int
    hop_bits: int

    @classmethod
    def upload(cls, workload: dict[str, np.ndarray], xp: Any) -> OnDevice:
        sizes = np.diff(workload["seed_offsets"])
        batches = np.arange(len(sizes) + 1, dtype=workload["batch_id"].dtype)
        columns = [workload[name] for name in ("src", "dst", "hop", "batch_id", "seeds")]
        return cls(
            xp,
            *map(xp.asarray, columns),
            seed_batch=xp.asarray(batches[:-1].repeat(sizes)),
            row_offsets=workload["batch_id"].searchsorted(batches).tolist(),
            seed_offsets=workload["seed_offsets"].tolist(),
            id_bits=(int(workload["id_range"]) - 1).bit_length(),
            hop_bits=(int(workload["hop"].max()) + 1).bit_length(),
        )


def sort_unique_search(w: OnDevice) -> Answer:
    """cuGraph's method, for all batches at once. It gives `order="sorted"`.

    Batch, ID and hop are packed into one integer, so that the large sort moves no payload.
    """
    xp, batch = w.xp, w.batch_id.astype(np.int64) << w.id_bits
    of_seeds, of_dst = w.seed_batch.astype(np.int64) << w.id_bits | w.seeds, batch | w.dst
    packed = xp.concatenate([of_seeds << w.hop_bits, of_dst << w.hop_bits | w.hop + 1])
    packed.sort()
    keys = packed >> w.hop_bits
    least = packed[xp.concatenate([xp.ones(1, dtype=bool), keys[1:] != keys[:-1]])]
    keys, hop = least >> w.hop_bits, least & (1 << w.hop_bits) - 1
    owner = (keys >> w.id_bits).astype(np.int32)
    order = xp.argsort(owner << w.hop_bits | hop.astype(np.int32), kind="stable")
    local = xp.empty(len(keys), dtype=np.int32)
    local[order] = _count_within(xp, owner, len(w.seed_offsets))
    src, dst = (local[xp.searchsorted(keys, wanted)] for wanted in (batch | w.src, of_dst))
    return [src], [dst], [keys[order] & (1 << w.id_bits) - 1]


def torch_unique(w: OnDevice, torch: Any) -> Answer:
    """`torch.unique` for each batch, re-ranked by first appearance."""
    src, dst, seeds = map(torch.from_dlpack, (w.src, w.dst, w.seeds))
    parts = []
    for rows, own in zip(pairwise(w.row_offsets), pairwise(w.seed_offsets), strict=True):
        ids = torch.cat([seeds[slice(*own)], dst[slice(*rows)]])
        distinct, inverse = torch.unique(ids, return_inverse=True)
        first = torch.full_like(distinct, len(ids))
        first.scatter_reduce_(0, inverse, torch.arange(len(ids), device=ids.device), "amin")
        order = first.argsort()
        local = torch.empty_like(order)
        local[order] = torch.arange(len(order), device=ids.device)
        new_src = local[torch.searchsorted(distinct, src[slice(*rows)])]
        parts.append((new_src, local[inverse[own[1] - own[0] :]], distinct[order]))
    return list(zip(*parts, strict=True))


def groupby_and_merge(w: OnDevice, frames: Any) -> Answer:
    """The groupby-min and merge recipe, in cuDF. Its merge does not keep the order of the rows."""
    xp, keys = w.xp, ["batch", "vertex"]
    batch, vertex = xp.concatenate([w.seed_batch, w.batch_id]), xp.concatenate([w.seeds, w.dst])
    place = xp.arange(len(batch), dtype=np.int32)
    appearances = frames.DataFrame({"batch": batch, "vertex": vertex, "place": place})
    table = appearances.groupby(keys, sort=False).min().reset_index()
    table = table.sort_values(["batch", "place"], ignore_index=True)[keys]
    table["local"] = _count_within(xp, table["batch"].values, len(w.seed_offsets))
    ends = []
    for ids in (w.src, w.dst):
        rows = frames.DataFrame({"batch": w.batch_id, "vertex": ids, "row": place[: len(ids)]})
        joined, local = rows.merge(table, on=keys), xp.empty(len(ids), dtype=np.int32)
        local[joined["row"].values] = joined["local"].values
        ends.append([local])
    return *ends, [table["vertex"].values]


def copy_floor(w: OnDevice) -> Answer:
    """Not a renumbering: copy src and dst into fresh arrays."""
    return [w.src.copy()], [w.dst.copy()], []


def _count_within(xp: Any, batch: Any, batches: int) -> Any:
    """Number the entries of each batch from 0. The batches ascend."""
    starts = xp.searchsorted(batch, xp.arange(batches, dtype=batch.dtype)).astype(np.int32)
    return xp.arange(len(batch), dtype=np.int32) - starts[batch]
