"""What only hardware can show: real races, real streams, real memory. These skip without a GPU."""

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.engines.cuda import waves
from tests.cuda.comparing import assert_same_result, columns_of, renumber_both, upload
from tests.samples import ORDERS

ROWS = {"strict": 12_000, "gpu": 3_000_000}  # the stand-in only shows that the tests themselves run

IDS = {
    "one hub": lambda rng, n: np.where(rng.random(n) < 0.9, 7, rng.integers(0, n, n)),
    "three vertices": lambda rng, n: rng.integers(0, 3, n),
    "long runs": lambda rng, n: rng.integers(0, n, n // 100).repeat(100),
    "all distinct": lambda rng, n: rng.integers(-(2**63), 2**63 - 1, n),
    "strided": lambda rng, n: rng.integers(0, n // 4, n) << 32,
    "int32": lambda rng, n: rng.integers(0, n // 4, n, dtype=np.int32),
}
BATCHES = {
    "one": lambda n: np.zeros(n, np.int32),
    "many": lambda n: np.arange(n) * 37 // n,
    "small": lambda n: np.arange(n) // 240,
    "three rows each": lambda n: np.arange(n) // 3,
    "one huge among tiny": lambda n: np.minimum(np.arange(n), n // 50) + (np.arange(n) > n - 9),
}


@pytest.fixture
def rows(cp, request):
    return ROWS[request.node.callspec.params["cp"]]


def sample(rows, ids="one hub", batches="many"):
    rng, batch = np.random.default_rng(0), BATCHES[batches](rows)
    hop = np.sort(batch * 3 + rng.integers(0, 3, rows)) % 3
    src, dst = IDS[ids](rng, rows), IDS[ids](rng, rows)
    return pd.DataFrame({"src": src, "dst": dst, "hop": hop, "batch_id": batch})


@pytest.mark.parametrize("batches", BATCHES)
@pytest.mark.parametrize("ids", IDS)
def test_large_and_contended_input(cp, rows, ids, batches):
    df = sample(rows, ids, batches)
    assert_same_result(*renumber_both(cp, df, seeds={0: df["dst"].to_numpy()[:50]}), cp)


@pytest.mark.parametrize("order", ORDERS)
def test_large_shuffled_input(cp, rows, order):
    df = sample(rows).sample(frac=1, random_state=0)
    assert_same_result(*renumber_both(cp, df, order=order), cp)


def test_every_run_gives_the_same_bits(cp, rows, monkeypatch):
    columns = columns_of(sample(rows))
    expected, columns = cp.asarray(cr.renumber(columns).dst), upload(cp, columns)
    for share in (1, 0.3, 0.1, 0.01) * 3:
        monkeypatch.setenv(waves.SCRATCH_VARIABLE, str(share * rows * 12 / 2**20))
        assert cp.array_equal(cr.renumber(columns).dst, expected)


def test_input_that_the_callers_stream_is_still_writing(gpu):
    columns = columns_of(sample(ROWS["gpu"]))
    expected, ready = cr.renumber(columns), upload(gpu, columns)
    late = {name: gpu.zeros_like(array) for name, array in ready.items()}
    busy = gpu.zeros(2**26)
    cr.renumber(ready)  # compiling would give the stream time to drain
    gpu.cuda.Device().synchronize()
    with gpu.cuda.Stream(non_blocking=True):
        for _ in range(200):
            busy += 1
        for name, array in ready.items():
            late[name][...] = array
        assert_same_result(cr.renumber(late), expected, gpu)


def test_indexing_gives_its_scratch_back(gpu):
    if gpu.cuda.get_allocator() != (pool := gpu.get_default_memory_pool()).malloc:
        pytest.skip("cuDF has given CuPy another allocator")
    columns = columns_of(sample(ROWS["gpu"], "int32"))
    edges = upload(gpu, {name: columns[name] for name in ("src", "dst")})
    pool.free_all_blocks()
    before, graph = pool.total_bytes(), cr.Graph(edges)
    assert pool.total_bytes() - before < 1.2 * graph.nbytes + 2**20


def test_moving_a_graph_leaves_no_page_locked_copy_on_the_host(cp, rows):
    cr.Graph(sample(rows, "int32")[["src", "dst"]]).to("cuda")
    if cp.__name__ != "cupy":
        assert not cp.log.page_locked
        return
    cp.asarray(np.zeros(1))  # CuPy takes back the buffers of finished uploads only at the next one
    assert cp.get_default_pinned_memory_pool().n_free_blocks() <= 1


def test_tensors_over_managed_memory_which_cudf_pandas_allocates(gpu):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("torch was built without CUDA")
    src, dst = (torch.tensor(ids, device="cuda") for ids in ([5, 5], [8, 9]))
    with gpu.cuda.using_allocator(gpu.cuda.malloc_managed):
        result = cr.renumber_arrays(src, dst)
        assert result.dst.tolist() == [1, 2]
        assert result.csr().to_torch().col_indices().tolist() == [1, 2]


def test_real_lack_of_memory_says_what_to_lower(gpu, monkeypatch):
    columns = upload(gpu, columns_of(sample(ROWS["gpu"])))

    def renumber():
        pool = gpu.cuda.MemoryPool()  # a new one, for an error's traceback holds on to arrays
        pool.set_limit(size=50 * 2**20)
        with gpu.cuda.using_allocator(pool.malloc):
            return cr.renumber(columns)

    with pytest.raises(cr.RenumberError, match=waves.SCRATCH_VARIABLE):
        renumber()
    monkeypatch.setenv(waves.SCRATCH_VARIABLE, "4")
    assert len(renumber()) == 37
