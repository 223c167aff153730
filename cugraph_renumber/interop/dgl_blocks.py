"""A batch as DGL's blocks, and a clone that works on blocks."""

from __future__ import annotations

import copy
import sys
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np

from cugraph_renumber.core.arrays import as_tensor
from cugraph_renumber.core.errors import RenumberError, warn
from cugraph_renumber.core.schema import EdgeType
from cugraph_renumber.frames import is_torch
from cugraph_renumber.interop.attributes import (
    Attributes,
    edge_attributes,
    framework_ids,
    name_taken,
    seed_attribute,
)
from cugraph_renumber.results.block import Block, make_blocks
from cugraph_renumber.results.checks import Layers
from cugraph_renumber.results.messages import Targets, message_types
from cugraph_renumber.results.rows_by_type import check_layer_sizes
from cugraph_renumber.results.tables import Tables

AnyBlock = TypeVar("AnyBlock")
Side = dict[str, tuple[int, Attributes]]  # by vertex type: the count, and tensors by name
Relations = dict[EdgeType, tuple[Any, Any, Attributes]]  # src, dst, and tensors by name


def clone_block(block: AnyBlock) -> AnyBlock:
    """Return a copy of any DGL block, features included, that shares no memory with it.

    DGL's own `clone()` merges the source and destination types, and so breaks a block. The copy's
    `clone()` works. Gradients flow back through cloned features, as with `Tensor.clone`.
    """
    given: Any = block
    dgl = sys.modules.get("dgl")
    is_dgl = dgl is not None and isinstance(given, dgl.DGLGraph) and given.is_block
    if not is_dgl and not isinstance(given, Block):
        raise RenumberError(
            f"clone_block takes one block, not {type(block).__name__}. Clone a list of blocks one "
            "by one, and a whole graph with its own clone()."
        )
    return _clone(given) if is_dgl else given.clone()


def _clone(block: Any) -> Any:
    """Return a copy, features included, that shares no memory with this block."""
    bare = block.local_var()  # a deep copy would cut the features off from their gradients
    for features in _features(bare):
        for key in list(features):
            del features[key]
    clone = copy.deepcopy(bare)
    if type(clone) in _block_class().__bases__:
        clone.__class__ = _block_class()
    for old, new in zip(_features(block), _features(clone), strict=True):
        for key, value in old.items():  # tensors, or marks for those that a loader is to fetch
            new[key] = value.clone() if is_torch(value) else value
    return clone


def _features(block: Any) -> list[Any]:
    return [
        *(block.srcnodes[name].data for name in block.srctypes),
        *(block.dstnodes[name].data for name in block.dsttypes),
        *(block.edges[triple].data for triple in block.canonical_etypes),
    ]


@cache
def _block_class() -> type:
    """DGL keeps an object's class through `to()`, pickling and copying, so its `clone` travels."""
    from dgl.heterograph import DGLBlock

    return type("ClonableBlock", (DGLBlock,), {"clone": _clone, "__module__": "cugraph_renumber"})


def __getattr__(name: str) -> type:
    """Pickles name the class, which can only be made once DGL is imported."""
    if name != "ClonableBlock":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _block_class()


def to_dgl(tables: Tables, batch: int, layers: Layers, exclude: Targets) -> list[Any]:
    check_layer_sizes(tables, batch, batch + 1, "to_dgl()")
    blocks = make_blocks(tables, batch, layers, exclude, "to_dgl()", lambda array: array)
    from dgl import EID, NID

    names, triples = tables.types.vertex_names, message_types(tables)
    named_by_text = False

    def side(counts: Any, vertices: Any) -> Side:
        nonlocal named_by_text
        by_type: Side = {}
        for name, count, ids in zip(names, _each(counts), _each(vertices), strict=True):
            ids = framework_ids(tables, ids)
            named_by_text |= not is_torch(ids)
            by_type[name] = count, {NID: ids} if is_torch(ids) else {}
        return by_type

    converted = []
    for block in blocks:
        columns = _each(block.edge_columns) if tables.schema else [block.edge_columns]
        by_type = zip(triples, _each(block.src), _each(block.dst), columns, strict=True)
        relations = {
            triple: (
                as_tensor(src, dtype=np.int64),
                as_tensor(dst, dtype=np.int64),
                _only_tensors(edge_attributes(tables, kind, own, EID), "edges"),
            )
            for kind, (triple, src, dst, own) in enumerate(by_type)
        }
        destinations = side(block.num_dst, block.dst_vertices)
        if block.hop == 0 and tables.seeds.columns and not tables.seeds.links:
            _add_seed_columns(destinations, tables, batch)
        converted.append(_create(side(block.num_src, block.src_vertices), destinations, relations))
    if named_by_text:
        warn(
            "DGL holds only tensors, so its blocks have no NID where the vertex IDs are not "
            "integers. A block's vertices are the first of batch.vertices."
        )
    return converted


def _only_tensors(columns: Attributes, owner: str) -> Attributes:
    for key, value in columns.items():
        if not is_torch(value):
            name = "The ID column" if key == sys.modules["dgl"].EID else f"Column {key!r}"
            raise RenumberError(
                f"{name} of the {owner} holds no numbers, and DGL holds only tensors. Convert or "
                "drop it before renumbering, or use batch.blocks()."
            )
    return columns


def _each(field: Any) -> list[Any]:
    """Return a block's field as a list by type."""
    return list(field.values()) if isinstance(field, dict) else [field]


def _add_seed_columns(destinations: Side, tables: Tables, batch: int) -> None:
    """Give the seeds' columns to the innermost block's destinations, which are the seeds."""
    seeds = tables.seeds
    by_type = seeds.by_vertex_type(batch, len(destinations))
    for (count, features), places in zip(destinations.values(), by_type, strict=True):
        order = np.argsort(seeds.host_index[places])
        if not np.array_equal(seeds.host_index[places][order], np.arange(count)):
            raise RenumberError(
                f"A DGL block has one row a vertex, so it cannot hold the seeds' columns "
                f"{list(seeds.columns)} unless each vertex of hop 0 is exactly one seed. Drop the "
                "repeated seeds or the columns before renumbering, or use batch.blocks()."
            )
        for name, values in seeds.columns.items():
            if str(name) in features:
                raise name_taken(str(name), "seeds")
            column = seed_attribute(tables, name, values[places][order])
            features |= _only_tensors({str(name): column}, "seeds")


def _create(sources: Side, destinations: Side, edges: Relations) -> Any:
    """Like `dgl.create_block` with its features set, without its passes over IDs known to fit."""
    from dgl import heterograph_index, utils
    from dgl.frame import Frame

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
    return _block_class()(graph, (names, names), [t[1] for t in triples], node_frames, edge_frames)


@lru_cache(maxsize=64)
def _metagraph(names: tuple[str, ...], triples: tuple[EdgeType, ...]) -> Any:
    """Each vertex type is there twice: as a source, and then as a destination."""
    from dgl import graph_index

    src = [names.index(triple[0]) for triple in triples]
    dst = [names.index(triple[2]) + len(names) for triple in triples]
    return graph_index.from_coo(2 * len(names), src, dst, True)
