"""A graph as a folder of files that are mapped. docs/format.md describes it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from cugraph_renumber.core import __version__
from cugraph_renumber.core.arrays import offsets_of
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.schema import Schema, graph_types
from cugraph_renumber.engines.index_arrays import arrays_of, check_index, index_from
from cugraph_renumber.engines.minibatches import Index
from cugraph_renumber.frames.host_forms import form_of
from cugraph_renumber.interop.features import OrderedTable
from cugraph_renumber.sampling.edge_frames import EdgeSource
from cugraph_renumber.sampling.edge_values import Precision
from cugraph_renumber.sampling.graph_files import GRAPH, FileReader, FileWriter
from cugraph_renumber.sampling.indexed_graph import IndexedGraph
from cugraph_renumber.sampling.moving import move_graph
from cugraph_renumber.sampling.saved_tables import (
    Entry,
    library_named,
    open_frame,
    open_table,
    save_frame,
    save_table,
)
from cugraph_renumber.sampling.vertex_ids import Keys, VertexIds
from cugraph_renumber.store import dtypes
from cugraph_renumber.store.committed import read_body
from cugraph_renumber.store.drafts import open_draft, publish
from cugraph_renumber.store.folder import Folder


class MappedGraph(IndexedGraph):
    """An opened graph. It pickles as its path, so that all processes share the files' pages."""

    def __init__(self, state: dict[str, Any], origin: tuple[Any, ...]) -> None:
        vars(self).update(state)
        self.origin = origin  # the arguments of `reopen`

    def __reduce__(self) -> tuple[Any, ...]:
        return reopen, self.origin


def save_graph(graph: IndexedGraph, path: Any, overwrite: bool) -> None:
    _local_folder(path)
    source = graph.source
    with open_draft(path, GRAPH, overwrite=overwrite) as draft:
        files, counts = FileWriter(draft), np.diff(source.first_rows).tolist()
        body = {
            "written_by": f"cugraph-renumber {__version__}",
            "major": graph.major,
            "schema": graph.schema and graph.schema.to_json(),
            "clock": graph.clock,
            "precision": graph.precision._asdict(),
            "library": form_of(source.library).name,
            "has_reverses": source.has_reverses,
            "keeps_frame": source.keeps_frame,
            "index": {n: files.array(f"index/{n}", a) for n, a in arrays_of(graph.index).items()},
            "edge_times": (
                files.array("edges/times", graph.ticks_by_row) if graph.has_edge_times else None
            ),
            "vertex_types": [_save_type(files, graph, k) for k in range(len(graph.ids.keys))],
            "frames": [
                save_frame(files, f"edges/frame_{number}", edges, count, source.keeps_frame)
                for number, (edges, count) in enumerate(zip(source.frames, counts, strict=True))
            ],
        }
        publish(draft, {**body, "files": files.listed}, files.staged)


def open_graph(path: Any, check: bool) -> MappedGraph:
    folder = _local_folder(path)
    body = read_body(folder, GRAPH)
    files = FileReader(folder, body["files"])
    if check:
        files.check_contents()
    types = graph_types(body["schema"] and Schema.from_json(body["schema"]))
    by_type, frames = body["vertex_types"], [open_frame(files, each) for each in body["frames"]]
    ids = VertexIds(types, [_open_keys(files, entry) for entry in by_type])
    first_rows = offsets_of(np.array([entry["rows"] for entry in body["frames"]], np.int64))
    flags = body["has_reverses"], body["keeps_frame"]
    state = {
        "source": EdgeSource(library_named(body["library"]), frames, first_rows, *flags),
        "ids": ids,
        "major": body["major"],
        "index": _open_index(folder, files, body, ids, check),
        "clock": body["clock"],
        "precision": Precision(**body["precision"]),
        "ticks_by_vertex": {
            kind: files.array(entry["times"])
            for kind, entry in enumerate(by_type)
            if entry["times"]
        },
        "tables": {kind: _open_tables(files, entry) for kind, entry in enumerate(by_type)},
    }
    if body["edge_times"]:
        state["ticks_by_row"] = files.array(body["edge_times"])
    return MappedGraph(state, (folder.url, body["write_id"]))


def reopen(url: str, write_id: str, *moves: tuple[str, bool]) -> IndexedGraph:
    """Load a pickle: open the very graph that it was of, and move it as that was moved."""
    graph: IndexedGraph = (opened := open_graph(url, check=False))
    if opened.origin[1] != write_id:
        raise RenumberError(
            f"The graph at {url} was overwritten after this copy of it was opened. Open it again."
        )
    for device, features in moves:
        graph = moved(graph, device, features)
    return graph


def moved(graph: IndexedGraph, device: str, features: bool) -> IndexedGraph:
    """Like `move_graph`, but an opened graph still pickles as its path."""
    there = move_graph(graph, device, features)
    if not isinstance(graph, MappedGraph):
        return there
    kept = {"ticks_by_row": graph.ticks_by_row} if graph.has_edge_times else {}
    return MappedGraph(vars(there) | kept, (*graph.origin, (device, features)))


def _local_folder(path: Any) -> Folder:
    if isinstance(path, str) and ("::" in path or "://" in path.removeprefix("file://")):
        raise RenumberError(
            f"A graph's files are mapped, so it needs a local folder, not {path}. Copy the folder "
            "from or to there."
        )
    return Folder.at(path)


def _save_type(files: FileWriter, graph: IndexedGraph, kind: int) -> Entry:
    keys, stem, ticks = graph.ids.keys[kind], f"vertices/type_{kind}", graph.vertex_ticks(kind)
    entry: Entry = {"size": keys.size, "origin": keys.origin, "dtype": keys.dtype, "keys": None}
    if isinstance(keys.listed, np.ndarray):
        entry["keys"] = files.array(f"{stem}_keys", keys.listed)
    elif keys.listed is not None:
        entry["keys"] = files.table(f"{stem}_keys", pa.table({"keys": keys.listed}))
    order = keys.sorting()
    entry["order"] = None if order is None else files.array(f"{stem}_order", order)
    entry["times"] = None if ticks is None else files.array(f"{stem}_times", ticks)
    entry["tables"] = []
    for number, (name, (table, labelled)) in enumerate(graph.tables.get(kind, {}).items()):
        own = f"{stem}_table_{number}"
        mask = None if labelled is None else files.array(f"{own}_labelled", labelled)
        entry["tables"].append(
            {"name": name, "labelled": mask, **save_table(files, own, table, keys.size)}
        )
    return entry


def _open_keys(files: FileReader, entry: Entry) -> Keys:
    listed = path = entry["keys"]
    if path is not None:
        listed = files.array(path) if path.endswith(".npy") else files.table(path)["keys"]
    order = files.array(entry["order"]) if entry["order"] else None
    return Keys(entry["size"], dtypes.whole(listed), entry["origin"], entry["dtype"], order)


def _open_tables(files: FileReader, entry: Entry) -> dict[str, OrderedTable]:
    return {
        own["name"]: OrderedTable(
            open_table(files, own), files.array(own["labelled"]) if own["labelled"] else None
        )
        for own in entry["tables"]
    }


def _open_index(
    folder: Folder, files: FileReader, body: dict[str, Any], ids: VertexIds, check: bool
) -> Index:
    arrays = {name: files.array(path) for name, path in body["index"].items()}
    try:
        index = index_from(arrays)
        wanted = ids.sizes + 1, *ids.types.ends(body["major"])
        if not all(map(np.array_equal, index.layout, wanted)):
            raise ValueError("its types are not those of the manifest")
        if check:
            check_index(index)
    except ValueError as error:
        raise GRAPH.damaged(folder, "The index", error) from error
    return index
