"""The contract of `engines/minibatches.py` in plain Python, and random cases to compare on.

It reads an edge list and not an index, and its arithmetic on weights is exact.
"""

from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cugraph_renumber.engines.draws import batch_keys, draw, stream_of
from cugraph_renumber.engines.indexing import build_index, layout_of, with_times, with_weights
from cugraph_renumber.engines.minibatches import Layout, Minibatches, Request

OPTIONS = {
    "plain": {},
    "replace": {"replace": True},
    "carry_over": {"carry_over": True},
    "disjoint": {"disjoint": True},
    "times": {"timed": True},
    "latest": {"timed": True, "latest": True},
    "latest, replace": {"timed": True, "latest": True, "replace": True},
    "weights": {"weighted": True},
    "weights, replace": {"weighted": True, "replace": True},
    "weights, times": {"weighted": True, "timed": True, "carry_over": True},
}


class Edges(NamedTuple):
    layout: Layout
    majors: np.ndarray
    minors: np.ndarray
    edge_type: np.ndarray | None = None
    times: np.ndarray | None = None
    timed: np.ndarray | None = None
    weights: np.ndarray | None = None

    def indexed(self, xp=np):
        """Return the index, built on the side of `xp`."""
        majors, minors, edge_type, times, _, weights = (
            column if column is None else xp.asarray(column) for column in self[1:]
        )
        index = build_index(self.layout, majors, minors, edge_type)
        index = index if times is None else with_times(index, times, self.timed)
        return index if weights is None else with_weights(index, weights)


def uniform_places(stream, major, degree, fanout, replace):
    if degree == 0 or fanout < 0 or (degree <= fanout and not replace):
        return list(range(degree))
    if replace:
        return [int(draw(stream, major, step, degree)) for step in range(fanout)]
    taken = []
    for step, last in enumerate(range(degree - fanout, degree)):
        pick = int(draw(stream, major, step, last + 1))
        taken.append(last if pick in taken else pick)
    return taken


def weighted_places(stream, major, weights, fanout, replace):
    line, taken = [int(Fraction(weight) * 2**1074) for weight in weights], []
    while len(taken) < fanout and any(line):
        bits = int(draw(stream, major, 2 * len(taken), 2**32)) * 2**21
        bits += int(draw(stream, major, 2 * len(taken) + 1, 2**21))
        point, place = bits * sum(line) >> 53, 0
        while point >= line[place]:
            point, place = point - line[place], place + 1
        taken.append(place)
        line[place] *= replace
    return taken if replace else sorted(taken)


def lists_of(edges):
    """Return the input rows of each edge type and major, in the order of their list."""
    lists, rows = defaultdict(list), range(len(edges.majors))
    for row in rows if edges.times is None else sorted(rows, key=edges.times.__getitem__):
        lists[0 if edges.edge_type is None else edges.edge_type[row], edges.majors[row]].append(row)
    return lists


@np.errstate(over="ignore")
def sample(edges, request):
    layout, lists, (hops, edge_types) = edges.layout, lists_of(edges), request.fanouts.shape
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
        totals[batch, :, 1:] = np.array(counts)[:, None]
        for hop, edge_type in np.ndindex(hops, edge_types):
            stream = stream_of(request.keys[batch], hop, edge_type)
            kind, other = layout.major_types[edge_type], layout.minor_types[edge_type]
            fanout, ends = int(request.fanouts[hop, edge_type]), totals[batch, kind]
            for major in range(0 if request.carry_over else ends[hop], ends[hop + 1]):
                vertex, subgraph = found[kind][major]
                own = lists[edge_type, vertex]
                if request.times is not None and edges.timed[edge_type]:
                    own = [
                        row for row in own if edges.times[row] <= request.times[first + subgraph]
                    ]
                    if request.latest and fanout > 0:
                        own = own[-fanout:]
                if edges.weights is not None and fanout > 0:
                    weights = edges.weights[own].tolist()
                    picks = weighted_places(stream, major, weights, fanout, request.replace)
                else:
                    picks = uniform_places(stream, major, len(own), fanout, request.replace)
                for pick in picks:
                    minor = (int(edges.minors[own[pick]]), subgraph)
                    if minor not in local[other]:
                        local[other][minor] = len(found[other])
                        found[other].append(minor)
                    rows.append((major, local[other][minor], own[pick]))
                    edge_counts[batch, hop, edge_type] += 1
            totals[batch, :, hop + 2] = list(map(len, found))
        vertices += [vertex for own in found for vertex in own]
    ids, subgraphs = np.array(vertices, np.int64).reshape(-1, 2).T
    columns = np.array(rows, np.int64).reshape(-1, 3).T
    subgraphs = subgraphs if request.disjoint else None
    return Minibatches(*columns, ids, edge_counts, np.diff(totals), subgraphs)


def random_weights(rng, count, style):
    """Return weights that are alike, often 0, far apart, or at the ends of float64's range."""
    return [
        rng.random(count).astype(np.float32),
        rng.integers(0, 3, count) * (rng.random(count) < 0.5),
        np.exp(rng.normal(0, 60, count)),
        rng.choice([-0.0, 5e-324, 2e-323, 3e-308, 1, 1e308, 1.7e308], count),
    ][style % 4]


def random_case(seed, *, typed, dtype=np.int32, timed=False, weighted=False, **options):
    """Return edges with hubs, empty lists and sparse types, and a request with repeated seeds.

    For an index of int64, one vertex type has 2**31 vertices, so its edge types are all sparse.
    """
    rng = np.random.default_rng(seed)
    types, edge_types = (3, 4) if typed else (1, 1)
    used = rng.integers(1, 40, types)
    major_types, minor_types = rng.integers(0, types, (2, edge_types))
    by_type = []
    for edge_type, (major, minor) in enumerate(zip(major_types, minor_types, strict=True)):
        odds = [0.2] * 4 + [0.15, 0.05] if rng.random() < 0.7 else [0.9, 0.05, 0.05, 0, 0, 0]
        majors = np.arange(used[major]).repeat(rng.choice([0, 1, 2, 3, 6, 70], used[major], p=odds))
        minors = rng.integers(0, used[minor], len(majors))
        by_type.append([majors, minors, np.full(len(majors), edge_type)])
    columns = np.concatenate(by_type, axis=1)
    majors, minors, edge_type = rng.permutation(columns, axis=1) if seed % 2 else columns
    sizes = np.append(2**31 if dtype == np.int64 else used[0], used[1:])
    layout = layout_of(sizes, major_types, minor_types)
    edges = Edges(layout, majors, minors, edge_type if typed else None)
    seed_counts = rng.integers(0, 5, (rng.integers(1, 4), types))
    seeds = rng.integers(0, np.tile(used, len(seed_counts)).repeat(seed_counts.ravel()))
    fanouts = rng.choice([-1, 0, 1, 2, 2, 3, 5, 40], (rng.integers(1, 4), edge_types))
    keys = batch_keys(int(rng.integers(2**64, dtype=np.uint64)), 0, len(seed_counts))
    fanouts[1:] = np.minimum(fanouts[1:], 5 if options.get("replace") else 40)
    request = Request(seeds, seed_counts, fanouts, keys, **options)
    if timed:
        unit = 2**40 if dtype == np.int64 else 1
        times, has_times = rng.integers(0, 9, len(majors)) * unit, rng.random(edge_types) < 0.8
        edges = edges._replace(times=times, timed=has_times)
        request = request._replace(times=rng.integers(-1, 10, len(seeds)) * unit, disjoint=True)
    if weighted:
        edges = edges._replace(weights=random_weights(rng, len(majors), seed // 2))
    return edges, request


def hub(weights, fanout, *, seeds=1, times=None, now=None, **options):
    """Return a vertex with an edge of each weight, and a request for one hop from it."""
    count, key = len(weights), batch_keys(7, 0, 1)
    edges = Edges(layout_of([count], [0], [0]), np.zeros(count, int), np.arange(count))
    edges = edges._replace(weights=np.asarray(weights), times=times, timed=np.ones(1, bool))
    request = Request(np.zeros(seeds, int), np.array([[seeds]]), np.array([[fanout]]), key)
    if now is not None:
        options |= {"times": np.full(seeds, now), "disjoint": True}
    return edges, request._replace(**options)


def assert_same(ours, expected):
    for name, mine, theirs in zip(Minibatches._fields, ours, expected, strict=True):
        if theirs is None:
            assert mine is None, name
        else:
            mine = mine if isinstance(mine, np.ndarray) else mine.get()
            np.testing.assert_array_equal(mine, theirs, err_msg=name, strict=True)
