"""Samples that are not described as they are, and real ones, which must never be refused."""

import pickle

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.results import evidence
from tests.inputs.holders import refused
from tests.interop.cugraph.layouts import sample as cugraph_sample
from tests.samples import SCHEMA

pytestmark = pytest.mark.filterwarnings("error::cugraph_renumber.RenumberWarning")

TREE = pd.DataFrame({"src": [1, 1, 2, 2, 3], "dst": [2, 3, 4, 5, 6], "hop": [0, 0, 1, 1, 1]})
SWAPPED = TREE.rename(columns={"src": "dst", "dst": "src"})
CARRIED = pd.concat([TREE, TREE[:2].assign(hop=1)])  # as DGL would draw it
MISDESCRIBED = [
    (TREE.assign(hop=TREE["hop"] + 1), {"hops": [1, 2]}),
    (TREE.assign(hop=1 - TREE["hop"]), {"hops": [1, 0]}),
    (TREE.assign(hop=2 - TREE["hop"]), {"hops": [2, 1]}),
    (SWAPPED, {"major": "dst"}),
    (SWAPPED.assign(hop=TREE["hop"] + 1), {"major": "dst", "hops": [1, 2]}),
    (SWAPPED.assign(hop=1 - TREE["hop"]), {"major": "dst", "hops": [1, 0]}),
]
EVIDENT_WITHOUT_SEEDS = MISDESCRIBED[:-1]  # the last is also a sample from the seeds 4, 5 and 6
LAYERS = {"pyg": "cumulative", "dgl": "per_hop"}
OTHER = {"src": "dst", "dst": "src", "cumulative": "per_hop", "per_hop": "cumulative"}
EXPORTS = [
    lambda batch: batch.blocks("cumulative"),
    lambda batch: batch.to_dgl("cumulative"),
    lambda batch: batch.to_pyg(),
]


def advice_of(call):
    """Return the options that a refusal's first advice names."""
    with pytest.raises(cr.RenumberError, match="check=False") as refusal:
        call()
    parts = refusal.value.parts
    parts = parts[parts.index(". Renumber with ") + 1 :]
    stop = next(i for i, part in enumerate(parts) if part in (".", ", or "))
    return {option.name: option.value for option in parts[:stop:2]}


def alone(batch):
    return pickle.loads(pickle.dumps(batch))


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(("rows", "advice"), MISDESCRIBED)
def test_with_seeds_the_advice_gives_the_right_batch(rows, advice, shuffled, engine):
    rows = rows.iloc[[2, 0, 3, 1, 4]] if shuffled else rows
    assert advice_of(lambda: rows.renumber(seeds=[1], engine=engine)) == advice
    assert advice_of(lambda: cr.vertex_hops(rows, seeds=[1])) == advice
    assert rows.renumber(seeds=[1], **advice)[0].nodes_per_hop.tolist() == [1, 2, 3]


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize(("rows", "advice"), EVIDENT_WITHOUT_SEEDS)
def test_without_seeds_only_the_exports_refuse(rows, advice, export):
    batch = rows.renumber()[0]
    assert advice_of(lambda: export(batch)) == advice


def test_dgls_hops_are_seen_to_count_backwards():
    batch = CARRIED.assign(hop=1 - CARRIED["hop"]).renumber()[0]
    assert advice_of(lambda: batch.blocks("per_hop")) == {"hops": [1, 0]}


@pytest.mark.parametrize("seeds", [None, [1]])
@pytest.mark.parametrize("rows", [CARRIED, *(rows for rows, _ in MISDESCRIBED)])
def test_check_false_reaches_every_copy_of_a_result(rows, seeds, tmp_path):
    result = rows.renumber(seeds=seeds, check=False)
    result.to_parquet(tmp_path / "stored")
    for batch in (result[0], alone(result[0]), cr.read_parquet(tmp_path / "stored")[0]):
        assert batch.blocks("cumulative")[0].num_edges == len(rows)
    assert len(cr.vertex_hops(rows, seeds=seeds, check=False)) == 6


def test_the_mend_for_misnamed_majors_works():
    df = SWAPPED.rename(columns={"src": "majors", "dst": "minors"})
    advice = advice_of(lambda: df.renumber(seeds=[1]))
    assert advice == {"major": "dst", "columns": {"src": "majors", "dst": "minors"}}
    assert df.renumber(**advice)[0].blocks("cumulative")[1].num_dst == 1


def test_seeds_of_other_batches():
    rows = pd.concat([TREE.assign(batch_id=0), TREE.add([10, 10, 0]).assign(batch_id=1)])
    assert len(rows.renumber(seeds={0: [1], 1: [11, 99], 2: [5]})) == 3
    for seeds in ({0: [1], 2: [11]}, {0: [1], 1: [1]}):
        for own in (rows, rows.drop(columns="hop")):
            with refused("batch 1 starts from 11 in 'src', which is not among its seeds"):
                own.renumber(seeds=seeds)
    with refused("starts from '1' in 'src'"):
        TREE.astype({"src": str, "dst": str}).renumber(seeds=["7"])


def test_every_batch_is_held_against_its_seeds(monkeypatch):
    monkeypatch.setattr(evidence, "EXAMINED_ROWS", 1)
    rows = pd.DataFrame({"src": [1, 7, 1, 8], "dst": [2, 7, 2, 2], "hop": 0, "batch_id": range(4)})
    with refused("batch 3 starts from 8"):
        rows.renumber(seeds={batch: [1] for batch in range(4)})


def test_subgraphs_that_are_not_the_seeds_are_named():
    rows = pd.DataFrame({"src": [1, 5], "dst": [2, 6], "hop": 0, "root": [1, 0]})
    with refused("disjoint='root' holds the position"):
        rows.renumber(seeds=[1, 5], disjoint="root")


def test_rows_without_hops_may_reach_beyond_the_seeds():
    both_ways = pd.concat([TREE, SWAPPED]).drop(columns="hop")
    assert both_ways.renumber(seeds=[1])[0].blocks("cumulative")[0].num_edges == 10
    assert advice_of(lambda: SWAPPED[:2].drop(columns="hop").renumber(seeds=[1])) == {
        "major": "dst"
    }


def test_dropping_rows_of_a_sample_contradicts_nothing():
    assert TREE[1:].renumber(seeds=[1])[0].blocks("cumulative")[0].num_edges == 4


def test_self_loops_are_no_evidence():
    made_up = pd.DataFrame({"src": [1, 1], "dst": 1, "hop": 1, "batch_id": 1})
    assert made_up.renumber(seeds={0: [5]})[1].blocks("cumulative")[0].num_edges == 2
    loops = pd.DataFrame({"src": range(1, 7), "dst": range(1, 7), "hop": 1})
    assert len(pd.concat([TREE, loops]).renumber(seeds=[1])[0].blocks("cumulative")) == 2


@pytest.mark.parametrize("rows", [TREE, CARRIED])
@pytest.mark.parametrize("stray", [3, 9, 255])
def test_a_stray_hop(rows, stray):
    rows = rows.assign(hop=np.uint8([*rows["hop"][:-1], stray]))
    with refused(f"jumps from 1 to {stray}. .*num_hops={stray + 1}"):
        rows.renumber(seeds=[1])
    assert rows.renumber(seeds=[1], num_hops=stray + 1).num_hops == stray + 1
    batch = rows.renumber()[0]
    with refused("stray value"):
        batch.blocks("cumulative")


def test_a_stray_hop_is_refused_without_seeds_if_it_would_take_gigabytes():
    rows = pd.DataFrame({"src": 1, "dst": 2, "hop": [0] * 99 + [65_535], "batch_id": range(100)})
    with refused("The largest hop is 65,535, so 100 rows in 100 batches"):
        rows.renumber()
    assert rows.renumber(num_hops=65_536)[99].edges_per_hop[-1] == 1
    schema = cr.Schema([f"type{n}" for n in range(100)], ["type0:to:type1"])
    with refused("would need 6,553,600 per-hop counts"):
        pd.DataFrame({"src": 1, "dst": 2, "hop": [0, 65_535]}).renumber(schema=schema)


def test_an_empty_first_hop_needs_dgls_style_and_num_hops():
    late = CARRIED.assign(hop=CARRIED["hop"] + 1)
    assert advice_of(lambda: late.renumber(seeds=[1])) == {"hops": [1, 2]}
    blocks = late.renumber(seeds=[1], num_hops=3)[0].blocks("per_hop")
    assert [block.num_edges for block in blocks] == [5, 2, 0]
    from_one = TREE.assign(hop=TREE["hop"] + 1)
    assert advice_of(lambda: from_one.renumber(seeds=[1], num_hops=3)) == {"hops": [1, 2]}


@pytest.mark.parametrize("seeds", [None, [1]])
def test_layers_of_the_other_style(seeds, engine):
    with refused("Pass layers='cumulative'"):
        TREE.renumber(seeds=seeds, engine=engine)[0].blocks("per_hop")
    batch = CARRIED.renumber(seeds=seeds, engine=engine)[0]
    assert len(batch.blocks("per_hop")) == 2
    for export in EXPORTS:
        with refused("as DGL's does.*'per_hop'"):
            export(batch)


def test_dgls_style_shows_even_if_every_seed_is_a_neighbour_of_another():
    rows = pd.DataFrame({"src": [1, 2, 1, 2], "dst": [2, 1, 2, 1], "hop": [0, 0, 1, 1]})
    with refused("as DGL's does"):
        rows.renumber(seeds=[1, 2])[0].blocks("cumulative")


def test_pygs_style_shows_in_a_bipartite_graph_at_the_third_hop():
    rows = pd.DataFrame({"src": [1, 5, 2], "dst": [5, 2, 6], "hop": range(3)})
    batch = rows.assign(edge_type=[0, 1, 0]).renumber(schema=SCHEMA)[0]
    with refused("Pass layers='cumulative'"):
        batch.blocks("per_hop")


def test_a_seed_may_first_show_at_dgls_second_hop():
    """Seed 2 has only edges of a type whose first fan-out was 0."""
    rows = pd.DataFrame({"src": [1, 1, 2], "dst": [7, 3, 1], "hop": [0, 1, 1]})
    batch = rows.assign(edge_type=[0, 2, 2]).renumber(schema=SCHEMA)[0]
    assert len(batch.blocks("per_hop")) == 2


@pytest.mark.parametrize("export", EXPORTS)
def test_the_seeds_must_come_first(export):
    rows = pd.DataFrame({"src": [9, 1], "dst": [1, 5]})
    with refused("sorted in among its seeds.*order='stable'"):
        export(rows.renumber(seeds=[9], order="sorted")[0])
    with refused("first local IDs.*sources_first.*order='stable'"):
        export(rows.renumber(order="sources_first", check=False)[0])


def test_a_refusal_survives_the_way_from_a_worker():
    with pytest.raises(cr.RenumberError) as refusal:
        SWAPPED.renumber(seeds=[1])
    said = pickle.loads(pickle.dumps(refusal.value))
    assert "with --major dst." in said.worded(lambda option: f"--{option.name} {option.value}")


@pytest.mark.parametrize(("rows", "advice"), EVIDENT_WITHOUT_SEEDS)
def test_on_cudf(cudf, rows, advice):
    rows = pd.concat([rows.iloc[[2, 0, 3, 1, 4]].assign(batch_id=batch) for batch in range(2)])
    frame = cudf.from_pandas(rows)
    assert advice_of(lambda: frame.renumber(seeds={0: [1], 1: [1]})) == advice
    assert advice_of(lambda: frame.renumber()[0].blocks("cumulative")) == advice
    assert len(frame.renumber(**advice)[0].blocks("cumulative")) == 2


def drawn(rng, style, typed):
    """Sample a graph so small that seeds are isolated, repeated, and each other's neighbours."""
    size = int(rng.integers(2, 14))
    edges = pd.DataFrame(
        rng.integers(0, size, (rng.integers(1, 4 * size), 2)), columns=["src", "dst"]
    )
    links, timed = rng.random(2) < 0.3
    seeds = pd.DataFrame(rng.integers(0, size, (5, 2)), columns=["src", "dst"])
    fanouts = rng.choice([-1, 0, 1, 2, 2], (4, rng.integers(1, 5))).tolist()
    if typed:
        edges["edge_type"], seeds["edge_type"] = (
            rng.integers(0, 3, len(f)) for f in (edges, seeds)
        )
    if not links:
        kinds = {"vertex_type": seeds["edge_type"] % 2} if typed else {}
        seeds = pd.DataFrame({"vertex": seeds["src"], **kinds})
    graph = cr.Graph(
        edges.assign(ts=rng.integers(0, 9, len(edges))),
        major=("src", "dst")[rng.integers(2)],
        schema=SCHEMA if typed else None,
        num_vertices=dict.fromkeys(SCHEMA.node_types, size) if typed else size,
        time="ts" if timed else None,
    )
    return cr.sample_neighbors(
        graph,
        cr.LinkSeeds(seeds) if links else seeds,
        dict(zip(SCHEMA.edge_types, fanouts, strict=True)) if typed else fanouts[0],
        batch_size=int(rng.integers(1, 4)),
        style=style,
        random_state=0,
        replace=bool(rng.random() < 0.3),
        disjoint=bool(timed or rng.random() < 0.3),
        seed_time=rng.integers(0, 12, 5) if timed and not typed else 6 if timed else None,
    )


@pytest.mark.parametrize("style", LAYERS)
@pytest.mark.parametrize("typed", [False, True])
def test_our_own_samples_are_never_refused(style, typed):
    rng = np.random.default_rng(typed)
    for turn in range(60):
        result = drawn(rng, style, typed).renumber(order=("stable", "sorted")[turn % 2])
        for batch in (result[0], *map(alone, result)):
            assert len(batch.blocks(LAYERS[style])) == result.num_hops


@pytest.mark.parametrize("style", LAYERS)
@pytest.mark.parametrize("major", ["src", "dst"])
@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("seeded", [False, True])
def test_samples_pass_only_as_they_are(style, major, typed, seeded):
    rng, layers = np.random.default_rng(0), LAYERS[style]
    graph = pd.DataFrame(rng.integers(0, 60, (600, 2)), columns=["src", "dst"])
    seeds, schema = pd.DataFrame({"vertex": rng.integers(0, 60, 9)}), SCHEMA if typed else None
    if typed:
        graph["edge_type"], seeds["vertex_type"] = rng.integers(0, 3, len(graph)), "user"
    options = {"style": style, "major": major, "schema": schema, "random_state": 0}
    edges, seeds = cr.sample_neighbors(graph, seeds, [2, 2], batch_size=3, **options)
    edges, given = edges.sample(frac=1, random_state=0), seeds if seeded else None
    for batch in map(alone, edges.renumber(seeds=given, major=major, schema=schema)):
        assert len(batch.blocks(layers)) == 2
        with refused(f"Pass layers='{layers}'"):
            batch.blocks(OTHER[layers])
    with refused(f"wrong way round.*major='{major}'"):
        alone(edges.renumber(seeds=given, major=OTHER[major], schema=schema)[1]).blocks(layers)


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize(
    ("style", "layers"), [("exclude", "cumulative"), ("carryover", "per_hop"), (None, "cumulative")]
)
def test_cugraphs_samples_are_never_refused(style, layers, typed):
    run = cugraph_sample(np.random.default_rng(0), style=style, typed=typed, labels=range(20))
    for seeds in (None, run.seeds):
        result = run.frame().renumber(seeds=seeds, schema=run.schema)
        for batch in (result[0], *map(alone, result)):
            assert len(batch.blocks(layers)) == 3
        with refused(f"Pass layers='{layers}'"):
            result[0].blocks(OTHER[layers])


@pytest.mark.parametrize("rows", [TREE, CARRIED])
def test_on_a_device(cp, rows):
    layers = "cumulative" if rows is TREE else "per_hop"
    rows = pd.concat([rows.assign(batch_id=batch, edge_type=2) for batch in (1, 0)])
    frame = {name: cp.asarray(rows[name].to_numpy()) for name in rows}
    options = {"seeds": {batch: {"user": [1]} for batch in (0, 1)}, "schema": SCHEMA}
    assert advice_of(lambda: cr.renumber(frame, major="dst", **options)) == {"major": "src"}
    batch = cr.renumber(frame, **options)[0]
    assert len(batch.blocks(layers)) == 2
    with refused(f"Pass layers='{layers}'"):
        batch.blocks(OTHER[layers])


def test_our_sampler_tells_the_style_that_its_rows_cannot():
    edges = pd.DataFrame({"src": [0, 0], "dst": [0, 1], "edge_type": [0, 1]})
    sample = cr.sample_neighbors(edges, {0: {"user": [0]}}, [-1, -1], schema=SCHEMA)
    assert len(sample.edges.renumber(schema=SCHEMA)[0].blocks("per_hop")) == 2
    with refused("Pass layers='cumulative'"):
        alone(sample.renumber()[0]).blocks("per_hop")


def batches_of(*samples):
    return pd.concat([rows.assign(batch_id=batch) for batch, rows in enumerate(samples)])


@pytest.mark.parametrize("examined", [4, 16, 2**16])
@pytest.mark.parametrize(
    ("usual", "odd", "layers"),
    [
        (TREE, CARRIED, "cumulative"),
        (CARRIED, TREE, "per_hop"),
        (TREE, SWAPPED, "cumulative"),
        (TREE, TREE.assign(hop=1 - TREE["hop"]), "cumulative"),
    ],
)
def test_a_late_batch_of_another_sampler_is_refused(
    usual, odd, layers, examined, monkeypatch, tmp_path
):
    monkeypatch.setattr(evidence, "EXAMINED_ROWS", examined)
    assert all(batch.blocks(layers) for batch in batches_of(*[usual] * 10).renumber())
    result = batches_of(*[usual] * 9, odd).renumber()
    result.to_parquet(tmp_path / "stored")
    for own in (result, cr.read_parquet(tmp_path / "stored")):
        with refused("refuses this sample"):
            [batch.blocks(layers) for batch in own]


def test_a_stored_result_knows_its_samplers_style(tmp_path):
    schema = cr.Schema(["a", "b", "c"], ["a:x:b", "b:y:c"])
    edges = pd.DataFrame({"src": [0, 0], "dst": [0, 0], "edge_type": [0, 1]})
    graph = cr.Graph(edges, schema=schema, major="src")
    cr.sample_neighbors(graph, {"a": [0]}, [1, 1]).renumber().to_parquet(tmp_path / "first")
    cr.read_parquet(tmp_path / "first").to_parquet(tmp_path / "copy")
    (batch,) = cr.read_parquet(tmp_path / "copy")
    assert len(batch.blocks("cumulative")) == 2
    with refused("layers='cumulative'"):
        batch.blocks("per_hop")
