"""Every release must open the results in version_2/. Never write them again."""

from pathlib import Path
from uuid import UUID

import cugraph_renumber as cr
from cugraph_renumber.results.access import tables_of

FOLDER = Path(__file__).parent / "version_2"


def test_keys():
    """Two parts: backward hops, a key of two columns, endpoint types, and UUIDs beside integers."""
    stored, ann, bob = cr.read_parquet(FOLDER / "keys"), UUID(int=1), UUID(int=2**127)
    assert stored.batch_ids.tolist() == [("one", 5), ("two", 5)]
    vertices = [{name: ids.tolist() for name, ids in batch.vertices.items()} for batch in stored]
    assert vertices == [{"user": [ann, bob], "item": [7]}, {"user": [bob], "item": [8]}]
    assert [counts.tolist() for counts in stored[0].edges_per_hop.values()] == [[1, 0], [0, 1]]
    restored = stored.restore()
    assert (restored["src"].tolist(), restored["hop"].tolist()) == ([ann, 7, bob], [2, 1, 2])
    assert tables_of(stored).seeds.columns["seed_time"].tolist() == [30, 90]


def test_a_column_that_parquet_cannot_hold():
    stored = cr.read_parquet(FOLDER / "union")
    assert [batch.edges["either"].to_pylist() for batch in stored] == [["b"], [2**60 + 1]]
    assert stored.restore()["either"].to_pylist() == [2**60 + 1, "b"]
