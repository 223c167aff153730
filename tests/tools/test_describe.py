"""describe, on small samples by hand, on the model of cuGraph and on recorded real samples."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.interop.cugraph.layouts import sample

RECORDED = [
    *(f"dgl_{name}" for name in ("citeseer", "directed", "hetero", "replace")),
    *(f"pyg_{name}" for name in ("cora", "directed", "hetero", "hetero_link", "replace")),
]


def frame(*rows):
    return pd.DataFrame(rows, columns=["src", "dst", "hop", "batch_id"][: len(rows[0])])


def test_counts_and_rates(engine):
    df = frame((1, 2, 0, 0), (1, 2, 0, 0), (2, 3, 1, 0), (1, 2, 0, 5))
    found = df.renumber.describe(seeds={0: [1], 5: [1], 6: [9]}, num_hops=3, engine=engine)
    assert asdict(found) | {"major_reason": "", "layers_reason": ""} == {
        "num_batches": 3,
        "num_hops": 3,
        "num_edges": 4,
        "num_vertices": 6,
        "edges_per_hop": (3, 1, 0),
        "duplicate_edge_rate": 1 / 4,
        "duplicate_vertex_rate": 3 / 8,
        "major": "src",
        "major_reason": "",
        "layers": "cumulative",
        "layers_reason": "",
    }
    assert "4 (3 + 1 + 0)" in repr(found) and "25.0%" in repr(found)


@pytest.mark.parametrize("seeded", [False, True])
@pytest.mark.parametrize("name", RECORDED)
def test_recorded_samples(shared, name, seeded):
    folder = shared / "cases" / "recorded" / name
    case, df = (
        json.loads((folder / "case.json").read_text()),
        pd.read_parquet(folder / "sample.parquet"),
    )
    options = {"seeds": pd.read_parquet(folder / "seeds.parquet") if seeded else None}
    if "node_types" in case:
        options["schema"] = cr.Schema(case["node_types"], case["edge_types"])
    found = df.renumber.describe(**options)
    assert found.major == "dst"
    assert found.layers == {"pyg": "cumulative", "dgl": "per_hop"}[case["framework"]]
    keys = [column for column in df if column != "edge_id"]
    assert found.duplicate_edge_rate == pytest.approx(df.duplicated(keys).mean())
    if seeded:
        assert found.num_batches == len(case["batches"])
        assert found.num_vertices == len(pd.read_parquet(folder / "expected_map.parquet"))
    if "schema" not in options:
        mirror = df.rename(columns={"src": "dst", "dst": "src"}).renumber.describe(**options)
        assert (mirror.major, mirror.layers) == ("src", found.layers)


@pytest.mark.parametrize(
    ("style", "layers"), [("exclude", "cumulative"), ("carryover", "per_hop"), (None, None)]
)
@pytest.mark.parametrize("typed", [False, True])
def test_cugraphs_three_ways_of_sampling(style, layers, typed):
    run = sample(np.random.default_rng(0), style=style, typed=typed, labels=range(6))
    shuffled = run.frame().sample(frac=1, random_state=0)
    found = shuffled.renumber.describe(schema=run.schema)
    assert (found.major, found.layers) == ("src", layers)
    assert layers or "prior_sources_behavior" in found.layers_reason


def test_it_says_when_it_cannot_tell():
    one_hop = frame((1, 2), (1, 3))
    assert one_hop.renumber.describe().major is None
    assert "pass seeds=" in one_hop.renumber.describe().major_reason
    assert one_hop.renumber.describe(seeds=[2, 3]).major == "dst"
    assert one_hop.renumber.describe(num_hops=2).layers is None

    back_and_forth = frame((1, 2, 0), (2, 1, 1))
    assert back_and_forth.renumber.describe().layers is None
    assert back_and_forth.renumber.describe(major="src").layers == "cumulative"
    unrelated = frame((1, 2, 0), (3, 4, 1)).renumber.describe()
    assert unrelated.major is None and "both columns" in unrelated.major_reason

    empty = one_hop[:0].renumber.describe()
    assert (empty.num_edges, empty.duplicate_edge_rate, empty.major) == (0, 0, None)


def test_it_agrees_with_the_refusal_of_the_exports():
    df = frame((2, 1, 0), (3, 2, 1), (8, 9, 2))
    assert df.renumber.describe().major == "dst"
    with pytest.raises(cr.RenumberError, match="major='dst'"):
        df.renumber()[0].blocks(layers="cumulative")


def test_column_names_stay_text_in_html():
    df = frame((1, 2, 0), (2, 3, 1)).rename(columns={"src": "<script>"})
    html = df.renumber.describe(columns={"src": "<script>"})._repr_html_()
    assert "&lt;script&gt;" in html and "<script>" not in html


def test_dask_frames_are_refused_with_advice_that_works():
    ddf = pytest.importorskip("dask.dataframe").from_pandas(frame((1, 2, 0), (2, 3, 1)), 1)
    with pytest.raises(cr.RenumberError, match=r"partitions\[0\]"):
        ddf.renumber.describe()
    assert ddf.partitions[0].compute().renumber.describe().major == "src"


def test_hops_that_count_from_one_are_pointed_out():
    df = frame((1, 2, 1), (2, 3, 2))
    with pytest.warns(cr.RenumberWarning, match=r"hops=\[1, 2\]"):
        df.renumber.describe(seeds=[1])
    found = df.renumber.describe(seeds=[1], hops=[1, 2])
    assert (found.edges_per_hop, found.major, found.layers) == ((1, 1), "src", "cumulative")


@pytest.mark.filterwarnings("error")
def test_a_wrong_major_is_the_verdict_and_no_warning():
    assert frame((2, 1, 0), (3, 2, 1)).renumber.describe(seeds=[1]).major == "dst"
