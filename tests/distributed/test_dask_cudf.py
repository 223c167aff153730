"""dask-cudf against the local result on pandas."""

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.distributed import jobs, test_options

ON_HOST_ONLY = (test_options.uuids, test_options.text_and_integers)
every_case = pytest.mark.parametrize(
    "case", [c for c in test_options.CASES if c not in ON_HOST_ONLY], ids=lambda c: c.__name__
)


@pytest.fixture
def on_gpu(dd, cudf, dask_cudf):
    def build(partitions):
        ddf = jobs.from_partitions(dd, [cudf.from_pandas(partition) for partition in partitions])
        assert isinstance(ddf, dask_cudf.DataFrame)
        return ddf

    return build


def assert_same_values(found, expected):
    """Compare as Python values, since cuDF has its own dtypes for strings and categories."""
    assert type(found).__module__.startswith("cudf.")
    assert found.to_pandas().to_dict("split") == expected.to_dict("split")


def assert_same_numbering(result, expected):
    assert_same_values(result.edges, expected.edges)
    assert_same_values(result.renumber_map, expected.renumber_map)
    assert result.batch_ids.tolist() == expected.batch_ids.tolist()
    assert (result.engine, result.num_hops) == ("cuda", expected.num_hops)


@every_case
def test_whole_batches(on_gpu, case, tmp_path):
    df, options = case()
    partitions = jobs.deal(df, np.random.default_rng(0))
    expected = pd.concat(partitions).renumber(**options)
    lazy = on_gpu(partitions).renumber(**options)
    assert_same_numbering(lazy.compute(), expected)
    assert_same_values(lazy.edges.compute(), expected.edges)
    assert len(lazy.renumber_map.compute()) == len(expected.vertices)
    lazy.to_parquet(tmp_path)
    assert_same_numbering(cr.read_parquet(tmp_path, device="cuda"), expected)


@every_case
def test_regrouped_batches(on_gpu, case):
    df, options = case()
    lazy = on_gpu(jobs.cut(df)).renumber(split_batches="regroup", **options)
    assert_same_numbering(lazy.persist().compute(), df.renumber(**options))


@every_case
def test_map_partitions(on_gpu, case):
    df, options = case()
    partitions = jobs.deal(df, np.random.default_rng(0))
    found = (
        on_gpu(partitions)
        .map_partitions(cr.renumber_partition, split_batches="trust", **options)
        .compute()
    )
    assert_same_values(found, cr.renumber_partition(pd.concat(partitions), **options))


def test_a_split_batch_raises(on_gpu):
    lazy = on_gpu([jobs.rows((2, 3, 1, 0)), jobs.rows(), jobs.rows((1, 2, 0, 0))]).renumber()
    for route in (lazy.compute, lazy.persist, lazy.edges.head, lazy.renumber_map.compute):
        with pytest.raises(cr.RenumberError, match="Batch 0 is split"):
            route()


def test_seeds_may_be_a_dask_cudf_frame(on_gpu, tmp_path):
    df, options = test_options.seeds_frame()
    lazy = on_gpu([df]).renumber(**{**options, "seeds": on_gpu(jobs.cut(options["seeds"]))})
    lazy.to_parquet(tmp_path)
    for result in (lazy.compute(), cr.read_parquet(tmp_path, device="cuda")):
        assert_same_numbering(result, df.renumber(**options))


def test_dask_cuda_can_spill_a_persisted_partition(dd, on_gpu):
    is_device_object = pytest.importorskip("dask_cuda.is_device_object").is_device_object
    spilling = pytest.importorskip("dask_cuda.device_host_file")
    rows = jobs.rows((5, 6, 0, 0))
    lazies = on_gpu([rows]).renumber(), jobs.from_partitions(dd, [rows]).renumber()
    held = [lazy.persist() for lazy in lazies]
    on_device, on_host = (lazy.__dask_graph__()[lazy.__dask_keys__()[0]] for lazy in held)
    assert (is_device_object(on_device), is_device_object(on_host)) == (True, False)
    back = spilling.host_to_device(spilling.device_to_host(on_device))
    assert is_device_object(back)
    assert back.tables.map.vertices.tolist() == [5, 6]


def test_vertex_hops(on_gpu):
    df, options = test_options.plain()
    found = on_gpu(jobs.cut(df)).renumber.vertex_hops(**options).compute()
    assert_same_values(found.reset_index(drop=True), df.renumber.vertex_hops(**options))


def test_parquet_files_on_threads(dask_cudf, tmp_path):
    df, options = test_options.plain()
    partitions = [part for part in jobs.deal(df, np.random.default_rng(0)) if len(part)]
    for number, partition in enumerate(partitions):
        partition.to_parquet(tmp_path / f"{number}.parquet", index=False)
    lazy = dask_cudf.read_parquet(str(tmp_path), blocksize=None).renumber(**options)
    result, expected = lazy.compute(scheduler="threads"), pd.concat(partitions).renumber(**options)
    assert result.src.tolist() == expected.src.tolist()
    assert_same_values(result.renumber_map, expected.renumber_map)
