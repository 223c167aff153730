"""Preparing the next batches on threads while the model trains on this one."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from time import perf_counter, process_time
from typing import TypeVar

from cugraph_renumber.engines.cpu.threads import ROWS_PER_THREAD, available_cores, threads_for

Item = TypeVar("Item")
Prepared = TypeVar("Prepared")
MAX_THREADS = 4  # more would mostly wait for the GIL, while their batches take memory
BUSY_SHARE = 0.75  # of the cores; a training step that uses more leaves none for threads
BRIEF_SHARE = 0.25  # of such a step; preparing that takes longer is still worth overlapping
QUIET_STEPS = 16  # before threads are tried again, as a step that they hold up looks less busy


@dataclass
class Pace:
    """What a loader has seen of its model, kept from one epoch to the next.

    A model on the CPU runs on every core, in threads that spin while they wait for each other.
    Another thread among them holds up the step for longer than a batch takes to prepare.
    """

    quiet_steps: int = QUIET_STEPS

    @property
    def crowded(self) -> bool:
        return self.quiet_steps < QUIET_STEPS

    def observe(self, preparing: float, step: float, step_cpu: float) -> None:
        busy = step_cpu > BUSY_SHARE * available_cores() * step
        self.quiet_steps = 0 if busy and preparing < BRIEF_SHARE * step else self.quiet_steps + 1


def read_ahead(
    prepare: Callable[[Item], Prepared],
    items: Iterable[Item],
    pace: Pace,
    threads: int | None = None,
    is_small: Callable[[Prepared], bool] = lambda _: False,
) -> Iterator[Prepared]:
    """Yield `prepare(item)` for each item in order, working `threads + 1` items ahead.

    The threads last for one pass, because a global pool would hang in a forked child. `items` is
    consumed on the caller's thread, so a seeded generator in it draws the same on every run.
    That thread prepares too while the cores are crowded, or while what comes out `is_small`, so
    that handing it over would cost more.
    """
    threads = threads or threads_for(MAX_THREADS * ROWS_PER_THREAD, None)
    pending: deque[Callable[[], tuple[Prepared, float]]] = deque()
    pool, small = ThreadPoolExecutor(threads, thread_name_prefix="read-ahead"), False

    def timed(item: Item) -> tuple[Prepared, float]:
        start = perf_counter()
        return prepare(item), perf_counter() - start

    def hand_out() -> Iterator[Prepared]:
        nonlocal small
        prepared, preparing = pending.popleft()()
        small, start, cpu_start = is_small(prepared), perf_counter(), process_time()
        yield prepared
        pace.observe(preparing, perf_counter() - start, process_time() - cpu_start)

    try:
        for item in items:
            here = small or pace.crowded
            pending.append(partial(timed, item) if here else pool.submit(timed, item).result)
            if len(pending) > threads + 1:
                yield from hand_out()
        while pending:
            yield from hand_out()
    finally:
        # The garbage collector may close this generator on one of the pool's own threads.
        pool.shutdown(wait=False, cancel_futures=True)


def unchanged(batch: Item) -> Item:
    """A `collate_fn`. torch's own would try to rebuild a batch as the mapping that it resembles."""
    return batch
