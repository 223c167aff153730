"""Inputs for dask, and the comparison of what it gives with the local result."""

import numpy as np
import pandas as pd

from tests import samples

COLUMNS = ["src", "dst", "hop", "batch_id"]


def rows(*tuples):
    return pd.DataFrame(np.array(tuples, np.int64).reshape(-1, 4), columns=COLUMNS)


def from_partitions(dd, partitions):
    """Return a dask frame that has exactly these partitions, with their dtypes."""
    import dask

    with dask.config.set({"dataframe.convert-string": False}):
        delayed = [dask.delayed(partition, traverse=False) for partition in partitions]
        return dd.from_delayed(delayed, meta=partitions[0].iloc[:0], verify_meta=False)


def deal(df, rng, count=4):
    """Cut `df` into partitions of whole batches, whose IDs interleave. The second is empty."""
    batch = pd.factorize(df["batch_id"])[0]
    owner = rng.choice([0, *range(2, count)], len(df))[batch]
    return [df[owner == number] for number in range(count)]


def cut(df, count=3):
    """Cut `df` into equal partitions, whatever that does to its batches."""
    return [df.iloc[part] for part in np.array_split(np.arange(len(df)), count)]


def sample(seed=0, typed=False, **options):
    """Return rows of 8 batches, and seeds for most of them and for two more."""
    rng = np.random.default_rng(seed)
    make = samples.random_typed_sample if typed else samples.random_sample
    df, seeds = make(rng, **{"rows": 80, "batches": range(10), **options})
    df["batch_id"] = rng.choice([0, 1, 2, 4, 5, 6, 7, 8], len(df))
    alone = {"user": [3, 1]} if typed else df["src"].tolist()[:2]
    return df, {**seeds, 3: alone, 11: {"item": []} if typed else []}


def assert_same_frames(lazy, expected):
    """The lazy frames go partition by partition, so compare them by index and by batch."""
    edges, table = lazy.edges.compute(), lazy.renumber_map.compute()
    pd.testing.assert_frame_equal(edges.sort_index(), expected.edges.sort_index())
    keys = list(table.columns[: table.columns.get_loc("batch_id") + 1])
    by_batch = table.sort_values(keys, kind="stable", ignore_index=True)
    pd.testing.assert_frame_equal(by_batch, expected.renumber_map)
    assert lazy.edges.dtypes.to_dict() == edges.dtypes.to_dict()
    assert lazy.renumber_map.dtypes.to_dict() == table.dtypes.to_dict()
