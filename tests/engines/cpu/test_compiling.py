"""A kernel runs the machine code that was built for its arguments' dtypes, and no other."""

import numpy as np

import cugraph_renumber as cr


def test_edge_types_of_alternating_widths():
    schema = cr.Schema(["a", "b"], ["a:to:a", "a:to:b"])
    for dtype in [np.int32, np.int64] * 20:
        edges = {"src": [5, 5, 5], "dst": [5, 5, 7], "edge_type": np.array([0, 1, 1], dtype)}
        vertices = cr.renumber(edges, schema=schema)[0].vertices
        assert (vertices["a"].tolist(), vertices["b"].tolist()) == ([5], [5, 7])
