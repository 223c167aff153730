"""From a dask frame to a call that reads each partition, and from such calls to a dask frame.

dask's optimizer merges reads according to the columns in use, so two queries of one frame can see
different partitions, and a check of one says nothing about the other. A job therefore optimizes
the frame once, and builds on those partitions with `dask.delayed`, which no optimizer regroups.
"""

from __future__ import annotations

import uuid
from collections import Counter, UserDict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from cugraph_renumber.distributed.executor import Call, futures_in, to_delayed, values_of


class FramePartitions:
    """A dask frame's partitions, fixed.

    A read takes in the frame's tasks that serve that partition alone. Tasks that serve several,
    such as those of a shuffle, and partitions that are persisted, are its needs.
    """

    def __init__(self, ddf: Any) -> None:
        from dask.core import get_dependencies

        optimized = ddf.optimize()
        self.divisions = optimized.divisions
        self._keys = list(optimized.__dask_keys__())
        self._graph = graph = dict(optimized.__dask_graph__())
        named = {key for task in graph.values() for key in getattr(task, "dependencies", ())}
        if outside := named - graph.keys():
            graph |= _futures_named(outside)
        self._needs = {key: tuple(get_dependencies(graph, key) - {key}) for key in graph}
        self._persisted = futures = futures_in(graph)
        client = next((future.client for future in futures.values()), None)
        holders = client.who_has(list(futures.values())) if client else {}
        self._holders = {key: holders.get(future.key, ()) for key, future in futures.items()}
        self._barriers = {key for key in graph if getattr(graph[key], "block_fusion", False)}
        uses = Counter([*self._keys, *(key for needs in self._needs.values() for key in needs)])
        self._private = {key for key in graph if uses[key] == 1} - futures.keys() - self._barriers

    def reads(self) -> list[Call]:
        return self._reads(self._private, self._graph, {})

    def first_reads(self) -> list[Call]:
        """Like `reads`, for partitions that `second_reads` will read again."""
        return self._reads(set(), self._graph, {}) if self._barriers else self.reads()

    def second_reads(self, gate: Any) -> list[Call]:
        """Return reads that share no task with the first, so that nothing waits in memory.

        The calls that go on from them must need `gate`; their needs here wait for it. A
        peer-to-peer shuffle delivers only once, so its output does have to wait.
        """
        if self._barriers:
            return self.first_reads()
        group = f"read-again-{uuid.uuid4().hex}"
        repeated = [key for key in self._graph if key not in self._persisted]
        renamed = {key: (group, number) for number, key in enumerate(repeated)}
        graph = self._persisted | dict(gate.__dask_graph__())
        for key, new_key in renamed.items():
            needs = self._needs[key]
            task = partial(_evaluate, {key: self._graph[key]}, key, needs)
            graph[new_key] = (task, *(renamed.get(need, need) for need in needs), gate.key)
        return self._reads(self._private, graph, renamed)

    def _reads(
        self, private: set[Hashable], graph: Mapping[Any, Any], renamed: Mapping[Any, Any]
    ) -> list[Call]:
        every = values_of(graph, [renamed.get(key, key) for key in self._graph])
        values, calls = dict(zip(self._graph, every, strict=True)), []
        for key in self._keys:
            own, reached = {}, [key]
            for each in reached:
                if each in private:
                    own[each] = self._graph[each]
                    reached += self._needs[each]
            needs = tuple(dict.fromkeys(each for each in reached if each not in own))
            # A call that also needs the seeds would otherwise as soon be sent to those.
            workers = tuple(worker for need in needs for worker in self._holders.get(need, ()))
            read = partial(_evaluate, own, key, needs)
            calls.append(Call(read, tuple(values[need] for need in needs), workers))
        return calls


def to_frame(
    name: str, calls: Sequence[Call], meta: Any, divisions: Sequence[Any] | None = None
) -> Any:
    """Return a dask frame whose partitions are the calls' values, as they are."""
    import dask.dataframe as dd
    from dask.highlevelgraph import HighLevelGraph

    # `from_delayed` either refuses dtypes that differ from `meta`, or breaks `to_dask_array`.
    tasks = to_delayed(name, calls)
    keys, layers = [task.key for task in tasks], [task.__dask_graph__() for task in tasks]
    graph = _NamedGraph(HighLevelGraph.merge(*layers).cull(set(keys)).to_dict())
    return dd.from_graph(graph, meta, tuple(divisions or [None] * (len(keys) + 1)), keys, name)


class _NamedGraph(UserDict[Hashable, Any]):
    """A graph that dask tells from others by a name, instead of by hashing all that it holds."""

    def __init__(self, graph: Mapping[Hashable, Any]) -> None:
        super().__init__(graph)
        self.name = uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self.name


def meta_of(ddf: Any) -> Any:
    """Return a frame with the columns of `ddf` and no rows."""
    from dask.dataframe.utils import make_meta

    return make_meta(ddf)


def blank_of(ddf: Any) -> Any:
    """Like `meta_of`, without the category by which dask marks unknown ones."""
    from dask.dataframe.utils import strip_unknown_categories

    return strip_unknown_categories(meta_of(ddf))


def _futures_named(keys: Iterable[Hashable]) -> dict[Hashable, Any]:
    """Return the futures that a graph only names, as that of `from_delayed(futures)` does."""
    from distributed import Future, get_client

    client = None
    with suppress(ValueError):
        client = get_client()
    return {key: Future(key, client) for key in keys}


def _evaluate(
    tasks: Mapping[Any, Any], key: Hashable, needs: Sequence[Hashable], *values: Any
) -> Any:
    """Run a few of a frame's tasks here, given the values of the others that they need."""
    import dask

    given = dict(zip(needs, values, strict=False))  # a last value may be that of a gate
    inputs = {need: (partial(given.get, need),) for need in needs}
    return dask.get({**tasks, **inputs}, key, cache={}, callbacks=())
