"""Every release must open the results in version_1/. Never write them again."""

from pathlib import Path

import pytest

import cugraph_renumber as cr
from cugraph_renumber.results.access import tables_of

FOLDER = Path(__file__).parent / "version_1"


@pytest.mark.parametrize("whole_first", [False, True])
def test_untyped(whole_first):
    """Three parts with interleaved rows, unequal hops, and a batch that has only seeds."""
    stored = cr.read_parquet(FOLDER / "untyped")
    if whole_first:
        assert stored.edges["src"].tolist() == [2, 0, 0, 0]
    assert (stored.num_hops, stored.major, stored.order) == (2, "src", "stable")
    assert stored.batch_ids.tolist() == [3, 5, 10**18]
    assert [batch.vertices.tolist() for batch in stored] == [[7, 8], [6], [1, 2, 3, 2**62]]
    assert [batch.seed_index.tolist() for batch in stored] == [[], [0, 0], [0]]
    assert stored[0].nodes_per_hop.tolist() == [1, 1, 0]
    assert stored[2].edges.index.tolist() == [30, 10, 40]
    restored = stored.restore()
    assert restored.index.tolist() == [40, 30, 20, 10]
    assert restored.drop(columns="count").to_dict("list") == {
        "src": [3, 1, 7, 1],
        "dst": [2**62, 2, 8, 3],
        "hop": [1, 0, 0, 0],
        "batch_id": [10**18, 10**18, 3, 10**18],
        "kind": ["b", "a", "a", "b"],
    }
    assert restored["count"].fillna(-1).tolist() == [1, -1, 3, 4]
    assert list(map(str, restored.dtypes)) == [
        *("int16", "int64", "uint8", "int64", "category", "Int32")
    ]
    assert restored["kind"].cat.categories.tolist() == ["unused", "b", "a"]


def test_typed():
    """String IDs, seed pairs with labels, and hops that are not prefixes of the map."""
    stored = cr.read_parquet(FOLDER / "typed")
    likes, liked = ("user", "likes", "item"), ("item", "liked_by", "user")
    assert stored.schema == cr.Schema(["user", "item", "unused"], [likes, liked])
    assert stored.order == "sources_first"
    (batch,) = stored
    assert batch.batch_id == "first"
    vertices = {name: ids.tolist() for name, ids in batch.vertices.items()}
    assert vertices == {"user": ["ann", "bob"], "item": ["tea", "jam"], "unused": []}
    assert (batch.src[liked].tolist(), batch.dst[liked].tolist()) == ([1], [1])
    assert batch.edge_label_index[likes].tolist() == [[0], [0]]
    assert tables_of(stored).seeds.label.tolist() == [0.5, 0.5]
    assert stored.renumber_map["hop"].tolist() == [0, 2, 0, 1]
    assert stored.restore()["dst"].tolist() == ["bob", "jam"]


def test_disjoint_arrays():
    stored = cr.read_parquet(FOLDER / "disjoint")
    assert stored.major == "dst"
    assert stored[0].vertices.tolist() == [1, 2, 3, 3]
    assert stored[0].subgraph.tolist() == [0, 1, 0, 1]
    assert stored.edges["x"].tolist() == [[0, 1], [2, 3]]
