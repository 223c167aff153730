"""Work is done ahead of its use, in order, and stops with its consumer."""

import itertools
import threading

import pytest

pytest.importorskip("torch_geometric")
from cugraph_renumber.pyg import read_ahead as module
from cugraph_renumber.pyg.read_ahead import QUIET_STEPS, Pace, read_ahead


@pytest.fixture(autouse=True)
def clocks(monkeypatch):
    """Four cores, and time that passes only when a test says so."""
    now = {"wall": 0.0, "cpu": 0.0}
    monkeypatch.setattr(module, "available_cores", lambda: 4)
    monkeypatch.setattr(module, "perf_counter", lambda: now["wall"] * (current() is MAIN))
    monkeypatch.setattr(module, "process_time", lambda: now["cpu"])
    return now


current, MAIN = threading.current_thread, threading.main_thread()


def test_results_keep_their_order_when_later_ones_finish_first():
    second_done = threading.Event()

    def prepare(item):
        if item == 0:
            assert second_done.wait(60)
        second_done.set()
        return item * 2

    assert list(read_ahead(prepare, range(9), Pace(), threads=2)) == list(range(0, 18, 2))


def test_an_error_comes_after_the_results_before_it():
    results = read_ahead(lambda item: 6 // item, [3, 2, 0, 1], Pace(), threads=2)
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_it_looks_a_bounded_way_ahead_and_its_threads_end():
    items = itertools.count()
    results = read_ahead(lambda item: threading.current_thread(), items, Pace(), threads=2)
    worker = next(results)
    results.close()
    worker.join(60)
    assert not worker.is_alive()
    assert next(items) == 4


def test_small_items_stay_on_the_callers_thread_until_a_large_one_comes():
    def prepare(size):
        return size, threading.get_ident() == caller

    caller, sizes = threading.get_ident(), [1] * 6 + [9] * 6
    done = list(read_ahead(prepare, sizes, Pace(), threads=1, is_small=lambda each: each[0] == 1))
    assert [size for size, _ in done] == sizes
    assert [here for _, here in done] == [False] * 3 + [True] * 6 + [False] * 3


def train(clocks, pace, cores_by_step, preparing=0.0):
    """Take steps of a second each. Return whether each batch was prepared on this thread."""

    def prepare(_):
        clocks["wall"] += preparing * (current() is MAIN)
        return current() is MAIN

    places = []
    batches = read_ahead(prepare, cores_by_step, pace, threads=1)
    for here, cores in zip(batches, cores_by_step, strict=True):
        clocks["wall"] += 1
        clocks["cpu"] += cores
        places.append(here)
    return places


def test_a_model_that_leaves_cores_free_is_read_ahead_of(clocks):
    assert train(clocks, Pace(), [1, 2] * 5) == [False] * 10


def test_a_model_on_every_core_is_not_disturbed_in_this_epoch_or_the_next(clocks):
    pace = Pace()
    assert train(clocks, pace, [4, 2] * 5) == [False] * 3 + [True] * 7
    assert train(clocks, pace, [4] * 5) == [True] * 5


def test_threads_return_when_the_cores_are_free_again(clocks):
    places = train(clocks, Pace(), [4] + [1] * (QUIET_STEPS + 5))
    assert places == [False] * 3 + [True] * QUIET_STEPS + [False] * 3


def test_slow_preparing_goes_to_threads_however_busy_the_cores(clocks):
    places = train(clocks, Pace(0), [4] * (QUIET_STEPS + 3), preparing=0.5)
    assert places == [True] * (QUIET_STEPS + 2) + [False]
