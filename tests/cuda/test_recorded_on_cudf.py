"""cuDF and dask-cudf frames, through the kernels, get the numbering that PyG and DGL gave."""

import pytest

from tests.distributed import jobs
from tests.test_recorded import TYPED, UNTYPED, Case

pytestmark = pytest.mark.parametrize("name", UNTYPED + TYPED)


def assert_reproduced(case, edges, renumber_map):
    edges = edges.to_pandas().sort_index()
    renumber_map = renumber_map.to_pandas().sort_values("batch_id", kind="stable")
    assert edges[["src", "dst"]].to_dict("list") == case.edges.to_dict("list")
    assert renumber_map[case.map.columns].to_dict("list") == case.map.to_dict("list")


def test_cudf(cudf, shared, name):
    case = Case(shared, name)
    options = {**case.options, "seeds": cudf.DataFrame(case.seeds)}
    result = cudf.DataFrame(case.sample).renumber(**options)
    assert result.engine == "cuda"
    assert_reproduced(case, result.edges, result.renumber_map)


@pytest.mark.parametrize("split_batches", ["raise", "regroup"])
def test_dask_cudf(cudf, dask_cudf, shared, name, split_batches):
    case = Case(shared, name)
    by_batch = [rows for _, rows in case.sample.groupby(case.sample["batch_id"] % 3)]
    partitions = jobs.cut(case.sample) if split_batches == "regroup" else by_batch
    ddf = jobs.from_partitions(dask_cudf, list(map(cudf.DataFrame, partitions)))
    assert isinstance(ddf, dask_cudf.DataFrame)
    options = {**case.options, "seeds": cudf.DataFrame(case.seeds)}
    lazy = ddf.renumber(**options, split_batches=split_batches)
    result = lazy.compute()
    assert result.engine == "cuda"
    assert_reproduced(case, result.edges, result.renumber_map)
    assert_reproduced(case, lazy.edges.compute(), lazy.renumber_map.compute())
