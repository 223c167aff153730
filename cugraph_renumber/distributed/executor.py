"""Running a job's calls: one after another in this process, or as dask tasks."""

from __future__ import annotations

import sys
import uuid
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

Done = Callable[[int, Any], object]  # takes a call's position and its value


@dataclass(frozen=True)
class Call:
    """`function(*needs)`, where the needs may be dask's `Delayed` values.

    dask may put any two tasks on different workers, so all that is done to a partition is chained
    into one call with `then`. That is what keeps edges in place.
    """

    function: Callable[..., Any]
    needs: tuple[Any, ...] = ()
    workers: tuple[str, ...] = ()  # where it had best run

    @classmethod
    def of(cls, need: Any) -> Call:
        return cls(_same, (need,))

    def then(self, step: Callable[..., Any], *needs: Any) -> Call:
        """Return the call that gives `step(this call's value, *needs)`."""
        function = partial(_in_turn, self.function, len(self.needs), step)
        return replace(self, function=function, needs=self.needs + needs)


@dataclass(frozen=True)
class Executor:
    """Where calls run. `scheduler` is as in `dask.compute`."""

    scheduler: Any = None
    uses_dask: bool = True

    def share(self, name: str, value: Any) -> Any:
        """Return `value` as a need that each worker gets once, however many calls have it."""
        return to_delayed(name, [Call(partial(_same, value))])[0] if self.uses_dask else value

    def run(self, name: str, calls: Sequence[Call], done: Done | None = None) -> list[Any]:
        """Return the calls' values. `done` sees them as they come, and may raise to stop."""
        if self.uses_dask:
            return self.fetch(to_delayed(name, calls), done)
        values = []
        for number, call in enumerate(calls):
            values.append(call.function(*call.needs))
            if done is not None:
                done(number, values[-1])
        return values

    def fetch(self, tasks: Sequence[Any], done: Done | None = None) -> list[Any]:
        """Like `run`, for `Delayed` values. No worker keeps one that has been fetched."""
        import dask
        from dask.callbacks import Callback

        numbers = {task.key: number for number, task in enumerate(tasks)}

        def finished(key: Hashable, value: Any, *_: Any) -> None:
            if done is not None and key in numbers:
                done(numbers[key], value)

        with nullcontext() if done is None else Callback(posttask=finished):  # local schedulers
            started = dask.persist(*tasks, scheduler=self.scheduler)
        values = {task.key: task.__dask_graph__()[task.key] for task in started}
        if futures := futures_in(values):
            values = _fetch_as_completed(list(futures.values()), finished)
        return [values[key] for key in numbers]


def to_delayed(name: str, calls: Sequence[Call]) -> list[Any]:
    """Return a dask task for each call, under `name` on the dashboard."""
    import dask

    group, tasks = f"{name}-{uuid.uuid4().hex}", []
    for number, call in enumerate(calls):
        placed = dask.annotate(workers=call.workers, allow_other_workers=True)
        with placed if call.workers else nullcontext():
            function = dask.delayed(call.function, name=group, traverse=False)
            tasks.append(function(*call.needs, dask_key_name=(group, number)))
    return tasks


def values_of(graph: Mapping[Any, Any], keys: Sequence[Hashable]) -> list[Any]:
    """Return keys of a graph as `Delayed` values, on which many tasks can build cheaply."""
    from dask.delayed import Delayed
    from dask.highlevelgraph import HighLevelGraph

    layer = f"graph-{uuid.uuid4().hex}"
    layers = HighLevelGraph.from_collections(layer, dict(graph))
    return [Delayed(key, layers, layer=layer) for key in keys]


def futures_in(graph: Mapping[Any, Any]) -> dict[Hashable, Any]:
    """Return the part of a graph that a cluster holds or is making."""
    if (distributed := sys.modules.get("distributed")) is None:
        return {}
    return {key: value for key, value in graph.items() if isinstance(value, distributed.Future)}


def _fetch_as_completed(
    futures: Sequence[Any], finished: Callable[[Hashable, Any], None]
) -> dict[Hashable, Any]:
    from distributed import as_completed

    client, values = futures[0].client, {}
    try:
        for ready in as_completed(futures, loop=client.loop).batches():
            for future, value in zip(ready, client.gather(ready), strict=True):
                future.release()
                values[future.key] = value
                finished(future.key, value)
    finally:
        for future in futures:  # after an error, this stops the rest of the job
            future.release()
    return values


def _same(value: Any) -> Any:
    return value


def _in_turn(first: Callable[..., Any], count: int, step: Callable[..., Any], *needs: Any) -> Any:
    return step(first(*needs[:count]), *needs[count:])
