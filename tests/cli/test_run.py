"""`run` and `info`, on Parquet and BulkSampler input."""

import json
import socket
import subprocess
import sys
import threading
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cugraph_renumber as cr
from cugraph_renumber.cli import clusters, readers
from tests import samples
from tests.cli.test_column_types import ARROW_COLUMNS
from tests.store.comparing import assert_same, assert_same_result

ROOT = Path(__file__).resolve().parents[2]
SEEDS = pd.DataFrame({"batch_id": [3, 50, 0, 3], "vertex": [4, 9, 1, 2]})


def sample(make=samples.random_sample):
    rng = np.random.default_rng(1)
    df, _ = make(rng, rows=120)
    df["batch_id"] = np.arange(len(df)) // 10
    return df.reset_index(drop=True)


def write_files(df, rows=10, folder="in"):
    Path(folder).mkdir()
    for number, start in enumerate(range(0, len(df), rows)):
        df[start : start + rows].to_parquet(f"{folder}/part.{number}.parquet")


def succeeds(outcome):
    assert outcome.code == 0, outcome.err
    return cr.read_parquet("out")


@pytest.mark.parametrize("given", ["in", "in/", "in/*.parquet", "i?", "in/**/part*"])
def test_directories_and_globs_keep_the_order_of_numbered_files(command, given):
    write_files(df := sample())
    for stray in ("README", "_SUCCESS", ".part.0.parquet"):
        Path("in", stray).write_text("not edges")
    SEEDS.to_parquet("in/seeds.parquet")
    outcome = command("run", given, "out", "--seeds", "in/seeds.parquet", "--no-check")
    assert_same_result(succeeds(outcome), df.renumber(seeds=SEEDS, check=False))
    assert "13 batches, 120 edges" in outcome.out
    assert "12/12" in outcome.err


def test_several_inputs_odd_names_and_quiet(command):
    df = sample()
    df[:60].to_parquet("a [1]*.parquet")
    df[60:][df.columns[::-1]].to_parquet("b::c")
    df[:0].to_parquet("empty")
    names = ["empty", "a [1]*.parquet", "b::c", "./b::c"]
    outcome = command("run", *names, "out", "--format", "parquet", "-q")
    assert_same_result(succeeds(outcome), df.renumber())
    assert outcome.out == outcome.err == ""


def test_flags_reach_the_options(command):
    df = sample().rename(columns={"src": "u", "dst": "v"})
    df.to_parquet("in.parquet")
    flags = "--major dst --order sorted --num-hops 7 --threads 1 --engine cpu"
    flags += " --column src=u --column dst=v --column hop="
    expected = df.renumber(
        major="dst", order="sorted", num_hops=7, columns={"src": "u", "dst": "v", "hop": None}
    )
    assert_same_result(succeeds(command("run", "in.parquet", "out", *flags.split())), expected)


def test_disjoint_and_link_seeds(command):
    df = pd.DataFrame({"src": [9, 2], "dst": [3, 3], "tree": [0, 1]})
    df.to_parquet("in.parquet")
    Path("seeds.csv").write_text("vertex\n9\n2\n")
    Path("pairs.csv").write_text("src,dst,label\n9,2,1\n")
    stored = succeeds(command("run", "in.parquet", "out", "--seeds=seeds.csv", "--disjoint=tree"))
    assert stored[0].vertices.tolist() == [9, 2, 3, 3]
    assert "disjoint=tree" in command("info", "out").out
    flags = ["--seeds=pairs.csv", "--link-order=sorted", "--overwrite"]
    stored = succeeds(command("run", "in.parquet", "out", *flags))
    assert stored[0].edge_label_index.tolist() == [[1], [0]]
    assert "1 pair" in command("info", "out").out


def test_typed_with_a_schema_file(command):
    write_files(df := sample(samples.random_typed_sample), rows=40)
    seeds = SEEDS.assign(vertex_type=["item", "user", "user", "user"])
    seeds.to_csv("seeds.csv", index=False)
    Path("schema.json").write_text(samples.SCHEMA.to_json())
    stored = succeeds(
        command("run", "in", "out", "--schema=schema.json", "--seeds=seeds.csv", "--no-check")
    )
    assert_same_result(stored, df.renumber(seeds=seeds, schema=samples.SCHEMA, check=False))
    assert "0 user:likes:item, 1 item:liked_by:user" in command("info", "out").out


def test_typed_with_a_distdgl_config(command):
    config = {
        "ntypes": {"item": 1, "user": 0},
        "etypes": {"item:of:user": 1, "user:likes:item": 0},
        "node_map": {"item": [[5, 9]], "user": [[0, 5]]},
    }
    Path("config.json").write_text(json.dumps(config))
    Path("in.csv").write_text("src,dst,edge_type\n1,1,likes\n")
    assert "contradicts" in command("run", "in.csv", "out", "--schema=config.json").err
    stored = succeeds(command("run", "in.csv", "out", "--schema=config.json", "--per-type-ids"))
    assert {name: ids.tolist() for name, ids in stored[0].vertices.items()} == {
        "user": [1],
        "item": [1],
    }


@pytest.mark.parametrize("hops", [(1, 2), (1, 0)])
def test_hops_as_the_sampler_counted_them(command, hops):
    Path("a.csv").write_text("src,dst,hop,batch_id\n2,3,{1},0\n1,2,{0},0\n".format(*hops))
    Path("b.csv").write_text("src,dst,hop,batch_id\n5,4,{},1\n".format(*hops))
    Path("seeds.csv").write_text("batch_id,vertex\n0,1\n1,5\n")
    argv = ["run", "?.csv", "out", "--seeds=seeds.csv", "-q", "--overwrite"]
    flag = "--hops {},{}".format(*hops)
    assert flag in command(*argv).err
    assert command(*argv, *flag.split()) == (0, "", "")
    stored = cr.read_parquet("out")
    assert maps_of(stored) == {0: [1, 2, 3], 1: [5, 4]}
    assert stored.batch(1).nodes_per_hop.tolist() == [1, 1, 0]


def test_a_batch_key_of_several_columns(command):
    df = pd.DataFrame({"src": [1, 3, 5], "dst": [2, 4, 6], "run": ["a", "a", "b"]})
    df.assign(step=[0, 1, 0]).to_parquet("in", partition_cols=["run", "step"])
    Path("seeds.csv").write_text("run,step,vertex\nb,0,7\nb,0,5\na,0,1\na,1,3\n")
    outcome = command("run", "in", "out", "--column=batch_id=run,step", "--seeds=seeds.csv")
    assert maps_of(succeeds(outcome)) == {("a", 0): [1, 2], ("a", 1): [3, 4], ("b", 0): [7, 5, 6]}
    assert "batch_id=run,step" in outcome.out
    assert "warning" not in outcome.err


def test_endpoint_types_in_columns_of_their_own(command):
    Path("schema.json").write_text(
        cr.Schema(["user", "item"], [("user", "buys", "item")]).to_json()
    )
    Path("in.csv").write_text("src,dst,a,b\n1,1,user,item\n1,2,user,item\n")
    flags = ["--schema=schema.json", "--column=src_type=a", "--column=dst_type=b"]
    vertices = succeeds(command("run", "in.csv", "out", *flags))[0].vertices
    assert {name: ids.tolist() for name, ids in vertices.items()} == {"user": [1], "item": [1, 2]}


def test_a_batch_in_two_files(command):
    write_files(df := sample(), rows=25)
    outcome = command("run", "in", "out")
    assert outcome.code == 1
    for words in ("Batch 2 ", "part.0.parquet", "part.1.parquet", "--split-batches regroup"):
        assert words in outcome.err
    assert not list(Path().glob("out/**/*"))
    stored = succeeds(command("run", "in", "out", "--split-batches", "regroup"))
    assert_same_result(stored, df.renumber())


def test_columns_in_directory_names_and_in_the_index(command):
    df = sample()
    df.set_index("hop").to_parquet("in", partition_cols=["batch_id"])
    assert_same(succeeds(command("run", "in", "out")).renumber_map, df.renumber().renumber_map)


def test_large_integers_beside_nulls_stay_exact(command):
    pq.write_table(pa.table({"src": [1, 2], "dst": [2, 3], "eid": [2**62 + 1, None]}), "in.parquet")
    assert succeeds(command("run", "in.parquet", "out")).edges["eid"][0] == 2**62 + 1


def test_output_inside_the_input_is_not_read_again(command):
    write_files(sample())
    assert command("run", "in", "in/out").code == 0
    assert "--overwrite" in command("run", "in", "in/out").err
    assert "120 edges" in command("run", "in", "in/out", "--overwrite").out


def test_urls(command, tmp_path):
    sample().to_parquet(f"memory://{tmp_path}/in/a.parquet")
    assert command("run", f"memory://{tmp_path}/in/*", f"memory://{tmp_path}/out").code == 0
    assert "120, by hop" in command("info", f"memory://{tmp_path}/out", "--verify").out


def write_bulk_sampler():
    Path("in").mkdir()
    for first in (10, 2):
        edges = {"sources": [0, 0, 0], "destinations": [1, 1, 2], "hop_id": [0, 0, 0]}
        edges["batch_id"] = [first, first + 1, first + 1]
        columns = {name: values + [None] * 5 for name, values in edges.items()}
        table = pa.table({**columns, "map": [3, 5, 8, 7, 8, 5, 9, first]})
        pq.write_table(table, f"in/batch={first}-{first + 1}.parquet")
    return {2: [7, 8], 3: [5, 9, 2], 10: [7, 8], 11: [5, 9, 10]}


def maps_of(stored):
    return {batch.batch_id: batch.vertices.tolist() for batch in stored}


def test_a_bulk_sampler_directory(command):
    maps = write_bulk_sampler()
    assert maps_of(succeeds(command("run", "in", "out"))) == maps
    Path("seeds.csv").write_text("batch_id,vertex\n3,4\n3,5\n2,7\n10,7\n11,5\n")
    flags = ["--overwrite", "--renumber-again", "--seeds=seeds.csv"]
    assert maps_of(succeeds(command("run", "in", "out", *flags))) == maps | {3: [4, 5, 9, 2]}


@pytest.mark.parametrize(
    ("argv", "code", "words"),
    [
        ("run nowhere out", 1, "nowhere does not exist"),
        ("run *.none out", 1, "matches no Parquet or CSV files"),
        ("run . out", 1, "both Parquet and CSV"),
        ("run notes.txt out", 1, "--names"),
        ("run cut.parquet out", 1, "cut.parquet: Cannot read it as Parquet"),
        ("run other.csv out", 1, "--column src=NAME"),
        ("run in.parquet other.parquet out", 1, "All files need the same ones"),
        ("run in.parquet notes.txt", 1, "is a file"),
        ("run in.parquet notes.txt/out", 1, "Not a directory"),
        ("run in.parquet .", 1, "is not empty"),
        ("run in.parquet nothing://x", 1, "Protocol not known"),
        ("run in.parquet out --num-hops 1", 1, "--num-hops 1 is too few"),
        ("run in.parquet out --num-hops 0", 2, "1 or more"),
        ("run in.parquet out --column src", 2, "ROLE=NAME"),
        ("run in.parquet out --column src=u", 1, "'u' matches no column"),
        ("run in.parquet out --seeds nowhere.csv", 1, "does not exist"),
        ("run in.parquet out --seeds other.parquet", 1, "needs either a vertex column"),
        ("run in.parquet out --schema nowhere.json", 1, "nowhere.json"),
        ("run in.parquet out --schema notes.txt", 1, "is not JSON"),
        ("run in.parquet out --renumber-again", 1, "BulkSampler"),
        ("run in.parquet out --storage-options [", 2, "JSON object"),
        ("run in.parquet out --workers 1 --scheduler x", 2, "not allowed with"),
        ("info nowhere", 1, "no stored result"),
        ("info in.parquet", 1, "is a file"),
        ("", 2, "usage"),
    ],
)
def test_mistakes_get_a_message(command, argv, code, words):
    sample().to_parquet("in.parquet")
    pd.DataFrame({"a": [1]}).to_parquet("other.parquet")
    Path("cut.parquet").write_bytes(Path("in.parquet").read_bytes()[:-9])
    Path("other.csv").write_text("u,v\n1,2\n")
    Path("notes.txt").write_text("hello")
    outcome = command(*argv.split())
    assert (outcome.code, outcome.out) == (code, "")
    assert words in outcome.err


def test_a_stored_result_is_not_taken_for_samples(command):
    sample().renumber().to_parquet("stored")
    assert "holds a stored result" in command("run", "stored", "out").err
    assert "part of the result" in command("run", "stored/edges", "stored", "--overwrite").err


def test_an_interrupt_leaves_nothing(command, monkeypatch):
    def interrupt_late(file, read=readers.TableFile.read):
        if "part.5" in str(file):
            assert list(Path().glob("out/*/*"))
            raise KeyboardInterrupt
        return read(file)

    write_files(sample())
    monkeypatch.setattr(readers.TableFile, "read", interrupt_late)
    assert command("run", "in", "out").code == 130
    assert not list(Path().glob("out/*"))


def test_info(command):
    df = pd.DataFrame({"src": [1, 2], "dst": [2, 3], "hop": [0, 1], "batch_id": 7})
    df.renumber(seeds={7: [1], 9: [5]}).to_parquet("out")
    lines = {line[:16].strip(): line[16:] for line in command("info", "out").out.splitlines()}
    assert lines["batches"] == "2, IDs 7 to 9, 1 without edges"
    assert lines["edges"] == "2, by hop [1, 1]"
    assert lines["vertices"] == "4, by hop [2, 1, 1]"
    assert lines["options"] == "major=src, order=stable, num_hops=2"
    (file,) = Path("out/edges").iterdir()
    file.write_bytes(b"PAR1" + bytes(40) + file.read_bytes()[44:])
    assert "is damaged" in command("info", "out", "--verify").err


def in_a_process(*argv, prelude=""):
    code = f"import sys; sys.path.insert(0, {str(ROOT)!r}); {prelude}\n"
    code += "import runpy; runpy.run_module('cugraph_renumber', run_name='__main__')"
    return subprocess.run([sys.executable, "-c", code, *argv], capture_output=True, text=True)


def test_without_dask(command):
    write_files(df := sample(), rows=40)
    hidden = "sys.modules['dask'] = sys.modules['distributed'] = None"
    refused = in_a_process("run", "in", "out", "--workers=1", prelude=hidden)
    assert refused.returncode == 1
    assert "cugraph-renumber[dask]" in refused.stderr
    assert in_a_process("run", "in", "out", prelude=hidden).returncode == 0
    assert_same_result(cr.read_parquet("out"), df.renumber())


def test_local_workers(command):
    pytest.importorskip("distributed")
    write_files(df := sample(), rows=25)
    SEEDS.to_csv("seeds.csv", index=False)
    argv = ["run", "in", "out", "--workers=2", "--engine=cpu", "--seeds=seeds.csv", "--no-check"]
    refused = in_a_process(*argv)
    assert refused.returncode == 1
    assert "--split-batches regroup" in refused.stderr
    assert "Traceback" not in refused.stderr
    done = in_a_process(*argv, "--split-batches=regroup")
    assert done.returncode == 0, done.stderr
    assert_same_result(cr.read_parquet("out"), df.renumber(seeds=SEEDS, check=False))


def local_cluster(distributed):
    return distributed.LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning:distributed")
def test_a_scheduler_address(command):
    distributed = pytest.importorskip("distributed")
    with local_cluster(distributed) as cluster:
        address = f"--scheduler={cluster.scheduler_address}"
        maps = write_bulk_sampler()
        assert maps_of(succeeds(command("run", "in", "out", address))) == maps
        write_files(df := sample(), rows=40, folder="plain")
        stored = succeeds(command("run", "plain", "out", address, "--overwrite"))
        assert_same_result(stored, df.renumber())


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning:distributed")
def test_only_workers_open_the_files_and_their_errors_name_flags(command, monkeypatch):
    distributed = pytest.importorskip("distributed")
    Path("a.csv").write_text(f"src,dst,batch_id,note,n\n2,1,0,,{2**60 + 1}\n")
    Path("b.csv").write_text("src,dst,batch_id,note,n\n3,1,0,hi,\n")
    Path("seeds.csv").write_text("batch_id,vertex\n0,1\n")
    openers = []

    def opened(source, real=readers._opened):
        openers.append((Path(str(source)).name, threading.current_thread().name))
        return real(source)

    monkeypatch.setattr(readers, "_opened", opened)
    with local_cluster(distributed) as cluster:
        flags = [f"--scheduler={cluster.scheduler_address}", "--split-batches=regroup", "-q"]
        refused = command("run", "?.csv", "out", "--seeds=seeds.csv", *flags)
        outcome = command("run", "?.csv", "out", "--seeds=seeds.csv", "--major=dst", *flags)
    edges = succeeds(outcome).edges
    assert (edges["n"].iloc[0], edges["note"].iloc[1]) == (2**60 + 1, "hi")
    assert refused.err.count("--major dst") == 1
    assert {name for name, _ in openers} == {"a.csv", "b.csv", "seeds.csv"}
    assert "MainThread" not in {thread for _, thread in openers}


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning:distributed")
def test_every_arrow_type_is_regrouped_on_a_cluster(command):
    distributed = pytest.importorskip("distributed")
    for name in ("a.parquet", "b.parquet"):
        pq.write_table(pa.table({"src": [1, 2], "dst": [2, 3], **ARROW_COLUMNS}), name)
    with local_cluster(distributed) as cluster:
        flags = [f"--scheduler={cluster.scheduler_address}", "--split-batches=regroup"]
        found = pa.Table.from_pandas(succeeds(command("run", "*.parquet", "out", *flags)).edges)
    given = pa.concat_tables([pq.read_table("a.parquet")] * 2)
    assert [name for name in ARROW_COLUMNS if not found[name].equals(given[name])] == []


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_scheduler_that_does_not_answer(command):
    dask = pytest.importorskip("dask")
    sample().to_parquet("in.parquet")
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        outcome = command("run", "in.parquet", "out", "--scheduler", address)
    assert outcome.code == 1
    assert f"Cannot connect to the scheduler {address}" in outcome.err


def test_workers_go_to_gpus_where_there_are_any(monkeypatch):
    """With a mock of dask-cuda, which cannot start without a GPU."""
    pytest.importorskip("distributed")
    monkeypatch.setattr(clusters, "count_gpus", lambda: 2)
    monkeypatch.setattr(clusters, "find_spec", lambda name: name in sys.modules)
    monkeypatch.delitem(sys.modules, "dask_cuda", raising=False)
    with pytest.raises(cr.RenumberError, match="need dask-cuda"):
        clusters._local_cluster(2, None)
    monkeypatch.setitem(sys.modules, "dask_cuda", types.SimpleNamespace(LocalCUDACluster=dict))
    options, engine = clusters._local_cluster(2, None)
    assert (options["n_workers"], options["host"], engine) == (2, "127.0.0.1", "cuda")
    with pytest.raises(cr.RenumberError, match="there are 2"):
        clusters._local_cluster(3, None)
