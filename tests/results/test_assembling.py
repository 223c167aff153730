"""Taking a result apart and putting it together, alone and with others."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.results.assembling import assemble, take_apart
from cugraph_renumber.results.joining import join_parts
from tests import samples
from tests.store.comparing import assert_same_result


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("order", samples.ORDERS)
@pytest.mark.parametrize("pool", [None, np.array(list("abcdef"), object)], ids=["ints", "strings"])
def test_assemble_undoes_take_apart_and_joins(pool, order, typed):
    make = samples.random_typed_sample if typed else samples.random_sample
    options = {"order": order, "schema": samples.SCHEMA if typed else None}
    for seed, layout in enumerate(samples.LAYOUTS):
        df, seeds = make(np.random.default_rng(seed), pool=pool, layout=layout, batches=range(5))
        whole = df.renumber(seeds=seeds, **options)
        assert_same_result(cr.RenumberResult(assemble(take_apart(whole._tables), "cpu")), whole)
        halves = [
            df[df.batch_id % 2 == odd].renumber(
                seeds={b: ids for b, ids in seeds.items() if b % 2 == odd}, **options
            )
            for odd in (1, 0)
        ]
        joined = join_parts([take_apart(half._tables) for half in halves], whole.edges)
        assert_same_result(cr.RenumberResult(assemble(joined, "cpu")), whole)


def parts():
    df = pd.DataFrame({"src": [5, 7], "dst": [6, 8], "batch_id": [0, 1]})
    return take_apart(df.renumber(seeds={0: [5]})._tables)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda p: {"frame": p.frame.assign(dst=[2, 1])}, "past its map's end"),
        (lambda p: {"frame": p.frame.assign(src=[0, -1])}, "negative"),
        (lambda p: {"frame": p.frame.assign(batch_id=[0, 2])}, "same, ascending batches"),
        (lambda p: {"batch_ids": p.batch_ids[::-1]}, "same, ascending batches"),
        (lambda p: {"vertices": p.vertices[1:]}, "map's length"),
        (lambda p: {"seeds": replace(p.seeds, index=np.array([2]))}, "seeds"),
    ],
)
def test_parts_that_disagree_are_refused(change, words):
    with pytest.raises(cr.RenumberError, match=words):
        assemble(replace(parts(), **change(parts())))


def test_a_batch_cannot_be_joined_twice():
    with pytest.raises(cr.RenumberError, match="Batch 0 is in more than one partition"):
        join_parts([parts(), parts()], None)
