"""A batch as DGL's blocks, and a clone that works on blocks."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from cugraph_renumber.errors import RenumberError
from cugraph_renumber.exports.tensors import as_tensor, edge_attributes, framework_ids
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
    from cugraph_renumber.exports.dgl_clone import ClonableBlock

    return ClonableBlock.clone(block)


def to_dgl(tables: Tables, batch: int, layers: str | None) -> list[Any]:
    blocks = make_blocks(tables, batch, layers, "to_dgl()", lambda array: array)
    return [_convert(tables, block) for block in blocks]


def _convert(tables: Tables, block: Block) -> Any:
    import dgl
    import torch

    from cugraph_renumber.exports.dgl_clone import ClonableBlock

    def keyed(key: Any, *fields: Any) -> Any:
        return fields if tables.schema is not None else [{key: field} for field in fields]

    src, dst, columns = keyed(UNTYPED_EDGE, block.src, block.dst, block.edge_columns)
    edges = {t: tuple(as_tensor(end[t], dtype=np.int64) for end in (src, dst)) for t in src}
    graph = dgl.create_block(edges, *keyed(UNTYPED_VERTEX, block.num_src, block.num_dst))
    graph.__class__ = ClonableBlock
    sides = keyed(UNTYPED_VERTEX, block.src_vertices, block.dst_vertices)
    for nodes, by_type in zip((graph.srcnodes, graph.dstnodes), sides, strict=True):
        for name, vertices in by_type.items():
            if torch.is_tensor(ids := framework_ids(tables, vertices)):
                nodes[name].data[dgl.NID] = ids
    for triple, own in columns.items():
        for key, values in edge_attributes(tables, own, dgl.EID).items():
            if torch.is_tensor(values):
                graph.edges[triple].data[key] = values
    return graph
