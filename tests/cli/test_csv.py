"""CSV files as people save them give the clean result, or a message that names the cause."""

import gzip
from pathlib import Path

import pandas as pd
import pytest

import cugraph_renumber as cr

BIG = 2**53 + 1
CLEAN = f"src,dst,hop,batch_id,weight\n{BIG},{BIG - 1},0,4,0.5\n{BIG - 1},7,1,4,2\n"


def run(command, content, *flags, name="in.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return command("run", name, "out", "-q", *flags)


def stored(command, content, *flags, **options):
    outcome = run(command, content, *flags, **options)
    assert outcome.code == 0, outcome.err
    return cr.read_parquet("out")


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (CLEAN, []),
        ("\ufeff" + CLEAN, []),
        (CLEAN.replace("\n", "\r\n"), []),
        (CLEAN.replace("\n", "\r"), []),
        (CLEAN.upper(), []),
        (CLEAN.replace(",", " , "), []),
        (CLEAN.rstrip(), []),
        (CLEAN.replace("\n", ",\n"), []),
        (CLEAN.replace("\n", "\n\n"), []),
        (CLEAN.replace("\n", "\n,,,,\n"), []),
        (CLEAN.replace("\n", "\n  \n,,\n"), []),
        ("\n,,,,\n" + CLEAN, []),
        (CLEAN.replace(",7,1,4", ',"7.0",1.0,04'), []),
        (CLEAN.replace(",", ";"), ["--sep", ";"]),
        (CLEAN.replace(",", "\t"), ["--sep", "tab"]),
        ("Samples\nof May\n" + CLEAN, ["--skip-rows", "2"]),
    ],
)
def test_the_clean_result(command, content, flags):
    result = stored(command, content, *flags)
    assert result.vertices.tolist() == [BIG, BIG - 1, 7]
    assert result.edges.to_numpy().tolist() == [[0, 1, 0, 4, 0.5], [1, 2, 1, 4, 2]]


def test_compressed_and_tab_separated_by_name(command):
    content = gzip.compress(CLEAN.replace(",", "\t").encode())
    assert stored(command, content, name="in.tsv.gz").vertices.tolist() == [BIG, BIG - 1, 7]
    assert "Cannot read it as CSV" in run(command, content[:-9], "--overwrite", name="a.csv.gz").err


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace(",", ";"), "--sep"),
        ("Samples\n" + CLEAN, "--skip-rows"),
        ("Samples,,,,\n" + CLEAN, "--skip-rows"),
        (CLEAN.partition("\n")[2], "does not name the columns"),
        (CLEAN.encode("utf-16"), "'utf-8' codec can't decode"),
        ("src,dst\né,b,c\n".encode("latin-1"), "'utf-8' codec can't decode"),
        ("", "Empty"),
        (",,\n", "empty"),
        (CLEAN + "1,2\n", "Row #4"),
        (CLEAN + "Total,,,,2.5\n", "'Total' at row 2"),
        (CLEAN + CLEAN, "header comes again at row 2"),
        ("src,dst\n1.000,2.000\n", "'1.000' at row 0"),
        (CLEAN + "1,,0,4,1\n", "null at row 2"),
        ("src,dst\n1,2\nNA,NA\n", "'NA' at row 1"),
        ("src,dst\n1.2e+18,1.3e+18\n", "'1.2e+18' at row 0"),
        ("src,dst\n9007199254740992.0,1\n", "not a plain integer"),
        ('src,dst\n"1,234","2,345"\n', "'1,234' at row 0"),
        ("src,dst\n007,007\n7,7\n", "--string-ids"),
        (f"src,dst\n{2**64},1\n", "no one 64-bit type"),
        ("src,dst,src\n1,2,3\n", "'src' twice"),
    ],
)
def test_a_message_names_the_cause(command, content, words):
    outcome = run(command, content)
    assert outcome.code == 1
    assert words in outcome.err
    assert "in.csv" in outcome.err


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


def test_string_ids(command):
    assert stored(command, "src,dst\nNA,null\n").vertices.tolist() == ["NA", "null"]
    Path("seeds.csv").write_text("vertex\n7\n")
    flags = ["--string-ids", "--overwrite", "--seeds=seeds.csv", "--column=src=u"]
    assert stored(command, "u,dst\n007,7\n", *flags).vertices.tolist() == ["7", "007"]


def test_files_that_disagree_on_the_kind_of_id(command):
    Path("more.csv").write_text("src,dst,batch_id\na,b,1\n")
    Path("in.csv").write_text("src,dst,batch_id\n1,2,0\n")
    assert "strings in one part and integers" in command("run", "*.csv", "out").err


def test_a_file_of_many_blocks(command):
    ids = range(BIG, BIG + 80_000)
    content = "src,dst,n\n" + "".join(f"{i},v{i},{i % 2 or ''}\n,,\n" for i in ids)
    restored = stored(command, content, "--string-ids").restore()
    assert restored["src"].tolist() == list(map(str, ids))
    assert restored["n"].fillna(0).tolist() == [i % 2 for i in ids]


def test_a_header_alone(command):
    assert len(stored(command, "src,dst,batch_id\n")) == 0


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
