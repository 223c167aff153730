"""However a sample is held, it is numbered as the oracle numbers its plain values."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from tests import oracle
from tests.inputs.holders import INTEGER_HOLDERS, STRING_HOLDERS
from tests.samples import (
    INTEGER_DTYPES,
    LAYOUTS,
    ORDERS,
    SCHEMA,
    id_pool,
    random_sample,
    random_typed_sample,
)

NAMES = {
    "src": ["src", "sources", " Source"],
    "dst": ["dst", "destinations", "DST"],
    "hop": ["hop", "hop_id", "Hop ID"],
    "batch_id": ["batch_id", "BATCH", "BatchId"],
}
INDEXES = [
    pd.RangeIndex,
    lambda rows: pd.Index(np.arange(rows)[::-1]),
    lambda rows: pd.Index([f"r{row % 3}" for row in range(rows)], name="row"),
    lambda rows: pd.MultiIndex.from_arrays([np.arange(rows) % 2, np.zeros(rows)]),
]


def pick(rng, choices):
    return list(choices)[rng.integers(len(choices))]


def disguise(rng, df):
    """Return `df` with other dtypes, names, column order and index."""
    columns = {}
    for role in rng.permutation(list(NAMES)):
        values = df[role].tolist()
        holders = STRING_HOLDERS if isinstance(values[0], str) else INTEGER_HOLDERS
        columns[pick(rng, NAMES[role])] = pick(rng, holders.values())(values)
    return pd.DataFrame(columns).set_axis(pick(rng, INDEXES)(len(df)))


def seeds_frame(rng, seeds):
    rows = [(batch, vertex) for batch, vertices in seeds.items() for vertex in vertices]
    return disguise_seeds(rng, pd.DataFrame(rows, columns=["batch_id", "vertex"]))


def disguise_seeds(rng, df):
    return pick(rng, [df, df.astype("category"), pa.Table.from_pandas(df), df.to_dict("list")])


def assert_like_oracle(result, df, seeds, **options):
    columns = [df[role].tolist() for role in NAMES]
    src, dst, table, seed_index = oracle.renumber(*columns, seeds, **options)
    assert (result.src.tolist(), result.dst.tolist()) == (src, dst)
    assert result.vertices.tolist() == [vertex for _, _, vertex, _ in table]
    assert {batch.batch_id: batch.seed_index.tolist() for batch in result} == seed_index
    return table


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("order", ORDERS)
def test_any_holder_name_and_index(order, layout):
    rng = np.random.default_rng([ORDERS.index(order), LAYOUTS.index(layout)])
    for _ in range(12):
        pool = pick(rng, [np.arange(100), np.array([f"v{i}" for i in range(25)], object)])
        batches = pick(rng, [(0, 7, 100), ("b10", "b9", "")])
        df, seeds = random_sample(rng, pool=pool, batches=batches, layout=layout)
        seeds = {batch: vertices for batch, vertices in seeds.items() if vertices}
        held, given = disguise(rng, df), pick(rng, [seeds, seeds_frame(rng, seeds)])
        before, major = held.copy(), pick(rng, ["src", "dst"])
        options = {"seeds": given, "major": major, "check": False}
        result = held.renumber(order=order, **options)
        table = assert_like_oracle(result, df, seeds, order=order, major=major)
        hops = held.renumber.vertex_hops(**options).itertuples(index=False, name=None)
        assert list(hops) == sorted((batch, vertex, hop) for batch, _, vertex, hop in table)
        pd.testing.assert_frame_equal(result.restore(), before)
        pd.testing.assert_frame_equal(held, before)


@pytest.mark.parametrize("dtype", INTEGER_DTYPES)
def test_whole_ranges_in_any_library(dtype, engine):
    rng = np.random.default_rng(INTEGER_DTYPES.index(dtype))
    for order, hold in zip(ORDERS, rng.permutation(3), strict=True):
        ids = {"pool": id_pool(rng, dtype, 8), "batches": np.unique(id_pool(rng, dtype, 3))}
        df, seeds = random_sample(rng, rows=12, layout=pick(rng, LAYOUTS), **ids)
        df = df.astype({"hop": pick(rng, INTEGER_DTYPES)})
        held = [df.convert_dtypes(), pa.Table.from_pandas(df), df.to_dict("series")][hold]
        result = cr.renumber(held, seeds=seeds, order=order, engine=engine, check=False)
        assert_like_oracle(result, df, seeds, order=order)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_typed_and_disjoint_samples_in_any_holder(layout):
    rng = np.random.default_rng(LAYOUTS.index(layout))
    for holder in list(INTEGER_HOLDERS.values())[LAYOUTS.index(layout) :: len(LAYOUTS)]:
        df, _ = random_typed_sample(rng, layout=layout)
        df = df.drop(columns="weight").assign(seed=rng.integers(2, size=len(df)))
        seeds = {batch: {"user": [batch], "item": [30]} for batch in range(3)}
        options = {"seeds": seeds, "schema": SCHEMA, "disjoint": "seed", "order": pick(rng, ORDERS)}
        clean = df.renumber(check=False, **options)
        result = pd.DataFrame({c: holder(df[c].tolist()) for c in df}).renumber(
            check=False, **options
        )
        assert (result.src.tolist(), result.dst.tolist()) == (
            clean.src.tolist(),
            clean.dst.tolist(),
        )
        assert result.renumber_map.to_dict("list") == clean.renumber_map.to_dict("list")
