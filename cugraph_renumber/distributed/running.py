"""Running tasks on the current scheduler, so that values go to the client or stay where made.

`dask.compute` would first collect every value in one task, on one worker.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import dask
import dask.threaded
from dask.base import get_scheduler
from dask.callbacks import Callback

from cugraph_renumber.distributed.graphs import Tasks


def compute(tasks: Tasks, scheduler: Any = None, *, shown: Tasks | None = None) -> list[Any]:
    """Return the values. A progress bar counts those that are among `shown`."""
    get, client = _scheduler(scheduler)
    with _progress(shown) as done:
        if client is None:
            counting = Callback(posttask=lambda key, *_: done(key))  # dask keeps these globally
            with nullcontext() if shown is None else counting:
                return list(get(tasks.graph, tasks.keys))
        return client.gather(_finish(client, tasks, done))


def persist(tasks: Tasks, scheduler: Any = None) -> Tasks:
    """Wait for the values, and return tasks that stand for them where they are."""
    get, client = _scheduler(scheduler)
    if client is None:
        return Tasks.of_values("renumbered", get(tasks.graph, tasks.keys))
    return Tasks({}, tasks.keys, owner=_finish(client, tasks, lambda key: None))


def _scheduler(scheduler: Any) -> tuple[Any, Any]:
    """Return dask's `get` function, and its `distributed.Client` if it has one."""
    get = get_scheduler(scheduler=scheduler) or dask.threaded.get
    client = getattr(get, "__self__", None)
    return get, client if hasattr(client, "gather") else None


def _finish(client: Any, tasks: Tasks, done: Callable[[Hashable], None]) -> list[Any]:
    """Return finished futures. The first error stops the rest of the job."""
    from distributed import as_completed

    with _beside_their_data(client, tasks):
        futures = client.get(tasks.graph, tasks.keys, sync=False)
    try:
        for future in as_completed(futures, loop=client.loop):
            if future.status != "finished":
                future.result()
            done(future.key)
    except BaseException:
        for future in futures:
            future.release()
        raise
    return futures


def _beside_their_data(client: Any, tasks: Tasks) -> AbstractContextManager[Any]:
    """Send a task that needs a persisted partition to the worker that has it.

    If the task also needs the seeds, dask would as soon move the partition to those.
    """
    persisted = {
        key: outside.pop()
        for key, node in tasks.graph.items()
        if (outside := {needed for needed in node.dependencies if needed not in tasks.graph})
    }
    if not persisted:
        return nullcontext()
    holders = client.who_has()
    homes = {key: holders[held] for key, held in persisted.items() if holders.get(held)}
    return dask.annotate(workers=lambda key: homes.get(key, ()), allow_other_workers=True)


@contextmanager
def _progress(shown: Tasks | None) -> Iterator[Callable[[Hashable], Any]]:
    if shown is None:
        yield lambda key: None
        return
    from tqdm import tqdm

    counted = set(shown.keys)
    with tqdm(total=len(counted), unit="partition") as bar:
        yield lambda key: bar.update(key in counted)
