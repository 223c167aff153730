"""The one gatherer, on every kind of table."""

import gc

import numpy as np
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from cugraph_renumber.interop import gathering
from cugraph_renumber.interop.gathering import Buffers, Reordered, take_rows

pytestmark = pytest.mark.filterwarnings("ignore:Sparse CS. tensor support")
VALUES = np.arange(48, dtype=np.float32).reshape(6, 8) % 5
ROWS = np.array([4, 0, 4, 5])


@pytest.fixture(params=["small", "large", "kernel"])
def route(request, monkeypatch, torch):
    """Send small tables down the routes of large ones."""
    if request.param != "small":
        monkeypatch.setattr(gathering, "LARGE_GATHER", 1)
    if request.param == "kernel":
        monkeypatch.setattr(gathering, "LARGE_TABLE", 1)


def mapped(folder):
    np.save(folder / "x.npy", VALUES)
    return np.load(folder / "x.npy", mmap_mode="r")


def scipy_matrix(name):
    return getattr(pytest.importorskip("scipy.sparse"), name)(VALUES)


TABLES = {
    "array": lambda torch, _: VALUES.copy(),
    "by column": lambda torch, _: np.asfortranarray(VALUES),
    "big-endian": lambda torch, _: VALUES.astype(">f4"),
    "unsigned": lambda torch, _: VALUES.astype(np.uint32),
    "mapped": lambda torch, folder: mapped(folder),
    "tensor": lambda torch, _: torch.tensor(VALUES),
    "bfloat16": lambda torch, _: torch.tensor(VALUES).bfloat16(),
    "transposed": lambda torch, _: torch.tensor(VALUES.T.copy()).T,
    "offset": lambda torch, _: torch.tensor(np.vstack([VALUES + 1, VALUES]))[6:],
    "parameter": lambda torch, _: torch.nn.Parameter(torch.tensor(VALUES)),
    "coo": lambda torch, _: torch.tensor(VALUES).to_sparse(),
    "csr": lambda torch, _: torch.tensor(VALUES).to_sparse_csr(),
    "csc": lambda torch, _: torch.tensor(VALUES).to_sparse_csc(),
    "scipy csr": lambda *_: scipy_matrix("csr_matrix"),
    "scipy coo": lambda *_: scipy_matrix("coo_array"),
}


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("kind", TABLES)
def test_rows_and_columns_of_any_table(torch, kind, tmp_path):
    table = TABLES[kind](torch, tmp_path)
    for rows in (ROWS, ROWS.astype(np.int32), torch.tensor(ROWS), ROWS[:0]):
        for dim in (0, 1, -1):
            taken, wanted = take_rows(table, rows, "x", dim), VALUES.take(np.asarray(rows), dim)
            assert taken.shape == wanted.shape and taken.to_dense().tolist() == wanted.tolist()
            if torch.is_tensor(table):
                kept = "dtype", "layout", "requires_grad"
                assert all(getattr(taken, name) == getattr(table, name) for name in kept)
    for row in (-1, 6):
        with pytest.raises(cr.RenumberError, match=f"x has 6 rows, but the batch needs row {row}"):
            take_rows(table, np.array([0, row]), "x")


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("shape", [(6,), (6, 0), (6, 1), (6, 1, 40)])
@pytest.mark.parametrize("dtype", ["bool", "int64", "uint16", "complex64", "float8_e4m3fn"])
def test_any_shape_and_dtype(torch, shape, dtype):
    if not hasattr(torch, dtype):
        pytest.skip("this torch lacks the dtype")
    values = torch.randint(2, shape)
    table = values.to(getattr(torch, dtype))
    taken = take_rows(table, ROWS, "x")
    assert taken.dtype == table.dtype and taken.tolist() == values[ROWS].tolist()
    with pytest.raises(cr.RenumberError, match="needs row 9"):
        take_rows(table, np.array([9]), "x")


@pytest.mark.usefixtures("route")
def test_a_tensor_is_read_where_it_is_now_and_left_as_it_was(torch):
    table, buffers = torch.tensor(VALUES), Buffers()
    before = take_rows(table, ROWS, "x", buffers=buffers)
    table.resize_(600, 8).share_memory_().fill_(7)
    assert take_rows(table, ROWS, "x", buffers=buffers).eq(7).all()
    assert before.tolist() == VALUES[ROWS].tolist()


def test_memory_is_reused_only_once_no_view_of_it_is_left(torch, monkeypatch):
    monkeypatch.setattr(gathering, "LARGE_GATHER", 1)
    buffers = Buffers()
    view = take_rows(VALUES, ROWS, "x", buffers=buffers)[:1].numpy()
    address, second = view.ctypes.data, take_rows(VALUES + 1, ROWS, "x", buffers=buffers)
    assert second.data_ptr() != address and view.tolist() == VALUES[[4]].tolist()
    del view
    gc.collect()
    assert take_rows(VALUES, ROWS, "x", buffers=buffers).data_ptr() == address


def test_threads_share_a_large_gather(torch, monkeypatch):
    monkeypatch.setattr(gathering, "LARGE_TABLE", 1)
    rng = np.random.default_rng(0)
    table, rows = rng.random((1000, 25), np.float32), rng.integers(1000, size=150_001)
    assert np.array_equal(take_rows(table, rows, "x"), table[rows])


@pytest.mark.filterwarnings("ignore:.*use of fork", "ignore:This DataLoader will create")
def test_a_worker_gathers_straight_into_shared_memory(torch, monkeypatch):
    monkeypatch.setattr(gathering, "LARGE_GATHER", 1)

    def gather(_):
        taken = take_rows(VALUES, ROWS, "x")
        return taken.is_shared(), taken

    options = {"num_workers": 1, "multiprocessing_context": "fork", "collate_fn": gather}
    ((shared, taken),) = torch.utils.data.DataLoader([0], **options)
    assert shared and taken.tolist() == VALUES[ROWS].tolist()


def test_a_reordered_table(torch):
    table = Reordered(VALUES, np.array([5, 1]))
    assert take_rows(table, torch.tensor([1, 0]), "x").tolist() == VALUES[[1, 5]].tolist()
    with pytest.raises(cr.RenumberError, match="x has 2 rows"):
        take_rows(table, np.array([2]), "x")


@pytest.mark.parametrize("hold", [np.array, pa.array, lambda cells: pa.chunked_array([cells])])
def test_text_stays_in_numpy(torch, hold):
    taken = take_rows(hold(["a", "b"]), torch.tensor([1, 1, 0]), "title")
    assert isinstance(taken, np.ndarray) and taken.tolist() == ["b", "b", "a"]
    with pytest.raises(cr.RenumberError, match="title has 2 rows"):
        take_rows(hold(["a", "b"]), np.array([-1]), "title")


def test_rows_that_fit_are_not_waited_for(torch, strict):
    table, rows = strict.asarray(VALUES), strict.asarray(ROWS)
    strict.log.reset()
    taken = take_rows(table, rows, "x", fit=True)
    assert strict.log.syncs == 0 and taken.tolist() == VALUES[ROWS].tolist()
    with pytest.raises(cr.RenumberError, match="needs row 6"):
        take_rows(table, rows + 1, "x")
