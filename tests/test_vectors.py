"""Inputs and answers from the tests and docs of cuGraph, DGL and pyg-lib."""

import json

import pandas as pd
import pytest

RULES = {"stable": "seeds_given+first_seen", "sorted": "all_ascending"}


def answers(vector, order, engine):
    """Return what we give for each thing that a vector may expect."""
    seeds = vector.get("seeds")
    if "seed_batch_id" in vector:
        seeds = pd.DataFrame({"batch_id": vector["seed_batch_id"], "vertex": seeds})
    hops = len(vector.get("expected_edges_per_hop", [])) or None
    result = pd.DataFrame(vector["rows"]).renumber(
        seeds=seeds, num_hops=hops, major=vector["major"], order=order, engine=engine
    )
    return {
        "expected_map": result.renumber_map["vertex"],
        "expected_map_offsets": result.vertex_offsets,
        "expected_src": result.edges["src"],
        "expected_dst": result.edges["dst"],
        "expected_seed_index": result[0].seed_index,
        "expected_nodes_per_hop": result[0].nodes_per_hop,
        "expected_edges_per_hop": result[0].edges_per_hop,
    }


@pytest.fixture
def vectors(shared):
    return json.loads((shared / "cases" / "vectors.json").read_text())


def test_every_vector_holds_under_one_of_our_orders(vectors):
    assert vectors
    assert all(set(vector["holds_under"]) & set(RULES.values()) for vector in vectors)


@pytest.mark.parametrize("order", RULES)
def test_vectors(vectors, order, engine):
    for vector in vectors:
        ours = answers(vector, order, engine)
        expected = {key: value for key, value in vector.items() if key.startswith("expected_")}
        same = {key: ours[key].tolist() for key in expected} == expected
        assert same == (RULES[order] in vector["holds_under"]), vector["name"]
