"""Seeds that are a dask frame or files, and that a partition takes from several chunks."""

import pickle
import uuid
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cugraph_renumber as cr
from cugraph_renumber.distributed import files
from tests.distributed import jobs, test_options
from tests.store.comparing import assert_same, assert_same_result


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(files, "SEEDS_A_CHUNK", 4)


@pytest.mark.parametrize("case", test_options.FRAME_CASES, ids=lambda case: case.__name__)
def test_a_dask_frame_whose_partitions_split_the_batches(dd, case, tmp_path):
    df, options = case()
    partitions = jobs.deal(df, np.random.default_rng(0))
    expected, seeds = pd.concat(partitions).renumber(**options), options.pop("seeds")
    table = seeds.pairs if isinstance(seeds, cr.LinkSeeds) else seeds
    spread = jobs.from_partitions(dd, [*jobs.cut(table), table.iloc[:0]])
    spread = spread if table is seeds else replace(seeds, pairs=spread)
    lazy = jobs.from_partitions(dd, partitions).renumber(seeds=spread, **options)
    assert_same_result(lazy.compute(), expected)
    jobs.assert_same_frames(lazy, expected)
    lazy.to_parquet(tmp_path)
    assert_same_result(cr.read_parquet(tmp_path), expected)


def test_files_of_seeds_stay_out_of_the_graph(dd, tmp_path):
    df = jobs.rows((1, 2, 0, 0), (1, 2, 0, 3))
    vertices = np.random.default_rng(0).integers(0, 2**60, 40_000)
    vertices[:5] = 1
    seeds = pd.DataFrame({"batch_id": np.arange(len(vertices)) % 5, "vertex": vertices})
    seeds.to_parquet(tmp_path / "seeds.parquet", row_group_size=15_000)
    lazy = dd.from_pandas(df, npartitions=2).renumber(seeds=tmp_path / "seeds.parquet")
    assert len(pickle.dumps(dict(lazy.__dask_graph__()))) < vertices.nbytes / 10
    lazy.to_parquet(tmp_path / "out")
    for result in (lazy.compute(), cr.read_parquet(tmp_path / "out")):
        assert_same_result(result, df.renumber(seeds=seeds))


def test_a_partition_loads_only_the_chunks_of_its_batches(dd, monkeypatch, tmp_path):
    loads, real = [], files._load
    monkeypatch.setattr(files, "_load", lambda *args: loads.append(args) or real(*args))
    df = jobs.rows(*[(1, 2, 0, batch) for batch in range(20)])
    seeds = {batch: [1, 3, 4, 5] for batch in range(20)}
    dd.from_pandas(df, npartitions=10).renumber(seeds=seeds).to_parquet(tmp_path)
    assert len(loads) == 20 + 1 + 20  # by the partitions; the summary; for the batches left over


def test_staged_seeds_that_were_changed_are_not_unpickled(dd, tmp_path):
    def read(_):
        (staged,) = tmp_path.glob("_writing-*/scratch-*")
        staged.write_bytes(pickle.dumps("something else"))
        return jobs.rows((1, 2, 0, 0))

    with pytest.raises(cr.RenumberError, match="missing or changed"):
        dd.from_map(read, [0], meta=jobs.rows()).renumber(seeds={0: [1]}).to_parquet(tmp_path)


def test_plain_ids_in_a_dask_series_go_to_the_only_batch(dd, tmp_path):
    df, ids = jobs.rows((2, 5, 0, 6), (9, 7, 0, 6)), pd.Series([9, 2, 8])
    seeds = dd.from_pandas(ids, npartitions=3)
    dd.from_pandas(df, npartitions=1).renumber(seeds=seeds).to_parquet(tmp_path)
    assert_same_result(cr.read_parquet(tmp_path), df.renumber(seeds=ids))
    two = dd.from_pandas(df.assign(batch_id=[0, 1]), npartitions=2)
    with pytest.raises(cr.RenumberError, match="the seeds need batch IDs"):
        two.renumber(seeds=seeds, split_batches="trust").edges.head(1)


def test_batch_ids_that_the_seeds_spell_as_text_are_found(dd, tmp_path):
    ids = [uuid.UUID(int=number << 124) for number in range(8, 16)]
    df = jobs.rows(*[(1, 2, 0, 0)] * 6).assign(batch_id=ids[1:-1])
    seeds = {str(key).upper(): [1, 5, at] for at, key in enumerate(ids)}
    lazy = jobs.from_partitions(dd, jobs.cut(df)).renumber(seeds=seeds)
    lazy.to_parquet(tmp_path)
    for result in (lazy.compute(), cr.read_parquet(tmp_path)):
        assert_same_result(result, df.renumber(seeds=seeds))


def test_neighbouring_large_batch_ids_of_another_dtype_are_told_apart(dd):
    df = jobs.rows((1, 2, 0, 2**62 + 1), (1, 2, 0, 2**62 + 3))
    batch_ids = np.arange(2**62, 2**62 + 4, dtype=np.uint64)
    seeds = pd.DataFrame({"batch_id": batch_ids, "vertex": [10, 11, 12, 13]})
    result = dd.from_pandas(df, npartitions=2).renumber(seeds=seeds, check=False).compute()
    assert [batch.vertices.tolist() for batch in result] == [[10], [11, 1, 2], [12], [13, 1, 2]]


@pytest.mark.parametrize("name", ["label", "extra"])
@pytest.mark.parametrize(
    ("cells", "dtype", "shape"),
    [
        ([1, 2, None], "float64", ()),
        ([True, False, None], "float64", ()),
        ([2**60 + 1, 2, None], "object", ()),
        ([[1, 2], [3, 4], [5, 6]], "int64", (2,)),
        ([[1, 2], [3, 4], [5]], "object", ()),
    ],
)
@pytest.mark.filterwarnings("ignore:.*seeds")
def test_a_column_of_the_seeds_is_alike_in_every_partition(dd, tmp_path, name, cells, dtype, shape):
    df = jobs.rows((1, 2, 0, 0), (1, 2, 0, 1), (1, 2, 0, 3))
    pairs = pa.table({"batch_id": [0, 1, 2], "src": [1] * 3, "dst": [2] * 3, name: cells})
    pq.write_table(pairs, path := tmp_path / "pairs.parquet", row_group_size=2)
    lazy = dd.from_pandas(df, npartitions=3).renumber(seeds=cr.LinkSeeds(path), check=False)
    lazy.to_parquet(tmp_path / "out")
    local = df.renumber(seeds=cr.LinkSeeds(pairs), check=False)
    for result in (local, lazy.compute(), cr.read_parquet(tmp_path / "out")):
        columns = [batch.seed_columns[name] for batch in result]
        assert [(c.dtype, c.shape) for c in columns] == [(dtype, (n, *shape)) for n in (1, 1, 1, 0)]
        assert np.array(columns[0][0]).tolist() == cells[0]


def test_a_dask_array_is_the_ids_of_one_batch(dd):
    seeds = dd.from_pandas(pd.Series([9, 2]), npartitions=2).to_dask_array()
    lazy = dd.from_pandas(jobs.rows((2, 5, 0, 6)), npartitions=1).renumber(seeds=seeds)
    assert lazy.compute().vertices.tolist() == [9, 2, 5]


@pytest.mark.parametrize("name", ["seeds.csv", "absent"])
def test_a_path_that_is_not_parquet(dd, tmp_path, name):
    (tmp_path / "seeds.csv").write_text("vertex\n1\n")
    with pytest.raises(cr.RenumberError, match=f"Cannot read the seeds at .*{name}"):
        dd.from_pandas(jobs.rows((1, 2, 0, 0)), npartitions=1).renumber(seeds=tmp_path / name)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_batches_that_are_keyed_by_time(dd, zone):
    times = pd.date_range("2020", periods=3, tz=zone)[::-1]
    df = jobs.rows((1, 2, 0, 0), (3, 4, 0, 0)).assign(batch_id=times[:2])
    seeds = pd.DataFrame({"batch_id": times, "vertex": [1, 3, 5]})
    ddf = jobs.from_partitions(dd, [df[:1], df[:0], df[1:]])
    hops = ddf.renumber.vertex_hops(seeds=seeds).compute().reset_index(drop=True)
    assert_same(hops, df.renumber.vertex_hops(seeds=seeds))
    renumber_map = ddf.renumber(seeds=seeds).renumber_map
    assert renumber_map.dtypes.equals(df.renumber(seeds=seeds).renumber_map.dtypes)
