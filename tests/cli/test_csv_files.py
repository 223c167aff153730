"""CSV files as people save them give the clean result, or a message that names the cause."""

import csv
import gzip
import io
import random
from pathlib import Path

import pytest

import cugraph_renumber as cr
from cugraph_renumber.cli import datasets
from cugraph_renumber.cli.csv_files import CsvOptions, read_csv
from cugraph_renumber.cli.roles import RoleFinder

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
        (CLEAN.replace(",7,1,4", ',"7",01,4'), []),
        (CLEAN.replace("\n", "\r\n", 1), []),
        (CLEAN.replace(",", ";"), []),
        (CLEAN.replace(",", "\t"), []),
        (CLEAN.replace(",", "|"), []),
        ("Samples\nof May, 2024\n\n" + CLEAN, []),
        ("Samples,,,,\n" + CLEAN, []),
        ("# By us\n# " + CLEAN, []),
        ('"' + CLEAN.replace(",", '", "').replace("\n", '"\n"')[:-1], []),
        (CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1), []),
        (CLEAN.replace("\n", ",\n", 1), []),
        (CLEAN.replace(",", ";").replace(".", ","), []),
        (CLEAN.replace("src,dst", "Source,Target"), []),
        ("a,b,c,d,e\n" + CLEAN, []),
        ("# Toy\n#\n# a,b,c,d,e\n" + CLEAN.partition("\n")[2], ["--names=src,dst,hop,batch_id,w"]),
        ("sep=;\n" + CLEAN.replace(",", ";"), []),
        (CLEAN.replace(",", " "), ["--sep", " "]),
        (CLEAN.encode("utf-16"), ["--encoding", "utf-16"]),
        (CLEAN.partition("\n")[2], ["--names", "src,dst,hop,batch_id,weight"]),
        ('a,"b\n\n' + CLEAN, ["--skip-rows", "2"]),
        (CLEAN.replace(",", ";"), ["--sep", ";"]),
        (CLEAN.replace(",", "\t"), ["--sep", "tab"]),
        ("Samples\nof May\n" + CLEAN, ["--skip-rows", "2"]),
    ],
)
def test_the_clean_result(command, content, flags):
    assert run(command, content, *flags) == (0, "", "")
    result = cr.read_parquet("out")
    assert result.vertices.tolist() == [BIG, BIG - 1, 7]
    assert result.edges.to_numpy().tolist() == [[0, 1, 0, 4, 0.5], [1, 2, 1, 4, 2]]


def test_compressed_and_tab_separated_by_name(command):
    content = gzip.compress(CLEAN.replace(",", "\t").encode())
    assert stored(command, content, name="in.tsv.gz").vertices.tolist() == [BIG, BIG - 1, 7]
    assert "Cannot read it as CSV" in run(command, content[:-9], "--overwrite", name="a.csv.gz").err


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace(",", " "), "--sep"),
        ("1,2,0,4,1\n" + CLEAN, "above the header"),
        (CLEAN.partition("\n")[2], "--names src,dst"),
        (CLEAN.encode("utf-16"), "--encoding"),
        ("src,dst\né,b\n".encode("latin-1"), "--encoding"),
        ("", "empty"),
        (CLEAN + "\0" * 9, "Line 4 has a zero byte"),
        ('src,dst\n"1","234"\n"1","23', "line 3"),
        ('src,dst\n"1"2,3\n', "line 2"),
        ("src,dst\n1,2,\n3,4,5\n", "it also has '5'"),
        ("a,b\nsrc,dst\nc,d\n", "above the header"),
        (",,\n", "empty"),
        (CLEAN + "1,2,0,4\n", "Line 4, '1,2,0,4', does not have"),
        (CLEAN + "1,2,0,4,1,9\n", "Line 4"),
        (CLEAN + "src,dst,hop,batch_id,weight,more\n" + "1,2,0,4,1,9\n" * 9, "Line 4"),
        (CLEAN + "Total,,,,2.5\n", "'Total' at row 2"),
        (CLEAN + CLEAN, "Row 2 of its data"),
        (CLEAN + "1,,0,4,1\n", "null at row 2"),
        ("src,dst,src\n1,2,3\n", "'src' twice"),
    ],
)
def test_a_message_names_the_cause(command, content, words):
    outcome = run(command, content)
    assert outcome.code == 1
    assert words in outcome.err
    assert "in.csv" in outcome.err


@pytest.mark.parametrize("above", [0, 25_000])
@pytest.mark.parametrize(("row", "below"), [('1,2,"5 inch', 3), ('"1,2,x', 0), ('"1,2,x', 3)])
def test_a_quote_that_is_never_closed(command, above, below, row):
    outcome = run(command, "src,dst,note\n" + "3,4,a\n" * above + row + "\n3,4,b" * below + "\n")
    assert outcome.code == 1
    assert f"A quote in line {above + 2}, {row!r}, is never closed" in outcome.err


def test_two_stray_quotes_that_swallow_the_rows_between_them(command):
    outcome = run(command, 'src,dst,note\n1,2,"5 inch\n3,4,b\n5,6,7 inch"\n')
    assert outcome.code == 1
    assert "spans lines that look like rows" in outcome.err


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ('"a,b"', "a,b"),
        ('"a ""b"""', 'a "b"'),
        ('"a \\"b\\""', 'a "b"'),
        ('"a\nb\\"', "a\nb\\"),
        ('"5\\" nail, 7\\" screw"', '5" nail, 7" screw'),
        ('"a\\""', 'a"'),
        ('"a\n\nb"', "a\n\nb"),
        ('5" nail', '5" nail'),
        ("'a'", "'a'"),
        ("#a", "#a"),
        ('"' + "a\n" * 200 + 'b"', "a\n" * 200 + "b"),
        ("a;b;c;d|e|f|g", "a;b;c;d|e|f|g"),
    ],
)
def test_quotes_and_other_marks_in_ids(command, cell, value):
    assert run(command, f"src,dst\n{cell},x\nx,y\n") == (0, "", "")
    assert cr.read_parquet("out").restore()["src"].tolist() == [value, "x"]


def test_a_bar_in_every_seed_is_no_separator(command):
    Path("seeds.csv").write_text("vertex\nauth0|1\nauth0|2\n")
    result = stored(command, "src,dst\nauth0|2,auth0|3\n", "--seeds=seeds.csv")
    assert result.vertices.tolist() == ["auth0|1", "auth0|2", "auth0|3"]


def test_seeds_of_one_column_with_a_semicolon_after_each(command):
    Path("seeds.csv").write_text("vertex;\n9;\n1;\n")
    assert stored(command, "src,dst\n1,2\n", "--seeds=seeds.csv").vertices.tolist() == [9, 1, 2]


def test_far_down_a_file(command):
    rows = "src,dst,note\n" + "1,2,a\n" * 300
    assert stored(command, rows + '1,2,"a \\"b\\""\n').edges["note"].iloc[-1] == 'a "b"'
    assert "Line 302" in run(command, rows + "1,2,a,b\n", "--overwrite").err
    assert "Line 302" in run(command, rows + "1,2\n", "--overwrite").err


def test_a_first_edge_is_not_taken_for_the_header(command):
    by_place = ["--sep", " ", "--column", "src=0", "--column", "dst=1"]
    for content in ("1 0 1.0\n2 0 1.0\n", "0 1\n2 0\n"):  # pandas writes the second header
        refused = run(command, content, *by_place)
        assert (refused.code, "may be a header or data" in refused.err) == (1, True)
    named = stored(command, "0 1\n2 0\n", "--sep", " ", "--names", "src,dst", "--overwrite")
    assert named.restore().to_numpy().tolist() == [[0, 1], [2, 0]]


@pytest.mark.parametrize("names", ["src,dst", "src,dst,w,x"])
def test_names_must_be_as_many_as_the_columns(command, names):
    assert "does not have one cell for each" in run(command, "1,2,3\n", "--names", names).err


@pytest.mark.parametrize(
    ("seeds", "flags"),
    [
        ("batch_id;vertex;\n4;9;\n4;1;\n", ""),
        ("4;9\n4;1\n", "--seed-names batch_id,vertex"),
        (
            "Chosen\nlabel,user\n4,9\n4,1\n",
            "--seed-column vertex=user --seed-column batch_id=label",
        ),
        ("seed,batch,user\n0,4,9\n1,4,1\n", "--seed-column vertex=USER"),
    ],
)
def test_naming_the_columns_of_the_seeds(command, seeds, flags):
    Path("seeds.csv").write_text(seeds)
    result = stored(command, "src,dst,batch_id\n1,2,4\n", "--seeds=seeds.csv", *flags.split())
    assert result.batch(4).vertices.tolist() == [9, 1, 2]


def test_paths_and_column_names_are_only_text(command):
    name = "x'); DROP TABLE t; --"
    Path("a1.csv").write_text("src,dst\n8,9\n")
    result = stored(command, f'src,dst,"{name}"\n1,2,3\n', name="a[1]*'.csv")
    assert result.restore().to_dict("list") == {"src": [1], "dst": [2], name: [3]}


def test_a_hashtag_is_no_comment(command):
    assert stored(command, "#a,#b\n", "--names=src,dst").vertices.tolist() == ["#a", "#b"]


def test_a_file_that_changes_after_its_survey(command, monkeypatch):
    def cut(*args, settle=datasets._settle_roles):
        Path("in.csv").write_text("src,dst\n1,2\n")
        settle(*args)

    monkeypatch.setattr(datasets, "KEPT_BYTES", 0)
    monkeypatch.setattr(datasets, "_settle_roles", cut)
    assert "It had 2 rows when the run began" in run(command, "src,dst\n1,2\n1,3\n").err


def test_a_file_too_large_to_keep_between_its_survey_and_its_turn(command, monkeypatch):
    monkeypatch.setattr(datasets, "KEPT_BYTES", 1000)
    ids = range(BIG, BIG + 80_000)
    content = "src,dst,n\n" + "".join(f"{i},v{i},{i % 2 or ''}\n,,\n" for i in ids)
    restored = stored(command, content, "--string-ids").restore()
    assert restored["src"].tolist() == list(map(str, ids))
    assert restored["n"].fillna(0).tolist() == [i % 2 for i in ids]


def test_a_header_alone(command):
    assert len(stored(command, "src,dst,batch_id\n")) == 0


@pytest.mark.parametrize("note", ['"say \\"hi\\" x"', 'say \\"hi', "hi"])
def test_backslashes_in_ids_are_kept_whatever_other_cells_hold(command, note):
    result = stored(command, f'src,dst,note\n"a\\b","ab",{note}\nc\\d,ab,\ue000\n')
    assert result.vertices.tolist() == ["a\\b", "c\\d", "ab"]
    assert result.edges["note"].iloc[1] == "\ue000"


@pytest.mark.parametrize("sep", ";\t|")
def test_the_header_shows_the_separator_though_ids_hold_commas(command, sep):
    content = "src;dst\nDoe, J;Roe, K\n".replace(";", sep)
    assert stored(command, content).vertices.tolist() == ["Doe, J", "Roe, K"]


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("Doe, J;p1\n", ["--names=src,dst"], "--sep"),
        ("Source,Target\na,b\n", ["--names=src,dst"], "looks like a header"),
        ("src,dst\na,b\nDST,SRC\nb,c\n", [], "looks like a header"),
        ("SRC,DST\na,b\n", ["--names=src,dst"], "looks like a header"),
        ("\ufeffsrc,dst\nb,c\n\ufeffsrc,dst\nd,e\n", [], "looks like a header"),
        ('src,dst\na,b\nc,"d\n', [], "cut short"),
    ],
)
def test_doubtful_files_are_refused(command, content, flags, cause):
    outcome = run(command, content, *flags)
    assert (outcome.code, cause in outcome.err) == (1, True)


@pytest.mark.parametrize(
    ("seeds", "flags"),
    [
        ("batch_id,vertex,source\n0,1,web\n", []),
        ("batch_id,vertex,target\n0,1,NA\n", []),
        ("batch_id,user,start\n0,1,2026-01-01\n", ["--seed-column=vertex=user"]),
        ("b,vertex,batch\n0,1,first\n", ["--seed-column=batch_id=b"]),
    ],
)
def test_spare_columns_of_the_seeds_do_not_decide_the_type_of_ids(command, seeds, flags):
    Path("seeds.csv").write_text(seeds)
    result = stored(command, "src,dst,batch_id\n1,2,0\n", "--seeds=seeds.csv", *flags)
    assert (result.vertices.tolist(), result.batch_ids.tolist()) == ([1, 2], [0])


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("sep", ",;\t|")
def test_any_cells_come_back_and_no_cut_inside_quotes_is_read(sep, quoting):
    rng, roles = random.Random(0), RoleFinder.of_edges({})
    for _ in range(40):
        cells = ["".join(["x", *rng.choices('a,;|\t "\\#é', k=3), "y"]) for _ in range(6)]
        rows, file = [["src", "dst", "note"], cells[:3], cells[3:]], io.StringIO()
        csv.writer(file, delimiter=sep, quoting=quoting).writerows(rows)
        text = file.getvalue().rstrip()
        table, found = read_csv(io.BytesIO(text.encode()), CsvOptions(), roles)
        assert ([list(row.values()) for row in table.to_pylist()], found) == (rows[1:], sep)
        if text.endswith('"'):
            with pytest.raises(cr.RenumberError):
                read_csv(io.BytesIO(text[:-1].encode()), CsvOptions(), roles)


@pytest.mark.parametrize("header", ["from,to", "FromNodeId,ToNodeId", "user,item"])
def test_names_do_not_turn_a_header_into_an_edge(command, header):
    content = f"{header}\nu1,i1\nu2,i2\n"
    assert "may be a header or data" in run(command, content, "--names=src,dst").err
    assert len(stored(command, content, "--names=src,dst", "--skip-rows=1").edges) == 2


@pytest.mark.parametrize("sep", ["\t", " "])
def test_snaps_files_as_they_are_downloaded(command, sep):
    content = gzip.compress(f"# Nodes: 3\n7{sep}8\n8{sep}9\n".encode())
    result = stored(command, content, "--names=src,dst", name="roads.txt.gz")
    assert result.vertices.tolist() == [7, 8, 9]
