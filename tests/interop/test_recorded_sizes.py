"""The sizes that real PyG and DGL reported for recorded samples."""

import json

import pandas as pd
import pytest

import cugraph_renumber as cr


def load(shared, name):
    folder = shared / "cases" / "recorded" / name
    case = json.loads((folder / "case.json").read_text())
    result = pd.read_parquet(folder / "sample.parquet").renumber(
        seeds=pd.read_parquet(folder / "seeds.parquet"),
        num_hops=len(case["fanouts"]),
        major=case["major"],
        schema=cr.Schema(case["node_types"], case["edge_types"]) if "node_types" in case else None,
    )
    assert len(result) == len(case["batches"])
    return [(result.batch(each["batch_id"]), each) for each in case["batches"]]


@pytest.mark.parametrize("name", ["citeseer", "directed", "hetero", "replace"])
def test_dgls_block_sizes(shared, name):
    for batch, recorded in load(shared, f"dgl_{name}"):
        for block, wanted in zip(batch.blocks(layers="per_hop"), recorded["blocks"], strict=True):
            found = {key: getattr(block, key) for key in wanted}
            if name == "hetero":
                found["num_edges"] = sum(block.num_edges.values())
            assert found == wanted


@pytest.mark.parametrize("name", ["cora", "directed", "hetero", "hetero_link", "replace"])
def test_pygs_counts(shared, pyg, name):
    for batch, recorded in load(shared, f"pyg_{name}"):
        data = batch.to_pyg()
        if "hetero" in name:
            nodes = data.num_sampled_nodes_dict
            edges = {":".join(t): counts for t, counts in data.num_sampled_edges_dict.items()}
        else:
            nodes, edges = data.num_sampled_nodes, data.num_sampled_edges
        assert (nodes, edges) == (recorded["num_sampled_nodes"], recorded["num_sampled_edges"])
