"""What the host code launches, waits for, copies and allocates, as the stand-in counts it."""

import numpy as np
import pytest

import cugraph_renumber as cr
from cugraph_renumber.core import limits, runtime
from cugraph_renumber.engines.cuda import waves
from cugraph_renumber.engines.cuda.driver import CudaEngine
from tests.cuda import compiled
from tests.cuda.comparing import upload
from tests.samples import ORDERS, SCHEMA

if cause := compiled.why_not():
    pytest.skip(cause, allow_module_level=True)
pytestmark = pytest.mark.device


def grouped(batches, rows_in_each=4, dtype=np.int64):
    """Return the columns of edges and of seeds. They fit, or a search for why would add steps."""
    batch, row = np.divmod(np.arange(batches * rows_in_each, dtype=np.int32), rows_in_each)
    hop = row * 2 // rows_in_each
    src, dst = (hop * (row % 2 + 1)).astype(dtype), (row % 8 + 1).astype(dtype)
    edges = {"src": src, "dst": dst, "hop": hop, "batch_id": batch}
    return edges, {"batch_id": np.arange(batches), "vertex": np.zeros(batches, dtype)}


def cost(strict, edges, **options):
    """Return the launches and the host waits of one public call."""
    edges = upload(strict, edges)
    strict.log.reset()
    cr.renumber(edges, **options).edges  # noqa: B018
    return strict.log.launches, strict.log.syncs


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, np.uint64])
@pytest.mark.parametrize("batches", [1, 7, 100])
@pytest.mark.parametrize(("rows", "launches"), [(4, 13), (400, 21)])
def test_launches_and_waits_of_grouped_rows(strict, batches, dtype, rows, launches):
    edges, seeds = grouped(batches, rows, dtype)
    assert cost(strict, edges) == cost(strict, edges, seeds=seeds) == (launches, 2)


def test_very_many_runs_take_one_more_launch_and_wait(strict):
    edges, seeds = grouped(CudaEngine.expected_runs)
    assert cost(strict, edges, seeds=seeds) == (14, 3)


@pytest.mark.parametrize("batches", [1, 400])
def test_seeds_on_the_device_take_at_most_two_more_launches_and_one_wait(strict, batches):
    edges, seeds = grouped(batches)
    launches, waits = cost(strict, edges, seeds=upload(strict, seeds))
    assert launches <= 15
    assert waits <= 3


def test_grouped_rows_are_never_sorted(strict):
    edges, seeds = grouped(20)
    cost(strict, edges, seeds=seeds)
    queued = {what for _, what in strict.log.steps}
    assert "number_small" in queued
    assert queued.isdisjoint({"argsort", "sort", "lexsort", "unique"})


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("schema", [None, SCHEMA])
def test_no_option_costs_more_with_more_batches(strict, order, shuffled, schema, monkeypatch):
    monkeypatch.setattr(CudaEngine, "expected_runs", 8)
    monkeypatch.setattr(CudaEngine, "sortable_runs", 8)
    monkeypatch.setattr(CudaEngine, "small_batch", 0)
    costs = set()
    for batches in (30, 120):
        edges, _ = grouped(batches)
        edges["edge_type"] = edges["src"] % 3
        rows = np.random.default_rng(0).permutation(batches * 4) if shuffled else slice(None)
        costs.add(cost(strict, {k: a[rows] for k, a in edges.items()}, order=order, schema=schema))
    assert len(costs) == 1


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("shuffled", [False, True])
def test_what_reaches_the_host_does_not_grow_with_the_rows(strict, order, shuffled, monkeypatch):
    monkeypatch.setattr(CudaEngine, "expected_runs", 8)
    monkeypatch.setattr(CudaEngine, "sortable_runs", 8)
    monkeypatch.setattr(CudaEngine, "small_batch", 0)
    copied = set()
    for rows_in_each in (40, 400):
        edges, seeds = grouped(3, rows_in_each)
        rows = np.random.default_rng(0).permutation(3 * rows_in_each) if shuffled else slice(None)
        edges = upload(strict, {name: array[rows] for name, array in edges.items()})
        strict.log.reset()
        result = cr.renumber(edges, seeds=seeds, order=order)
        assert [result.renumber_map, result.restore(), result[1].edges, repr(result)]
        copied.add(strict.log.downloaded)
    assert len(copied) == 1


def test_empty_input_launches_nothing(strict):
    assert cost(strict, grouped(0)[0]) == (0, 0)


def test_inputs_are_not_written(strict):
    edges, seeds = grouped(5)
    edges = upload(strict, edges)
    for array in edges.values():
        array._memory.flags.writeable = False
    for order in ORDERS:
        assert len(cr.renumber(edges, seeds=seeds, order=order)) == 5


def test_scratch_is_allocated_once_and_keeps_to_the_budget(strict, monkeypatch):
    budget = 2**15
    monkeypatch.setenv(waves.SCRATCH_VARIABLE, str(budget / 2**20))
    edges, _ = grouped(15, 680)
    assert cost(strict, edges)[1] == 2
    assert [what for _, what in strict.log.steps].count("insert") == 4
    assert len([size for size in strict.log.allocations if 0.9 * budget < size <= budget]) == 1
    assert max(strict.log.allocations) == 4 * len(edges["src"])  # a column of local IDs


def test_the_map_owns_no_spare_memory(strict):
    vertices = cr.renumber(upload(strict, grouped(3, 100)[0])).vertices
    owner = vertices._memory if vertices._memory.base is None else vertices._memory.base
    assert len(vertices) == owner.size == 27


@pytest.mark.parametrize(
    ("starts", "expected"),
    [
        ([0, 4, 8, 12], [(0, 2), (2, 3)]),
        ([0, 0, 50, 50, 51, 51], [(1, 2), (3, 5)]),
        ([0, 2, 2, 60, 62], [(0, 2), (2, 3), (3, 4)]),
    ],
)
def test_waves_hold_whole_batches_and_are_never_empty(starts, expected):
    assert waves.cut_waves(np.array(starts), 8) == expected


def test_running_out_of_memory_says_what_to_lower_and_lowering_it_helps(strict, monkeypatch):
    edges = upload(strict, grouped(20, 600)[0])
    strict.log.largest_allocation = 2**16
    with pytest.raises(cr.RenumberError, match=r"out of memory.*RENUMBER_SCRATCH_MB=1024.*fewer"):
        cr.renumber(edges)
    monkeypatch.setenv("CUGRAPH_RENUMBER_SCRATCH_MB", "0.05")
    assert len(cr.renumber(edges)) == 20


@pytest.mark.parametrize("value", ["", "0", "-1", "1GB", "nan", "inf"])
def test_a_bad_budget_is_refused(strict, monkeypatch, value):
    monkeypatch.setenv(waves.SCRATCH_VARIABLE, value)
    with pytest.raises(cr.RenumberError, match=waves.SCRATCH_VARIABLE):
        cr.renumber_arrays([1], [2], engine="cuda")


def test_a_map_over_the_limit_is_refused_before_it_is_allocated(strict, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MAP", 20)
    with pytest.raises(cr.RenumberError, match="map would have 27 rows"):
        cost(strict, grouped(3, 100)[0])


def test_all_work_is_queued_on_the_callers_stream(strict):
    edges, seeds = grouped(3)
    with strict.cuda.Stream(non_blocking=True) as stream:
        cost(strict, edges, seeds=seeds, order="sorted")
    assert {pointer for pointer, _ in strict.log.steps} == {stream.ptr}


def test_an_array_on_another_gpu_is_refused(strict):
    src, dst = strict.asarray([1]), strict.asarray([2])
    dst.device = type(src.device)(id=1)
    with pytest.raises(cr.RenumberError, match=r"'dst' is on GPU 1.*cupy.cuda.Device\(1\)"):
        cr.renumber_arrays(src, dst)


@pytest.mark.skipif(runtime.SIMULATED or not runtime.why_no_gpu(), reason="kernels can run here")
def test_the_cuda_engine_without_a_gpu_says_why():
    cause = "CuPy cannot be imported|CUDA finds none"
    with pytest.raises(cr.RenumberError, match=f"needs an NVIDIA GPU, but ({cause}).*engine='cpu'"):
        cr.renumber_arrays([1], [2], engine="cuda")
