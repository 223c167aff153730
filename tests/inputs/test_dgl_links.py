"""Where the order of link seeds is DGL's, and where it is not."""

import pytest

import cugraph_renumber as cr


@pytest.mark.filterwarnings("ignore")  # of DGL's imports
@pytest.mark.parametrize(
    ("negatives", "same"), [("PerSourceUniform", True), ("GlobalUniform", False)]
)
def test_the_given_order_is_dgls_unless_negatives_have_sources_of_their_own(negatives, same):
    dgl = pytest.importorskip("dgl")
    import torch

    dgl.seed(0)
    torch.manual_seed(0)
    sampler = dgl.dataloading.as_edge_prediction_sampler(
        dgl.dataloading.NeighborSampler([2]),
        negative_sampler=getattr(dgl.dataloading.negative_sampler, negatives)(2),
    )
    _, positive, negative, _ = sampler.sample(dgl.rand_graph(60, 300), torch.arange(5))
    theirs = positive.ndata[dgl.NID]
    pairs = theirs[torch.cat([torch.stack(graph.edges()) for graph in (positive, negative)], dim=1)]
    ours = cr.renumber_arrays([], [], seeds=cr.LinkSeeds(pairs)).vertices.tolist()
    assert sorted(ours) == sorted(theirs.tolist())
    assert (ours == theirs.tolist()) == same
