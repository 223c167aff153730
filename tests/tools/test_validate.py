"""validate accepts every right numbering, and catches each kind of wrong one."""

import ast
import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from cugraph_renumber.tools import rule, validation
from tests import oracle, samples

DF = pd.DataFrame(
    {
        "src": [1, 10, 10, 30, 20, 10],
        "dst": [2, 30, 20, 50, 40, 60],
        "hop": [0, 0, 0, 1, 1, 1],
        "batch_id": [3, 7, 7, 7, 7, 7],
        "edge_id": range(6),
    }
)
SEEDS = {3: [1], 7: [11, 10, 11], 9: [5]}  # batch 7's map is 11 10 | 30 20 | 50 40 60


def case(rng, kind, layout):
    pool = None
    if kind == "strings":
        pool = np.array([f"<{i}é" for i in range(12)], object)
    elif kind in samples.INTEGER_DTYPES:
        pool = samples.id_pool(rng, kind, 12)
    batches = np.array(["b", "a", "c"], object) if kind == "strings" else (10**18, -1, 4)
    make = samples.random_typed_sample if kind == "typed" else samples.random_sample
    df, seeds = make(rng, pool=pool, batches=batches, layout=layout)
    options = {"seeds": seeds, "schema": samples.SCHEMA if kind == "typed" else None}
    if kind == "disjoint":
        options["seeds"] = {b: rng.integers(0, 25, 3) for b in batches}
        df, options["disjoint"] = df.assign(tree=rng.integers(0, 3, len(df))), "tree"
    elif kind in ("given", "sorted"):
        options["seeds"] = cr.LinkSeeds({b: rng.integers(0, 25, (2, 3)) for b in batches}, kind)
    return df, options


KINDS = ["int8", "uint64", "strings", "typed", "disjoint", "given", "sorted"]


@pytest.mark.parametrize("order", samples.ORDERS)
@pytest.mark.parametrize("kind", KINDS)
def test_right_results_pass(kind, order):
    rng = np.random.default_rng(0)
    for trial, layout in enumerate(samples.LAYOUTS):
        df, options = case(rng, kind, layout)
        options.update(order=order, major=("src", "dst")[trial % 2])
        result = df.renumber(check=False, **options)
        assert cr.validate(df, result) is None
        cr.validate(df, result, **options)
        cr.validate(df, (result.edges, result.renumber_map), **options)


@pytest.mark.parametrize("order", samples.ORDERS)
def test_the_oracles_numbering_passes_without_any_engine(order):
    df, seeds = samples.random_sample(np.random.default_rng(1), layout="shuffled")
    columns = [df[name].tolist() for name in ("src", "dst", "hop", "batch_id")]
    src, dst, table, _ = oracle.renumber(*columns, seeds, order=order)
    mapping = pd.DataFrame(table, columns=["batch_id", "local_id", "vertex", "hop"])
    cr.validate(df, (df.assign(src=src, dst=dst), mapping[::-1]), seeds=seeds, order=order)


def test_the_checking_code_imports_no_engine():
    for module in (rule, validation):
        nodes = ast.walk(ast.parse(Path(module.__file__).read_text()))
        imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        assert not [name for name in imported if "engines" in name or name.endswith(".api")]


def swapped(result, first, second):
    """Return the result in which two entries of one map trade places, in the edges too."""
    tables = result._tables
    moved = np.arange(len(tables.map.vertices))
    moved[[first, second]] = second, first
    shift = moved - np.arange(len(moved))
    edges = result.edges.assign(
        **{end: getattr(tables.rows, end) + shift[tables.map_rows(end)] for end in ("src", "dst")}
    )
    mapping = result.renumber_map
    return edges, mapping.assign(local_id=mapping["local_id"] + shift)


@pytest.mark.parametrize("order", samples.ORDERS)
@pytest.mark.parametrize("kind", KINDS)
def test_any_two_vertices_that_trade_places_are_caught(kind, order):
    rng = np.random.default_rng(2)
    df, options = case(rng, kind, "shuffled")
    result = df.renumber(order=order, check=False, **options)
    offsets = result.vertex_offsets
    largest = np.diff(offsets).argmax()
    batch = result.batch_ids.item(largest // (3 if kind == "typed" else 1))
    for first in range(offsets[largest], offsets[largest + 1] - 1)[:12]:
        with pytest.raises(cr.RenumberError, match=f"Batch {batch!r}: vertex .* has local ID"):
            cr.validate(df, swapped(result, first, first + 1), order=order, **options)


@pytest.mark.parametrize("order", samples.ORDERS)
def test_without_ties_only_the_tiers_count(order):
    tiers = [{11, 10}, {30, 20}, {50, 40, 60}]
    result = DF.renumber(seeds=SEEDS, order=order)
    ids = result.vertices.tolist()
    for first, second in combinations(range(2, 9), 2):
        edges, mapping = swapped(result, first, second)
        claim, options = (edges[::-1], mapping), {"seeds": SEEDS, "order": order, "ties": False}
        if any({ids[first], ids[second]} <= tier for tier in tiers):
            cr.validate(DF, claim, **options)
        else:
            with pytest.raises(cr.RenumberError, match=f"Batch 7: .*order='{order}' goes"):
                cr.validate(DF, claim, **options)


def changed(frame, row, **values):
    frame = frame.copy()
    for name, value in values.items():
        frame.loc[row, name] = value
    return frame


FAULTS = {
    "a vertex left out": (None, lambda m: m.drop(8), "vertex 60 is missing"),
    "a vertex twice": (None, lambda m: changed(m, 2, vertex=60), "60 .* more than once"),
    "a stranger": (
        None,
        lambda m: pd.concat([m, changed(m, 8, local_id=7, vertex=99)[8:9]]),
        "vertex 99 is in the map, but in no row",
    ),
    "a gap": (None, lambda m: changed(m, 8, local_id=7), "local ID 7 where 6 is due"),
    "a shared local ID": (None, lambda m: changed(m, 8, local_id=5), "local ID 5 where 6"),
    "not the least hop": (None, lambda m: changed(m, 3, hop=1), "10 has hop 1 .* least hop is 0"),
    "a wrong endpoint": (lambda e: changed(e, 4, dst=4), None, "row 4 .* 20 to vertex 50"),
    "an ID past the map": (lambda e: changed(e, 2, src=7), None, "src has local ID 7 at row 2"),
    "a negative ID": (lambda e: changed(e, 2, dst=-1), None, "dst has local ID -1"),
    "a lost row": (lambda e: e.drop(3), None, "has 5 rows, but the result has 4"),
    "a reversed row": (lambda e: changed(e, 1, src=2, dst=1), None, "row 1 .* 30 to vertex 10"),
    "a changed hop": (lambda e: changed(e, 5, hop=0), None, "row 5 .* at hop 0"),
    "a misaligned edge ID": (lambda e: changed(e, 5, edge_id=4), None, "edge ID 4"),
}


@pytest.mark.parametrize("ties", [True, False])
@pytest.mark.parametrize("fault", FAULTS)
def test_each_kind_of_fault_is_named_with_its_batch(fault, ties):
    result = DF.renumber(seeds=SEEDS)
    *changes, message = FAULTS[fault]
    frames = result.edges, result.renumber_map
    claim = [change(f) if change else f for change, f in zip(changes, frames, strict=True)]
    with pytest.raises(cr.RenumberError, match=f"^Batch 7: .*{message if ties else ''}"):
        cr.validate(DF, claim, seeds=SEEDS, ties=ties)


def test_rows_must_keep_their_order_unless_ties_are_off():
    result = DF.renumber()
    claim = result.edges.iloc[[0, 2, 1, 3, 4, 5]], result.renumber_map
    cr.validate(DF, claim, ties=False)
    with pytest.raises(cr.RenumberError, match="Batch 7: row 1"):
        cr.validate(DF, claim)


def test_a_result_of_other_options_is_caught():
    result = DF.renumber(seeds=SEEDS)
    for options, message in [
        ({"order": "sorted"}, "Batch 7: vertex 11 has local ID 0, before vertex 10"),
        ({"major": "dst"}, "Batch 3: vertex 2 has hop 1"),
        ({"seeds": {**SEEDS, 7: [10, 11]}}, "Batch 7: vertex 11 has local ID 0"),
        ({"seeds": {**SEEDS, 7: [11, 10, 10]}}, "Batch 7: seed_index is wrong for vertex 10"),
        ({"seeds": {**SEEDS, 7: [11, 10]}}, "Batch 7: seed_index is not as long"),
        ({"seeds": {**SEEDS, 8: []}}, "Batch 8: it is missing"),
        ({"seeds": {3: [1], 7: SEEDS[7]}}, "Batch 9: it has neither rows nor seeds"),
        ({"num_hops": 3}, "has 2 hops, not 3"),
    ]:
        with pytest.raises(cr.RenumberError, match=message):
            cr.validate(DF, result, **options)


def test_types_and_subgraphs_that_share_a_numbering_are_caught():
    df = pd.DataFrame({"src": [1, 2], "dst": [1, 1], "edge_type": 0, "tree": [0, 1]})
    seeds, merged = {"user": [1, 2]}, df.renumber(seeds=[1, 2])
    claim = merged.edges, merged.renumber_map.assign(vertex_type="user")
    with pytest.raises(cr.RenumberError, match="vertex 1 of type 'item' is missing"):
        cr.validate(df, claim, schema=samples.SCHEMA, seeds=seeds)
    with pytest.raises(cr.RenumberError, match="is missing"):
        cr.validate(df, merged, seeds=[1, 2], disjoint="tree")


def test_views_that_disagree_with_the_frames_are_caught():
    tables = DF.renumber(seeds=SEEDS)._tables
    counts = tables.map.nodes_per_hop.copy()
    counts[1, 0] = 3, 1, 3
    for changes, message in [
        ({"map": replace(tables.map, nodes_per_hop=counts)}, "vertex 30 has hop 0"),
        ({"rows": replace(tables.rows, offsets=np.array([0, 1, 1, 4, 6, 6, 6]))}, "edges_per_hop"),
        (
            {"rows": replace(tables.rows, position=np.array([0, 1, 2, 4, 3, 5]))},
            "batch.src differs",
        ),
        ({"rows": replace(tables.rows, dst=tables.rows.dst[::-1])}, "batch.dst differs"),
        ({"seeds": replace(tables.seeds, index=np.array([0, 0, 9, 0, 0]))}, "outside the map"),
    ]:
        with pytest.raises(cr.RenumberError, match=f"Batch [37]: .*{message}"):
            cr.validate(DF, cr.RenumberResult(replace(tables, **changes)))


@pytest.mark.parametrize("kind", ["strings", "typed", "disjoint", "sorted"])
def test_stored_results(tmp_path, kind):
    df, options = case(np.random.default_rng(3), kind, "shuffled")
    df.renumber(check=False, **options).to_parquet(tmp_path / "result")
    stored = cr.read_parquet(tmp_path / "result")
    cr.validate(df, stored)
    cr.validate(df, stored, **options)
    with pytest.raises(cr.RenumberError, match=r"^Batch"):
        cr.validate(df[::-1], stored)


def test_other_holders_and_column_names():
    table = pa.Table.from_pandas(DF)
    cr.validate(table, cr.renumber(table, seeds=SEEDS), seeds=SEEDS)
    arrays = {name: DF[name].to_numpy() for name in ("src", "dst", "hop", "batch_id")}
    cr.validate(arrays, cr.renumber_arrays(**arrays))
    renamed = DF.rename(columns={"src": "u", "batch_id": "g"})
    cr.validate(renamed, renamed.renumber(columns={"src": "u", "batch_id": "g", "hop": None}))
    one = DF[1:].drop(columns="batch_id")
    cr.validate(one, (one.renumber().edges, {"vertex": [10, 30, 20, 50, 40, 60]}))


@pytest.mark.parametrize("seeds", [None, [4, 2], {5: [4]}, {"a": ["x"]}])
@pytest.mark.parametrize("columns", [["src", "dst"], list(DF)])
def test_no_rows(columns, seeds):
    df = DF[columns][:0]
    cr.validate(df, df.renumber(seeds=seeds))
    cr.validate(df, df.renumber(seeds=seeds), seeds=seeds)


def test_bad_arguments():
    result = DF.renumber()
    for claim, options, message in [
        (result.edges, {}, "Expected a result or"),
        ((result.edges, result.edges), {}, "needs a vertex column"),
        (result, {"ties": "no"}, "True or False"),
        (result, {"tie": False}, "Unknown option"),
        (result, {"seeds": [1]}, "need batch IDs"),
    ]:
        with pytest.raises(cr.RenumberError, match=message):
            cr.validate(DF, claim, **options)
    dd = pytest.importorskip("dask.dataframe")
    with pytest.raises(cr.RenumberError, match="compute"):
        cr.validate(dd.from_pandas(DF, 1), result)


@pytest.mark.parametrize("scale", [1, 2**40, 2**62])
def test_sorting_by_keys_of_any_range(scale):
    keys = np.random.default_rng(4).integers(-2, 2, (3, 50)) * scale
    assert rule.in_order_of(*keys).tolist() == np.lexsort(keys[::-1]).tolist()


def test_the_numberings_that_pyg_and_dgl_made(shared):
    folders = sorted((shared / "cases" / "recorded").iterdir())
    assert folders
    for folder in folders:
        about = json.loads((folder / "case.json").read_text())
        df, seeds, edges, mapping = (
            pd.read_parquet(folder / f"{name}.parquet")
            for name in ("sample", "seeds", "expected_edges", "expected_map")
        )
        options = {"seeds": seeds}
        if "node_types" in about:
            options["schema"] = cr.Schema(about["node_types"], about["edge_types"])
        theirs = df.assign(**edges), mapping
        cr.validate(df, theirs, major="dst", **options)
        with pytest.raises(cr.RenumberError, match="before vertex"):
            cr.validate(df, theirs, major="dst", order="sorted", **options)


@pytest.mark.parametrize("hops", [[1, 2], [1, 0]])
def test_hops_that_count_otherwise(hops):
    df = DF.assign(hop=np.array(hops)[DF["hop"]])
    result = df.renumber(seeds=SEEDS, hops=hops, num_hops=3)
    cr.validate(df, result)
    cr.validate(df, (result.edges, result.renumber_map), seeds=SEEDS, hops=hops)
    with pytest.raises(cr.RenumberError, match=r"Batch 3: .* its least hop is 2"):
        cr.validate(df, result, hops=hops[::-1])


def test_a_batch_key_of_several_columns():
    df, columns = DF.assign(epoch=list("aaabbb")), {"batch_id": ["epoch", "batch_id"]}
    seeds = pd.DataFrame({"epoch": ["b"], "batch_id": [7], "vertex": [20]})
    result = df.renumber(columns=columns, seeds=seeds, check=False)
    cr.validate(df, result)
    cr.validate(df, result, seeds=seeds)
    with pytest.raises(cr.RenumberError, match=r"Batch \('b', 7\): vertex 30 has hop 1"):
        cr.validate(df, result, seeds={("b", 7): [30, 20]})


def test_endpoint_types_in_columns():
    schema = cr.Schema(["user", "item"], ["user:buys:item", "user:follows:user"])
    df = pd.DataFrame({"src": 1, "dst": [2, 2], "src_type": "user", "dst_type": ["item", "user"]})
    result = df.renumber(schema=schema)
    cr.validate(df, result)
    with pytest.raises(cr.RenumberError, match="vertex 2 of type 'item' is in the map, but in no"):
        cr.validate(df.assign(dst_type="user"), result)


def test_disjoint_links_that_are_labelled_by_pair():
    df, seeds = pd.DataFrame({"src": [1, 2], "dst": 7, "pair": 0}), cr.LinkSeeds([[1], [2]])
    result = df.renumber(seeds=seeds, disjoint="pair")
    assert result.vertices.tolist() == [1, 2, 7, 7]
    cr.validate(df, result)
    cr.validate(df, result, seeds=seeds)
