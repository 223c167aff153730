"""A small uniform neighbour sampler over an edge frame, for users who have no other."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from cugraph_renumber.api import renumber
from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import Array, HostArray, module_of, move
from cugraph_renumber.core.errors import RenumberError, check_choice
from cugraph_renumber.core.options import Options
from cugraph_renumber.core.schema import Schema, endpoint_types
from cugraph_renumber.frames import Frames, is_dask, open_frame, take_labels
from cugraph_renumber.inputs.columns import EDGE_ROLES, Roles, plain
from cugraph_renumber.inputs.ids import unify
from cugraph_renumber.inputs.sample import Sample, find_roles, read_sample
from cugraph_renumber.inputs.seeds import LinkSeeds, Seeds, read_seeds


@dataclass(frozen=True, eq=False)
class NeighborSample:
    """Sampled rows and their seeds. It unpacks as `edges, seeds`."""

    edges: Any
    seeds: Any
    _options: Mapping[str, Any] = field(repr=False)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.edges, self.seeds))

    def renumber(self, **options: Any) -> Any:
        """Renumber with the seeds, `num_hops`, `major`, `schema` and `columns` of the sampling."""
        for name in options.keys() & {"seeds", *self._options}:
            raise RenumberError(f"The sampling already fixed {name}; leave it out.")
        return renumber(self.edges, seeds=self.seeds, **self._options, **options)


def sample_neighbors(
    graph: Any,
    seeds: Any,
    fanouts: Sequence[int] | Mapping[Any, Sequence[int]],
    *,
    batch_size: int | None = None,
    style: str = "pyg",
    major: str = "src",
    schema: Schema | None = None,
    columns: Mapping[str, Hashable | None] | None = None,
    random_state: int | np.random.Generator | None = 0,
) -> NeighborSample:
    """Sample each seed's neighbourhood uniformly, without replacement.

    Args:
        graph: A frame in memory with one row an edge: `src`, `dst`, and `edge_type` if typed.
        seeds: Any form that `renumber` takes.
        fanouts: The most edges to take from a vertex at hop 0, 1, ...; -1 takes all. It applies
            to each edge type, or is a mapping of every edge type to such a list.
        batch_size: Cuts seeds (or seed pairs) that name no batches into batches 0, 1, ...
        style: "pyg" expands each vertex once, and fits `layers="cumulative"`. "dgl" expands all
            earlier vertices again at each hop, and fits `layers="per_hop"`.
        major: The endpoint to expand, as in `renumber`: "src" follows out-edges, and "dst"
            in-edges, as PyG and DGL do.
        schema: The types of a typed graph.
        columns: Role to column name, as in `renumber`.
        random_state: A seed or a NumPy generator. None samples differently each time.

    Returns:
        `edges` (the graph's columns, `hop`, `batch_id`, and unless the graph has its own,
        `edge_id`: the row's position in the graph), `seeds`, and `renumber()`.

    >>> import pandas as pd
    >>> graph = pd.DataFrame({"src": [7, 7, 3], "dst": [3, 9, 5]})
    >>> edges, seeds = sample_neighbors(graph, [7], [-1, -1])
    >>> edges.renumber(seeds=seeds)[0].vertices.tolist()
    [7, 3, 9, 5]
    """
    check_choice("style", style, ("pyg", "dgl"))
    options = Options(major=major, schema=schema, columns=columns)
    per_type = _read_fanouts(fanouts, schema)
    try:
        rng = np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise RenumberError(f"random_state={random_state!r} is not valid: {error}") from error
    if is_dask(graph):
        raise RenumberError("The sampler needs the graph in memory; call compute() first.")
    library, frame = open_frame(graph)
    roles = find_roles(library, frame, options)
    _check_columns(library, frame, roles)
    # Without batch_size the seeds may name batches, so a column that might do so is not ignored.
    given = read_seeds(seeds, schema, roles if batch_size else {**roles, "batch_id": "batch_id"})
    batch_ids, batch = _read_batches(given, batch_size)
    unbatched = replace(given, batch=None, sizes=None)
    whole = read_sample(library, frame, unbatched, options)

    walk = _Walk(whole, options, rng)
    rows, hop, of_rows = walk.run(batch, per_type, carry_over=style == "dgl")
    added = {"hop": hop, "batch_id": _batch_column(batch_ids, of_rows)}
    if "edge_id" not in roles:
        added["edge_id"] = rows
    edges = library.take(frame, rows)
    if library.index_names(edges):
        edges = edges.reset_index(drop=True)
    named = {role: name for role, name in (columns or {}).items() if role not in added}
    return NeighborSample(
        library.public_frame(library.assign(edges, added)),
        _seed_frame(library, whole, schema, batch_ids, batch),
        {"num_hops": len(per_type[0]), "major": major, "schema": schema, "columns": named},
    )


class _Walk:
    """The graph, sorted by major and edge type. A vertex is `rank of its ID * types + type`."""

    def __init__(self, graph: Sample, options: Options, rng: np.random.Generator) -> None:
        self.xp = xp = module_of(graph.src)
        self.rng, schema, count = rng, options.schema, len(graph.src)
        ids = xp.concatenate([graph.src, graph.dst, move(graph.seed_ids, xp)])
        distinct, ranks = xp.unique(ids, return_inverse=True)
        self.types = len(schema.node_types) if schema else 1
        self.vertices = max(len(distinct), 1) * self.types
        ranks = ranks.astype(np.int64) * self.types
        ends, self.seeds = [ranks[:count], ranks[count : 2 * count]], ranks[2 * count :]
        edge_type, self.edge_types = 0, 1
        if schema is not None:
            edge_type = move(graph.rows.edge_type, xp).astype(np.int64)
            self.edge_types = len(schema.edge_types)
            for end, types in zip(ends, endpoint_types(schema), strict=True):
                end += xp.asarray(types)[edge_type]
            self.seeds += xp.asarray(np.asarray(graph.seeds.vertex_type, np.int64))
        major, self.minor = ends if options.major == "src" else ends[::-1]
        lists = major * self.edge_types + edge_type
        self.rows = xp.argsort(lists, kind="stable")
        self.lists = lists[self.rows]

    def run(
        self, batch: HostArray, fanouts: list[list[int]], *, carry_over: bool
    ) -> tuple[Array, Array, Array]:
        """Return the graph row, hop and batch position of each sampled edge, by batch and hop."""
        xp, parts, total = self.xp, [], 0
        frontier = seen = self._first_seen(xp.asarray(batch) * self.vertices + self.seeds)
        for hop, of_types in enumerate(zip(*fanouts, strict=True)):
            found, owner, vertex = [seen], frontier // self.vertices, frontier % self.vertices
            for kind, fanout in enumerate(of_types):
                entry, rows = self._draw(vertex * self.edge_types + kind, fanout, total)
                parts.append((rows, xp.full(len(rows), hop, dtype=np.int32), owner[entry]))
                found.append(owner[entry] * self.vertices + self.minor[rows])
                total += len(rows)
            earlier, seen = len(seen), self._first_seen(xp.concatenate(found))
            frontier = seen if carry_over else seen[earlier:]
        rows, hops, owners = (xp.concatenate(column) for column in zip(*parts, strict=True))
        order = xp.argsort(owners, kind="stable")
        return rows[order], hops[order], owners[order]

    def _first_seen(self, keys: Array) -> Array:
        return keys[self.xp.sort(self.xp.unique(keys, return_index=True)[1])]

    def _draw(self, lists: Array, fanout: int, drawn: int) -> tuple[Array, Array]:
        """Return, for each edge drawn from these neighbour lists, its list and its graph row."""
        xp = self.xp
        start = xp.searchsorted(self.lists, lists)
        degree = xp.searchsorted(self.lists, lists, side="right") - start
        count = degree if fanout < 0 else xp.minimum(degree, min(fanout, len(self.rows)))
        limits.check_rows(drawn + (total := int(count.sum())))
        ends, place = xp.cumsum(count), xp.arange(total, dtype=np.int64)
        entry = xp.searchsorted(ends, place, side="right")
        place -= (ends - count)[entry]
        crowded = degree > count
        if fanout > 0 and crowded.any():
            place[crowded[entry]] = self._subsets(degree[crowded], fanout).ravel()
        return entry, self.rows[start[entry] + place]

    def _subsets(self, sizes: Array, count: int) -> Array:
        """Return `count` distinct numbers below each size, by Floyd's algorithm.

        Its cost does not grow with the sizes, so a hub is as cheap as any vertex.
        """
        xp = self.xp
        uniform = xp.asarray(self.rng.random((count, len(sizes))))
        chosen = xp.empty((len(sizes), count), dtype=np.int64)
        for step in range(count):
            last = sizes - count + step
            pick = (uniform[step] * (last + 1)).astype(np.int64)
            chosen[:, step] = xp.where((chosen[:, :step] == pick[:, None]).any(axis=1), last, pick)
        return chosen


def _read_fanouts(given: Any, schema: Schema | None) -> list[list[int]]:
    """Return each edge type's fan-outs."""
    if not isinstance(given, Mapping):
        return [_fanout_list(given)] * (len(schema.edge_types) if schema else 1)
    if schema is None:
        raise RenumberError("Fan-outs that are keyed by edge type need schema=.")
    by_id = {schema.edge_type_id(name): _fanout_list(each) for name, each in given.items()}
    if not len(given) == len(by_id) == len(schema.edge_types):
        names = [":".join(triple) for triple in schema.edge_types]
        raise RenumberError(f"fanouts must name each of {names} once; 0 leaves a type out.")
    if len({len(each) for each in by_id.values()}) > 1:
        raise RenumberError("The edge types' fan-outs have unequal lengths; pad them with 0.")
    return [by_id[kind] for kind in range(len(by_id))]


def _fanout_list(given: Any) -> list[int]:
    values = given.tolist() if hasattr(given, "tolist") else given
    if not (isinstance(values, Sequence) and values and all(_at_least(v, -1) for v in values)):
        raise RenumberError(
            f"fanouts={given!r} is not valid; give one integer a hop, as in [10, 5], or -1 for all."
        )
    Options(num_hops=len(values))
    return [int(value) for value in values]


def _at_least(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def _check_columns(library: Frames, frame: Any, roles: Roles) -> None:
    """Refuse what would be mistaken for the columns that the sampler adds."""
    for role in ("hop", "batch_id"):
        for name in library.names(frame):
            if name == roles.get(role) or plain(name) in EDGE_ROLES[role]:
                raise RenumberError(f"The sampler adds {role}; drop or rename the column {name!r}.")
    if "edge_id" in roles:
        return
    for name in [*library.names(frame), *library.index_names(frame)]:
        if plain(name) in EDGE_ROLES["edge_id"]:
            raise RenumberError(
                f"The sampler adds edge_id, which {name!r} would contradict. Rename it, or use it: "
                "call reset_index() if it is in the index, and leave it out of columns=."
            )


def _read_batches(seeds: Seeds, batch_size: int | None) -> tuple[HostArray, HostArray]:
    """Return the ascending batch IDs, and the position among them of each seed's batch."""
    count, labels = len(seeds.vertex), None
    if seeds.batch is not None:
        if batch_size is not None:
            raise RenumberError("The seeds already name their batches; leave batch_size out.")
        (batch,), labels = unify([seeds.batch], ["batch_id of the seeds"], leading=1, sort=True)
        batch = batch if seeds.sizes is None else batch.repeat(seeds.sizes)
    elif batch_size is None:
        batch = np.zeros(count, np.int32)
    elif _at_least(batch_size, 1):
        place = np.tile(np.arange(count // 2), 2) if seeds.link_order else np.arange(count)
        batch = (place // min(int(batch_size), max(count, 1))).astype(np.int32)
    else:
        raise RenumberError(f"batch_size={batch_size!r} is not valid; use an integer of 1 or more.")
    ids, position = np.unique(batch, return_inverse=True)
    return ids if labels is None else labels[ids], position.astype(np.int64)


def _batch_column(batch_ids: HostArray, position: Array) -> Any:
    if batch_ids.dtype == object:
        return take_labels(batch_ids, position)
    return module_of(position).asarray(batch_ids)[position]


def _seed_frame(
    library: Frames, graph: Sample, schema: Schema | None, batch_ids: HostArray, batch: HostArray
) -> Any:
    """Return the seeds with their batches, as a frame of the graph's library or as `LinkSeeds`."""
    xp, seeds = module_of(graph.src), graph.seeds
    first = slice(len(batch) // 2 if seeds.link_order else len(batch))

    def vertices(part: slice) -> Any:
        ids = move(graph.seed_ids[part], xp)
        return ids if graph.labels is None else take_labels(graph.labels, ids)

    def named(ids: HostArray | None, names: Sequence[str]) -> Any:
        return library.categorical(move(np.asarray(ids, np.int32)[first], xp), names)

    columns = {"batch_id": _batch_column(batch_ids, move(batch[first], xp))}
    if seeds.link_order is None:
        if schema is not None:
            columns["vertex_type"] = named(seeds.vertex_type, schema.node_types)
        return library.public_frame(library.build({**columns, "vertex": vertices(first)}))
    columns.update(src=vertices(first), dst=vertices(slice(first.stop, None)))
    if schema is not None:
        columns["edge_type"] = named(seeds.edge_type, [":".join(t) for t in schema.edge_types])
    if seeds.label is not None:
        columns["label"] = move(seeds.label[first], xp)
    return LinkSeeds(library.public_frame(library.build(columns)), order=seeds.link_order)
