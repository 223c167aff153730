"""Every dtype that can hold IDs gives the clean result, and the others a message."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.inputs.holders import (
    INTEGER_HOLDERS,
    ROWS,
    STRING_HOLDERS,
    assert_clean,
    frame,
    refused,
)
from tests.samples import INTEGER_DTYPES

OTHER_DTYPES = ["bool", "boolean", "datetime64[ns]", "timedelta64[ns]", "complex128"]


@pytest.mark.parametrize("holder", INTEGER_HOLDERS)
def test_integers_in_any_holder(holder):
    df = pd.DataFrame({name: INTEGER_HOLDERS[holder](values) for name, values in ROWS.items()})
    result = df.renumber()
    assert_clean(result)
    assert result.batch_ids.tolist() == [2, 5]
    assert result.edges.dtypes.tolist() == [np.int32, np.int32, *df.dtypes.tolist()[2:]]
    pd.testing.assert_frame_equal(result.restore(), df)


@pytest.mark.parametrize("holder", STRING_HOLDERS)
def test_strings_in_any_holder(holder):
    names = ("src", "dst", "batch_id")
    df = frame(**{name: STRING_HOLDERS[holder](list(map(str, ROWS[name]))) for name in names})
    result = df.renumber()
    assert_clean(result, str)
    assert result.batch_ids.tolist() == ["2", "5"]
    pd.testing.assert_frame_equal(result.restore(), df)


@pytest.mark.parametrize("dtype", INTEGER_DTYPES)
def test_the_ends_of_each_dtype(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    ids = np.array([high, low, high - 1], dtype)
    result = pd.DataFrame({"src": ids[[0, 0]], "dst": ids[1:], "batch_id": ids[[0, 0]]}).renumber()
    assert result.vertices.tolist() == [high, low, high - 1]
    assert result.vertices.dtype == dtype
    assert result.batch_ids.tolist() == [high]


def test_signed_and_unsigned_columns_never_meet_as_floats():
    big = 2**63 + 1
    df = pd.DataFrame({"src": np.array([big, big + 1], "uint64"), "dst": [2**62 + 1, 2**62]})
    assert df.renumber().vertices.tolist() == [big, big + 1, 2**62 + 1, 2**62]
    pd.testing.assert_frame_equal(df.renumber().restore(), df)
    with refused("'dst' has negative IDs and Column 'src' has IDs of 2\\*\\*63"):
        df.assign(dst=[-1, 0]).renumber()


def test_equal_bits_in_two_widths_are_two_vertices():
    df = pd.DataFrame({"src": np.array([255], "uint8"), "dst": np.array([-1], "int8")})
    assert df.renumber().vertices.tolist() == [255, -1]


@pytest.mark.parametrize("dtype", [object, "category"])
def test_python_integers_beyond_int64(dtype):
    df = pd.DataFrame({"src": [2**64 - 1], "dst": [2**64 - 2]}, dtype=object).astype(dtype)
    assert df.renumber().vertices.tolist() == [2**64 - 1, 2**64 - 2]
    wide = df.assign(src=pd.Series([2**64], dtype=object).astype(dtype))
    assert wide.renumber().vertices.tolist() == [2**64, 2**64 - 2]


def test_strings_are_compared_exactly():
    ids = ["a", "A", "a ", "a\0b", "a\0c", "", "\u00e9", "e\u0301", "nan", "1", "01"]
    df = pd.DataFrame({"src": ["a"] * len(ids), "dst": ids})
    assert df.renumber().vertices.tolist() == ids
    assert df.renumber(order="sorted").vertices.tolist() == ["a", *sorted(ids[1:])]
    pd.testing.assert_frame_equal(df.renumber().restore(), df)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1.0, 2.5, 3.0, 4.0], "has 2.5 at row 1: it is not a whole number"),
        ([1.0, 2.0, 2.0**53, 4.0], "at row 2: float64 cannot tell integers of 2\\*\\*53"),
        (np.array([1, 2, 3, 2**24], "float32"), "at row 3: float32 cannot tell"),
        ([1.0, np.inf, 3.0, 4.0], "has inf at row 1"),
        (pd.Series([1, "a", 2, 3], dtype=object), "only strings, or only integers"),
        (pd.Series([2**60 + 1, 1.0, 2, 3], dtype=object), "only strings, or only integers"),
        (pd.Series(["a", b"a", "b", "c"], dtype=object), "only strings, or only integers"),
        (pd.Series([2**64, 1.0, 1, 3], dtype=object), "a value of type float"),
        (pd.Series([2**63, 1.5, 2, 3], dtype=object), "only strings, or only integers"),
        (pd.Series([2, True, 2, 3], dtype=object), "only strings, or only integers"),
        (pd.Series([2.0, True, 2, 3], dtype=object), "mixes booleans"),
        (pd.Series([object()] * 4), "only strings, or only integers"),
        (pd.Series(["\ud800"] * 4, dtype=object), "only strings, or only integers"),
        ([[1, 2]] * 4, "has dtype list"),
        ([(1, 2)] * 4, "has dtype list"),
        ([Decimal("1.5")] * 4, "1.5 is not a whole number"),
        *[(pd.Series([1, 0, 1, 0]).astype(dtype), "has dtype") for dtype in OTHER_DTYPES],
    ],
)
def test_values_that_are_no_ids(values, message):
    with refused(f"Column 'dst'.*{message}"):
        frame(dst=values).renumber()


@pytest.mark.parametrize("role", list(ROWS))
@pytest.mark.parametrize(
    "dtype", ["float64", "object", "Int64", "int64[pyarrow]", "category", "string", "Sparse[float]"]
)
def test_a_null_is_named_by_column_and_row(role, dtype):
    column = pd.Series([1, 1, None, None], dtype="float64").astype(dtype)
    with refused(f"Column '{role}' has a null at row 2"):
        frame(**{role: column}).renumber()


def test_strings_do_not_mix_with_integers():
    with refused("'src' holds strings, but Column 'dst' holds integers"):
        frame(src=list("9947")).renumber()
    with refused("'hop' holds strings"):
        frame(hop=list("0010")).renumber()


def empty_frames():
    for name, holder in {**INTEGER_HOLDERS, **STRING_HOLDERS}.items():
        values = ["a"] if name in STRING_HOLDERS else [1]
        yield pytest.param(pd.DataFrame({r: holder(values) for r in ROWS}).iloc[:0], id=name)
    for dtype in [*OTHER_DTYPES, "category", "null[pyarrow]"]:
        yield pytest.param(pd.DataFrame({r: pd.Series([], dtype=dtype) for r in ROWS}), id=dtype)


@pytest.mark.parametrize("df", list(empty_frames()))
def test_empty_frames(df):
    cases = [
        (None, {}),
        ([3, 1], {0: [3, 1]}),
        (["v"], {0: ["v"]}),
        ({7: [3], 2: []}, {2: [], 7: [3]}),
        ({"b": ["v"]}, {"b": ["v"]}),
    ]
    for seeds, expected in cases:
        result = df.renumber(seeds=seeds)
        assert {batch.batch_id: batch.vertices.tolist() for batch in result} == expected
        pd.testing.assert_frame_equal(result.restore(), df)
        rows = {(b, vertex) for b, vertices in expected.items() for vertex in vertices}
        for table in (result.renumber_map, cr.vertex_hops(df, seeds=seeds)):
            assert set(zip(table["batch_id"], table["vertex"], strict=True)) == rows


@pytest.mark.parametrize(("dst", "vertices"), [(3, [7, 3]), (7, [7])])
def test_one_row(dst, vertices):
    result = pd.DataFrame({"src": [7], "dst": [dst]}).renumber()
    assert result.vertices.tolist() == vertices
    assert result.edges.to_dict("list") == {"src": [0], "dst": [len(vertices) - 1]}
