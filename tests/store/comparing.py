"""Whether two results are the same in all that a user can see."""

import numpy as np
import pandas as pd

import cugraph_renumber as cr
from cugraph_renumber.results.access import tables_of
from cugraph_renumber.store import writing

BATCH_FIELDS = ["vertices", "src", "dst", "edges", "nodes_per_hop", "edges_per_hop", "seed_index"]


def assert_same(got, expected):
    assert type(got) is type(expected)
    if isinstance(expected, dict):
        assert list(got) == list(expected)
        for key in expected:
            assert_same(got[key], expected[key])
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(got, expected, check_exact=True, check_freq=False)
    elif hasattr(expected, "schema"):
        assert got.schema == expected.schema
        rows = "to_pylist" if hasattr(got, "to_pylist") else "to_dicts"
        assert getattr(got, rows)() == getattr(expected, rows)()
    else:
        assert got.dtype == expected.dtype
        np.testing.assert_array_equal(np.asarray(got), np.asarray(expected))


def assert_same_batches(got, expected):
    seeds, disjoint = tables_of(expected).seeds, tables_of(expected).map.subgraph is not None
    fields = BATCH_FIELDS + ["edge_label_index"] * seeds.links + ["subgraph"] * disjoint
    for ours, theirs in zip(got, expected, strict=True):
        assert ours.batch_id == theirs.batch_id
        for name in fields:
            assert_same(getattr(ours, name), getattr(theirs, name))


def assert_same_result(got, expected):
    for name in ("num_hops", "major", "order", "schema", "engine"):
        assert getattr(got, name) == getattr(expected, name)
    assert_same_batches(got, expected)
    for name in ("batch_ids", "vertex_offsets", "edges", "renumber_map", "src", "vertices"):
        assert_same(getattr(got, name), getattr(expected, name))
    assert_same(got.restore(), expected.restore())
    if (label := tables_of(expected).seeds.label) is not None:
        assert_same(tables_of(got).seeds.label, label)
    assert_same(tables_of(got).seeds.columns, tables_of(expected).seeds.columns)


def round_trip(result, path):
    result.to_parquet(path)
    stored = cr.read_parquet(path)
    assert_same_result(stored, result)
    return stored


def write_parts(path, results, row_keys=None, **options):
    keys = row_keys or [None] * len(results)
    with writing.open_draft(path, **options) as draft:
        writing.write_results(draft, zip(results, keys, strict=True))
    return cr.read_parquet(path)
