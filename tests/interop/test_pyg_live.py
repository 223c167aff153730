"""Batches from PyG's loaders, turned back into rows of original IDs, must come out the same."""

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.interop import graphs

FANOUTS = [3, 2, 2]
SCHEMA = cr.Schema(list(graphs.SIZES), graphs.TRIPLES)


@pytest.fixture
def graph(pyg, torch):
    edge_index = torch.from_numpy(graphs.random_edges(60, 60, 150))
    features = {"x": torch.randn(60, 8), "y": torch.randint(3, (60,)), "weight": torch.rand(150)}
    return pyg.data.Data(edge_index=edge_index, **features)


@pytest.fixture
def typed(pyg, torch):
    graph = pyg.data.HeteroData()
    for name, size in graphs.SIZES.items():
        graph[name].x = torch.randn(size, 8)
    graph["user"].y = torch.randint(3, (graphs.SIZES["user"],))
    for triple, edges in graphs.typed_edges().items():
        graph[triple].edge_index = torch.from_numpy(edges)
        graph[triple].weight = torch.rand(edges.shape[1])
    return graph


def rows_of(edges, sources, destinations):
    src, dst = edges.edge_index
    hop = np.repeat(np.arange(len(FANOUTS)), edges.num_sampled_edges)
    columns = {"src": sources.n_id[src], "dst": destinations.n_id[dst], "hop": hop}
    columns |= {"edge_id": edges.e_id, "weight": edges.weight}
    return pd.DataFrame({name: np.asarray(column) for name, column in columns.items()})


def seed_of_rows(edges, pairs=None):
    """Return the position of each row's seed; for pairs, PyG has folded it and it is traced."""
    if pairs is None:
        return edges.batch[edges.edge_index[1]].numpy()
    seed = list(range(2 * pairs)) + [None] * (edges.num_nodes - 2 * pairs)
    for src, dst in edges.edge_index.T.tolist():
        seed[src] = seed[dst]
    return [seed[dst] for dst in edges.edge_index[1].tolist()]


def typed_rows(data, by_type):
    parts = [
        rows_of(data[t], data[t[0]], data[t[2]]).assign(edge_type=":".join(t))
        for t in data.edge_types
    ]
    return graphs.join(parts, by_type)


def assert_same(ours, theirs):
    """Everything of PyG's is there but `input_id`, the seeds' positions in the loader's input."""
    for key, wanted in theirs.items():
        if key != "input_id":
            assert type(ours[key]) is type(wanted), key
            if hasattr(wanted, "dtype"):
                assert ours[key].dtype == wanted.dtype and ours[key].equal(wanted), key
            else:
                assert ours[key] == wanted, key


def assert_same_typed(ours, theirs):
    assert ours.metadata() == theirs.metadata() and ours.validate(raise_on_error=True)
    for key in (*theirs.node_types, *theirs.edge_types):
        assert_same(ours[key], theirs[key])


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("major", ["src", "dst"])
def test_neighbor_loader(loaders, pyg, torch, graph, major, replace):
    loader = loaders.NeighborLoader(graph, FANOUTS, batch_size=7, shuffle=True, replace=replace)
    batches = list(loader)
    df = pd.concat(rows_of(d, d, d).assign(batch_id=b) for b, d in enumerate(batches))
    seeds = {b: data.n_id[: data.batch_size] for b, data in enumerate(batches)}
    df = graphs.swapped(df) if major == "src" else df
    model = pyg.nn.GraphSAGE(8, 16, len(FANOUTS), 3).eval()
    for batch, theirs in zip(df.renumber(seeds=seeds, major=major), batches, strict=True):
        ours = batch.to_pyg(x=graph.x, y=graph.y)
        assert_same(ours, theirs)
        assert ours.num_nodes == theirs.num_nodes and ours.validate(raise_on_error=True)
        wanted = model(theirs.x, theirs.edge_index)[: theirs.batch_size]
        assert model(ours.x, ours.edge_index)[: ours.batch_size].equal(wanted)
        trimmed = model(
            ours.x,
            ours.edge_index,
            num_sampled_nodes_per_hop=ours.num_sampled_nodes,
            num_sampled_edges_per_hop=ours.num_sampled_edges,
        )
        torch.testing.assert_close(trimmed[: ours.batch_size], wanted)
        torch.testing.assert_close(on_blocks(torch, model, graph.x, batch, "cumulative"), wanted)
    with pytest.raises(cr.RenumberError, match="layers='cumulative'"):
        batch.blocks(layers="per_hop")
    unchecked = df.renumber(seeds=seeds, major=major, check=False)[-1]
    assert not torch.allclose(on_blocks(torch, model, graph.x, unchecked, "per_hop"), wanted)


def on_blocks(torch, model, x, batch, layers):
    blocks = [block.to(x.device) for block in batch.blocks(layers=layers)]
    h = x[blocks[0].src_vertices]
    for conv, block in zip(model.convs, blocks, strict=True):
        h = conv((h, h[: block.num_dst]), torch.stack([block.src, block.dst]).long())
        h = h.relu() if block.hop else h
    return h


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
def test_csr_as_adj_t(loaders, pyg, torch, graph):
    model = pyg.nn.GraphSAGE(8, 16, len(FANOUTS), 3).eval()
    for data in loaders.NeighborLoader(graph, FANOUTS, batch_size=20, replace=True):
        batch = rows_of(data, data, data).renumber(seeds=data.n_id[:20], major="dst")[0]
        logits = model(data.x, batch.csr().to_torch())
        torch.testing.assert_close(logits, model(data.x, data.edge_index))


def test_disjoint(loaders, graph):
    for theirs in loaders.NeighborLoader(graph, FANOUTS, batch_size=9, shuffle=True, disjoint=True):
        df = rows_of(theirs, theirs, theirs).assign(seed=seed_of_rows(theirs))
        seeds = theirs.n_id[: theirs.batch_size]
        result = df.renumber(seeds=seeds, major="dst", disjoint="seed", num_hops=3)
        assert "batch" in theirs
        assert_same(result[0].to_pyg(graph.x, graph.y), theirs)


@pytest.mark.parametrize("disjoint", [False, True])
def test_link_neighbor_loader(loaders, torch, graph, disjoint):
    pairs, label = graph.edge_index[:, :40], torch.rand(40)
    loader = loaders.LinkNeighborLoader(
        graph, FANOUTS, pairs, label, batch_size=6, shuffle=True, disjoint=disjoint
    )
    for theirs in loader:
        df, picked = rows_of(theirs, theirs, theirs), theirs.input_id
        if disjoint:
            df["seed"] = seed_of_rows(theirs, len(picked))
        frame = {"src": pairs[0, picked], "dst": pairs[1, picked], "label": label[picked]}
        seeds = cr.LinkSeeds(pd.DataFrame({k: v.numpy() for k, v in frame.items()}), order="sorted")
        options = {"major": "dst", "num_hops": 3, "disjoint": "seed" if disjoint else None}
        assert "edge_label" in theirs and ("batch" in theirs) == disjoint
        assert_same(
            df.renumber(seeds=seeds, **options)[0].to_pyg(graph.x, graph.y, exclude_targets=False),
            theirs,
        )


@pytest.mark.parametrize("by_type", [False, True])
@pytest.mark.parametrize("major", ["src", "dst"])
def test_typed_neighbor_loader(loaders, pyg, torch, typed, major, by_type):
    loader = loaders.NeighborLoader(typed, FANOUTS, input_nodes="user", batch_size=6, shuffle=True)
    batches = list(loader)
    df = pd.concat(typed_rows(data, by_type).assign(batch_id=b) for b, data in enumerate(batches))
    seeds = {b: {"user": d["user"].n_id[: d["user"].batch_size]} for b, d in enumerate(batches)}
    schema = SCHEMA
    if major == "src":
        schema = cr.Schema(SCHEMA.node_types, [triple[::-1] for triple in SCHEMA.edge_types])
        df = graphs.swapped(df).assign(edge_type=df["edge_type"].map(SCHEMA.edge_type_id))
    convs = [
        pyg.nn.HeteroConv({triple: pyg.nn.SAGEConv(8, 8) for triple in graphs.TRIPLES})
        for _ in FANOUTS
    ]

    def logits(data, trim):
        x, edges = data.x_dict, data.edge_index_dict
        for layer, conv in enumerate(convs):
            if trim:
                counts = data.num_sampled_nodes_dict, data.num_sampled_edges_dict
                x, edges, _ = pyg.utils.trim_to_layer(layer, *counts, x, edges)
            x = {name: h.relu() for name, h in conv(x, edges).items()}
        return x["user"][: data["user"].batch_size]

    result = df.renumber(seeds=seeds, schema=schema, major=major)
    for batch, theirs in zip(result, batches, strict=True):
        ours = batch.to_pyg(typed.x_dict, typed.y_dict)
        assert_same_typed(ours, theirs)
        assert logits(ours, trim=False).equal(logits(theirs, trim=False))
        torch.testing.assert_close(logits(ours, trim=True), logits(theirs, trim=False))


def test_typed_disjoint(loaders, typed):
    loader = loaders.NeighborLoader(typed, FANOUTS, input_nodes="item", batch_size=8, disjoint=True)
    for theirs in loader:
        seed = [theirs[t[2]].batch[theirs[t].edge_index[1]] for t in theirs.edge_types]
        df = typed_rows(theirs, by_type=True).assign(seed=np.concatenate([s.numpy() for s in seed]))
        seeds = {"item": theirs["item"].n_id[: theirs["item"].batch_size]}
        result = df.renumber(seeds=seeds, schema=SCHEMA, major="dst", disjoint="seed", num_hops=3)
        assert_same_typed(result[0].to_pyg(typed.x_dict, typed.y_dict), theirs)


@pytest.mark.parametrize("triple", [("user", "likes", "item"), ("user", "follows", "user")])
def test_typed_link_neighbor_loader(loaders, torch, typed, triple):
    pairs, label = typed[triple].edge_index[:, :24], torch.rand(24)
    for theirs in loaders.LinkNeighborLoader(typed, FANOUTS, (triple, pairs), label, batch_size=8):
        picked = theirs[triple].input_id
        frame = {"src": pairs[0, picked], "dst": pairs[1, picked], "label": label[picked]}
        frame = pd.DataFrame({name: column.numpy() for name, column in frame.items()})
        seeds = cr.LinkSeeds(frame, order="sorted", edge_type=triple)
        df = typed_rows(theirs, by_type=False)
        result = df.renumber(seeds=seeds, schema=SCHEMA, major="dst", num_hops=3)
        assert_same_typed(
            result[0].to_pyg(typed.x_dict, typed.y_dict, exclude_targets=False), theirs
        )
