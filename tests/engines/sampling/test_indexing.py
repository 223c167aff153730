"""Building an index, by the CPU's kernels, by NumPy's sort and on the device."""

import tracemalloc

import numpy as np
import pytest

from cugraph_renumber.core.arrays import to_host
from cugraph_renumber.engines import indexing
from cugraph_renumber.engines.cpu import threads
from cugraph_renumber.engines.index_arrays import arrays_of, check_index, move_index
from cugraph_renumber.engines.indexing import build_index, layout_of, list_edges, with_weights
from tests.engines.sampling.reference import Edges, lists_of, random_case

CASES = [
    random_case(seed, typed=typed, timed=seed % 4 > 1, weighted=seed > 3)[0]
    for seed in range(12)
    for typed in (False, True)
]


def assert_holds(index, edges):
    lists = lists_of(edges)
    for edge_type in range(len(edges.layout.major_types)):
        rows = [row for own in sorted(lists) if own[0] == edge_type for row in lists[own]]
        found = [to_host(column).tolist() for column in list_edges(index, edge_type)]
        assert found == [edges.majors[rows].tolist(), edges.minors[rows].tolist(), rows]
    order = [row for own in sorted(lists) for row in lists[own]]
    assert (index.positions is None) == (order == sorted(order))
    if edges.times is not None:
        assert np.array_equal(to_host(index.times), edges.times[order])
    if edges.weights is not None:
        assert np.array_equal(to_host(index.weights).view(np.float64), edges.weights[order])
    check_index(move_index(index, np))


@pytest.mark.parametrize("few_edges", [-1, 10**6], ids=["kernels", "sort"])
def test_lists_keep_input_order_and_then_ascend_by_time(monkeypatch, few_edges):
    monkeypatch.setattr(threads, "ROWS_PER_THREAD", 1)
    monkeypatch.setattr(indexing, "FEW_EDGES", few_edges)
    for edges in CASES:
        before = [column.copy() for column in edges[1:] if column is not None]
        assert_holds(edges.indexed(), edges)
        assert all(map(np.array_equal, before, (c for c in edges[1:] if c is not None)))


def test_the_cases_mix_dense_and_sparse_types():
    kinds = {tuple(np.unique(edges.indexed().sparse_lists >= 0).tolist()) for edges in CASES}
    assert kinds == {(False,), (True,), (False, True)}


def test_the_device_builds_the_same_index(cp):
    for edges in CASES:
        index, expected = edges.indexed(cp), arrays_of(edges.indexed())
        assert_holds(index, edges)
        assert arrays_of(index).keys() == expected.keys()
        for name, array in arrays_of(index).items():
            np.testing.assert_array_equal(to_host(array), expected[name], name, strict=True)


def test_times_and_weights_may_be_on_the_other_side(cp):
    edges = CASES[-1]
    for index_side, values_side in ((cp, np), (np, cp)):
        index = edges._replace(times=None, weights=None).indexed(index_side)
        index = indexing.with_times(index, values_side.asarray(edges.times), edges.timed)
        assert_holds(with_weights(index, values_side.asarray(edges.weights)), edges)


@pytest.mark.parametrize("dtype", [np.float32, np.longdouble])
def test_tiny_weights_are_not_lost_on_the_device(cp, dtype):
    """A weight that decays with age gets below 1e-38, where CuPy's float32 arithmetic ends."""
    weights = np.exp(-np.arange(80, 104)).astype(dtype)
    edges = Edges(layout_of([24], [0], [0]), np.arange(24)[::-1] % 3, np.arange(24))
    ours, expected = (with_weights(edges.indexed(xp), weights) for xp in (cp, np))
    assert expected.weights.all()
    for name in "weights", "sums":
        assert getattr(ours, name).tolist() == getattr(expected, name).tolist()


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.uint64])
def test_ids_and_types_of_any_integer_dtype(monkeypatch, dtype):
    monkeypatch.setattr(indexing, "FEW_EDGES", -1 if dtype == np.uint64 else 10**6)
    for edges in CASES[2:4]:
        cast = (ids if ids is None else ids.astype(dtype) for ids in edges[1:4])
        assert_holds(Edges(edges.layout, *cast).indexed(), edges)


def peak_of(build):
    build()  # compiles
    tracemalloc.start()
    try:
        return build(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("types", "vertices"), [(1000, 10**5), (1, 10**9), (3, 10**4)])
def test_memory_follows_the_edges_and_not_types_times_vertices(types, vertices):
    count, rng = 100_000, np.random.default_rng(0)
    (majors, minors), edge_type = (
        rng.integers(0, vertices, (2, count)),
        rng.integers(0, types, count),
    )
    layout = layout_of([vertices], [0] * types, [0] * types)
    index, peak = peak_of(lambda: build_index(layout, majors, minors, edge_type))
    assert sum(array.nbytes for array in arrays_of(index).values()) < 17 * count
    assert peak < 48 * count
