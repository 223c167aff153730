"""An integer `random_state` draws the rows that release 6b21bdd drew, in the same order."""

from zlib import crc32

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr

ROW = np.arange(6000)
EDGES = pd.DataFrame(
    {
        "src": (ROW * 7919 % 6000) ** 4 // (6000**4 // 200),  # vertex 0 has 1,596 edges
        "dst": ROW * ROW % 199,
        "row": ROW,
        "day": ROW * 31 % 97,
        "share": ROW * 13 % 11 / 7,
    }
)
CASES = {  # the graph's options, the sample's options, and the fan-out
    "uniform": ({}, {}, [10, 5]),
    "large fan-out": ({}, {}, [1000]),
    "replace": ({}, {"replace": True}, [10, 5]),
    "times": ({"time": "day"}, {"seed_time": 60}, [10, 5]),
    "last": ({"time": "day"}, {"seed_time": 60, "temporal_strategy": "last"}, [10, 5]),
    "weights": ({"weight": "share"}, {}, [10, 5]),
    "weights, large fan-out": ({"weight": "share"}, {}, [1000]),
    "weights, replace": ({"weight": "share"}, {"replace": True}, [10, 5]),
    "weights, times": ({"weight": "share", "time": "day"}, {"seed_time": 60}, [10, 5]),
}
RELEASED = {  # the number of rows, and their checksum
    "uniform": (989, 2658681173),
    "large fan-out": (1399, 3028623688),
    "replace": (890, 2582009401),
    "times": (969, 2912789732),
    "last": (970, 1583567721),
    "weights": (927, 3553878816),
    "weights, large fan-out": (1360, 3930423254),
    "weights, replace": (800, 3608777481),
    "weights, times": (927, 1219283527),
}


def drawn(case):
    of_graph, options, fanout = CASES[case]
    graph, seeds = cr.Graph(EDGES, major="src", **of_graph), np.arange(0, 200, 9)
    sample = cr.sample_neighbors(graph, seeds, fanout, batch_size=8, random_state=3, **options)
    rows = sample.edges["row"].to_numpy("<i8")
    return len(rows), crc32(rows.tobytes())


@pytest.mark.parametrize("case", CASES)
def test_draws_are_the_releases(case):
    assert drawn(case) == RELEASED[case]
