"""Message-flow blocks: what each layer of a model reads and writes."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from cugraph_renumber.core.arrays import as_tensor, device_module, is_numeric, to_host
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.frames import is_torch
from cugraph_renumber.results.checks import Layers, check_export
from cugraph_renumber.results.messages import Targets, message_rows, message_types
from cugraph_renumber.results.rows_by_type import RowPicks, majors_and_minors
from cugraph_renumber.results.tables import Tables

Wrap = Callable[[Any], Any]
ByHop = list[tuple[Any, ...]]

_LAYERS_HELP = (
    "use layers='cumulative' if the sampler expanded each vertex once (PyG; cuGraph's 'exclude'), "
    "so that a layer needs the rows of hops 0..k, or layers='per_hop' if it expanded all earlier "
    "vertices again at each hop (DGL; cuGraph's 'carryover'), so that a layer is hop k alone. "
    "df.renumber.describe() says which fits."
)


@dataclass(eq=False, repr=False, slots=True)
class Block:
    """One layer. Messages flow from `src`, the minors, to `dst`, the majors.

    The destinations are the batch's vertices up to `hop`, and the sources those up to `hop + 1`,
    so the destinations are also the first sources. Arrays are views of the result's where they can.

    Given a schema, what is said of vertices is a dict keyed by vertex type, and what is said of
    edges is a dict keyed by `(source type, relation, destination type)`. Where `src` was major,
    that is the schema's triple reversed.
    """

    __module__ = "cugraph_renumber"

    hop: int
    num_src: Any
    num_dst: Any
    num_edges: Any
    src: Any  # local IDs, below `num_src`
    dst: Any  # local IDs, below `num_dst`
    src_vertices: Any  # the original ID of each source
    dst_vertices: Any
    edge_columns: Any  # by name: the edge IDs and times, and the columns that play no role

    def clone(self) -> Block:
        """Return a copy that shares no memory with this block."""
        return self._map(_cloned)

    def to(self, device: Any) -> Block:
        """Return the block on "cpu", "cuda" or "cuda:n", or as tensors on a `torch.device`.

        With a name, tensors stay tensors, and other arrays are NumPy's or CuPy's. Strings stay put.
        """
        return self._map(lambda array: _moved(array, device))

    def __copy__(self) -> Block:
        return self._map(lambda array: array)

    def __repr__(self) -> str:
        sizes = f"num_src={self.num_src}, num_dst={self.num_dst}, num_edges={self.num_edges}"
        return f"Block(hop={self.hop}, {sizes})"

    def _map(self, change: Wrap) -> Block:
        def visit(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: visit(item) for key, item in value.items()}
            return value if isinstance(value, int) else change(value)

        return Block(*(visit(getattr(self, name)) for name in self.__dataclass_fields__))


def _cloned(array: Any) -> Any:
    return array.clone() if is_torch(array) else copy.deepcopy(array)


def _moved(array: Any, device: Any) -> Any:
    if is_torch(array):
        return array.to(device)
    named = re.fullmatch(r"cpu|cuda(?::(\d+))?", device) if isinstance(device, str) else None
    if named is None and not is_torch(device):
        raise RenumberError(f"{device!r} is no device; use 'cpu', 'cuda[:n]' or a torch.device.")
    if not is_numeric(array):
        return array
    if named is None:
        return as_tensor(array).to(device)
    if device == "cpu":
        return to_host(array)
    xp = device_module()
    if named[1] is None:
        return xp.asarray(array)
    with xp.cuda.Device(int(named[1])):
        return xp.asarray(array)


def make_blocks(
    tables: Tables, batch: int, layers: Layers, exclude: Targets, call: str, wrap: Wrap
) -> list[Block]:
    """Return a batch's blocks, outermost first, with `wrap` applied to their arrays."""
    if not isinstance(layers, str) or layers not in ("cumulative", "per_hop"):
        raise RenumberError(Option("layers", layers), f" is not valid; {_LAYERS_HELP}")
    check_export(tables, batch, call, layers)
    counts = tables.map.nodes_per_hop[batch].tolist()
    sides = [
        [(size, wrap(ids[:size])) for size in accumulate(per_hop)]
        for ids, per_hop in zip(tables.map.ids(batch), counts, strict=True)
    ]
    edges = [
        _edges(tables, kind, rows, per_hop, layers == "cumulative", wrap)
        for kind, (rows, per_hop) in enumerate(message_rows(tables, batch, exclude))
    ]
    if tables.schema is None:
        return _stack(sides[0], edges[0])
    blocks = _stack(_keyed(tables.schema.node_types, sides), _keyed(message_types(tables), edges))
    return [copy.copy(block) for block in blocks]  # so that neighbours share no dicts


def _edges(
    tables: Tables, kind: int, rows: RowPicks, counts: list[int], cumulative: bool, wrap: Wrap
) -> ByHop:
    """Return, for each hop's layer, the count, minors, majors and columns of one type's rows."""
    majors, minors = majors_and_minors(tables)
    majors, minors, columns = majors[rows], minors[rows], tables.take_columns(rows, kind)
    layers: ByHop = []
    start = 0
    for stop in accumulate(counts):
        part = slice(start, stop)
        cut = {name: wrap(column[part]) for name, column in columns.items()}
        layers.append((stop - start, wrap(minors[part]), wrap(majors[part]), cut))
        start = 0 if cumulative else stop
    return layers


def _keyed(keys: Sequence[Any], by_type: list[ByHop]) -> ByHop:
    """Turn `by_type[type][hop][field]` into `[hop][field][key of type]`."""
    return [
        tuple(dict(zip(keys, field, strict=True)) for field in zip(*hop, strict=True))
        for hop in zip(*by_type, strict=True)
    ]


def _stack(sides: ByHop, edges: ByHop) -> list[Block]:
    """`sides[k]` is the count and the IDs of the vertices up to hop k."""
    blocks = []
    for hop, (num_edges, src, dst, columns) in enumerate(edges):
        (num_dst, dst_vertices), (num_src, src_vertices) = sides[hop : hop + 2]
        blocks.append(
            Block(hop, num_src, num_dst, num_edges, src, dst, src_vertices, dst_vertices, columns)
        )
    return blocks[::-1]
