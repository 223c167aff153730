import copy
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from tests.samples import SCHEMA, random_sample, random_typed_sample

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*use of fork", "ignore:This DataLoader will create"
)


def summary(batch):
    block = batch.blocks(layers="cumulative")[0]
    arrays = block.src, block.dst, block.src_vertices, block.edge_columns["weight"]
    return batch.batch_id, [array.tolist() for array in arrays]


@pytest.fixture(params=["memory", "stored"])
def result(request, tmp_path):
    rng = np.random.default_rng(1)
    df, _ = random_sample(rng, rows=400, layout="shuffled")
    result = df.assign(batch_id=rng.integers(0, 12, len(df)) * 10).renumber(check=False)
    if request.param == "memory":
        return result
    result.to_parquet(tmp_path / "result")
    return cr.read_parquet(tmp_path / "result")


@pytest.fixture
def data():
    return pytest.importorskip("torch").utils.data


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("collate", [None, summary])
def test_a_loader_shuffles_the_batches(result, data, workers, collate):
    import torch

    wanted = list(map(summary, result))  # and so the parent has worked before it forks
    loader = data.DataLoader(
        result,
        batch_size=None,
        shuffle=True,
        collate_fn=collate,
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
        generator=torch.Generator().manual_seed(0),
    )
    epochs = [[item if collate else summary(item) for item in loader] for _ in range(2)]
    assert len(loader) == 12 and wanted != epochs[0] != epochs[1]
    assert sorted(epochs[0]) == sorted(epochs[1]) == wanted


def test_ranks_share_the_batches_out(result, data):
    seen = []
    for rank in range(3):
        sampler = data.DistributedSampler(result, num_replicas=3, rank=rank)
        seen += map(summary, data.DataLoader(result, batch_size=None, sampler=sampler))
    assert sorted(seen) == list(map(summary, result))


def test_splits_and_groups(result, data):
    train, rest = data.random_split(result, [9, 3])
    groups = list(data.DataLoader(train + rest, batch_size=4, collate_fn=list))
    assert [len(group) for group in groups] == [4, 4, 4]
    assert sorted(b.batch_id for group in groups for b in group) == result.batch_ids.tolist()


@pytest.mark.parametrize("ids", ["int64", "str", "category"])
@pytest.mark.parametrize("library", ["pandas", "shuffled", "backed", "pyarrow", "polars", "numpy"])
def test_a_pickled_batch_carries_its_own_rows_alone(ids, library):
    rows = np.arange(20_000)
    df = pd.DataFrame({"src": rows // 2, "dst": rows + 10**6, "batch_id": rows // 4})
    df = df.astype({"src": ids, "dst": ids}).assign(weight=rows / 2, note=rows.astype(str))
    frame = {
        "pandas": lambda: df,
        "shuffled": lambda: df.sample(frac=1, random_state=0),
        "backed": lambda: df.convert_dtypes(dtype_backend="pyarrow"),
        "pyarrow": lambda: pa.Table.from_pandas(df),
        "polars": lambda: pytest.importorskip("polars").from_pandas(df),
        "numpy": lambda: {name: column.to_numpy() for name, column in df.items()},
    }[library]()
    batch = cr.renumber(frame)[7]
    wanted = summary(batch)
    pickled = pickle.dumps(batch)
    assert len(pickled) < 6000
    assert summary(pickle.loads(pickled)) == wanted
    assert len(pickle.loads(pickled).edges["note"]) == 4


def test_a_deep_copy_of_a_typed_batch_is_apart():
    df, seeds = random_typed_sample(np.random.default_rng(0), layout="shuffled")
    batch = df.renumber(seeds=seeds, schema=SCHEMA, check=False)[1]
    twin = copy.deepcopy(batch)
    for name in ("vertices", "src", "dst", "seed_index", "nodes_per_hop", "edges_per_hop"):
        np.testing.assert_equal(getattr(twin, name), getattr(batch, name))
    assert not np.shares_memory(twin.vertices["user"], batch.vertices["user"])
