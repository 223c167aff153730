"""IDs that are neither 64-bit integers nor strings, and graphs that have several kinds."""

import pickle
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from tests.inputs.holders import ROWS, assert_clean, frame, refused


def uuid(number):
    return UUID(int=2**127 + number)


def raw(number):
    return b"\xff\0" + bytes([number, 0])


def day(number):
    return date(2024, 1, number)


def wide(number):
    return 2**100 + number


def arrow_column(values, dtype):
    if dtype == pa.uuid():
        return dtype.wrap_array(pa.array([value.bytes for value in values], pa.binary(16)))
    if isinstance(dtype, pa.BaseExtensionType):
        return dtype.wrap_array(pa.array(values, dtype.storage_type))
    if pa.types.is_dictionary(dtype):
        return pa.array(values, dtype.value_type).dictionary_encode()
    return pa.array(values, dtype)


# How a small number is spelt, in the numbers' order, and the Arrow type that holds that.
KEYS = [
    (uuid, pa.uuid()),
    (raw, pa.binary()),
    (raw, pa.binary(4)),
    (raw, pa.binary_view()),
    (raw, pa.dictionary(pa.int32(), pa.binary())),
    (raw, pa.opaque(pa.binary(), "key", "warehouse")),
    (int, pa.decimal128(5, 0)),
    (int, pa.decimal128(38, 10)),
    (wide, pa.decimal128(38, 0)),
    (lambda number: 2**127 + number, pa.decimal256(39, 0)),
    (day, pa.date32()),
    (day, pa.date64()),
]
keys = pytest.mark.parametrize(("spell", "dtype"), KEYS, ids=lambda p: str(p)[:22].split(" at")[0])


def keyed(spell, dtype):
    names = ("src", "dst", "batch_id")
    columns = {name: arrow_column(list(map(spell, ROWS[name])), dtype) for name in names}
    return pa.table({**ROWS, **columns})


def maps(result):
    return {batch.batch_id: batch.vertices.tolist() for batch in result}


def assert_right(df, result, spell):
    assert_clean(result, spell)
    assert result.batch_ids.tolist() == [spell(2), spell(5)]
    assert result.batch(spell(5)).vertices.tolist() == [spell(7), spell(9)]
    assert type(result[0].vertices.tolist()[0]) is type(spell(1))
    cr.validate(df, result)
    assert_clean(pickle.loads(pickle.dumps(result)), spell)
    assert pickle.loads(pickle.dumps(result[1])).vertices.tolist() == [spell(7), spell(9)]


@keys
def test_in_arrow(spell, dtype):
    table = pa.concat_tables([keyed(spell, dtype)[:1], keyed(spell, dtype)[1:]])
    result = cr.renumber(table, seeds={spell(2): [spell(9)]}, check=False)
    assert_right(table, result, spell)
    assert result.renumber_map["vertex"].to_pylist() == result.vertices.tolist()
    restored = result.restore()
    assert (restored.schema, restored.to_pydict()) == (table.schema, table.to_pydict())
    assert cr.vertex_hops(table)["vertex"].to_pylist() == list(map(spell, [1, 3, 4, 9, 7, 9]))
    assert len(cr.renumber(table[:0]).restore()) == 0


@keys
def test_in_pandas_with_arrow_dtypes(spell, dtype):
    df = keyed(spell, dtype).to_pandas(types_mapper=pd.ArrowDtype)
    result = df.renumber()
    assert_right(df, result, spell)
    assert pa.array(result.restore()["dst"]).equals(pa.array(df["dst"]))


@pytest.mark.parametrize("hold", [dict, pd.DataFrame, lambda c: pd.DataFrame(c).astype("category")])
@pytest.mark.parametrize("spell", [uuid, raw, day, wide])
def test_as_python_objects(spell, hold):
    df = hold({**ROWS, **{r: list(map(spell, ROWS[r])) for r in ("src", "dst", "batch_id")}})
    result = cr.renumber(df)
    assert_right(df, result, spell)
    pd.testing.assert_frame_equal(pd.DataFrame(result.restore()), pd.DataFrame(df))


@pytest.mark.parametrize(
    ("spell", "dtype"),
    [
        (raw, "Binary"),
        (day, "Date"),
        (int, "Int128"),
        (wide, "Int128"),
        (lambda number: 2**127 - 99 + number, "Int128"),
        (lambda number: 2**127 + number, "UInt128"),
        (uuid, "Object"),
    ],
)
def test_in_polars(spell, dtype, tmp_path):
    pl = pytest.importorskip("polars")
    names, dtype = ("src", "dst", "batch_id"), getattr(pl, dtype)
    df = pl.DataFrame(
        {**ROWS, **{r: pl.Series([*map(spell, ROWS[r])], dtype=dtype) for r in names}}
    )
    result = cr.renumber(df)
    assert_clean(result, spell)
    assert result.renumber_map["vertex"].to_list() == result.vertices.tolist()
    assert (result.restore().schema, result.restore().rows()) == (df.schema, df.rows())
    cr.renumber(df.drop("batch_id")).to_parquet(tmp_path / "result")
    assert cr.read_parquet(tmp_path / "result").restore().rows() == df.drop("batch_id").rows()


@pytest.mark.parametrize("dtype", ["UUID", "HUGEINT", "DECIMAL(20, 0)", "BLOB", "UBIGINT"])
def test_from_duckdb(dtype):
    duckdb = pytest.importorskip("duckdb")
    spell = {"UUID": uuid, "HUGEINT": wide, "BLOB": raw}.get(dtype, int)
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE edges (src {dtype}, dst {dtype})")
        row = [str(spell(n)) if spell is wide else spell(n) for n in (9, 4)]  # 1.2 rounds an int
        connection.execute("INSERT INTO edges VALUES (?, ?)", row)
        seeds = connection.sql("SELECT dst AS vertex FROM edges")
        vertices = cr.renumber(connection.table("edges"), seeds=seeds, check=False).vertices
    assert list(map(str, vertices)) == [str(spell(4)), str(spell(9))]


@keys
def test_sorted_order_is_that_of_the_values(spell, dtype):
    ends = {"src": [5, 5, 5], "dst": [9, 1, 3]}
    table = pa.table({r: arrow_column(list(map(spell, ids)), dtype) for r, ids in ends.items()})
    assert cr.renumber(table, order="sorted").vertices.tolist() == list(map(spell, [5, 1, 3, 9]))


def test_wide_integers_meet_narrow_ones_by_value():
    src = pa.array([-(2**70), 7], pa.decimal128(38, 0))
    result = cr.renumber(pa.table({"src": src, "dst": [7, -1]}), seeds=[Decimal(7), 2**90])
    assert result.vertices.tolist() == [7, 2**90, -(2**70), -1]


def test_a_decimal_with_a_fraction_or_a_null_is_named():
    for value, fault in (
        (Decimal("2.5"), "2.5 at row 1: it is not a whole"),
        (None, "a null at row 1"),
    ):
        with refused(f"'src' has {fault}"):
            cr.renumber(pa.table({"src": [Decimal(1), value], "dst": [1, 2]}))
    with refused("'src' has a null at row 1"):
        cr.renumber(pd.DataFrame({"src": [uuid(1), None], "dst": uuid(2)}))


@pytest.mark.parametrize("seed", [uuid(4), str(uuid(4)).upper(), uuid(4).hex, uuid(4).bytes])
def test_a_uuid_seed_however_it_is_spelt(seed):
    df = pd.DataFrame({"src": [uuid(9)], "dst": [uuid(4)]})
    result = df.renumber(seeds=[seed], check=False)
    assert result.vertices.tolist() == [uuid(4), uuid(9)]
    cr.validate(df, result, seeds=[seed])


def test_uuid_seeds_for_uuids_that_were_read_as_bytes():
    df = pd.DataFrame({"src": [uuid(9).bytes], "dst": [uuid(4).bytes]})
    assert df.renumber(seeds=[uuid(4)], check=False).vertices.tolist() == [
        uuid(4).bytes,
        uuid(9).bytes,
    ]


def test_two_kinds_are_never_compared():
    with refused("'src' holds UUIDs, but seeds holds strings|'dst' holds UUIDs, but seeds"):
        pd.DataFrame({"src": [uuid(9)], "dst": [uuid(4)]}).renumber(seeds=["bob"])
    with refused("'src' holds bytes, but Column 'dst' holds strings"):
        pd.DataFrame({"src": [b"a"], "dst": ["a"]}).renumber()


@pytest.mark.parametrize("unit", ["s", "ns"])
@pytest.mark.parametrize("key", [day(3), datetime(2024, 1, 3), np.datetime64(day(3)), "2024-01-03"])
def test_timestamps_as_batch_ids(unit, key):
    df = frame(batch_id=np.array(list(map(day, ROWS["batch_id"])), f"M8[{unit}]"))
    result = df.renumber(seeds={key: [8]}, check=False)
    stamps = [pd.Timestamp(day(number)) for number in (2, 3, 5)]
    assert maps(result) == dict(zip(stamps, ([9, 4, 3, 1], [8], [7, 9]), strict=True))
    assert result.renumber_map["batch_id"].dtype.kind == "M"


def test_timestamps_keep_their_nanoseconds_and_their_zone():
    stamps = pd.to_datetime(ROWS["batch_id"], utc=True).tz_convert("Asia/Tokyo")
    df = frame(batch_id=stamps)
    result = df.renumber(seeds={stamps[0].tz_convert(UTC): [9]}, check=False)
    assert_clean(result)
    assert list(map(repr, result.batch_ids)) == list(map(repr, stamps[2:]))
    with refused("holds timestamps with a time zone, but batch_id of the seeds holds timestamps"):
        df.renumber(seeds={datetime(1970, 1, 1): [9]})


def test_a_struct_as_batch_id():
    key = pa.StructArray.from_arrays([[0, 0, 0, 1], list("bbba")], ["epoch", "name"])
    result = cr.renumber(pa.table({**ROWS, "batch_id": key}), seeds={(0, "c"): [8]}, check=False)
    assert maps(result) == {(0, "b"): [9, 4, 3, 1], (0, "c"): [8], (1, "a"): [7, 9]}


SCHEMA = cr.Schema(["user", "item"], ["user:buys:item", "item:sold_to:user"])
MIXED = {"src": ["7", "7", 10], "dst": [10, 7, "bo"], "hop": [0, 0, 1], "edge_type": [0, 0, 1]}


def by_type(batch):
    return {name: ids.tolist() for name, ids in batch.vertices.items()}


@pytest.mark.parametrize(("order", "items"), [("stable", [10, 7]), ("sorted", [7, 10])])
def test_text_for_one_type_and_integers_for_another(order, items):
    df = pd.DataFrame(MIXED)
    result = df.renumber(schema=SCHEMA, seeds={"user": ["7"]}, order=order)
    for batch in (result[0], pickle.loads(pickle.dumps(result[0]))):
        assert by_type(batch) == {"user": ["7", "bo"], "item": items}
        assert batch.vertices["item"].dtype == np.int64
    assert result.renumber_map["vertex"].tolist() == ["7", "bo", *items]
    pd.testing.assert_frame_equal(result.restore(), df)
    cr.validate(df, result)
    assert cr.vertex_hops(df, schema=SCHEMA)["vertex"].tolist() == ["7", "bo", 7, 10]


@pytest.mark.parametrize("hold", [pa.table, lambda c: pytest.importorskip("polars").DataFrame(c)])
def test_a_mixed_map_in_arrow_has_a_field_for_each_kind(hold):
    df = hold({"src": ["al"], "dst": [7], "edge_type": [0]})
    result = cr.renumber(
        df, schema=SCHEMA, seeds=cr.LinkSeeds([["bo"], [7]], edge_type="buys"), check=False
    )
    assert by_type(result[0]) == {"user": ["bo", "al"], "item": [7]}
    assert pa.table(result.renumber_map)["vertex"][2].as_py() == {"strings": None, "integers": 7}
    assert result.restore().equals(df)
    cr.validate(df, result)


def test_one_type_has_one_kind_of_id():
    df = pd.DataFrame(MIXED)
    with refused("type 'item', Column 'src' has integers, but seeds has strings"):
        df.renumber(schema=SCHEMA, seeds={"item": ["7"]})
    with refused(r"type 'user', Column 'src' has strings, but Column 'dst' has integers \(row 2"):
        df.assign(dst=[10, 7, 7]).renumber(schema=SCHEMA)
    with refused("several kinds of ID.* pass schema="):
        df.drop(columns="edge_type").renumber()


def test_duckdbs_largest_integer_is_restored():
    """It comes in a decimal of 38 digits, although it has 39, as many of `md5_number` do."""
    duckdb = pytest.importorskip("duckdb")
    result = cr.renumber(duckdb.sql(f"SELECT {2**127 - 1}::HUGEINT src, 1::HUGEINT dst"))
    assert result.vertices.tolist() == [2**127 - 1, 1]
    assert int(result.restore()["src"].cast(pa.string())[0].as_py()) == 2**127 - 1
