"""A dask frame's partitions as fixed tasks, and the few ways that a job builds on them.

dask's optimizer merges reads according to the columns in use, so two queries of one frame can
see different partitions. A check of one would say nothing about the other. A job therefore
optimizes the frame once and adds its own tasks to that graph, where no optimizer reaches them.
"""

from __future__ import annotations

import uuid
from collections import Counter, UserDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask.dataframe as dd
from dask._task_spec import Alias, DataNode, Task, TaskRef, convert_legacy_graph

Graph = dict[Hashable, Any]


@dataclass(frozen=True, eq=False)
class Tasks:
    """Lazy values, and the graph that makes them. Methods return new graphs, under new keys."""

    graph: Graph
    keys: list[Hashable]
    fixed: frozenset[Hashable] = frozenset()  # others use these, so `fused` leaves them be
    owner: Any = None  # keeps alive the futures that the graph names

    @classmethod
    def of_frame(cls, optimized: Any) -> Tasks:
        nodes = convert_legacy_graph(dict(optimized.__dask_graph__()))
        graph = {key: _keyed(node, key) for key, node in nodes.items()}
        return cls(graph, list(optimized.__dask_keys__()), owner=optimized)

    @classmethod
    def of_values(cls, name: str, values: Sequence[Any]) -> Tasks:
        """Return values that the graph holds once, however many tasks use them."""
        keys = _new_keys(name, len(values))
        return cls({k: DataNode(k, value) for k, value in zip(keys, values, strict=True)}, keys)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, part: slice) -> Tasks:
        return replace(self, keys=self.keys[part])

    def __add__(self, other: Tasks) -> Tasks:
        graph, owner = self.graph | other.graph, (self.owner, other.owner)
        return Tasks(graph, self.keys + other.keys, self.fixed | other.fixed, owner)

    def map(self, name: str, function: Callable[..., Any], *args: Any, first: int = 0) -> Tasks:
        """Return `function(value, number, *args)` for each value, numbering them from `first`.

        An argument that is itself `Tasks` stands for its one value.
        """
        base = self
        for arg in args:
            if isinstance(arg, Tasks):
                base += arg.shared()
        refs = [TaskRef(arg.keys[0]) if isinstance(arg, Tasks) else arg for arg in args]
        keys = _new_keys(name, len(self))
        tasks = {
            key: Task(key, function, TaskRef(old), first + number, *refs)
            for number, (key, old) in enumerate(zip(keys, self.keys, strict=True))
        }
        return replace(base, graph=base.graph | tasks, keys=keys)

    def reduce(self, name: str, function: Callable[..., Any], fan_in: int = 16) -> Tasks:
        """Return one value, by calling `function(*neighbours)` up a tree."""
        graph, level = dict(self.graph), self.keys
        while len(level) > 1 or level is self.keys:
            groups = [level[start : start + fan_in] for start in range(0, len(level), fan_in)]
            level = _new_keys(name, len(groups))
            for key, group in zip(level, groups, strict=True):
                graph[key] = Task(key, function, *map(TaskRef, group))
        return replace(self, graph=graph, keys=level).shared()

    def shared(self) -> Tasks:
        return replace(self, fixed=self.fixed.union(self.keys))

    def fused(self) -> Tasks:
        """Make one task of each value and all that is done for it alone.

        dask may put any two tasks on different workers, so this is what keeps edges in place.
        """
        graph = dict(self.graph)
        users = Counter(key for node in graph.values() for key in node.dependencies)
        private = {key for key, node in graph.items() if users[key] == 1 and not node.block_fusion}
        private -= self.fixed
        for key in graph.keys() & self.keys:
            nodes = [graph[key]]
            for node in nodes:
                nodes += [graph.pop(needed) for needed in node.dependencies if needed in private]
            graph[key] = Task.fuse(*nodes, key=key)
        return replace(self, graph=graph).shared()

    @property
    def repeatable(self) -> bool:
        """Whether a task may run twice in one graph. A peer-to-peer shuffle delivers only once."""
        return not any(node.block_fusion for node in self.graph.values())

    def again_after(self, gate: Tasks) -> Tasks:
        """Return the same values from a copy of the graph, which starts once `gate` is done."""
        renamed = dict(zip(self.graph, _new_keys("read-again", len(self.graph)), strict=True))
        graph = {}
        for old, node in self.graph.items():
            needs = tuple(node.dependencies)
            refs = [TaskRef(renamed.get(key, key)) for key in (*needs, *gate.keys)]
            graph[renamed[old]] = Task(renamed[old], _replay, (node, needs), *refs)
        keys = [renamed.get(key, key) for key in self.keys]
        return replace(replace(self, graph=graph) + gate.shared(), keys=keys)

    def to_frame(self, name: str, meta: Any, divisions: Sequence[Any] | None = None) -> Any:
        """Return the values, which must be frames like `meta`, as a dask frame."""
        divisions = tuple(divisions or [None] * (len(self) + 1))
        layer = _NamedGraph(self.graph, str(self.keys[0]), self.owner)
        return dd.from_graph(layer, meta, divisions, self.keys, name)


class _NamedGraph(UserDict):
    """A graph that dask tells from others by a name, instead of by hashing all that it holds."""

    def __init__(self, graph: Graph, name: str, owner: Any = None) -> None:
        self.data, self.name, self.owner = graph, name, owner

    def __dask_tokenize__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _NamedGraph, (self.data, self.name)


def _new_keys(name: str, count: int) -> list[Hashable]:
    unique = f"{name}-{uuid.uuid4().hex}"
    return [(unique, number) for number in range(count)]


def _keyed(node: Any, key: Hashable) -> Any:
    """Fusing goes by the key that a node carries, which dask does not always set."""
    if node.key == key:
        return node
    return Alias(key, node.target) if isinstance(node, Alias) else node.substitute({}, key=key)


def _replay(task: tuple[Any, Sequence[Hashable]], *values: Any) -> Any:
    node, needs = task
    return node(dict(zip(needs, values, strict=False)))  # the last value is the gate's
