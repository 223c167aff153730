"""A batch as DGL's blocks, and a clone that works on blocks."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import is_torch
from cugraph_renumber.interop.tensors import as_tensor, edge_attributes, framework_ids
from cugraph_renumber.results.block import Block, make_blocks
from cugraph_renumber.results.tables import Tables

UNTYPED_VERTEX, UNTYPED_EDGE = "_N", ("_N", "_E", "_N")  # DGL's names


def clone_block(block: Any) -> Any:
    """Return a copy of any DGL block, features included, that shares no memory with it.

    DGL's own `clone()` merges the source and destination types, and so breaks a block. The copy's
    `clone()` works. Gradients flow back through cloned features, as with `Tensor.clone`.
    """
    if isinstance(block, Block):
        return block.clone()
    dgl = sys.modules.get("dgl")
    if dgl is None or not isinstance(block, dgl.DGLGraph) or not block.is_block:
        raise RenumberError(
            f"clone_block takes one block, not {type(block).__name__}. Clone a list of blocks one "
            "by one, and a whole graph with its own clone()."
        )
    from cugraph_renumber.interop.dgl_graphs import ClonableBlock

    return ClonableBlock.clone(block)


def to_dgl(tables: Tables, batch: int, layers: str | None) -> list[Any]:
    blocks = make_blocks(tables, batch, layers, "to_dgl()", lambda array: array)
    return [_convert(tables, block) for block in blocks]


def _convert(tables: Tables, block: Block) -> Any:
    from cugraph_renumber.interop.dgl_graphs import EID, NID, create_block

    def by_type(key: Any, *fields: Any) -> list[tuple[Any, ...]]:
        if tables.schema is None:
            return [(key, *fields)]
        return [(own, *(field[own] for field in fields)) for own in fields[0]]

    sources, destinations = (
        {
            name: (count, _tensors({NID: framework_ids(tables, vertices)}))
            for name, count, vertices in by_type(UNTYPED_VERTEX, *side)
        }
        for side in ((block.num_src, block.src_vertices), (block.num_dst, block.dst_vertices))
    )
    edges = {
        triple: (
            as_tensor(src, dtype=np.int64),
            as_tensor(dst, dtype=np.int64),
            _tensors(edge_attributes(tables, own, EID)),
        )
        for triple, src, dst, own in by_type(UNTYPED_EDGE, block.src, block.dst, block.edge_columns)
    }
    return create_block(sources, destinations, edges)


def _tensors(features: dict[str, Any]) -> dict[str, Any]:
    """Leave out what DGL cannot hold, such as strings."""
    return {key: value for key, value in features.items() if is_torch(value)}
