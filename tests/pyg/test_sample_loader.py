"""SampleLoader gives what `to_pyg` gives, from any result, in any order, by any worker."""

import itertools
import threading
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from cugraph_renumber.store import decoding, reading, row_groups

torch = pytest.importorskip("torch")
pytest.importorskip("torch_geometric")
from cugraph_renumber.pyg import SampleLoader, sample_loader  # noqa: E402

pytestmark = pytest.mark.filterwarnings(
    "ignore:This DataLoader will create", "ignore:.*use of fork"
)
BATCHES = 200
X = torch.arange(4.0 * BATCHES).view(-1, 2)


@pytest.fixture(scope="module")
def result():
    """Batch b has the seed 2b, and b % 3 edges into it."""
    batch = np.arange(BATCHES).repeat(np.arange(BATCHES) % 3)
    df = pd.DataFrame({"src": 2 * batch + 1, "dst": 2 * batch, "batch_id": batch})
    seeds = {b: [2 * b] for b in range(BATCHES)}
    return df.assign(weight=batch / 2).renumber(seeds=seeds, major="dst")


@pytest.fixture
def stored(result, tmp_path, monkeypatch):
    """Too large for the cache, with many batches in a row group."""
    monkeypatch.setattr(row_groups, "GROUP_SIZE", 64)
    monkeypatch.setattr(reading, "CACHED_ROWS", 300)
    result.to_parquet(tmp_path)
    return cr.read_parquet(tmp_path)


def positions(loader):
    return [int(data.n_id[0]) // 2 for data in loader]


def plain(data):
    return {k: v.tolist() if torch.is_tensor(v) else v for k, v in data.to_dict().items()}


@pytest.mark.parametrize("source", ["result", "stored"])
def test_each_epoch_has_every_batch_in_a_new_order(request, source, result):
    loader = SampleLoader(request.getfixturevalue(source), X, X[:, 0], shuffle=True)
    first, second = list(loader), positions(loader)
    assert len(loader) == BATCHES
    assert sorted(positions(first)) == sorted(second) == list(range(BATCHES))
    assert sorted(second) != positions(first) != second
    for position, data in zip(positions(first), first, strict=True):
        assert plain(data) == plain(result[position].to_pyg(X, X[:, 0]))


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_a_seed_gives_one_order_with_or_without_workers(stored, context):
    epochs = []
    for options in ({}, {"num_workers": 1, "multiprocessing_context": context}):
        torch.manual_seed(0)
        sampler = torch.utils.data.RandomSampler(stored, num_samples=8)
        epochs.append(list(map(plain, SampleLoader(stored, X, sampler=sampler, **options))))
    assert len(epochs[0]) == 8 and epochs[0] == epochs[1]


def test_ranks_share_an_epoch(stored):
    samplers = [torch.utils.data.DistributedSampler(stored, 2, rank) for rank in range(2)]
    loaders = [SampleLoader(stored, sampler=sampler) for sampler in samplers]
    first, second = map(positions, loaders)
    assert sorted(first + second) == list(range(BATCHES))
    samplers[0].set_epoch(1)
    assert positions(loaders[0]) != first


def test_a_sampler_may_never_end(stored, monkeypatch):
    monkeypatch.setattr(sample_loader, "LEAST_PLANNED", 1)
    loader = SampleLoader(stored, sampler=itertools.cycle([7, 2, 5]))
    assert positions(itertools.islice(loader, 3 * BATCHES)) == [7, 2, 5] * BATCHES


def test_a_shuffled_epoch_decodes_each_row_group_a_few_times(stored, monkeypatch):
    reads, read = [], row_groups.pq.ParquetFile.read_row_group

    def counted(*args, **options):
        table = read(*args, **options)
        reads.extend(name for name in table.column_names if name == "src")
        return table

    monkeypatch.setattr(row_groups.pq.ParquetFile, "read_row_group", counted)
    assert len(positions(SampleLoader(stored, shuffle=True))) == BATCHES
    assert 12 < len(reads) <= 3 * 12  # 12 row groups, and three times the cache


def test_the_next_batch_is_made_while_the_caller_has_this_one(result, monkeypatch):
    third, prepare = threading.Event(), sample_loader.PygBatches.prepare

    def watched(dataset, batch, *args):
        if batch.batch_id == 2:
            third.set()
        return prepare(dataset, batch, *args)

    monkeypatch.setattr(sample_loader.PygBatches, "prepare", watched)
    epoch = iter(SampleLoader(result, sampler=range(9)))
    next(epoch)
    assert third.wait(60)


def test_typed_features_keyed_by_uuid_and_by_number(tmp_path):
    ann, bob = uuid.UUID(int=1), uuid.UUID(int=2)
    schema = cr.Schema(["user", "item"], ["item:bought_by:user"])
    df = pd.DataFrame({"src": [70, 90, 70], "dst": [bob, bob, ann], "batch_id": [0, 0, 1]})
    df.renumber(schema=schema, major="dst").to_parquet(tmp_path)
    users = pd.DataFrame({"vertex": [ann, bob], "age": [30.0, 40.0]})
    items = pd.DataFrame({"price": [9.0, 7.0]}, index=pd.Index([90, 70], name="item"))
    first, second = SampleLoader(cr.read_parquet(tmp_path), {"user": users, "item": items})
    assert (first["user"].x.tolist(), first["item"].x.tolist()) == ([[40]], [[7], [9]])
    assert second["user"].x.tolist() == [[30]]
    with pytest.raises(cr.RenumberError, match=str(ann)):
        list(SampleLoader(cr.read_parquet(tmp_path), {"user": users[1:]}))


@pytest.mark.parametrize(
    "extra", [[0.5, 1, 2, 3], pd.array([1, None, 3, 4], "Int64"), list("abcd")]
)
def test_an_aligned_store_that_is_larger_than_the_cache(tmp_path, monkeypatch, extra):
    monkeypatch.setattr(reading, "CACHED_ROWS", 6)
    schema = cr.Schema(["a", "b"], ["a:to:b"])
    target = cr.Schema(["b", "a"], ["b:to:a", "a:to:b"])
    rows = {"src": [1, 2, 3, 4], "dst": 9, "hop": 1, "epoch": list("yxyx"), "batch_id": 0}
    df = pd.DataFrame({**rows, "extra": extra}, index=list("pqrs"))
    options = {"columns": {"batch_id": ["epoch", "batch_id"]}, "hops": [1], "major": "dst"}
    result = df.renumber(schema=schema, **options)
    result.to_parquet(tmp_path)
    loader = SampleLoader(cr.align(cr.read_parquet(tmp_path), target, allow_missing=True))
    for data, batch in zip(loader, cr.align(result, target, allow_missing=True), strict=True):
        assert repr(data.to_dict()) == repr(batch.to_pyg().to_dict())


def test_targets_transform_and_collate():
    df = pd.DataFrame({"src": [1, 3], "dst": [2, 2]})
    result = df.renumber(seeds=cr.LinkSeeds(df[:1]), major="dst")
    options = {
        "transform": lambda data: data.n_id[data.edge_index],
        "collate_fn": torch.Tensor.tolist,
    }
    assert list(SampleLoader(result, exclude_targets=False, **options)) == [[[1, 3], [2, 2]]]
    assert list(SampleLoader(result, **options)) == [[[3], [2]]]


def test_no_batches():
    assert (
        list(SampleLoader(pd.DataFrame({"src": [1], "dst": 2, "batch_id": 0})[:0].renumber())) == []
    )


def test_mistakes_are_named(result):
    with pytest.raises(cr.RenumberError, match="batch_size= does not apply"):
        SampleLoader(result, batch_size=32)
    with pytest.raises(cr.RenumberError, match="Unknown option 'shufle'"):
        SampleLoader(result, shufle=True)
    with pytest.raises(cr.RenumberError, match="read_parquet"):
        SampleLoader("samples")
    with pytest.raises(IndexError, match="200"):
        list(SampleLoader(result, sampler=[0, BATCHES]))


def test_a_forked_worker_reads_while_a_thread_is_in_the_middle_of_a_read(stored, monkeypatch):
    inside, go_on, read = threading.Event(), threading.Event(), decoding.PartReader._table

    def slowly(*args):
        if threading.current_thread() is thread:
            inside.set()
            go_on.wait(60)
        return read(*args)

    monkeypatch.setattr(decoding.PartReader, "_table", slowly)
    (thread := threading.Thread(target=stored.__getitem__, args=[0])).start()
    try:
        assert inside.wait(60)
        options = {"num_workers": 1, "multiprocessing_context": "fork", "timeout": 50}
        assert positions(SampleLoader(stored, sampler=[5, 3], **options)) == [5, 3]
    finally:
        go_on.set()
        thread.join()


@pytest.mark.parametrize("learnt", [False, True])
def test_each_batch_sees_the_features_as_they_are_when_it_is_yielded(result, learnt):
    x, seen = torch.zeros(2 * BATCHES, 1, requires_grad=learnt), []
    for data in SampleLoader(result, x=x):
        seen.append((data.x[0].item(), data.x.requires_grad))
        with torch.no_grad():
            x += 1
    assert seen == [(step, learnt) for step in range(BATCHES)]
    with torch.no_grad():
        assert not next(iter(SampleLoader(result, x=x))).x.requires_grad


def written_in_place(kind):
    """Return features of zeros, and a function that sets them to a number."""
    ids, values = np.arange(2 * BATCHES), np.zeros((2 * BATCHES, 1), np.float32)
    if kind in ("array", "read-only view", "tensor"):
        view = np.broadcast_to(values, values.shape)
        x = {"array": values, "read-only view": view, "tensor": torch.from_numpy(values)}[kind]
        return x, values.fill
    if kind == "lists":
        return pd.DataFrame({"vertex": ids, "f": list(values)}), values.fill
    if kind == "polars":
        pl = pytest.importorskip("polars")
        x = pl.DataFrame({"vertex": ids, "f": values[:, 0]})
        return x, lambda step: x.replace_column(1, pl.Series("f", values[:, 0] + step))
    x = pd.DataFrame({"f": values[:, 0]}).rename_axis("vertex")
    x = x["f"].copy() if kind == "series" else x

    def write(step):
        x.index = x.index[::-1]
        x.iloc[:] = np.float32(np.where(x.index < BATCHES, step, -1)).reshape(x.shape)

    return x, write


@pytest.mark.parametrize(
    "kind", ["array", "read-only view", "tensor", "frame", "series", "lists", "polars"]
)
def test_features_are_current_however_they_were_written(result, kind):
    (x, write), seen = written_in_place(kind), []
    for step, data in enumerate(SampleLoader(result, x=x, sampler=range(9)), 1):
        seen.append(data.x[0].item())
        write(step)
    assert seen == list(range(9))


def outcomes(loader):
    """Return each batch's position, or the class of its error."""
    epoch, seen = iter(loader), []
    while True:
        try:
            seen.extend(positions([next(epoch)]))
        except StopIteration:
            return seen
        except Exception as error:
            seen.append(type(error))


@pytest.mark.parametrize("source", ["result", "stored"])
def test_an_error_costs_only_its_own_batch(request, source):
    result, wanted = request.getfixturevalue(source), list(range(BATCHES))

    def transform(data):
        if data.n_id[0] in (6, 8):
            raise {6: KeyError, 8: StopIteration}[int(data.n_id[0])]
        return data

    failed = [0, 1, 2, KeyError, RuntimeError, *wanted[5:]]
    assert outcomes(SampleLoader(result, transform=transform)) == failed
    x = pd.DataFrame({"vertex": range(2 * BATCHES), "f": 0.0}).drop(index=6)
    for held in (x, pa.table(x.to_dict("list"))):
        assert outcomes(SampleLoader(result, held)) == [0, 1, 2, cr.RenumberError, *wanted[4:]]
    assert outcomes(SampleLoader(result, sampler=[4, BATCHES, -1])) == [4, IndexError, BATCHES - 1]


def test_a_failed_read_of_many_batches_does_not_end_the_epoch(stored, monkeypatch):
    calls, read = itertools.count(), decoding.PartReader._table

    def flaky(*args):
        if next(calls) == 1:
            raise OSError("the disk is busy")
        return read(*args)

    monkeypatch.setattr(decoding.PartReader, "_table", flaky)
    assert outcomes(SampleLoader(stored)) == list(range(BATCHES))


SPELLINGS = [lambda each: each, str, lambda each: each.bytes]


@pytest.mark.parametrize(("in_edges", "in_keys"), [(0, 1), (1, 0), (0, 2), (2, 0)])
def test_features_may_spell_uuids_in_another_way(in_edges, in_keys):
    a, b = (SPELLINGS[in_edges](uuid.UUID(int=2**100 + i)) for i in (1, 2))
    keys = [SPELLINGS[in_keys](uuid.UUID(int=2**100 + i)) for i in (2, 1)]
    result = pd.DataFrame({"src": [a], "dst": [b]}).renumber()
    x = pd.DataFrame({"vertex": keys, "age": [2.0, 1.0]})
    for data in (result[0].to_pyg(x=x), result[0].to_pyg(x=x), *SampleLoader(result, x=x)):
        assert data.x.tolist() == [[1], [2]]


def test_labels_that_were_left_among_the_features_are_refused():
    result = cr.renumber(pd.DataFrame({"src": [7], "dst": [9], "hop": [0]}), seeds=[7], major="src")
    table = pd.DataFrame({"vertex": [9, 7], "age": [30.0, 40.0], "churn": [0, 1]})
    with pytest.raises(cr.RenumberError, match="x has the column 'churn' of y"):
        SampleLoader(result, x=table, y=table[["vertex", "churn"]])
    (batch,) = SampleLoader(result, x=table, y=table[["vertex"]].assign(churn=[1, 0]))
    assert batch.y.tolist() == [0, 1]
