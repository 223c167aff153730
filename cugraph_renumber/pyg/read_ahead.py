"""Preparing the next batches on threads while the model trains on this one."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from cugraph_renumber.engines.cpu.threads import ROWS_PER_THREAD, threads_for

Item = TypeVar("Item")
Prepared = TypeVar("Prepared")
MAX_THREADS = 4  # more would mostly wait for the GIL, while their batches take memory


def read_ahead(
    prepare: Callable[[Item], Prepared], items: Iterable[Item], threads: int | None = None
) -> Iterator[Prepared]:
    """Yield `prepare(item)` for each item in order, working `threads + 1` items ahead.

    The threads last for one pass, because a global pool would hang in a forked child. `items` is
    consumed on the caller's thread, so a seeded generator in it draws the same on every run.
    """
    threads = threads or threads_for(MAX_THREADS * ROWS_PER_THREAD, None)
    pending: deque[Future[Prepared]] = deque()
    pool = ThreadPoolExecutor(threads, thread_name_prefix="read-ahead")
    try:
        for item in items:
            pending.append(pool.submit(prepare, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # The garbage collector may close this generator on one of the pool's own threads.
        pool.shutdown(wait=False, cancel_futures=True)


def unchanged(batch: Item) -> Item:
    """A `collate_fn`. torch's own would try to rebuild a batch as the mapping that it resembles."""
    return batch
