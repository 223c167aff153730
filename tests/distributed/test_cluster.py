"""A real cluster: a scheduler and two worker processes on loopback."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.distributed import jobs, test_options
from tests.distributed.test_split_batches import ROUTES
from tests.store.comparing import assert_same_result

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

FILES, ROWS = 8, 20_000
SMALL = ROWS  # bytes: a twentieth of a partition, and more than the seeds or any census


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    # The scheduler serves HTTP even without a dashboard, by default on a port that may be taken.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """A folder of files with two whole batches each, the seeds, and the local result."""
    folder, rng = tmp_path_factory.mktemp("samples"), np.random.default_rng(0)
    for number in range(FILES):
        columns = {name: rng.integers(0, 10**4, ROWS) for name in ("src", "dst")}
        hop = np.tile(np.sort(rng.integers(0, 2 + (number == 5), ROWS // 2)), 2)
        batch = np.repeat([number, 2 * FILES - number], ROWS // 2)
        columns["src"][hop == 0] %= 10  # the seeds
        df = pd.DataFrame({**columns, "hop": hop, "batch_id": batch})
        df.to_parquet(folder / f"{number:02}.parquet", row_group_size=ROWS * 2 // 3)
    seeds = {batch: rng.permutation(10) for batch in range(2 * FILES + 2)}
    whole = pd.concat(map(pd.read_parquet, sorted(folder.iterdir())))
    return folder, seeds, whole.renumber(seeds=seeds)


@pytest.fixture
def no_stealing(client):
    """dask lets an idle worker take a queued task, and with it a value that is in memory."""
    stealing = client.cluster.scheduler.extensions["stealing"]
    client.sync(stealing.stop)
    yield
    client.sync(stealing.start)


def transfers(client):
    """Return the size of each value that a worker fetched from another since the last call."""

    def drain(dask_worker):
        log = dask_worker.transfer_incoming_log
        sizes = [size for entry in log for size in entry["keys"].values()]
        log.clear()
        return sizes

    return [size for sizes in client.run(drain).values() for size in sizes]


@pytest.mark.parametrize("source", ["files", "delayed"])
def test_it_equals_the_local_result_and_moves_no_edges(client, job, source, no_stealing, tmp_path):
    folder, seeds, expected = job
    ddf = dd.read_parquet(folder, split_row_groups=False)
    if source == "delayed":
        reads = map(dask.delayed(pd.read_parquet), sorted(folder.iterdir()))
        ddf = dd.from_delayed(list(reads), meta=ddf._meta)
    lazy = ddf.renumber(seeds=seeds)
    transfers(client)
    assert_same_result(lazy.compute(), expected)
    lazy.to_parquet(tmp_path / "out")
    assert_same_result(cr.read_parquet(tmp_path / "out"), expected)
    assert lazy.edges["src"].sum().compute() == expected.src.sum()
    assert lazy.renumber_map["vertex"].sum().compute() == expected.vertices.sum()
    assert 0 < max(transfers(client)) < SMALL


@pytest.mark.parametrize("source", ["persist", "futures"])
def test_a_persisted_input_is_renumbered_where_it_is(client, job, source, no_stealing, tmp_path):
    folder, seeds, expected = job
    ddf = dd.read_parquet(folder).persist()
    distributed.wait(ddf)
    if source == "futures":
        ddf = dd.from_delayed(sorted(distributed.futures_of(ddf), key=lambda f: f.key), ddf._meta)
    lazy = ddf.renumber(seeds=seeds)
    del ddf
    transfers(client)
    assert_same_result(lazy.compute(), expected)
    lazy.to_parquet(tmp_path)
    assert lazy.persist().edges["src"].sum().compute() == expected.src.sum()
    assert max(transfers(client)) < SMALL
    assert lazy.edges["src"].sum().compute() == expected.src.sum()


def test_the_client_takes_the_lazy_result(client, job, tmp_path):
    folder, seeds, expected = job
    lazy = dd.read_parquet(folder).renumber(seeds=seeds)
    assert_same_result(client.compute(lazy).result(), expected)
    held = client.persist(lazy)
    assert len(distributed.futures_of(held)) == FILES + 1
    assert held.edges["src"].sum().compute() == expected.src.sum()
    for _ in range(2):
        assert_same_result(held.compute(), expected)
    split = client.persist(dd.read_parquet(folder, split_row_groups=True).renumber())
    for route in (split.edges.head, split.compute, lambda: split.to_parquet(tmp_path)):
        with pytest.raises(cr.RenumberError, match=r"Batch \d+ is split"):
            route()


@pytest.mark.parametrize("route", ["compute", "to_parquet", "edges"])
def test_only_workers_read_a_dask_frame_of_seeds(client, job, route, tmp_path):
    folder, seeds, expected = job

    def read(batch):
        distributed.get_worker()  # which raises on the client
        return pd.DataFrame({"batch_id": batch, "vertex": seeds[batch]})

    meta = pd.DataFrame({"batch_id": [0], "vertex": [0]})
    lazy = dd.read_parquet(folder).renumber(seeds=dd.from_map(read, list(seeds), meta=meta))
    if route == "edges":
        assert lazy.edges["src"].sum().compute() == expected.src.sum()
    elif route == "compute":
        assert_same_result(lazy.compute(), expected)
    else:
        lazy.to_parquet(tmp_path)
        assert_same_result(cr.read_parquet(tmp_path), expected)


def test_storing_leaves_the_seeds_out_of_the_workers_memory(client, job, tmp_path):
    seeds = pd.DataFrame({"batch_id": np.arange(400_000) // 1000})
    seeds["vertex"] = seeds.index % 10
    transfers(client)
    dd.read_parquet(job[0]).renumber(seeds=seeds).to_parquet(tmp_path)
    assert max(transfers(client)) < SMALL
    assert [len(batch.seed_index) for batch in cr.read_parquet(tmp_path)] == [1000] * 400


@pytest.mark.parametrize("route", ["compute", "persist", "to_parquet", "dask.compute"])
def test_a_workers_error_reaches_the_client(client, job, route, tmp_path):
    ddf = dd.read_parquet(job[0])
    lazy = ddf.assign(hop=ddf["hop"] + 1).renumber(seeds=job[1])
    with pytest.raises(cr.RenumberError, match="count from 1") as caught:
        ROUTES[route](lazy, tmp_path)
    assert caught.value.options[0].name == "hops"


def test_renumber_partition_refuses_several_partitions(client, job):
    ddf = dd.read_parquet(job[0])
    with pytest.raises(cr.RenumberError, match="split_batches='trust'"):
        ddf.map_partitions(lambda part: cr.renumber_partition(part)).compute()


def test_a_second_job_on_one_path_is_refused_while_the_workers_write(client, job, tmp_path):
    folder, seeds, expected = job
    started, go = distributed.Event("started"), distributed.Event("go")

    def read(path):
        started.set()
        go.wait(60)
        return pd.read_parquet(path)

    slow = dd.from_map(read, sorted(folder.iterdir()), meta=dd.read_parquet(folder)._meta)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(slow.renumber(seeds=seeds).to_parquet, tmp_path, scheduler=client)
        started.wait(60)
        with pytest.raises(cr.RenumberError, match="Another job is writing"):
            dd.read_parquet(folder).renumber().to_parquet(tmp_path, overwrite=True)
        go.set()
        first.result()
    assert_same_result(cr.read_parquet(tmp_path), expected)


def test_the_transfer_logs_do_show_edges_that_move(client, job):
    transfers(client)
    assert len(dd.read_parquet(job[0]).renumber().edges.compute()) == FILES * ROWS
    assert max(transfers(client)) > SMALL  # dask joins a frame's partitions on one worker


def test_persist_keeps_the_partitions_and_frees_them(client, job, no_stealing, tmp_path):
    folder, seeds, expected = job
    transfers(client)
    earlier = set(client.who_has())  # which tracebacks of other tests may still hold
    lazy = dd.read_parquet(folder).renumber(seeds=seeds).persist()
    held = {key for key in set(client.who_has()) - earlier if key[0].startswith("renumber-")}
    assert len(held) == FILES
    assert_same_result(lazy.compute(), expected)
    lazy.to_parquet(tmp_path / "out")
    assert_same_result(cr.read_parquet(tmp_path / "out"), expected)
    edges = lazy.edges
    del lazy
    assert edges["dst"].sum().compute() == expected.dst.sum()
    assert max(transfers(client)) < SMALL
    del edges
    wait_until(lambda: not held & set(client.who_has()))


def test_split_row_groups_raise_or_regroup(client, job, tmp_path, capsys):
    folder, seeds, _ = job
    ddf = dd.read_parquet(folder, split_row_groups=True)
    lazy = ddf.renumber(seeds=seeds)
    for route in (lazy.compute, lazy.persist, lazy.edges.head, lambda: lazy.to_parquet(tmp_path)):
        with pytest.raises(cr.RenumberError, match=r"Batch \d+ is split"):
            route()
    with pytest.raises(cr.RenumberError):
        cr.read_parquet(tmp_path)
    expected = ddf.compute().renumber(seeds=seeds)
    lazy = ddf.renumber(seeds=seeds, split_batches="regroup")
    assert_same_result(lazy.compute(), expected)
    lazy.to_parquet(tmp_path, progress=True)
    assert f"{ddf.npartitions}/{ddf.npartitions}" in capsys.readouterr().err
    assert_same_result(cr.read_parquet(tmp_path), expected)
    sums = dask.compute(lazy.edges["dst"].sum(), lazy.renumber_map["local_id"].sum())
    assert sums == (expected.dst.sum(), expected.renumber_map["local_id"].sum())


def test_strings_and_a_shuffle_of_the_users_own(client):
    df, _ = jobs.sample()
    df = df.assign(src=df["src"].astype(str), dst=df["dst"].astype(str)).reset_index(drop=True)
    ddf = dd.from_pandas(df, npartitions=4)
    assert_same_result(ddf.renumber(split_batches="regroup").compute(), ddf.compute().renumber())
    edges = ddf.shuffle("batch_id").renumber(order="sorted").edges.compute()
    pd.testing.assert_frame_equal(edges.sort_index(), df.renumber(order="sorted").edges)


def test_python_objects_survive_the_shuffle(client):
    df, options = test_options.uuids()
    df["path"] = [[2**60 + 1, None]] * len(df)
    df["note"] = np.array([None] * (len(df) - 1) + ["last"], object)
    ddf = jobs.from_partitions(dd, jobs.cut(df))
    result = ddf.renumber(split_batches="regroup", **options).compute()
    pd.testing.assert_frame_equal(result.restore(), df)
    pd.testing.assert_frame_equal(result.renumber_map, df.renumber(**options).renumber_map)


def test_the_shuffle_does_not_cast_to_a_meta_that_is_wrong(client):
    narrow = jobs.rows((1, 2, 0, 0), (3, 4, 0, 1)).astype("int32")
    ddf = jobs.from_partitions(dd, [narrow, jobs.rows((2, 2**40, 1, 0))])
    result = ddf.renumber(split_batches="regroup").compute()
    assert result.vertices.tolist() == [1, 2, 2**40, 3, 4]


@pytest.mark.parametrize("split_batches", ["raise", "regroup"])
def test_killing_a_worker_changes_nothing(client, job, split_batches, tmp_path):
    folder, seeds, expected = job

    def read(path):
        """The worker that makes the fifth read dies, with whatever it holds."""
        if len(os.listdir(tmp_path / "reads")) >= 4:
            try:
                (tmp_path / "killed").touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                os.kill(os.getpid(), signal.SIGKILL)
        (tmp_path / "reads" / Path(path).name).touch()
        return pd.read_parquet(path)

    (tmp_path / "reads").mkdir()
    client.wait_for_workers(2)
    before = set(client.run(os.getpid).values())
    ddf = dd.from_map(read, sorted(folder.iterdir()), meta=dd.read_parquet(folder)._meta)
    ddf.renumber(seeds=seeds, split_batches=split_batches).to_parquet(tmp_path / "out")
    assert len(before - set(client.run(os.getpid).values())) == 1
    stored = cr.read_parquet(tmp_path / "out")
    assert_same_result(stored, expected)
    assert len(pd.read_parquet(tmp_path / "out" / "edges")) == FILES * ROWS


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
