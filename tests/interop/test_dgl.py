"""Blocks from DGL's sampler, turned back into rows of original IDs, must come out the same."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.interop import graphs

FANOUTS = [2, 2, 3]


@pytest.fixture(params=["untyped", "typed"])
def graph(request, dgl, torch):
    if request.param == "untyped":
        return dgl.graph(tuple(torch.from_numpy(graphs.random_edges(60, 60, 150))), num_nodes=60)
    edges = {t: tuple(torch.from_numpy(ends)) for t, ends in graphs.typed_edges().items()}
    return dgl.heterograph(edges, graphs.SIZES)


def sample(dgl, torch, graph, seeds, **options):
    ids = torch.tensor(seeds)
    sampler = dgl.dataloading.NeighborSampler(FANOUTS, **options)
    return sampler.sample(graph, ids if graph.is_homogeneous else {"user": ids})[2]


def rows_of(dgl, blocks, by_type):
    parts = []
    for triple in blocks[0].canonical_etypes:
        for hop, block in enumerate(reversed(blocks)):
            src, dst = block.edges(etype=triple)
            columns = {
                "src": block.srcnodes[triple[0]].data[dgl.NID][src].numpy(),
                "dst": block.dstnodes[triple[2]].data[dgl.NID][dst].numpy(),
                "edge_id": block.edges[triple].data[dgl.EID].numpy(),
            }
            parts.append(pd.DataFrame(columns).assign(hop=hop, edge_type=":".join(triple)))
    return graphs.join(parts, by_type)


def renumbered(dgl, graph, blocks, seeds, major="dst", by_type=False, check=True):
    df = rows_of(dgl, blocks, by_type)
    df, options = graphs.swapped(df) if major == "src" else df, {"major": major, "num_hops": 3}
    options["check"] = check
    if graph.is_homogeneous:
        return df.drop(columns="edge_type").renumber(seeds=seeds, **options)[0]
    step = -1 if major == "src" else 1
    df["edge_type"] = [":".join(name.split(":")[::step]) for name in df["edge_type"]]
    schema = cr.Schema(list(graphs.SIZES), [triple[::step] for triple in graphs.TRIPLES])
    return df.renumber(seeds={"user": seeds}, schema=schema, **options)[0]


def tensors(block):
    found = {}
    for side, nodes in (("src", block.srcnodes), ("dst", block.dstnodes)):
        for name in getattr(block, f"{side}types"):
            found |= {(side, name, key): value for key, value in nodes[name].data.items()}
    for triple in block.canonical_etypes:
        found[triple, "src"], found[triple, "dst"] = block.edges(etype=triple)
        found |= {(triple, key): value for key, value in block.edges[triple].data.items()}
    return found


def assert_same(ours, theirs):
    assert ours.is_block and repr(ours) == repr(theirs) and ours.idtype == theirs.idtype
    assert (ours.srctypes, ours.dsttypes) == (theirs.srctypes, theirs.dsttypes)
    assert ours.canonical_etypes == theirs.canonical_etypes
    found, wanted = tensors(ours), tensors(theirs)
    assert found.keys() == wanted.keys()
    for key in wanted:
        assert found[key].dtype == wanted[key].dtype and found[key].equal(wanted[key]), key


def assert_apart(clone, block):
    assert_same(clone, block)
    old = tensors(block)
    for key, tensor in tensors(clone).items():
        assert not np.shares_memory(tensor.detach().numpy(), old[key].detach().numpy()), key


def make_model(dgl, torch, graph):
    """Return GraphSAGE with its features, and one layer for each edge type if there are several."""
    x = {name: torch.randn(graph.num_nodes(name), 8) for name in graph.ntypes}
    convs = [{t: dgl.nn.SAGEConv(8, 8, "mean") for t in graph.canonical_etypes} for _ in FANOUTS]

    def model(blocks):
        h = {name: x[name][blocks[0].srcnodes[name].data[dgl.NID]] for name in x}
        for layer, block in zip(convs, blocks, strict=True):
            if graph.is_homogeneous:
                h = {"_N": layer["_N", "_E", "_N"](block, h["_N"]).tanh()}
            else:
                h = {k: v.tanh() for k, v in dgl.nn.HeteroGraphConv(layer)(block, h).items()}
        return h["_N" if graph.is_homogeneous else "user"]

    return model


@pytest.mark.parametrize("by_type", [False, True])
@pytest.mark.parametrize("major", ["src", "dst"])
@pytest.mark.parametrize("replace", [False, True])
def test_neighbor_sampler(dgl, torch, graph, replace, major, by_type):
    model, isolated = make_model(dgl, torch, graph), 59 if graph.is_homogeneous else 39
    for seeds in ([isolated], [9, isolated, 2, 30, 4], [17, 5]):
        theirs = sample(dgl, torch, graph, seeds, replace=replace)
        batch = renumbered(dgl, graph, theirs, seeds, major, by_type)
        ours = batch.to_dgl(layers="per_hop")
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
        assert model(ours).equal(model(theirs))
    with pytest.raises(cr.RenumberError, match="layers='per_hop'"):
        batch.to_dgl(layers="cumulative")
    unchecked = renumbered(dgl, graph, theirs, seeds, major, by_type, check=False)
    assert not torch.allclose(model(unchecked.to_dgl(layers="cumulative")), model(theirs))


@pytest.mark.parametrize(
    "carry",
    [
        lambda block: block,
        lambda block: block.to("cpu"),
        lambda block: block.int().long(),
        lambda block: block.clone(),
        lambda block: block.local_var(),
        lambda block: block.formats(["coo", "csc"]),
        lambda block: pickle.loads(pickle.dumps(block)),
        copy.copy,
        copy.deepcopy,
    ],
)
def test_our_blocks_survive_clone(dgl, torch, graph, carry):
    theirs, model = sample(dgl, torch, graph, [3, 8]), make_model(dgl, torch, graph)
    ours = [carry(b) for b in renumbered(dgl, graph, theirs, [3, 8]).to_dgl(layers="per_hop")]
    clones = [block.clone() for block in ours]
    for pair in zip(clones, ours, strict=True):
        assert_apart(*pair)
    torch.testing.assert_close(model(clones), model(theirs))


def test_clone_block_mends_dgls_blocks_and_leaves_dgl_alone(dgl, torch, graph):
    block = sample(dgl, torch, graph, [3, 8])[0]
    name, triple = block.dsttypes[-1], block.canonical_etypes[0]
    leaf = torch.ones(block.num_src_nodes(name), requires_grad=True)
    block.srcnodes[name].data["h"] = leaf * 2
    block.dstnodes[name].data["h"] = torch.zeros(block.num_dst_nodes(name))
    block.edges[triple].data["w"] = torch.rand(block.num_edges(triple), 2)
    clone = cr.clone_block(block)
    assert_apart(clone, block)
    assert_apart(clone.clone(), clone)
    clone.srcnodes[name].data["h"].sum().backward()
    assert (leaf.grad == 2).all()
    assert type(block).__name__ == "DGLBlock"
    with pytest.raises(dgl.DGLError, match="Invalid vertex type"):
        repr(block.clone())


def test_clone_block_keeps_features_that_are_not_fetched_yet(dgl, torch):
    graph = dgl.rand_graph(20, 60)
    graph.ndata["x"] = torch.rand(20, 2)
    block = sample(dgl, torch, graph, [1, 2], prefetch_node_feats=["x"])[0]
    assert set(cr.clone_block(block).srcdata.keys()) == {"x", dgl.NID}


def test_clone_block_takes_only_blocks(dgl):
    for other in (dgl.rand_graph(3, 3), [dgl.create_block(([0], [0]))], None):
        with pytest.raises(cr.RenumberError, match="takes one block"):
            cr.clone_block(other)


def test_columns_and_global_ids(dgl, engine):
    schema = cr.Schema(["user", "item"], ["user:likes:item"], type_offsets=[0, 10, 20])
    df = pd.DataFrame({"src": [6, 6], "dst": [13, 18], "weight": [0.5, 1.5], "note": ["a", "b"]})
    with pytest.raises(cr.RenumberError, match="Column 'note' of the edges holds no numbers"):
        df.renumber(schema=schema)[0].to_dgl(layers="cumulative")
    (block,) = (
        df.drop(columns="note").renumber(schema=schema, engine=engine)[0].to_dgl("cumulative")
    )
    assert block.canonical_etypes == [("item", "likes", "user")]
    assert block.srcnodes["item"].data[dgl.NID].tolist() == [3, 8]
    assert block.dstnodes["user"].data[dgl.NID].tolist() == [6]
    assert {key: value.tolist() for key, value in block.edata.items()} == {"weight": [0.5, 1.5]}


def test_string_ids_have_no_nid(dgl):
    with pytest.warns(cr.RenumberWarning, match="have no NID"):
        (block,) = cr.renumber_arrays(["a", "a"], ["b", "c"])[0].to_dgl(layers="per_hop")
    assert (block.num_src_nodes(), block.num_dst_nodes(), list(block.srcdata)) == (3, 1, [])


@pytest.mark.filterwarnings("ignore:.*use of fork", "ignore:This DataLoader will create")
def test_blocks_from_workers_survive_clone(dgl, torch):
    loader = torch.utils.data.DataLoader(
        cr.renumber_arrays([1, 5], [2, 6], batch_id=[0, 1]),
        batch_size=None,
        collate_fn=lambda batch: batch.to_dgl(layers="per_hop"),
        num_workers=1,
        multiprocessing_context="fork",
    )
    assert [block.clone().srcdata[dgl.NID].tolist() for (block,) in loader] == [[1, 2], [5, 6]]


@pytest.mark.parametrize("relations", [["x"], ["y", "x"]])
def test_a_schema_with_one_vertex_type(dgl, torch, relations):
    schema = cr.Schema(["a"], [("a", relation, "a") for relation in relations])
    batch = cr.renumber_arrays([1, 1], [2, 3], edge_type=[0, 0], schema=schema)[0]
    (ours,) = batch.to_dgl(layers="per_hop")
    ends = torch.tensor([[1, 2], [0, 0]])
    edges = {t: tuple(ends[:, : 0 if kind else 2]) for kind, t in enumerate(schema.edge_types)}
    theirs = dgl.create_block(edges, {"a": 3}, {"a": 1})
    theirs.srcdata[dgl.NID], theirs.dstdata[dgl.NID] = torch.tensor([1, 2, 3]), torch.tensor([1])
    assert_same(ours, theirs)


def test_dgls_own_tools_take_our_blocks(dgl, torch, graph):
    theirs = sample(dgl, torch, graph, [3, 8])
    ours = renumbered(dgl, graph, theirs, [3, 8]).to_dgl(layers="per_hop")
    found, wanted = (dgl.block_to_graph(blocks[0]) for blocks in (ours, theirs))
    assert repr(found) == repr(wanted)
    for triple in graph.canonical_etypes:
        assert ours[0].in_degrees(etype=triple).equal(theirs[0].in_degrees(etype=triple))
        assert_apart(ours[0][triple].clone(), ours[0][triple])


def test_targets_are_left_out(dgl):
    batch = cr.renumber_arrays([1, 1, 2], [2, 3, 1], seeds=cr.LinkSeeds([[1], [2]]))[0]
    (block,) = batch.to_dgl(layers="per_hop")
    assert [ends.tolist() for ends in block.edges()] == [[2], [0]]


def test_columns_of_the_seeds_reach_the_innermost_block_or_are_refused(dgl):
    seeds = pd.DataFrame({"vertex": [5, 1], "time": [50, 10]})
    rows = pd.DataFrame({"src": [1, 2], "dst": [2, 3], "hop": [0, 1]})
    outer, inner = rows.renumber(seeds=seeds, order="sorted")[0].to_dgl(layers="cumulative")
    assert inner.dstdata["time"].tolist() == [10, 50] and "time" not in outer.dstdata
    for refused, message in (
        (seeds.iloc[[0, 1, 1]], r"cannot hold the seeds' columns \['time'\]"),
        (seeds.assign(time="noon"), "Column 'time' of the seeds holds no numbers"),
        (seeds.rename(columns={"time": dgl.NID}), "has a name that the export uses"),
    ):
        with pytest.raises(cr.RenumberError, match=message):
            rows.renumber(seeds=refused)[0].to_dgl(layers="cumulative")
