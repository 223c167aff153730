"""NumPy arrays, lists and torch tensors."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from cugraph_renumber.core.options import Options
from cugraph_renumber.frames import open_frame
from cugraph_renumber.inputs.sample import read_sample
from tests.inputs.holders import ROWS, SRC, VERTICES, assert_clean, refused

HOLDERS = {
    "list": list,
    "tuple": tuple,
    "numpy scalars": lambda values: list(np.array(values, np.uint8)),
    "strided": lambda values: np.repeat(values, 3)[::3],
    "reversed": lambda values: np.array(values[::-1])[::-1],
    "read-only": lambda values: np.frombuffer(np.array(values).tobytes(), np.int64),
    "unaligned": lambda values: np.array([(0, v) for v in values], "i1,i8")["f1"],
    "big-endian": lambda values: np.array(values, ">i4"),
    "big-endian floats": lambda values: np.array(values, ">f8"),
    "half floats": lambda values: np.array(values, np.float16),
    "masked": lambda values: np.ma.array(values, ">i8", mask=False),
    "series": lambda values: pd.Series(values, index=[3, 2, 1, 0]),
    "index": pd.Index,
    "nullable": lambda values: pd.array(values, "Int32"),
    "arrow": pa.array,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_any_array(holder):
    arrays = {role: HOLDERS[holder](values) for role, values in ROWS.items()}
    result = cr.renumber_arrays(**arrays)
    assert_clean(result)
    assert {role: array.tolist() for role, array in result.restore().items()} == ROWS
    assert {role: np.asarray(array).tolist() for role, array in arrays.items()} == ROWS


@pytest.mark.parametrize("holder", [list, np.array, lambda values: np.array(values, object)])
def test_string_arrays(holder):
    arrays = {**ROWS, **{role: holder(list(map(str, ROWS[role]))) for role in ("src", "dst")}}
    result = cr.renumber_arrays(**arrays)
    assert_clean(result, str)
    assert result.restore()["src"].tolist() == list("9947")


def test_broadcast_arrays_and_ranges():
    src, hop, batch = (np.broadcast_to(value, 3) for value in (8, 1, 10**18))
    result = cr.renumber_arrays(src, range(3, 0, -1), hop, batch)
    assert (result.vertices.tolist(), result.batch_ids.tolist()) == ([8, 3, 2, 1], [10**18])


def test_other_entries_of_a_dict_ride_along():
    riders = {
        "weight": pd.Series([1.0, 2.0, 3.0, 4.0]),
        "score": [0.5, 1, None, 2],
        "kept": [True, False, True, True],
        "arrow": pa.array([0.5] * 4),
        "features": np.eye(4),
    }
    result = cr.renumber({**ROWS, **riders})
    assert_clean(result)
    assert result.edges["weight"].dtype == np.float64
    for name, rider in riders.items():
        assert result.edges[name].tolist() == np.asarray(rider).tolist()


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"hop": [0]}, "unequal lengths: src has 4, dst has 4, hop has 1"),
        ({"hop": np.zeros(3, int)}, "unequal lengths"),
        ({"src": np.zeros((4, 1), int)}, r"'src' must be one-dimensional, but has shape \(4, 1\)"),
        ({"batch_id": 3}, "'batch_id' must be an array or a list, not int"),
        ({"batch_id": np.array(3)}, "'batch_id' must be an array, not a single value"),
        ({"src": None}, "'src' must be an array or a list, not NoneType"),
        ({"src": "9947"}, "not str"),
        ({"src": {1, 2, 3, 4}}, "not set. The order matters"),
        ({"src": iter([1, 2, 3, 4])}, "not list_iterator"),
        ({"src": pd.DataFrame(ROWS)}, "not DataFrame"),
        ({"src": pa.table(ROWS)}, "not Table"),
        ({"src": pd.NA}, "not NAType"),
        ({"src": [1, "a", 2, 3]}, "only strings, or only integers"),
        ({"src": [True] * 4}, "has dtype bool"),
        ({"src": [np.True_, 2, 3, 4]}, "mixes booleans with numbers"),
        ({"src": pa.array([1, 2, 3, None])}, "null at row 3"),
        ({"src": [1, 2.5, 2, 3]}, "2.5 at row 1"),
        ({"src": [1, None, 2, 3]}, "null at row 1"),
        ({"src": pd.array([2**60, None, 2, 3], "Int64")}, "null at row 1"),
        ({"src": np.ma.array([1, 2, 3, 4], mask=[0, 0, 1, 0])}, "null at row 2"),
        ({"columns": {"src": "u"}}, "Unknown option 'columns'"),
    ],
)
def test_bad_arrays(changed, message):
    with refused(message):
        cr.renumber_arrays(**{**{role: np.array(v) for role, v in ROWS.items()}, **changed})


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def assert_read_in_place(columns):
    sample = read_sample(*open_frame(columns), None, Options())
    read = (sample.src, sample.dst, sample.rows.hop, sample.rows.batch)
    for role, array in zip(ROWS, read, strict=True):
        assert np.shares_memory(array, np.asarray(columns[role]))


def test_integer_columns_are_not_copied():
    assert_read_in_place({role: np.array(values) for role, values in ROWS.items()})
    assert_read_in_place(pd.DataFrame(ROWS))
    assert_read_in_place(pa.table(ROWS))


def test_tensors_in_and_out(torch):
    tensors = {role: torch.tensor(values) for role, values in ROWS.items()}
    assert_read_in_place(tensors)
    result = cr.renumber_arrays(**tensors, seeds={2: torch.tensor([9]), 5: torch.tensor([7])})
    assert_clean(result)
    assert torch.equal(result.src, torch.tensor(SRC, dtype=torch.int32))
    assert torch.equal(result.renumber_map["vertex"], torch.tensor(VERTICES))
    assert result.edges["src"].data_ptr() == result.src.data_ptr()
    for array in (result[0].vertices, result[0].dst, result[0].seed_index, result[0].edges["hop"]):
        assert isinstance(array, torch.Tensor)
    assert all(torch.equal(result.restore()[role], tensors[role]) for role in ROWS)


def test_tensors_as_users_hold_them(torch):
    edge_index = torch.tensor([ROWS["src"], ROWS["dst"]]).T.contiguous().T
    hop = torch.tensor(ROWS["hop"], dtype=torch.float32, requires_grad=True)
    result = cr.renumber_arrays(*edge_index, hop, np.array(ROWS["batch_id"], ">i4"))
    assert_clean(result)
    assert result.edges["batch_id"].tolist() == ROWS["batch_id"]


def test_bad_tensors(torch):
    ids = torch.arange(4)
    with refused("'dst' is on meta"):
        cr.renumber_arrays(ids, ids.to("meta"))
    for tensor in (ids.bfloat16(), ids.to_sparse()):
        with refused("'dst' must be a dense tensor"):
            cr.renumber_arrays(ids, tensor)
    with refused("seeds must be one-dimensional"):
        cr.renumber_arrays(ids, ids, seeds=ids[0])
