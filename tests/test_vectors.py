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


def test_each_vector_is_met_by_exactly_the_orders_that_it_names(vectors, engine):
    met = set()
    for vector in vectors:
        expected = {key: value for key, value in vector.items() if key.startswith("expected_")}
        for order, rule in RULES.items():
            ours = answers(vector, order, engine)
            same = {key: ours[key].tolist() for key in expected} == expected
            assert same == (rule in vector["holds_under"]), (vector["name"], order)
            met |= {vector["name"]} if same else set()
    assert met and met == {vector["name"] for vector in vectors}
