"""Work is done ahead of its use, in order, and stops with its consumer."""

import itertools
import threading

import pytest

pytest.importorskip("torch_geometric")
from cugraph_renumber.pyg.read_ahead import read_ahead


def test_results_keep_their_order_when_later_ones_finish_first():
    second_done = threading.Event()

    def prepare(item):
        if item == 0:
            assert second_done.wait(60)
        second_done.set()
        return item * 2

    assert list(read_ahead(prepare, range(9), threads=2)) == list(range(0, 18, 2))


def test_an_error_comes_after_the_results_before_it():
    results = read_ahead(lambda item: 6 // item, [3, 2, 0, 1], threads=2)
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_it_looks_a_bounded_way_ahead_and_its_threads_end():
    items = itertools.count()
    results = read_ahead(lambda item: threading.current_thread(), items, threads=2)
    worker = next(results)
    results.close()
    worker.join(60)
    assert not worker.is_alive()
    assert next(items) == 4


def test_small_items_stay_on_the_callers_thread_until_a_large_one_comes():
    def prepare(size):
        return size, threading.get_ident() == caller

    caller, sizes = threading.get_ident(), [1] * 6 + [9] * 6
    done = list(read_ahead(prepare, sizes, threads=1, is_small=lambda each: each[0] == 1))
    assert [size for size, _ in done] == sizes
    assert [here for _, here in done] == [False] * 3 + [True] * 6 + [False] * 3
