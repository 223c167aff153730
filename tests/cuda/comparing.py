"""Results on the device against the CPU engine's."""

import dataclasses

import numpy as np

import cugraph_renumber as cr


def columns_of(df):
    return {name: df[name].to_numpy() for name in df.columns}


def upload(cp, columns):
    return {name: cp.asarray(array) for name, array in columns.items()}


def renumber_both(cp, df, engine=None, **options):
    """Return the result of device arrays, and the CPU engine's of the same on the host."""
    columns, options = columns_of(df), {"check": False, **options}  # most rows here are random
    ours = cr.renumber(upload(cp, columns), engine=engine, **options)
    return ours, cr.renumber(columns, engine="cpu", **options)


def assert_same(ours, expected, cp=None):
    """Compare arrays in any nesting, dtypes too. With `cp`, ours must be on the device."""
    if isinstance(expected, dict):
        assert list(ours) == list(expected)
        assert_same(list(ours.values()), list(expected.values()), cp)
    elif isinstance(expected, list | tuple):
        for one, other in zip(ours, expected, strict=True):
            assert_same(one, other, cp)
    elif dataclasses.is_dataclass(expected):
        names = [field.name for field in dataclasses.fields(expected) if field.name[0] != "_"]
        assert_same(*([getattr(side, n) for n in names] for side in (ours, expected)), cp)
    elif isinstance(expected, np.ndarray):
        assert cp is None or isinstance(ours, cp.ndarray)
        host = ours if isinstance(ours, np.ndarray) else ours.get()
        np.testing.assert_array_equal(host, expected, strict=True)
    else:
        assert ours == expected


def assert_same_result(ours, expected, cp):
    for name in ("src", "dst", "vertices", "edges", "renumber_map"):
        assert_same(getattr(ours, name), getattr(expected, name), cp)
    assert_same(ours.restore(), expected.restore(), cp)
    assert_same([ours.batch_ids, ours.num_hops], [expected.batch_ids, expected.num_hops])
    for one, other in zip(ours[:5], expected[:5], strict=True):
        assert_same_batch(one, other, cp)


def assert_same_batch(ours, expected, cp):
    for name in ("vertices", "src", "dst", "edges", "seed_index"):
        assert_same(getattr(ours, name), getattr(expected, name), cp)
    for name in ("batch_id", "nodes_per_hop", "edges_per_hop"):
        assert_same(getattr(ours, name), getattr(expected, name))
    assert repr(ours) == repr(expected)
