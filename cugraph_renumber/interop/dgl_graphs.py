"""Building and cloning DGL blocks: the only module that touches DGL's internals, or imports it."""

from __future__ import annotations

import copy
from functools import lru_cache
from typing import Any

import dgl
from dgl import graph_index, heterograph_index, utils
from dgl.frame import Column, Frame
from dgl.heterograph import DGLBlock

from cugraph_renumber.core.schema import EdgeType

NID, EID = dgl.NID, dgl.EID
Features = dict[str, Any]
Side = dict[str, tuple[int, Features]]  # by vertex type: the count, and tensors by name


class ClonableBlock(DGLBlock):
    """DGL keeps an object's class through `to()`, pickling and copying, so the mend travels."""

    def clone(self) -> Any:
        """Return a copy, features included, that shares no memory with this block."""
        clone = copy.copy(self)
        if type(clone) is DGLBlock:
            clone.__class__ = ClonableBlock
        # DGL rebuilds the graph from type names, which a block has twice. A copy needs no names.
        clone._graph = copy.deepcopy(self._graph)
        clone._node_frames = [_cloned_frame(frame) for frame in self._node_frames]
        clone._edge_frames = [_cloned_frame(frame) for frame in self._edge_frames]
        clone._batch_num_nodes = copy.deepcopy(self._batch_num_nodes)
        clone._batch_num_edges = copy.deepcopy(self._batch_num_edges)
        return clone


def create_block(
    sources: Side, destinations: Side, edges: dict[EdgeType, tuple[Any, Any, Features]]
) -> ClonableBlock:
    """Like `dgl.create_block` with its features set, without its passes over IDs known to fit."""
    names, triples = sorted(sources), sorted(edges)  # DGL's order
    relations, edge_frames = [], []
    for triple in triples:
        (src, dst, features), formats = edges[triple], ["coo", "csr", "csc"]
        sizes = sources[triple[0]][0], destinations[triple[2]][0]
        relations.append(heterograph_index.create_unitgraph_from_coo(2, *sizes, src, dst, formats))
        edge_frames.append(Frame(features, len(src)))
    sides = [side[name] for side in (sources, destinations) for name in names]
    graph = relations[0]
    if len(names) > 1 or len(triples) > 1:
        counts = utils.toindex([count for count, _ in sides], "int64")
        metagraph = _metagraph(tuple(names), tuple(triples))
        graph = heterograph_index.create_heterograph_from_relations(metagraph, relations, counts)
    node_frames = [Frame(features, count) for count, features in sides]
    return ClonableBlock(graph, (names, names), [t[1] for t in triples], node_frames, edge_frames)


@lru_cache(maxsize=64)
def _metagraph(names: tuple[str, ...], triples: tuple[EdgeType, ...]) -> Any:
    """Each vertex type is there twice: as a source, and then as a destination."""
    src = [names.index(triple[0]) for triple in triples]
    dst = [names.index(triple[2]) + len(names) for triple in triples]
    return graph_index.from_coo(2 * len(names), src, dst, True)


def _cloned_frame(frame: Any) -> Any:
    clone = frame.clone()
    clone._initializers = dict(frame._initializers)
    for name, column in frame._columns.items():
        if isinstance(column, Column):  # and not a mark for a feature that a loader is to fetch
            clone._columns[name] = Column(column.data.clone())
    return clone
