"""What is stored comes back the same: whole, and batch by batch."""

import datetime
import decimal
import json
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cugraph_renumber as cr
from cugraph_renumber.results.access import batch_readers, locate_batch, tables_of
from cugraph_renumber.store import row_groups
from cugraph_renumber.store.manifest import MANIFEST
from tests import samples
from tests.inputs.test_keys import KEYS, arrow_column
from tests.store.arrow_types import MAKERS
from tests.store.comparing import assert_same, assert_same_result, round_trip, write_parts

EDGES = {"src": [5, 7, 5, 9], "dst": [7, 8, 6, 5], "hop": [0, 1, 0, 0], "batch_id": [3, 3, 1, 3]}


@pytest.fixture(autouse=True)
def small_row_groups(monkeypatch):
    monkeypatch.setattr(row_groups, "GROUP_SIZE", 4)


IDS = st.sampled_from([st.integers(0, 9), st.integers(-(2**63), 2**63 - 1), st.text(max_size=2)])


@st.composite
def stored_samples(draw):
    """Return rows, seeds and options, and the part of each batch."""
    vertex, batches = draw(IDS), draw(st.lists(draw(IDS), min_size=1, max_size=5, unique=True))
    row = st.tuples(vertex, vertex, st.integers(0, 3), st.sampled_from(batches), st.integers(0, 2))
    rows = draw(st.lists(row, min_size=1, max_size=25))
    df = pd.DataFrame(rows, columns=["src", "dst", "hop", "batch_id", "edge_type"])
    seeds = draw(st.dictionaries(st.sampled_from(batches), st.lists(vertex, max_size=3)))
    options = {
        "order": draw(st.sampled_from(samples.ORDERS)),
        "major": draw(st.sampled_from(["src", "dst"])),
        "num_hops": 5,
    }
    if draw(st.booleans()):
        options["schema"] = samples.SCHEMA
        seeds = {batch: {"item": ids[:1], "user": ids[1:]} for batch, ids in seeds.items()}
    return df, seeds, options, {batch: draw(st.integers(0, 2)) for batch in batches}


@pytest.mark.filterwarnings("ignore::cugraph_renumber.RenumberWarning")
@settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(stored_samples())
def test_any_sample_in_any_parts(tmp_path_factory, case):
    df, seeds, options, part_of = case
    expected, path = (
        df.renumber(seeds=seeds, check=False, **options),
        tmp_path_factory.mktemp("sample"),
    )
    round_trip(expected, path / "whole")
    rows = [np.flatnonzero([part_of[batch] == n for batch in df["batch_id"]]) for n in range(3)]
    results = [
        df.iloc[keys].renumber(
            seeds={b: s for b, s in seeds.items() if part_of[b] == n}, check=False, **options
        )
        for n, keys in enumerate(rows)
    ]
    assert_same_result(write_parts(path / "parts", results, rows), expected)


@pytest.mark.parametrize("dtype", samples.INTEGER_DTYPES)
def test_ids_over_their_whole_range(tmp_path, dtype):
    rng = np.random.default_rng(0)
    pool = samples.id_pool(rng, dtype, 20)
    df, seeds = samples.random_sample(rng, pool=pool, batches=pool[:2])
    assert_same(round_trip(df.renumber(seeds=seeds, check=False), tmp_path).restore(), df)


@pytest.mark.parametrize(
    "dtype",
    [
        "Int64",
        "UInt8",
        "float64",
        "int32[pyarrow]",
        object,
        "category",
        pd.CategoricalDtype([9, 8, 7, 6, 5, 100], ordered=True),
    ],
    ids=str,
)
def test_integer_endpoints_are_restored_in_their_dtype(tmp_path, dtype):
    df = pd.DataFrame(EDGES).astype({"src": dtype, "dst": "int16"})
    assert_same(round_trip(df.renumber(), tmp_path).restore(), df)


@pytest.mark.parametrize(
    "dtype", [object, "str", "string", "string[pyarrow]", "category", pd.ArrowDtype(pa.string())]
)
def test_string_ids(tmp_path, dtype):
    columns = {"src": ["é", "", "a\0b"], "dst": ["", "NA", "a\0c"], "batch_id": ["z", "z", "10"]}
    df = pd.DataFrame(columns, dtype=object).astype(dtype)
    stored = round_trip(df.renumber(seeds={"lone": ["q"], "z": ["é"]}, check=False), tmp_path)
    assert stored.batch_ids.tolist() == ["10", "lone", "z"]
    assert stored.batch("z").vertices.tolist() == ["é", "", "NA"]


MOMENTS = pd.Series(pd.to_datetime(["2020-01-01", None, "1999-12-31", "2021-06-30"]))
COLUMNS = {
    "bool": [True, False, True, True],
    "float16": np.array([1, 0.5, np.nan, 2], np.float16),
    "float32": np.array([np.inf, -0.0, np.nan, 2], np.float32),
    "uint64": np.array([2**64 - 1, 0, 1, 2], np.uint64),
    "nullable": pd.array([2**62 + 1, None, 1, 2], "Int64"),
    "boolean": pd.array([True, None, False, True], "boolean"),
    "all_null": [None] * 4,
    "objects": pd.Series(["a", None, "b", "a"], dtype=object),
    "object_ints": pd.Series([2**63 + 1, None, 1, 2], dtype=object),
    "bytes": [b"\xff", b"", None, b"a"],
    "tuples": [("a", "b"), ("c", "d"), None, ("e", "f")],
    "lists": [[1], [], None, [2, 3]],
    "dates": [datetime.date(2020, 1, day) for day in (1, 2, 3, 4)],
    "decimals": [decimal.Decimal("1.50")] * 4,
    "seconds": MOMENTS.dt.as_unit("s"),
    "nanoseconds": MOMENTS.dt.as_unit("ns") + pd.Timedelta(1),
    "zoned": MOMENTS.dt.as_unit("s").dt.tz_localize("Europe/Paris"),
    "durations": MOMENTS - MOMENTS[0],
    "periods": MOMENTS.dt.to_period("M"),
    "bins": pd.cut([0.1, 5, 0.7, 0.2], [0, 0.5, 1, 2]),
    "int_categories": pd.Categorical([3, None, 1, 3], [3, 2, 1], ordered=True),
    "text_categories": pd.Categorical(["b", None, "a", "b"], ["unused", "b", "a"]),
    "no_categories": pd.Categorical([None] * 4),
    "sparse": pd.arrays.SparseArray([0, 0, 1, 0]),
    "arrow_lists": pd.array([[1], None, [], [2]], pd.ArrowDtype(pa.list_(pa.int8()))),
    "uuids": [uuid.UUID(int=5), None, uuid.UUID(int=2**127), uuid.UUID(int=5)],
    "wide_ints": [2**100, None, -1, 2],
    "nan_and_null": pd.arrays.FloatingArray(np.array([np.nan, 0, 1, 2]), np.arange(4) == 1),
    "with.dot": [1, 2, 3, 4],
}


@pytest.mark.parametrize("name", COLUMNS)
def test_other_columns(tmp_path, name):
    round_trip(pd.DataFrame({**EDGES, name: COLUMNS[name]}).renumber(), tmp_path)


@pytest.mark.parametrize(
    "column", [[1j] * 4, [object()] * 4, [1, "a", 2, 3], [2**60 + 1, 0.5, 1, 1], [{}] * 4], ids=str
)
def test_a_column_that_parquet_cannot_hold_is_refused(tmp_path, column):
    dtype = None if column[0] == 1j else object
    result = pd.DataFrame({**EDGES, "odd": pd.Series(column, dtype=dtype)}).renumber()
    with pytest.raises(cr.RenumberError, match="cannot be stored in Parquet"):
        result.to_parquet(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(20, 8, -3, name="n"),
        pd.Index([4, 4, 2, 9], name="src"),
        pd.Index(["a", "b", "a", "c"], dtype=object),
        pd.MultiIndex.from_arrays([[1, 1, 2, 2], list("abab")], names=["input_row", None]),
        pd.CategoricalIndex([1, 2, 1, 1], categories=[2, 1, 0]),
        pd.date_range("2020", periods=4, tz="UTC"),
    ],
    ids=lambda index: type(index).__name__,
)
def test_the_index(tmp_path, index, grouped):
    df = pd.DataFrame(EDGES)
    df = df.sort_values(["batch_id", "hop"]) if grouped else df
    stored = round_trip(df.set_axis(index).renumber(), tmp_path)
    assert type(stored.edges.index) is type(index)


def test_column_names_that_are_not_distinct_strings(tmp_path):
    df = pd.DataFrame([[5, 7, 1, 2, 3], [7, 8, 4, 5, 6]])
    df.columns = pd.Index([0, 1, "w", "w", "0"], name="roles")
    df.attrs = {"fanout": [10, 5], "loader": object}
    stored = round_trip(df.renumber(columns={"src": 0, "dst": 1}), tmp_path)
    assert stored.edges.attrs == {"fanout": [10, 5]}


@pytest.mark.parametrize("dtype", [object, "category"])
def test_edge_types_as_triples(tmp_path, dtype):
    triples = pd.Series([samples.SCHEMA.edge_types[i] for i in (0, 1, 0, 2)]).astype(dtype)
    round_trip(pd.DataFrame({**EDGES, "etype": triples}).renumber(schema=samples.SCHEMA), tmp_path)


def test_a_schema_with_ranges(tmp_path):
    schema = cr.Schema({"b": 1, "a": 0}, ["a:to:b"], node_ranges={"a": [(0, 5)], "b": [(5, 9)]})
    stored = round_trip(cr.renumber_arrays([1, 2], [8, 5], schema=schema, seeds=[2]), tmp_path)
    assert stored.schema == schema


@pytest.mark.parametrize("typed", [False, True])
def test_link_seeds_with_labels(tmp_path, typed):
    pairs = pd.DataFrame({"src": [5, 9, 1], "dst": [7, 5, 2], "batch_id": [3, 3, 8]})
    pairs = pairs.assign(label=np.array([1, 0, 0.5], np.float32), edge_type=[2, 0, 1])
    df = pd.DataFrame({**EDGES, "edge_type": [0, 1, 0, 2]})
    result = df.renumber(
        seeds=cr.LinkSeeds(pairs), check=False, schema=samples.SCHEMA if typed else None
    )
    round_trip(result, tmp_path)


def test_disjoint(tmp_path):
    df = pd.DataFrame({"src": [1, 2, 3], "dst": [3, 3, 1], "hop": [0, 0, 1], "tree": [0, 1, 1]})
    stored = round_trip(df.renumber(seeds=[1, 2], disjoint="tree"), tmp_path)
    assert stored[0].subgraph.tolist() == [0, 1, 0, 1, 1]


@pytest.mark.parametrize("seeds", [None, {4: [1, 1], 6: []}])
@pytest.mark.parametrize("ids", ["int16", "category", object])
def test_no_rows(tmp_path, seeds, ids):
    df = pd.DataFrame({**EDGES, "w": COLUMNS["text_categories"]}).astype({"src": ids})[:0]
    stored = round_trip(df.renumber(seeds=seeds, num_hops=2), tmp_path)
    assert len(stored) == len(seeds or ())


def test_arrays(tmp_path):
    arrays = {name: np.array(values) for name, values in EDGES.items()}
    arrays |= {"x": np.arange(24.0).reshape(4, 3, 2), "tag": np.array(["a", "bb", "", "c"])}
    round_trip(cr.renumber(arrays, seeds={3: [9]}, check=False), tmp_path)


def test_tensors(tmp_path):
    torch = pytest.importorskip("torch")
    round_trip(cr.renumber({name: torch.tensor(v) for name, v in EDGES.items()}), tmp_path)


def test_a_pyarrow_table(tmp_path):
    table = pa.table({**EDGES, "when": pa.array([1, None, 3, 4], pa.timestamp("s"))})
    table = table.set_column(0, "src", table["src"].dictionary_encode())
    table = table.append_column("kind", pa.array(["x", None, "y", "x"]).dictionary_encode())
    round_trip(cr.renumber(pa.concat_tables([table[:1], table[1:]])), tmp_path)


def test_a_polars_frame(tmp_path):
    pl = pytest.importorskip("polars")
    df = pl.DataFrame({**EDGES, "tag": ["a", None, "b", "a"], "x": [[1], [2], [], None]})
    df = df.with_columns(
        pl.col("src").cast(pl.String).cast(pl.Enum(["9", "7", "5", "0"])),
        pl.col("dst").cast(pl.String),
        kind=pl.col("tag").cast(pl.Categorical),
    )
    round_trip(cr.renumber(df), tmp_path)


@pytest.mark.parametrize("strings", [False, True])
@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("order", samples.ORDERS)
def test_parts_with_interleaved_batches_and_fewer_hops(tmp_path, order, typed, strings):
    rng = np.random.default_rng([len(order), typed, strings])
    make = samples.random_typed_sample if typed else samples.random_sample
    pool = np.array(list("abcdefghij"), object) if strings else None
    df, seeds = make(rng, rows=90, pool=pool, layout="shuffled", batches=range(9))
    df["batch_id"] = rng.choice([0, 1, 3, 4, 6, 7], len(df))  # the third part has only seeds
    df = df[(df.batch_id % 3 == 1) | (df.hop < 2)]
    options = {"order": order, "schema": samples.SCHEMA if typed else None}
    rows = [np.flatnonzero(df.batch_id % 3 == part) for part in range(4)]
    results = [
        df.iloc[keys].renumber(
            seeds={b: s for b, s in seeds.items() if b % 3 == part}, check=False, **options
        )
        for part, keys in enumerate(rows)
    ]
    expected = df.renumber(seeds=seeds, check=False, **options)
    stored = write_parts(tmp_path / "keyed", results, rows)
    assert_same_result(stored, expected)
    assert len(list((tmp_path / "keyed" / "edges").iterdir())) == 2
    stored.to_parquet(tmp_path / "keyed", overwrite=True)
    assert_same_result(cr.read_parquet(tmp_path / "keyed"), expected)
    in_turn = df.iloc[np.concatenate(rows)].renumber(seeds=seeds, check=False, **options)
    assert_same_result(write_parts(tmp_path / "in_turn", results), in_turn)


def test_parts_with_categories_and_id_dtypes_of_their_own(tmp_path):
    first = pd.DataFrame({"src": [1], "dst": np.int8([2]), "batch_id": [1], "tag": ["a"]})
    second = pd.DataFrame({"src": [3], "dst": [2**40], "batch_id": [0], "tag": ["b"]})
    frames = [df.astype({"src": "category", "tag": "category"}) for df in (first, second)]
    restored = write_parts(tmp_path, [df.renumber() for df in frames]).restore()
    assert restored.to_numpy().tolist() == [[1, 2, 1, "a"], [3, 2**40, 0, "b"]]
    assert restored["src"].dtype == restored["tag"].dtype.name == "category"


def test_a_part_without_seeds_among_parts_with_pairs(tmp_path):
    df = pd.DataFrame({**EDGES, "edge_type": 0}).sort_values("batch_id")
    pairs = pd.DataFrame({"src": [5], "dst": [7], "batch_id": [3], "edge_type": 0, "label": [1]})
    options = {"schema": samples.SCHEMA, "check": False}
    results = [df[:1].renumber(**options), df[1:].renumber(seeds=pairs, **options)]
    assert_same_result(write_parts(tmp_path, results), df.renumber(seeds=pairs, **options))


def test_the_newest_version_is_written(tmp_path):
    pd.DataFrame(EDGES).renumber().to_parquet(tmp_path)
    assert json.loads((tmp_path / MANIFEST).read_text())["version"] == 2


@pytest.mark.parametrize("name", MAKERS)
def test_every_arrow_type_rides_along(tmp_path, name):
    if name == "decimal32" and not hasattr(pa, name):
        pytest.skip("this pyarrow has no decimal32")
    column = MAKERS[name]()
    table = pa.table({**EDGES, "extra": column})
    round_trip(cr.renumber(table), tmp_path / "arrow")
    frame = pd.DataFrame({**EDGES, "extra": pd.arrays.ArrowExtensionArray(column)})
    frame.renumber().to_parquet(tmp_path / "pandas")
    back = pa.array(cr.read_parquet(tmp_path / "pandas").edges["extra"].array)
    assert (back.type, back.to_pylist()) == (column.type, column.to_pylist())


@pytest.mark.parametrize("as_pandas", [False, True])
@pytest.mark.parametrize(("spell", "dtype"), KEYS, ids=lambda p: str(p)[:22].split(" at")[0])
def test_other_kinds_of_id(tmp_path, spell, dtype, as_pandas):
    ids = {name: [spell(value) for value in EDGES[name]] for name in ("src", "dst", "batch_id")}
    table = pa.table({**EDGES, **{name: arrow_column(v, dtype) for name, v in ids.items()}})
    frame = pd.DataFrame({**EDGES, **ids}) if as_pandas else table
    stored = round_trip(cr.renumber(frame, seeds={spell(8): [spell(2)]}, check=False), tmp_path)
    assert stored.batch(spell(1)).vertices.tolist() == [spell(5), spell(6)]


def test_polars_integers_of_128_bits(tmp_path):
    pl = pytest.importorskip("polars")
    wide = {
        name: pl.Series([2**126 + v for v in EDGES[name]], dtype=pl.Int128)
        for name in ("src", "dst")
    }
    df = pl.DataFrame({**EDGES, **wide, "extra": wide["src"]})
    assert round_trip(cr.renumber(df), tmp_path).restore().equals(df)


BUYS = cr.Schema(["user", "item"], ["user:buys:item", "user:knows:user"])


def test_text_for_one_vertex_type_and_integers_for_another(tmp_path):
    df = pd.DataFrame(
        {"src": list("abc"), "dst": [7, 2**62, "a"], "edge_type": [0, 0, 1], "batch_id": [0, 0, 1]}
    )
    expected = df.renumber(schema=BUYS)
    round_trip(expected, tmp_path / "whole")
    stored = write_parts(
        tmp_path / "parts", [df[:2].renumber(schema=BUYS), df[2:].renumber(schema=BUYS)]
    )
    assert stored.restore().equals(df)
    assert stored[0].vertices["item"].dtype == np.int64
    with pytest.raises(cr.RenumberError, match="strings in one part and integers in another"):
        numbered = df[2:].assign(src=1, dst=2).renumber(schema=BUYS)
        write_parts(tmp_path / "clash", [df[:2].renumber(schema=BUYS), numbered])


@pytest.mark.parametrize("links", [False, True])
def test_the_seeds_own_columns(tmp_path, links):
    ends = {"src": [5, 5, 9], "dst": [7, 6, 5]} if links else {"vertex": [5, 5, 9]}
    seeds = pd.DataFrame(
        {**ends, "batch_id": [3, 1, 3], "local_id": [4, 5, 6], "note": list("abc")}
    )
    seeds["seed_time"] = pd.to_datetime(["2020", "2021", "2022"])
    wrap = cr.LinkSeeds if links else lambda frame: frame
    stored = round_trip(pd.DataFrame(EDGES).renumber(seeds=wrap(seeds)), tmp_path / "out")
    assert tables_of(stored).seeds.columns["local_id"].tolist()[: 1 + links] == [5] * (1 + links)
    assert "note" in pd.read_parquet(tmp_path / "out/seeds")
    odd = pd.DataFrame(EDGES).renumber(seeds=wrap(seeds.assign(odd=[1, "a", object()])))
    with pytest.raises(cr.RenumberError, match="Column 'odd' of the seeds cannot be stored"):
        odd.to_parquet(tmp_path / "odd")
    assert not (tmp_path / "odd").exists()


def test_the_edges_time_column(tmp_path):
    df = pd.DataFrame({**EDGES, "at": pd.to_datetime(["2020", None, "2021", "2022"])})
    stored = round_trip(df.renumber(columns={"time": "at"}), tmp_path)
    (read,) = batch_readers(stored, np.array([0]))
    assert locate_batch(read())[0].edges.roles["time"] == "at"


@pytest.mark.parametrize("check", [True, False])
def test_whether_exports_check_the_sample(tmp_path, check):
    pd.DataFrame(EDGES).renumber(check=check).to_parquet(tmp_path / "first")
    cr.read_parquet(tmp_path / "first").to_parquet(tmp_path / "copy")
    stored = cr.read_parquet(tmp_path / "copy")
    assert locate_batch(stored[0])[0].check is tables_of(stored).check is check


@pytest.mark.parametrize("hops", [[0, 1], [1, 2], [1, 0]])
def test_hops_as_the_sampler_counted_them(tmp_path, hops):
    df = pd.DataFrame({**EDGES, "hop": [hops[hop] for hop in EDGES["hop"]]})
    stored = round_trip(df.renumber(hops=hops, num_hops=3), tmp_path / "first")
    assert stored.batch(3).edges_per_hop.tolist() == [2, 1, 0]
    round_trip(stored, tmp_path / "copy")


@pytest.mark.parametrize("epochs", [[0, 0, 1, 1], ["b", "b", "a", "a"]])
def test_a_batch_key_of_several_columns(tmp_path, epochs):
    df = pd.DataFrame({**EDGES, "epoch": epochs})
    options = {"columns": {"batch_id": ["epoch", "batch_id"]}, "check": False}
    expected = df.renumber(seeds={(epochs[0], 3): [5]}, **options)
    stored = round_trip(expected, tmp_path / "whole")
    assert stored.batch((epochs[3], 3)).vertices.tolist() == [9, 5]
    plain = pd.read_parquet(tmp_path / "whole/renumber_map")
    assert list(plain) == ["epoch", "batch_id", "local_id", "vertex", "hop"]
    halves = [df[:2].renumber(seeds={(epochs[0], 3): [5]}, **options), df[2:].renumber(**options)]
    assert_same_result(write_parts(tmp_path / "parts", halves), expected)


def test_endpoint_types_in_columns_of_their_own(tmp_path):
    df = pd.DataFrame({**EDGES, "src_type": "user", "dst_type": ["item", "user", "item", "user"]})
    stored = round_trip(df.renumber(schema=BUYS), tmp_path)
    assert stored.batch(1).vertices["item"].tolist() == [6]


def test_every_row_group_gives_a_column_one_dtype(tmp_path):
    """The one null, in another part, makes floats of the integers, as it does in memory."""
    df = pd.DataFrame({**EDGES, "count": pd.array([1, None, 3, 4], "Int64")})
    stored = write_parts(tmp_path, [df[df.batch_id == batch].renumber() for batch in (1, 3)])
    for result in (stored, df.renumber()):
        tables = locate_batch(result[0])[0]
        assert tables.take_columns(slice(0, 1))["count"].dtype == np.float64
