"""A schema's IDs are the ones given, whatever order they are given in."""

import pickle
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr

NODES = {"user": 0, "item": 1, "shop": 2}
EDGES = {("user", "likes", "item"): 0, "user:likes:shop": 1, ("shop", "sells", "item"): 2}
RANGES = {"user": [(0, 2), (10, 13)], "item": [(2, 5), (13, 13)], "shop": [(5, 8)]}
SHOP = cr.Schema(NODES, EDGES, node_ranges=RANGES)


def orders(mapping):
    return [dict(items) for items in permutations(mapping.items())]


def test_insertion_order_never_matters():
    for nodes in orders(NODES):
        for edges in orders(EDGES):
            for ranges in orders(RANGES):
                schema = cr.Schema(nodes, edges, node_ranges=ranges)
                assert (schema, hash(schema), repr(schema)) == (SHOP, hash(SHOP), repr(SHOP))
                assert schema.to_json() == SHOP.to_json()
                assert pickle.dumps(schema) == pickle.dumps(SHOP)


def test_lists_give_ids_by_position():
    listed = cr.Schema(list(NODES), ["user:likes:item", "user:likes:shop", "shop:sells:item"])
    assert listed == cr.Schema(NODES, EDGES)
    assert listed.node_types == ("user", "item", "shop")
    assert listed.edge_types[1] == ("user", "likes", "shop")
    assert listed != cr.Schema(list(NODES)[::-1], EDGES)
    assert listed != SHOP
    assert pickle.dumps(listed) == pickle.dumps(cr.Schema(NODES, EDGES))


@pytest.mark.parametrize("schema", [SHOP, cr.Schema(["a:b"], [("a:b", "\N{SNOWMAN}", "a:b")])])
def test_json_and_pickle_round_trip(schema):
    assert cr.Schema.from_json(schema.to_json()) == schema
    assert pickle.loads(pickle.dumps(schema)) == schema


@pytest.mark.parametrize("types", orders({"u:buys:i": 1, "u:likes:i": 0}))
def test_edge_type_0_is_the_type_with_id_0(types, engine):
    """dmlc/dgl#5872 took it for whichever type came first in the dict."""
    row = pd.DataFrame({"src": [3], "dst": [4], "edge_type": [0]})
    batch = row.renumber(schema=cr.Schema(["u", "i"], types), engine=engine)[0]
    assert {triple[1]: len(src) for triple, src in batch.src.items()} == {"likes": 1, "buys": 0}


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_resolve(container):
    types, ids = SHOP.resolve(container([12, 0, 4, 5, 10]))
    assert (types.tolist(), ids.tolist()) == ([0, 0, 1, 2, 0], [4, 0, 2, 0, 2])


@pytest.mark.parametrize("vertex", [-1, 8, 13, 2**64 - 1])
def test_resolve_refuses_an_id_that_no_type_owns(vertex):
    with pytest.raises(cr.RenumberError, match=f"Vertex {vertex} is outside"):
        SHOP.resolve([vertex])


def test_edge_types_by_name():
    names = ["sells", "user:likes:shop", ("user", "likes", "item")]
    assert [SHOP.edge_type_id(name) for name in names] == [2, 1, 0]
    for name, message in [("likes", "ambiguous"), ("buys", "Unknown"), (0, "Unknown")]:
        with pytest.raises(cr.RenumberError, match=message):
            SHOP.edge_type_id(name)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"node_types": {**NODES, "shop": 1}}, r"duplicate IDs: \[1\], missing IDs: \[2\]"),
        ({"node_types": {**NODES, "shop": 3}}, r"missing IDs: \[2\]"),
        ({"node_types": {**NODES, "item": True}}, "must be integers"),
        ({"node_types": set(NODES)}, "must be a list"),
        ({"node_types": ["user", "item"]}, "unknown endpoint type 'shop'"),
        ({"edge_types": {**EDGES, "user:likes:item": 3}}, "duplicate type"),
        ({"edge_types": ["likes"]}, "is not .src type"),
        ({"node_types": []}, "is empty"),
        ({"type_offsets": [0, 5, 9]}, "needs 4 entries"),
        ({"type_offsets": [0, 5, 3, 9]}, "start <= stop"),
        ({"type_offsets": {0, 3, 5, 9}}, "must be a list"),
        ({"type_offsets": 4}, "must be a list"),
        ({"type_offsets": [0, 1, 2, 3], "node_ranges": RANGES}, "not both"),
        ({"node_ranges": {**RANGES, "shop": [(4, 8)]}}, "overlap"),
        ({"node_ranges": {"user": []}}, "exactly the vertex types"),
    ],
)
def test_bad_schemas(changes, message):
    with pytest.raises(cr.RenumberError, match=message):
        cr.Schema(**{"node_types": NODES, "edge_types": EDGES, **changes})


@pytest.mark.parametrize(
    "text",
    ["", "[]", "{}", '{"node_types": {"a": 1, "a": 0}, "edge_types": ["a:r:a"]}', "[" * 10**5],
    ids=["empty", "list", "no fields", "repeated key", "deep"],
)
def test_bad_json(text):
    with pytest.raises(cr.RenumberError, match="not the JSON of a schema"):
        cr.Schema.from_json(text)
