"""A loader's seeds, pairs, times and labels, in the forms that users hold them, checked."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.loader.utils import get_edge_label_index

from cugraph_renumber.core.arrays import HostArray, as_tensor, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.schema import EdgeType
from cugraph_renumber.frames import Frames, find_frame, read_mask, read_numbers
from cugraph_renumber.inputs.columns import matching, normalize_name
from cugraph_renumber.interop.features import KEY_NAMES
from cugraph_renumber.pyg.seeding import NodeInputs, PairInputs
from cugraph_renumber.sampling.indexed_graph import IndexedGraph

OpenFrame: TypeAlias = tuple[Frames, Any]


def split_nodes(graph: IndexedGraph, given: Any) -> tuple[str | None, Any]:
    """Return the type that `input_nodes` names, and its seeds or None for all."""
    name, seeds = None, given
    if isinstance(given, str):
        name, seeds = given, None
    elif isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[0], str):
        two_keys = graph.schema is None and isinstance(given[1], str)
        name, seeds = (None, given) if two_keys else given
    elif _names_no_type(given):
        seeds = given[1]
    if graph.schema is None and name is not None:
        raise RenumberError(f"input_nodes names the type {name!r}, but the graph has no types.")
    if graph.schema is not None and name not in graph.types.vertex_names:
        raise RenumberError(
            f"input_nodes must be one of the node types {list(graph.types.vertex_names)} or "
            f"(node type, seeds), but its type is {name!r}."
        )
    return name, seeds


def split_pairs(graph: IndexedGraph, data: Any, given: Any) -> tuple[EdgeType | None, Any]:
    """Return the type that `edge_label_index` names, and its pairs or None for all its edges."""
    if graph.schema is None:
        return None, given[1] if _names_no_type(given) else given
    listed = isinstance(given, tuple | list) and len(given) > 0
    if isinstance(given, str) or (listed and all(isinstance(part, str) for part in given)):
        name, pairs = given, None
    elif listed and len(given) == 2 and isinstance(given[0], str | tuple | list):
        name, pairs = given
    else:
        raise RenumberError(
            "edge_label_index must be an edge type or (edge type, pairs). There are "
            f"{list(graph.types.edge_names)}."
        )
    if isinstance(data, HeteroData):  # which also knows a type by its relation or by its ends
        name = data._to_canonical(*([name] if isinstance(name, str) else name))
    if pairs is not None and not isinstance(name, str) and len(name) == 3:
        return tuple(name), pairs  # the graph need not have edges of this type
    return graph.types.edge_names[graph.schema.edge_type_id(name)], pairs


def all_pairs(graph: IndexedGraph, data: Any, name: EdgeType | None) -> Any:
    """Return a type's edges in PyG's data."""
    if isinstance(data, tuple | list) and name is not None:
        return get_edge_label_index(data, name)[1]
    store = data if name is None else data[name]
    if not isinstance(store, tuple | list) and "edge_index" in store:
        return store["edge_index"]
    return graph.edges_of(_edge_kind(graph, name))[:2]


def own_edges(
    graph: IndexedGraph, name: EdgeType | None, times: Any, label: Any, input_id: Any
) -> PairInputs:
    """Return all of a `Graph`'s edges of one type, by default each at its own time."""
    src, dst, own_times = graph.edges_of(_edge_kind(graph, name))
    times = own_times if times is None else times
    return _pairs(graph, name, np.stack([src, dst]), times, label, input_id)


def node_inputs(
    graph: IndexedGraph, name: str | None, seeds: Any, times: Any, input_id: Any, *, masks: bool
) -> NodeInputs:
    kind = _vertex_kind(graph, name)
    if found := _as_frame(seeds):
        seeds, times, masks = _key_column(found, name), _column_or(found, times), False
    elif isinstance(seeds, list | tuple) and seeds and isinstance(seeds[0], Tensor):
        seeds = torch.tensor(seeds, device="cpu")
    if seeds is None:
        ids = np.arange(graph.ids.sizes[kind])
    else:
        ids = np.array(graph.find_seeds(seeds, kind, masks=masks))
        if masks and input_id is None and read_mask(seeds) is not None:
            input_id = ids  # as in PyG
    ticks, time = _read_times(graph, times, ids, kind, "input_time")
    return NodeInputs(
        input_type=name,
        ids=ids[None],
        kinds=(kind,),
        input_id=_read_input_id(input_id, len(ids)),
        ticks=ticks,
        time=time,
    )


def pair_inputs(
    graph: IndexedGraph, name: EdgeType | None, pairs: Any, times: Any, label: Any, input_id: Any
) -> PairInputs:
    if found := _as_frame(pairs):
        times = _own_times(graph, name, found) if times is None else _column_or(found, times)
        pairs, label = graph.pair_ends(found[1], name), _column_or(found, label)
    shape = tuple(pairs.shape) if hasattr(pairs, "shape") else None
    if shape is None and isinstance(pairs, tuple | list):
        rows = [row for row in pairs if hasattr(row, "__len__") and not isinstance(row, str)]
        shape = len(pairs), *{len(row) for row in rows}
    if shape is None or len(shape) != 2 or shape[0] != 2:
        raise RenumberError(
            f"edge_label_index has shape {shape}, but needs 2 rows of one length: the sources, and "
            "then the destinations."
        )
    pairs = pairs.as_tensor() if hasattr(pairs, "as_tensor") else pairs  # PyG's EdgeIndex
    ends = [
        graph.find_seeds(pairs[end], kind, f"edge_label_index[{end}]", masks=False)
        for end, kind in enumerate(_end_kinds(graph, name))
    ]
    return _pairs(graph, name, np.stack(ends), times, label, input_id)


def _pairs(
    graph: IndexedGraph,
    name: EdgeType | None,
    ids: HostArray,
    times: Any,
    label: Any,
    input_id: Any,
) -> PairInputs:
    if graph.is_temporal and times is None:
        raise RenumberError("The graph has times, so each pair needs one. Pass edge_label_time=.")
    kinds = _end_kinds(graph, name)
    ticks, time = _read_times(graph, times, ids[0], kinds[0], "edge_label_time")
    return PairInputs(
        input_type=name,
        ids=ids,
        kinds=kinds,
        input_id=_read_input_id(input_id, ids.shape[1]),
        ticks=ticks,
        time=time,
        label=None if label is None else _one_for_each(label, ids.shape[1], "edge_label"),
    )


def _names_no_type(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2 and given[0] is None


def _as_frame(given: Any) -> OpenFrame | None:
    return None if isinstance(given, Tensor | np.ndarray | tuple | list) else find_frame(given)


def _column_or(found: OpenFrame, given: Any) -> Any:
    """Return the column that `given` names, or else `given`."""
    library, frame = found
    named = matching(library.names(frame), given) if isinstance(given, str) else ()
    return library.column(frame, named[0]) if len(named) == 1 else given


def _key_column(found: OpenFrame, name: str | None) -> Any:
    library, frame = found
    names = list(library.names(frame))
    known = (*KEY_NAMES, *map(normalize_name, (name, f"{name}_id") if name else ()))
    keys = names if len(names) == 1 else [own for own in names if normalize_name(own) in known]
    if len(keys) != 1:
        raise RenumberError(f"input_nodes has the columns {names}. Pass the one of the seeds.")
    return library.column(frame, keys[0])


def _own_times(graph: IndexedGraph, name: EdgeType | None, found: OpenFrame) -> Any:
    """Pairs that are cut from a `Graph`'s edges still have the column that its times are from."""
    if not graph.source.frames or (name is not None and name not in graph.types.edge_names):
        return None
    time = graph.source.frames[graph.source.frame_number(_edge_kind(graph, name))].time
    library, frame = found
    return library.column(frame, time) if time in library.names(frame) else None


def _vertex_kind(graph: IndexedGraph, name: str | None) -> int:
    return graph.schema.node_type_id(name or "") if graph.schema else 0


def _edge_kind(graph: IndexedGraph, name: EdgeType | None) -> int:
    return graph.schema.edge_type_id(name) if graph.schema and name else 0


def _end_kinds(graph: IndexedGraph, name: EdgeType | None) -> tuple[int, ...]:
    return tuple(_vertex_kind(graph, end) for end in (name[::2] if name else (None, None)))


def _read_times(
    graph: IndexedGraph, given: Any, ids: HostArray, kind: int, option: str
) -> tuple[HostArray | None, Tensor | None]:
    """Return the seeds' ticks, and the times that their batches show."""
    if not graph.is_temporal:
        if given is not None:
            raise RenumberError(
                f"{option} was given, but the sampler has no times, so it would draw later edges. "
                "Give it time_attr=, or its Graph time=."
            )
        return None, None
    if given is not None and (isinstance(given, str) or not hasattr(given, "__len__")):
        ticks = graph.seed_times([given], np.zeros(1, np.int64), kind).repeat(len(ids))
    else:
        ticks = np.array(graph.seed_times(given, ids, kind))
    if isinstance(given, Tensor):
        return ticks, given.detach().to("cpu", copy=True)
    return ticks, as_tensor(graph.time_values(ticks))


def _read_input_id(given: Any, count: int) -> HostArray | None:
    return None if given is None else _one_for_each(given, count, "input_id").numpy().copy()


def _one_for_each(given: Any, count: int, option: str) -> Tensor:
    if not isinstance(given, Tensor):
        if (numbers := read_numbers(given)) is None:
            raise RenumberError(f"{option} must hold numbers; convert it to a tensor.")
        given = as_tensor(to_host(numbers), option)
    if given.shape[:1] != (count,):
        raise RenumberError(f"{option} has shape {tuple(given.shape)}, but needs {count:,} rows.")
    return given.to(torch.device("cpu"))
