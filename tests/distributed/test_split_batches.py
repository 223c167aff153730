"""By default, no route to the data numbers a batch that is split over partitions."""

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.distributed import jobs

# rapidsai/cugraph#3517, #3552 and #3600: a split batch, hops out of order, an empty partition.
REPORTED = [jobs.rows((2, 3, 1, 0), (5, 6, 0, 1)), jobs.rows(), jobs.rows((1, 2, 0, 0))]


def through(function, lazy):
    return getattr(pytest.importorskip("dask"), function)(lazy)[0]


ROUTES = {
    "dask.compute": lambda lazy, path: through("compute", lazy),
    "dask.persist": lambda lazy, path: through("persist", lazy),
    "compute": lambda lazy, path: lazy.compute(),
    "persist": lambda lazy, path: lazy.persist(),
    "to_parquet": lambda lazy, path: lazy.to_parquet(path),
    "edges": lambda lazy, path: lazy.edges.compute(),
    "edges.head": lambda lazy, path: lazy.edges.head(1),
    "edges.tail": lambda lazy, path: lazy.edges.tail(1),
    "edges.partitions": lambda lazy, path: lazy.edges.partitions[2].compute(),
    "edges.persist": lambda lazy, path: lazy.edges.persist(),
    "edges.to_parquet": lambda lazy, path: lazy.edges.to_parquet(path),
    "edges.to_delayed": lambda lazy, path: lazy.edges.to_delayed()[0].compute(),
    "edges.to_dask_array": lambda lazy, path: lazy.edges["src"].to_dask_array().compute(),
    "projection": lambda lazy, path: lazy.edges[["dst"]].compute(),
    "filter": lambda lazy, path: lazy.edges[lazy.edges["hop"] == 0]["src"].compute(),
    "reduction": lambda lazy, path: lazy.edges["src"].max().compute(),
    "map": lambda lazy, path: lazy.renumber_map.compute(),
    "map.head": lambda lazy, path: lazy.renumber_map.head(1),
    "map.last": lambda lazy, path: lazy.renumber_map.partitions[-1].compute(),
}
every_route = pytest.mark.parametrize("route", ROUTES)


@every_route
def test_a_split_batch_is_named_with_the_fix(dd, route, tmp_path):
    lazy = jobs.from_partitions(dd, REPORTED).renumber()
    message = "Batch 0 is split over partitions 0 and 2.*split_batches='regroup'"
    with pytest.raises(cr.RenumberError, match=message):
        ROUTES[route](lazy, tmp_path / "out")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize("split_batches", ["raise", "regroup", "trust"])
@pytest.mark.parametrize("route", ["compute", "persist", "to_parquet", "edges.head", "map.head"])
def test_plain_seed_ids_do_not_fit_several_batches(dd, route, split_batches, tmp_path):
    ddf = jobs.from_partitions(dd, [jobs.rows((1, 2, 0, batch)) for batch in range(3)])
    with pytest.raises(cr.RenumberError, match="the seeds need batch IDs"):
        ROUTES[route](ddf.renumber(seeds=[1], split_batches=split_batches), tmp_path / "out")


def test_the_reported_partitions_regroup_to_one_map_a_batch(dd, tmp_path):
    lazy = jobs.from_partitions(dd, REPORTED).renumber(split_batches="regroup")
    lazy.to_parquet(tmp_path / "out")
    for result in (lazy.compute(), cr.read_parquet(tmp_path / "out")):
        assert [batch.vertices.tolist() for batch in result] == [[1, 2, 3], [5, 6]]
        assert result[0].edges["hop"].tolist() == [0, 1]
        assert result.edges[["src", "dst"]].values.tolist() == [[1, 2], [0, 1], [0, 1]]


def test_an_empty_partition_gets_no_file(dd, tmp_path):
    partitions = [jobs.rows(), REPORTED[0], jobs.rows(), jobs.rows((1, 2, 0, 2))]
    jobs.from_partitions(dd, partitions).renumber().to_parquet(tmp_path)
    assert [len(pd.read_parquet(file)) for file in sorted(tmp_path.glob("edges/*"))] == [2, 1]


def test_trust_numbers_each_partition_alone(dd):
    lazy = jobs.from_partitions(dd, REPORTED).renumber(split_batches="trust")
    for trusted in (lazy, lazy.persist()):
        assert trusted.renumber_map["vertex"].compute().tolist() == [2, 3, 5, 6, 1, 2]
        with pytest.raises(cr.RenumberError, match="Batch 0 is split"):
            trusted.compute()  # a result cannot hold one batch twice


@pytest.mark.parametrize(
    ("one", "other", "named"),
    [
        (pd.Series([7], dtype="int8"), pd.Series([7.0]), "7"),
        (pd.Series([2**62 + 1], dtype="int64"), pd.Series([2**62 + 1], dtype="uint64"), 2**62 + 1),
        (pd.Series(["it's"]), pd.Series(["it's"], dtype="category"), '"it\'s"'),
    ],
)
def test_a_split_is_found_across_dtypes(dd, one, other, named):
    partitions = [jobs.rows((1, 2, 0, 0)).assign(batch_id=ids) for ids in (one, other)]
    with pytest.raises(cr.RenumberError, match=f"Batch {named} is split"):
        jobs.from_partitions(dd, partitions).renumber().edges.head(1)


def test_a_split_between_distant_partitions_is_found(dd):
    partitions = [jobs.rows((1, 2, 0, batch)) for batch in [*range(40), 3]]
    with pytest.raises(cr.RenumberError, match="Batch 3 is split over partitions 3 and 40"):
        jobs.from_partitions(dd, partitions).renumber().compute()


def test_a_frame_without_batch_ids_is_one_batch(dd):
    ddf = dd.from_pandas(pd.DataFrame({"src": [1, 2], "dst": [2, 3]}), npartitions=2)
    with pytest.raises(cr.RenumberError, match=r"Batch 0 is split.*columns=\{'batch_id': name"):
        ddf.renumber().edges.compute()


@pytest.fixture
def row_groups(tmp_path):
    """A file of 8 row groups, in which only the first two share a batch."""
    batch = np.repeat([0, 0, 1, 2, 3, 4, 5, 6], 10)
    df = pd.DataFrame({"src": np.arange(80), "dst": np.arange(80) + 1, "batch_id": batch})
    df = df.assign(**{f"weight_{i}": 0.5 for i in range(9)})
    df.to_parquet(tmp_path / "edges.parquet", row_group_size=10)
    return df, tmp_path / "edges.parquet"


def test_the_check_sees_the_partitions_that_the_job_has(dd, row_groups):
    """dask joins reads when few columns are used, which hides the split from such a query."""
    df, path = row_groups
    ddf = dd.read_parquet(path, split_row_groups=True)
    assert ddf[["batch_id"]].map_partitions(len).compute().iloc[0] >= 20
    with pytest.raises(cr.RenumberError, match="Batch 0 is split"):
        ddf.renumber().edges["src"].compute()
    joined = ddf[["src", "dst", "batch_id"]].assign(hop=0).renumber()
    assert joined.edges["src"].compute().tolist() == df.renumber().src.tolist()


def test_both_fixes_work(dd, row_groups):
    df, path = row_groups
    whole = dd.read_parquet(path, split_row_groups=False).renumber()
    regrouped = dd.read_parquet(path, split_row_groups=True).renumber(split_batches="regroup")
    for lazy in (whole, regrouped):
        assert lazy.compute().src.tolist() == df.renumber().src.tolist()


def test_an_input_that_changes_after_the_check_is_refused(dd):
    batches = iter([0, 1, 0, 0])
    ddf = dd.from_map(lambda _: jobs.rows((1, 2, 0, next(batches))), [0, 1], meta=jobs.rows())
    with pytest.raises(cr.RenumberError, match="other batches when it was read a second time"):
        ddf.renumber().edges.compute()


def test_regrouping_spreads_large_neighbouring_batch_ids(dd):
    df = jobs.rows(*[(1, 2, 0, 10**18 + batch) for batch in range(60)])
    edges = dd.from_pandas(df, npartitions=3).renumber(split_batches="regroup").edges
    assert min(edges.map_partitions(len).compute()) >= 10
