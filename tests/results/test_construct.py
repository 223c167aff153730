"""Indexing a numbering that exists, alone and concatenated with others."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.results.construct import concat_batches, index_rows
from tests import samples
from tests.store.comparing import assert_same_result


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("order", samples.ORDERS)
@pytest.mark.parametrize("pool", [None, np.array(list("abcdef"), object)], ids=["ints", "strings"])
def test_indexing_and_concatenating_keep_a_result(pool, order, typed):
    make = samples.random_typed_sample if typed else samples.random_sample
    options = {"order": order, "schema": samples.SCHEMA if typed else None}
    for seed, layout in enumerate(samples.LAYOUTS):
        df, seeds = make(np.random.default_rng(seed), pool=pool, layout=layout, batches=range(5))
        whole = df.renumber(seeds=seeds, check=False, **options)
        assert_same_result(cr.RenumberResult(index_rows(whole._tables)), whole)
        halves = [
            df[df.batch_id % 2 == odd].renumber(
                seeds={b: ids for b, ids in seeds.items() if b % 2 == odd}, check=False, **options
            )
            for odd in (1, 0)
        ]
        joined = concat_batches([half._tables for half in halves], whole.edges)
        assert_same_result(cr.RenumberResult(index_rows(joined)), whole)


def parts():
    df = pd.DataFrame({"src": [5, 7], "dst": [6, 8], "batch_id": [0, 1]})
    return df.renumber(seeds={0: [5]}, check=False)._tables


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            lambda p: {"edges": replace(p.edges, frame=p.edges.frame.assign(dst=[2, 1]))},
            "past its map's end",
        ),
        (
            lambda p: {"edges": replace(p.edges, frame=p.edges.frame.assign(src=[0, -1]))},
            "negative",
        ),
        (
            lambda p: {"edges": replace(p.edges, frame=p.edges.frame.assign(batch_id=[0, 2]))},
            "same, ascending batches",
        ),
        (
            lambda p: {"map": replace(p.map, batch_ids=p.map.batch_ids[::-1])},
            "same, ascending batches",
        ),
        (lambda p: {"map": replace(p.map, vertices=p.map.vertices[1:])}, "map's length"),
        (lambda p: {"seeds": replace(p.seeds, index=np.array([2]))}, "seeds"),
    ],
)
def test_parts_that_disagree_are_refused(change, words):
    with pytest.raises(cr.RenumberError, match=words):
        index_rows(replace(parts(), **change(parts())))


def test_a_batch_cannot_be_joined_twice():
    with pytest.raises(cr.RenumberError, match="Batch 0 is in more than one partition"):
        concat_batches([parts(), parts()], parts().edges.frame)
