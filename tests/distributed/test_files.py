"""The command line's executor in this process. tests/cli runs it on a cluster."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.core.options import Options
from cugraph_renumber.distributed.files import SeedFiles, map_files, store_files
from cugraph_renumber.store.drafts import open_draft
from tests.distributed import jobs, test_options
from tests.store.comparing import assert_same_result


@dataclass
class File:
    name: str
    frame: pd.DataFrame

    def read(self):
        return self.frame

    def __str__(self):
        return self.name


def as_files(frames):
    return [File(f"{number}.csv", frame) for number, frame in enumerate(frames)]


def store(frames, path, seeds=None, **options):
    with open_draft(path) as draft:
        store_files(as_files(frames), frames[0].iloc[:0], seeds, Options(**options), draft)
    return cr.read_parquet(path)


@pytest.mark.parametrize("split_batches", ["raise", "regroup"])
def test_it_equals_the_local_call(split_batches, tmp_path):
    df, options = test_options.seeds_frame()
    frames = jobs.deal(df, np.random.default_rng(0)) if split_batches == "raise" else jobs.cut(df)
    seeds = SeedFiles(as_files(jobs.cut(options["seeds"])), options["seeds"].iloc[:0])
    stored = store(
        frames, tmp_path, seeds, order="sorted", check=False, split_batches=split_batches
    )
    assert_same_result(stored, pd.concat(frames).renumber(**options))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (jobs.rows((3, 4, 0, 0)), r"Batch 0 has rows in both 0.csv and 1.csv.*'regroup'"),
        (jobs.rows((3, 4, -1, 1)), "1.csv: Column 'hop' has -1 at row 0"),
    ],
)
def test_errors_name_the_files(second, message, tmp_path):
    with pytest.raises(cr.RenumberError, match=message):
        store([jobs.rows((1, 2, 0, 0)), second], tmp_path)


def test_map_files_keeps_the_order():
    assert map_files(lambda item: -item, [3, 1, 2]) == [-3, -1, -2]


def test_it_needs_no_dask(tmp_path):
    code = (
        "import sys; sys.modules['dask'] = None; from tests.distributed import jobs, test_files;"
        "rows = [jobs.rows((7, 3, 0, 0))]; result = test_files.store(rows, sys.argv[1], {0: [7]});"
        "print(result.vertices.tolist())"
    )
    run = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert run.stdout.strip() == "[7, 3]", run.stderr
