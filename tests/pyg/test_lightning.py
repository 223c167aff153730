"""PyG's Lightning data modules and RelBench's link loader run on this package's sampler."""

import pytest

from tests.pyg.graphs import BUYS, graph  # isort: skip
import torch
from torch_geometric.nn import SAGEConv

from cugraph_renumber.pyg import NeighborSampler

pytestmark = pytest.mark.filterwarnings("ignore")  # Lightning's advice on workers and loggers


@pytest.mark.parametrize("links", [False, True])
def test_a_lightning_module_trains(links):
    lightning = pytest.importorskip("lightning")
    from torch_geometric.data.lightning import LightningLinkData, LightningNodeData

    seen = {"train": [], "val": []}

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.conv = SAGEConv(3, 1)

        def training_step(self, batch, _):
            seen["train"].append(batch)
            return self.conv(batch.x, batch.edge_index).square().mean()

        def validation_step(self, batch, _):
            seen["val"].append(batch)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    data = graph()
    sampler = NeighborSampler(data, [1, 1])
    options = {"batch_size": 10, "eval_loader_kwargs": {"num_neighbors": [-1]}}
    if links:
        train, val = data.edge_index[:, :20], data.edge_index[:, 20:30]
        module = LightningLinkData(
            data, train, input_val_edges=val, link_sampler=sampler, **options
        )
    else:
        train, val = torch.arange(20), torch.arange(20, 30)
        module = LightningNodeData(
            data, train, input_val_nodes=val, node_sampler=sampler, **options
        )
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    model = Model()
    before = model.conv.lin_l.weight.clone()
    lightning.Trainer(accelerator="cpu", max_epochs=2, num_sanity_val_steps=0, **quiet).fit(
        model, module
    )
    assert not torch.equal(before, model.conv.lin_l.weight)
    assert [len(batch.num_sampled_edges) for batch in seen["train"]] == [2] * 4
    assert [len(batch.num_sampled_edges) for batch in seen["val"]] == [1] * 2


def test_relbenchs_link_loader(monkeypatch):
    relbench_loader = pytest.importorskip("relbench.modeling.loader")
    monkeypatch.setattr(relbench_loader, "NeighborSampler", NeighborSampler)
    data = graph(typed=True)
    bought = torch.eye(20)[:12].to_sparse_csr()
    seeds = {"src_nodes": (BUYS[0], torch.arange(12)), "dst_nodes": (BUYS[2], bought)}
    loader = relbench_loader.LinkNeighborLoader(
        data, [3, 3], **seeds, num_dst_nodes=20, src_time=torch.full((12,), 15), time_attr="time"
    )
    batches = [batch for triple in loader for batch in triple]
    found = torch.cat(
        [b[name].time[b[name].num_sampled_nodes[0] :] for b in batches for name in BUYS[::2]]
    )
    assert len(batches) == 36 and len(found) > 20 and found.max() <= 15
