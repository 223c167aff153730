"""The index build, the sampler and the loaders on a GPU, beside the CPU's. gpu_check.py runs this.

The GPU's answers must equal the CPU's. Each timing ends when the GPU has finished.
"""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import gpu_speed
import harness
import numpy as np
import workloads

import cugraph_renumber as cr
from cugraph_renumber.core import runtime
from cugraph_renumber.core.arrays import to_host

GPU, CPU = "on the GPU", "on the CPU"
Cases = Iterator[tuple[str, dict[str, Any]]]


class Sizes(NamedTuple):
    vertices: int = 2_000_000
    batches: int = 64
    batch_size: int = 1024
    fanouts: tuple[int, ...] = (15, 10, 5)
    features: int = 100
    rounds: int = 5


TINY = Sizes(300, 4, 8, (3, 2), 4, 1)
LATEST = 10**6


def report(cases: dict[str, Any]) -> None:
    rows = []
    for name, case in cases.items():
        for method in case["methods"]:
            ms = 1e3 * method["seconds"] / case["count"]
            rows.append([name, method["name"], f"{ms:.3f}", case["each"], gpu_speed.said(method)])
    harness.print_table(["Case", "Method", "ms", "For each", "Answer"], rows)
    for name, case in cases.items():
        if "error" in case:
            print(f"{name} did not run:\n{case['error']}")


def _timed(calls: dict[str, Callable[[], Any]], right: bool | None, rounds: int) -> list[Any]:
    finished = {name: partial(gpu_speed.finished, call) for name, call in calls.items()}
    return [
        {"name": name, "seconds": seconds, "right": right if name == GPU else None}
        for name, seconds in harness.best_times(finished, rounds, budget=1).items()
    ]


def time_sampler(_: float, tiny: bool) -> Cases:
    xp, rng, sizes = runtime.array_module(), np.random.default_rng(0), TINY if tiny else Sizes()
    src, dst = rng.permutation(workloads.power_law_graph(sizes.vertices), axis=1)
    columns = {"src": src, "dst": dst, "time": rng.integers(LATEST, size=len(src))}
    columns = {name: np.ascontiguousarray(column) for name, column in columns.items()}
    columns["weight"] = rng.random(len(src), np.float32) + 0.01
    held = {GPU: {name: xp.asarray(column) for name, column in columns.items()}, CPU: columns}
    batches = sizes.batches // 4
    seeds = rng.permutation(sizes.vertices)[: batches * sizes.batch_size]
    for name, index, options in [
        ("uniform", {}, {}),
        ("disjoint", {}, {"disjoint": True}),
        (
            "temporal",
            {"time": "time"},
            {"seed_time": rng.integers(LATEST // 2, LATEST, len(seeds))},
        ),
        ("weighted", {"weight": "weight"}, {}),
    ]:
        build = partial(cr.Graph, major="dst", num_vertices=sizes.vertices, **index)
        builds = {
            side: partial(build, {key: edges[key] for key in ("src", "dst", *index)})
            for side, edges in held.items()
        }
        options |= {"batch_size": sizes.batch_size, "random_state": 0}
        draws = {
            side: partial(cr.sample_neighbors, call(), seeds, list(sizes.fanouts), **options)
            for side, call in builds.items()
        }
        ours, expected = draws[GPU]().edges, draws[CPU]().edges
        right = all(np.array_equal(to_host(ours[key]), expected[key]) for key in expected)
        methods = _timed(draws, right, sizes.rounds)
        facts = {"count": batches, "each": "batch", "edges": len(expected["src"])}
        yield f"sampler, {name}", {**facts, "methods": methods}
        if name != "disjoint":
            methods = _timed(builds, None, min(sizes.rounds, 2))
            facts = {"count": 1, "each": "build", "edges": len(src)}
            yield f"index, {name}", {**facts, "methods": methods}


def time_loaders(_: float, tiny: bool) -> Cases:
    import torch
    from torch_geometric.data import Data

    from cugraph_renumber.pyg import LinkNeighborLoader, NeighborLoader

    sizes, device = (TINY, "cpu") if tiny else (Sizes(), "cuda")
    torch.manual_seed(0)
    edge_index = torch.from_numpy(workloads.power_law_graph(sizes.vertices))
    seeds = torch.randperm(sizes.vertices)[: sizes.batches * sizes.batch_size]
    x = torch.rand(sizes.vertices, sizes.features)
    nodes = {"input_nodes": seeds, "batch_size": sizes.batch_size}
    times = {"time_attr": "time", "input_time": torch.randint(LATEST // 2, LATEST, seeds.shape)}
    links = {  # with a negative for each pair, a batch has as many seeds as the others
        "edge_label_index": edge_index[:, torch.randint(edge_index.shape[1], (len(seeds) // 4,))],
        "neg_sampling": "binary",
        "batch_size": sizes.batch_size // 4,
    }
    facts = {"count": sizes.batches, "each": "batch"}
    for name, kind, attributes, options in [
        ("plain", NeighborLoader, {}, nodes),
        ("features", NeighborLoader, {"x": x}, nodes),
        ("link", LinkNeighborLoader, {}, links),
        (
            "temporal",
            NeighborLoader,
            {"time": torch.randint(LATEST, edge_index[0].shape)},
            nodes | times,
        ),
    ]:
        data = Data(edge_index=edge_index, num_nodes=sizes.vertices, **attributes)
        loaders, checksums = {}, []
        for side, held in ((GPU, data.clone().to(device)), (f"{CPU}, and moved", data)):
            torch.manual_seed(1)
            loaders[side] = kind(held, list(sizes.fanouts), **options)
            checksums.append([_checksum(batch) for batch in loaders[side]])
        epochs = {side: partial(_epoch, loader, device) for side, loader in loaders.items()}
        right = checksums[0] == checksums[1] and len(checksums[0]) == sizes.batches
        yield name, {**facts, "methods": _timed(epochs, right, sizes.rounds)}
    # Last, because importing it moves CuPy's allocations to RMM.
    if not tiny and gpu_speed.optional("cugraph_pyg"):
        try:
            for name, loader in _cugraph_loaders(edge_index, x, nodes, sizes):
                _epoch(loader, device)
                methods = _timed({"cugraph-pyg": partial(_epoch, loader, device)}, None, 3)
                yield f"{name}, by the peer", {**facts, "methods": methods}
        except Exception:  # its set-up differs between releases, which is no fault of ours
            yield "cugraph-pyg", {**facts, "methods": [], "error": traceback.format_exc()}


def _checksum(batch: Any) -> list[Any]:
    """Cheap on either device, and changed by any vertex or edge that is wrong or out of place."""
    import torch

    ids = torch.cat([batch.n_id, batch.e_id, batch.edge_index.reshape(-1)])
    places = torch.arange(len(ids), device=ids.device) % 1009 + 1
    return [int((ids * places).sum()), None if batch.x is None else batch.x[-1].tolist()]


def _epoch(loader: Iterable[Any], device: str) -> None:
    for batch in loader:
        batch.to(device, non_blocking=True)


def _cugraph_loaders(edge_index: Any, x: Any, nodes: dict[str, Any], sizes: Sizes) -> Cases:
    """cugraph-pyg wants a process group and its own communicator, even for one GPU."""
    import torch
    from cugraph_pyg import data, loader
    from pylibcugraph import comms

    gpu_speed.give_rmm_a_pool()
    os.environ.update(LOCAL_RANK="0", LOCAL_WORLD_SIZE="1")
    rendezvous = torch.distributed.HashStore()
    torch.distributed.init_process_group("nccl", store=rendezvous, rank=0, world_size=1)
    comms.cugraph_comms_init(0, 1, comms.cugraph_comms_create_unique_id(), 0)
    graph, features = data.GraphStore(), data.FeatureStore()
    graph.put_edge_index(edge_index.cuda(), ("n", "to", "n"), "coo", False, (len(x), len(x)))
    yield "plain", loader.NeighborLoader((features, graph), list(sizes.fanouts), **nodes)
    features = data.FeatureStore(location="cuda")
    features["n", "x", None] = x.cuda()
    yield "features", loader.NeighborLoader((features, graph), list(sizes.fanouts), **nodes)
