"""The CPU sampler, against the contract in plain Python."""

import tracemalloc

import numpy as np
import pytest

import cugraph_renumber as cr
from cugraph_renumber.engines.cpu import cpu_sampler, expansion, threads
from cugraph_renumber.engines.cpu.cpu_sampler import CpuSampler
from cugraph_renumber.engines.draws import batch_keys
from cugraph_renumber.engines.indexing import layout_of
from cugraph_renumber.engines.minibatches import Index, Request
from tests.engines.sampling import reference
from tests.engines.sampling.reference import OPTIONS, Edges, assert_same, hub, random_case


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("typed", [False, True])
def test_random_cases(typed, options):
    for seed in range(12):
        edges, request = random_case(seed, typed=typed, **OPTIONS[options])
        sampler, expected = CpuSampler(edges.indexed()), reference.sample(edges, request)
        for _ in range(2):  # the second time with used tables
            assert_same(sampler.sample(request), expected)


def test_an_index_and_times_of_int64():
    for seed in range(8):
        edges, request = random_case(seed, typed=True, dtype=np.int64, timed=True, weighted=True)
        index = edges.indexed()
        assert index.minors.dtype == index.times.dtype == np.int64
        assert_same(CpuSampler(index).sample(request), reference.sample(edges, request))


@pytest.mark.parametrize("spread", [0, 10**6], ids=["hashed", "direct"])
def test_growing_room_and_threads_change_nothing(monkeypatch, spread):
    monkeypatch.setattr(threads, "ROWS_PER_THREAD", 1)
    settings = {"LEAST_ROOM": 3, "ROWS_PER_CALL": 50, "DIRECT_SPREAD": spread}
    for name, value in settings.items():
        monkeypatch.setattr(cpu_sampler, name, value)
    for seed in range(12):
        edges, request = random_case(seed, typed=True, weighted=seed > 7)
        ours = CpuSampler(edges.indexed()).sample(request, 1 + seed % 3)
        assert_same(ours, reference.sample(edges, request))


def test_a_list_with_more_places_than_the_scratch_has_bits(monkeypatch):
    monkeypatch.setattr(cpu_sampler, "LEAST_ROOM", 30)
    edges, request = hub(np.ones(60_000), 5, seeds=2)
    edges = edges._replace(weights=None)
    sampler = CpuSampler(edges.indexed())
    assert_same(sampler.sample(request), reference.sample(edges, request))
    assert 64 * len(sampler._spare[False][0].spare) >= 60_000


def test_stamps_start_again_before_they_overflow():
    edges, request = random_case(1, typed=True)
    sampler = CpuSampler(edges.indexed())
    expected = sampler.sample(request)
    sampler._spare[False][0].numbered[0] = expansion.MAX_STAMP - 3
    assert_same(sampler.sample(request), expected)


@pytest.mark.parametrize("hops", [0, 2])
def test_a_graph_without_edge_types(hops):
    edges = Edges(layout_of([3, 2], [], []), *np.empty((3, 0), int))
    fanouts = np.empty((hops, 0), int)
    request = Request(np.array([2, 1]), np.array([[1, 1]]), fanouts, batch_keys(0, 0, 1))
    assert_same(CpuSampler(edges.indexed()).sample(request), reference.sample(edges, request))


def test_sampling_allocates_nothing_in_proportion_to_the_graph():
    edges, request = hub(np.ones(2), 10)
    CpuSampler(edges.indexed()._replace(weights=None)).sample(request)  # compiles
    count = 200_000_000  # NumPy's zeros are not touched, and so take no memory
    offsets, minors = np.array([0, 1000, count], np.int32), np.zeros(count, np.int32)
    index = Index(layout_of([2], [0], [0]), np.array([0, 2]), offsets, minors[:0], minors, None)
    tracemalloc.start()
    try:
        assert len(CpuSampler(index).sample(request).edges) == 10
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_a_huge_fanout_is_refused_before_it_is_drawn():
    edges, request = random_case(1, typed=True, replace=True)
    with pytest.raises(cr.RenumberError, match="over the limit"):
        CpuSampler(edges.indexed()).sample(request._replace(fanouts=np.full((1, 4), 2**31)))


def test_subgraphs_whose_keys_would_overflow_are_refused():
    edges, request = hub(np.ones(2), 1, seeds=5, disjoint=True)
    index = edges._replace(layout=layout_of([2**60], [0], [0]), weights=None).indexed()
    with pytest.raises(cr.RenumberError, match="5 subgraphs of"):
        CpuSampler(index).sample(request)
