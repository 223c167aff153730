"""A graph's index and tables, moved between the host and a GPU."""

from __future__ import annotations

import re
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from cugraph_renumber.core import runtime
from cugraph_renumber.core.arrays import device_module, is_numeric, move
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.engines.index_arrays import move_index
from cugraph_renumber.frames import is_torch
from cugraph_renumber.interop.gathering import Reordered, is_scipy_sparse, take_rows
from cugraph_renumber.sampling.indexed_graph import IndexedGraph


def move_graph(graph: IndexedGraph, device: str, features: bool) -> IndexedGraph:
    """Return a graph that shares with this one whatever does not move."""
    if not (match := re.fullmatch(r"cpu|cuda(?::(\d+))?", device)):
        raise RenumberError(
            Option("device", device), " is not valid; use 'cpu', 'cuda' or such as 'cuda:1'."
        )
    if device != "cpu" and not runtime.SIMULATED and (cause := runtime.why_no_gpu()):
        raise RenumberError(Option("device", device), f" needs an NVIDIA GPU, but {cause}.")
    xp = np if device == "cpu" else device_module()
    with nullcontext() if match[1] is None else xp.cuda.Device(int(match[1])):
        state = graph.__getstate__() | {"index": move_index(graph.index, xp)}
        if features:
            state["tables"] = {
                kind: {n: t._replace(table=_move_table(t.table, xp)) for n, t in tables.items()}
                for kind, tables in graph.tables.items()
            }
            frames = [copy(edges) for edges in graph.source.frames]
            for edges in frames:
                edges.tables = {n: _move_table(t, xp) for n, t in edges.read_tables().items()}
            state["source"] = replace(graph.source, frames=frames)
        return IndexedGraph.from_state(state)


def _move_table(table: Any, xp: Any) -> Any:
    """Text stays on the host."""
    if isinstance(table, Reordered):
        return Reordered(_move_table(table.table, xp), table.rows)
    if is_scipy_sparse(table) and xp is not np:
        table = take_rows(table, np.arange(table.shape[0]), "A sparse table")
    if is_torch(table):
        return table.to("cpu" if xp is np else f"cuda:{xp.cuda.runtime.getDevice()}")
    numbers = hasattr(table, "dtype") and is_numeric(table) and not is_scipy_sparse(table)
    return move(table, xp) if numbers else table
