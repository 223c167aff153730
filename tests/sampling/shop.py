"""A small typed graph with keys, features, labels and times, and what two graphs must share."""

import numpy as np
import pandas as pd

import cugraph_renumber as cr

CLICKS, SIMILAR = ("user", "clicks", "item"), ("item", "similar", "item")


def tables():
    users = pd.DataFrame({"user_id": ["cy", "ann", "new", "bo"], "age": [3.0, 1.0, 9.0, 2.0]})
    items = pd.DataFrame({"item_id": [10**12, 7, 30], "price": [0.5, 7.5, 30.5]})
    clicks = pd.DataFrame(
        {
            "user_id": ["ann", "bo", "ann", "cy", "bo"],
            "item_id": [7, 7, 10**12, 30, 30],
            "ts": pd.to_datetime([5, 1, 3, 2, 4], unit="s", utc=True).as_unit("us"),
            "stars": [1, 2, 3, 4, 5],
            "note": ["a", "b", "c", "d", "e"],
        }
    )
    similar = pd.DataFrame({"src": [7, 30], "dst": [30, 10**12], "score": [0.25, 0.75]})
    return users, items, clicks, similar


def shop(convert=lambda frame: frame, **options):
    users, items, clicks, similar = map(convert, tables())
    labels = convert(pd.DataFrame({"user_id": ["bo", "cy"], "churned": [1, 0]}))
    usual = {"x": {"user": users, "item": items}, "y": {"user": labels}, "time": "ts"}
    usual |= {"major": "dst", "add_reverse": True}
    return cr.Graph({CLICKS: clicks, SIMILAR: similar}, **usual | options)


def plain(table, rows):
    """Return the first rows of any table of a graph, in lists."""
    if hasattr(table, "rows"):
        return np.array(plain(table.table, table.table.shape[0]))[table.rows].tolist()
    if hasattr(table, "to_dense"):
        return table.to_dense()[:rows].tolist()
    if hasattr(table, "toarray"):
        return table.toarray()[:rows].tolist()
    taken = table[:rows] if hasattr(table, "dtype") else table.take(np.arange(rows))
    return [np.asarray(cell).tolist() if np.ndim(cell) else cell for cell in taken.tolist()]


def contents(graph):
    """Return all that a loader reads of a graph, as plain data in which NaN equals NaN."""
    indexed = graph._indexed
    found = {"major": graph.major, "schema": graph.schema and graph.schema.to_json()}
    for kind, keys in enumerate(indexed.ids.keys):
        ticks, labelled = indexed.vertex_ticks(kind), indexed.labelled(kind)
        found[f"vertices {kind}"] = {
            "keys": keys.array.tolist(),
            "ticks": None if ticks is None else ticks.tolist(),
            "labelled": None if labelled is None else labelled.tolist(),
            **{name: plain(t, keys.size) for name, t in indexed.vertex_tables(kind).items()},
        }
    for kind in range(indexed.types.num_edge_types):
        src, dst, times = indexed.edges_of(kind)
        rows = int(np.diff(indexed.source.first_rows)[indexed.source.frame_number(kind)])
        found[f"edges {kind}"] = {
            "ends": [src.tolist(), dst.tolist()],
            "times": None if times is None else [times.clock, times.values.tolist()],
            **{name: plain(table, rows) for name, table in indexed.edge_tables(kind).items()},
        }
    return {name: repr(value) for name, value in found.items()}
