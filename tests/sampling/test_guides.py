"""The two guides run as they are written, and their models learn."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("torch_geometric")
pytestmark = pytest.mark.filterwarnings("ignore::Warning:torch", "ignore::Warning:torch_geometric")
ROOT = Path(__file__).resolve().parents[2]
TASTES = 4


def code_of(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Users click on items of their own taste, which only the items' features and clicks show."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    users = pd.DataFrame({"user_id": [f"u{n}" for n in range(110)], "age": rng.random(110)})
    items = pd.DataFrame(np.eye(TASTES)[np.arange(40) % TASTES]).add_prefix("genre_")
    items.insert(0, "item_id", 10**12 + np.arange(40))
    who = rng.integers(105, size=900)  # the last users have no clicks
    clicks = {
        "user_id": users["user_id"].to_numpy()[who],
        "item_id": 10**12 + TASTES * rng.integers(10, size=900) + who % TASTES,
        "ts": pd.to_datetime(rng.integers(10**6, size=900), unit="s", utc=True),
    }
    users.to_parquet("users.parquet")
    items.sample(frac=1, random_state=0).to_parquet("items.parquet", index=False)
    pd.DataFrame(clicks).to_parquet("clicks.parquet")
    torch.manual_seed(0)


def share_to_taste(recommended):
    """Chance gives a quarter."""
    tastes = recommended.index.str[1:].astype(int).to_numpy() % TASTES
    return (recommended.to_numpy() % TASTES == tastes[:, None]).mean()


def test_the_recommender(shop):
    exec("\n".join(code_of("recommender.md")), names := {})
    assert names["recommended"].shape == (100, 5)
    assert "u109" in names["recommended"].index
    assert share_to_taste(names["recommended"]) > 0.85


def test_two_processes_train_on_one_saved_graph(shop):
    build, train, recommend = code_of("recommender.md")
    exec(build, names := {})
    Path("train.py").write_text(*code_of("processes.md"))
    launcher, *arguments = shlex.split(*code_of("processes.md", "sh"))
    assert launcher == "torchrun"
    command = [sys.executable, "-m", "torch.distributed.run", "--local-addr=127.0.0.1", *arguments]
    loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | loopback
    subprocess.run(command, check=True, timeout=500, env=environment)

    exec(train.replace("range(3)", "range(0)"), names)
    names["model"].load_state_dict(torch.load("model.pt"))
    exec(recommend, names)
    assert share_to_taste(names["recommended"]) > 0.85
