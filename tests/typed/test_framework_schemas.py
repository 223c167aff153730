"""Schemas of real PyG and DGL graphs have those libraries' own type IDs."""

import warnings

import pytest

import cugraph_renumber as cr

TRIPLES = [("user", "likes", "item"), ("item", "in", "shop"), ("user", "follows", "user")]


def library(name):
    with warnings.catch_warnings():  # importing these warns about their own dependencies
        warnings.simplefilter("ignore")
        return pytest.importorskip(name)


@pytest.mark.parametrize("step", [1, -1])
def test_pyg_ids_are_those_of_to_homogeneous(step):
    torch, data = library("torch"), library("torch_geometric").data.HeteroData()
    sizes = {"user": 2, "item": 3, "shop": 4}
    for name in list(sizes)[::step]:
        data[name].num_nodes = sizes[name]
    for triple in TRIPLES[::step]:
        data[triple].edge_index = torch.zeros(2, TRIPLES.index(triple) + 1, dtype=torch.long)
    schema, flat = cr.Schema.from_pyg(data), data.to_homogeneous()
    assert [sizes[name] for name in schema.node_types] == flat.node_type.bincount().tolist()
    assert [TRIPLES.index(t) + 1 for t in schema.edge_types] == flat.edge_type.bincount().tolist()
    assert cr.Schema.from_pyg(data.metadata()) == schema


def test_pyg_types_that_only_edges_name_come_last():
    assert cr.Schema.from_pyg((["user"], TRIPLES)).node_types == ("user", "item", "shop")


def test_pyg_untyped_data_is_refused():
    with pytest.raises(cr.RenumberError, match="needs no schema"):
        cr.Schema.from_pyg(library("torch_geometric").data.Data())


def test_dgl_graphs_and_their_blocks():
    dgl, torch = library("dgl"), library("torch")
    graph = dgl.heterograph({triple: ([0, 1], [1, 0]) for triple in TRIPLES})
    schema = cr.Schema.from_dgl(graph)
    assert [graph.get_ntype_id(name) for name in schema.node_types] == [0, 1, 2]
    assert [graph.get_etype_id(triple) for triple in schema.edge_types] == [0, 1, 2]
    seeds = {"shop": torch.tensor([0])}
    assert cr.Schema.from_dgl(dgl.to_block(dgl.in_subgraph(graph, seeds), seeds)) == schema
    assert cr.Schema.from_dgl(dgl.create_block(dict.fromkeys(TRIPLES, ([0], [0])))) == schema
    assert cr.Schema.from_dgl(dgl.graph(([0], [1]))) == cr.Schema(["_N"], ["_N:_E:_N"])


@pytest.mark.parametrize("read", [cr.Schema.from_pyg, cr.Schema.from_dgl])
@pytest.mark.parametrize("value", [None, "ab", [1, 2], {"a": 1}])
def test_other_objects_are_refused(read, value):
    with pytest.raises(cr.RenumberError, match="Expected"):
        read(value)
