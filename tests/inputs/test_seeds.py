"""Seeds in every form."""

import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from cugraph_renumber.inputs.seeds import Seeds, VertexCounts, read_seeds
from tests.inputs.holders import frame, refused

ONE_BATCH = pd.DataFrame({"src": [9], "dst": [4]})
SEEDS = {"batch_id": [5, 2, 8, 2, 2], "vertex": [7, 6, 1, 9, 6]}
MAPS = {2: [6, 9, 4, 3, 1], 5: [7, 9], 8: [1]}
SCHEMA = cr.Schema(["user", "item"], ["user:buys:item", "user:follows:user"])
TYPED = pd.DataFrame({"src": [1], "dst": [1], "edge_type": ["buys"]})


def maps(result):
    return {batch.batch_id: batch.vertices.tolist() for batch in result}


def lists(by_type):
    return {name: array.tolist() for name, array in by_type.items()}


@pytest.mark.parametrize(
    "hold",
    [
        list,
        tuple,
        np.array,
        pd.Index,
        pd.Categorical,
        pa.array,
        np.ma.array,
        lambda ids: np.array(ids, float),
        lambda ids: pd.Series(ids, index=[2, 1, 0]),
        lambda ids: {0: ids},
        lambda ids: {"vertex": ids},
        lambda ids: pd.DataFrame({"Node ID": ids, "label": [1, 2, 3], "weight": np.nan}),
        lambda ids: pytest.importorskip("torch").tensor(ids),
        lambda ids: pytest.importorskip("polars").Series(ids),
        lambda ids: pytest.importorskip("dask.dataframe").from_pandas(pd.Series(ids), 2),
    ],
)
def test_one_batch(hold):
    (batch,) = ONE_BATCH.renumber(seeds=hold([6, 9, 6]))
    assert (batch.vertices.tolist(), batch.seed_index.tolist()) == ([6, 9, 4], [0, 1, 0])


def test_one_batch_keeps_its_id():
    assert maps(ONE_BATCH.assign(batch_id="b").renumber(seeds=range(2), check=False)) == {
        "b": [0, 1, 9, 4]
    }


@pytest.mark.parametrize(
    "seeds",
    [
        SEEDS,
        {"Batch": SEEDS["batch_id"], "seeds": SEEDS["vertex"]},
        pd.DataFrame(SEEDS, index=[0, 0, 1, 1, 0]).assign(label=[0, 1, 2, 3, 4], note=None),
        pd.DataFrame(SEEDS).set_axis(["_BATCH_", "_START_"], axis=1),
        pd.DataFrame(SEEDS).astype({"batch_id": "category", "vertex": "UInt8"}),
        pa.table(SEEDS),
        {8: [1], 2: (6, 9, 6), 5: [7]},
        {np.int8(8): np.array([1]), 2: np.array([6, 9, 6]), 5: np.array([7])},
        {8: np.array([1], "uint64"), 2: pd.Series([6, 9, 6], dtype="int8"), 5: range(7, 8)},
    ],
)
def test_several_batches(seeds):
    result = frame().renumber(seeds=seeds)
    assert maps(result) == MAPS
    assert [batch.seed_index.tolist() for batch in result] == [[0, 1, 0], [0], [0]]


def test_a_seeds_frame_may_name_its_batch_column_like_the_edges():
    df = frame().rename(columns={"batch_id": "label"})
    seeds = pd.DataFrame(SEEDS).rename(columns={"batch_id": "label"})
    for given in (seeds, seeds.to_dict("list")):
        assert maps(df.renumber(seeds=given, columns={"batch_id": "label"})) == MAPS


@pytest.mark.parametrize("name", ["label", "minibatch"])
@pytest.mark.parametrize("rows", [0, 3, 4])
def test_an_unknown_batch_column_never_merges_the_batches(name, rows):
    seeds = pd.DataFrame(SEEDS).rename(columns={"batch_id": name})
    with refused(rf"If one of \['{name}'\] holds them, rename it to batch_id"):
        frame().iloc[:rows].renumber(seeds=seeds)


def test_string_batch_ids():
    df = frame(batch_id=pd.Categorical(list("bbba"), list("zba")))
    result = df.renumber(seeds={"c": [1], "b": [4], "": []}, check=False)
    assert maps(result) == {"": [], "a": [7, 9], "b": [4, 9, 3, 1], "c": [1]}
    assert result.batch_ids.tolist() == ["", "a", "b", "c"]


@pytest.mark.parametrize("seed", [-1, 256 + 9, 2**32 + 9, 2**63 + 9])
def test_seeds_and_batches_beyond_the_columns_dtype_do_not_wrap(seed):
    df = ONE_BATCH.assign(batch_id=9).astype("uint8")
    result = df.renumber(seeds={9: [seed], seed: [4]}, check=False)
    assert maps(result) == {9: [seed, 9, 4], seed: [4]}
    pd.testing.assert_frame_equal(result.restore(), df)


def test_batches_of_two_dtypes_never_meet_as_floats():
    seeds = {2: np.array([2**62 + 1]), 5: np.array([2**63 + 1], "uint64")}
    assert [ids[0] for ids in maps(frame().renumber(seeds=seeds, check=False)).values()] == [
        2**62 + 1,
        2**63 + 1,
    ]


@pytest.mark.parametrize("seeds", [[], {}, pd.DataFrame({"batch_id": ["a"], "vertex": ["b"]})[:0]])
def test_no_seeds_at_all(seeds):
    assert maps(ONE_BATCH.renumber(seeds=seeds)) == {0: [9, 4]}
    assert maps(frame().renumber(seeds=seeds)) == {2: [9, 4, 3, 1], 5: [7, 9]}


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        ({9, 7}, "not set. The order matters"),
        ({2: [9], 5: frozenset([7])}, "Batch 5 of the seeds .* not frozenset"),
        (9, "not int. Put a single value in a list"),
        (np.int64(9), "Put a single value in a list"),
        ("9", "not str"),
        ({2: 9}, "Batch 2 of the seeds must be an array"),
        ({2: np.array(9)}, "Batch 2 of the seeds must be one-dimensional"),
        ({2: [9], 5: [7, None]}, "Batch 5 of the seeds has a null at row 1"),
        ({2: [9], 5: ["7"]}, "Batch 5 of the seeds holds strings, but Batch 2"),
        ({2: np.ma.array([9], mask=True)}, "null at row 0"),
        ({2: ["9"]}, "seeds holds strings, but Column 'dst' holds integers"),
        ({"2": [9]}, "batch_id of the seeds holds strings"),
        ({None: [9]}, "batch IDs of the seeds has a null"),
        ([9, 7], "several batches, so the seeds need batch IDs"),
        ([[9], [7]], "seeds has dtype list"),
        (np.array([[True, False]]), "one-dimensional"),
        (pd.array([True, None]), "mask of seeds has nulls"),
        (np.zeros((2, 3), int), "one-dimensional"),
        ({"vertex": [9], "batch_id": 2}, "'batch_id' must be an array"),
        ({"vertex": [9], "batch_id": [2, 5]}, "unequal lengths"),
        ({2: {"user": [9]}}, "keyed by vertex type need schema="),
        (pd.DataFrame({"id": [9], "batch_id": [2]}), "needs either a vertex column"),
        (pd.DataFrame({"vertex": [9], "seed": [7]}), "'vertex' and 'seed' could each be vertex"),
        (pd.DataFrame({**SEEDS, "vertex_type": "user"}), "needs schema="),
        (pd.DataFrame(SEEDS).set_index("batch_id"), "in the index of the seeds"),
        (pd.DataFrame(SEEDS).set_index("batch_id")["vertex"], "in the index of the seeds"),
    ],
)
def test_bad_seeds(seeds, message):
    with refused(message):
        frame().renumber(seeds=seeds)


def test_seeds_of_other_batches_need_a_batch_column():
    with refused("the edges have no batch_id column"):
        ONE_BATCH.renumber(seeds={0: [9], 1: [4]})


@pytest.mark.parametrize(
    "seeds",
    [
        {"item": [5], "user": [2, 1]},
        {0: {"user": [2, 1], "item": [5]}},
        {"vertex": [2, 5, 1], "vertex_type": ["user", "item", "user"]},
        pd.DataFrame({"vertex": [2, 5, 1], "ntype": np.array([0, 1, 0], "uint64")}),
    ],
)
def test_typed_seeds(seeds):
    (batch,) = TYPED.renumber(seeds=seeds, schema=SCHEMA)
    assert lists(batch.vertices) == {"user": [2, 1], "item": [5, 1]}


def test_type_names_win_over_column_names():
    schema = cr.Schema(["vertex", "batch"], ["vertex:buys:batch"])
    (batch,) = TYPED.renumber(seeds={"vertex": [2], "batch": [3]}, schema=schema, check=False)
    assert lists(batch.vertices) == {"vertex": [2, 1], "batch": [3, 1]}


def test_string_batch_ids_where_the_schema_implies_the_types():
    schema = cr.Schema(["user"], ["user:buys:user"])
    result = TYPED.assign(batch_id="a").renumber(seeds={"a": [2], "b": [3]}, schema=schema)
    assert [lists(batch.vertices) for batch in result] == [{"user": [2, 1]}, {"user": [3]}]


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        ([1], "seeds need their types"),
        ({"usr": [1]}, "Unknown vertex type 'usr'"),
        ({0: {"user": [1]}, 1: [2]}, "batch 1 must be keyed by vertex type"),
        ({"vertex": [1], "vertex_type": [2]}, "has 2 at row 0"),
        (cr.LinkSeeds([[1], [1]]), "need an edge_type column"),
    ],
)
def test_bad_typed_seeds(seeds, message):
    with refused(message):
        TYPED.renumber(seeds=seeds, schema=SCHEMA)


@pytest.mark.parametrize(
    "column",
    [
        [1, 0],
        np.array([1, 0], "uint64"),
        ["follows", "user:buys:item"],
        pd.Categorical(["follows", "buys"], ["unused", "follows", "buys"]),
        [("user", "follows", "user"), ("user", "buys", "item")],
        [["user", "follows", "user"], ["user", "buys", "item"]],
        ["user__follows__user", "('user', 'buys', 'item')"],
        pd.arrays.ArrowExtensionArray(
            pa.array([["user", "follows", "user"], ["user", "buys", "item"]])
        ),
        pd.Series([("user", "follows", "user"), ("user", "buys", "item")], dtype="category"),
    ],
)
@pytest.mark.parametrize("hold", [dict, pd.DataFrame])
def test_edge_types_in_any_spelling(column, hold):
    df = hold({"src": [1, 1], "dst": [2, 3], "edge_type": column})
    assert lists(cr.renumber(df, schema=SCHEMA)[0].vertices) == {"user": [1, 2], "item": [3]}


PAIRS = {"src": [9, 2], "dst": [5, 9]}


@pytest.mark.parametrize(
    "seeds",
    [
        PAIRS,
        pd.DataFrame(PAIRS).assign(label=[1.0, 0.0]),
        cr.LinkSeeds(pa.table({**PAIRS, "batch_id": [0, 0], "label": [True, False]})),
        cr.LinkSeeds(list(PAIRS.values())),
        cr.LinkSeeds(np.array(list(PAIRS.values()))),
        cr.LinkSeeds({0: tuple(PAIRS.values())}),
    ],
)
def test_link_seeds(seeds):
    (batch,) = ONE_BATCH.renumber(seeds=seeds)
    assert batch.vertices.tolist() == [9, 2, 5, 4]
    assert batch.edge_label_index.tolist() == [[0, 1], [2, 0]]


def test_sorted_link_seeds_of_several_batches():
    pairs = {5: [[9], [7]], 2: [[9, 3], [4, 9]]}
    result = frame().renumber(seeds=cr.LinkSeeds(pairs, order="sorted"))
    assert maps(result) == {2: [3, 4, 9, 1], 5: [7, 9]}
    assert [b.edge_label_index.tolist() for b in result] == [[[2, 0], [1, 2]], [[1], [0]]]


def test_pairs_may_name_their_columns_like_the_edges():
    df, pairs = ONE_BATCH.set_axis(["u", "v"], axis=1), pd.DataFrame({"v": [5], "u": [9]})
    result = df.renumber(seeds=pairs, columns={"src": "u", "dst": "v"})
    assert result[0].edge_label_index.tolist() == [[0], [1]]
    assert result.vertices.tolist() == [9, 5, 4]


@pytest.mark.parametrize(
    "edge_type", [0, "buys", ("user", "buys", "item"), ["user", "buys", "item"]]
)
def test_typed_link_seeds(edge_type):
    (batch,) = TYPED.renumber(
        seeds=cr.LinkSeeds([[3], [4]], edge_type=edge_type), schema=SCHEMA, check=False
    )
    assert lists(batch.vertices) == {"user": [3, 1], "item": [4, 1]}


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (np.zeros((3, 2), int), "2 x n"),
        (np.array(3), "2 x n"),
        ({1, 2}, "2 x n"),
        (None, "2 x n"),
        ({0: pd.DataFrame(PAIRS)}, "2 x n"),
        ([[1, 2], [3]], "unequal lengths"),
        (pd.DataFrame({"vertex": [1]}), "needs src and dst columns"),
    ],
)
def test_bad_pairs(pairs, message):
    with refused(message):
        ONE_BATCH.renumber(seeds=cr.LinkSeeds(pairs))


@pytest.mark.parametrize(
    "seeds",
    [
        ("user", np.array([1])),
        (SCHEMA.edge_types[0], np.array([[1], [1]])),
        cr.LinkSeeds((SCHEMA.edge_types[0], np.array([[1], [1]]))),
        cr.LinkSeeds({SCHEMA.edge_types[0]: [[1], [1]]}),
        cr.LinkSeeds({0: {"buys": [[1], [1]]}}),
    ],
)
def test_the_typed_spellings_of_frameworks_are_told_ours(seeds):
    with pytest.raises(cr.RenumberError, match=r"cr.LinkSeeds\(pairs, edge_type="):
        TYPED.renumber(schema=SCHEMA, seeds=seeds)


MASK = [False, False, True, False, False, False, True]


@pytest.mark.parametrize(
    "hold",
    [
        list,
        np.array,
        pd.Series,
        pd.array,
        pa.array,
        lambda mask: pd.Series(mask, dtype="bool[pyarrow]"),
        lambda mask: pd.Series([True, False, True], index=[2, 4, 6]),
        lambda mask: pd.Series(mask, dtype=object),  # as a merge and a fillna leave it
        lambda mask: np.array(mask, object),
        lambda mask: {0: mask},
        lambda mask: {0: np.array(mask)},
        lambda mask: pytest.importorskip("torch").tensor(mask),
        lambda mask: pytest.importorskip("polars").Series(mask),
    ],
)
def test_a_mask_picks_its_positions(hold):
    assert ONE_BATCH.renumber(seeds=hold(MASK), check=False).vertices.tolist() == [2, 6, 9, 4]


def test_masks_by_type():
    (batch,) = TYPED.renumber(
        schema=SCHEMA, seeds={"user": np.array(MASK), "item": [5]}, check=False
    )
    assert lists(batch.vertices) == {"user": [2, 6, 1], "item": [5, 1]}
    ranged = cr.Schema(SCHEMA.node_types, SCHEMA.edge_types, type_offsets=[0, 4, 20])
    (batch,) = TYPED.assign(dst=9).renumber(schema=ranged, seeds=MASK, check=False)
    assert lists(batch.vertices) == {"user": [2, 1], "item": [6, 9]}
    with refused("a mask for one type is ambiguous"):
        TYPED.assign(dst=9).renumber(schema=ranged, seeds={"item": MASK})


HUGE, LARGE = range(10**9), range(3 * 10**8)


@pytest.mark.parametrize(
    "seeds",
    [
        HUGE,
        range(10**30),
        {0: HUGE},
        {0: range(10**30)},
        {0: np.broadcast_to(1.0, len(HUGE))},
        {"vertex": HUGE},
        dict.fromkeys(range(10), LARGE),
        {"user": LARGE, "item": LARGE},
        cr.LinkSeeds([LARGE, LARGE]),
        cr.LinkSeeds({0: [LARGE, LARGE]}),
    ],
)
def test_too_many_seeds_are_refused_before_they_are_read(seeds):
    typed = isinstance(seeds, dict) and "user" in seeds
    tracemalloc.start()
    with refused("over the limit"):
        ONE_BATCH.assign(edge_type=0).renumber(seeds=seeds, schema=SCHEMA if typed else None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


@pytest.mark.parametrize("ids", [range(5, -9, -3), range(2**63 - 1, 2**63 + 2), range(3, 3)])
def test_ranges(ids):
    assert ONE_BATCH.assign(src=99).renumber(seeds=ids, check=False).vertices.tolist() == [
        *ids,
        99,
        4,
    ]


EXTRAS = {"time": [30, 10, 20], "score": [1.0, 2.0, 3.0], "row": [2**60 + 1, None, 3]}


@pytest.mark.parametrize("hold", [dict, pa.table, lambda c: pd.DataFrame(c, dtype=object)])
def test_other_columns_of_the_seeds_are_kept_exactly(hold):
    seeds = read_seeds(hold({"vertex": [1, 2, 3], **EXTRAS}), None)
    assert lists(seeds.columns) == EXTRAS
    assert isinstance(seeds.columns["score"].tolist()[0], float)
    pairs = read_seeds(hold({"src": [1, 2, 3], "dst": [4, 5, 6], **EXTRAS}), None)
    assert lists(pairs.columns) == {name: values * 2 for name, values in EXTRAS.items()}


def test_seeds_are_cut_and_joined_with_all_that_is_said_of_them():
    pairs = pd.DataFrame({"batch_id": list("bab"), "src": list("uvw"), "dst": list("xyz")})
    pairs = pairs.assign(label=[0, 1, 2], time=[3, 4, 5])
    joined = Seeds.concat([read_seeds(pairs[rows], None) for rows in np.s_[:0, :2, 2:]])
    assert "".join(joined.vertex.decode()) == "uvwxyz"
    assert [part.tolist() for part in joined.batches()] == [[1, 0, 1] * 2, ["a", "b"]]
    one = joined.take(np.array([1, 4]))
    assert one.vertex.labels.to_pylist() == ["v", "y"]
    assert (one.label.tolist(), lists(one.columns)) == ([1, 1], {"time": [4, 4]})
    assert read_seeds({5: [1], 6: [], 7: [2, 3]}, None).take(np.array([2, 0])).batch.tolist() == [
        7,
        5,
    ]


@pytest.mark.parametrize(
    "mask",
    [np.int64(MASK * 10), np.float32(MASK * 10), np.uint8(MASK), np.int8([MASK * 10]).T],
)
def test_a_mask_of_integers_is_refused(mask):
    for seeds in (mask, pd.Series(mask.ravel()), {0: mask}, {0: [9], 1: mask}):
        with refused("are 0 or 1, so they may be a mask or vertex IDs"):
            read_seeds(seeds, None)
    with refused("are 0 or 1"):
        read_seeds({"user": mask, "item": ["a"]}, SCHEMA)
    assert read_seeds({"vertex": mask.ravel()}, None).vertex.tolist() == mask.ravel().tolist()


def test_a_graph_knows_a_mask_of_integers_by_its_length():
    for seeds, schema, counts in [
        ([0, 1, 0, 1], None, [4]),
        ([1, 1, 1, 1], None, [4]),
        ({"item": [0, 1, 0]}, SCHEMA, [9, 3]),
    ]:
        with refused("are 0 or 1"):
            read_seeds(seeds, schema, counts=VertexCounts(counts))
    for ids in ([0, 1, 0], [0] * 4, [0, 1] * 50):
        assert read_seeds(ids, None, counts=VertexCounts([4])).vertex.tolist() == ids
    with refused("are 0 or 1"):
        read_seeds([0, 1] * 50, None, counts=VertexCounts([4], exact=False))


def test_one_seed_many_times_is_no_mask():
    assert read_seeds([1] * 100, None).vertex.tolist() == [1] * 100


def test_seeds_of_shape_n_by_1():
    column, mask = np.array([[9], [4]]), np.array([[False], [True]])
    assert read_seeds(column, None).vertex.tolist() == [9, 4]
    assert read_seeds(mask, None).vertex.tolist() == [1]
    assert read_seeds({3: column, 4: mask}, None).vertex.tolist() == [9, 4, 1]


def test_the_end_types_of_pairs_must_fit_their_edge_type():
    pairs = pd.DataFrame({"src": [1], "dst": [4], "src_type": "user", "dst_type": "user"})
    to_items = next(triple for triple in SCHEMA.edge_types if triple[2] == "item")
    for links in (
        cr.LinkSeeds(pairs, edge_type=to_items),
        cr.LinkSeeds(pairs.drop(columns="src_type").assign(edge_type=":".join(to_items))),
    ):
        with refused("'dst_type' of the seeds contradicts the pair's edge type at row 0"):
            read_seeds(links, SCHEMA)
    with refused("Seed pair 0 goes from 'user' to 'user', but no edge type"):
        read_seeds(pairs.assign(edge_type=":".join(to_items)), SCHEMA)


def test_pairs_of_batches_with_a_key_of_several_columns():
    df, columns = frame(epoch=1), {"batch_id": ["epoch", "batch_id"]}
    pairs = pd.DataFrame({"epoch": [1], "batch_id": [5], "src": [9], "dst": [7]})
    for given in (pairs, {(1, 5): [[9], [7]]}):
        result = df.renumber(columns=columns, seeds=cr.LinkSeeds(given), check=False)
        assert maps(result) == {(1, 2): [9, 4, 3, 1], (1, 5): [9, 7]}
    with refused("'epoch' matches no column"):
        df.renumber(columns=columns, seeds=pairs.drop(columns="epoch"))


def test_pairs_with_their_endpoints_types():
    pairs = pd.DataFrame(
        {"src": 1, "dst": [4, 5], "src_type": "user", "dst_type": ["item", "user"]}
    )
    (batch,) = TYPED.renumber(seeds=pairs, schema=SCHEMA)
    assert lists(batch.vertices) == {"user": [1, 5], "item": [4, 1]}


def test_two_spare_columns_of_one_name_are_refused():
    seeds = pd.DataFrame([[9, 1, 2, 3]], columns=["vertex", "a", "a", "b"])
    with refused("2 columns called 'a', which cannot all be kept"):
        read_seeds(seeds, None)


def test_without_a_schema_the_types_of_pairs_ride_along():
    seeds = read_seeds({**PAIRS, "edge_type": [3, 4]}, None)
    assert lists(seeds.columns) == {"edge_type": [3, 4, 3, 4]}


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_triples_in_arrow_lists(library):
    table = pa.table({"src": [1], "dst": [1], "edge_type": [["user", "buys", "item"]]})
    df = table if library == "pyarrow" else pytest.importorskip("polars").from_arrow(table)
    assert lists(cr.renumber(df, schema=SCHEMA)[0].vertices) == {"user": [1], "item": [1]}


def test_no_advice_turns_a_mask_or_lists_into_ids():
    with refused("if it is a mask, pass the IDs that it picks"):
        ONE_BATCH.renumber(seeds=pd.DataFrame({"vertex": MASK}))
    with refused("explode it"):
        ONE_BATCH.renumber(seeds=pd.DataFrame({"batch_id": [0], "seeds": [[2, 6]]}))
