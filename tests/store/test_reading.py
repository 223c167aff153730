"""A stored result is lazy, is plain Parquet, and is never read wrongly when it is damaged."""

import copy
import json
import os
import pickle
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.results.access import batch_readers
from cugraph_renumber.store import reading, row_groups
from cugraph_renumber.store.committed import checksum
from cugraph_renumber.store.manifest import MANIFEST
from tests import samples
from tests.store.comparing import (
    BATCH_FIELDS,
    assert_same,
    assert_same_batches,
    assert_same_result,
    write_parts,
)

BATCHES = 12


@pytest.fixture
def df():
    df, _ = samples.random_typed_sample(np.random.default_rng(0), rows=BATCHES * 10)
    return df.assign(batch_id=np.arange(len(df)) // 10 * 3)


@pytest.fixture
def expected(df):
    return df.renumber(seeds={0: {"user": [3]}}, check=False, schema=samples.SCHEMA)


@pytest.fixture
def stored(df, tmp_path, monkeypatch):
    """Two parts, with a row group for each batch."""
    monkeypatch.setattr(row_groups, "GROUP_SIZE", 8)
    first = df[:60].renumber(seeds={0: {"user": [3]}}, check=False, schema=samples.SCHEMA)
    return write_parts(tmp_path, [first, df[60:].renumber(schema=samples.SCHEMA)])


@pytest.fixture
def reads(monkeypatch):
    """The table and the rows of each call to Parquet's reader."""
    calls, read = [], row_groups.pq.ParquetFile.read_row_group

    def counted(*args, **options):
        table = read(*args, **options)
        calls.append((table.column_names[0], len(table)))
        return table

    monkeypatch.setattr(row_groups.pq.ParquetFile, "read_row_group", counted)
    return calls


def test_one_batch_is_read_without_the_rest(stored, expected, reads):
    assert (len(stored), stored.num_hops, stored.schema) == (BATCHES, 3, samples.SCHEMA)
    assert "12 batches, 120 edges" in repr(stored)
    assert not reads
    vertices = sum(map(len, stored.batch(21).vertices.values()))
    assert reads[:2] == [("batch_id", BATCHES), ("src", 10)]
    assert reads[-1] == ("vertex", vertices)
    assert max(rows for _, rows in reads[2:-1]) == 10


def test_row_groups_are_kept_within_a_bound(stored, expected, reads, monkeypatch):
    monkeypatch.setattr(reading, "CACHED_ROWS", 70)
    assert_same_batches(stored, expected)
    assert len(stored._groups) == 2
    reads.clear()
    stored[-1], stored[-2]
    assert not reads


def test_threads_share_it(stored, expected, monkeypatch):
    monkeypatch.setattr(reading, "CACHED_ROWS", 70)
    with ThreadPoolExecutor(4) as pool:
        batches = list(pool.map(stored.__getitem__, list(range(BATCHES)) * 3))
    assert_same_batches(batches[-BATCHES:], expected)


def test_it_pickles_without_its_data(stored, expected):
    unread = pickle.dumps(stored)
    assert_same_result(stored, expected)
    assert len(pickle.dumps(stored)) <= len(unread) + 100
    assert_same_result(pickle.loads(unread), expected)
    assert_same_batches(pickle.loads(pickle.dumps(list(stored))), expected)


def test_aligning_stays_lazy_and_can_be_stored(stored, expected, reads, tmp_path_factory):
    target = cr.Schema(samples.SCHEMA.node_types[::-1], samples.SCHEMA.edge_types[::-1])
    aligned = pickle.loads(pickle.dumps(cr.align(stored, target)))
    assert not reads
    aligned.to_parquet(path := tmp_path_factory.mktemp("aligned"))
    for result in (aligned, cr.read_parquet(path)):
        assert_same_result(result, cr.align(expected, target))


def identify(batch):
    return batch.batch_id, batch.vertices["user"].tolist()


@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*use of fork")
def test_it_is_a_torch_dataset(stored, expected):
    data = pytest.importorskip("torch.utils.data")
    wanted = list(map(identify, expected))
    stored[0]  # so that the workers inherit what reading leaves behind
    loader = data.DataLoader(
        stored, batch_size=None, shuffle=True, num_workers=2, multiprocessing_context="fork"
    )
    for _ in range(2):
        epoch = list(map(identify, loader))
        assert sorted(epoch) == wanted != epoch
    shares = [
        data.DataLoader(stored, batch_size=None, sampler=data.DistributedSampler(stored, 3, rank))
        for rank in range(3)
    ]
    assert sorted(identify(batch) for share in shares for batch in share) == wanted


def test_pandas_reads_the_files(stored, expected, tmp_path):
    edges = expected.edges.sort_values(["batch_id", "hop"], kind="stable", ignore_index=True)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "edges"), edges)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "renumber_map"), expected.renumber_map)


def test_duckdb_joins_the_files(tmp_path):
    duckdb = pytest.importorskip("duckdb")
    rng = np.random.default_rng(0)
    df, _ = samples.random_sample(rng, pool=samples.id_pool(rng, "uint64", 9), layout="shuffled")
    df = df.assign(batch_id=np.arange(len(df)) % 4, hop=df.hop.astype("uint8"))
    write_parts(tmp_path, [df[df.batch_id % 2 == odd].renumber() for odd in (0, 1)])
    query = """
        select m.vertex, e.hop from read_parquet($1) e join read_parquet($2) m
        on e.batch_id = m.batch_id and e.dst = m.local_id order by e.weight
    """
    files = [f"{tmp_path}/{table}/*.parquet" for table in ("edges", "renumber_map")]
    df = df.sort_values("weight")
    with duckdb.connect() as connection:
        rows = connection.execute(query, files).fetchall()
    assert rows == list(zip(df.dst.tolist(), df.hop.tolist(), strict=True))


def test_missing_and_truncated_files(stored, tmp_path):
    for file in [*tmp_path.rglob("*.parquet"), tmp_path / MANIFEST]:
        whole = file.read_bytes()
        file.write_bytes(whole[:-20])
        with pytest.raises(cr.RenumberError, match=f"{file.name}.* truncated"):
            cr.read_parquet(tmp_path)
        file.unlink()
        with pytest.raises(cr.RenumberError, match=f"{file.name} is missing"):
            cr.read_parquet(tmp_path)
        file.write_bytes(whole)


def test_a_result_that_was_replaced_since_it_was_opened(stored, expected, tmp_path):
    stored[0]
    expected.to_parquet(tmp_path, overwrite=True)
    with pytest.raises(cr.RenumberError, match="open it again"):
        stored[1]


def test_a_pickle_names_the_public_call_and_notices_a_new_result(stored, expected, tmp_path):
    pickled = pickle.dumps(stored)
    assert b"cugraph_renumber." not in pickled
    expected.to_parquet(tmp_path, overwrite=True)
    with pytest.raises(cr.RenumberError, match="open it again"):
        pickle.loads(pickled)


@pytest.mark.parametrize("table", ["edges", "renumber_map", "seeds", "rows"])
def test_files_of_one_size_that_changed_places(tmp_path, table):
    frames = [
        pd.DataFrame({"src": [n, n], "dst": [n + 1, n + 2], "batch_id": n}, index=[n + 5, n])
        for n in (10, 20)
    ]
    write_parts(tmp_path, [df.renumber(seeds=df["src"][:1].tolist()) for df in frames])
    swap(tmp_path, table)
    with pytest.raises(cr.RenumberError, match=f"{table}/part-00000.* it is another file"):
        cr.read_parquet(tmp_path)[0]


@pytest.mark.parametrize("table", ["edges", "renumber_map", "seeds"])
def test_swapped_files_whose_footers_do_not_name_them(tmp_path, monkeypatch, table):
    """Those of release 0.1.0 are told apart by their batch IDs."""
    frames = [pd.DataFrame({"src": [n], "dst": [n + 1], "batch_id": n}) for n in (10, 20)]
    with monkeypatch.context() as patch:
        patch.setattr(row_groups, "_PATH_KEY", b"unknown")
        write_parts(tmp_path, [df.renumber(seeds=df["src"].tolist()) for df in frames])
    assert cr.read_parquet(tmp_path).vertices.tolist() == [10, 11, 20, 21]
    swap(tmp_path, table)
    with pytest.raises(cr.RenumberError, match="starts with batch 20, not 10"):
        cr.read_parquet(tmp_path)[0]


def test_a_file_from_another_result_with_the_same_batches(tmp_path):
    for name, vertex in (("a", 10), ("b", 20)):
        cr.renumber_arrays([vertex], [vertex + 1]).to_parquet(tmp_path / name)
    shutil.copy(*(next((tmp_path / name / "renumber_map").iterdir()) for name in "ba"))
    with pytest.raises(cr.RenumberError, match="it is another file"):
        cr.read_parquet(tmp_path / "a").vertices.tolist()


def swap(path, table):
    """Exchange the two files of a table, as if they had one size."""
    body = json.loads((path / MANIFEST).read_text())
    first, second = (part["files"][table] for part in body["parts"])
    os.rename(path / first["path"], path / "aside")
    os.rename(path / second["path"], path / first["path"])
    os.rename(path / "aside", path / second["path"])
    first["bytes"], second["bytes"] = second["bytes"], first["bytes"]
    write_signed(path, body)


@pytest.mark.parametrize("cached_rows", [100, 250, 10**6])
def test_a_scheduled_order_decodes_a_row_group_once_for_each_stretch(
    df, tmp_path, monkeypatch, reads, cached_rows
):
    monkeypatch.setattr(row_groups, "GROUP_SIZE", 70)
    monkeypatch.setattr(reading, "CACHED_ROWS", cached_rows)
    df = df.sample(frac=1, random_state=0).assign(batch_id=lambda rows: rows.batch_id.clip(9))
    options = {"schema": samples.SCHEMA, "order": "sources_first", "check": False}
    seeds = {batch: {"user": [batch, 1]} for batch in df.batch_id.unique().tolist()}
    expected = df.renumber(seeds=seeds, **options)
    expected.to_parquet(tmp_path)
    stored, order = (
        cr.read_parquet(tmp_path),
        np.random.default_rng(0).integers(len(expected), size=30),
    )
    batches = [read() for read in batch_readers(stored, order)]
    assert sum(name == "src" for name, _ in reads) < 28
    for index, batch in zip(order, batches, strict=True):
        assert batch.batch_id == expected[index].batch_id
        for name in set(BATCH_FIELDS) - {"edges"}:
            assert_same(getattr(batch, name), getattr(expected[index], name))


def test_a_newer_format(stored, tmp_path):
    (tmp_path / MANIFEST).write_text('{"format": "cugraph-renumber", "version": 3}')
    with pytest.raises(cr.RenumberError, match=r"version 3, which is newer.*Upgrade"):
        cr.read_parquet(tmp_path)


def test_bad_arguments(stored, tmp_path):
    with pytest.raises(cr.RenumberError, match="device='gpu'"):
        cr.read_parquet(tmp_path, device="gpu")
    with pytest.raises(cr.RenumberError, match="path or URL"):
        cr.read_parquet([tmp_path])


def write_signed(path, body):
    body = {key: value for key, value in body.items() if key != "checksum"}
    (path / MANIFEST).write_text(json.dumps({**body, "checksum": checksum(body)}))


def test_keys_that_a_later_release_adds_are_ignored(stored, expected, tmp_path):
    body = json.loads((tmp_path / MANIFEST).read_text())
    body["note"] = body["parts"][0]["note"] = body["options"]["note"] = "new"
    write_signed(tmp_path, body)
    assert_same_result(cr.read_parquet(tmp_path), expected)


def refused(path, expected):
    """Return whether reading raises `RenumberError`. If not, the result must be right."""
    try:
        assert_same_result(cr.read_parquet(path), expected)
    except cr.RenumberError:
        return True
    return False


def mutated(data, rng):
    at = rng.integers(len(data))
    return data[:at] + bytes([data[at] ^ 1 << rng.integers(8)]) + data[at + 1 :]


def test_fuzz_of_the_manifest_text(stored, expected, tmp_path):
    rng, text, refusals = np.random.default_rng(0), (tmp_path / MANIFEST).read_bytes(), 0
    for trial in range(200):
        cut = sorted(rng.integers(len(text), size=2))
        changed = mutated(text, rng) if trial % 2 else text[: cut[0]] + text[cut[1] :]
        (tmp_path / MANIFEST).write_bytes(changed)
        refusals += refused(tmp_path, expected)
    assert refusals > 175
    (tmp_path / MANIFEST).write_bytes(text.replace(b"\n", b""))
    assert not refused(tmp_path, expected)


def places_in(value, path=()):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield (*path, key)
        yield from places_in(value[key], (*path, key))


def test_fuzz_of_a_manifest_whose_checksum_fits(tmp_path):
    """As if another program wrote it. It may then say something else, but not crash the reader."""
    df = pd.DataFrame({"src": [4, 5], "dst": [5, 6], "hop": [1, 0], "tag": pd.Categorical([1, 2])})
    df.renumber(seeds=[5]).to_parquet(tmp_path)
    body, rng = json.loads((tmp_path / MANIFEST).read_text()), np.random.default_rng(0)
    odd = [None, -1, 1, 2**70, 1.5, True, "", "../x", [], [[1]], {}, "DELETE"]
    outcomes = Counter()
    for *parents, key in places_in(body):
        for choice in rng.permutation(len(odd))[:3]:
            holder = changed = copy.deepcopy(body)
            for parent in parents:
                holder = holder[parent]
            holder[key] = odd[choice]
            if odd[choice] == "DELETE":
                del holder[key]
            write_signed(tmp_path, changed)
            try:
                stored = cr.read_parquet(tmp_path)
                assert stored[0].vertices.tolist() == stored.vertices.tolist() == [5, 4, 6]
                outcomes["read"] += 1
            except cr.RenumberError:
                outcomes["refused"] += 1
    assert outcomes["read"] > 40 and outcomes["refused"] > 150


def test_fuzz_of_the_data(tmp_path):
    expected = cr.renumber_arrays(
        [4, 5, 9], [5, 6, 4], [1, 0, 0], [2, 2, 1], seeds={2: [5]}, check=False
    )
    expected.to_parquet(tmp_path)
    rng, refusals = np.random.default_rng(0), 0
    for file in sorted(tmp_path.rglob("*.parquet")):
        whole = file.read_bytes()
        for _ in range(40):
            file.write_bytes(mutated(whole, rng))
            refusals += refused(tmp_path, expected)
        file.write_bytes(whole)
    assert refusals > 40 and not refused(tmp_path, expected)
