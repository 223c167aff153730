"""No value changes on its way through the command, and an ID has one type in all files."""

import datetime
import decimal
import uuid
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cugraph_renumber as cr
from tests.cli.test_csv_files import BIG, run, stored


def restored(outcome):
    assert outcome.code == 0, outcome.err
    return cr.read_parquet("out").restore().to_dict("list")


@pytest.mark.parametrize("name", ["src", "batch_id"])
@pytest.mark.parametrize(
    "odd", ["007", "+7", "-0", "0x7", "7e0", "1_0", "7.5", "7.000", "1,234", "true", "2024-01-01"]
)
def test_an_id_keeps_its_spelling(command, name, odd):
    rows = pd.DataFrame({"src": "7", "dst": "7", "batch_id": "7"}, index=[0, 1])
    rows.loc[1, name] = odd
    outcome = run(command, rows.to_csv(index=False))
    assert outcome.code == 1
    assert f"Column {name!r} has {odd!r} at row 1" in outcome.err
    assert "--string-ids" in outcome.err
    outcome = run(command, rows.to_csv(index=False), "--string-ids", "--overwrite")
    assert (restored(outcome)[name], outcome.err) == (["7", odd], "")


@pytest.mark.parametrize("ids", [["007", "010"], [str(2**64), "1"], ["-1", str(2**63)]])
def test_digits_that_no_integer_type_gives_back_are_text(command, ids):
    outcome = run(command, "src,dst\n{0},{1}\n{1},{0}\n".format(*ids))
    assert (restored(outcome)["src"], outcome.err) == (ids, "")


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("7.0", 7),
        ("1.2345678E7", 12345678),
        ("1.0E8", 10**8),
        ("-9.99999999999999E14", 1 - 10**15),
        ("1.234500000000000000e+04", 12345),
        ("0.000000000000000000e+00", 0),
    ],
)
def test_integers_that_were_written_as_floats(command, cell, value):
    outcome = run(command, f"src,dst,hop\n{cell},{BIG},0.0\n{BIG},{cell},1.0\n")
    assert restored(outcome) == {"src": [value, BIG], "dst": [BIG, value], "hop": [0, 1]}
    assert outcome.err == ""


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("src,dst\n1,2\nNA,NA\n", "'NA' at row 1"),
        ("src,dst\n1.2e+18,1.3e+18\n", "'1.2e+18' at row 0"),
        ("src,dst\n1e+05,100000\n", "'1e+05' at row 0"),
        ("src,dst\n1,2\n\\N,3\n", "at row 1, which is not a plain integer"),
        ("src,dst\n1,2\n#REF!,3\n", "'#REF!' at row 1"),
        ("src,dst\n9007199254740992.0,1\n", "not a plain integer"),
        ("src,dst\n1.23457E+11,1.23458E+11\n", "'1.23457E+11' at row 0"),
        ("src,dst\n9.007199254740992E15,1.0E7\n", "E15' at row 0"),
        ("src,dst\n1.23456789E7,1.0E7\n", "'1.23456789E7' at row 0"),
        (f"src,dst\n7.0,7\n{2**64},7\n", "'7.0' at row 0"),
        ("src,dst\nann,bo\nbo,#NAME?\n", "'#NAME?' at row 1"),
        ("src,dst\n7,8\n7,#DIV/0!\n", "'#DIV/0!' at row 1"),
        ("src,dst,hop\n1,2,0\n2,3,one\n", "'one' at row 1"),
    ],
)
def test_an_id_that_is_already_lost_is_refused(command, content, words):
    outcome = run(command, content)
    assert (outcome.code, words in outcome.err, "in.csv" in outcome.err) == (1, True, True)


def test_ids_have_one_type_in_all_files_and_in_the_seeds(command):
    Path("a.csv").write_text("src,dst,batch_id\n1,2,0\n")
    Path("b.csv").write_text("src,dst,batch_id\n3,x,late\n")
    Path("seeds.csv").write_text("batch_id,vertex\n0,5\n0,1\nlate,3\n")
    argv = ["run", "?.csv", "out", "--seeds=seeds.csv", "-q"]
    assert "b.csv: Column 'dst' has 'x' at row 0" in command(*argv).err
    outcome = command(*argv, "--string-ids")
    assert restored(outcome) == {"src": ["1", "3"], "dst": ["2", "x"], "batch_id": ["0", "late"]}
    assert cr.read_parquet("out").batch("0").vertices.tolist() == ["5", "1", "2"]


def test_parquet_says_what_the_cells_and_folders_beside_it_are(command):
    Path("in/batch_id=07").mkdir(parents=True)
    Path("in/batch_id=07/a.csv").write_text("src,dst\n1,2\n")
    pd.DataFrame({"batch_id": 7, "vertex": ["5", "1"]}).to_parquet("seeds.parquet")
    assert command("run", "in", "out", "--seeds=seeds.parquet", "-q") == (0, "", "")
    assert cr.read_parquet("out").batch(7).vertices.tolist() == ["5", "1", "2"]


def test_parquet_files_of_different_types(command):
    first = {"src": pa.array([1], pa.int32()), "dst": [2], "batch_id": [0], "note": pa.nulls(1)}
    second = {"src": [BIG], "dst": [2], "batch_id": ["late"], "note": ["hi"]}
    pq.write_table(pa.table(first), "a.parquet")
    pq.write_table(pa.table(second), "b.parquet")
    found = restored(command("run", "*.parquet", "out"))
    assert (found["src"], found["batch_id"], found["note"][1]) == ([1, BIG], ["0", "late"], "hi")


def test_other_columns_have_one_type_in_all_files(command):
    Path("a.csv").write_text(f"src,dst,batch_id,w,n,big,note\n1,2,0,1,{BIG},{BIG},\n")
    Path("b.csv").write_text("src,dst,batch_id,w,n,big,note\n1,2,1,0.5,NA,0.5,hi\n")
    assert command("run", "*.csv", "out").code == 0
    first, second = (batch.edges for batch in cr.read_parquet("out"))
    assert first.dtypes.tolist() == second.dtypes.tolist()
    assert [first[name].iloc[0] for name in ("w", "n", "big")] == [1.0, BIG, str(BIG)]


ARROW_COLUMNS = {
    "list": pa.array([[BIG, None], None]),
    "struct": pa.array([{"id": BIG}, {"id": None}]),
    "map": pa.array([[("a", BIG), ("b", None)], []], pa.map_(pa.string(), pa.int64())),
    "vector": pa.array([[0.5, 1], [2, 3]], pa.list_(pa.float32(), 2)),
    "decimal": pa.array([decimal.Decimal("1.50"), None], pa.decimal128(38, 10)),
    "date": pa.array([datetime.date(9999, 12, 31), None]),
    "time": pa.array([1, None], pa.time64("ns")),
    "moment": pa.array([datetime.datetime(9999, 12, 31), None], pa.timestamp("us", "UTC")),
    "duration": pa.array([1, None], pa.duration("ms")),
    "bytes": pa.array([b"\xff", None]),
    "key": pa.array([uuid.UUID(int=1).bytes, None], pa.binary(16)),
    "flag": pa.array([None, None], pa.bool_()),
    "float": pa.array([float("inf"), None], pa.float32()),
    "unsigned": pa.array([2**64 - 1, None], pa.uint64()),
    "nothing": pa.nulls(2),
}


def test_every_arrow_type_rides_along(command):
    pq.write_table(pa.table({"src": [1, 2], "dst": [2, 3], **ARROW_COLUMNS}), "in.parquet")
    assert command("run", "in.parquet", "out").code == 0
    given = pq.read_table("in.parquet")
    (file,) = Path("out/edges").iterdir()
    for found in (pq.read_table(file), pa.Table.from_pandas(cr.read_parquet("out").edges)):
        assert [name for name in ARROW_COLUMNS if not found[name].equals(given[name])] == []


def test_a_frame_from_pandas_keeps_its_dtypes(command):
    df = pd.DataFrame({"src": [1, 2], "dst": [2, 3], "w": [0.5, None], "kind": ["a", None]})
    df = df.assign(n=[BIG, 1], month=pd.period_range("2024-01", periods=2, freq="M"))
    df = df.astype({"kind": "category", "n": "Int64"}).set_axis(pd.Index([5, 3], name="row"))
    df.to_parquet("in.parquet")
    assert command("run", "in.parquet", "out").code == 0
    pd.testing.assert_frame_equal(cr.read_parquet("out").restore(), df)


def test_no_integer_passes_through_a_float(command):
    content = f"src,dst,edge_id,n,m\n{2**64 - 1},{2**64 - 2},{BIG},{BIG},007\n,,,,\n1,2,,nan,1\n"
    result = stored(command, content)
    assert result.vertices.tolist() == [2**64 - 1, 1, 2**64 - 2, 2]
    assert [result.edges[name][0] for name in ("edge_id", "n", "m")] == [BIG, BIG, "007"]


def test_other_columns_get_the_type_of_all_their_cells(command):
    content = f"src,dst,w,flag,land,mixed\n1,2,0.5,true,NA,{BIG}\n1,3,NA,false,SE,0.5\n"
    edges = stored(command, content).edges
    assert edges["w"].fillna(-1).tolist() == [0.5, -1]
    assert edges.iloc[0, 3:].tolist() == [True, "NA", str(BIG)]


@pytest.mark.parametrize(
    ("sep", "cells", "flags", "values"),
    [
        (";", ["0,5", "1,250"], [], [0.5, 1.25]),
        ("\t", ["1.234,5", "2"], [], [1234.5, 2]),
        (",", ["1,234.5", "2"], [], [1234.5, 2]),
        (";", ["1,250", "2"], ["--decimal=comma"], [1.25, 2]),
        (";", ["1,250", "2"], ["--decimal=point"], [1250, 2]),
        (",", ["3,10", "2"], ["--text-column=W"], ["3,10", "2"]),
        (";", ["Doe, J", "0,5"], [], ["Doe, J", "0,5"]),
        (";", ["1,250", "2"], [], None),
        (";", ["1.250", "2"], [], None),
        (";", ["1.250", "2"], ["--decimal=comma"], [1250, 2]),
        (";", ["1.250", "0.125"], [], [1.25, 0.125]),
        (";", ["0,5", "0.5"], [], None),
        (",", ["3,10", "2"], [], None),
    ],
)
def test_numbers_with_commas(command, sep, cells, flags, values):
    rows = pd.DataFrame({"src": 1, "dst": 2, "w": cells})
    outcome = run(command, rows.to_csv(index=False, sep=sep), *flags)
    if values is None:
        assert (outcome.code, "--decimal" in outcome.err) == (1, True)
    else:
        assert restored(outcome)["w"] == values


@pytest.mark.parametrize("cells", [["0.5", "(3.75)", "2"], ["1", "#DIV/0!"], ["1", "\u22122", "3"]])
def test_one_bad_cell_does_not_turn_numbers_into_text(command, cells):
    content = pd.DataFrame({"src": 1, "dst": 2, "w": cells}).to_csv(index=False)
    assert f"Column 'w' has {cells[1]!r} at row 1" in run(command, content).err
    assert restored(run(command, content, "--text-column=w"))["w"] == cells


def test_a_time_column_is_typed_like_any_other(command):
    outcome = run(command, "src,dst,time\n1,2,0.5\n1,3,7\n")
    assert restored(outcome)["time"] == [0.5, 7]


def test_string_ids(command):
    assert stored(command, "src,dst\nNA,null\n").vertices.tolist() == ["NA", "null"]
    Path("seeds.csv").write_text("vertex\n7\n")
    flags = ["--string-ids", "--overwrite", "--seeds=seeds.csv", "--column=src=u"]
    assert stored(command, "u,dst\n7,007\n", *flags).vertices.tolist() == ["7", "007"]


def test_the_files_may_differ_in_letter_case(command):
    Path("first.csv").write_text("src,dst,batch_id\n1,2,0\n")
    Path("second.csv").write_text("Batch_ID,DST,Src\n1,4,3\n")
    assert command("run", "*.csv", "out", "-q").code == 0
    restored = cr.read_parquet("out").restore().to_dict("list")
    assert restored == {"src": [1, 3], "dst": [2, 4], "batch_id": [0, 1]}


@pytest.mark.parametrize("splits", ["raise", "regroup"])
def test_floats_in_one_file_do_not_round_the_integers_of_another(command, splits):
    for name, value in (("first", BIG), ("second", 1.0)):
        columns = {"src": [value], "dst": [2], "batch_id": [value], "time": [value]}
        pd.DataFrame(columns).to_parquet(f"{name}.parquet")
    outcome = command("run", "*.parquet", "out", "-q", "--split-batches", splits)
    assert outcome.code == 0, outcome.err
    restored = cr.read_parquet("out").restore()
    for name in ("src", "batch_id", "time"):
        assert restored[name].tolist() == [BIG, 1]


def test_batch_and_edge_ids_that_are_padded_to_one_width_are_integers(command):
    for batch, row in (("09", "1,2,001"), ("10", "3,4,100")):
        Path(f"in/batch_id={batch}").mkdir(parents=True)
        Path(f"in/batch_id={batch}/a.csv").write_text(f"src,dst,edge_id\n{row}\n")
    Path("seeds.csv").write_text("batch_id,vertex\n9,7\n9,1\n10,3\n")
    assert command("run", "in", "out", "--seeds=seeds.csv", "-q") == (0, "", "")
    result = cr.read_parquet("out")
    assert {b.batch_id: b.vertices.tolist() for b in result} == {9: [7, 1, 2], 10: [3, 4]}
    assert result.edges["edge_id"].tolist() == [1, 100]


@pytest.mark.parametrize("key", [datetime.date(2024, 1, 31), uuid.UUID(int=5)])
def test_a_folder_name_takes_the_type_of_the_parquet_seeds(command, key):
    Path(f"in/batch_id={key}").mkdir(parents=True)
    Path(f"in/batch_id={key}/a.csv").write_text("src,dst\n1,2\n")
    keys = pa.array([key.bytes] * 2, pa.uuid()) if isinstance(key, uuid.UUID) else [key] * 2
    pq.write_table(pa.table({"batch_id": keys, "vertex": [9, 1]}), "seeds.parquet")
    assert command("run", "in", "out", "--seeds=seeds.parquet", "-q") == (0, "", "")
    assert cr.read_parquet("out").batch(key).vertices.tolist() == [9, 1, 2]


def test_typed_parquet_with_triples_and_two_kinds_of_id(command):
    triple = ("user", "buys", "item")
    pd.DataFrame({"src": ["ann"], "dst": [7], "edge_type": [triple]}).to_parquet("in.parquet")
    Path("schema.json").write_text(cr.Schema(["user", "item"], [triple]).to_json())
    Path("seeds.csv").write_text("vertex,vertex_type\n8,item\n7,item\n")
    flags = ["--schema=schema.json", "--seeds=seeds.csv", "--major=dst", "-q"]
    assert command("run", "in.parquet", "out", *flags) == (0, "", "")
    assert cr.read_parquet("out")[0].vertices["item"].tolist() == [8, 7]
