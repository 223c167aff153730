"""Samples described as they are: other hops, batch keys of several columns, endpoint types."""

import re

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.inputs.holders import refused
from tests.samples import LAYOUTS, SCHEMA, random_sample, random_typed_sample

KEY = {"batch_id": ["epoch", "batch_id"]}


@pytest.mark.parametrize("hops", [[1, 2, 3], [2, 1, 0], range(3, 0, -1), np.array([-1, 0, 1])])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_hops_that_count_otherwise(hops, layout, engine):
    df, seeds = random_sample(np.random.default_rng(0), layout=layout)
    own = df.assign(hop=np.asarray(hops)[df["hop"]].astype("uint8" if min(hops) >= 0 else "int8"))
    result, expected = (
        own.renumber(seeds=seeds, hops=hops, engine=engine, check=False),
        df.renumber(seeds=seeds, check=False),
    )
    assert result.renumber_map.equals(expected.renumber_map)
    assert result.edges.equals(expected.edges.assign(hop=own["hop"]))
    assert result.restore().equals(own)


def test_hops_keep_an_empty_last_hop():
    df = pd.DataFrame({"src": [1], "dst": [2], "hop": [2]})
    assert df.renumber(hops=[2, 1])[0].edges_per_hop.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hops": [2, 3]}, "has 1 at row 0, which is not among hops=[2, 3]"),
        ({"hops": [1, 3]}, "in steps of 1 or -1"),
        ({"hops": [1, 2, 1]}, "in steps of 1 or -1"),
        ({"hops": 2}, "hops=2 is not valid"),
        ({"hops": "12"}, "hops='12' is not valid"),
        ({"hops": {1, 2}}, "is not valid"),
        ({"hops": range(10**9)}, "more than the limit"),
        ({"hops": [1, 2], "num_hops": 1}, "num_hops=1 is too few for hops=[1, 2]"),
        ({"hops": [1, 2], "columns": {"hop": None}}, "needs a hop column"),
        ({"num_hops": 2}, "If they count from 1, pass hops=[1, 2]"),
    ],
)
def test_bad_hops(options, message):
    with refused(re.escape(message)):
        pd.DataFrame({"src": [1, 2], "dst": [2, 3], "hop": [1, 2]}).renumber(**options)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("text", [False, True])
def test_a_batch_key_of_several_columns(layout, text, engine):
    df, seeds = random_sample(np.random.default_rng(2), batches=range(6), rows=90, layout=layout)
    keys = [(epoch, str(step) if text else step) for epoch in (-1, 2, 10) for step in (3, 5)]
    own = df.assign(
        **dict(
            zip(
                KEY["batch_id"],
                zip(*map(keys.__getitem__, df["batch_id"]), strict=True),
                strict=True,
            )
        )
    )
    listed = [(*keys[batch], vertex) for batch, ids in seeds.items() for vertex in ids]
    expected = df.renumber(seeds={batch: ids for batch, ids in seeds.items() if ids}, check=False)
    for given in (
        {keys[batch]: ids for batch, ids in seeds.items() if ids},
        pd.DataFrame(listed, columns=["epoch", "batch_id", "vertex"]),
    ):
        result = own.renumber(seeds=given, columns=KEY, engine=engine, check=False)
        assert result.batch_ids.tolist() == [keys[batch] for batch in expected.batch_ids]
        assert result.edges[["src", "dst"]].equals(expected.edges[["src", "dst"]])
        assert np.array_equal(result.batch(keys[0]).vertices, expected.batch(0).vertices)
        assert result.restore().equals(own)


def test_described_as_it_is_on_cudf(cudf):
    rows = {"src": [1, 1, 2], "dst": [2, 3, 4], "hop": [1, 1, 2], "epoch": [10, 2, 10]}
    df = cudf.DataFrame(rows | {"batch_id": ["a"] * 3, "src_type": ["user"] * 3})
    df["dst_type"] = cudf.Series(["user", "item", "user"])
    result = df.renumber(hops=[1, 2], columns=KEY, schema=SCHEMA)
    assert result.batch_ids.tolist() == [(2, "a"), (10, "a")]
    assert result.src.get().tolist() == [0, 0, 1]
    assert result[0].vertices["item"].get().tolist() == [3]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["epoch", "step"], "'step' matches no column"),
        (["epoch", "epoch"], "cannot play two roles"),
        (["epoch", "src"], "There is no src column"),
        ([], "must give one name"),
        (["epoch", "batch_id"], "Column 'batch_id' has a null at row 0"),
    ],
)
def test_bad_batch_keys(names, message):
    with refused(message):
        df = pd.DataFrame({"src": [1], "dst": 2, "epoch": 0, "batch_id": None})
        df.renumber(columns={"batch_id": names})


def with_end_types(df, relation):
    triples = np.array(SCHEMA.edge_types)[df["edge_type"]]
    own = df.drop(columns="edge_type").assign(src_type=triples[:, 0], dst_type=triples[:, 2])
    return own if relation is None else own.assign(**{relation: triples[:, 1]})


@pytest.mark.parametrize("relation", [None, "edge_type", "relation"])
def test_endpoint_types_in_columns_of_their_own(relation, engine):
    df, seeds = random_typed_sample(np.random.default_rng(1), layout="shuffled")
    own = with_end_types(df, relation)
    result = own.renumber(seeds=seeds, schema=SCHEMA, engine=engine, check=False)
    expected = df.renumber(seeds=seeds, schema=SCHEMA, check=False)
    assert result.renumber_map.equals(expected.renumber_map)
    assert result.edges[["src", "dst"]].equals(expected.edges[["src", "dst"]])
    assert result.restore().equals(own)


SHARED = cr.Schema(["a", "b"], ["a:to:b", "b:to:a", "a:by:b"])
ROWS = pd.DataFrame({"src": [0, 0, 1], "dst": [0, 1, 0], "u": list("aba"), "v": list("bab")})
ENDS = {"src_type": "u", "dst_type": "v"}


def test_endpoint_types_tell_relations_of_one_name_apart():
    (batch,) = ROWS.assign(etype=["to", "to", "by"]).renumber(schema=SHARED, columns=ENDS)
    assert {kind: ids.tolist() for kind, ids in batch.src.items()} == {
        ("a", "to", "b"): [0],
        ("b", "to", "a"): [0],
        ("a", "by", "b"): [1],
    }


@pytest.mark.parametrize(
    ("changed", "columns", "message"),
    [
        ({}, ENDS, "Row 0 goes from 'a' to 'b', as several edge types do"),
        ({"etype": "to", "v": list("bbb")}, ENDS, "Row 1 goes from 'b' to 'b', but no edge type"),
        ({"etype": "to", "v": list("bac")}, ENDS, "Column 'v', row 2: Unknown vertex type 'c'"),
        ({}, {"src_type": "u"}, "Name the other with columns={'dst_type': name}"),
    ],
)
def test_bad_endpoint_types(changed, columns, message):
    with refused(re.escape(message)):
        ROWS.assign(**changed).renumber(schema=SHARED, columns=columns)


def test_endpoint_types_that_contradict_the_edge_types_are_refused():
    df = ROWS.rename(columns={"u": "src_type", "v": "dst_type"}).assign(edge_type=0)
    with refused("Row 1 goes from 'b' to 'a'") as said:
        df.renumber(schema=SHARED)
    settled = df.renumber(schema=SHARED, columns=said.value.options[0].value)
    without = df.drop(columns=["src_type", "dst_type"]).renumber(schema=SHARED)
    assert settled.renumber_map.equals(without.renumber_map)


@pytest.mark.parametrize(("role", "column"), [("src_type", "u"), ("dst_type", "v")])
def test_one_end_type_can_contradict_the_edge_type(role, column):
    df = ROWS.rename(columns={column: role}).assign(edge_type=0)
    with refused(f"Column '{role}' has the type .* at row 1, which contradicts"):
        df.renumber(schema=SHARED)
    assert len(df.renumber(schema=SHARED, columns={role: None})) == 1
    assert len(df.assign(**{role: "web"}).renumber(schema=SHARED)) == 1
