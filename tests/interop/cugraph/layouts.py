"""A plain-Python model of cuGraph's output, written from a reading of its source, not from runs.

It shares nothing with the package. Ties in the numbering are shuffled, as cuGraph allows.
"""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import cugraph_renumber as cr
from tests import oracle

BIG = 2**60  # a float would lose the low bits of IDs from here on
TYPED = cr.Schema(
    ["user", "item", "unused"],
    ["user:likes:item", "item:liked_by:user", "user:follows:user", "user:never:unused"],
    type_offsets=[BIG, BIG + 15, BIG + 30, BIG + 40],
)


@dataclass
class Batch:
    label: int
    seeds: list
    rows: list  # (edge type, hop, major, minor, edge ID), ascending; IDs are original
    maps: list  # for each vertex type

    def local(self, vertex):
        return next(ids.index(vertex) for ids in self.maps if vertex in ids)


@dataclass
class Run:
    batches: list
    hops: int
    schema: cr.Schema | None
    retain: bool

    @property
    def seeds(self):
        return {batch.label: batch.seeds for batch in self.batches}

    @property
    def labels(self):
        return [batch.label for batch in self.batches]

    def frame(self):
        """The same sample under this package's own column names."""
        rows = [(*row, batch.label) for batch in self.batches for row in batch.rows]
        names = ["edge_type", "hop", "src", "dst", "edge_id", "batch_id"]
        return pd.DataFrame(np.array(rows, np.int64).reshape(-1, 6), columns=names)


def sample(rng, *, labels=(0, 1, 2), hops=3, style="exclude", retain=False, typed=False, empty=()):
    """Sample a random graph. Some vertices have no out-edges; `empty` batches start there."""

    def kind(vertex):
        return (vertex - BIG) // 15 if typed else 0

    graph, count = {}, 0
    for vertex in range(BIG, BIG + 30):
        graph[vertex] = []
        for other in (BIG + rng.permutation(30)[: 4 if vertex % 5 else 0]).tolist():
            edge_type = {(0, 1): 0, (1, 0): 1, (0, 0): 2}.get((kind(vertex), kind(other)))
            if edge_type is not None:
                graph[vertex].append((edge_type if typed else 0, other, BIG + (count := count + 1)))
    live, dead = ([v for v in graph if bool(graph[v]) is side] for side in (True, False))
    batches = []
    for label in labels:
        seeds = rng.choice(dead if label in empty else live, 2, replace=False).tolist()
        if retain and label not in empty:
            seeds.insert(1, dead[rng.integers(len(dead))])
        rows, frontier, earlier = [], list(seeds), set()
        for hop in range(hops):
            found = []
            for vertex in frontier:
                for pick in rng.permutation(len(graph[vertex]))[:2]:
                    edge_type, other, edge_id = graph[vertex][pick]
                    rows.append((edge_type, hop, vertex, other, edge_id))
                    found.append(other)
            earlier.update(frontier)
            frontier = {
                "exclude": sorted(set(found) - earlier),
                "carryover": sorted(set(found) | earlier),
                None: found,
            }[style]
        least = dict.fromkeys(seeds if retain else [], (0, 0))
        for _, hop, major, minor, _ in rows:
            for vertex, key in ((major, (hop, 0)), (minor, (hop, 1))):
                least[vertex] = min(least.get(vertex, key), key)
        ranked = sorted(least, key=lambda vertex: (least[vertex], rng.random()))
        maps = [[v for v in ranked if kind(v) == t] for t in range(3 if typed else 1)]
        batch = Batch(label, seeds, rows, maps)
        rows.sort(key=lambda r, b=batch: (*r[:2], b.local(r[2]), b.local(r[3])))
        batches.append(batch)
    return Run(batches, hops, TYPED if typed else None, retain)


def weight(edge_id):
    return (edge_id % 1000) / 8


def offsets(sizes):
    return [0, *accumulate(sizes)]


def as_dict(run, *, renumber=True, old=False, compression="COO", per_hop=False):
    """pylibcugraph's dict. The old one has None for absent keys, and a batch_id a batch."""
    by_type = run.schema is not None and renumber
    types = len(run.schema.edge_types) if run.schema else 1
    if by_type:
        keys = [(t, h) for t in range(types) for h in range(run.hops)]
    else:
        keys = [(None, h) for h in range(run.hops * types)]
    cells = [
        (place, batch, [r for r in batch.rows if r[1] == hop and kind in (None, r[0])])
        for place, batch in enumerate(run.batches)
        for kind, hop in keys
    ]
    rows = [(place, batch, row) for place, batch, own in cells for row in own]
    out = {
        "majors": [b.local(r[2]) if renumber else r[2] for _, b, r in rows],
        "minors": [b.local(r[3]) if renumber else r[3] for _, b, r in rows],
        "edge_id": [r[4] for _, _, r in rows],
        "batch_id": run.labels if old else [place for place, _, _ in rows],
        "label_hop_offsets": offsets(len(own) for _, _, own in cells),
    }
    if run.schema:
        out["edge_type"] = list(range(len(rows))) if renumber else [r[0] for _, _, r in rows]
    if renumber:
        maps = [ids for batch in run.batches for ids in batch.maps]
        out["renumber_map"] = [vertex for ids in maps for vertex in ids]
        out["renumber_map_offsets"] = offsets(map(len, maps))
    if by_type:
        out["label_type_hop_offsets"] = out.pop("label_hop_offsets")
        _add_edge_maps(out, run, types)
    if compression != "COO":
        _compress(out, run, compression.startswith("D"), per_hop)
    out = {key: np.array(v, np.int32 if key == "batch_id" else np.int64) for key, v in out.items()}
    out["weight"] = np.array([weight(r[4]) for _, _, r in rows], np.float32)
    if old:
        out = (
            dict.fromkeys(["majors", "major_offsets", "edge_type", "hop_id", "renumber_map"]) | out
        )
    return out


def _add_edge_maps(out, run, types):
    maps, out["edge_id"] = [], []
    for batch in run.batches:
        for kind in range(types):
            own = [row for row in batch.rows if row[0] == kind]
            maps.append(list(dict.fromkeys(e for _, e in sorted((r[1], r[4]) for r in own))))
            out["edge_id"] += [maps[-1].index(row[4]) for row in own]
    out["edge_renumber_map"] = [edge_id for ids in maps for edge_id in ids]
    out["edge_renumber_map_offsets"] = offsets(map(len, maps))


def _compress(out, run, doubly, per_hop):
    parts = []  # for each batch and hop: its rows' vertices, and its edges' majors
    for batch in run.batches:
        majors, minors = (
            [[batch.local(r[end]) for r in batch.rows if r[1] == h] for h in range(run.hops)]
            for end in (2, 3)
        )
        seen = [batch.local(seed) for seed in batch.seeds] if run.retain else []
        start = 0
        for hop in range(run.hops):
            seen += majors[hop]
            if doubly:
                vertices = sorted(set(majors[hop]))
            elif per_hop:
                vertices = range(max(seen, default=-1) + 1)
            else:
                later = [major for own in majors[hop + 1 :] for major in own]
                stop = later[0] if later else max(sum(majors, []), default=-1) + 1  # noqa: RUF017
                vertices, start = range(start, stop), stop
            parts.append((vertices, majors[hop]))
            seen += minors[hop]
    del out["majors"]
    if doubly:
        out["majors"] = [vertex for vertices, _ in parts for vertex in vertices]
    out["major_offsets"] = offsets(own.count(v) for vertices, own in parts for v in vertices)
    out["label_hop_offsets"] = offsets(len(vertices) for vertices, _ in parts)


def padded(columns):
    """A table of unequal arrays, which end in nulls."""
    longest = max(map(len, columns.values()))
    arrays = {name: pa.array(np.asarray(values)) for name, values in columns.items()}
    return pa.table(
        {n: pa.concat_arrays([a, pa.nulls(longest - len(a), a.type)]) for n, a in arrays.items()}
    )


def as_frames(run, form, *, renumber=False, legacy=False, hop_column=True, **compressed):
    """What the Python samplers return, as tables. The offsets have form A, B, C, or None."""
    out = as_dict(run, renumber=renumber, old=True, **compressed)
    by_hop = out["label_hop_offsets"]
    names = ["sources", "destinations"] if legacy else ["majors", "minors"]
    edges = {new: out[old] for new, old in zip(names, ["majors", "minors"], strict=True)}
    edges |= {key: out[key] for key in ("weight", "edge_id", "edge_type", "major_offsets")}
    edges = {name: array for name, array in edges.items() if array is not None}
    edges.setdefault("edge_type", np.empty(0, np.int32))
    stride = (len(by_hop) - 1) // len(run.batches)
    if hop_column:
        edges["hop_id"] = np.tile(np.arange(stride), len(run.batches)).repeat(np.diff(by_hop))
    cut = slice(-1 if form == "A" else None)
    cuts = {
        "offsets": by_hop if form == "C" else by_hop[::stride][cut],
        "batch_id": out["batch_id"],
    }
    mapping = {"map" if legacy else "renumber_map": out["renumber_map"]}
    if renumber:
        cuts["renumber_map_offsets"] = out["renumber_map_offsets"][cut]
    if form is None:
        edges["batch_id"] = out["batch_id"].repeat(np.diff(by_hop[::stride]))
        if renumber:
            mapping["batch_id"] = out["batch_id"].repeat(np.diff(out["renumber_map_offsets"]))
    frames = [edges, *([cuts] if form else []), *([mapping] if renumber else [])]
    return tuple(map(padded, frames))


def bulk_tables(run, release, *, renumber=True, size=2, **compressed):
    """BulkSampler's files by name. The batch IDs of a file must be consecutive."""
    out, files = as_dict(run, renumber=renumber, old=True, **compressed), {}
    for first in range(0, len(run.batches), size):
        labels = run.labels[first : first + size]
        by_hop = out["label_hop_offsets"][first * run.hops : (first + size) * run.hops + 1]
        if renumber:
            starts = out["renumber_map_offsets"][first : first + size + 1]
            ids = out["renumber_map"][starts[0] : starts[-1]]
        if compressed:
            rows = out["major_offsets"][by_hop[0] : by_hop[-1] + 1]
            columns = {k: out[k][rows[0] : rows[-1]] for k in ("minors", "weight", "edge_id")}
            columns |= {"major_offsets": rows, "map": ids, "label_hop_offsets": by_hop}
            columns |= {"renumber_map_offsets": starts, "edge_type": np.empty(0, np.int32)}
        else:
            ends = ["majors", "minors"] if release >= "23.10" else ["sources", "destinations"]
            keys = dict(zip(ends, ["majors", "minors"], strict=True))
            keys |= {"weight": "weight", "edge_id": "edge_id"}
            columns = {name: out[key][by_hop[0] : by_hop[-1]] for name, key in keys.items()}
            hop = np.arange(run.hops, dtype=np.int32 if release == "23.06" else np.uint8)
            columns["hop_id"] = np.tile(hop, len(labels)).repeat(np.diff(by_hop))
            columns["batch_id"] = np.array(labels, np.int32).repeat(np.diff(by_hop[:: run.hops]))
            if release == "23.06":
                columns["edge_type"] = np.empty(0, np.int32)
                columns["__index_level_0__"] = np.arange(by_hop[0], by_hop[-1])
            if renumber:
                columns["map"] = np.concatenate([starts - starts[0] + len(starts), ids])
        files[f"batch={labels[0]}-{labels[-1]}.parquet"] = padded(columns)
    return files


def write(files, folder):
    folder.mkdir(exist_ok=True)
    for name, table in files.items():
        pq.write_table(table, folder / name)
    return folder


def listed(column):
    return np.asarray(column).tolist()


def edges_of(result):
    """Return the rows as (batch, edge type, hop, major, minor, edge ID), in original IDs."""
    rows, schema = [], result.schema
    for batch in result:
        views = batch.src, batch.dst, batch.edges, batch.edges_per_hop
        for kind, triple in enumerate(schema.edge_types if schema else [None]):
            src, dst, frame, counts = (view[triple] if schema else view for view in views)
            maps = [batch.vertices[triple[end]] if schema else batch.vertices for end in (0, 2)]
            ends = [
                [listed(m)[i] for i in listed(e)] for m, e in zip(maps, (src, dst), strict=True)
            ]
            hops = np.arange(len(counts)).repeat(counts).tolist()
            ids = listed(frame["edge_id"])
            assert listed(frame["weight"]) == [weight(edge_id) for edge_id in ids]
            ends = ends if result.major == "src" else ends[::-1]
            rows += [(batch.batch_id, kind, *row) for row in zip(hops, *ends, ids, strict=True)]
    return sorted(rows)


def assert_holds(result, run, *, wrapped, labels=None):
    """Check a result's edges and counts against the run, and its local IDs if it is `wrapped`."""
    labels = dict(zip(run.labels, labels or run.labels, strict=True))
    assert result.batch_ids.tolist() == sorted(labels.values())
    assert result.num_hops == run.hops
    assert edges_of(result) == sorted((labels[b.label], *r) for b in run.batches for r in b.rows)
    for expected in run.batches:
        batch = result.batch(labels[expected.label])
        rows = [oracle.Row(major, minor, hop) for _, hop, major, minor, _ in expected.rows]
        hops = oracle.vertex_hops(rows, expected.seeds if run.retain else [])
        vertices, counts = (
            list(view.values()) if run.schema else [view]
            for view in (batch.vertices, batch.nodes_per_hop)
        )
        for ids, count, due in zip(vertices, counts, expected.maps, strict=True):
            assert listed(ids) == due if wrapped else sorted(listed(ids)) == sorted(due)
            assert [hops[v] for v in listed(ids)] == np.arange(len(count)).repeat(count).tolist()
