"""Typed renumbering, with each kind of vertex ID and each spelling of a type."""

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests import oracle
from tests.samples import ORDERS, SCHEMA, map_rows, random_typed_sample

TYPES = SCHEMA.node_types, SCHEMA.edge_types
OFFSETS = cr.Schema(*TYPES, type_offsets=[0, 25, 50, 50])
RANGES = cr.Schema(
    *TYPES, node_ranges={"user": [(5, 15), (35, 50)], "item": [(0, 5), (15, 35)], "unused": []}
)


def global_id(schema, name, vertex):
    if schema.node_ranges is None:
        return vertex
    ranges = schema.node_ranges[schema.node_types.index(name)]
    return [v for start, stop in ranges for v in range(start, stop)][vertex]


@pytest.mark.parametrize("schema", [SCHEMA, OFFSETS, RANGES], ids=["own", "offsets", "ranges"])
@pytest.mark.parametrize("major", ["src", "dst"])
@pytest.mark.parametrize("order", ORDERS)
def test_every_kind_of_id_follows_the_rule(schema, major, order, engine):
    df, seeds = random_typed_sample(np.random.default_rng(4), layout="shuffled")

    def key(name, vertex):
        return global_id(schema, name, vertex), schema.node_types.index(name)

    triples = [schema.edge_types[kind] for kind in df["edge_type"]]
    src, dst = (
        [key(triple[end], vertex) for triple, vertex in zip(triples, df[role], strict=True)]
        for role, end in (("src", 0), ("dst", 2))
    )
    keyed = {b: [key(n, v) for n in by_type for v in by_type[n]] for b, by_type in seeds.items()}
    options = {"major": major, "order": order}
    *ends, table, _ = oracle.renumber(
        src, dst, df["hop"], df["batch_id"], keyed, type_of=lambda v: v[1], **options
    )
    df = df.assign(src=[v for v, _ in src], dst=[v for v, _ in dst])
    seeds = {
        b: {name: [key(name, v)[0] for v in ids] for name, ids in by_type.items()}
        for b, by_type in seeds.items()
    }
    result = df.renumber(schema=schema, seeds=seeds, engine=engine, check=False, **options)
    assert [result.src.tolist(), result.dst.tolist()] == ends
    assert map_rows(result, "batch_id", "vertex_type", "local_id", "vertex", "hop") == [
        (b, schema.node_types[kind], local, vertex, hop) for b, local, (vertex, kind), hop in table
    ]
    assert result.restore().equals(df)


def test_global_seeds_need_no_types(engine):
    row = pd.DataFrame({"src": [40], "dst": [20], "edge_type": ["likes"]})
    batch = row.renumber(schema=RANGES, seeds=[3, 6, 40], engine=engine)[0]
    vertices = {name: ids.tolist() for name, ids in batch.vertices.items()}
    assert vertices == {"user": [6, 40], "item": [3, 20], "unused": []}


@pytest.mark.parametrize("schema", [OFFSETS, RANGES], ids=["offsets", "ranges"])
@pytest.mark.parametrize(
    ("src", "dst", "seeds", "message"),
    [
        (30, 30, None, "'src' has vertex 30 at row 1.*type 'item'.*user:likes:item"),
        (10, 10, None, "'dst' has vertex 10 at row 1.*type 'user'.*user:likes:item"),
        (10, 50, None, "vertex 50 at row 1.*no type"),
        (-1, 30, None, "vertex -1 at row 1.*no type"),
        (10, 30, {"item": [10]}, "seeds have vertex 10.*type 'user'.*vertex type 'item'"),
    ],
)
def test_a_vertex_cannot_contradict_its_type(schema, src, dst, seeds, message, engine):
    rows = pd.DataFrame({"src": [10, src], "dst": [30, dst], "edge_type": 0})
    with pytest.raises(cr.RenumberError, match=message):
        rows.renumber(schema=schema, seeds=seeds, engine=engine)


IDS = [2, 0, 1, 0]
TRIPLES = [SCHEMA.edge_types[kind] for kind in IDS]
NAMES = [":".join(triple) for triple in TRIPLES]
SPELLINGS = {
    "ids": IDS,
    "small ids": np.array(IDS, np.uint8),
    "categories of ids": pd.Categorical(IDS, [2, 1, 0]),
    "names": NAMES,
    "relations": [triple[1] for triple in TRIPLES],
    "categories in another order": pd.Categorical(NAMES, ["unknown", *sorted(set(NAMES))]),
    "tuples": TRIPLES,
    "categories of tuples": pd.Series(TRIPLES).astype("category"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_edge_types(spelling):
    rows = pd.DataFrame({"src": [1, 1, 5, 2], "dst": [2, 5, 3, 1]})
    rows["edge_type"] = SPELLINGS[spelling]
    result = rows.renumber(schema=SCHEMA)
    assert (result.src.tolist(), result.dst.tolist()) == ([0, 0, 0, 1], [1, 0, 2, 1])
    assert [ids.tolist() for ids in result[0].src.values()] == [[0, 1], [0], [0], []]
    assert result.edges["edge_type"].equals(rows["edge_type"])


@pytest.mark.parametrize(
    ("column", "message"),
    [([0, 4], "4 at row 1"), ([0, -1], "-1 at row 1"), (["likes", "buys"], "row 1.*'buys'")],
)
def test_unknown_edge_types(column, message):
    with pytest.raises(cr.RenumberError, match=message):
        pd.DataFrame({"src": 0, "dst": 1, "edge_type": column}).renumber(schema=SCHEMA)
