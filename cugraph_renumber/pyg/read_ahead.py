"""Preparing the next batches on threads while the model trains on this one."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from cugraph_renumber.engines.cpu.threads import ROWS_PER_THREAD, threads_for

Item = TypeVar("Item")
Prepared = TypeVar("Prepared")
MAX_THREADS = 4  # more would mostly wait for the GIL, while their batches take memory


def read_ahead(
    prepare: Callable[[Item], Prepared],
    items: Iterable[Item],
    threads: int | None = None,
    is_small: Callable[[Prepared], bool] = lambda _: False,
) -> Iterator[Prepared]:
    """Yield `prepare(item)` for each item in order, working `threads + 1` items ahead.

    The threads last for one pass, because a global pool would hang in a forked child. `items` is
    consumed on the caller's thread, so a seeded generator in it draws the same on every run.
    While what comes out `is_small`, that thread prepares too: handing over would cost more.
    """
    threads = threads or threads_for(MAX_THREADS * ROWS_PER_THREAD, None)
    pending: deque[Callable[[], Prepared]] = deque()
    pool, small = ThreadPoolExecutor(threads, thread_name_prefix="read-ahead"), False
    try:
        for item in items:
            pending.append(partial(prepare, item) if small else pool.submit(prepare, item).result)
            if len(pending) > threads + 1:
                small = is_small(prepared := pending.popleft()())
                yield prepared
                del prepared
        while pending:
            yield pending.popleft()()
    finally:
        # The garbage collector may close this generator on one of the pool's own threads.
        pool.shutdown(wait=False, cancel_futures=True)


def unchanged(batch: Item) -> Item:
    """A `collate_fn`. torch's own would try to rebuild a batch as the mapping that it resembles."""
    return batch
