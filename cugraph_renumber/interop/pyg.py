"""A batch as the `Data` or `HeteroData` that PyG's loaders give."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import HostArray, as_tensor
from cugraph_renumber.core.schema import EdgeType, Schema
from cugraph_renumber.interop.attributes import (
    Attributes,
    edge_attributes,
    framework_ids,
    name_taken,
    seed_attribute,
)
from cugraph_renumber.interop.features import Features, Needed
from cugraph_renumber.interop.gathering import Buffers
from cugraph_renumber.results.checks import check_export
from cugraph_renumber.results.link_times import find_seed_times
from cugraph_renumber.results.messages import Targets, message_rows, message_types
from cugraph_renumber.results.rows_by_type import RowPicks, majors_and_minors
from cugraph_renumber.results.tables import Tables

_COUNTS = ("num_nodes", "num_edges")  # which PyG works out, unless an attribute has the name


def to_pyg(tables: Tables, batch: int, x: Any, y: Any, exclude: Targets) -> Any:
    features = open_features(x, y, tables.schema, many_batches=False)
    export = PygExport(tables, batch, exclude, features)
    export.gather(features)
    return export.build()


def open_features(x: Any, y: Any, schema: Schema | None, *, many_batches: bool) -> list[Features]:
    return [
        given
        if isinstance(given, Features)
        else Features(given, name, schema, many_batches=many_batches)
        for name, given in (("x", x), ("y", y))
        if given is not None
    ]


class PygExport:
    """One batch's attributes. A loader makes them ahead, and gathers the features later."""

    def __init__(
        self, tables: Tables, batch: int, exclude: Targets, features: Sequence[Features]
    ) -> None:
        check_export(tables, batch, "to_pyg()")
        messages = message_rows(tables, batch, exclude)
        types, seeds = tables.types, tables.seeds
        self._types, self._ids = types, tables.map.ids(batch)
        self._nodes: list[Attributes] = []
        self._seeds: list[Needed] = []
        seeds_by_type = seeds.by_vertex_type(batch, types.num_vertex_types)
        for kind, places in enumerate(seeds_by_type):
            own: Attributes = {each.name: None for each in features if each.covers(kind)}
            own |= _vertices(tables, batch, kind, self._ids[kind], places)
            self._nodes.append(own)
            self._seeds.append(
                seeds.host_index[places] if seeds.given else slice(own["batch_size"])
            )
        # An untyped graph keeps the attributes of its vertices and edges together.
        self._edges: dict[EdgeType, Attributes] = {}
        for kind, triple in enumerate(message_types(tables)):
            self._edges[triple] = {} if types.schema else self._nodes[0]
            _add(self._edges[triple], _edges(tables, kind, *messages[kind]))
        if seeds.links:
            self._add_pairs(tables, batch)
        elif seeds.columns:
            for attributes, places in zip(self._nodes, seeds_by_type, strict=True):
                _add_seed_columns(attributes, tables, places)

    def gather(self, features: Iterable[Features], buffers: Buffers | None = None) -> None:
        """Read the batch's rows of these tables, as they are now."""
        for each in features:
            gathered = each.gather(self._ids, self._seeds, buffers)
            for attributes, rows in zip(self._nodes, gathered, strict=True):
                if rows is not None:
                    attributes[each.name] = rows

    def build(self) -> Any:
        """Return the `Data` or `HeteroData`, once all features are gathered."""
        from cugraph_renumber.interop.pyg_data import build_data, build_hetero_data

        if self._types.schema is None:
            return build_data(self._nodes[0])
        nodes = dict(zip(self._types.vertex_names, self._nodes, strict=True))
        return build_hetero_data(nodes, self._edges)

    def _add_pairs(self, tables: Tables, batch: int) -> None:
        types, seeds = tables.types, tables.seeds
        for kind, ends in enumerate(seeds.by_edge_type(batch, types.num_edge_types)):
            if not ends.size and types.num_edge_types > 1:
                continue
            # Pairs are questions, not messages, so their triple is never reversed.
            if (triple := types.edge_names[kind]) not in self._edges:
                self._edges[triple] = _edges(tables, kind, slice(0, 0), [0] * tables.num_hops)
            own = {"edge_label_index": as_tensor(seeds.local_ids(ends), dtype=np.int64, copy=False)}
            if seeds.label is not None:
                own["edge_label"] = seed_attribute(tables, "label", seeds.label[ends[0]])
            _add(attributes := self._edges[triple], own)
            _add_seed_columns(attributes, tables, ends[0])
            if (times := find_seed_times(seeds.columns)) is not None:
                of_pairs = seed_attribute(tables, "seed_time", times[ends[0]])
                attributes.setdefault("edge_label_time", of_pairs)  # unless a column has that name


def _add(attributes: Attributes, more: Attributes) -> None:
    for key in attributes.keys() & more.keys():
        raise name_taken(key, "edges")
    attributes |= more


def _vertices(
    tables: Tables, batch: int, kind: int, ids: Any, seed_places: slice | HostArray
) -> Attributes:
    """Return the attributes of one vertex type."""
    vertex_map, seeds = tables.map, tables.seeds
    counts = vertex_map.nodes_per_hop[batch, kind].tolist()
    size = counts[0]
    if seeds.given:  # unchecked rows may have majors at hop 0 that are no seeds
        size = int(np.count_nonzero(np.bincount(seeds.host_index[seed_places])))
    own = {
        "n_id": framework_ids(tables, ids),
        "num_nodes": sum(counts),
        "batch_size": size,
        "num_sampled_nodes": counts,
    }
    if seeds.given and not seeds.links:
        own["seed_index"] = as_tensor(seeds.local_ids(seed_places), dtype=np.int64)
    if vertex_map.subgraph is not None:
        subgraph = vertex_map.subgraph[vertex_map.owned(batch, kind)]
        if seeds.links and (pairs := int(seeds.offsets[batch + 1] - seeds.offsets[batch]) // 2):
            subgraph = subgraph % pairs  # both ends of a pair share one subgraph
        own["batch"] = as_tensor(subgraph, dtype=np.int64)
    return own


def _edges(tables: Tables, kind: int, rows: RowPicks, counts: list[int]) -> Attributes:
    """Return the attributes of one edge type."""
    majors, minors = majors_and_minors(tables)
    edge_index = tables.xp.empty((2, sum(counts)), dtype=np.int64)
    edge_index[0], edge_index[1] = minors[rows], majors[rows]
    own = {"edge_index": as_tensor(edge_index, copy=False), "num_sampled_edges": counts}
    columns = edge_attributes(tables, kind, tables.take_columns(rows, kind), "e_id")
    for key in columns.keys() & {*own, *_COUNTS}:
        raise name_taken(key, "edges")
    return own | columns


def _add_seed_columns(attributes: Attributes, tables: Tables, places: slice | HostArray) -> None:
    for name, values in tables.seeds.columns.items():
        # Pairs are often cut from the frame of edges, and then have all of its columns.
        shared = tables.seeds.links and name in tables.columns.names
        key = f"edge_label_{name}" if shared else str(name)
        if key in attributes or key in _COUNTS:
            raise name_taken(str(name), "seeds")
        attributes[key] = seed_attribute(tables, name, values[places])
