"""Samples as users hold them give on cuDF's frames what they give on pandas'."""

import pickle
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from tests.cuda.comparing import assert_same

ROWS = {
    "src": [5, 5, 9, 4, 2],
    "dst": [9, 3, 1, 2, 5],
    "hop": [0, 0, 1, 0, 1],
    "batch_id": [7, 7, 7, 2, 2],
}
SEEDS = {"batch_id": [7, 2, 7], "vertex": [5, 4, 6]}
SCHEMA = cr.Schema(["user", "item"], ["user:buys:item", "item:sold_to:user"])


def respelled(names, spell, dtype):
    def table(columns):
        chosen = {n: pa.array(map(spell, c), dtype) for n, c in columns.items() if n in names}
        return pa.table({**columns, **chosen})

    return table(ROWS), {"seeds": table(SEEDS)}


def changed(seeds=None, options=None, **columns):
    seeds = pa.table({**SEEDS, **(seeds or {})})
    return pa.table({**ROWS, **columns}), {"seeds": seeds, **(options or {})}


ENDS = ("src", "dst", "vertex")
CASES = {
    "decimal keys": respelled((*ENDS, "batch_id"), Decimal, pa.decimal128(12, 2)),
    "keys past 64 bits": respelled(ENDS, lambda n: Decimal(2**70 + n), pa.decimal128(38, 0)),
    "batches by time": respelled(["batch_id"], lambda n: datetime(2024, 1, n), pa.timestamp("us")),
    "batches by two columns": changed(
        {"epoch": ["b", "a", "b"]},
        {"columns": {"batch_id": ["epoch", "batch_id"]}},
        epoch=list("bbbaa"),
    ),
    "hops from one": changed(options={"hops": [1, 2]}, hop=[1, 1, 2, 1, 2]),
    "hops backwards": changed(options={"hops": [1, 0]}, hop=[1, 1, 0, 1, 0]),
    "types by endpoint": changed(
        {"vertex_type": ["user"] * 3},
        {"schema": SCHEMA},
        src_type=["user", "user", "item", "user", "item"],
        dst_type=["item", "item", "user", "item", "user"],
    ),
    "columns of the seeds": changed({"y": [0.5, 1, 2], "at": [2**60 + 1, None, 3]}),
    "integers beside nulls": changed(at=[2**60 + 1, 2**60 + 3, None, 1, 2], n=[1, None, 2, 3, 4]),
    "categories of integers": changed(kind=pa.array([30, 10, 30, 20, 10]).dictionary_encode()),
    "lists, NaN and text": changed(
        x=[[1.0, 2]] * 5, w=[np.nan, 1, 2, 3, 4], ok=[True, None] * 2 + [False], note=list("abcde")
    ),
}
every_case = pytest.mark.parametrize("case", CASES)


def held(build, case):
    table, options = CASES[case]
    return build(table), {**options, "seeds": build(options["seeds"])}


def in_pandas(table):
    return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)


def values(frame):
    """Return a frame's values in a form that compares equal, NaN included."""
    table = frame.to_arrow(False) if hasattr(frame, "to_arrow") else frame
    return repr(table.to_pydict())


def listed(value):
    if isinstance(value, dict):
        return {key: listed(part) for key, part in value.items()}
    return value.to_arrow().to_pylist() if hasattr(value, "to_arrow") else value.tolist()


def assert_same_numbering(result, expected):
    assert result.engine == "cuda"
    for name in ("src", "dst", "vertices", "batch_ids"):
        assert listed(getattr(result, name)) == listed(getattr(expected, name)), name
    ours, theirs = result.renumber_map.to_pandas(), expected.renumber_map
    assert ours.to_dict("list") == theirs.to_dict("list")
    for batch, other in zip(result, expected, strict=True):
        assert listed(batch.vertices) == listed(other.vertices)
        assert repr(listed(batch.seed_columns)) == repr(listed(other.seed_columns))


@every_case
def test_renumbering(cudf, case):
    frame, options = held(cudf.DataFrame.from_arrow, case)
    df, host_options = held(in_pandas, case)
    result, expected = frame.renumber(**options), df.renumber(**host_options)
    assert_same_numbering(result, expected)
    assert_same_numbering(pickle.loads(pickle.dumps(result)), expected)
    assert values(result.restore()) == values(frame)
    cr.validate(frame, result)
    assert str(frame.renumber.describe(**options)) == str(df.renumber.describe(**host_options))
    hops = frame.renumber.vertex_hops(**options).to_pandas()
    assert hops.to_dict("list") == df.renumber.vertex_hops(**host_options).to_dict("list")


@every_case
def test_edge_columns_of_blocks(cudf, case):
    blocks = []
    for build in (cudf.DataFrame.from_arrow, in_pandas):
        frame, options = held(build, case)
        batch = pickle.loads(pickle.dumps(frame.renumber(**options)[1]))
        blocks.append(batch.blocks(layers="cumulative")[0].edge_columns)
    assert_same(*blocks)


@every_case
def test_storing(cudf, case, tmp_path):
    frame, options = held(cudf.DataFrame.from_arrow, case)
    df, host_options = held(in_pandas, case)
    frame.renumber(**options).to_parquet(tmp_path)
    stored = cr.read_parquet(tmp_path, device="cuda")
    assert_same_numbering(stored, df.renumber(**host_options))
    assert values(stored.restore()) == values(frame)
    assert stored.restore().dtypes.to_dict() == frame.dtypes.to_dict()


@every_case
@pytest.mark.parametrize("lazy_seeds", [False, True])
def test_dask_cudf(cudf, dask_cudf, case, lazy_seeds):
    frame, options = held(cudf.DataFrame.from_arrow, case)
    df, host_options = held(in_pandas, case)
    if lazy_seeds:
        options["seeds"] = dask_cudf.from_cudf(options["seeds"], npartitions=2)
    lazy = dask_cudf.from_cudf(frame, chunksize=3).renumber(**options)
    assert_same_numbering(lazy.compute(), df.renumber(**host_options))
    assert values(lazy.edges.compute()) == values(frame.renumber(**options).edges)


@pytest.mark.parametrize("spell", [int, str])
def test_sampling_a_graph(cudf, spell):
    graph = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (40, 2)), columns=["src", "dst"])
    graph = graph.map(spell).assign(weight=np.arange(40.0))
    seeds, options = [spell(3), spell(1), spell(4)], {"batch_size": 2, "random_state": 0}
    ours = cr.sample_neighbors(cudf.DataFrame(graph), cudf.Series(seeds), [2, 2], **options)
    theirs = cr.sample_neighbors(graph, seeds, [2, 2], **options)
    assert ours.edges.to_pandas().to_dict("list") == theirs.edges.to_dict("list")
    assert_same_numbering(ours.renumber(), theirs.renumber())


def test_aligning_types(cudf):
    target = cr.Schema(SCHEMA.node_types[::-1], SCHEMA.edge_types[::-1])
    frame, options = held(cudf.DataFrame.from_arrow, "types by endpoint")
    df, host_options = held(in_pandas, "types by endpoint")
    results = frame.renumber(**options), df.renumber(**host_options)
    assert_same_numbering(*(cr.align(result, target) for result in results))


def test_a_mask_of_seeds(cudf, cp):
    frame, mask = cudf.DataFrame({"src": [3, 1], "dst": [0, 2]}), [False, True, False, True]
    for seeds in (cp.asarray(mask), cudf.Series(mask), cudf.Series(mask, index=[9, 1, 8, 3])):
        assert frame.renumber(seeds=seeds).vertices.tolist() == [1, 3, 0, 2]


def test_a_dict_of_series(cudf, cp):
    frame = cudf.DataFrame({"src": [3, 1], "dst": [0, 2], "w": [0.5, 2], "ok": [True, False]})
    result = cr.renumber({name: frame[name] for name in frame.columns})
    assert listed(result.edges) == {
        "src": [0, 1],
        "dst": [2, 3],
        "w": [0.5, 2],
        "ok": [True, False],
    }
    assert isinstance(result.edges["w"], cp.ndarray)


def test_a_decimal_that_is_not_whole_is_refused(cudf):
    table = pa.table({"src": [Decimal("1.0"), Decimal("1.5")], "dst": [1, 2]})
    with pytest.raises(cr.RenumberError, match="at row 1: it is not a whole number"):
        cudf.DataFrame.from_arrow(table).renumber()


def test_integers_that_pandas_held_as_objects_are_read_as_integers(cudf, tmp_path):
    for ids in ([3, 4], [2**70, 4]):
        df = pd.DataFrame({"src": ids, "dst": ids}, dtype=object)
        df.renumber().to_parquet(tmp_path, overwrite=True)
        assert listed(cr.read_parquet(tmp_path, device="cuda").restore()["src"]) == ids


@pytest.mark.parametrize("ids", [[UUID(int=1)], [b"\xff"], [date(2024, 1, 1)], [2**200]], ids=str)
def test_stored_ids_that_cudf_cannot_hold_are_refused(cudf, ids, tmp_path):
    pd.DataFrame({"src": ids, "dst": ids}).renumber().to_parquet(tmp_path)
    with pytest.raises(cr.RenumberError, match="cuDF cannot hold"):
        _ = cr.read_parquet(tmp_path, device="cuda").renumber_map
