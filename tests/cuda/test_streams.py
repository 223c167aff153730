"""Work with torch tensors is in order on any stream, and leaves the model's stream alone.

The first tests use the model in streams.py, which is no GPU. The last ones need a real one.
"""

import sys
from itertools import cycle

import numpy as np
import pytest

import cugraph_renumber as cr
from cugraph_renumber.core import arrays, runtime
from tests.cuda import device, streams

torch = pytest.importorskip("torch")

DEFAULT, SIDE, OTHER = 0, 2**40, 2**41
BUSY_CYCLES = 2 * 10**9  # about a second


@pytest.fixture
def model(strict):
    with device.tensors_on_device(), streams.modelled() as model:
        yield model


def loader_of(links, place="cpu", vertices=300, batch_size=20):
    pyg_data = pytest.importorskip("torch_geometric.data")
    from cugraph_renumber.pyg import LinkNeighborLoader, NeighborLoader

    torch.manual_seed(0)
    edge_index = torch.randint(vertices, (2, 10 * vertices))
    data = pyg_data.Data(x=torch.rand(vertices, 2), edge_index=edge_index).to(place)
    if links:
        pairs = data.edge_index[:, : 6 * batch_size]
        return LinkNeighborLoader(data, [4, 3], pairs, neg_sampling="binary", batch_size=batch_size)
    return NeighborLoader(data, [4, 3], torch.arange(6 * batch_size), batch_size=batch_size)


def tensors_of(batch):
    return [value for value in batch.to_dict().values() if torch.is_tensor(value)]


def test_the_model_finds_a_tensor_over_cupys_memory(strict, model):
    with model.torch_on(SIDE):
        model.model_step(torch.from_dlpack(strict.arange(5)))
        strict.arange(5)
    assert model.races == [f"stream 0 reuses what stream {SIDE} may still use"]


def test_the_model_finds_a_read_that_does_not_wait(strict, model):
    written = strict.arange(5)
    with model.torch_on(SIDE), runtime.torch_stream():
        written + 1
    assert model.races == [f"stream {SIDE} uses what stream 0 may still use"]


def test_waiting_for_cupy_orders_that_read(strict, model):
    written = strict.arange(5)
    with model.torch_on(SIDE), runtime.torch_stream(), runtime.torch_stream():
        assert strict.cuda.get_current_stream().ptr == SIDE
        runtime.wait_for_cupy()
        found = written + 1
    assert strict.cuda.get_current_stream().ptr == DEFAULT
    assert (found.tolist(), model.races) == ([1, 2, 3, 4, 5], [])


@pytest.mark.parametrize("reader", [DEFAULT, SIDE, OTHER])
@pytest.mark.parametrize("maker", [None, DEFAULT, SIDE])
def test_a_tensor_may_be_dropped_on_any_stream(strict, model, maker, reader):
    for _ in range(2):
        with model.torch_on(maker or DEFAULT), runtime.torch_stream(maker is not None):
            made = strict.arange(5)
        with model.torch_on(reader):
            model.model_step(arrays.as_tensor(made, copy=False))
        del made
    assert not model.races


def test_a_tensor_is_torchs_own_memory_in_any_layout(cp):
    if cp.__name__ == "cupy" and not torch.cuda.is_available():
        pytest.skip("torch was built without CUDA")
    host = np.arange(12, dtype=np.int32).reshape(3, 4)
    for index in np.s_[:], np.s_[:, 1:3], np.s_[::-1], np.s_[:0]:
        array = cp.asarray(host)
        tensor = arrays.as_tensor(array[index], dtype=np.int64, copy=False)
        array[...] = 0
        assert (tensor.dtype, tensor.is_contiguous()) == (torch.int64, True)
        assert tensor.tolist() == host[index].tolist()


def test_renumbering_tensors_leaves_the_default_stream_to_the_model(model):
    for reader in SIDE, OTHER, SIDE:
        training = model.model_step()
        with model.torch_on(SIDE):
            result = cr.renumber_arrays(torch.tensor([5, 5]), torch.tensor([8, 9]))
        assert result.engine == "cuda"
        assert not model.host_waited_for(training)
        with model.torch_on(reader):
            model.model_step(result.dst, result.vertices)
        del result
        model.wait(DEFAULT, reader)
    assert not model.races


@pytest.mark.parametrize("order", [[SIDE], [SIDE, OTHER], [DEFAULT, SIDE, SIDE, OTHER]])
@pytest.mark.parametrize("links", [False, True])
def test_each_batch_may_be_taken_and_dropped_on_another_stream(model, links, order):
    loader, turns = loader_of(links), cycle(order)
    for _ in range(2):
        batches = iter(loader)
        for _ in range(len(loader)):
            with model.torch_on(next(turns)):
                model.model_step(*tensors_of(next(batches)))
    assert not model.races


@pytest.mark.parametrize("links", [False, True])
def test_loading_on_a_side_stream_does_not_wait_for_the_model(model, links):
    loader = loader_of(links)
    training = model.model_step()
    with model.torch_on(SIDE):
        assert len(list(loader)) == 6
    assert not model.host_waited_for(training)
    list(loader)
    assert model.host_waited_for(training)


def test_a_graph_on_the_host_needs_no_cupy_while_the_model_is_on_a_gpu(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(runtime, "why_no_gpu", runtime.why_no_gpu.__wrapped__)
    monkeypatch.setattr(runtime, "torch_stream_pointer", lambda: DEFAULT)
    assert len(list(loader_of(False))) == 6


@pytest.fixture
def side(gpu):
    """A real stream. Torch's streams do not wait for the default one, nor it for them."""
    if not torch.cuda.is_available():
        pytest.skip("torch was built without CUDA")
    # Once cuDF is imported CuPy has no pool, and to free memory without one waits for all streams.
    with gpu.cuda.using_allocator(gpu.get_default_memory_pool().malloc):
        yield torch.cuda.Stream()


def test_tensors_that_torchs_stream_is_still_writing(side):
    ready = torch.randint(10**5, (2, 10**6))
    expected, ready = cr.renumber_arrays(*ready).dst, ready.cuda()
    with torch.cuda.stream(side):
        for delay in 0, BUSY_CYCLES:  # the first turn compiles and allocates, which would wait
            torch.cuda.synchronize()
            late = torch.zeros_like(ready)
            torch.cuda._sleep(delay)
            late.copy_(ready)
            found = cr.renumber_arrays(*late).dst
            late.zero_()
            assert torch.equal(found.cpu(), expected)


@pytest.mark.parametrize("loads_on_the_side", [False, True])
def test_a_dropped_batch_is_not_overwritten_while_queued_work_reads_it(side, loads_on_the_side):
    sizes = {"vertices": 10**5, "batch_size": 1024}
    expected = [batch.n_id for batch in loader_of(False, **sizes)]
    loader, found = loader_of(False, "cuda", **sizes), []
    source = side if loads_on_the_side else torch.cuda.current_stream()
    torch.cuda.synchronize()
    for _ in range(3):
        with torch.cuda.stream(source):
            for batch in loader:
                side.wait_stream(source)
                with torch.cuda.stream(side):
                    torch.cuda._sleep(BUSY_CYCLES // 20)
                    found.append(batch.n_id.clone())
                batch.n_id.record_stream(side)
                del batch
    torch.cuda.synchronize()
    assert [ids.tolist() for ids in found[:6]] == [ids.tolist() for ids in expected]
    assert all(
        ids[:1024].tolist() == expected[k % 6][:1024].tolist() for k, ids in enumerate(found)
    )


def test_the_model_keeps_running_while_a_side_stream_loads(side):
    loader, trained = loader_of(False, "cuda", 10**5, 1024), torch.cuda.Event()
    for delay in 0, 0, 5 * BUSY_CYCLES:  # the first epochs fill the pools, which may wait
        torch.cuda.synchronize()
        torch.cuda._sleep(delay)
        trained.record()
        with torch.cuda.stream(side):
            for _ in loader:
                pass
    assert not trained.query()
