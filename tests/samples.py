"""Seeded random samples, and their comparison with the oracle."""

import numpy as np
import pandas as pd

import cugraph_renumber as cr
from tests import oracle

ORDERS = ["stable", "sorted", "sources_first"]
LAYOUTS = ["grouped", "shuffled", "by_hop", "descending"]
INTEGER_DTYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
SCHEMA = cr.Schema(
    ["user", "item", "unused"],
    ["user:likes:item", "item:liked_by:user", "user:follows:user", "user:never:unused"],
)


def id_pool(rng, dtype, size):
    """Return IDs from the whole range of `dtype`, its ends included."""
    info = np.iinfo(dtype)
    pool = rng.integers(info.min, info.max, size, dtype=dtype, endpoint=True)
    pool[:3] = info.min, info.max, 0
    return pool


def arrange(df, layout, rng):
    if layout == "shuffled":
        return df.iloc[rng.permutation(len(df))]
    by = ["hop", "batch_id"] if layout == "by_hop" else ["batch_id", "hop"]
    return df.sort_values(by, ascending=[layout != "descending", True], kind="stable")


def random_sample(rng, *, rows=40, pool=None, batches=(0, 1, 2), hops=3, layout="grouped"):
    """Return rows that no sampler need have made, and seeds as a mapping."""
    pool = np.arange(25) if pool is None else pool
    batches = np.asarray(batches)
    df = pd.DataFrame(
        {
            "src": rng.choice(pool, rows),
            "dst": rng.choice(pool, rows),
            "hop": rng.integers(0, hops, rows),
            "batch_id": rng.choice(batches[: rng.integers(1, len(batches) + 1)], rows),
            "weight": rng.random(rows),
        }
    )
    seeded = [b for b in rng.permutation(batches).tolist() if rng.random() < 0.7]
    return arrange(df, layout, rng), {b: rng.choice(pool, rng.integers(5)).tolist() for b in seeded}


def random_typed_sample(rng, **options):
    """Like `random_sample`, for `SCHEMA`; IDs are per type, and overlap."""
    df, seeds = random_sample(rng, **options)
    df["edge_type"] = rng.integers(0, 3, len(df))
    return df, {b: {"item": ids[:1], "user": ids[1:]} for b, ids in seeds.items()}


def assert_matches_oracle(result, df, seeds=None, *, major="src", order="stable"):
    columns = [df[name].tolist() for name in ("src", "dst", "hop", "batch_id")]
    src, dst, table, seed_index = oracle.renumber(*columns, seeds, major=major, order=order)
    assert result.edges["src"].tolist() == src
    assert result.edges["dst"].tolist() == dst
    assert map_rows(result, "batch_id", "local_id", "vertex", "hop") == table
    assert {batch.batch_id: batch.seed_index.tolist() for batch in result} == seed_index


def map_rows(result, *names):
    return list(zip(*(result.renumber_map[name].tolist() for name in names), strict=True))
