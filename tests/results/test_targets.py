"""Leaving a batch's target pairs out of its messages."""

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr

TRIPLES = [("user", "buys", "item"), ("item", "sold", "user"), ("user", "knows", "user")]
SCHEMA = cr.Schema(["user", "item"], TRIPLES)


def random_links(typed, disjoint):
    """Return rows over so few vertices that many join the ends of a pair, and the pairs."""
    rng = np.random.default_rng(3)
    rows, pairs = (
        pd.DataFrame(rng.integers(0, [5, 5, 3, 2], (count, 4)))
        .set_axis(["src", "dst", "edge_type", "batch_id"], axis=1)
        .drop(columns=[] if typed else ["edge_type"])
        for count in (120, 8)
    )
    rows = rows.assign(hop=rng.integers(0, 2, len(rows)), row=rows.index)
    return rows.assign(root=rng.integers(0, 2, len(rows))) if disjoint else rows, pairs


def link(row):
    src, _, dst = TRIPLES[row.edge_type] if hasattr(row, "edge_type") else ("", "", "")
    return row.batch_id, frozenset([(src, row.src), (dst, row.dst)])


@pytest.mark.filterwarnings("ignore:The rows seem labelled by pair")
@pytest.mark.parametrize("disjoint", [None, "root"])
@pytest.mark.parametrize(("typed", "exclude"), [(False, True), (True, True), (True, ["sold"])])
def test_exactly_the_rows_that_join_a_pair_are_left_out(typed, exclude, disjoint):
    rows, pairs = random_links(typed, disjoint)
    targets = set(map(link, pairs.itertuples()))
    left_out = np.array([link(row) in targets for row in rows.itertuples()])
    if exclude is not True:
        left_out &= rows["edge_type"] == 1
    assert 0 < left_out.sum() < len(rows)
    options = {"schema": SCHEMA if typed else None, "disjoint": disjoint, "major": "dst"}
    for batch in rows.renumber(seeds=cr.LinkSeeds(pairs), **options):
        for block in batch.blocks(layers="per_hop", exclude_targets=exclude):
            kept = rows[~left_out].query("batch_id == @batch.batch_id and hop == @block.hop")
            for kind, triple in enumerate(TRIPLES if typed else [None]):
                own = kept[kept["edge_type"] == kind] if typed else kept
                src, columns = (f[triple] if typed else f for f in (block.src, block.edge_columns))
                ids = block.src_vertices[triple[0]] if typed else block.src_vertices
                assert columns["row"].tolist() == own["row"].tolist()
                assert ids[src].tolist() == own["src"].tolist()


@pytest.mark.parametrize("schema", [None, cr.Schema(["a", "b"], ["a:to:a"])])
@pytest.mark.parametrize("disjoint", [None, [0, 0, 1]])
def test_on_a_device(cp, schema, disjoint):
    src, dst, roots = (a and cp.asarray(a) for a in ([2, 3, 1], [1, 1, 2], disjoint))
    options = {"seeds": cr.LinkSeeds([[1], [2]]), "major": "dst", "schema": schema}
    batch = cr.renumber_arrays(src, dst, disjoint=roots, **options)[0]
    (block,) = batch.blocks(layers="per_hop", exclude_targets=True)
    assert block.num_edges == ({("a", "to", "a"): 1} if schema else 1)


def test_a_batch_without_pairs_keeps_its_rows():
    seeds = cr.LinkSeeds({0: [[1], [2]]})
    result = cr.renumber_arrays([1, 1], [2, 2], batch_id=[0, 1], seeds=seeds)
    assert [b.blocks("per_hop", exclude_targets=True)[0].num_edges for b in result] == [0, 1]


@pytest.mark.parametrize(
    ("seeds", "exclude", "message"),
    [
        ([1], True, "seeds are not pairs"),
        (cr.LinkSeeds([[1], [2]]), "yes", "exclude_targets='yes' is not valid"),
        (cr.LinkSeeds([[1], [2]]), ["buys"], "with a schema, a list of edge types"),
    ],
)
def test_mistakes_are_named(seeds, exclude, message):
    with pytest.raises(cr.RenumberError, match=message):
        cr.renumber_arrays([1], [2], seeds=seeds)[0].blocks("per_hop", exclude_targets=exclude)
