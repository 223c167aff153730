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
    found = ddf.map_partitions(cr.renumber_partition, seeds={1: [7, 1]}, hops=[1]).compute()
    assert found["src_local"].tolist() == [1, 1]


def test_the_local_call_does_not_judge_invented_rows_even_after_a_change(dd):
    ddf = dd.from_pandas(jobs.rows((5, 8, 1, 0), (8, 9, 2, 0)), npartitions=1)

    def edges(part, seeds):
        part = part.assign(hop=part["hop"] - 1, dst=part["dst"] + 1, src=part["src"] * 3)
        return part.renumber(seeds=seeds).edges

    assert ddf.map_partitions(edges, {0: [15]})["dst"].compute().tolist() == [1, 3]
    wrong = ddf.map_partitions(edges, {0: [4]})
    with pytest.raises(cr.RenumberError, match="not among its seeds"):
        wrong.compute()


def each_delayed(ddf, **options):
    import dask
    import dask.dataframe as dd

    call = dask.delayed(cr.renumber_partition)
    parts = [call(part, **options) for part in ddf.to_delayed()]
    return dd.from_delayed(parts, meta=cr.renumber_partition(jobs.rows()))


WAYS = {
    "plain": lambda ddf, **options: ddf.map_partitions(cr.renumber_partition, **options),
    "lambda": lambda ddf, **options: ddf.map_partitions(
        lambda part: cr.renumber_partition(part, **options)
    ),
    "fused, with meta": lambda ddf, **options: (ddf + 0).map_partitions(
        lambda part: cr.renumber_partition(part, **options), meta=cr.renumber_partition(jobs.rows())
    ),
    "delayed": each_delayed,
}


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
@pytest.mark.parametrize("way", WAYS)
def test_several_partitions_are_refused_unless_trusted(dd, way, scheduler):
    ddf = dd.from_pandas(TWO_ROWS.assign(batch_id=[0, 1]), npartitions=2)
    with pytest.raises(cr.RenumberError, match=r"ddf.renumber\(\).*split_batches='trust'"):
        WAYS[way](ddf).compute(scheduler=scheduler)
    found = WAYS[way](ddf, split_batches="trust").compute(scheduler=scheduler)
    assert found["dst_local"].tolist() == [1, 1]


def test_a_partition_that_gets_none_of_the_seeds_is_refused_unless_unchecked():
    with pytest.raises(cr.RenumberError, match="not among its seeds"):
        cr.renumber_partition(TWO_ROWS, seeds={4: [2, 9]})
    found = cr.renumber_partition(TWO_ROWS, seeds={4: [2, 9]}, check=False)
    assert found["src_local"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("df", "options", "message"),
    [
        (TWO_ROWS.assign(dst_local=0), {}, "already is a column 'dst_local'"),
        (TWO_ROWS, {"split_batches": "regroup"}, "use one of 'raise', 'trust'"),
        (TWO_ROWS, {"depth": 2}, "Unknown option 'depth'"),
        (TWO_ROWS.assign(batch_id=[0, 1]), {"seeds": [2]}, "the seeds need batch IDs"),
    ],
)
def test_bad_input(df, options, message):
    with pytest.raises(cr.RenumberError, match=message):
        cr.renumber_partition(df, **options)
