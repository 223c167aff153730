"""What is in the pickles that the releases wrote. Never write them again.

Those beside this file are 61b0be2's, and a later release has a folder. With the release on the
path and the oldest libraries, `python cases.py FOLDER` wrote each that they can make; a second run
with Polars added that one.
"""

import pickle
import sys
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa

import cugraph_renumber as cr

FOLDER = Path(__file__).parent
ROWS = {
    "src": [2, 1, 7, 1],
    "dst": [4, 2, 8, 3],
    "hop": [1, 0, 0, 0],
    "batch_id": [0, 0, 5, 0],
    "weight": [0.5, 1.5, 2.5, 3.5],
}
SEEDS = {0: [1, 9], 5: [7], 6: [3]}
LIKES, LIKED = ("user", "likes", "item"), ("item", "liked_by", "user")
SCHEMA = cr.Schema(["user", "item"], [LIKES, LIKED])


def views(result):
    batch = result[0]
    blocks = [] if result.order == "sources_first" else batch.blocks(layers="cumulative")
    return [result, batch, *blocks, batch.csr(doubly=True), result.csr()]


def pandas_views():
    df = pd.DataFrame(ROWS).astype({"src": "int16"})
    return [*views(df.renumber(seeds=SEEDS)), *views(df.renumber(order="sources_first"))]


def arrow_views():
    names = {end: pa.array(map(str, ROWS[end])).dictionary_encode() for end in ("src", "dst")}
    return views(cr.renumber(pa.table(ROWS | names)))


def polars_views():
    import polars

    return views(cr.renumber(polars.DataFrame(ROWS), seeds=SEEDS))


def torch_views():
    import torch

    return views(cr.renumber({name: torch.tensor(values) for name, values in ROWS.items()}))


def typed_link_views():
    rows = {"src": ["ann", "jam"], "dst": ["jam", "bob"], "hop": [0, 1], "edge_type": [0, 1]}
    pairs = pa.table({"src": ["ann"], "dst": ["tea"], "label": [0.5]})
    seeds = cr.LinkSeeds(pairs, edge_type=LIKES)
    return [*views(cr.renumber(pa.table(rows), seeds=seeds, schema=SCHEMA)), seeds]


def disjoint_views():
    arrays = np.array([[3, 3], [1, 2], [0, 1]])
    return views(cr.renumber_arrays(*arrays[:2], disjoint=arrays[2], seeds=[1, 2], major="dst"))


def stored():
    url, system = "memory://released", fsspec.filesystem("memory")
    if not system.exists(url):
        system.put(str(FOLDER.parents[1] / "store" / "version_1"), url, recursive=True)
    untyped, typed = cr.read_parquet(f"{url}/untyped"), cr.read_parquet(f"{url}/typed")
    other = cr.Schema(["unused", "item", "user"], [LIKED, LIKES])
    return [untyped, typed, cr.align(typed, other)]


def others():
    ranged = cr.Schema(["a", "b"], ["a:to:b"], type_offsets=[0, 4, 9])
    sample = cr.sample_neighbors(pd.DataFrame({"src": [1, 2], "dst": [2, 3]}), [1], [-1, -1])
    description = pd.DataFrame(ROWS).renumber.describe()
    return [SCHEMA, ranged, cr.RenumberError("A cause."), description, sample]


def dgl_blocks():
    # The releases had no `check`, and took these rows of PyG's style for DGL's.
    unchecked = {"check": False} if cr.__version__ != "0.1.0" else {}
    return pd.DataFrame(ROWS).renumber(seeds=SEEDS, **unchecked)[0].to_dgl(layers="per_hop")


def keyed_views():
    """Batches with a key of two columns, hops from 1, text IDs, and columns of other forms."""
    df = pd.DataFrame(ROWS).astype({"src": str, "dst": str})
    df = df.assign(hop=df["hop"] + 1, epoch=3, rank=pd.array([1, None, 3, 4], "Int64"))
    df = df.assign(pair=[[0.5, 1.0]] * 4, edge_id=[7, 8, 9, 10])
    return views(df.renumber(hops=[1, 2], columns={"batch_id": ["epoch", "batch_id"]}))


def stored_version_2():
    url, system = "memory://released-2", fsspec.filesystem("memory")
    if not system.exists(url):
        system.put(str(FOLDER.parents[1] / "store" / "version_2"), url, recursive=True)
    keys = cr.read_parquet(f"{url}/keys")
    return [keys, keys[0], cr.read_parquet(f"{url}/union")]


# With the library that each needs.
CASES = {
    pandas_views: "pandas",
    arrow_views: "pyarrow",
    polars_views: "polars",
    torch_views: "torch",
    typed_link_views: "pyarrow",
    disjoint_views: "numpy",
    stored: "fsspec",
    others: "pandas",
    dgl_blocks: "dgl",
    keyed_views: "pandas",
    stored_version_2: "fsspec",
}
RELEASES = {
    FOLDER: [case for case in CASES if case not in (keyed_views, stored_version_2)],
    FOLDER / "6b21bdd": list(CASES),
}

if __name__ == "__main__":
    from importlib.util import find_spec

    for case, library in CASES.items():
        path = Path(sys.argv[1], f"{case.__name__}.pickle")
        if not path.exists() and find_spec(library):
            path.write_bytes(pickle.dumps(case()))
