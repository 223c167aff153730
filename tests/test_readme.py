"""The README's three examples run as they are written."""

import re
from pathlib import Path

import pandas as pd
import pytest

README = (Path(__file__).resolve().parents[1] / "README.md").read_text(encoding="utf-8")
FRAME, LOADER, FILES = re.findall(r"```python\n(.*?)```", README, re.DOTALL)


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


def test_the_files_example(tmp_path, monkeypatch):
    pytest.importorskip("torch_geometric")
    monkeypatch.chdir(tmp_path)
    for name, columns in {
        "edges": {"src": ["a", "c"], "dst": ["b", "a"], "hop": [0, 1], "batch_id": 4},
        "seeds": {"batch_id": 4, "vertex": ["b"]},
        "features": {"vertex": ["a", "b", "c"], "age": [1.0, 2.0, 3.0]},
        "labels": {"vertex": ["c", "b", "a"], "label": [7, 8, 9]},
    }.items():
        pd.DataFrame(columns).to_parquet(f"{name}.parquet")
    batches = []
    exec(FILES, {"train_step": batches.append})
    (batch,) = batches
    assert (batch.batch_size, batch.edge_index.tolist()) == (1, [[1, 2], [0, 1]])
    assert (batch.x.ravel().tolist(), batch.y.tolist()) == ([2, 1, 3], [8, 9, 7])
