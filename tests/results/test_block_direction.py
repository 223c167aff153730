import pickle

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.samples import SCHEMA

CALLS = [
    lambda batch: batch.blocks(layers="per_hop"),
    lambda batch: batch.to_dgl(layers="per_hop"),
    lambda batch: batch.to_pyg(),
]
OTHER = {"src": "dst", "dst": "src"}
FROM_PYG = pd.DataFrame({"src": [2, 3, 4], "dst": [1, 1, 2], "hop": [0, 0, 1]})


def sampled(seed, major, typed, size=60):
    rng = np.random.default_rng(seed)
    graph = pd.DataFrame(rng.integers(0, size, (6 * size, 2)), columns=["src", "dst"])
    seeds = pd.DataFrame({"vertex": rng.integers(0, size, 9)})
    options = {"major": major, "schema": SCHEMA if typed else None}
    if typed:
        graph["edge_type"], seeds["vertex_type"] = rng.integers(0, 3, len(graph)), "user"
    style = ("pyg", "dgl")[seed % 2]
    edges, seeds = cr.sample_neighbors(graph, seeds, [2, 2], batch_size=3, style=style, **options)
    return edges.sample(frac=1, random_state=seed) if seed % 3 else edges, seeds, options


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("seeds", [None, [1]])
def test_every_export_names_the_mend(call, seeds, engine):
    with pytest.raises(cr.RenumberError, match=r"wrong way round.*Renumber with major='dst'"):
        call(FROM_PYG.renumber(seeds=seeds, engine=engine)[0])


@pytest.mark.parametrize("call", CALLS)
def test_every_export_refuses_sources_first(call):
    with pytest.raises(cr.RenumberError, match=r"first local IDs.*sources_first.*order='stable'"):
        call(FROM_PYG.renumber(major="dst", order="sources_first")[0])


def test_the_mend_for_misnamed_majors_works():
    df = FROM_PYG.rename(columns={"src": "majors", "dst": "minors"})
    columns = {"src": "majors", "dst": "minors"}
    with pytest.raises(cr.RenumberError, match=f"major='dst' and columns={columns}"):
        df.renumber()[0].blocks(layers="per_hop")
    assert df.renumber(major="dst", columns=columns)[0].blocks(layers="per_hop")[1].num_dst == 1


@pytest.mark.parametrize("major", ["src", "dst"])
@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("with_seeds", [False, True])
def test_real_samples_are_refused_the_wrong_way_round(major, typed, with_seeds):
    for seed in range(6):
        edges, seeds, options = sampled(seed, major, typed)
        options |= {"major": OTHER[major], "order": ("stable", "sorted")[seed > 3]}
        batch = edges.renumber(seeds=seeds if with_seeds else None, **options)[1]
        for same in (batch, pickle.loads(pickle.dumps(batch))):
            with pytest.raises(cr.RenumberError, match=f"major='{major}'"):
                same.blocks(layers="cumulative")


@pytest.mark.parametrize("major", ["src", "dst"])
@pytest.mark.parametrize("typed", [False, True])
def test_real_samples_are_never_refused(major, typed):
    for seed in range(18):  # on the tiny graphs, most neighbours are seeds themselves
        edges, seeds, options = sampled(seed, major, typed, size=2 + seed)
        thinned = edges.sample(frac=0.5, random_state=seed)
        for rows, given in ((edges, None), (edges, seeds), (thinned, seeds)):
            for batch in rows.renumber(seeds=given, num_hops=2, **options):
                assert len(pickle.loads(pickle.dumps(batch)).blocks(layers="per_hop")) == 2


def test_rows_that_fit_neither_direction_are_not_refused():
    df = pd.DataFrame({"src": [0, 5, 5], "dst": [7, 8, 9], "hop": [1, 0, 2]})
    for seeds in (None, [0], [6]):
        assert len(df.renumber(seeds=seeds)[0].blocks(layers="per_hop")) == 3
