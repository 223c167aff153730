"""pyarrow tables and Polars frames."""

import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from tests.inputs.holders import DST, ROWS, SRC, VERTICES, assert_clean, frame, refused


def strings(role):
    return [str(value) for value in ROWS[role]]


def chunked(values, kind, encode=False):
    chunks = [pa.array(part, kind) for part in (values[:1], [], values[1:])]
    return pa.chunked_array([chunk.dictionary_encode() if encode else chunk for chunk in chunks])


def assert_restored(result, table):
    restored = result.restore()
    assert restored.schema.equals(table.schema)
    assert restored.to_pydict() == table.to_pydict()


@pytest.mark.parametrize("encode", [False, True])
@pytest.mark.parametrize(
    "kind", [pa.int8(), pa.uint64(), pa.float32(), pa.string(), pa.large_string()], ids=str
)
def test_arrow_chunks_and_slices(kind, encode):
    spell = str if "string" in str(kind) else int
    ends = {r: chunked([*map(spell, [0, 0, *ROWS[r]])], kind, encode) for r in ("src", "dst")}
    table = pa.table({**ends, **{r: [9, 9, *ROWS[r]] for r in ("hop", "batch_id")}}).slice(2)
    result = cr.renumber(table)
    assert_clean(result, spell)
    assert result.edges["src"].equals(pa.chunked_array([SRC], pa.int32()))
    assert result.renumber_map["vertex"].to_pylist() == list(map(spell, VERTICES))
    assert result[1].edges.to_pylist() == [{"src": 0, "dst": 1, "hop": 0, "batch_id": 5}]
    assert_restored(result, table)


def test_arrow_dictionaries_that_together_outgrow_their_codes():
    kind = pa.dictionary(pa.int8(), pa.string())
    chunks = [pa.array([f"{c}{i}" for i in range(100)]).cast(kind) for c in "ab"]
    table = pa.table({"src": pa.chunked_array(chunks), "dst": pa.chunked_array(chunks[::-1])})
    result = cr.renumber(table)
    assert result.dst.tolist() == [*range(100, 200), *range(100)]
    assert_restored(result, table)


def test_an_arrow_dictionary_is_restored_with_its_order_and_unused_values():
    ids = pd.Categorical(strings("src"), ["9", "unused", "4", "7"], ordered=True)
    table = pa.Table.from_pandas(frame(src=ids, dst=strings("dst")))
    assert cr.renumber(table).restore().equals(table)


def test_arrow_string_views():
    views = {role: pa.array(strings(role), pa.string_view()) for role in ("src", "dst", "batch_id")}
    table = pa.table({**ROWS, **views, "hop": [1, 0, 0, 0]})
    result = cr.renumber(table)
    assert result[0].vertices.tolist() == list("9431")
    assert (
        result[0]
        .edges.select(["hop", "batch_id"])
        .equals(pa.table({"hop": [0, 0, 1], "batch_id": views["batch_id"][:3]}))
    )
    assert result.restore().equals(table)


def test_arrow_nulls():
    hidden = pa.DictionaryArray.from_arrays([0, 0, 1, 0], ["a", None])
    for column in (
        hidden,
        pa.chunked_array([hidden[:1], hidden[1:]]),
        chunked([1, 1, None, 1], "int8"),
    ):
        with refused("'src' has a null at row 2"):
            cr.renumber(pa.table({**ROWS, "src": column}))
    assert_clean(cr.renumber(pa.table({**ROWS, "weight": pa.nulls(4)})))


@pytest.mark.parametrize("dtype", ["string", "category", "UInt8", "int64[pyarrow]"])
def test_tables_from_pandas_convert_back(dtype):
    df = frame().astype({"src": dtype, "dst": dtype}).set_axis(list("abcd"))
    table = pa.Table.from_pandas(df)
    result = cr.renumber(table)
    expected = df.assign(src=SRC, dst=DST).astype({"src": "int32", "dst": "int32"})
    pd.testing.assert_frame_equal(result.edges.to_pandas(), expected)
    pd.testing.assert_frame_equal(result.restore().to_pandas(), table.to_pandas())


def test_a_record_batch_is_read_as_a_table():
    result = cr.renumber(
        pa.record_batch(ROWS), seeds=pa.record_batch({"batch": [2], "seed": [9]}), check=False
    )
    assert_clean(result)
    assert result.restore().equals(pa.table(ROWS))


@pytest.mark.parametrize(
    "kind",
    [pa.null(), pa.bool_(), pa.date32(), pa.string(), pa.dictionary(pa.int8(), pa.string())],
    ids=str,
)
@pytest.mark.parametrize("seeds", [[], [4], ["a"]])
def test_empty_tables(kind, seeds):
    table = pa.table({role: pa.chunked_array([], kind) for role in ROWS})
    result = cr.renumber(table, seeds=seeds)
    assert result.renumber_map["vertex"].to_pylist() == seeds
    assert_restored(result, table)


@pytest.fixture
def pl():
    return pytest.importorskip("polars")


@pytest.mark.parametrize("dtype", ["Int16", "UInt64", "Float64", "String", "Categorical", "Enum"])
def test_polars(pl, dtype):
    spell = int if dtype[0] in "IUF" else str
    kind = pl.Enum(list("9876543210")) if dtype == "Enum" else getattr(pl, dtype)
    ids = {r: pl.Series(list(map(spell, ROWS[r]))).cast(kind) for r in ("src", "dst", "batch_id")}
    whole = pl.DataFrame({**ROWS, **ids, "weight": None})
    df = pl.concat([whole[:1], whole[1:]], rechunk=False)
    result = cr.renumber(df, seeds=df.select("batch_id", vertex="src")[[0, 3]])
    assert_clean(result, spell)
    assert result.edges.schema["src"] == pl.Int32
    assert result.renumber_map["vertex"].to_list() == list(map(spell, VERTICES))
    assert cr.renumber(df.reverse())[0].edges["hop"].to_list() == [0, 0, 1]
    assert result.restore().schema == df.schema
    assert result.restore().equals(df)
    for seeds in ([], [4], ["a"]):
        empty = cr.renumber(df[:0], seeds=seeds)
        assert empty.renumber_map["vertex"].to_list() == seeds
        assert empty.restore().schema == df.schema


def test_polars_columns_that_arrow_cannot_hold(pl):
    seeds = pl.DataFrame({"vertex": [9], "key": pl.Series([2**100], dtype=pl.Int128)})
    df = seeds.select(src="vertex", dst=4, key="key")
    batch = cr.renumber(df, seeds=seeds)[0]
    assert batch.seed_columns["key"].tolist() == [2**100]
    assert batch.blocks(layers="per_hop")[0].edge_columns["key"].tolist() == [2**100]


def test_polars_messages(pl):
    df = pl.DataFrame(ROWS)
    with refused("not LazyFrame. Collect a lazy frame first"):
        cr.renumber(df.lazy())
    with refused("not LazyFrame. Collect"):
        cr.renumber(df, seeds=df.lazy())
    with refused("'dst' has a null at row 1"):
        cr.renumber(df.with_columns(dst=pl.Series([1, None, 2, 3])))


@pytest.mark.parametrize("value", [None, "edges.parquet", [[1, 2]], frame()["src"], pa.array([1])])
def test_what_is_no_frame(value):
    with refused(f"frame, not {type(value).__name__}"):
        cr.renumber(value)


def duckdb_relation(table):
    return pytest.importorskip("duckdb").from_arrow(table)


class OnlyAStream:
    def __init__(self, table):
        self.table = table

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize("stream", [lambda t: t.to_reader(1), OnlyAStream, duckdb_relation])
def test_arrow_streams_as_edges_seeds_and_pairs(stream):
    table, seeds = pa.table(ROWS), pa.table({"batch_id": [2, 5], "vertex": [9, 7]})
    result = cr.renumber(stream(table), seeds=stream(seeds), check=False)
    assert_clean(result)
    assert result.restore().equals(table)
    cr.validate(stream(table), result, seeds=stream(seeds))
    pairs = pa.table({"batch_id": [5], "src": [9], "dst": [7]})
    links = cr.renumber(table, seeds=cr.LinkSeeds(stream(pairs)), check=False)
    assert links.batch(5).vertices.tolist() == [9, 7]


def test_a_reader_that_was_used_up_does_not_pass_for_no_rows():
    reader = pa.table(ROWS).to_reader()
    assert_clean(cr.renumber(reader))
    with refused("used up by an earlier call"):
        cr.renumber(reader)


@pytest.mark.parametrize(
    "hold",
    [
        pa.array,
        lambda values: pd.array(values, "Float64"),
        lambda values: pytest.importorskip("polars").Series(values),
    ],
)
@pytest.mark.parametrize("weights", [[1.0, 2.0, 3.0, 4.0], [0.5, 2.0, 3.0, 4.0]])
def test_floats_in_a_dict_of_columns_stay_floats(hold, weights):
    edges = cr.renumber({**ROWS, "weight": hold(weights)}).edges
    assert (edges["weight"].dtype, edges["weight"].tolist()) == ("float64", weights)


def test_a_dict_of_cudf_series_may_have_floats_and_booleans(cudf):
    columns = {**ROWS, "weight": [0.5, 2.0, 3.0, 4.0], "whole": [1.0] * 4, "train": [True] * 4}
    result = cr.renumber({name: cudf.Series(values) for name, values in columns.items()})
    assert_clean(result)
    for name in ("weight", "whole", "train"):
        assert repr(result.edges[name].tolist()) == repr(columns[name])


def test_a_mask_of_seeds_on_the_gpu(cudf):
    mask, df = cudf.Series([False, True, True]), cudf.DataFrame({"src": [9], "dst": [4]})
    for seeds in (mask, mask.values):
        assert df.renumber(seeds=seeds, check=False).vertices.tolist() == [1, 2, 9, 4]
