"""The README's examples run as they are written."""

import re
from pathlib import Path

import pandas as pd
import pytest

README = (Path(__file__).resolve().parents[1] / "README.md").read_text(encoding="utf-8")
LOADER, TABLES, FRAME, SAMPLES = re.findall(r"```python\n(.*?)```", README, re.DOTALL)


def test_the_frame_example_on_cudf(cudf):
    exec(FRAME, names := {})
    assert isinstance(names["df"], cudf.DataFrame)


def test_the_frame_example_on_pandas():
    exec(FRAME.replace("import cudf", "import pandas as cudf"), names := {})
    assert len(names["batch"].vertices) == 5


def test_the_loader_example():
    pyg, torch = pytest.importorskip("torch_geometric"), pytest.importorskip("torch")
    data = pyg.data.Data(
        x=torch.arange(4.0)[:, None],
        edge_index=torch.tensor([[2, 0, 1], [1, 2, 3]]),
        train_mask=torch.tensor([False, True, False, False]),
    )
    batches = []
    exec(LOADER, {"data": data, "train_step": batches.append})
    assert [(b.batch_size, b.x.ravel().tolist()) for b in batches] == [(1, [1, 2, 0])]


def test_the_tables_example(tmp_path, monkeypatch):
    pytest.importorskip("torch_geometric")
    monkeypatch.chdir(tmp_path)
    batches = []
    tables = {
        "users": pd.DataFrame({"user_id": ["bo", "ann"], "age": [31.0, 27.0]}),
        "items": pd.DataFrame({"item_id": [70, 8], "price": [7.0, 0.8]}),
        "clicks": pd.DataFrame({"user_id": "ann", "item_id": [8, 70], "ts": [1, 2]}),
    }
    exec(TABLES, {**tables, "train_step": batches.append})
    (batch,) = batches
    user, item = batch["clicks"].edge_label_index[:, :2]
    assert batch["user"].x[user].ravel().tolist() == [27, 27]
    assert batch["item"].n_id[item].tolist() == [1, 0]
    assert batch["clicks"].edge_label.tolist() == [1, 1, 0, 0]


def test_the_samples_example():
    pytest.importorskip("torch_geometric")
    tables = {
        "edges": {"src": ["a", "c"], "dst": ["b", "a"], "hop": [0, 1], "batch_id": 4},
        "seeds": {"batch_id": 4, "vertex": ["b"]},
        "features": {"vertex": ["a", "b", "c"], "age": [1.0, 2.0, 3.0]},
        "labels": {"vertex": ["c", "b", "a"], "label": [7, 8, 9]},
    }
    batches, frames = [], {name: pd.DataFrame(columns) for name, columns in tables.items()}
    exec(SAMPLES, {**frames, "train_step": batches.append})
    (batch,) = batches
    assert (batch.batch_size, batch.edge_index.tolist()) == (1, [[1, 2], [0, 1]])
    assert (batch.x.ravel().tolist(), batch.y.tolist()) == ([2, 1, 3], [8, 9, 7])
