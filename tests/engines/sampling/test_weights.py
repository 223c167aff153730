"""Weighted draws are in proportion, over the whole range of float64, whatever comes later."""

import numpy as np
import pytest

from cugraph_renumber.engines.samplers import sampler_for
from tests.engines.sampling import reference
from tests.engines.sampling.reference import assert_same, hub, random_weights


def sample(edges, request):
    return sampler_for(edges.indexed()).sample(request)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("fanout", [1, 5, 50])
@pytest.mark.parametrize("scale", [1e-320, 1e-30, 1, 1e300])
def test_later_edges_change_no_draw(scale, fanout, replace):
    past = np.random.default_rng(0).random(60) * scale
    samples = []
    for future in ([], [0.0], [1.7e308] * 99, [5e-324, 1.0]):
        weights = np.append(past, future)
        options = {"seeds": 50, "times": np.arange(len(weights)), "now": 59, "replace": replace}
        samples.append(sample(*hub(weights, fanout, **options)))
        assert_same(samples[-1], samples[0])


def test_recency_weights_give_the_last_week_its_share():
    day = np.arange(365)
    drawn = sample(*hub(np.exp(day / 7), 1, seeds=4000, times=day, now=60)).edges
    assert (drawn > 53).mean() == pytest.approx(1 - np.exp(-1), abs=0.03)


@pytest.mark.parametrize("large", [1e12, 1e30, 1.7e308])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_small_weights_keep_their_proportions_once_a_large_one_is_taken(large, place):
    weights = np.insert([1e-10, 3e-10], place, large)
    drawn = weights[sample(*hub(weights, 2, seeds=4000)).edges]
    assert (drawn == large).sum() == 4000
    assert (drawn == 3e-10).sum() == pytest.approx(3000, abs=100)


@pytest.mark.parametrize("style", range(4))
@pytest.mark.parametrize("fanout", [2, 3, 4, 138, 139, 256, 299])  # from 139 on, always by the tree
def test_sums_and_tree_agree_with_exact_arithmetic(style, fanout):
    case = hub(random_weights(np.random.default_rng(fanout), 300, style), fanout, seeds=3)
    assert_same(sample(*case), reference.sample(*case))
