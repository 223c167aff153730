"""The contract of `engines/minibatches.py` in plain Python, and random cases to compare on."""

import numpy as np

from cugraph_renumber.engines.draws import batch_keys, draw, stream_of
from cugraph_renumber.engines.minibatches import Index, Layout, Minibatches, Request


def places(stream, major, degree, fanout, replace):
    if degree == 0 or fanout < 0 or (degree <= fanout and not replace):
        return list(range(degree))
    if replace:
        return [int(draw(stream, major, step, degree)) for step in range(fanout)]
    taken = []
    for step, last in enumerate(range(degree - fanout, degree)):
        pick = int(draw(stream, major, step, last + 1))
        taken.append(last if pick in taken else pick)
    return taken


@np.errstate(over="ignore")
def sample(index, request):
    """Sample uniformly from a host index."""
    layout, (hops, edge_types) = index.layout, request.fanouts.shape
    batches, types = request.seed_counts.shape
    edge_counts = np.zeros((batches, hops, edge_types), np.int64)
    totals = np.zeros((batches, types, hops + 2), np.int64)
    rows, vertices, used = [], [], 0
    for batch, counts in enumerate(request.seed_counts.tolist()):
        found, local, first = [[] for _ in counts], [{} for _ in counts], used
        for kind, count in enumerate(counts):
            for seed in range(used, used + count):
                vertex = (int(request.seeds[seed]), seed - first if request.disjoint else 0)
                local[kind].setdefault(vertex, len(found[kind]))
                found[kind].append(vertex)
            used += count
        totals[batch, :, 1] = counts
        for hop, edge_type in np.ndindex(hops, edge_types):
            stream = stream_of(request.keys[batch], hop, edge_type)
            kind, other = layout.major_types[edge_type], layout.minor_types[edge_type]
            fanout, ends = int(request.fanouts[hop, edge_type]), totals[batch, kind]
            for major in range(0 if request.carry_over else ends[hop], ends[hop + 1]):
                vertex, subgraph = found[kind][major]
                own = layout.first_lists[edge_type] + vertex
                window = range(index.offsets[own], index.offsets[own + 1])
                if request.times is not None and index.timed[edge_type]:
                    now = request.times[first + subgraph]
                    window = [place for place in window if index.times[place] <= now]
                    if request.latest and fanout > 0:
                        window = window[-fanout:]
                for pick in places(stream, major, len(window), fanout, request.replace):
                    place = window[pick]
                    minor = (int(index.minors[place]), subgraph)
                    if minor not in local[other]:
                        local[other][minor] = len(found[other])
                        found[other].append(minor)
                    edge = place if index.positions is None else index.positions[place]
                    rows.append((major, local[other][minor], edge))
                    edge_counts[batch, hop, edge_type] += 1
            totals[batch, :, hop + 2] = list(map(len, found))
        vertices += [vertex for own in found for vertex in own]
    ids, subgraphs = np.array(vertices, np.int64).reshape(-1, 2).T
    columns = np.array(rows, np.int64).reshape(-1, 3).T
    subgraphs = subgraphs if request.disjoint else None
    return Minibatches(*columns, ids, edge_counts, np.diff(totals), subgraphs)


def random_case(seed, *, typed, dtype=np.int32, size=40, **options):
    """Return a host index with hubs and empty lists, and a request with repeated seeds."""
    rng = np.random.default_rng(seed)
    types, edge_types = (3, 4) if typed else (1, 1)
    sizes = rng.integers(1, size, types)
    major_types, minor_types = rng.integers(0, types, (2, edge_types))
    first_lists = np.append(0, sizes[major_types].cumsum())
    degrees = rng.choice([0, 1, 2, 3, 6, 70], first_lists[-1], p=[0.2, 0.2, 0.2, 0.2, 0.15, 0.05])
    offsets = np.append(0, degrees.cumsum()).astype(dtype)
    minors = rng.integers(0, sizes[minor_types].repeat(np.diff(offsets[first_lists]))).astype(dtype)
    positions = rng.permutation(len(minors)).astype(dtype) if seed % 2 else None
    index = Index(Layout(sizes, major_types, minor_types, first_lists), offsets, minors, positions)
    seed_counts = rng.integers(0, 5, (rng.integers(1, 4), types))
    seeds = rng.integers(0, np.tile(sizes, len(seed_counts)).repeat(seed_counts.ravel()))
    fanouts = rng.choice([-1, 0, 1, 2, 2, 3, 5], (rng.integers(1, 4), edge_types))
    key = int(rng.integers(2**64, dtype=np.uint64))
    return index, Request(
        seeds, seed_counts, fanouts, batch_keys(key, 0, len(seed_counts)), **options
    )


def assert_same(ours, expected):
    for name, mine, theirs in zip(Minibatches._fields, ours, expected, strict=True):
        if theirs is None:
            assert mine is None, name
        else:
            np.testing.assert_array_equal(mine, theirs, err_msg=name, strict=True)
