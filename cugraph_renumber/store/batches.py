"""The `batches` table: a row for each batch, with its part and its counts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.store.blocks import RowReader
from cugraph_renumber.store.dtypes import whole
from cugraph_renumber.store.encoding import id_array
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import Manifest, damaged

COLUMNS = ["batch_id", "part", "seeds", "edges_per_hop", "nodes_per_hop"]


@dataclass(frozen=True)
class Batches:
    ids: HostArray  # ascending
    part: HostArray  # positions in the manifest's parts
    seeds: HostArray
    edges_per_hop: HostArray  # (batches, num_hops)
    nodes_per_hop: HostArray  # (batches, vertex types, num_hops + 1)

    def take(self, rows: HostArray) -> Batches:
        return Batches(*(array[rows] for array in vars(self).values()))

    def sizes(self) -> dict[str, HostArray]:
        """Return each batch's rows, by table."""
        return {
            "edges": self.edges_per_hop.sum(axis=1),
            "renumber_map": self.nodes_per_hop.sum(axis=(1, 2)),
            "seeds": self.seeds,
        }

    def to_arrow(self) -> pa.Table:
        counts = [_lists(self.edges_per_hop), _lists(self.nodes_per_hop)]
        return pa.table([id_array(self.ids), self.part, self.seeds, *counts], COLUMNS)


def read_batches(folder: Folder, manifest: Manifest) -> Batches:
    """Read the table, and check it against the manifest."""
    table = RowReader(folder, manifest.batches).read(columns=COLUMNS)
    schema, hops, count = manifest.options.schema, manifest.num_hops, len(table)
    types = len(schema.node_types) if schema else 1
    try:
        ids, part, seeds = (table[name].to_numpy() for name in COLUMNS[:3])
        edges, nodes = (whole(table[name]).flatten().to_numpy() for name in COLUMNS[3:])
        batches = Batches(
            ids, part, seeds, edges.reshape(count, hops), nodes.reshape(count, types, hops + 1)
        )
        _check(batches, manifest)
    except (pa.ArrowException, AttributeError, TypeError, ValueError) as error:
        raise damaged(folder, manifest.batches.path, error) from error
    return batches


def _check(batches: Batches, manifest: Manifest) -> None:
    if (batches.ids[1:] <= batches.ids[:-1]).any():
        raise ValueError("its batch IDs do not ascend")
    for table, sizes in batches.sizes().items():
        listed = [part.files[table].rows if table in part.files else 0 for part in manifest.parts]
        if np.bincount(batches.part, sizes, len(listed)).tolist() != listed:
            raise ValueError(f"its counts do not add up to the rows of {table}")


def _lists(counts: HostArray) -> pa.Array:
    width = int(np.prod(counts.shape[1:]))
    offsets = np.arange(len(counts) + 1) * width
    return pa.LargeListArray.from_arrays(offsets, counts.ravel().astype(np.int64, copy=False))
