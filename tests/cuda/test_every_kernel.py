"""Small calls that reach every kernel, for compute-sanitizer, under which all is slow."""

import numpy as np
import pytest

import cugraph_renumber as cr
from tests.cuda import compiled
from tests.cuda.comparing import assert_same, upload

VERTICES, EDGES = 500, 6000
SAMPLERS = {
    "uniform": ({}, {}),
    "with replacement": ({}, {"replace": True}),
    "disjoint": ({}, {"disjoint": True}),
    "weighted": ({"weight": "weight"}, {}),
    "weighted, with replacement": ({"weight": "weight"}, {"replace": True}),
    "temporal": ({"time": "time"}, {"seed_time": np.arange(40) * 3}),
    "latest": ({"time": "time"}, {"seed_time": np.arange(40) * 3, "temporal_strategy": "last"}),
    "weighted in time": ({"time": "time", "weight": "weight"}, {"seed_time": np.arange(40) * 3}),
}


def edges_of(dtype):
    rng = np.random.default_rng(0)
    src, dst = (rng.random((2, EDGES)) ** 3 * VERTICES).astype(dtype)
    return {
        "src": src,
        "dst": dst,
        "time": rng.integers(99, size=EDGES),
        "weight": rng.random(EDGES),
    }


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_numbering_small_and_large_batches(cp, dtype):
    edges = edges_of(dtype) | {"batch_id": np.minimum(np.arange(EDGES) // 200, 3).astype(dtype)}
    ours, expected = cr.renumber(upload(cp, edges)), cr.renumber(edges)
    for name in "src", "dst", "vertices":
        assert_same(getattr(ours, name), getattr(expected, name), cp)


@pytest.mark.parametrize("name", SAMPLERS)
def test_indexing_and_sampling(cp, name):
    (index, options), edges = SAMPLERS[name], edges_of(np.int32)
    ours, expected = (
        cr.sample_neighbors(
            cr.Graph(held, **index),
            np.arange(40),
            [70, 3],
            batch_size=16,
            random_state=0,
            **options,
        ).edges
        for held in (upload(cp, edges), edges)
    )
    assert_same(ours, expected, cp)


@pytest.mark.skipif(bool(compiled.why_not()), reason=str(compiled.why_not()))
def test_these_calls_reach_every_kernel(strict):
    from tests.cuda.test_ptx import KERNELS

    test_numbering_small_and_large_batches(strict, np.int32)
    for name in SAMPLERS:
        test_indexing_and_sampling(strict, name)
    assert KERNELS.keys() - {what for _, what in strict.log.steps} == set()
