"""The CUDA sampler gives the bits of the plain-Python one, and so the CPU's."""

import numpy as np
import pytest

from cugraph_renumber.engines.draws import batch_keys
from cugraph_renumber.engines.index_arrays import move_index
from cugraph_renumber.engines.indexing import layout_of
from cugraph_renumber.engines.minibatches import Request
from cugraph_renumber.engines.samplers import sampler_for
from tests.cuda import compiled
from tests.engines.sampling import reference
from tests.engines.sampling.reference import OPTIONS, Edges, assert_same, hub, random_case


def sample_on_device(cp, edges, request):
    return sampler_for(edges.indexed(cp)).sample(request)


def assert_as_on_cpu(cp, edges, request):
    expected = sampler_for(edges.indexed()).sample(request)
    assert_same(sample_on_device(cp, edges, request), expected)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("typed", [False, True])
def test_equals_the_reference(cp, typed, options):
    for seed in range(8):
        case = random_case(seed, typed=typed, **OPTIONS[options])
        assert_same(sample_on_device(cp, *case), reference.sample(*case))


@pytest.mark.parametrize("options", ["plain", "weights, times"])
def test_an_index_of_int64(cp, options):
    for seed in range(4):
        case = random_case(seed, typed=True, dtype=np.int64, **OPTIONS[options])
        assert_same(sample_on_device(cp, *case), reference.sample(*case))


def with_hubs(vertices, seeds, fanouts, *, timed=False, weighted=False, **options):
    rng = np.random.default_rng(0)
    majors = np.arange(vertices).repeat(np.minimum(rng.zipf(1.5, vertices) - 1, 3000))
    minors = (rng.random(len(majors)) ** 3 * vertices).astype(np.int32)
    edges = Edges(layout_of([vertices], [0], [0]), majors, minors)
    counts = np.array([[seeds], [0], [1], [seeds]])
    given, keys = rng.integers(0, vertices, counts.sum()), batch_keys(2**64 - 5, 0, len(counts))
    request = Request(given, counts, np.array(fanouts)[:, None], keys, **options)
    if timed:
        edges = edges._replace(times=rng.integers(0, 99, len(majors)), timed=np.ones(1, bool))
        request = request._replace(times=rng.integers(0, 120, len(given)), disjoint=True)
    if weighted:
        edges = edges._replace(weights=np.exp(rng.normal(0, 6, len(majors))).round(1))
    return edges, request


@pytest.mark.parametrize("options", OPTIONS)
def test_large_batches_equal_the_cpus(cp, request, options):
    scale = 100 if request.node.callspec.params["cp"] == "gpu" else 1
    for fanouts in ([15, 10, 5], [-1, 2], [200]):
        assert_as_on_cpu(cp, *with_hubs(1500 * scale, 100 * scale, fanouts, **OPTIONS[options]))


@pytest.mark.parametrize("weighted", [False, True])
def test_a_draw_of_most_of_a_hub(cp, weighted):
    edges, request = hub(np.random.default_rng(0).random(30_000), 20_000)
    assert_as_on_cpu(cp, edges if weighted else edges._replace(weights=None), request)


def test_keys_of_subgraphs_that_need_64_bits(cp):
    edges, request = with_hubs(100, 40, [3, 3], disjoint=True)
    assert_as_on_cpu(cp, edges._replace(layout=layout_of([2**30], [0], [0])), request)


@pytest.mark.parametrize("hops", [0, 2])
def test_a_graph_without_edge_types(cp, hops):
    edges = Edges(layout_of([3, 2], [], []), *np.empty((3, 0), int))
    fanouts = np.empty((hops, 0), int)
    request = Request(np.array([2, 1]), np.array([[1, 1]]), fanouts, batch_keys(0, 0, 1))
    assert_same(sample_on_device(cp, edges, request), reference.sample(edges, request))


@pytest.mark.parametrize("options", ["plain", "weights, times"])
def test_launches_and_waits_do_not_grow_with_the_batches(strict, options):
    edges, request = with_hubs(500, 3, [4, 3], **OPTIONS[options])
    sampler, costs = sampler_for(move_index(edges.indexed(), strict)), []
    for copies in (1, 20):
        times = None if request.times is None else np.tile(request.times, copies)
        seeds, keys = np.tile(request.seeds, copies), np.tile(request.keys, copies)
        counts = np.tile(request.seed_counts, (copies, 1))
        strict.log.reset()
        sampler.sample(request._replace(seeds=seeds, seed_counts=counts, keys=keys, times=times))
        costs.append((strict.log.launches, strict.log.syncs))
    assert costs[0] == costs[1]
    assert costs[0][1] == 2 * len(request.fanouts)


@pytest.mark.skipif(bool(compiled.why_not()), reason=str(compiled.why_not()))
@pytest.mark.parametrize("weighted", [False, True])
def test_no_draw_is_quadratic_in_the_fanout(strict, weighted):
    """It counts the instructions of the compiled kernels. Those for weights are the CPU's too."""
    instructions = []
    for fanout in (1000, 4000):
        edges, request = hub(np.random.default_rng(0).random(2 * fanout), fanout)
        index = (edges if weighted else edges._replace(weights=None)).indexed()
        with compiled.running("lockstep") as executor:
            sampler_for(move_index(index, strict)).sample(request)
        kernel = "choose_by_weight" if weighted else "choose_many"
        instructions.append(executor.counts[kernel]["instructions"])
    assert 3 < instructions[1] / instructions[0] < 5


@pytest.mark.skipif(bool(compiled.why_not()), reason=str(compiled.why_not()))
@pytest.mark.parametrize("options", ["plain", "weights, times"])
def test_a_hostile_schedule_gives_the_same_bits(strict, options):
    with compiled.running("interleaved", resident=4):
        assert_as_on_cpu(strict, *with_hubs(1000, 50, [40, 4], **OPTIONS[options]))


def exercise_every_kernel(cp):
    """Launch each sampling and indexing kernel, with int32 and int64, for the checks of PTX."""
    for dtype in (np.int32, np.int64):
        for options in ("latest", "weights", "weights, replace"):
            edges, request = random_case(0, typed=True, dtype=dtype, **OPTIONS[options])
            sample_on_device(cp, edges, request._replace(fanouts=np.array([[2, 40, 2, 40]] * 2)))
