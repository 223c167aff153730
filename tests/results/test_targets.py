"""Leaving a batch's target pairs out of its messages."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr

TRIPLES = [("user", "buys", "item"), ("item", "sold", "user"), ("user", "knows", "user")]
SCHEMA = cr.Schema(["user", "item"], TRIPLES)
ONLY_SOLD = {"exclude_targets": ["sold"]}
DAYS = pd.date_range("2024-01-01", periods=3)


def of(value, key):
    return value if key is None else value[key]


def random_links(typed, disjoint):
    """Return rows over so few vertices that many join the ends of a pair, and the pairs."""
    rng = np.random.default_rng(3)
    rows, pairs = (
        pd.DataFrame(rng.integers(0, [5, 5, 3, 2], (count, 4)))
        .set_axis(["src", "dst", "edge_type", "batch_id"], axis=1)
        .drop(columns=[] if typed else ["edge_type"])
        for count in (400, 8)
    )
    rows = rows.assign(hop=rng.integers(0, 2, len(rows)), row=rows.index)
    rows["ts"], pairs["seed_time"] = (rng.integers(0, 6, len(each)) for each in (rows, pairs))
    return rows.assign(
        root=rng.integers(0, 2 * pairs["batch_id"].value_counts()[rows["batch_id"]])
    ) if disjoint else rows, pairs


def link(row, pair=None):
    src, _, dst = TRIPLES[row.edge_type] if hasattr(row, "edge_type") else ("", "", "")
    return row.batch_id, pair, frozenset([(src, row.src), (dst, row.dst)])


def joins_a_pair(rows, pairs, disjoint, timed):
    """In plain Python. With `disjoint`, a row belongs to the pair that its root is an end of."""
    sizes, asked = pairs["batch_id"].value_counts(), {}
    for row, place in zip(pairs.itertuples(), pairs.groupby("batch_id").cumcount(), strict=True):
        asked.setdefault(link(row, place if disjoint else None), []).append(row.seed_time)
    links = (link(r, r.root % sizes[r.batch_id] if disjoint else None) for r in rows.itertuples())
    found = zip(links, rows["ts"], strict=True)
    return np.array([any(not timed or ts >= t for t in asked.get(key, ())) for key, ts in found])


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("disjoint", [None, "root"])
@pytest.mark.parametrize(("typed", "exclude"), [(False, {}), (True, {}), (True, ONLY_SOLD)])
def test_exactly_the_rows_that_join_a_pair_are_left_out(typed, exclude, disjoint, timed):
    rows, pairs = random_links(typed, disjoint)
    left_out = joins_a_pair(rows, pairs, disjoint, timed)
    if exclude:
        left_out &= rows["edge_type"] == 1
    assert 0 < left_out.sum() < len(rows)
    options = {"schema": SCHEMA if typed else None, "disjoint": disjoint, "major": "dst"}
    columns = {"time": "ts" if timed else None}
    result = rows.renumber(seeds=cr.LinkSeeds(pairs), columns=columns, check=False, **options)
    for batch in [*result, pickle.loads(pickle.dumps(result[1]))]:
        in_batch = rows[~left_out & (rows["batch_id"] == batch.batch_id)]
        for kind, triple in enumerate(TRIPLES if typed else [None]):
            of_type = in_batch[in_batch["edge_type"] == kind] if typed else in_batch
            for block in batch.blocks("per_hop", **exclude):
                own = of_type[of_type["hop"] == block.hop]
                ids = of(block.src_vertices, triple and triple[0])
                assert of(block.edge_columns, triple)["row"].tolist() == own["row"].tolist()
                assert ids[of(block.src, triple)].tolist() == own["src"].tolist()
                assert of(block.num_edges, triple) == len(own)
            csr, edges = of(batch.csr(**exclude), triple), of(batch.edges, triple)
            assert sorted(edges["row"].iloc[csr.permutation]) == of_type["row"].tolist()
            assert edges["src"].iloc[csr.permutation].tolist() == csr.indices.tolist()
    whole = result.csr(per_hop=True, **exclude)
    entries = [csr.permutation for csr in (whole.values() if typed else [whole])]
    assert sorted(np.concatenate(entries)) == np.flatnonzero(~left_out).tolist()


def test_targets_stay_on_request():
    batch = cr.renumber_arrays([2, 3, 1], [1, 1, 2], seeds=cr.LinkSeeds([[2], [1]]), major="dst")[0]
    for options, count in [({}, 1), ({"exclude_targets": False}, 3)]:
        assert batch.blocks("cumulative", **options)[0].num_edges == count
        assert len(batch.csr(**options).indices) == count
    assert len(batch.src) == 3


def with_times(edge_times, seed_time, library=lambda rows: rows):
    """Return three edges between the ends of one pair, whose column `row` says which they are."""
    rows = pd.DataFrame({"src": [1, 2, 1], "dst": [2, 1, 2], "time": edge_times, "row": range(3)})
    pairs = pd.DataFrame({"src": [1], "dst": [2], "seed_time": seed_time})
    return cr.renumber(library(rows), seeds=cr.LinkSeeds(pairs))


def kept(result):
    return result[0].blocks("cumulative")[0].edge_columns["row"].tolist()


@pytest.mark.parametrize(
    ("edge_times", "seed_time", "history"),
    [
        ([4, 5, 6], [5], [0]),
        ([2**60, 2**60 + 1, 2**60 + 2], [2**60 + 1], [0]),
        (pd.array([4, None, 6], "Int64"), [5], [0]),
        ([4.0, np.nan, 5.0], [5], [0]),
        ([4, 5, 6], [np.nan], []),
        ([None] * 3, [5], []),
        (np.float32([1.6e9, 1_700_000_001, 1.8e9]), [1_700_000_001], [0]),  # which rounds down
        (DAYS, DAYS[1:2], [0]),
        (DAYS.insert(1, pd.NaT)[:3], DAYS[1:2], [0]),
        (DAYS, pd.DatetimeIndex([pd.NaT]), []),
        (DAYS.date, DAYS[1:2] + pd.Timedelta(hours=9), [0]),  # a date may be any hour of its day
        (DAYS.tz_localize("UTC"), DAYS[1:2].tz_localize("UTC").tz_convert("Asia/Tokyo"), [0]),
        (DAYS - DAYS[0], DAYS[1:2] - DAYS[0], [0]),
    ],
)
def test_only_an_edge_that_is_surely_earlier_is_history(edge_times, seed_time, history, tmp_path):
    result = with_times(edge_times, seed_time)
    result.to_parquet(tmp_path / "stored")
    for same in (result, cr.read_parquet(tmp_path / "stored")):
        assert kept(same) == history
    assert kept(with_times(edge_times, seed_time, pa.Table.from_pandas)) == history


@pytest.mark.parametrize(
    ("edge_times", "seed_time"),
    [(DAYS, DAYS[:1].tz_localize("UTC")), (DAYS, [5]), (list("abc"), ["b"])],
)
def test_times_that_cannot_be_compared_are_refused(edge_times, seed_time):
    with pytest.raises(cr.RenumberError, match=r"'time' holds .*columns={'time': None}"):
        kept(with_times(edge_times, seed_time))


@pytest.mark.parametrize("times", [[4, 5, 6], DAYS])
def test_times_on_cudf(cudf, times):
    assert kept(with_times(times, times[1:2], cudf.from_pandas)) == [0]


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
    result = cr.renumber_arrays([1, 1], [2, 2], batch_id=[0, 1], seeds=seeds, check=False)
    assert [b.blocks("per_hop", exclude_targets=True)[0].num_edges for b in result] == [0, 1]


@pytest.mark.parametrize(
    ("seeds", "exclude", "message"),
    [
        (cr.LinkSeeds([[1], [2]]), "yes", "exclude_targets='yes' is not valid"),
        (cr.LinkSeeds([[1], [2]]), ["buys"], "with a schema, a list of edge types"),
    ],
)
def test_mistakes_are_named(seeds, exclude, message):
    with pytest.raises(cr.RenumberError, match=message):
        cr.renumber_arrays([1], [2], seeds=seeds)[0].blocks("per_hop", exclude_targets=exclude)


def test_a_list_of_edge_types_needs_pairs():
    batch = cr.renumber_arrays([1], [2], edge_type=[0], schema=SCHEMA, seeds={0: {"user": [1]}})[0]
    assert batch.blocks("per_hop")[0].num_edges[("item", "buys", "user")] == 1
    with pytest.raises(cr.RenumberError, match="seeds are not pairs"):
        batch.blocks("per_hop", **ONLY_SOLD)


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("disjoint", [None, "root"])
def test_a_device_leaves_out_the_same_rows(cp, typed, disjoint):
    rows, pairs = random_links(typed, disjoint)
    rows["ts"] = rows["ts"].where(rows["row"] % 9 > 0)
    options = {"schema": SCHEMA if typed else None, "disjoint": disjoint, "columns": {"time": "ts"}}
    on_host, on_device = (
        cr.renumber(frame, seeds=cr.LinkSeeds(pairs), check=False, **options)
        for frame in (rows, {name: cp.asarray(rows[name].to_numpy()) for name in rows})
    )
    triple = TRIPLES[2] if typed else None
    for expected, got in [(on_host, on_device), (on_host[1], on_device[1])]:
        expected, got = (of(own.csr(), triple).permutation.tolist() for own in (expected, got))
        assert got == expected
