"""Input that is bad or too large is refused before any numbering, and without large allocations."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.core import limits
from cugraph_renumber.engines import pick_engine
from tests.inputs.holders import frame, refused

RANGES = cr.Schema(["a", "b"], ["a:x:b"], type_offsets=[0, 5, 10])


@pytest.fixture
def no_numbering(monkeypatch, engine):
    def fail(*_):
        pytest.fail("the numbering ran")

    monkeypatch.setattr(type(pick_engine(engine, on_device=False)), "number", fail)


def test_the_guard_notices_numbering(no_numbering, engine):
    with pytest.raises(pytest.fail.Exception, match="the numbering ran"):
        frame().renumber(engine=engine)


@pytest.mark.parametrize(
    ("df", "options", "message"),
    [
        (frame().drop(columns="src"), {}, "no src column"),
        (frame(dst=[1, 2, None, 3]), {}, "'dst' has a null at row 2"),
        (frame(hop=[0, 0, -1, 0]), {}, "'hop' has -1 at row 2. Hops cannot be negative"),
        (frame(hop=[-1, 0, 1, 0]), {}, "'hop' has -1 at row 0"),
        (frame(hop=[0, 0, 10**9, 0]), {}, "has 1000000000 at row 2. The limit is 65,536 hops"),
        (frame(hop=np.uint64([0, 2**64 - 1, 0, 0])), {}, "has 18446744073709551615 at row 1"),
        (frame(hop=[0, 2**32, 0, 0]), {}, "has 4294967296 at row 1"),
        (frame(), {"num_hops": 1}, "has 1 at row 2. Hops count from 0, so num_hops=1 is too few"),
        (frame(), {"num_hops": 10**9}, "over the limit of 65,536"),
        (frame(), {"num_hops": 2.0}, "num_hops=2.0 is not valid"),
        (frame(), {"threads": 0}, "threads=0 is not valid"),
        (frame(), {"seed": [1]}, "Unknown option 'seed'; options are seeds"),
        (frame(), {"order": "first"}, "use one of 'stable', 'sorted', 'sources_first'"),
        (frame(), {"major": None}, "major=None is not valid"),
        (frame(), {"engine": "gpu"}, "use one of 'cuda', 'cpu'"),
        (frame(), {"split_batches": True}, "split_batches=True is not valid"),
        (frame(), {"columns": ["src", "dst"]}, "columns must map roles to names"),
        (frame(), {"schema": {"a": 0}}, "schema must be a cr.Schema"),
        (frame(), {"seeds": [9]}, "seeds need batch IDs"),
        (frame(), {"disjoint": True}, "disjoint must name the column"),
        (frame(of=1), {"disjoint": "of", "seeds": {2: [9]}}, "'of' has 1 at row 0"),
        (frame(edge_type=[0, 0, 1, 0]), {"schema": RANGES}, "'edge_type' has 1 at row 2"),
        (frame(edge_type=list("xxxy")), {"schema": RANGES}, "row 3: Unknown edge type 'y'"),
        (frame(), {"schema": RANGES}, "contradicts its edge type a:x:b"),
        ({"src": [1, 2], "dst": [1]}, {}, "unequal lengths"),
    ],
)
def test_bad_input_is_refused_before_numbering(df, options, message, engine, no_numbering):
    with refused(message):
        cr.renumber(df, **{"engine": engine, **options})


def same(value, rows):
    """Return a column that takes no memory."""
    return np.broadcast_to(value, rows)


def huge(rows, **more):
    return {"src": same(1.0, rows), "dst": same(np.int8(2), rows), **more}


OVER = limits.MAX_BATCH_ROWS + 1


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (huge(2**31), {}, "2,147,483,648 rows are over the limit"),
        ({"src": range(10**12), "dst": range(10**12)}, {}, "rows are over the limit"),
        (huge(1), {"seeds": range(10**12)}, "rows are over the limit"),
        (huge(1), {"seeds": same(1, 2**31)}, "over the limit"),
        (huge(OVER), {}, "Batch 0 has 500,000,001 rows and seeds, over the limit"),
        (huge(OVER - 1), {"seeds": [1]}, "Batch 0 has 500,000,001 rows and seeds"),
        (huge(OVER, batch_id=same(np.int8(7), OVER)), {}, "Batch 7 has 500,000,001 rows"),
        (huge(1, hop=[10**9]), {}, "Is this the hop column"),
        (huge(3000, batch_id=np.arange(3000)), {"num_hops": 65_536}, "per-hop counts"),
    ],
)
def test_limits_are_refused_without_a_large_allocation(columns, options, message):
    pd.DataFrame({"src": [1], "dst": [2]}).renumber()  # so that loading code is not counted
    tracemalloc.start()
    try:
        with refused(message):
            cr.renumber(columns, **options)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_the_batch_limit_is_per_batch_and_counts_seeds(monkeypatch, engine):
    monkeypatch.setattr(limits, "MAX_BATCH_ROWS", 3)
    assert len(frame().renumber(engine=engine)) == 2
    assert (
        len(frame(batch_id=[2, 5, 5, 2]).renumber(seeds={5: [1]}, engine=engine, check=False)) == 2
    )
    with refused("Batch 2 has 4 rows and seeds"):
        frame().renumber(seeds={2: [9]}, engine=engine)


def test_the_map_limit(monkeypatch):
    ids = np.arange(10**6)  # enough for several chunks; a single one cannot reach the real limit
    monkeypatch.setattr(limits, "MAX_MAP", 2 * len(ids))
    assert len(cr.renumber_arrays(ids, ~ids, batch_id=ids // 1000).vertices) == limits.MAX_MAP
    with refused("renumber map would have 2,000,001 rows"):
        cr.renumber_arrays(ids, ~ids, batch_id=ids // 1000, seeds={999: [0]})


def test_large_batch_ids_are_ordinary(engine):
    ids = [10**18, -(10**18), 10**18 + 1, 10**18]
    result = frame(batch_id=ids).renumber(engine=engine)
    assert result.batch_ids.tolist() == sorted(set(ids))
    assert result.batch(10**18).vertices.tolist() == [9, 7, 4]


def test_the_last_hop_within_the_limit():
    result = pd.DataFrame({"src": [1], "dst": [2], "hop": [limits.MAX_HOPS - 1]}).renumber()
    assert result.renumber_map["hop"].tolist() == [limits.MAX_HOPS - 1, limits.MAX_HOPS]
