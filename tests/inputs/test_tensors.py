"""Nothing that outlives a call points into a tensor's buffer, which torch may move or free."""

import gc
import pickle
from types import FunctionType, ModuleType

import numpy as np
import pytest

import cugraph_renumber as cr
from cugraph_renumber.frames import keep, view_tensor
from cugraph_renumber.frames.tensors import is_borrowed
from tests.inputs.holders import ROWS

torch = pytest.importorskip("torch")


def views_in(owner):
    """Return the arrays over tensors that an object holds, however indirectly."""
    found, seen, todo = [], set(), [owner]
    while todo:
        item = todo.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen.add(id(item))
        if isinstance(item, np.ndarray) and is_borrowed(item):
            found.append(item)
        todo += gc.get_referents(item)
    return found


def tensors(dtype=torch.int64):
    columns = {**ROWS, "edge_id": [5, 6, 7, 8]}
    return {name: torch.tensor(values, dtype=dtype) for name, values in columns.items()}


def test_only_a_view_of_a_tensor_is_copied_to_be_kept():
    tensor, own = torch.arange(6), np.arange(6)
    for view in (view_tensor(tensor, "")[1:], tensor.numpy()[1:]):
        assert views_in({"held": [view]})
        assert not np.shares_memory(keep(view), view)
    assert keep(own) is own


@pytest.mark.parametrize(
    "change",
    [
        torch.Tensor.share_memory_,
        lambda tensor: tensor.resize_(1_000_000),
        lambda tensor: tensor.set_(torch.zeros(4, dtype=tensor.dtype)),
    ],
)
def test_a_result_and_a_graph_outlive_the_buffers_of_their_input(change):
    rows = tensors()
    result, graph = cr.renumber(rows), cr.Graph({name: rows[name] for name in ("src", "dst")})
    handed_out = result.edges
    for tensor in rows.values():
        change(tensor)
    assert handed_out["hop"].tolist() == ROWS["hop"]
    assert result[0].edges["edge_id"].tolist() == [5, 6, 7]
    assert cr.sample_neighbors(graph, [9], [-1]).edges["dst"].tolist() == [4, 3]


def test_the_other_columns_are_shared_and_not_copied():
    rows = tensors()
    assert cr.renumber(rows).edges["hop"].data_ptr() == rows["hop"].data_ptr()


def test_a_batch_pickles_without_the_other_rows():
    ids = torch.arange(100_000)
    batch = cr.renumber_arrays(ids, ids, batch_id=ids // 10)[3]
    assert len(data := pickle.dumps(batch)) < 10_000
    assert pickle.loads(data).edges["batch_id"].tolist() == [3] * 10


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
@pytest.mark.parametrize("hold", [lambda tensor: tensor, torch.Tensor.numpy])
def test_a_result_holds_no_view_whatever_was_asked_of_it(dtype, hold):
    rows = {name: hold(column[:3]) for name, column in tensors(dtype).items()}
    one, two = torch.tensor([9], dtype=dtype), torch.tensor([2], dtype=dtype)
    for seeds in (one, {2: one}, {"vertex": one, "batch_id": two, "y": two}):
        result = cr.renumber(rows, seeds=seeds)
        for each in (result, pickle.loads(pickle.dumps(result))):
            batch = each[0]
            made = [each.edges, each.renumber_map, each.restore(), each.csr(), batch.edges]
            made += [batch.blocks(layers="cumulative"), pickle.loads(pickle.dumps(each.csr()))]
            assert not views_in([each, batch, made])


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_a_graph_and_its_samples_hold_no_view(dtype):
    edges = torch.tensor([[0, 0, 1, 2], [1, 2, 2, 0]], dtype=dtype)
    for options in ({}, {"weight": torch.ones(4)}, {"time": torch.arange(4)}):
        graph = cr.Graph(edges, **options)
        times = {"seed_time": torch.tensor([7, 7])} if "time" in options else {}
        sample = cr.sample_neighbors(graph, edges[1, :2], [2], **times)
        assert not views_in([graph, sample, sample.renumber()])


def test_an_imported_numbering_holds_no_view():
    exported = cr.renumber(tensors(torch.int32)).to_cugraph()
    given = {name: None if a is None else torch.as_tensor(a) for name, a in exported.items()}
    assert not views_in(cr.from_cugraph(given))
