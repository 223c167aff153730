"""How many edges to take from a vertex, at each hop and of each edge type."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.core.schema import GraphTypes, is_integer

Fanouts = Sequence[int] | Mapping[Any, Sequence[int]]


def read_fanouts(given: Fanouts, types: GraphTypes, option: str, least_hops: int) -> HostArray:
    """Return the fan-outs by hop and edge type."""

    def by_hop(own: Any) -> list[int]:
        values = own.tolist() if hasattr(own, "tolist") else own
        listed = isinstance(values, Sequence) and len(values) >= least_hops
        if listed:
            Options(num_hops=len(values) or None)
        if not (listed and all(is_integer(value) and value >= -1 for value in values)):
            raise RenumberError(
                Option(option, own),
                " is not valid; give one integer a hop, as in [10, 5], or -1 for all.",
            )
        return [min(int(value), 2**31) for value in values]

    if not isinstance(given, Mapping):
        if not types.num_edge_types:
            return np.zeros((len(by_hop(given)), 0), np.int64)
        rows = [by_hop(given)] * types.num_edge_types
    elif types.schema is None:
        raise RenumberError(
            "Fan-outs that are keyed by edge type need ", Option("schema"), " or a HeteroData."
        )
    else:
        by_id = {types.schema.edge_type_id(name): by_hop(own) for name, own in given.items()}
        if not len(given) == len(by_id) == types.num_edge_types:
            names = [":".join(triple) for triple in types.edge_names]
            raise RenumberError(
                Option(option, spelled=option),
                f" must name each of {names} once; 0 leaves a type out.",
            )
        rows = [by_id[kind] for kind in range(len(by_id))]
    if len(set(map(len, rows))) > 1:
        raise RenumberError(
            "The number of hops must be the same across all edge types, but their fan-outs have "
            "unequal lengths; pad them with 0."
        )
    return np.array(rows, np.int64).T.copy() if rows else np.zeros((0, 0), np.int64)
