"""Damaged offsets, dicts and files give RenumberError, or just what the damaged input says.

Some damage leaves valid output of another sample, so "right" is decided by a naive decoder.
"""

import tracemalloc
from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from tests import oracle
from tests.interop.cugraph.layouts import as_dict, as_frames, bulk_tables, padded, sample, write

EXTREMES = [-1, 0, 1, 10**9, 2**31 - 1, 2**31, 2**32 + 1, 2**63 - 1, -(2**63)]
MEMORY = 2**25


def damage(columns, rng):
    """Return the columns, with one change to one of the integer ones."""
    names = [n for n, a in columns.items() if a is not None and len(a) and a.dtype.kind in "iu"]
    name = rng.choice(names + 2 * [n for n in names if "offsets" in n or n == "map"])
    values = columns[name].astype(np.int64)
    at = rng.integers(min(len(values), rng.choice([4, len(values)])))
    match rng.integers(9):
        case 0 | 1:
            values[at] = EXTREMES[rng.integers(len(EXTREMES))]
        case 2 | 3:
            values[at] += rng.choice([-2, -1, 1, 2])
        case 4:
            values = np.delete(values, at)
        case 5:
            values = np.insert(values, at, values[at])
        case 6:
            values = values[:at]
        case 7:
            values[-1] = EXTREMES[rng.integers(len(EXTREMES))]
            values = values.view(np.uint64)
        case 8:
            return {other: array for other, array in columns.items() if other != name}
    return {**columns, name: values}


def trimmed(table):
    return {name: table[name].drop_null().to_numpy() for name in table.column_names}


def lists(columns):
    return {name: array.tolist() for name, array in columns.items() if array is not None}


def spans(offsets, end):
    assert offsets == sorted(offsets) and (offsets[0], offsets[-1]) == (0, end)
    return [range(*pair) for pair in pairwise(offsets)]


def decode(out, batches, schema=None, per_hop=False):
    """Return a dict's edges as (batch position, hop, major, minor), with original IDs."""
    types, kinds = (len(schema.edge_types), len(schema.node_types)) if schema else (1, 1)
    offsets = out["label_type_hop_offsets" if schema else "label_hop_offsets"]
    hops, rest = divmod(len(offsets) - 1, batches * types)
    assert not rest
    rows = [range(i, i + 1) for i in range(len(out["minors"]))]
    if "major_offsets" in out:
        rows = spans(out["major_offsets"], len(out["minors"]))
    ids, edges = out.get("renumber_map"), []
    for cell, span in enumerate(spans(offsets, len(rows))):
        batch, hop = cell // (hops * types), cell % hops
        for row in span:
            first = offsets[cell if per_hop else cell - hop]
            major = out["majors"][row] if "majors" in out else row - first
            for ends in ([major, out["minors"][i]] for i in rows[row]):
                for side in (0, 1) if ids is not None else ():
                    kind = 0
                    if schema:
                        kind = schema.node_type_id(
                            schema.edge_types[cell // hops % types][2 * side]
                        )
                    own = spans(out["renumber_map_offsets"], len(ids))[batch * kinds + kind]
                    assert ends[side] >= 0
                    ends[side] = ids[own[ends[side]]]
                edges.append((batch, hop, *ends))
    return edges


def rows_of(result, per_hop=False):
    """Return (batch ID, hop, major, minor) in row order, once the map is seen to fit them."""
    frame = {name: np.asarray(result.restore()[name]).tolist() for name in ("majors", "minors")}
    batch, hop = (np.asarray(result.edges[name]).tolist() for name in ("batch_id", "hop_id"))
    rows = list(zip(batch, hop, frame["majors"], frame["minors"], strict=True))
    table = [np.asarray(result.renumber_map[n]).tolist() for n in ("batch_id", "vertex", "hop")]
    claimed = {(b, vertex): hop for b, vertex, hop in zip(*table, strict=True)}
    assert len(claimed) == len(table[0])
    for b in set(batch):
        own = [oracle.Row(major, minor, hop) for of, hop, major, minor in rows if of == b]
        majors = {row.major for row in own}
        for vertex, hop in oracle.vertex_hops(own, []).items():
            # A retained seed is never expanded, or else is stated by the offsets of hop 0.
            may_be_seed = per_hop or vertex not in majors
            assert claimed[b, vertex] == hop or (claimed[b, vertex] == 0 and may_be_seed)
    return rows


@pytest.fixture
def attempt():
    """Call a reader, and return None if it refuses. It may not allocate much either way."""
    cr.renumber_arrays([1], [2], [0], [0])  # so that loading the engine is not counted
    outcomes = Counter()

    def call(read, *args, **options):
        tracemalloc.start()
        try:
            result = read(*args, **options)
        except cr.RenumberError:
            result = None
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert peak < MEMORY
        outcomes[result is None] += 1
        return result

    yield call
    assert outcomes[True] and outcomes[False]


DICTS = {
    "raw": {"renumber": False},
    "raw-old": {"renumber": False, "old": True},
    "coo": {},
    "csr": {"compression": "CSR", "old": True},
    "csr-per-hop": {"compression": "CSR", "per_hop": True},
    "dcsr": {"compression": "DCSR"},
    "typed": {},
}


@pytest.mark.parametrize("kind", DICTS)
def test_dicts(attempt, kind):
    rng, layout = np.random.default_rng(6), DICTS[kind]
    per_hop = layout.get("per_hop", False)
    run = sample(rng, hops=2, typed=kind == "typed", style="carryover" if per_hop else "exclude")
    whole = as_dict(run, **layout)
    for _ in range(150):
        given = damage(whole, rng)
        result = attempt(cr.from_cugraph, given, schema=run.schema)
        out = lists(given)
        if result is None or not any("hop_offsets" in key for key in out):
            continue
        if "renumber_map_offsets" in whole and "renumber_map_offsets" not in out:
            out["renumber_map_offsets"] = [0, len(out["renumber_map"])]
        rows, expected = rows_of(result, per_hop), decode(out, len(result), run.schema, per_hop)
        assert [row[1:] for row in rows] == [row[1:] for row in expected]
        labels = out.get("batch_id", range(len(result)))
        due = labels if len(labels) == len(rows) else [labels[row[0]] for row in expected]
        assert [row[0] for row in rows] == due


@pytest.mark.parametrize("renumber", [False, True])
@pytest.mark.parametrize("form", ["A", "B", "C"])
def test_offsets_frames(attempt, form, renumber):
    rng = np.random.default_rng(7)
    run = sample(rng, labels=(4, 6, 9), hops=2)
    edges, cuts, *mapping = as_frames(run, form, renumber=renumber, hop_column=form != "C")
    for _ in range(80):
        given = damage(trimmed(cuts), rng)
        result = attempt(cr.from_cugraph, edges, padded(given), *mapping)
        if result is None:
            continue
        out = lists(trimmed(edges) | given | (trimmed(mapping[0]) if mapping else {}))
        labels = out["batch_id"]
        for key, of in (("offsets", "minors"), ("renumber_map_offsets", "renumber_map")):
            if key in out and len(out[key]) == len(labels):
                out[key].append(len(out[of]))
        expected = decode({**out, "label_hop_offsets": out["offsets"]}, len(labels))
        hops = out.get("hop_id", [row[1] for row in expected])
        assert rows_of(result) == [
            (labels[row[0]], hop, *row[2:]) for row, hop in zip(expected, hops, strict=True)
        ]


@pytest.mark.parametrize("layout", ["coo", "csr", "csr-per-hop"])
def test_bulk_sampler_files(attempt, tmp_path, layout):
    rng, per_hop = np.random.default_rng(8), layout == "csr-per-hop"
    run = sample(rng, labels=range(4), hops=2, style="carryover" if per_hop else "exclude")
    name = "batch=2-3.parquet"
    compressed = {} if layout == "coo" else {"compression": "CSR", "per_hop": per_hop}
    whole = trimmed(bulk_tables(run, "25.04", **compressed)[name])
    for _ in range(120):
        given = damage(whole, rng)
        result = attempt(cr.read_bulk_sampler, write({name: padded(given)}, tmp_path))
        if result is None:
            continue
        out = lists(given)
        if layout == "coo":
            columns = [out[key] for key in ("batch_id", "hop_id", "majors", "minors")]
            expected = list(zip(*columns, strict=True))
            if ids := out.get("map"):
                maps = {2: ids[ids[0] : ids[1]], 3: ids[ids[1] : ids[2]]}
                expected = [(b, hop, maps[b][u], maps[b][v]) for b, hop, u, v in expected]
        else:
            out = {k: [x - v[0] for x in v] if "offsets" in k else v for k, v in out.items()}
            edges = decode({**out, "renumber_map": out["map"]}, 2, per_hop=per_hop)
            expected = [(2 + batch, *rest) for batch, *rest in edges]
        assert rows_of(result, per_hop) == expected


@pytest.mark.parametrize("compressed", [{}, {"compression": "CSR"}])
def test_columns_of_other_types_and_with_holes(tmp_path, compressed):
    name = "batch=0-1.parquet"
    table = bulk_tables(sample(np.random.default_rng(9)), "25.04", **compressed)[name]
    for place, column in enumerate(table.column_names):
        if column in ("weight", "edge_id", "edge_type"):
            continue
        values = table[column].to_pylist()
        for bad in ([None, *values[1:]], [0.5] * len(values), [[1]] * len(values)):
            damaged = table.set_column(place, column, pa.array(bad))
            with pytest.raises(cr.RenumberError, match=name):
                cr.read_bulk_sampler(write({name: damaged}, tmp_path))
