"""BulkSampler's directories."""

from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cugraph_renumber as cr
from cugraph_renumber.interop.cugraph.bulk_sampler import bulk_sampler_files
from tests.interop.cugraph.layouts import assert_holds, bulk_tables, padded, sample, write

LABELS = (8, 9, 10, 11, 100)  # their files' names do not sort as text


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.mark.parametrize(
    ("release", "renumber"), [("23.06", False), ("23.08", False), ("23.08", True), ("25.04", True)]
)
@pytest.mark.parametrize("hops", [1, 3])  # with one hop, the map is longer than the edges
def test_coo(rng, tmp_path, release, renumber, hops):
    run = sample(rng, labels=LABELS, hops=hops, style=None)
    result = cr.read_bulk_sampler(write(bulk_tables(run, release, renumber=renumber), tmp_path))
    assert_holds(result, run, wrapped=renumber)
    assert isinstance(result.edges, pd.DataFrame)
    assert list(result.edges)[2:] == ["weight", "edge_id", "hop_id", "batch_id"]


@pytest.mark.parametrize("per_hop", [False, True])
@pytest.mark.parametrize("hops", [1, 2, 3])
def test_csr(rng, tmp_path, per_hop, hops):
    run = sample(rng, labels=LABELS, hops=hops, style="carryover" if per_hop else "exclude")
    write(bulk_tables(run, "24.04", compression="CSR", per_hop=per_hop), tmp_path)
    assert_holds(cr.read_bulk_sampler(tmp_path), run, wrapped=True)
    again = cr.read_bulk_sampler(tmp_path, renumber=True, seeds=run.seeds)
    assert_holds(again, run, wrapped=False)
    assert [batch.vertices[:2].tolist() for batch in again] == list(run.seeds.values())


def test_the_map_column_holds_its_own_header(tmp_path):
    columns = {"sources": [0, 0, 0], "destinations": [1, 1, 2], "hop_id": [0, 0, 0]}
    columns |= {"batch_id": [4, 5, 5], "map": [3, 5, 8, 7, 8, 5, 6, 9]}
    result = cr.read_bulk_sampler(write({"batch=4-5.parquet": padded(columns)}, tmp_path))
    assert {b.batch_id: b.vertices.tolist() for b in result} == {4: [7, 8], 5: [5, 6, 9]}


def test_files_alone_and_through_fsspec(rng):
    run, memory = sample(rng, labels=LABELS), fsspec.filesystem("memory")
    folder = "memory://bulk [1]"
    for name, table in bulk_tables(run, "25.04").items():
        with memory.open(f"{folder}/{name}", "wb") as stream:
            pq.write_table(table, stream)
    memory.pipe(f"{folder}/notes.txt", b"not a sample")
    try:
        assert_holds(cr.read_bulk_sampler(folder), run, wrapped=True)
        parts = [cr.read_bulk_sampler(url) for url in bulk_sampler_files(folder)]
        assert [part.batch_ids.tolist() for part in parts] == [[8, 9], [10, 11], [100]]
    finally:
        for path in memory.ls(folder, detail=False):
            memory.rm_file(path)


def test_recognising_a_directory(rng, tmp_path):
    assert not bulk_sampler_files(tmp_path / "absent")
    (tmp_path / "batch=3").mkdir()
    (tmp_path / "part.0.parquet").touch()
    assert not bulk_sampler_files(tmp_path)
    with pytest.raises(cr.RenumberError, match="no BulkSampler files"):
        cr.read_bulk_sampler(tmp_path)
    write(bulk_tables(sample(rng), "25.04"), tmp_path)
    for other, remove in (("batch=3", Path.rmdir), ("part.0.parquet", Path.unlink)):
        with pytest.raises(cr.RenumberError, match=f"{other} lies among"):
            cr.read_bulk_sampler(tmp_path)
        remove(tmp_path / other)
    (tmp_path / "_SUCCESS").touch()
    assert bulk_sampler_files(tmp_path)
    assert bulk_sampler_files(tmp_path / "batch=0-1.parquet")


def test_damage_names_the_file(rng, tmp_path):
    run = sample(rng, labels=range(4))
    files, first, second = bulk_tables(run, "25.04"), "batch=0-1.parquet", "batch=2-3.parquet"
    raw = bulk_tables(run, "25.04", renumber=False)
    cases = [
        ({**files, "batch=3-3.parquet": files[second]}, "both have batch 3"),
        ({first: files[first], second: raw[second]}, "different runs"),
        ({first: files[second]}, f"{first}: It has batches 2 to 3"),
        ({f"batch=0-{10**17}.parquet": files[first]}, "must start with"),
        ({first: files[first].drop_columns("hop_id")}, "lacks the columns"),
        ({first: pa.table({"a": [1]})}, "lacks the columns"),
    ]
    for number, (tables, message) in enumerate(cases):
        with pytest.raises(cr.RenumberError, match=message):
            cr.read_bulk_sampler(write(tables, tmp_path / str(number)))
    cut = write(files, tmp_path / "cut") / second
    cut.write_bytes(cut.read_bytes()[:-9])
    with pytest.raises(cr.RenumberError, match=f"{second}: Cannot read it as Parquet"):
        cr.read_bulk_sampler(cut.parent)
