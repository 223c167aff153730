"""`renumber_partition`. test_options.py runs it under dask with every option."""

import subprocess
import sys

import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.distributed import jobs

TWO_ROWS = jobs.rows((2, 5, 0, 3), (9, 7, 0, 3))


def test_it_adds_two_columns_and_uses_the_seeds_of_its_own_batches(engine):
    before = TWO_ROWS.copy()
    found = cr.renumber_partition(TWO_ROWS, seeds={1: [2], 3: [9, 2]}, engine=engine)
    assert found[["src_local", "dst_local"]].values.tolist() == [[1, 2], [0, 3]]
    pd.testing.assert_frame_equal(found[jobs.COLUMNS], before)
    pd.testing.assert_frame_equal(TWO_ROWS, before)


def test_it_works_without_dask():
    code = (
        "import sys; sys.modules['dask'] = None; import pandas, cugraph_renumber as cr;"
        "print(cr.renumber_partition(pandas.DataFrame({'src': [7], 'dst': [3]})).values.tolist())"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "[[7, 3, 0, 1]]"


def test_the_rows_that_dask_invents_break_no_check(dd):
    """They have a hop of 1 and a null, and real partitions of two rows are still numbered."""
    ddf = dd.from_pandas(TWO_ROWS.astype("Int64"), npartitions=1)
    lazy = ddf.map_partitions(lambda part: cr.renumber_partition(part, num_hops=1))
    assert lazy["dst_local"].compute().tolist() == [2, 3]
    with pytest.raises(cr.RenumberError, match="num_hops=1 is too few"):
        ddf.assign(hop=1).map_partitions(cr.renumber_partition, num_hops=1).compute()


def test_real_rows_that_equal_the_invented_ones_are_numbered(dd):
    ddf = dd.from_pandas(jobs.rows((1, 1, 1, 1), (1, 1, 1, 1)), npartitions=1)
    found = ddf.map_partitions(cr.renumber_partition, seeds={1: [7, 1]}).compute()
    assert found["src_local"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("df", "options", "message"),
    [
        (TWO_ROWS.assign(dst_local=0), {}, "already is a column 'dst_local'"),
        (TWO_ROWS, {"split_batches": "raise"}, r"Use ddf.renumber\(\)"),
        (TWO_ROWS, {"depth": 2}, "Unknown option 'depth'"),
        (TWO_ROWS.assign(batch_id=[0, 1]), {"seeds": [2]}, "the seeds need batch IDs"),
    ],
)
def test_bad_input(df, options, message):
    with pytest.raises(cr.RenumberError, match=message):
        cr.renumber_partition(df, **options)
