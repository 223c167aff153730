"""What both neighbour loaders do in place of PyG's: their epochs, and its two hooks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.data import get_worker_info
from torch.utils.data._utils.pin_memory import pin_memory
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler.base import SubgraphType

from cugraph_renumber.core.arrays import HostArray
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.pyg.batch_order import BatchOrder, read_positions
from cugraph_renumber.pyg.batches import BatchBuilder, Task, check_column_names
from cugraph_renumber.pyg.epochs import Epoch, Positions
from cugraph_renumber.pyg.negatives import has_own_sample
from cugraph_renumber.pyg.neighbor_sampler import NeighborSampler, draw_key
from cugraph_renumber.pyg.outputs import Output, from_output
from cugraph_renumber.pyg.plans import SamplingPlan
from cugraph_renumber.pyg.seeding import Inputs, NodeInputs
from cugraph_renumber.pyg.subgraphs import SampledBatches, Subgraph
from cugraph_renumber.sampling.graph import Graph


class Loading:
    """A mix-in for PyG's `NodeLoader` and `LinkLoader`.

    An epoch samples many batches in a call. Workers, or a hook that expects to sample, make it
    PyG's own loop, which calls `collate_fn` and `filter_fn` for each batch.
    """

    data: Any
    input_data: Any
    _checked_input_data: Any
    _sampler: Any
    _inputs: Inputs | None = None  # None if the sampler is not this package's

    def _adopt(self: Any, data: Any, inputs: Inputs) -> None:
        """Take the place of the empty graph and the plain IDs that PyG's constructor was given."""
        self.data, self._inputs = data, inputs
        if isinstance(data, Graph):  # PyG's inputs would be taken for keys by a user's collate_fn
            self.input_data = inputs
        else:
            self.input_data.input_type = inputs.input_type
        self._checked_input_data = self.input_data  # which `_inputs` stands for
        plan = self._sampler._plan(inputs, getattr(self, "neg_sampling", None))
        if isinstance(data, Graph):
            check_column_names(plan.graph)
        if self.num_workers and plan.graph.on_device:
            raise RenumberError(
                "A graph on the GPU is sampled in the training process. Pass ",
                Option("num_workers", 0),
                ", or keep the edges on the host.",
            )
        if self.num_workers:  # Forked workers would otherwise each load the kernel in every epoch.
            self._sampler._sample_one(inputs[[]], None, 0)

    def collate_fn(self: Any, index: Any) -> Any:
        if not self._samples_as_usual():
            return super().collate_fn(index)  # type: ignore[misc]
        # Workers have copies of the generator, but each has a global one that was seeded from it.
        key = draw_key(self.generator if get_worker_info() is None else None)
        inputs = _take(self._inputs, read_positions(index, len(self._inputs)))
        out = self._sampler._sample_one(inputs, getattr(self, "neg_sampling", None), key)
        return self.filter_fn(out) if self.filter_per_worker else out

    def filter_fn(self: Any, out: Output) -> Any:
        if self._inputs is None or not isinstance(self.data, Data | HeteroData | Graph):
            return super().filter_fn(out)  # type: ignore[misc]
        if self.transform_sampler_output:
            out = self.transform_sampler_output(out)
        batch = self._builder()(from_output(out, self._sampler._names))
        if (rows := getattr(out, "orig_row", None)) is not None:  # of `keep_orig_edges`
            for name in rows if isinstance(rows, dict) else [None]:
                own = (rows[name], out.orig_col[name]) if name else (rows, out.orig_col)
                (batch[name] if name else batch)._orig_edge_index = torch.stack(own)
        return batch if self.transform is None else self.transform(batch)

    def _get_iterator(self: Any) -> Iterator[Any]:
        neg_sampling = getattr(self, "neg_sampling", None)
        hooked = not _is(self.collate_fn, Loading.collate_fn) or has_own_sample(neg_sampling)
        if self.num_workers or hooked or not self._samples_as_usual():
            return super()._get_iterator()  # type: ignore[misc]
        plan = self._sampler._plan(self._inputs, neg_sampling)
        batches = self.sampler if self.batch_sampler is None else self.batch_sampler
        # torch draws the workers' seed at this point, so a seed shuffles as it does in PyG.
        return Epoch(
            BatchOrder(batches, len(self._inputs)),
            draw_key(self.generator),
            sample=partial(_sample, plan, self._inputs),
            bound=plan.bound,
            finish=self._finisher(),
            on_device=plan.graph.on_device,
        )

    def _samples_as_usual(self) -> bool:
        """Say whether both the inputs and the sampler's methods are still this package's."""
        if self._inputs is None or self.input_data is not self._checked_input_data:
            return False
        methods = "sample_from_nodes", "sample_from_edges"
        return all(
            _is(getattr(self._sampler, name), getattr(NeighborSampler, name)) for name in methods
        )

    def _finisher(self: Any) -> Callable[[Subgraph], Any]:
        """Return what makes a subgraph the batch that is yielded."""
        needs_output = (
            not _is(self.filter_fn, Loading.filter_fn)
            or self.transform_sampler_output is not None
            or self._sampler.subgraph_type == SubgraphType.bidirectional
            or not isinstance(self.data, Data | HeteroData | Graph)
        )
        build = None if needs_output else self._builder()
        pin = self.pin_memory and torch.cuda.is_available() and not self._sampler._graph.on_device

        def finish(subgraph: Subgraph) -> Any:
            if build is None:
                batch = self.filter_fn(self._sampler._output(subgraph))
            else:
                batch = build(subgraph)
                batch = batch if self.transform is None else self.transform(batch)
            return pin_memory(batch) if pin else batch

        return finish

    def _builder(self: Any) -> BatchBuilder:
        task: Task = "nodes" if isinstance(self._inputs, NodeInputs) else "pairs"
        if task == "pairs" and self.neg_sampling is not None and self.neg_sampling.is_triplet():
            task = "triplets"
        data, sampler = None if isinstance(self.data, Graph) else self.data, self._sampler
        return BatchBuilder(data, sampler._graph, sampler._names, self._inputs.input_type, task)

    def __getstate__(self) -> dict[str, Any]:
        """The sampler has the `Graph`, and knows how to share it with workers."""
        return vars(self) | ({"data": None} if isinstance(self.data, Graph) else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.data is None:
            self.data = self._sampler._source


def _is(method: Any, function: Any) -> bool:
    return getattr(method, "__func__", None) is function


def _sample(
    plan: SamplingPlan, inputs: Inputs, batches: list[Positions], keys: HostArray
) -> SampledBatches:
    sizes = np.array([len(batch) for batch in batches], np.int64)
    return plan.sample(_take(inputs, np.concatenate(batches)), sizes, keys)


def _take(inputs: Inputs, positions: HostArray) -> Inputs:
    if (outside := (positions < -len(inputs)) | (positions >= len(inputs))).any():
        given = "input_nodes" if isinstance(inputs, NodeInputs) else "edge_label_index"
        raise RenumberError(
            f"The loader's sampler gave position {positions[outside][0]:,}, but {given} has only "
            f"{len(inputs):,}. A sampler picks among those, and not among the graph's."
        )
    return inputs[positions]
