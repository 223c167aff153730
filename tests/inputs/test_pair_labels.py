"""Disjoint link samples that are labelled by pair."""

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr

pytestmark = pytest.mark.filterwarnings("error::cugraph_renumber.RenumberWarning")

# Both ends of the pair (0, 1) reach vertex 2, and each copy of it draws a neighbour of its own.
ROWS = pd.DataFrame({"src": [0, 1, 2, 2], "dst": [2, 2, 3, 4], "hop": [0, 0, 1, 1]})
PAIR = cr.LinkSeeds([[0], [1]])


@pytest.mark.parametrize("labels", [[0, 0, 0, 0], [0, 1, 0, 1]])
def test_each_end_gets_its_own_subgraph(labels, engine):
    (batch,) = ROWS.assign(root=labels).renumber(seeds=PAIR, disjoint="root", engine=engine)
    assert batch.vertices.tolist() == [0, 1, 2, 2, 3, 4]
    assert batch.subgraph.tolist() == [0, 1, 0, 1, 0, 1]


def test_on_the_device(cp):
    src, dst, hop = (cp.asarray(ROWS[name].to_numpy()) for name in ROWS)
    result = cr.renumber_arrays(src, dst, hop, seeds=PAIR, disjoint=cp.zeros(4, dtype=np.int64))
    assert result[0].subgraph.get().tolist() == [0, 1, 0, 1, 0, 1]


@pytest.mark.parametrize(
    "rows",
    [
        ROWS[:3],  # vertex 2 was expanded once for both ends
        pd.concat([ROWS[:3], ROWS[1:2].assign(hop=1), ROWS[2:], ROWS[3:]]),
        # A row of another vertex parts the turn of the first copy, so the order is no sampler's.
        pd.DataFrame(
            {
                "src": [0, 0, 1, 2, 7, 2, 2, 2],
                "dst": [2, 7, 2, 3, 8, 3, 4, 4],
                "hop": [0, 0, 0, 1, 1, 1, 1, 1],
            }
        ),
    ],
)
def test_rows_that_cannot_be_traced_to_one_end(rows):
    with pytest.raises(cr.RenumberError, match=r"labelled by pair, but row . cannot be traced"):
        rows.assign(root=0).renumber(seeds=PAIR, disjoint="root")
    (batch,) = rows.assign(root=0).renumber(seeds=PAIR, disjoint="root", check=False)
    assert set(batch.subgraph[batch.src]) == {0}


@pytest.mark.parametrize("negatives", [None, 1, 0.5])
@pytest.mark.parametrize("typed", [False, True])
def test_against_link_neighbor_loader(negatives, typed):
    pytest.importorskip("pyg_lib")
    import torch
    from torch_geometric.data import HeteroData
    from torch_geometric.loader import LinkNeighborLoader

    torch.manual_seed(0)
    kinds = [("a", "to", "b"), ("b", "to", "a"), ("a", "by", "a")] if typed else [("a", "to", "a")]
    graph = HeteroData()
    for kind in kinds:
        graph[kind[0]].num_nodes, graph[kind].edge_index = 12, torch.randint(12, (2, 40))
    schema = cr.Schema.from_pyg(graph)
    loader = LinkNeighborLoader(
        graph,
        [3, 2, 2],
        edge_label_index=(kinds[0], torch.tensor([[0, 1, 2, 3, 4, 4], [5, 6, 2, 7, 8, 9]])),
        neg_sampling=negatives and {"mode": "binary", "amount": negatives},
        batch_size=3,
        disjoint=True,
    )
    batches, rows, pairs = list(loader), [], []
    for batch_id, data in enumerate(batches):
        for kind in kinds:
            src, dst = data[kind].edge_index
            own = {"src": data[kind[0]].n_id[src], "dst": data[kind[2]].n_id[dst]}
            own.update(root=data[kind[2]].batch[dst], edge_type=":".join(kind), batch_id=batch_id)
            rows.append(
                pd.DataFrame({**own, "hop": np.arange(3).repeat(data[kind].num_sampled_edges)})
            )
        src, dst = data[kinds[0]].edge_label_index
        own = {"src": data[kinds[0][0]].n_id[src], "dst": data[kinds[0][2]].n_id[dst]}
        pairs.append(pd.DataFrame({**own, "batch_id": batch_id, "label": np.arange(len(src)) < 3}))
    seeds = cr.LinkSeeds(pd.concat(pairs), edge_type=kinds[0])
    result = pd.concat(rows).renumber(seeds=seeds, schema=schema, major="dst", disjoint="root")
    for ours, theirs in zip(result, batches, strict=True):
        for kind in kinds:
            assert ours.vertices[kind[0]].tolist() == theirs[kind[0]].n_id.tolist()
            assert [ours.src[kind].tolist(), ours.dst[kind].tolist()] == theirs[
                kind
            ].edge_index.tolist()
