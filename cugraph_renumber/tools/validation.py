"""`validate`: any renumbering, held against the rule."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, count_values, first_true, move, to_host
from cugraph_renumber.core.errors import Option, RenumberError, public_call
from cugraph_renumber.core.options import (
    ColumnNames,
    Hops,
    Major,
    Options,
    Order,
)
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.frames import is_dask, open_frame, read_host
from cugraph_renumber.inputs.columns import (
    EDGE_ROLES,
    BatchKey,
    Roles,
    Spellings,
    match_roles,
    role_columns,
)
from cugraph_renumber.inputs.sample import find_roles
from cugraph_renumber.inputs.seed_frames import SEED_ROLES
from cugraph_renumber.inputs.seeds import Seeds, read_seeds
from cugraph_renumber.results.access import tables_of
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.results.tables import Tables
from cugraph_renumber.tools.rule import Comparison, Edges, Frame, Rule, in_order_of

_MAP_ROLES: Spellings = {
    "vertex": ("vertex", "map", "renumbermap"),
    "vertex_type": SEED_ROLES["vertex_type"],
    "batch_id": EDGE_ROLES["batch_id"],
    "local_id": ("localid",),
    "hop": ("hop",),
    "subgraph": ("subgraph",),
}
_TIERS = {
    "stable": "seeds first, then by hop",
    "sorted": "by hop, with majors before minors",
    "sources_first": "seeds, then majors by hop, then the rest",
}


@public_call
def validate(
    df: Any,
    result: RenumberResult | Sequence[Any],
    *,
    seeds: Any = None,
    ties: bool = True,
    num_hops: int | None = None,
    hops: Hops | None = None,
    major: Major | None = None,
    order: Order | None = None,
    columns: ColumnNames | None = None,
    schema: Schema | None = None,
    disjoint: Hashable | None = None,
    check: bool = True,
) -> None:
    """Check that `result` is the renumbering of `df`, with code that no engine shares.

    The options are those of `renumber` that describe a sample. A result supplies those that are
    left out, even its seeds, which are then taken on trust. The rule is held against any rows.

    It checks, in this order, that:

    1. the result has the batches of the rows and seeds, and no others;
    2. each map has every vertex once, under local IDs 0..n-1, with its least hop;
    3. the vertices are in the order of the rule;
    4. the map turns each row back into the sample's, with the same hop, edge type and edge ID;
    5. each batch's `src`, `dst`, `edges_per_hop` and `seed_index` agree with those rows.

    Args:
        df: The sample with its original IDs, in memory. Its other columns are not compared.
        result: A result, in memory or stored; or any numbering as `(edges, renumber_map)`. Those
            edges have the sample's columns, with local IDs as endpoints. The map needs `vertex`,
            and `batch_id`, `vertex_type` and `subgraph` where they apply. `local_id` defaults to
            the position in the map, and `hop` is checked if it is there.
        ties: False accepts any order among rows and among tied vertices, as cuGraph's has. In the
            "stable" order the seeds tie, and then the vertices of each hop. In "sorted", those do
            that have the same least (row hop, major before minor). In "sources_first" the seeds
            tie, then the majors with the same least hop as a major, and then the rest.

    Raises:
        RenumberError: Naming the batch and the first fault.

    >>> import pandas as pd
    >>> df = pd.DataFrame({"src": [9, 4], "dst": [4, 1], "hop": [0, 1]})
    >>> validate(df, df.renumber())
    """
    if not isinstance(ties, bool):
        raise RenumberError(Option("ties", ties), " is not valid; use True or False.")
    if is_dask(df) or hasattr(result, "compute"):
        raise RenumberError("validate works in memory. Call compute() on the frame and the result.")
    if isinstance(result, RenumberResult):
        tables, frames = tables_of(result), (result.edges, result.renumber_map)
    elif isinstance(result, tuple | list) and len(result) == 2:
        tables, frames = None, (result[0], result[1])
    else:
        raise RenumberError(
            f"Expected a result or (edges, renumber_map), not {type(result).__name__}. Read "
            "cuGraph's output with cr.from_cugraph."
        )
    library, frame = open_frame(df)
    chosen = {} if tables is None else _options_of(tables, library.names(frame))
    named = {"hops": hops, "major": major, "order": order, "columns": columns, "schema": schema}
    chosen |= {name: v for name, v in {**named, "disjoint": disjoint}.items() if v is not None}
    options = Options(num_hops=num_hops, check=check and (tables is None or tables.check), **chosen)
    sample = Frame(library, frame, find_roles(library, frame, options))
    edges, mapping = map(open_frame, frames)
    roles = find_roles(*edges, options) if tables is None else tables.edges.roles
    trusted = seeds is None
    seeds = read_seeds(
        _seeds_of(tables) if tables is not None and trusted else seeds, options.schema, sample.roles
    )
    given = Comparison(
        sample,
        Frame(*edges, roles),
        Frame(*mapping, _map_roles(mapping[0].names(mapping[1]), roles)),
        seeds,
        None if tables is None else tables.batch_ids,
        options,
    )
    steps = _Check(given, ties)
    steps.batches(seeds, "batch_id" in sample.roles)
    steps.map()
    # A result does not record whether the ends of its seed pairs were given or sorted.
    either = trusted and seeds.link_order is not None
    ascend = seeds.link_order == "sorted" or (either and steps.seeds_ascend())
    steps.order(ascend and options.disjoint is None)
    steps.edges()
    if tables is not None:
        if num_hops not in (None, tables.num_hops):
            raise RenumberError(f"The result has {tables.num_hops} hops, not {num_hops}.")
        steps.views(tables, has_seeds=not trusted and len(tables.seeds.index) > 0)


def _options_of(tables: Tables, names: Sequence[Hashable]) -> dict[str, Any]:
    roles = tables.edges.roles
    options = {"major": tables.major, "order": tables.order, "schema": tables.schema}
    same_names = all(name in names for name in role_columns(roles))
    columns = {role: roles.get(role) for role in EDGE_ROLES} if same_names else None
    return {
        **options,
        "hops": tables.edges.hops,
        "columns": columns,
        "disjoint": roles.get("disjoint"),
    }


def _map_roles(names: Sequence[Hashable], edges: Roles) -> Roles:
    key = edges.get("batch_id")
    in_parts = isinstance(key, BatchKey) and all(name in names for name in key)
    roles = match_roles(
        names, _MAP_ROLES, {"batch_id": key} if in_parts else {}, "Drop one from the map."
    )
    if "vertex" not in roles:
        raise RenumberError(f"The map needs a vertex column, but has {list(names)}.")
    return roles


def _seeds_of(tables: Tables) -> Seeds:
    seeds, vertex_map = tables.seeds, tables.map
    index, sizes = to_host(seeds.index), np.diff(vertex_map.offsets)[seeds.owners(vertex_map.types)]
    if (outside := (index < 0) | (index >= sizes)).any():
        batch = tables.batch_ids.item(seeds.batches()[first_true(outside)])
        raise RenumberError(f"Batch {batch!r}: a seed's local ID is outside the map.")
    return Seeds(
        read_host(vertex_map.decode(vertex_map.vertices[tables.seed_places()]), "seeds"),
        read_host(tables.batch_ids, "The batch IDs"),
        np.diff(seeds.offsets),
        seeds.vertex_type,
        "given" if seeds.links else None,
        label=seeds.label,
    )


class _Check:
    """Each step may rely on the steps before it."""

    def __init__(self, given: Comparison, ties: bool) -> None:
        self.given, self.options, self.ties, self.xp = given, given.options, ties, given.xp
        self.rule, self.types = Rule(given), given.types.num_vertex_types

    def refuse(self, wrong: Array, batch: Array, fault: Callable[[int], str]) -> None:
        """Raise for the first wrong entry of the first batch that has one, if any does."""
        if len(wrong) and wrong.any():
            first = int(batch[wrong].min())
            at = first_true(wrong & (batch == first))
            raise RenumberError(f"Batch {self.given.batch_ids.spell(first)}: {fault(at)}.")

    def vertex(self, number: int) -> str:
        return self.given.vertex_name(self.rule.vertices, number)

    def batches(self, seeds: Seeds, has_column: bool) -> None:
        given, xp = self.given, self.xp
        if given.listed_batches is None:
            return
        every = xp.arange(len(given.batch_ids), dtype=np.int64)
        listed, wanted = (xp.zeros(len(every), dtype=bool) for _ in range(2))
        listed[given.listed_batches] = True
        wanted[given.sample.src.batch] = wanted[given.named_batches] = True
        if seeds.batch is None and not len(given.sample.hop):
            wanted[:1] = len(seeds.vertex) > 0 or not has_column
        self.refuse(wanted & ~listed, every, lambda _: "it is missing from the result")
        self.refuse(listed & ~wanted, every, lambda _: "it has neither rows nor seeds")
        ranks = given.listed_batches
        self.refuse(ranks[1:] <= ranks[:-1], ranks[1:], lambda _: "batch_ids does not ascend here")

    def map(self) -> None:
        """Check that the map has each vertex once, under local IDs 0..n-1, with the right hop."""
        given, rule, xp = self.given, self.rule, self.xp
        owner, local = given.map.batch * self.types + given.map.kind, given.map_local
        order = in_order_of(owner) if local is None else in_order_of(owner, local)
        self.entries, self.owner = rule.of_map[order], owner[order]
        self.local = xp.arange(len(order), dtype=np.int64) - xp.searchsorted(self.owner, self.owner)
        batch = self.owner // self.types
        if local is not None:
            self.refuse(
                local[order] != self.local,
                batch,
                lambda i: (
                    f"the map has local ID {int(local[order[i]])} where {int(self.local[i])}"
                    " is due; local IDs must run 0..n-1"
                ),
            )
        uses = count_values(self.entries, rule.count)
        for wrong, fault in (
            (uses > 1, "is in the map more than once"),
            (rule.exists & (uses == 0), "is missing from the map"),
            (~rule.exists, "is in the map, but in no row and not among the seeds"),
        ):
            self.refuse(wrong, rule.vertices.batch, lambda v, f=fault: f"{self.vertex(v)} {f}")  # type: ignore[misc]
        if given.map_hop is not None:
            claimed, due = given.map_hop[order], rule.hop[self.entries]
            self.refuse(
                claimed != due,
                batch,
                lambda i: (
                    f"{self.vertex(int(self.entries[i]))} has hop {int(claimed[i])} in the "
                    f"map, but its least hop is {int(due[i])}"
                ),
            )

    def seeds_ascend(self) -> bool:
        seeds = self.entries[self.rule.is_seed[self.entries]]
        return bool((seeds[1:] > seeds[:-1]).all())

    def order(self, seeds_ascend: bool) -> None:
        name, entries = self.options.order, self.entries
        tier, tie = (key[entries] for key in self.rule.keys(name, seeds_ascend))
        together, batch = self.owner[1:] == self.owner[:-1], self.owner[1:] // self.types

        def fault(i: int, why: str) -> str:
            earlier, later = self.vertex(int(entries[i])), self.vertex(int(entries[i + 1]))
            return f"{earlier} has local ID {int(self.local[i])}, before {later}, but {why}"

        why = f"order={name!r} goes {_TIERS[name]}"
        self.refuse(together & (tier[1:] < tier[:-1]), batch, lambda i: fault(i, why))
        if self.ties:
            wrong = together & (tier[1:] == tier[:-1]) & (tie[1:] < tie[:-1])
            why = f"order={name!r} breaks their tie the other way; ties=False allows that"
            self.refuse(wrong, batch, lambda i: fault(i, why))

    def edges(self) -> None:
        """Check that the map turns the result's rows back into the sample's."""
        sample, claimed, rule = self.given.sample, self.given.claimed, self.rule
        self._same_sizes(sample.src.batch, claimed.src.batch)
        with_ids = sample.edge_id is not None and claimed.edge_id is not None
        ours = self._rows(sample, rule.of_src, rule.of_dst, with_ids)
        theirs = self._rows(claimed, self._decode("src"), self._decode("dst"), with_ids)
        row = self.xp.arange(len(sample.hop), dtype=np.int64)
        order, other = (row, row) if self.ties else (in_order_of(*ours), in_order_of(*theirs))
        wrong = self.xp.zeros(len(row), dtype=bool)
        for left, right in zip(ours, theirs, strict=True):
            wrong |= left[order] != right[other]

        def spell(keys: list[Array], at: int) -> str:
            batch, hop, kind, src, dst, *edge_id = (int(key[at]) for key in keys)
            text = f"{self.vertex(src)} to {self.vertex(dst)} at hop {hop}"
            text += f", edge type {kind}" if self.options.schema else ""
            text += f", edge ID {edge_id[0]}" if edge_id else ""
            return f"{text}, batch {self.given.batch_ids.spell(batch)}"

        self.refuse(
            wrong,
            sample.src.batch[order],
            lambda i: (
                f"row {int(order[i])} of the sample goes from {spell(ours, int(order[i]))}, "
                f"but the result has {spell(theirs, int(other[i]))} in its place"
            ),
        )

    def views(self, tables: Tables, has_seeds: bool) -> None:
        """Check the arrays that batches, blocks and exports read, against the frames."""
        given, xp = self.given, self.xp
        claimed, hops = given.claimed, tables.num_hops
        batch = claimed.src.batch
        self.refuse(claimed.hop >= hops, batch, lambda _: f"its rows exceed num_hops={hops}")
        order = in_order_of(batch, claimed.hop)
        for name, end in (("src", claimed.src), ("dst", claimed.dst)):
            fault = f"batch.{name} differs from the rows of result.edges"
            wrong = move(getattr(tables.rows, f"grouped_{name}"), xp) != end.id[order]
            self.refuse(wrong, batch[order], lambda _, f=fault: f)  # type: ignore[misc]
        cells = xp.arange(len(tables.batch_ids) * hops + 1, dtype=np.int64)
        offsets = xp.searchsorted((batch * hops + claimed.hop)[order], cells)
        wrong = offsets[1:] != xp.asarray(tables.rows.offsets[1:])
        self.refuse(wrong, cells[:-1] // hops, lambda _: "edges_per_hop differs from its rows")
        if has_seeds:
            self._seed_index(tables)

    def _seed_index(self, tables: Tables) -> None:
        xp, seeds = self.xp, self.given.seeds
        cells = xp.arange(len(tables.batch_ids) + 1, dtype=np.int64)
        wrong = xp.searchsorted(seeds.batch, cells)[1:] != xp.asarray(tables.seeds.offsets[1:])
        self.refuse(wrong, cells[:-1], lambda _: "seed_index is not as long as its seeds")
        local = xp.empty(self.rule.count, dtype=np.int64)
        local[self.entries] = self.local
        self.refuse(
            move(tables.seeds.index, xp) != local[self.rule.of_seeds],
            seeds.batch,
            lambda i: f"seed_index is wrong for {self.vertex(int(self.rule.of_seeds[i]))}",
        )

    def _same_sizes(self, ours: Array, theirs: Array) -> None:
        xp = self.xp
        cuts = xp.arange(len(self.given.batch_ids) + 1, dtype=np.int64)
        due, has = (xp.diff(xp.searchsorted(xp.sort(batch), cuts)) for batch in (ours, theirs))
        self.refuse(
            due != has,
            cuts[:-1],
            lambda b: f"the sample has {int(due[b])} rows, but the result has {int(has[b])}",
        )

    def _decode(self, role: str) -> Array:
        """Return the vertex that each row's local ID stands for."""
        end, xp = getattr(self.given.claimed, role), self.xp
        owner = end.batch * self.types + end.kind
        start = xp.searchsorted(self.owner, owner)
        size = xp.searchsorted(self.owner, owner, side="right") - start
        self.refuse(
            (end.id < 0) | (end.id >= size),
            end.batch,
            lambda i: (
                f"{role} has local ID {int(end.id[i])} at row {i}, but its map has "
                f"{int(size[i])} vertices"
            ),
        )
        return self.entries[start + end.id]

    @staticmethod
    def _rows(edges: Edges, src: Array, dst: Array, with_ids: bool) -> list[Array]:
        keys = [edges.src.batch, edges.hop, edges.edge_type, src, dst]
        return [*keys, edges.edge_id] if with_ids else keys
