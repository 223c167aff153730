"""Inputs large enough to reach every table, thread and fallback of the CPU engine."""

import gc
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.engines.contract import Engine, Spans
from cugraph_renumber.engines.cpu import numbering, threads
from cugraph_renumber.engines.cpu.cpu_engine import CpuEngine
from tests.samples import ORDERS, SCHEMA, arrange, assert_matches_oracle, random_sample

POOLS = {
    "dense": (lambda rng: np.arange(3000), numbering.DIRECT),
    "dense, far from 0": (lambda rng: np.arange(3000) - 10**15, numbering.DIRECT),
    "dense at the top": (lambda rng: 2**63 - 1 - np.arange(3000), numbering.DIRECT),
    "dense at the bottom": (lambda rng: -(2**63) + np.arange(3000), numbering.DIRECT),
    "dense int32": (lambda rng: np.arange(-1500, 1500, dtype=np.int32), numbering.DIRECT),
    "32 bits": (lambda rng: rng.integers(2**31, size=3000), numbering.NARROW),
    "32 bits, far from 0": (lambda rng: rng.integers(2**31, size=3000) + 10**15, numbering.NARROW),
    "int32": (lambda rng: rng.integers(-(2**31), 2**31, 3000, np.int32), numbering.NARROW),
    "strided": (lambda rng: np.arange(3000) << 32, numbering.WIDE),
    "64 bits": (lambda rng: rng.integers(2**64, size=3000, dtype=np.uint64), numbering.WIDE),
}


@pytest.fixture(autouse=True)
def small_shares(monkeypatch):
    """Let a few thousand rows take the paths that are meant for millions."""
    monkeypatch.setattr(threads, "ROWS_PER_THREAD", 500)
    monkeypatch.setattr(numbering, "CHUNK_KEYS", 3000)


@pytest.fixture
def kinds(monkeypatch):
    """The kinds of table that were set up."""
    seen, reset = [], numbering.Workspace._reset

    def spy(self, choice):
        seen.append(choice.kind)
        reset(self, choice)

    monkeypatch.setattr(numbering.Workspace, "_reset", spy)
    return seen


def with_runs(df, rng):
    """Repeat majors in runs of many lengths, as samplers do."""
    lengths = rng.choice([1, 2, 5, 16, 17, 70], len(df))
    return df.assign(src=df["src"].to_numpy().repeat(lengths)[: len(df)])


@pytest.mark.parametrize("runs", [False, True])
@pytest.mark.parametrize("name", POOLS)
def test_every_table(name, runs, kinds):
    rng, (pool, kind) = np.random.default_rng(0), POOLS[name]
    df, seeds = random_sample(rng, rows=12_000, pool=pool(rng), hops=2, batches=(0, 1))
    df = with_runs(df, rng) if runs else df
    assert_matches_oracle(df.renumber(seeds=seeds, check=False, threads=2), df, seeds)
    assert set(kinds) == {kind}


@pytest.mark.parametrize(
    ("dtype", "outlier", "expected"),
    [
        (np.int64, 10**6, [numbering.DIRECT, numbering.NARROW]),
        (np.int64, 2**32 + 5, [numbering.DIRECT, numbering.NARROW, numbering.WIDE]),
        (np.int64, -(2**32) + 5, [numbering.DIRECT, numbering.NARROW, numbering.WIDE]),
        (np.int32, -1, [numbering.DIRECT, numbering.NARROW]),
    ],
)
def test_a_key_that_the_sample_missed_widens_the_table(dtype, outlier, expected, kinds):
    pool = np.arange(500, dtype=dtype)
    df, _ = random_sample(np.random.default_rng(1), rows=9000, pool=pool, batches=(0,))
    df.iloc[5003, 1] = outlier
    assert_matches_oracle(df.renumber(), df)
    assert kinds == expected


def test_stamps_start_again_before_they_wrap(monkeypatch, kinds):
    monkeypatch.setattr(numbering, "MAX_STAMP", 9000)
    rng = np.random.default_rng(2)
    df = pd.DataFrame(
        {"src": rng.integers(4000, size=20_000), "dst": rng.integers(4000, size=20_000)}
    )
    df = df.assign(hop=0, batch_id=df.index // 2000)
    assert_matches_oracle(df.renumber(threads=1), df)
    assert len(kinds) > 2


@pytest.mark.parametrize("batch_rows", [1, 700, 9000, 30_000])
def test_every_id_distinct_overflows_the_likely_map(batch_rows):
    rows = np.arange(30_000)
    df = pd.DataFrame(
        {"src": rows * 7919, "dst": -1 - rows, "hop": 1, "batch_id": rows // batch_rows}
    )
    result = df.renumber(threads=3)
    assert len(result.vertices) == 2 * len(df)
    assert_matches_oracle(result, df)


@pytest.mark.parametrize(("majors", "seeds", "tables"), [(9000, 0, 2), (9, 90_000, 2), (900, 0, 1)])
def test_a_hash_table_grows_only_if_it_would_be_crowded(majors, seeds, tables, kinds):
    ids = np.random.default_rng(7).integers(2**62, size=120_000)
    df = pd.DataFrame({"src": np.resize(ids[:majors], 9000), "dst": ids[-9000:]})
    df, seeds = df.assign(hop=0, batch_id=0), {0: ids[:seeds].tolist()}
    assert_matches_oracle(df.renumber(seeds=seeds, check=False), df, seeds)
    assert kinds == [numbering.WIDE] * tables


@pytest.mark.parametrize("layout", ["grouped", "shuffled", "by_hop"])
@pytest.mark.parametrize("order", ORDERS)
def test_every_thread_count_gives_the_same_bits(order, layout):
    rng = np.random.default_rng(3)
    df, seeds = random_sample(rng, rows=15_000, pool=rng.integers(2**40, size=4000))
    df["batch_id"] = np.minimum(rng.geometric(0.3, len(df)), 40) * 10**12  # huge and tiny batches
    df = arrange(df, layout, rng)
    one = df.renumber(seeds=seeds, check=False, order=order, threads=1)
    assert_matches_oracle(one, df, seeds, order=order)
    for count in (2, 3, 16):
        many = df.renumber(seeds=seeds, check=False, order=order, threads=count)
        pd.testing.assert_frame_equal(many.edges, one.edges)
        pd.testing.assert_frame_equal(many.renumber_map, one.renumber_map)


class PlainSteps(CpuEngine):
    """The CPU engine's numbering, between the array-library steps that it overrides."""


for step in ("extent", "group_rows", "scatter", "gather", "rank_segments", "relabel", "pack"):
    setattr(PlainSteps, step, getattr(Engine, step))
PlainSteps.split_types, PlainSteps.first_mistyped = Engine.split_types, Engine.first_mistyped


@pytest.mark.parametrize("order", ORDERS)
def test_kernels_equal_the_steps_that_they_override(order, monkeypatch):
    rng = np.random.default_rng(4)
    df, _ = random_sample(rng, rows=20_000, pool=np.arange(-900, 900), layout="shuffled")
    df["edge_type"] = rng.integers(0, 4, len(df))
    fast = df.renumber(schema=SCHEMA, order=order, threads=3)
    monkeypatch.setattr("cugraph_renumber.engines.CpuEngine", PlainSteps)
    plain = df.renumber(schema=SCHEMA, order=order)
    pd.testing.assert_frame_equal(fast.edges, plain.edges)
    pd.testing.assert_frame_equal(fast.renumber_map, plain.renumber_map)


@pytest.mark.parametrize("shape", ["uniform", "few", "clustered", "powers", "descending"])
def test_rank_segments_is_a_stable_sort(shape):
    rng, size = np.random.default_rng(5), 40_000
    keys = {
        "uniform": rng.integers(-(2**63), 2**63, size),
        "few": rng.integers(3, size=size),
        "clustered": rng.integers(5000, size=size) + rng.choice([-(2**62), 0, 2**62], size),
        "powers": 2 ** rng.integers(63, size=size) + rng.integers(3, size=size),
        "descending": np.arange(size, 0, -1, dtype=np.int32),
    }[shape]
    offsets = np.array([0, 0, 1, 13, 26, 300, 300, 9000, size])
    segment = np.repeat(np.arange(8), np.diff(offsets))
    place = CpuEngine(3).rank_segments(keys, offsets)
    assert np.array_equal(place, np.lexsort((keys, segment)).argsort())


def test_the_result_keeps_no_worst_case_buffer():
    keys, rows = np.arange(400_000) % 100, np.arange(0, 400_001, 10_000)
    arguments = keys, keys, keys[:0], Spans(1, rows, np.zeros(41, np.int64))
    CpuEngine(2).number(*arguments)
    tracemalloc.start()
    result = CpuEngine(2).number(*arguments)
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(result.vertices) == 4000
    assert kept < 8.5 * len(keys)  # the two int32 columns, and little else


def test_the_map_limit_is_enforced(monkeypatch):
    monkeypatch.setattr("cugraph_renumber.core.limits.MAX_MAP", 10_000)
    rows = np.arange(9000)
    with pytest.raises(cr.RenumberError, match="renumber map"):
        cr.renumber_arrays(rows, -rows, batch_id=rows // 100)


@pytest.mark.parametrize("major", ["src", "dst"])
@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64"])
@pytest.mark.parametrize(("size", "offsets"), [(700, False), (700, True), (10**7, True)])
def test_the_typed_shortcut_equals_the_separate_steps(size, offsets, dtype, major, monkeypatch):
    rng = np.random.default_rng(6)
    df, _ = random_sample(rng, rows=20_000, pool=rng.integers(size, size=900), hops=2)
    df = with_runs(df.assign(batch_id=np.minimum(rng.geometric(0.5, len(df)), 9)), rng)
    df = arrange(df.assign(edge_type=rng.integers(0, 4, len(df))), "grouped", rng)
    seeds = pd.DataFrame({"batch_id": [2, 1, 77, 1], "vertex_type": [1, 0, 2, 1], "vertex": 5})
    schema = SCHEMA
    if offsets:
        starts = np.arange(4) * size + 3
        schema = cr.Schema(SCHEMA.node_types, SCHEMA.edge_types, type_offsets=starts)
        df["src"] += starts[[0, 1, 0, 0]][df["edge_type"]]
        df["dst"] += starts[[1, 0, 0, 2]][df["edge_type"]]
        seeds["vertex"] += starts[seeds["vertex_type"]]
    df = df.astype({"src": dtype, "dst": dtype})
    options = {"seeds": seeds, "schema": schema, "major": major, "threads": 3, "check": False}
    with monkeypatch.context() as patch:
        patch.delattr(CpuEngine, "split_types")
        patch.delattr(Engine, "split_types")
        short = df.renumber(**options)
    monkeypatch.setattr(CpuEngine, "numbers_by_type", False)
    long = df.renumber(**options)
    pd.testing.assert_frame_equal(short.edges, long.edges)
    pd.testing.assert_frame_equal(short.renumber_map, long.renumber_map)
    assert np.array_equal(short[0].seed_index["item"], long[0].seed_index["item"])


@pytest.mark.parametrize("vertex", [-1, 0, 99, 200, 2**40, 2**62])
def test_the_typed_shortcut_lets_no_mistyped_vertex_through(vertex):
    schema = cr.Schema(["a", "b"], ["a:to:b"], type_offsets=[0, 100, 200])
    rows = np.arange(9000)
    df = pd.DataFrame({"src": rows % 100, "dst": rows % 97 + 100, "batch_id": rows // 3000})
    df.loc[7001, "dst"] = vertex
    with pytest.raises(cr.RenumberError, match=f"vertex {vertex} at row 7001"):
        df.renumber(schema=schema, threads=2)
