"""The result and its batches."""

import copy
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from tests.inputs.holders import ROWS, frame, refused
from tests.samples import ORDERS, SCHEMA, random_sample, random_typed_sample

SEEDS = {2: [9, 6, 9], 3: [1]}


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, pd.DataFrame):
        return value.to_dict("split")
    return value.to_pydict() if isinstance(value, pa.Table) else np.asarray(value).tolist()


def contents(batch):
    names = ["batch_id", "vertices", "src", "dst", "edges", "nodes_per_hop", "edges_per_hop"]
    return {name: plain(getattr(batch, name)) for name in [*names, "seed_index"]}


def test_whole_frames():
    result = frame().renumber(seeds=SEEDS, num_hops=3, check=False)
    assert result.renumber_map.to_dict("list") == {
        "batch_id": [2, 2, 2, 2, 2, 3, 5, 5],
        "local_id": [0, 1, 2, 3, 4, 0, 0, 1],
        "vertex": [9, 6, 4, 3, 1, 1, 7, 9],
        "hop": [0, 0, 1, 1, 2, 0, 0, 1],
    }
    assert result.vertex_offsets.tolist() == [0, 5, 6, 8]
    assert result.batch_ids.tolist() == [2, 3, 5]
    facts = result.num_hops, result.major, result.order, result.schema, result.engine
    assert facts == (3, "src", "stable", None, "cpu")


def test_a_batch_has_its_rows_by_hop_and_then_in_input_order():
    result = frame().iloc[[2, 3, 1, 0]].renumber(seeds=SEEDS, num_hops=3, check=False)
    batch = contents(result[0])
    assert batch.pop("edges")["index"] == [1, 0, 2]
    assert batch == {
        "batch_id": 2,
        "vertices": [9, 6, 3, 4, 1],
        "src": [0, 0, 3],
        "dst": [2, 3, 4],
        "nodes_per_hop": [2, 2, 1, 0],
        "edges_per_hop": [2, 1, 0],
        "seed_index": [0, 1, 0],
    }
    assert (result[1].src.tolist(), len(result[1].edges)) == ([], 0)


def test_batches_are_views():
    result = frame().renumber()
    assert np.shares_memory(result[1].src, result.src)
    assert np.shares_memory(result[1].vertices, result.vertices)


def test_positions_and_ids():
    result = frame().renumber(seeds=SEEDS, check=False)
    assert [batch.batch_id for batch in result] == [2, 3, 5]
    assert [batch.batch_id for batch in reversed(result)] == [5, 3, 2]
    assert [batch.batch_id for batch in result[::-2]] == [5, 2]
    assert (result[2].batch_id, result[np.int8(-3)].batch_id) == (5, 2)
    assert (result.batch(2).batch_id, result.batch(np.uint8(5)).batch_id) == (2, 5)
    with pytest.raises(IndexError, match="no position 3 among 3 batches"):
        result[3]
    for missing in (0, "2", None):
        with refused("There is no batch"):
            result.batch(missing)


def test_what_a_plain_batch_lacks():
    (batch,) = frame(batch_id=0).renumber()
    with refused("LinkSeeds"):
        _ = batch.edge_label_index
    with refused("disjoint="):
        _ = batch.subgraph


def test_writes_to_counts_and_frames_do_not_reach_the_batches():
    result = frame().renumber()
    before = [contents(batch) for batch in result]
    for array in (result.batch_ids, result.vertex_offsets):
        array[:] = 0
    result[0].nodes_per_hop[:] = result[0].edges_per_hop[:] = 0
    result.renumber_map["vertex"] = 0
    result.edges["hop"] = 7
    del result.edges["src"]
    assert [contents(batch) for batch in result] == before
    pd.testing.assert_frame_equal(result.restore(), frame())


@pytest.mark.parametrize("hold", [pd.DataFrame, dict])
def test_editing_the_map_in_place_does_not_reach_the_result(hold):
    rows = hold({"src": [1, 2], "dst": [7, 7], "root": [0, 1]})
    result = cr.renumber(rows, seeds=[1, 2], disjoint="root", order="sources_first")
    table = result.renumber_map
    before = plain(table)
    for name in ("vertex", "hop", "subgraph"):
        if hold is dict:
            table[name][0] = 99
        else:
            table.loc[0, name] = 99
    assert result[0].vertices.tolist() == [1, 2, 7, 7]
    assert plain(copy.copy(result).renumber_map) == before


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("hold", [pd.DataFrame, pa.Table.from_pandas, lambda df: dict(df.items())])
@pytest.mark.parametrize("kind", ["integers", "strings", "typed"])
def test_pickles(kind, hold, order):
    rng = np.random.default_rng(len(kind))
    if kind == "typed":
        df, seeds = random_typed_sample(rng, layout="shuffled")
    else:
        pool = np.array(list("abcdefgh")) if kind == "strings" else None
        df, seeds = random_sample(rng, pool=pool, batches=list("xyz"), layout="by_hop")
    held = hold(df)
    result = cr.renumber(
        held, seeds=seeds, order=order, schema=SCHEMA if kind == "typed" else None, check=False
    )
    for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert plain(twin.renumber_map) == plain(result.renumber_map)
        assert plain(twin.restore()) == plain(held)
        assert list(map(contents, twin)) == list(map(contents, result))
    for batch in result:
        assert contents(pickle.loads(pickle.dumps(batch))) == contents(batch)


@pytest.mark.parametrize("hold", [dict, pd.DataFrame, pa.table])
@pytest.mark.parametrize("spell", [int, str])
def test_a_pickled_batch_leaves_the_others_behind(hold, spell):
    ids = np.arange(20_000)
    ends = ids.astype(spell)
    result = cr.renumber(hold({"src": ends, "dst": ends, "batch_id": ids // 10, "note": ends}))
    assert len(pickle.dumps(result[5])) < len(pickle.dumps(result)) / 50


def test_repr_is_short():
    result = frame().renumber(num_hops=3)
    assert repr(result).startswith("<RenumberResult: 2 batches, 4 edges, 6 vertices, 3 hops;")
    assert (
        repr(result[1]) == "Batch(batch_id=5, nodes_per_hop=[1, 1, 0, 0], edges_per_hop=[1, 0, 0])"
    )
    assert "0 batches, 0 edges" in frame()[:0].renumber()._repr_html_()
    many = cr.renumber_arrays(*[np.arange(500)] * 4)
    assert len(repr(many)) < 200
    assert len(many._repr_html_()) < 2000
    assert "495 more" in many._repr_html_()


def test_html_keeps_users_text_as_text():
    html = cr.renumber({**ROWS, "batch_id": ["<i>a&b</i>"] * 4})._repr_html_()
    assert "&lt;i&gt;a&amp;b&lt;/i&gt;" in html
    assert "<i>" not in html
