"""Preparing the next batches on threads while the model trains on this one."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from cugraph_renumber.engines.cpu.threads import ROWS_PER_THREAD, threads_for

Item = TypeVar("Item")
Prepared = TypeVar("Prepared")
MAX_THREADS = 4  # more would mostly wait for the GIL, while their batches take memory


class ReadAhead(Iterator[Prepared]):
    """Yield `prepare(item)` for each item in order, working `threads + 1` items ahead.

    An error in `prepare` is raised in that item's turn, and the next items still come. `items` is
    consumed on the caller's thread, so a seeded generator in it draws the same on every run. That
    thread also prepares each item that `stays_here`, when its turn comes.

    The threads last for one pass, because a global pool would hang in a forked child.
    """

    def __init__(
        self,
        prepare: Callable[[Item], Prepared],
        items: Iterable[Item],
        threads: int | None = None,
        stays_here: Callable[[Item], bool] = lambda _: False,
    ) -> None:
        self._threads = threads or threads_for(MAX_THREADS * ROWS_PER_THREAD, None)
        self._prepare, self._items, self._stays_here = prepare, iter(items), stays_here
        self._pending: deque[Callable[[], Prepared]] = deque()
        self._pool = pool = ThreadPoolExecutor(self._threads, thread_name_prefix="read-ahead")
        # It does not wait, since the garbage collector may run on one of the pool's own threads.
        self._close = weakref.finalize(self, pool.shutdown, wait=False, cancel_futures=True)

    def __next__(self) -> Prepared:
        for item in self._items:
            if self._stays_here(item):
                self._pending.append(partial(self._prepare, item))
                break
            self._pending.append(self._pool.submit(self._prepare, item).result)
            if len(self._pending) > self._threads + 1:
                break
        if not self._pending:
            self._close()
            raise StopIteration
        return self._pending.popleft()()
