"""Work is done ahead of its use, in order, and stops with its consumer."""

import itertools
import threading

import pytest

pytest.importorskip("torch_geometric")
from cugraph_renumber.pyg.prefetching import ReadAhead


def test_results_keep_their_order_when_later_ones_finish_first():
    second_done = threading.Event()

    def prepare(item):
        if item == 0:
            assert second_done.wait(60)
        second_done.set()
        return item * 2

    assert list(ReadAhead(prepare, range(9), threads=2)) == list(range(0, 18, 2))


def test_an_error_comes_in_its_turn_and_the_rest_follow():
    results = ReadAhead(lambda item: 6 // item, [3, 2, 0, 1], threads=2)
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert list(results) == [6]


def test_it_looks_a_bounded_way_ahead_and_its_threads_end():
    items = itertools.count()
    results = ReadAhead(lambda item: threading.current_thread(), items, threads=2)
    worker = next(results)
    del results
    worker.join(60)
    assert not worker.is_alive()
    assert next(items) == 4


def test_some_items_stay_on_the_callers_thread():
    threads = ReadAhead(lambda _: threading.current_thread(), range(6), 2, lambda item: item > 3)
    assert [thread is threading.current_thread() for thread in threads] == [False] * 4 + [True] * 2
