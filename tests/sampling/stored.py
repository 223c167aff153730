"""The graphs that are pinned: saved in each format version, or pickled by a release.

`python -m tests.sampling.stored FOLDER` writes a new version's. A pinned one is never rewritten.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import cugraph_renumber as cr

SCHEMA = cr.Schema(["user", "item"], ["user:likes:item", "item:liked_by:user", "user:rare:user"])


def edges():
    rows = np.arange(60)
    columns = {"src": rows * 7 % 11, "dst": rows * 5 % 13, "w": rows % 4 * 0.5, "t": rows * 3 % 17}
    return pd.DataFrame(columns).assign(edge_type=np.where(rows < 58, rows % 2, 2))


def released_cases():
    """Return, by name, a graph that release 6b21bdd could make, its seeds, and their options."""
    frame = edges()
    text = frame.assign(src=frame["src"].astype(str), dst=frame["dst"].astype(str))
    zoned = text.assign(t=pd.to_datetime(frame["t"], unit="D", utc=True))
    arrays = {name: frame[name].to_numpy() for name in ("src", "dst")}
    as_objects = dict.fromkeys(["src", "dst"], object)
    return {
        "weighted": (cr.Graph(frame, weight="w", major="dst"), [3, 4], {}),
        "typed": (
            cr.Graph(zoned.astype(as_objects), schema=SCHEMA, time="t"),
            {"user": ["3", "10"]},
            {"seed_time": ["1970-01-12T00:00Z"] * 2},
        ),
        "arrays": (cr.Graph(arrays, vertex_time=np.arange(13) * -0.5), [1, 2], {}),
    }


def saved_cases():
    from tests.sampling.shop import shop

    categories = edges().assign(kind=pd.Categorical(list("abc") * 20, list("cbaz")))
    features = np.arange(26, dtype=np.float32).reshape(13, 2)
    return {
        "shop": (shop(weight="stars"), {"user": ["bo", "ann"]}, {"seed_time": "1970-01-02T00:00Z"}),
        "frame": (cr.Graph(categories, x=features, vertex_time=np.arange(13) * 0.5), [9, 7], {}),
        "typed": released_cases()["typed"],
    }


def draws(graph, seeds, options):
    found = cr.sample_neighbors(graph, seeds, [2, 2], random_state=5, **options).edges
    return {name: np.asarray(found[name]).tolist() for name in ("src", "dst", "edge_id")}


if __name__ == "__main__":
    from tests.sampling.shop import contents

    folder, expected = Path(sys.argv[1]), {}
    for name, (graph, seeds, options) in saved_cases().items():
        graph.save(folder / name)
        expected[name] = {"contents": contents(graph), "draws": draws(graph, seeds, options)}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
