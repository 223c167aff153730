"""The types of DistDGL configs and of PyG and DGL graphs, as arguments for `Schema`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from cugraph_renumber.core.errors import Option, RenumberError

# What DGL calls the types of an untyped graph.
_NODE, _EDGE = "_N", "_E"
UNTYPED = (_NODE,), ((_NODE, _EDGE, _NODE),)


def parse_json(text: str | bytes) -> Any:
    """Parse JSON, refusing a repeated key: which one counts would depend on their order."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise RenumberError(f"The key {key!r} appears twice; remove one.")
            found[key] = value
        return found

    try:
        return json.loads(text, object_pairs_hook=unique)
    except RecursionError as error:
        raise RenumberError("It is nested too deeply.") from error


def read_distdgl(path: Any, global_ids: bool) -> tuple[Any, Any, Any, Any]:
    """Return a config's vertex types, edge types, ID ranges if wanted, and vertex count."""
    import fsspec

    try:
        files, name = fsspec.core.url_to_fs(str(path))
        config = parse_json(files.cat_file(name))
    except (OSError, ValueError, ImportError) as error:
        raise RenumberError(str(error)) from error
    if not isinstance(config, dict) or not config.keys() & {"ntypes", "node_map"}:
        raise RenumberError("It has no ntypes or node_map; pass the JSON of partition_graph().")
    nodes = _type_table(config, "ntypes", "node_map", _NODE)
    edges = _canonical(_type_table(config, "etypes", "edge_map", _EDGE), list(nodes))
    return (
        nodes,
        edges,
        _ranges(config, list(nodes)) if global_ids else None,
        config.get("num_nodes"),
    )


def check_coverage(ranges: Sequence[Sequence[tuple[int, int]]], count: Any) -> None:
    """Check that ranges which do not overlap leave no gap, since a gap shifts per-type IDs."""
    pairs = [pair for of_type in ranges for pair in of_type]
    owned, end = sum(b - a for a, b in pairs), max((b for _, b in pairs), default=0)
    if owned != end or count not in (None, end):
        raise RenumberError(
            f"node_map covers {owned} of the IDs below {end}, and num_nodes is {count!r}; the "
            "three must agree. Pass ",
            Option("global_ids", False),
            " to read the types alone.",
        )


def _type_table(config: dict[str, Any], key: str, map_key: str, default: str) -> dict[str, Any]:
    """Return name to ID. The earliest configs are untyped, and have no such table."""
    table, ranges = config.get(key, {default: 0}), config.get(map_key)
    if not isinstance(table, dict):
        raise RenumberError(f"{key} must map names to IDs, not {table!r}.")
    if isinstance(ranges, dict) and (odd := sorted(ranges.keys() ^ table.keys())):
        raise RenumberError(f"{key} and {map_key} must have the same types, but differ in {odd}.")
    return table


def _canonical(edges: dict[str, Any], nodes: list[str]) -> dict[Any, Any]:
    """Give the bare relation names of DGL before 1.0 their endpoint types."""
    if any(":" in name for name in edges):
        return edges
    if len(nodes) > 1 and edges:
        raise RenumberError(
            f"Its edge types {sorted(edges)} do not say which of {sorted(nodes)} they join, as "
            "before DGL 1.0. Spell them 'src:relation:dst' in etypes and edge_map, or build a "
            "cr.Schema yourself."
        )
    return {(node, name, node): kind for name, kind in edges.items() for node in nodes}


def _ranges(config: dict[str, Any], nodes: list[str]) -> Any:
    node_map = config.get("node_map")
    if isinstance(node_map, dict):
        return node_map
    if len(nodes) == 1:  # global and per-type IDs are then the same
        return None
    raise RenumberError(
        "node_map does not give each type's ID ranges. Pass ",
        Option("global_ids", False),
        " if the samples hold per-type IDs.",
    )


def read_pyg(data: Any) -> tuple[Any, Any]:
    """Return the vertex and edge types of a `HeteroData`, or of its metadata."""
    metadata = data.metadata() if callable(getattr(data, "metadata", None)) else data
    try:
        nodes, edges = metadata if isinstance(metadata, tuple | list) else ()
        # PyG does not list a type that has edges but no attributes.
        unlisted = {end for src, _, dst in edges for end in (src, dst)}.difference(nodes)
        return nodes + type(nodes)(sorted(unlisted)), edges
    except (TypeError, ValueError) as error:
        raise RenumberError(
            f"Expected a HeteroData or its metadata(), not this {type(data).__name__}. An untyped "
            "graph needs no schema."
        ) from error


def read_dgl(graph: Any) -> tuple[Any, Any]:
    """Return the vertex and edge types of a DGL graph or block."""
    if not hasattr(graph, "get_etype_id"):
        raise RenumberError(f"Expected one DGL graph or block, not {type(graph).__name__}.")
    edges = {triple: graph.get_etype_id(triple) for triple in graph.canonical_etypes}
    if not getattr(graph, "is_block", False):
        return {name: graph.get_ntype_id(name) for name in graph.ntypes}, edges
    # A block lists each side's types apart. A sampled one has its graph's on the source side;
    # otherwise they are sorted, as DGL sorts those of a new graph.
    names = set(graph.ntypes)
    return graph.srctypes if names == set(graph.srctypes) else sorted(names), edges
