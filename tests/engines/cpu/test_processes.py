"""The CPU engine under threads, after a fork, in dask, and where nothing can be written."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cugraph_renumber as cr
from cugraph_renumber.engines.cpu import threads


def local_ids(seed):
    rng, rows = np.random.default_rng(seed), 500_000
    src, dst = rng.integers(10**5, size=(2, rows))
    return cr.renumber_arrays(src, dst, batch_id=np.arange(rows) // 9000, threads=2).dst


def test_calls_from_many_threads_do_not_disturb_each_other():
    expected = [local_ids(seed) for seed in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert np.array_equal(list(pool.map(local_ids, range(6))), expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*use of fork.. may lead to deadlocks")
def test_a_forked_child_can_use_threads_after_its_parent_did():
    expected = local_ids(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(local_ids, [0]).get(timeout=120), expected)


def test_the_default_is_one_thread_on_a_dask_worker(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(threads, "available_cores", lambda: 8)
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        assert threads.threads_for(10**7, None) == 8
        assert client.gather(client.map(threads.threads_for, [10**7] * 2, [None, 3])) == [1, 3]


def test_an_install_with_nowhere_to_cache_works(tmp_path):
    package = tmp_path / "cugraph_renumber"
    shutil.copytree(Path(cr.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in place of each cache directory stops even root, whom permissions do not.
    blocked = package / "engines" / "cpu" / "__pycache__"
    blocked.touch()
    env = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    code = (
        "import cugraph_renumber as cr; print(cr.__file__, cr.renumber_arrays([7], [3]).vertices)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.stdout == f"{package / '__init__.py'} [7 3]\n", done.stderr
    assert not list(tmp_path.rglob("*.nbi"))
