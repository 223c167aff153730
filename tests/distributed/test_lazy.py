"""How much is read, renumbered and held, and when errors arise."""

import pickle
import weakref

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.distributed import jobs
from tests.store.comparing import assert_same_result

PARTITIONS = 40


class Source:
    """Makes partitions of two batches, and counts how many were read and are alive."""

    def __init__(self, split_at=None):
        self.reads, self.most_alive, self.alive, self.split_at = 0, 0, [], split_at

    def __dask_tokenize__(self):
        return id(self)

    def read(self, number):
        first = 0 if number == self.split_at else 2 * number
        frame = jobs.rows((1, 2, 0, first), (3, 4, 0, 2 * number + 1))
        self.alive = [ref for ref in self.alive if ref() is not None] + [weakref.ref(frame)]
        self.reads, self.most_alive = self.reads + 1, max(self.most_alive, len(self.alive))
        return frame

    def frame(self, dd):
        return dd.from_map(self.read, range(PARTITIONS), meta=jobs.rows(), enforce_metadata=False)


@pytest.fixture
def calls(dd, monkeypatch):
    """The rows and the seeds of each call of the local code on a worker."""
    from cugraph_renumber.distributed import pieces

    seen, real = [], pieces.renumber_frame

    def counted(library, frame, seeds, *rest, **keywords):
        seen.append((len(frame), len(seeds.vertex)))
        return real(library, frame, seeds, *rest, **keywords)

    monkeypatch.setattr(pieces, "renumber_frame", counted)
    return seen


def test_nothing_is_read_until_data_is_asked_for(dd):
    source = Source()
    lazy = source.frame(dd).renumber(seeds={0: [1]})
    assert list(lazy.edges.columns) == jobs.COLUMNS
    assert list(lazy.renumber_map.columns) == ["batch_id", "local_id", "vertex", "hop"]
    assert source.frame(dd).renumber.vertex_hops().columns[-1] == "hop"
    assert "not computed" in repr(lazy)
    assert source.reads == 0


@pytest.mark.parametrize("split_batches", ["raise", "regroup", "trust"])
@pytest.mark.parametrize("route", ["compute", "to_parquet", "persist", "dask.persist", "frames"])
def test_each_row_is_renumbered_once(dd, calls, route, split_batches, tmp_path):
    import dask

    source = Source()
    lazy = source.frame(dd).renumber(split_batches=split_batches)
    if persisted := "persist" in route:
        lazy = lazy.persist() if route == "persist" else dask.persist(lazy)[0]
        assert "persisted" in repr(lazy)
    if persisted or route == "compute":
        lazy.compute()
    if persisted or route == "to_parquet":
        lazy.to_parquet(tmp_path)
    if persisted or route == "frames":
        dask.compute(lazy.edges, lazy.renumber_map)
    assert sum(rows for rows, _ in calls) == 2 * PARTITIONS
    twice = route == "frames" and split_batches == "raise"
    assert source.reads == PARTITIONS * (2 if twice else 1)


def test_a_partition_gets_only_its_own_seeds_and_the_graph_holds_them_once(dd, calls):
    seeds = {batch: np.arange(1000) for batch in range(2 * PARTITIONS + 3)}
    df = jobs.rows(*[(1, 2, 0, batch) for batch in range(2 * PARTITIONS)])
    lazy = dd.from_pandas(df, npartitions=PARTITIONS).renumber(seeds=seeds)
    assert lazy.compute().batch_ids.tolist() == list(seeds)
    assert calls == [(2, 2000)] * PARTITIONS + [(0, 3000)]
    sizes = sorted(len(pickle.dumps(task)) for task in lazy.edges.__dask_graph__().values())
    assert sizes[-1] > 8 * 1000 * len(seeds) > 20 * sizes[-2]


@pytest.mark.parametrize("shared_reads", [False, True])
def test_the_check_holds_few_partitions_in_memory(dd, shared_reads):
    source = Source()
    ddf = source.frame(dd)
    if shared_reads:
        ddf = ddf.repartition(npartitions=2 * PARTITIONS)
    assert ddf.renumber().edges["dst"].sum().compute() == 2 * PARTITIONS
    assert source.most_alive <= 3


def test_a_split_between_neighbours_stops_the_job_early(dd, tmp_path):
    class Split(Source):
        def read(self, number):
            # Any 8 partitions share a batch, in whichever order dask runs them.
            return super().read(number).assign(batch_id=number // 8)

    source = Split()
    with pytest.raises(cr.RenumberError, match="is split"):
        source.frame(dd).renumber().to_parquet(tmp_path)
    assert source.reads < PARTITIONS / 2


def test_a_failed_job_leaves_the_earlier_result(dd, tmp_path):
    Source().frame(dd).renumber().to_parquet(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    source = Source(split_at=PARTITIONS - 1)
    with pytest.raises(cr.RenumberError, match="overwrite=True"):
        source.frame(dd).renumber().to_parquet(tmp_path)
    assert source.reads == 0
    with pytest.raises(cr.RenumberError, match="is split"):
        source.frame(dd).renumber().to_parquet(tmp_path, overwrite=True)
    assert sorted(tmp_path.rglob("*")) == before
    assert len(cr.read_parquet(tmp_path).edges) == 2 * PARTITIONS


def test_progress_counts_the_partitions(dd, tmp_path, capsys):
    lazy = Source().frame(dd).renumber()
    lazy.to_parquet(tmp_path)
    assert capsys.readouterr().err == ""
    lazy.to_parquet(tmp_path, overwrite=True, progress=True)
    assert f"{PARTITIONS}/{PARTITIONS}" in capsys.readouterr().err


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
def test_local_schedulers(dd, scheduler):
    df, seeds = jobs.sample()
    options = {"seeds": seeds, "check": False}
    lazy = dd.from_pandas(df, npartitions=4, sort=False).renumber(
        split_batches="regroup", **options
    )
    assert_same_result(lazy.compute(scheduler=scheduler), df.renumber(**options))


def test_it_is_a_dask_collection(dd):
    import dask

    df, seeds = jobs.sample()
    partitions = jobs.deal(df, np.random.default_rng(0))
    lazy = jobs.from_partitions(dd, partitions).renumber(seeds=seeds, check=False)
    expected = pd.concat(partitions).renumber(seeds=seeds, check=False)
    assert dask.is_dask_collection(lazy)
    ((found, count),) = dask.compute([lazy, dask.delayed(len)(lazy)])
    assert_same_result(found, expected)
    assert count == len(expected)
    for rebuilt in (*dask.persist(lazy), *dask.optimize(lazy)):
        assert isinstance(rebuilt, cr.LazyResult)
        assert_same_result(dask.compute(rebuilt)[0], expected)
        jobs.assert_same_frames(rebuilt, expected)


@pytest.mark.parametrize(("threads", "used"), [(None, 1), (3, 3)])
def test_a_task_uses_one_thread_by_default(dd, monkeypatch, threads, used):
    from cugraph_renumber.results import construct

    asked, real = set(), construct.pick_engine

    def pick_engine(*args, **options):
        asked.add(options["threads"])
        return real(*args, **options)

    monkeypatch.setattr(construct, "pick_engine", pick_engine)
    ddf = Source().frame(dd).partitions[:2]
    ddf.renumber(threads=threads).edges.compute()
    ddf.map_partitions(cr.renumber_partition, threads=threads, split_batches="trust").compute()
    assert asked == {used}


def test_edges_keep_the_divisions(dd):
    df = jobs.rows(*[(row, 9, 0, row // 2) for row in range(6)])
    ddf = dd.from_pandas(df, npartitions=3)
    for lazy in (ddf.renumber(), ddf.renumber().persist()):
        assert lazy.edges.divisions == ddf.divisions
        assert lazy.edges.loc[3:4].compute()["src"].tolist() == [1, 0]
        assert lazy.edges.assign(old=ddf["src"]).compute()["old"].tolist() == list(range(6))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda ddf: ddf.drop(columns="dst"), {}, "no dst column"),
        (lambda ddf: ddf["src"], {}, "Expected a dask DataFrame"),
        (lambda ddf: ddf, {"split_batches": "ignore"}, "use one of"),
        (lambda ddf: ddf, {"seeds": {0: [1.5]}}, "not a whole number"),
    ],
)
def test_what_the_columns_show_is_refused_at_once(dd, change, options, message):
    with pytest.raises(cr.RenumberError, match=message):
        cr.renumber(change(Source().frame(dd)), **options)


@pytest.mark.parametrize(
    ("bad", "options", "message"),
    [
        ({"hop": -1}, {}, "Partition 1: Column 'hop' has -1 at row 0"),
        ({"hop": 2}, {"num_hops": 2}, "Partition 1: .*num_hops=2 is too few"),
        ({"batch_id": np.nan}, {}, "Partition 1: Column 'batch_id' has a null at row 0"),
        ({"batch_id": np.nan}, {"split_batches": "regroup"}, "Partition 1: .* has a null at row 0"),
        ({}, {"seeds": {"0": [1]}}, "holds strings, but Column 'batch_id' holds integers"),
        ({"batch_id": "b"}, {}, "batch_id of partition 1 holds strings, but"),
    ],
)
def test_bad_rows_are_named_with_their_partition(dd, bad, options, message):
    ddf = jobs.from_partitions(dd, [jobs.rows((1, 2, 0, 0)), jobs.rows((1, 2, 0, 1)).assign(**bad)])
    lazy = ddf.renumber(**options)
    for route in (lazy.compute, lazy.edges.compute):
        with pytest.raises(cr.RenumberError, match=message):
            route()


def test_seeds_of_other_batches_need_a_batch_column(dd):
    ddf = dd.from_pandas(pd.DataFrame({"src": [1], "dst": [2]}), npartitions=1)
    with pytest.raises(cr.RenumberError, match="the edges have no batch_id column"):
        ddf.renumber(seeds={0: [1], 1: [2]}).edges.compute()


@pytest.mark.parametrize("other", ["uint64", "float64"])
def test_partitions_of_different_dtypes_keep_large_ids_exact(dd, other):
    large = 2**60 + 1
    partitions = [jobs.rows((large, 3, 0, 0)), jobs.rows((4, 5, 0, 1)).astype({"src": other})]
    result = jobs.from_partitions(dd, partitions).renumber().compute()
    assert result.vertices.tolist() == [large, 3, 4, 5]
    assert result.restore()["src"].tolist() == [large, 4]


def test_a_stray_hop_in_one_partition_is_refused_before_the_others_are_padded(dd, tmp_path):
    many = jobs.rows(*[(1, 2, 0, batch) for batch in range(100)])
    lazy = jobs.from_partitions(dd, [many, jobs.rows((1, 2, 65_535, 100))]).renumber()
    for run in (lazy.compute, lambda: lazy.to_parquet(tmp_path)):
        with pytest.raises(cr.RenumberError, match="largest hop is 65,535, so 101 rows"):
            run()
