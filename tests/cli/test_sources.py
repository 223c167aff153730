"""Folders as Spark and DuckDB write them, however the shell hands them over."""

import datetime
import glob
import os
import zipfile
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cugraph_renumber as cr

ROWS = pd.DataFrame(
    {"src": [1, 1, 2, 5], "dst": [2, 3, 4, 6], "hop": [0, 0, 1, 0], "batch_id": [0, 0, 0, 10]}
)
COUNTS = {0: [1, 2, 1], 10: [1, 1, 0]}


def copy_with_duckdb(rows, keys, kind="parquet"):
    with duckdb.connect() as database:
        database.register("sampled", rows)
        database.execute(f"COPY sampled TO 'in' (FORMAT {kind}, PARTITION_BY ({keys}))")


def nodes_per_hop(outcome):
    assert outcome.code == 0, outcome.err
    return {batch.batch_id: batch.nodes_per_hop.tolist() for batch in cr.read_parquet("out")}


@pytest.mark.parametrize("kind", ["parquet", "csv"])
@pytest.mark.parametrize("keys", ["batch_id", "hop", "batch_id, hop"])
@pytest.mark.parametrize("pattern", ["in", "in/*", "in/**/data*"])
def test_paths_that_the_shell_expanded(command, kind, keys, pattern):
    copy_with_duckdb(ROWS, keys, kind)
    Path("in/_SUCCESS").touch()
    paths = sorted(glob.glob(pattern, recursive=True))
    assert nodes_per_hop(command("run", *paths, "out", "--split-batches=regroup")) == COUNTS


def test_one_folder_keeps_its_batch_id(command):
    copy_with_duckdb(ROWS, "batch_id")
    assert nodes_per_hop(command("run", "in/batch_id=10", "out")) == {10: [1, 1]}


def test_the_folders_of_an_experiment_add_no_column(command):
    Path("lr=0.1/batch=512").mkdir(parents=True)
    ROWS.to_parquet("lr=0.1/batch=512/a.parquet")
    assert nodes_per_hop(command("run", "lr=0.1/batch=512", "out")) == COUNTS
    assert list(cr.read_parquet("out").edges) == list(ROWS)


def test_an_id_in_a_folder_name_keeps_its_spelling(command):
    ids = ["007", "7", "7.0", "a/b=c", "a b", "100%", "é", "2024-01-01 00:00"]
    copy_with_duckdb(pd.DataFrame({"src": 1, "dst": 2, "batch_id": ids}), "batch_id")
    assert "--string-ids" in command("run", "in", "out").err
    assert list(nodes_per_hop(command("run", "in", "out", "--string-ids"))) == sorted(ids)


def test_a_null_in_a_folder_name(command):
    copy_with_duckdb(ROWS.assign(batch_id=pd.array([0, 0, 0, None])), "batch_id")
    outcome = command("run", "in", "out")
    assert outcome.code == 1
    assert "null" in outcome.err.lower()


def test_a_batch_column_of_another_name(command):
    copy_with_duckdb(ROWS.rename(columns={"batch_id": "_step"}), "_step")
    assert "--column batch_id=NAME" in command("run", "in", "out").err
    assert nodes_per_hop(command("run", "in", "out", "--column=batch_id=_step")) == COUNTS


def test_csv_as_spark_lays_it_out(command):
    files = {
        "_SUCCESS": "",
        "_temporary/0/batch_id=0/part-00009-1f.c000.csv": "9,9,0\n",
        "batch_id=0/.part-00000-1f.c000.csv.crc": "crc",
        "batch_id=0/part-00000-1f.c000.csv": "",
        "batch_id=0/part-00001-1f.c000.csv": "1,2,0\n1,3,0\n2,4,1\n",
        "batch_id=10/part-00001-1f.c000.csv": "5,6,0\n",
    }
    for name, content in files.items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_text(content)
    for paths in (["in"], sorted(glob.glob("in/*"))):
        outcome = command("run", *paths, "out", "--names=src,dst,hop", "--overwrite")
        assert nodes_per_hop(outcome) == COUNTS


def test_sparks_timestamps_do_not_wrap_around(command):
    end = datetime.datetime(9999, 12, 31)
    table = pa.table({"src": [1], "dst": [2], "until": [end]})
    with pq.ParquetWriter("in.parquet", table.schema, flavor="spark", store_schema=False) as file:
        file.write_table(table)
        file.add_key_value_metadata({"org.apache.spark.version": "3.5.1"})
    assert command("run", "in.parquet", "out").code == 0
    assert cr.read_parquet("out").edges["until"][0] == end


def write(name, content="src,dst,batch_id\n1,2,0\n"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content)


def refusal(outcome):
    assert (outcome.code, Path("out").exists()) == (1, False)
    return outcome.err


@pytest.mark.parametrize("given", ["in", "in/*/*/*.csv", "in/data/d=1", "in/data/d=1/a.csv"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "Spark stream"),
    ],
)
def test_a_table_may_hold_files_that_it_has_replaced(command, log, kind, given):
    write(f"in/{log}", "{}")
    write("in/data/d=1/a.csv")
    assert kind in refusal(command("run", given, "out"))


@pytest.mark.parametrize("flags", [[], ["--format=csv"]])
@pytest.mark.parametrize("name", ["b.csv.zip", "b.orc", "b.json", "b.xlsx", "b.txt", "b.csv.part"])
def test_a_file_that_may_hold_rows_is_never_left_out(command, name, flags):
    for other in ("a.csv", "README", "notes.txt", "job.log", "config.json", f"more/{name}"):
        write(f"in/{other}")
    assert f"{name} may hold rows" in refusal(command("run", "in", "out", *flags))
    assert nodes_per_hop(command("run", "in/**/*.csv", "out", *flags)) == {0: [1, 1]}
    os.remove(f"in/more/{name}")
    assert nodes_per_hop(command("run", "in", "out", "--overwrite", *flags)) == {0: [1, 1]}


@pytest.mark.parametrize("given", ["in", "in/*", "in/*/*.csv", "in/**/*.csv"])
def test_folders_that_are_links_or_cannot_be_listed(command, monkeypatch, given):
    def scandir(path, real=os.scandir):  # permissions would not stop root
        if str(path).endswith("day1"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    write("in/day0/a.csv")
    Path("in/day1").symlink_to("../disk")
    assert "day1 is a link to something" in refusal(command("run", given, "out"))
    write("disk/a.csv", "src,dst,batch_id\n1,2,1\n")
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        assert "Permission denied" in refusal(command("run", given, "out"))
    assert list(nodes_per_hop(command("run", given, "out"))) == [0, 1]


def test_a_file_is_read_once_by_whatever_paths(command, tmp_path):
    write("in/day0/a.csv")
    Path("in/latest").symlink_to("day0")
    Path("in/day0/up").symlink_to("..")
    paths = ["in", "in/day0/a.csv", f"file://{tmp_path}/in/latest"]
    assert command("run", *paths, "out", "--split-batches=regroup").code == 0
    assert len(cr.read_parquet("out").edges) == 1


def test_copies_that_would_be_read_as_more_edges(command):
    for name in ("in/a.csv", "in/a.csv.gz", "in/pairs.csv"):
        write(name)
    assert "may hold the same rows" in refusal(command("run", "in", "out"))
    outcome = command("run", "in/a.csv", "in/pairs.csv", "out", "--seeds=in/pairs.csv")
    assert "holds the seeds" in refusal(outcome)


def test_sparks_empty_parts_have_no_header(command):
    write("in/part-00000-c000.csv", "")
    assert "empty" in refusal(command("run", "in", "out"))
    write("in/part-00001-c000.csv")
    assert nodes_per_hop(command("run", "in", "out")) == {0: [1, 1]}


def test_input_through_a_chain_is_never_stale(command, tmp_path):
    options = f"""--storage-options={{"simplecache": {{"cache_storage": "{tmp_path}/cache"}}}}"""
    for batch in (0, 1):
        write("in/a.csv", f"src,dst,batch_id\n1,2,{batch}\n")
        outcome = command(
            "run", f"simplecache::file://{tmp_path}/in", "out", options, "--overwrite"
        )
        assert list(nodes_per_hop(outcome)) == [batch]
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.write("in/a.csv")
    outcome = command("run", f"zip://in/*.csv::file://{tmp_path}/in.zip", "out", "--overwrite")
    assert list(nodes_per_hop(outcome)) == [1]


def test_parquet_seeds_under_another_name(command):
    ROWS.to_parquet("in.parquet")
    pd.DataFrame({"user": [1]}).to_parquet("seeds.parquet")
    outcome = command("run", "in.parquet", "out", "--seeds=seeds.parquet")
    assert "Name it with --seed-column vertex=NAME." in outcome.err


def test_a_spark_job_that_has_not_finished(command):
    Path("in/_temporary/0").mkdir(parents=True)
    for name in ("part-00000.csv", "_temporary/0/part-00001.csv"):
        Path("in", name).write_text("src,dst\n1,2\n")
    for path in ("in", "in/*.csv", "in/part-00000.csv"):
        assert "no _SUCCESS" in command("run", path, "out").err


def test_a_file_of_no_known_kind_needs_a_format(command):
    Path("in.dat").write_text("src,dst\n1,2\n")
    assert "--format" in command("run", "in.dat", "out").err
    assert command("run", "in.dat", "out", "--format=csv").code == 0
