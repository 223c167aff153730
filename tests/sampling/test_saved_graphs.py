"""`Graph.save`, `Graph.open` and `Graph.to`, and the graphs that earlier releases stored."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from cugraph_renumber.sampling import graph_files
from cugraph_renumber.store.committed import checksum
from tests.sampling import stored
from tests.sampling.shop import CLICKS, contents, shop

HERE = Path(__file__).parent
SEEDS, NOW = {"user": ["bo", "ann", "new"]}, {"seed_time": "1970-01-02T00:00Z"}


def reopened(graph, path):
    graph.save(path)
    return cr.Graph.open(path, check=True)


def assert_same_samples(first, second, seeds, **options):
    ours, theirs = (
        cr.sample_neighbors(g, seeds, [2, 2], random_state=3, **options) for g in (first, second)
    )
    assert len(ours.renumber().src) > 1
    assert ours.renumber().vertices.tolist() == theirs.renumber().vertices.tolist()
    for one, other in zip(ours, theirs, strict=True):
        assert type(one) is type(other)
        if isinstance(one, pd.DataFrame):
            pd.testing.assert_frame_equal(one, other)
        elif isinstance(one, dict):
            assert repr(one) == repr(other)
        else:
            assert one.equals(other)


def only_file(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


@pytest.mark.parametrize("library", ["pandas", "pyarrow", "polars"])
def test_an_opened_graph_is_the_one_that_was_saved(tmp_path, library):
    convert = {"pandas": pd.DataFrame, "pyarrow": pa.table}.get(library)
    graph = shop(convert or pytest.importorskip(library).from_pandas, weight="stars")
    opened = reopened(graph, tmp_path / "a")
    for each in (opened, reopened(opened, tmp_path / "b")):
        assert contents(each) == contents(graph)
        assert_same_samples(graph, each, SEEDS, **NOW)
    assert not opened._indexed.index.minors.flags.writeable
    assert not opened._indexed.vertex_tables(0)["x"].flags.writeable


@pytest.mark.parametrize("spell", [int, str, lambda v: np.uint64(2**63 + v), lambda v: UUID(int=v)])
def test_one_frame_comes_back_with_its_dtypes(tmp_path, spell):
    edges = stored.edges().set_axis(np.arange(60)[::-1])
    edges = edges.assign(
        src=edges["src"].map(spell),
        dst=edges["dst"].map(spell),
        kind=pd.Categorical(list("abc") * 20, list("cbaz")),
        maybe=pd.array([1, None] * 30, "Int16"),
        ragged=[[1], [2, 3]] * 30,
        pair=[[1.0, 2.0]] * 60,
        flag=[True, False] * 30,
        day=pd.date_range("2024-01-01", periods=60).astype(str),
    )
    graph = cr.Graph(edges, schema=stored.SCHEMA, time="day")
    opened = reopened(graph, tmp_path)
    assert contents(opened) == contents(graph)
    assert_same_samples(graph, opened, {"user": [spell(3)]}, seed_time="2025")


def test_arrays_and_graphs_without_edges(tmp_path):
    ends = stored.edges()[["src", "dst"]].to_numpy(np.int32).T
    graph = cr.Graph(ends, x=np.zeros((13, 0)), y=np.arange(13, dtype=">u2"))
    assert_same_samples(graph, reopened(graph, tmp_path / "a"), [3, 4])
    for number, empty in enumerate(
        [cr.Graph(ends[:, :0]), cr.Graph(stored.edges()[:0], time="t", vertices=["a"])]
    ):
        assert contents(reopened(empty, tmp_path / str(number))) == contents(empty)


@pytest.mark.filterwarnings("ignore:Sparse")
def test_tensors_of_any_dtype_and_layout(tmp_path):
    torch, pyg = map(pytest.importorskip, ("torch", "torch_geometric.data"))
    x, ends = torch.eye(13)[:, :4] * 3, torch.tensor(stored.edges()[["src", "dst"]].to_numpy().T)
    tables = {"x": x.bfloat16(), "coo": x.to_sparse(), "csr": x.bfloat16().to_sparse_csr()}
    tables |= {"learnt": torch.nn.Parameter(x), "name": np.array(list("abcdefghijklm"), object)}
    graph = cr.Graph(pyg.Data(edge_index=ends, edge_attr=torch.rand(60, 2), **tables))
    opened = reopened(graph, tmp_path)
    assert contents(opened) == contents(graph)
    assert_same_samples(graph, opened, [3, 4])
    for name in ("x", "coo", "csr"):
        table = opened._indexed.vertex_tables(0)[name]
        assert (table.dtype, table.layout) == (tables[name].dtype, tables[name].layout)


def test_a_sparse_matrix_in_another_order(tmp_path):
    x = pytest.importorskip("scipy.sparse").csc_matrix(np.eye(9)[:, :5] * np.arange(5))
    graph = cr.Graph(([4], [2]), vertices=[4, 2, 3], x=x)
    assert contents(reopened(graph, tmp_path)) == contents(graph)


@pytest.mark.parametrize(
    "options", [{}, {"vertices": np.arange(3999, 0, -1)}], ids=["as is", "reordered"]
)
def test_mapped_features_are_never_loaded_whole(tmp_path, monkeypatch, options):
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (4000, 1000), True)
    x[:, 0] = np.arange(4000)
    monkeypatch.setattr(graph_files, "CHUNK", 2**18)
    cr.Graph(([1], [2])).save(tmp_path / "imports")
    tracemalloc.start()
    try:
        opened = reopened(cr.Graph(([1], [2]), x=x, **options), tmp_path / "graph")
        assert tracemalloc.get_traced_memory()[1] < x.nbytes / 8
    finally:
        tracemalloc.stop()
    assert np.array_equal(opened._indexed.vertex_tables(0)["x"][:, 0], opened.vertices)


@pytest.mark.parametrize("spell", [int, lambda v: np.uint64(2**64 - 1 - v), lambda v: f"é{v}", chr])
@pytest.mark.parametrize("size", [64, 65, 127])
def test_a_few_keys_are_found_without_hashing_them_all(tmp_path, spell, size):
    keys = [
        spell(int(key)) for key in np.random.default_rng(0).permutation(size) * 1000 % 55_001 + 2
    ]
    indexed = reopened(cr.Graph((keys[:1], keys[1:2]), vertices=keys), tmp_path)._indexed
    for start in range(0, size, 4):
        found = indexed.find_seeds(keys[start : start + 4], 0)
        assert found.tolist() == list(range(size))[start : start + 4]
    for absent in (0, 9, 70_000):
        with pytest.raises(cr.RenumberError, match="outside the graph"):
            indexed.find_seeds([spell(absent)], 0)
    assert not {"_index", "array"} & vars(indexed.ids.keys[0]).keys()
    assert indexed.find_seeds(keys, 0).tolist() == list(range(size))


def test_the_files_are_plain_npy_and_arrow(tmp_path):
    shop().save(tmp_path)
    manifest = json.loads((tmp_path / "graph_manifest.json").read_text())
    users = manifest["vertex_types"][0]
    assert np.load(tmp_path / users["tables"][0]["file"], "r").ravel().tolist() == [3, 1, 9, 2]
    assert pa.ipc.open_file(tmp_path / users["keys"]).read_all()["keys"][0].as_py() == "cy"


def test_an_opened_graph_pickles_as_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = shop()
    pickled = pickle.dumps(opened := reopened(graph, "shop"))
    monkeypatch.chdir("/")
    assert len(pickled) < 250 + len(str(tmp_path))
    assert_same_samples(graph, pickle.loads(pickled), SEEDS, **NOW)
    shop(time=None).save(tmp_path / "shop", overwrite=True)
    assert_same_samples(graph, opened, SEEDS, **NOW)
    with pytest.raises(cr.RenumberError, match="was overwritten"):
        pickle.loads(pickled)


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts descriptors in /proc")
def test_an_opened_graph_holds_no_descriptors(tmp_path):
    reopened(shop(), tmp_path)
    before = len(os.listdir("/proc/self/fd"))
    opened = cr.Graph.open(tmp_path)
    assert (len(os.listdir("/proc/self/fd")), opened.num_edges) == (before, 14)


def test_where_a_graph_may_be_saved(tmp_path):
    graph, result = reopened(shop(), tmp_path / "g"), cr.renumber(stored.edges())
    result.to_parquet(tmp_path / "r")
    with pytest.raises(cr.RenumberError, match="already holds a graph"):
        graph.save(tmp_path / "g")
    with pytest.raises(cr.RenumberError, match="needs a local folder"):
        graph.save("memory://graph")
    with pytest.raises(cr.RenumberError, match="is not a stored graph"):
        cr.Graph.open(tmp_path / "r")
    graph.save(tmp_path / "g", overwrite=True)
    assert contents(cr.Graph.open(tmp_path / "g", check=True)) == contents(shop())
    for path, save in (("r", graph.save), ("g", result.to_parquet)):
        with pytest.raises(cr.RenumberError):
            save(tmp_path / path, overwrite=True)
    assert len(cr.read_parquet(tmp_path / "r").src) == 60


def test_a_second_writer_is_refused_while_the_first_writes(tmp_path, monkeypatch):
    table, refusals = graph_files.FileWriter.table, []

    def meanwhile(*arguments):
        with pytest.raises(cr.RenumberError, match="Another job is writing") as refusal:
            cr.Graph(([1], [2])).save(tmp_path, overwrite=True)
        refusals.append(refusal)
        return table(*arguments)

    monkeypatch.setattr(graph_files.FileWriter, "table", meanwhile)
    assert contents(reopened(shop(), tmp_path)) == contents(shop())
    assert refusals


def test_a_killed_writer_leaves_the_earlier_graph(tmp_path):
    shop().save(tmp_path)
    script = """
import os, sys, cugraph_renumber as cr
graph, replace = cr.Graph.open(sys.argv[1]), os.replace
os.replace = lambda a, b: os._exit(9) if b.endswith(".json") else replace(a, b)
graph.save(sys.argv[1], overwrite=True)
"""
    listed = sorted(tmp_path.rglob("*"))
    assert (
        subprocess.run([sys.executable, "-c", script, tmp_path], cwd=HERE.parents[1]).returncode
        == 9
    )
    assert contents(cr.Graph.open(tmp_path, check=True)) == contents(shop())
    shop().save(tmp_path, overwrite=True)
    assert len(list(tmp_path.rglob("*"))) == len(listed)


@pytest.mark.parametrize("fault", ["missing", "truncated", "of another graph"])
def test_any_file_that_is_wrong_is_named_at_opening(tmp_path, fault):
    for name in "ab":
        shop().save(tmp_path / name)
    pairs = list(zip(*(sorted((tmp_path / name).glob("*/*")) for name in "ab"), strict=True))
    assert len(pairs) > 15
    for path, twin in pairs:
        whole = path.read_bytes()
        path.unlink()
        if fault != "missing":
            path.write_bytes(whole[:-1] if fault == "truncated" else twin.read_bytes())
        with pytest.raises(cr.RenumberError, match=f"{path.name} .*{fault}"):
            cr.Graph.open(tmp_path / "a")
        path.write_bytes(whole)


def test_the_full_check_finds_a_changed_value(tmp_path):
    shop().save(tmp_path)
    minors = np.load(path := only_file(tmp_path, "index/minors-*"), "r+")
    minors[3] = 10**9
    minors.flush()
    cr.Graph.open(tmp_path)
    with pytest.raises(cr.RenumberError, match=f"{path.name} .* does not match its checksum"):
        cr.Graph.open(tmp_path, check=True)

    def resum(body):
        body["files"][f"index/{path.name}"]["crc32"] = graph_files.zlib.crc32(path.read_bytes())

    rewrite_manifest(tmp_path, resum)
    with pytest.raises(cr.RenumberError, match="'minors' has a value out of range"):
        cr.Graph.open(tmp_path, check=True)


def rewrite_manifest(folder, change):
    body = json.loads((folder / "graph_manifest.json").read_text())
    del body["checksum"]
    change(body)
    (folder / "graph_manifest.json").write_text(json.dumps({**body, "checksum": checksum(body)}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda body: body.update(version=2), "Upgrade"),
        (lambda body: body.update(major="src"), "types are not those of the manifest"),
        (lambda body: body["index"].pop("offsets"), "'offsets' is missing"),
    ],
)
def test_a_manifest_that_does_not_fit(tmp_path, change, message):
    shop().save(tmp_path)
    rewrite_manifest(tmp_path, change)
    with pytest.raises(cr.RenumberError, match=message):
        cr.Graph.open(tmp_path)


@pytest.mark.parametrize("name", ["shop", "frame", "typed"])
def test_version_1_opens(name, tmp_path):
    expected = json.loads((HERE / "version_1/expected.json").read_text())[name]
    graph = cr.Graph.open(shutil.copytree(HERE / "version_1" / name, tmp_path / name), check=True)
    assert contents(graph) == expected["contents"]
    assert stored.draws(graph, *stored.saved_cases()[name][1:]) == expected["draws"]


def test_pickles_of_release_6b21bdd_load():
    pinned = pickle.loads((HERE / "graphs_6b21bdd.pickle").read_bytes())
    for name, (_, seeds, options) in stored.released_cases().items():
        graph, expected, sample = pinned[name]
        for each in (graph, pickle.loads(pickle.dumps(graph))):
            assert stored.draws(each, seeds, options) == expected
        assert len(sample.renumber().src) == len(expected["src"]) > 2


@pytest.mark.parametrize("features", [False, True])
def test_a_graph_moves_to_the_device_and_back(cp, tmp_path, features):
    graph = shop(weight="stars")
    moved = reopened(graph, tmp_path / "a").to("cuda", features=features)
    pickled = pickle.dumps(moved)
    assert len(pickled) < 250 + len(str(tmp_path))
    for each in (graph.to("cuda", features=features), pickle.loads(pickled)):
        indexed = each._indexed
        assert indexed.on_device
        for table in (indexed.vertex_tables(0)["x"], indexed.edge_tables(0)["stars"]):
            assert isinstance(table, cp.ndarray) == features
        assert_same_samples(graph, each, SEEDS, **NOW)
        assert contents(each.to("cpu", features=True)) == contents(graph)
    assert not graph._indexed.on_device
    assert contents(reopened(moved, tmp_path / "b")) == contents(graph)


def test_a_device_that_there_is_not():
    with pytest.raises(cr.RenumberError, match="device='tpu' is not valid"):
        shop().to("tpu")


def test_a_cudf_graph_opens_on_the_host(cudf, tmp_path):
    edges = stored.edges()
    opened = reopened(cr.Graph(cudf.from_pandas(edges), time="t"), tmp_path)
    assert_same_samples(cr.Graph(edges, time="t"), opened, [3, 4], seed_time=9)


@pytest.mark.filterwarnings("ignore::Warning:torch")
def test_loaders_give_the_same_batches_from_an_opened_graph(tmp_path):
    torch = pytest.importorskip("torch")
    pytest.importorskip("torch_geometric")
    from cugraph_renumber.pyg import LinkNeighborLoader

    def batches(graph):
        torch.manual_seed(0)
        loader = LinkNeighborLoader(graph, [2, 2], CLICKS, neg_sampling_ratio=1.0, batch_size=2)
        return [repr(batch.to_dict()) for batch in loader]

    expected = batches(graph := shop())
    assert all(name in expected[0] for name in ("'x'", "'y'", "'note'", "'ts'", "'score'"))
    assert batches(reopened(graph, tmp_path)) == expected


def test_files_that_exceed_memory_are_mapped_without_reading_ahead(tmp_path, monkeypatch):
    monkeypatch.setattr(graph_files, "_usable_memory", lambda: 0)
    cr.Graph(([7, 7, 3], [3, 9, 5])).save(tmp_path / "graph")
    graph = cr.Graph.open(tmp_path / "graph", check=True)
    assert cr.sample_neighbors(graph, [7], [-1, -1]).edges["dst"].tolist() == [3, 9, 5]
    with open("/proc/self/smaps") as maps:
        own = maps.read().partition(f"{tmp_path}/graph/index/minors")[2]
    assert "rr" in own.partition("VmFlags:")[2].splitlines()[0].split()
