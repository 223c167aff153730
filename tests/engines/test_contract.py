"""Every engine against the oracle, through the public call."""

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests import oracle
from tests.samples import (
    INTEGER_DTYPES,
    LAYOUTS,
    ORDERS,
    SCHEMA,
    assert_matches_oracle,
    id_pool,
    map_rows,
    random_sample,
    random_typed_sample,
)


@pytest.mark.parametrize(
    ("rows", "vertices", "src"),
    [
        ([(0, 7, 1), (5, 8, 0), (5, 9, 2)], [5, 0, 8, 7, 9], [1, 0, 0]),
        ([(1, 2, 0), (1, 3, 0), (3, 4, 1)], [1, 2, 3, 4], [0, 0, 2]),
        ([(3, 4, 1), (1, 2, 0), (1, 3, 0)], [1, 2, 3, 4], [2, 0, 0]),
    ],
)
def test_examples_of_the_rule(engine, rows, vertices, src):
    result = pd.DataFrame(rows, columns=["src", "dst", "hop"]).renumber(engine=engine)
    assert result[0].vertices.tolist() == vertices
    assert result.edges["src"].tolist() == src
    assert result.engine == engine


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("order", ORDERS)
def test_equals_the_oracle(engine, order, layout):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        batches = [(0, 1, 2), (-5, 3, 10**18, 7)][seed % 2]
        df, seeds = random_sample(
            rng, rows=[0, 1, 9, 60][seed // 2], batches=batches, layout=layout
        )
        options = {"major": ["src", "dst"][seed % 3 == 0], "order": order}
        result = df.renumber(seeds=seeds, engine=engine, check=False, **options)
        assert_matches_oracle(result, df, seeds, **options)
        pd.testing.assert_frame_equal(result.restore(), df)


@pytest.mark.parametrize("order", ["stable", "sorted"])
@pytest.mark.parametrize("dtype", INTEGER_DTYPES)
def test_every_integer_dtype_over_its_range(engine, dtype, order):
    rng = np.random.default_rng(1)
    batches = np.unique(id_pool(rng, dtype, 4))
    for layout in ("grouped", "shuffled"):
        df, seeds = random_sample(rng, pool=id_pool(rng, dtype, 15), batches=batches, layout=layout)
        df["hop"] = df["hop"].astype(dtype)
        result = df.renumber(seeds=seeds, order=order, engine=engine, check=False)
        assert_matches_oracle(result, df, seeds, order=order)
        assert result.renumber_map["vertex"].dtype == dtype
        assert result.edges["src"].dtype == result.edges["dst"].dtype == np.int32
        pd.testing.assert_frame_equal(result.restore(), df)


@pytest.mark.parametrize("order", ORDERS)
def test_string_ids_and_batches(engine, order):
    rng = np.random.default_rng(2)
    pool = np.array(["b", "a", "", "é", "B", "a\0x", "a\0y", "10", "9", "<i>"], object)
    batches = np.array(["z", "train", "a"], object)
    df, seeds = random_sample(rng, pool=pool, batches=batches, layout="shuffled")
    result = df.renumber(seeds=seeds, order=order, engine=engine, check=False)
    assert_matches_oracle(result, df, seeds, order=order)
    pd.testing.assert_frame_equal(result.restore(), df)


@pytest.mark.parametrize("layout", ["grouped", "shuffled"])
def test_agrees_with_vertex_hops(engine, layout):
    df, seeds = random_sample(np.random.default_rng(3), rows=80, layout=layout)
    table = df.renumber(seeds=seeds, engine=engine, check=False).renumber_map
    expected = table.sort_values(["batch_id", "vertex"], ignore_index=True).drop(columns="local_id")
    pd.testing.assert_frame_equal(df.renumber.vertex_hops(seeds=seeds, check=False), expected)


@pytest.mark.parametrize("dtype", [None, "int16", "int32", "uint32", "int64", "uint64"])
@pytest.mark.parametrize("order", ORDERS)
def test_typed_equals_the_oracle(engine, order, dtype):
    rng = np.random.default_rng(4)
    pool = dtype and id_pool(rng, dtype, 10)
    for layout, major in (("grouped", "src"), ("shuffled", "dst")):
        df, seeds = random_typed_sample(rng, pool=pool, layout=layout)
        result = df.renumber(
            seeds=seeds, schema=SCHEMA, order=order, major=major, engine=engine, check=False
        )
        triples = [SCHEMA.edge_types[kind] for kind in df["edge_type"]]
        src, dst, table, _ = oracle.renumber(
            [(t[0], v) for t, v in zip(triples, df["src"].tolist(), strict=True)],
            [(t[2], v) for t, v in zip(triples, df["dst"].tolist(), strict=True)],
            df["hop"].tolist(),
            df["batch_id"].tolist(),
            {b: [(t, v) for t in ids for v in ids[t]] for b, ids in seeds.items()},
            major=major,
            order=order,
            type_of=lambda vertex: SCHEMA.node_types.index(vertex[0]),
        )
        assert (result.src.tolist(), result.dst.tolist()) == (src, dst)
        rows = map_rows(result, "batch_id", "local_id", "vertex_type", "vertex", "hop")
        assert [(b, i, (t, v), h) for b, i, t, v, h in rows] == table
        for batch in result:
            for name, counts in batch.nodes_per_hop.items():
                hops = [h for b, _, (t, _), h in table if (b, t) == (batch.batch_id, name)]
                assert counts.tolist() == [hops.count(h) for h in range(result.num_hops + 1)]
        pd.testing.assert_frame_equal(result.restore(), df)


@pytest.mark.parametrize("dtype", [None, "int64"])
@pytest.mark.parametrize("order", ORDERS)
def test_disjoint_equals_the_oracle(engine, order, dtype):
    rng = np.random.default_rng(5)
    pool = id_pool(rng, dtype, 6) if dtype else np.arange(6)
    df, _ = random_sample(rng, pool=pool, layout="shuffled")
    seeds = {b: pool[[1, 1, 4]].tolist() for b in range(3)}
    df["tree"] = rng.integers(0, 3, len(df))
    result = df.renumber(seeds=seeds, disjoint="tree", order=order, engine=engine, check=False)
    src, dst, table, _ = oracle.renumber(
        *(list(zip(df[end].tolist(), df["tree"], strict=True)) for end in ("src", "dst")),
        df["hop"].tolist(),
        df["batch_id"].tolist(),
        {b: [(v, i) for i, v in enumerate(ids)] for b, ids in seeds.items()},
        order=order,
    )
    assert (result.src.tolist(), result.dst.tolist()) == (src, dst)
    rows = map_rows(result, "batch_id", "local_id", "vertex", "subgraph", "hop")
    assert [(b, i, (v, s), h) for b, i, v, s, h in rows] == table


@pytest.mark.parametrize(
    ("order", "vertices", "index"),
    [("given", [9, 2, 4, 7], [[0, 1], [2, 0]]), ("sorted", [2, 4, 9, 7], [[2, 0], [1, 2]])],
)
def test_link_seeds(engine, order, vertices, index):
    seeds = cr.LinkSeeds([[9, 2], [4, 9]], order=order)
    batch = cr.renumber_arrays([9], [7], seeds=seeds, engine=engine)[0]
    assert batch.vertices.tolist() == vertices
    assert batch.edge_label_index.tolist() == index
