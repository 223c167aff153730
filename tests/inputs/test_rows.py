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
    result, expected = own.renumber(seeds=seeds, hops=hops, engine=engine), df.renumber(seeds=seeds)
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


def with_end_types(df, relation):
    triples = np.array(SCHEMA.edge_types)[df["edge_type"]]
    own = df.drop(columns="edge_type").assign(src_type=triples[:, 0], dst_type=triples[:, 2])
    return own if relation is None else own.assign(**{relation: triples[:, 1]})


@pytest.mark.parametrize("relation", [None, "edge_type", "relation"])
def test_endpoint_types_in_columns_of_their_own(relation, engine):
    df, seeds = random_typed_sample(np.random.default_rng(1), layout="shuffled")
    own = with_end_types(df, relation)
    result = own.renumber(seeds=seeds, schema=SCHEMA, engine=engine)
    expected = df.renumber(seeds=seeds, schema=SCHEMA)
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


def test_endpoint_types_that_contradict_sufficient_edge_types_are_doubtful():
    df = ROWS.rename(columns={"u": "src_type", "v": "dst_type"}).assign(edge_type=0)
    with pytest.warns(cr.RenumberWarning, match="Row 1 goes from 'b' to 'a'") as said:
        result = df.renumber(schema=SHARED)
    quiet = df.renumber(schema=SHARED, columns=said[0].message.options[0].value)
    assert result.renumber_map.equals(quiet.renumber_map)
