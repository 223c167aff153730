"""The CPU sampler and the index, against the contract in plain Python."""

import numpy as np
import pytest

import cugraph_renumber as cr
from cugraph_renumber.engines.cpu import cpu_sampler, expansion, threads
from cugraph_renumber.engines.cpu.cpu_sampler import CpuSampler
from cugraph_renumber.engines.indexing import build_index, layout_of, with_times
from tests.engines.sampling import reference
from tests.engines.sampling.reference import assert_same, random_case

OPTIONS = [{}, {"replace": True}, {"carry_over": True}, {"disjoint": True}]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("typed", [False, True])
def test_random_cases(typed, options):
    for seed in range(12):
        index, request = random_case(seed, typed=typed, **options)
        sampler, expected = CpuSampler(index), reference.sample(index, request)
        for _ in range(2):  # the second time with used tables
            assert_same(sampler.sample(request), expected)


@pytest.mark.parametrize("latest", [False, True])
def test_times(latest):
    for seed in range(12):
        index, request = random_case(seed, typed=True, disjoint=True, latest=latest)
        rng = np.random.default_rng(seed)
        index = with_times(index, rng.integers(0, 9, len(index.minors)), rng.random(4) < 0.7)
        request = request._replace(times=rng.integers(-1, 10, len(request.seeds)))
        assert_same(CpuSampler(index).sample(request), reference.sample(index, request))


@pytest.mark.parametrize("spread", [0, 10**6], ids=["hashed", "direct"])
def test_growing_room_and_threads_change_nothing(monkeypatch, spread):
    monkeypatch.setattr(threads, "ROWS_PER_THREAD", 1)
    for name, value in {"LEAST_ROOM": 3, "CHUNK": 50, "DIRECT_SPREAD": spread}.items():
        monkeypatch.setattr(cpu_sampler, name, value)
    for seed in range(12):
        index, request = random_case(seed, typed=True)
        assert_same(
            CpuSampler(index).sample(request, 1 + seed % 3), reference.sample(index, request)
        )


def test_stamps_start_again_before_they_overflow():
    index, request = random_case(1, typed=True)
    sampler = CpuSampler(index)
    expected = sampler.sample(request)
    sampler._spare[False][0].numbered[0] = expansion.MAX_STAMP - 3
    assert_same(sampler.sample(request), expected)


def test_a_huge_fanout_is_refused_before_it_is_drawn():
    index, request = random_case(1, typed=True, replace=True)
    with pytest.raises(cr.RenumberError, match="over the limit"):
        CpuSampler(index).sample(request._replace(fanouts=np.full((1, 4), 2**31)))


@pytest.mark.parametrize("grouped", [False, True])
def test_lists_keep_input_order_and_then_ascend_by_time(monkeypatch, grouped):
    monkeypatch.setattr(threads, "ROWS_PER_THREAD", 1)
    rng = np.random.default_rng(0)
    lists = rng.choice([1, 2, 2, 2, 5, 6, 9], 900)
    lists = np.sort(lists) if grouped else lists
    minors, times = rng.integers(0, 6, (2, 900))
    index = build_index(layout_of([6], [0, 0], [0, 0]), lists % 6, minors, lists // 6)
    order = np.argsort(lists, kind="stable")
    assert np.array_equal(index.offsets, np.searchsorted(lists[order], np.arange(13)))
    assert np.array_equal(index.minors, minors[order])
    assert index.positions is None if grouped else np.array_equal(index.positions, order)
    index, order = with_times(index, times, np.ones(2, bool)), np.lexsort([times, lists])
    assert np.array_equal(index.positions, order)
    assert np.array_equal(index.minors, minors[order])
    assert np.array_equal(index.times, times[order])
