"""Properties of the numbering rule, on rows that Hypothesis draws and shrinks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.samples import ORDERS, assert_matches_oracle

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
INT64 = st.integers(-(2**63), 2**63 - 1)
MAJORS = st.sampled_from(["src", "dst"])


@st.composite
def samples(draw):
    """Draw rows and seeds from few enough IDs and batches that they meet."""
    ids, batches = (
        st.sampled_from(draw(st.lists(INT64, min_size=1, max_size=most, unique=True)))
        for most in (12, 3)
    )
    rows = draw(st.lists(st.tuples(ids, ids, st.integers(0, 3), batches), min_size=1, max_size=30))
    seeds = draw(st.dictionaries(batches, st.lists(ids, max_size=4)))
    return pd.DataFrame(rows, columns=["src", "dst", "hop", "batch_id"], dtype="int64"), seeds


@pytest.mark.parametrize("order", ORDERS)
@seeded
@given(sample=samples(), major=MAJORS)
def test_equals_the_oracle_and_restores(engine, order, sample, major):
    df, seeds = sample
    result = df.renumber(seeds=seeds, major=major, order=order, engine=engine, check=False)
    assert_matches_oracle(result, df, seeds, major=major, order=order)
    pd.testing.assert_frame_equal(result.restore(), df)


@seeded
@given(sample=samples(), order=st.sampled_from(ORDERS))
def test_each_batch_is_numbered_as_if_alone(engine, sample, order):
    df, seeds = sample
    result = df.renumber(seeds=seeds, order=order, engine=engine, check=False)
    for batch_id, rows in df.groupby("batch_id"):
        alone = rows.renumber(seeds=seeds.get(batch_id), order=order, engine=engine, check=False)
        assert alone.edges.equals(result.edges.loc[rows.index])
        assert np.array_equal(alone.vertices, result.batch(batch_id).vertices)


@seeded
@given(sample=samples(), order=st.sampled_from(ORDERS))
def test_numbering_again_changes_nothing(engine, sample, order):
    df, seeds = sample
    once = df.renumber(seeds=seeds, order=order, engine=engine, check=False)
    local = {batch.batch_id: batch.seed_index for batch in once}
    assert once.edges.renumber(seeds=local, order=order, engine=engine, check=False).edges.equals(
        once.edges
    )


@seeded
@given(sample=samples(), data=st.data())
def test_the_sorted_order_does_not_depend_on_that_of_the_rows(engine, sample, data):
    df, seeds = sample
    shuffled = df.iloc[data.draw(st.permutations(range(len(df))))]
    first, second = (
        r.renumber(seeds=seeds, order="sorted", engine=engine, check=False) for r in (df, shuffled)
    )
    assert first.renumber_map.equals(second.renumber_map)
    assert first.edges.equals(second.edges.sort_index())


@seeded
@given(sample=samples(), major=MAJORS)
def test_the_stable_order_does_not_depend_on_the_ids(engine, sample, major):
    df, seeds = sample
    mirrored = df.assign(src=~df["src"], dst=~df["dst"])
    own = {batch: [~vertex for vertex in ids] for batch, ids in seeds.items()}
    first = df.renumber(seeds=seeds, major=major, engine=engine, check=False)
    second = mirrored.renumber(seeds=own, major=major, engine=engine, check=False)
    assert first.edges.equals(second.edges)
    assert np.array_equal(first.vertices, ~second.vertices)
