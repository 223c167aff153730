"""The real kernels in Numba's simulator, under schedules that make the atomics matter.

The simulator must be chosen before Numba is imported, so other processes run this file in a child.
"""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.core import runtime
from cugraph_renumber.engines.cuda import launching, waves
from tests.samples import assert_matches_oracle, random_sample

if not runtime.SIMULATED:

    def test_this_file_in_the_simulator():
        child = subprocess.run(
            [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__],
            env={**os.environ, "NUMBA_ENABLE_CUDASIM": "1"},
            cwd=Path(__file__).parents[2],
            capture_output=True,
            text=True,
        )
        assert child.returncode == 0, child.stdout + child.stderr

else:
    from numba.cuda.simulator.kernelapi import FakeCUDAAtomic, FakeCUDAModule

    RACERS = 8
    # Blocks, threads in each, and the order in which threads get their items.
    SCHEDULES = {
        "interleaved blocks": (3, 1, lambda threads: np.arange(threads)),
        "backwards": (24, 1, lambda threads: np.arange(threads)[::-1]),
        "permuted": (6, 4, lambda threads: np.random.default_rng(0).permutation(threads)),
        "racing": (1, RACERS, lambda threads: np.arange(threads)),
    }

    def schedule(patch, name):
        blocks, threads, order = SCHEDULES[name]
        items, grid = order(blocks * threads).tolist(), FakeCUDAModule.grid
        patch.setattr(launching, "SIMULATED_SHAPE", (blocks, threads))
        patch.setattr(FakeCUDAModule, "grid", lambda self, n: items[grid(self, n)])
        if name == "racing":
            for operation in ("cas", "min"):
                patch.setattr(FakeCUDAAtomic, operation, late(getattr(FakeCUDAAtomic, operation)))

    def late(operation):
        """Hold a thread between its read and its atomic, until the whole block has read too.

        High positions are the first to claim a slot, and the last to try to lower it.
        """

        def delayed(self, array, index, *values):
            turn = values[-1] % RACERS
            for _ in range(RACERS - turn if len(values) == 2 else 2 * turn + 1):
                threading.current_thread().syncthreads()
            return operation(self, array, index, *values)

        return delayed

    def check_a_contended_sample():
        src, dst = [1, 2, 3, 1, 3, 2, 1, 2, 4, 4, 5, 6], [6, 5, 4, 7, 8, 7, 9, 8, 7, 9, 8, 1]
        df = pd.DataFrame({"src": src, "dst": dst, "hop": [0] * 8 + [1] * 4, "batch_id": 0})
        assert_matches_oracle(df.renumber(engine="cuda"), df)

    @pytest.mark.parametrize("name", SCHEDULES)
    def test_every_schedule_gives_the_same_bits(monkeypatch, name):
        schedule(monkeypatch, name)
        check_a_contended_sample()

    @pytest.mark.parametrize("name", SCHEDULES)
    def test_every_schedule_fails_without_the_minimum(monkeypatch, name):
        monkeypatch.setattr(FakeCUDAAtomic, "min", lambda self, array, index, value: None)
        schedule(monkeypatch, name)
        with pytest.raises(AssertionError):
            check_a_contended_sample()

    def plain_minimum(self, array, index, value):
        array[index] = value

    def plain_claim(self, array, index, expected, value):
        array[index] = value
        return expected

    @pytest.mark.parametrize(("operation", "store"), [("min", plain_minimum), ("cas", plain_claim)])
    def test_the_race_fails_with_a_plain_store_for_an_atomic(monkeypatch, operation, store):
        monkeypatch.setattr(FakeCUDAAtomic, operation, store)
        schedule(monkeypatch, "racing")
        with pytest.raises(AssertionError):
            check_a_contended_sample()

    @pytest.mark.parametrize("layout", ["grouped", "shuffled"])
    def test_several_waves_of_read_only_columns(monkeypatch, layout):
        monkeypatch.setenv(waves.SCRATCH_VARIABLE, "0.001")
        df, seeds = random_sample(np.random.default_rng(0), batches=range(6), layout=layout)
        assert_matches_oracle(df.renumber(seeds=seeds, engine="cuda"), df, seeds)
        ids = np.array([4, 4, 2])
        ids.flags.writeable = False
        assert cr.renumber_arrays(ids, ids, engine="cuda").dst.tolist() == [0, 0, 1]
