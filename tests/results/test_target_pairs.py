"""The edges that join a batch's pairs, against a search in plain Python."""

import numpy as np
import pytest

from cugraph_renumber.results.targets import Copies, TargetPairs


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("disjoint", [False, True])
def test_against_a_plain_search(disjoint, timed):
    rng, hits = np.random.default_rng(0), 0
    for _ in range(40):
        size, count = 40, rng.integers(3, 9)
        offsets, groups = np.array([0, 12, 12, 25, size]), rng.integers(3, size=size)
        ids = rng.choice(np.array([-(2**63), 5, 5 + 2**40, 2**63 - 1]), size)
        owners = np.searchsorted(offsets, np.arange(size), side="right")
        names = list(zip(owners, groups, ids, strict=True)) if disjoint else range(size)
        ends, local = rng.integers(size, size=(2, count)), rng.integers(size - 5, size=(2, 600))
        edges = local + np.array([[3], [5]]) * (np.arange(600) >= 200)
        times, edge_times = rng.integers(4, size=count), rng.integers(4, size=600)
        asked = [({names[a], names[b]}, time) for a, b, time in zip(*ends, times, strict=True)]
        expected = [
            row
            for row, (a, b) in enumerate(edges.T)
            if any(
                {names[a], names[b]} == pair and not (timed and edge_times[row] < time)
                for pair, time in asked
            )
        ]
        copies = Copies(ids, offsets, groups) if disjoint else None
        pairs = TargetPairs(size, ends, times if timed else None, copies)
        runs = np.array([[200, 0, 0], [200, 7, 7], [600, 3, 5]])
        assert pairs.find(*local, runs, edge_times.take).tolist() == expected
        hits += len(expected)
    assert hits > 50


def test_no_pairs():
    copies = Copies(np.arange(2), np.array([0, 2]), np.zeros(2, int))
    pairs = TargetPairs(2, np.empty((2, 0), int), None, copies)
    assert not len(pairs.find(np.array([0]), np.array([1]), np.array([[1, 0, 0]])))
