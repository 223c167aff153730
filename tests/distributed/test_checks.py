"""Rows that do not fit their seeds are refused as the local call refuses them."""

import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.distributed import jobs
from tests.distributed.test_split_batches import ROUTES
from tests.store.comparing import assert_same_result

PARTITIONS = [jobs.rows((1, 2, 0, batch), (2, 3, 1, batch)) for batch in range(3)]
SEEDS = {batch: [1] for batch in range(3)}
MISFITS = {
    "the other major": (lambda df: df, {"seeds": SEEDS, "major": "dst"}),
    "hops from 1": (lambda df: df.assign(hop=df["hop"] + 1), {"seeds": SEEDS}),
    "hops backwards": (lambda df: df.assign(hop=1 - df["hop"]), {"seeds": SEEDS}),
    "a stray hop": (lambda df: df.assign(hop=df["hop"] * 255), {"seeds": SEEDS}),
    "seeds of other batches": (lambda df: df, {"seeds": {7: [1], 8: [1], 9: [1]}}),
    "a batch without seeds": (lambda df: df, {"seeds": {0: [1], 2: [1]}}),
}
SINKS = ["compute", "persist", "to_parquet", "dask.compute", "dask.persist", "edges", "map"]


@pytest.mark.parametrize("misfit", MISFITS)
@pytest.mark.parametrize("split_batches", ["raise", "regroup", "trust"])
def test_the_error_is_the_local_one(dd, misfit, split_batches):
    change, options = MISFITS[misfit]
    partitions = list(map(change, PARTITIONS))
    with pytest.raises(cr.RenumberError) as local:
        pd.concat(partitions).renumber(**options)
    ddf = jobs.from_partitions(dd, partitions)
    with pytest.raises(cr.RenumberError, match=r"Partition \d: The rows do not fit") as lazy:
        ddf.renumber(split_batches=split_batches, **options).compute()
    assert lazy.value.options == local.value.options
    unchecked = ddf.renumber(split_batches=split_batches, check=False, **options).compute()
    assert_same_result(unchecked, pd.concat(partitions).renumber(check=False, **options))


@pytest.mark.parametrize("route", [*SINKS, "edges.head", "map.head"])
def test_no_route_gives_rows_that_do_not_fit(dd, route, tmp_path):
    lazy = jobs.from_partitions(dd, PARTITIONS).renumber(seeds=SEEDS, major="dst")
    with pytest.raises(cr.RenumberError, match="major='src'"):
        ROUTES[route](lazy, tmp_path / "out")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize("route", SINKS)
def test_a_split_is_named_and_not_the_misfit_that_it_causes(dd, route, tmp_path):
    lazy = jobs.from_partitions(dd, jobs.cut(PARTITIONS[0], 2)).renumber(seeds=SEEDS)
    with pytest.raises(cr.RenumberError, match="Batch 0 is split"):
        ROUTES[route](lazy, tmp_path / "out")


def test_a_misfit_stops_a_large_job_early(dd, tmp_path):
    reads = []

    def read(batch):
        reads.append(batch)
        return PARTITIONS[0].assign(batch_id=batch)

    ddf = dd.from_map(read, range(40), meta=jobs.rows())
    with pytest.raises(cr.RenumberError, match=r"major='dst'.*split_batches='regroup'"):
        ddf.renumber(seeds={batch: [2] for batch in range(40)}).to_parquet(tmp_path)
    assert len(reads) < 20


def test_batches_that_are_only_named_are_no_seeds(dd):
    lazy = jobs.from_partitions(dd, PARTITIONS).renumber(seeds={7: []})
    assert_same_result(lazy.compute(), pd.concat(PARTITIONS).renumber(seeds={7: []}))


@pytest.mark.parametrize("check", [True, False])
def test_the_exports_check_what_dask_made_unless_told_not_to(dd, check, tmp_path):
    partitions = [each.assign(hop=each["hop"] + 1) for each in PARTITIONS]
    lazy = jobs.from_partitions(dd, partitions).renumber(check=check)
    lazy.to_parquet(tmp_path)
    for result in (lazy.compute(), cr.read_parquet(tmp_path)):
        if check:
            with pytest.raises(cr.RenumberError, match=r"hops=\[1, 2\]"):
                result[0].blocks("cumulative")
        else:
            assert len(result[0].blocks("cumulative")) == 3


@pytest.mark.parametrize("misfit", [name for name in MISFITS if name != "a stray hop"])
def test_vertex_hops_refuses_them_too_where_batches_are_split(dd, misfit):
    change, options = MISFITS[misfit]
    whole = pd.concat(PARTITIONS)
    fitting = jobs.from_partitions(dd, jobs.cut(whole, 6)).renumber.vertex_hops(seeds=SEEDS)
    assert fitting["hop"].compute().tolist() == [0, 1, 2] * 3
    with pytest.raises(cr.RenumberError, match="The rows do not fit"):
        jobs.from_partitions(dd, jobs.cut(change(whole), 6)).renumber.vertex_hops(
            **options
        ).compute()
