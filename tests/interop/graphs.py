"""Small random graphs with isolated vertices, dead ends, loops and repeated edges."""

import numpy as np
import pandas as pd

SIZES = {"user": 40, "item": 30, "shop": 6, "coupon": 3}
TRIPLES = [
    ("item", "bought_by", "user"),
    ("user", "follows", "user"),
    ("user", "likes", "item"),
    ("shop", "sells", "item"),
    ("user", "likes", "shop"),
    ("user", "holds", "coupon"),  # never reached from a user or an item
]


def random_edges(sources, destinations, count, seed=0):
    """Return 2 x count IDs. The last two destinations have no edge."""
    rng = np.random.default_rng(seed)
    return np.stack([rng.integers(0, sources, count), rng.integers(0, destinations - 2, count)])


def typed_edges():
    return {
        triple: random_edges(SIZES[triple[0]], SIZES[triple[2]], 2 * SIZES[triple[2]], seed)
        for seed, triple in enumerate(TRIPLES)
    }


def join(parts, by_type=False):
    """Return one batch's rows by hop, as its sampler found them, or concatenated per edge type."""
    rows = pd.concat(parts, ignore_index=True)
    return rows if by_type else rows.sort_values("hop", kind="stable")


def swapped(df):
    return df.rename(columns={"src": "dst", "dst": "src"})
