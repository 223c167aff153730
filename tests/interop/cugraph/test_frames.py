"""from_cugraph on the frames of cuGraph's Python samplers."""

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.interop.cugraph.layouts import as_frames, assert_holds, sample

LABELS = (7, 3, 12)  # the old sampler keeps the caller's IDs
HOLDERS = {
    "pyarrow": lambda table: table,
    "pandas-arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas-object": lambda table: table.to_pandas(integer_object_nulls=True),
    "polars": lambda table: pytest.importorskip("polars").from_arrow(table),
}


@pytest.fixture(params=HOLDERS)
def hold(request):
    return lambda frames: tuple(map(HOLDERS[request.param], frames))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("renumber", [False, True])
@pytest.mark.parametrize(
    ("form", "hop_column"), [("A", True), ("B", True), ("C", True), ("C", False), (None, True)]
)
def test_every_offset_form(rng, hold, form, hop_column, renumber):
    for style, legacy in (("exclude", True), ("carryover", False), (None, False)):
        run = sample(rng, labels=LABELS, style=style)
        frames = hold(as_frames(run, form, renumber=renumber, legacy=legacy, hop_column=hop_column))
        result = cr.from_cugraph(frames)
        assert_holds(result, run, wrapped=renumber)
        assert type(result.edges) is type(frames[0])
        assert_holds(cr.from_cugraph(*frames), run, wrapped=renumber)
        cr.validate(run.frame(), result, ties=not renumber)


@pytest.mark.parametrize("hop_column", [False, True])
@pytest.mark.parametrize(
    ("compression", "per_hop"), [("CSR", False), ("CSR", True), ("DCSR", False)]
)
def test_compressed_frames(rng, hold, compression, per_hop, hop_column):
    run = sample(rng, labels=LABELS, style="carryover" if per_hop else "exclude")
    options = {"compression": compression, "per_hop": per_hop, "hop_column": hop_column}
    assert_holds(
        cr.from_cugraph(hold(as_frames(run, "C", renumber=True, **options))), run, wrapped=True
    )


@pytest.mark.parametrize("order", ["stable", "sorted", "sources_first"])
def test_raw_output_is_renumbered_with_the_options(rng, engine, order):
    run = sample(rng, labels=LABELS, hops=2, retain=True)
    options = {"seeds": run.seeds, "order": order, "engine": engine}
    result = cr.from_cugraph(as_frames(run, "C", hop_column=False), **options)
    expected = run.frame().renumber(**options)
    assert result.engine == engine
    for name in ("src", "dst", "vertices", "vertex_offsets"):
        assert getattr(result, name).tolist() == getattr(expected, name).tolist()


def test_typed_frames_are_renumbered_by_type(rng):
    run = sample(rng, typed=True)
    assert_holds(cr.from_cugraph(as_frames(run, "B"), schema=run.schema), run, wrapped=False)


def test_floats_that_padding_made_are_read_only_where_exact(rng):
    run = sample(rng, labels=LABELS, style="carryover")
    coo = [table.to_pandas() for table in as_frames(run, "C", renumber=True, hop_column=False)]
    assert coo[1]["batch_id"].dtype == float
    assert_holds(cr.from_cugraph(*coo), run, wrapped=True)

    edges = pd.DataFrame(
        {"minors": [1, np.nan], "edge_id": [2.0**60, np.nan], "major_offsets": [0, 1]}
    )
    cuts = pd.DataFrame({"offsets": [0, 1], "batch_id": [0, None], "renumber_map_offsets": [0, 2]})
    with pytest.raises(cr.RenumberError, match=r"'edge_id'.*cannot tell integers"):
        cr.from_cugraph(edges, cuts, [5, 6])
    edges["edge_id"] = [3, np.nan]
    assert cr.from_cugraph(edges, cuts, [5, 6]).edges["edge_id"].tolist() == [3]
    with pytest.raises(cr.RenumberError, match="cannot tell integers"):
        cr.from_cugraph(edges, cuts, pd.DataFrame({"map": [2.0**60, 6, np.nan]}))


def test_wrapped_output_restores_stores_and_makes_blocks(rng, tmp_path):
    run = sample(rng, style="carryover")
    raw, numbered = (
        [t.to_pandas() for t in as_frames(run, "B", renumber=r)] for r in (False, True)
    )
    before = numbered[0].copy()
    result = cr.from_cugraph(*numbered)
    pd.testing.assert_frame_equal(numbered[0], before)
    assert (result.engine, result.order) == (None, "sorted")
    assert result.edges["majors"].tolist() == before["majors"].tolist()
    pd.testing.assert_frame_equal(result.restore().drop(columns="batch_id"), raw[0])
    result.to_parquet(tmp_path / "stored")
    assert_holds(cr.read_parquet(tmp_path / "stored"), run, wrapped=True)
    own = run.frame().renumber()
    for ours, theirs in zip(*(r[1].blocks(layers="per_hop") for r in (own, result)), strict=True):
        assert (ours.num_src, ours.num_dst) == (theirs.num_src, theirs.num_dst)
        assert ours.src_vertices[ours.src].tolist() == theirs.src_vertices[theirs.src].tolist()


def test_an_empty_result():
    edges = pd.DataFrame({"majors": [], "minors": [], "hop_id": []}, dtype="int32")
    cuts = pd.DataFrame({"offsets": [0], "batch_id": [None]})
    assert len(cr.from_cugraph(edges, cuts)) == 0
    assert cr.from_cugraph(edges, cuts, seeds={4: [8]}).batch(4).vertices.tolist() == [8]
    cuts["renumber_map_offsets"] = 0
    assert len(cr.from_cugraph(edges, cuts, pd.DataFrame({"renumber_map": []}))) == 0


def test_offsets_without_batch_ids_ask_for_them(rng):
    run = sample(rng, labels=LABELS)
    edges, cuts = as_frames(run, "C", hop_column=False)
    bare = cuts["offsets"].to_numpy()
    with pytest.raises(cr.RenumberError, match="batch_ids="):
        cr.from_cugraph(edges, bare)
    assert_holds(cr.from_cugraph(edges, bare, batch_ids=LABELS), run, wrapped=False)


@pytest.mark.parametrize("hop_column", [False, True])
def test_offsets_that_lost_rows_to_dropna_are_refused(rng, hop_column):
    edges, cuts = as_frames(sample(rng), "C", hop_column=hop_column)
    with pytest.raises(cr.RenumberError, match="dropna"):
        cr.from_cugraph(edges, cuts.to_pandas().dropna())


def test_parts_that_do_not_belong_together_are_refused(rng):
    run = sample(rng)
    edges, cuts, mapping = (table.to_pandas() for table in as_frames(run, "C", renumber=True))
    raw = as_frames(run, "C")[0]
    csr = as_frames(run, "C", renumber=True, compression="CSR", hop_column=False)
    twice = [pd.concat([t.to_pandas()] * 2) for t in as_frames(run, "A")]
    for parts, message in [
        ((edges, cuts), "Pass the map frame too"),
        ((raw, cuts, mapping), "leave the map out"),
        ((edges[:-1], cuts, mapping), "no rows dropped"),
        ((edges[::-1], cuts, mapping), "Keep the rows in the order"),
        ((edges, cuts, mapping[:-1]), "renumber_map_offsets runs from"),
        ((edges, cuts.drop(columns="renumber_map_offsets"), mapping), "where each batch starts"),
        ((edges.assign(map=0),), "read_bulk_sampler"),
        ((csr[0],), "return_offsets=True"),
        (twice, "one partition at a time"),
        ((None,), "not None"),
        ((edges,) * 4, "return value alone"),
    ]:
        with pytest.raises(cr.RenumberError, match=message):
            cr.from_cugraph(parts)


def test_dask_frames_are_refused_with_the_mend(rng):
    dd = pytest.importorskip("dask.dataframe")
    edges, cuts = (dd.from_pandas(t.to_pandas(), 1) for t in as_frames(sample(rng), "B"))
    with pytest.raises(cr.RenumberError, match="one partition at a time"):
        cr.from_cugraph(edges, cuts)
