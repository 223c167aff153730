"""Kinds of fault that users of cuGraph, DGL and PyG reported, each with its right answer."""

import sys
import threading

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr

# PyG's own imports warn, depending on the release of torch.
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*")

SHOP = cr.Schema(["user", "item"], ["user:buys:item"])


def rows(*given):
    """Return a frame of `(src, dst, hop)` or `(src, dst, hop, batch_id)`."""
    names = ["src", "dst", "hop", "batch_id"][: len(given[0]) if given else 3]
    return pd.DataFrame(list(given), columns=names, dtype="int64")


def numbering(batch):
    return batch.vertices.tolist(), batch.src.tolist(), batch.dst.tolist()


def lists(by_type):
    return {key: array.tolist() for key, array in by_type.items()}


def to_pyg(batch):
    pytest.importorskip("torch_geometric")
    return batch.to_pyg()


@pytest.fixture
def only_batch(engine):
    def renumber(df, **options):
        (batch,) = df.renumber(**options, engine=engine)
        return batch

    return renumber


def test_1_a_dead_end_stays_inside_its_hop(only_batch):
    """rapidsai/cugraph#3762"""
    df = rows((1, 2, 0), (1, 3, 0), (3, 4, 1))
    assert numbering(only_batch(df)) == ([1, 2, 3, 4], [0, 0, 2], [1, 2, 3])
    assert only_batch(df, order="sources_first").vertices.tolist() == [1, 3, 2, 4]


def test_2_a_map_need_not_ascend(only_batch):
    """rapidsai/cugraph#3605"""
    assert numbering(only_batch(rows((9, 4, 0), (4, 1, 1)))) == ([9, 4, 1], [0, 1], [1, 2])
    assert numbering(only_batch(rows((7, 3, 0)))) == ([7, 3], [0], [1])


def test_3_a_batch_without_edges_keeps_its_place(engine):
    """rapidsai/cugraph#3794"""
    df = rows((1, 2, 0, 0), (7, 8, 0, 2))
    result = df.renumber(seeds={0: [1], 1: [5], 2: [7]}, engine=engine)
    assert result.batch_ids.tolist() == [0, 1, 2]
    assert [batch.vertices.tolist() for batch in result] == [[1, 2], [5], [7, 8]]
    assert result.vertex_offsets.tolist() == [0, 2, 3, 5]
    assert [len(batch.src) for batch in result] == [1, 0, 1]
    assert df.renumber(engine=engine).batch_ids.tolist() == [0, 2]


def test_4_an_isolated_seed_is_in_the_map(only_batch):
    """rapidsai/cugraph#4329"""
    batch = only_batch(rows((1, 2, 0)), seeds=[1, 5])
    assert numbering(batch) == ([1, 5, 2], [0], [2])
    assert batch.nodes_per_hop.tolist() == [2, 1]


def test_5_each_hop_has_a_row_for_every_earlier_vertex(only_batch):
    """rapidsai/cugraph#3942"""
    batch = only_batch(rows((1, 2, 0), (1, 3, 0), (2, 4, 1)), seeds=[1, 5], check=False)
    assert batch.vertices.tolist() == [1, 5, 2, 3, 4]
    compressed = [(hop.indptr.tolist(), hop.indices.tolist()) for hop in batch.csr(per_hop=True)]
    assert compressed == [([0, 2, 2], [2, 3]), ([0, 0, 0, 1, 1], [4])]
    for layers in ("cumulative", "per_hop"):
        sizes = {block.hop: (block.num_dst, block.num_src) for block in batch.blocks(layers=layers)}
        assert sizes == {0: (2, 4), 1: (4, 5)}


@pytest.mark.parametrize("major", ["src", "dst"])
def test_6_messages_go_to_the_seed(only_batch, major):
    """rapidsai/cugraph#3978"""
    df = rows((10, 20, 0), (10, 30, 0))
    df = df if major == "src" else df.rename(columns={"src": "dst", "dst": "src"})
    batch = only_batch(df, major=major)
    (block,) = batch.blocks(layers="per_hop")
    assert (block.src.tolist(), block.dst.tolist()) == ([1, 2], [0, 0])
    data = to_pyg(batch)
    assert (data.n_id.tolist(), data.edge_index.tolist()) == ([10, 20, 30], [[1, 2], [0, 0]])


def test_7_a_batch_that_is_split_over_partitions(engine, tmp_path):
    """rapidsai/cugraph#3517"""
    dask, dd = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    df = rows((2, 3, 1, 0), (5, 6, 0, 1), (1, 2, 0, 0))
    ddf = dd.from_map(lambda part: df.iloc[part], [slice(2), slice(0), slice(2, 3)], meta=df[:0])
    with dask.config.set(scheduler="synchronous"):
        with pytest.raises(cr.RenumberError, match="Batch 0 is split"):
            ddf.renumber(engine=engine).compute()
        lazy = ddf.renumber(split_batches="regroup", engine=engine)
        lazy.to_parquet(tmp_path / "out")
        for result in (lazy.compute(), cr.read_parquet(tmp_path / "out")):
            assert [batch.vertices.tolist() for batch in result] == [[1, 2, 3], [5, 6]]
    edges = [len(pd.read_parquet(file)) for file in (tmp_path / "out" / "edges").iterdir()]
    assert (sum(edges), 0 in edges) == (3, False)


def test_8_empty_hops_are_kept(only_batch):
    """rapidsai/cugraph#5629"""
    batch = only_batch(rows((1, 2, 0)), seeds=[1], num_hops=3)
    assert batch.vertices.tolist() == [1, 2]
    assert (batch.nodes_per_hop.tolist(), batch.edges_per_hop.tolist()) == ([1, 1, 0, 0], [1, 0, 0])
    assert [block.num_edges for block in batch.blocks(layers="per_hop")] == [0, 0, 1]


def test_9_seed_counts_come_from_the_seeds(only_batch):
    """rapidsai/cugraph#5270"""
    df, options = rows((1, 7, 0), (1, 8, 0)), {"seeds": cr.LinkSeeds([[1], [7]]), "schema": SHOP}
    assert lists(only_batch(df, **options).nodes_per_hop) == {"user": [1, 0], "item": [1, 1]}
    assert lists(only_batch(rows(), **options).nodes_per_hop) == {"user": [1, 0], "item": [1, 0]}


def test_10_typed_seed_pairs_count_within_their_types(only_batch):
    """rapidsai/cugraph-gnn#258"""
    pairs = cr.LinkSeeds([[3, 4, 3], [5, 5, 9]])
    batch = only_batch(rows((3, 11, 0)), seeds=pairs, schema=SHOP)
    assert lists(batch.vertices) == {"user": [3, 4], "item": [5, 9, 11]}
    assert lists(batch.edge_label_index) == {("user", "buys", "item"): [[0, 1, 0], [0, 0, 1]]}


def test_11_seeds_keep_their_order(only_batch):
    """rapidsai/cugraph-gnn#520"""
    batch = only_batch(rows((2, 5, 0), (9, 7, 0)), seeds=[9, 2])
    assert numbering(batch) == ([9, 2, 5, 7], [1, 0], [2, 3])


def test_12_a_repeated_seed_is_one_vertex(only_batch):
    """dmlc/dgl#4512"""
    batch = only_batch(rows((8, 4, 0), (3, 4, 0)), seeds=[8, 8, 3])
    assert numbering(batch) == ([8, 3, 4], [0, 1], [2, 2])
    assert (batch.nodes_per_hop[0], batch.seed_index.tolist()) == (2, [0, 0, 1])


def test_13_an_edge_type_without_rows_is_present(only_batch):
    """dmlc/dgl#7410"""
    schema, unused = cr.Schema(["A", "B"], ["A:x:A", "A:y:B"]), ("A", "y", "B")
    batch = only_batch(rows((1, 2, 0)).assign(edge_type="x"), seeds={"A": [1]}, schema=schema)
    assert lists(batch.vertices) == {"A": [1, 2], "B": []}
    assert (batch.src[unused].tolist(), batch.edges_per_hop[unused].tolist()) == ([], [0])
    (block,) = batch.blocks(layers="per_hop")
    assert (block.num_edges[unused[::-1]], block.num_src["B"]) == (0, 0)
    data = to_pyg(batch)
    assert (data[unused[::-1]].edge_index.shape, data["B"].num_nodes) == ((2, 0), 0)


def test_14_a_batch_with_no_edges_at_all(only_batch):
    """pyg-team/pytorch_geometric#5827"""
    batch = only_batch(rows(), seeds=[3, 4], num_hops=1)
    assert (batch.vertices.tolist(), batch.csr().indptr.tolist()) == ([3, 4], [0, 0, 0])
    data = to_pyg(batch)
    assert data.num_nodes == 2
    assert (data.edge_index.shape, str(data.edge_index.dtype)) == ((2, 0), "torch.int64")


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_15_threads_never_decide_the_order(threads):
    """dmlc/dgl#7010"""
    batches, started = 400_000, []
    df = pd.DataFrame({"src": 1, "dst": [9, 4] * batches, "batch_id": np.arange(batches).repeat(2)})
    df["dst"] += df["batch_id"] * 10
    threading.setprofile(lambda *_: (started.append(1), sys.setprofile(None)))
    try:
        maps = [df.renumber(threads=threads, order=o).vertices for o in ("stable", "sorted")]
    finally:
        threading.setprofile(None)
    assert bool(started) == (threads > 1)
    shifts = np.arange(batches)[:, None] * [0, 10, 10]
    assert (maps[0].reshape(-1, 3) - shifts == [1, 9, 4]).all()
    assert (maps[1].reshape(-1, 3) - shifts == [1, 4, 9]).all()


@pytest.mark.parametrize("step", [1, -1])
def test_16_type_ids_never_depend_on_dict_order(only_batch, step):
    """dmlc/dgl#5872"""
    edge_types = dict([("user:buys:item", 1), ("user:likes:item", 0)][::step])
    schema = cr.Schema({"item": 1, "user": 0}, edge_types)
    batch = only_batch(rows((1, 2, 0)).assign(edge_type=0), schema=schema)
    counts = lists(batch.edges_per_hop)
    assert counts == {("user", "likes", "item"): [1], ("user", "buys", "item"): [0]}
