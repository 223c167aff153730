"""`validate`: any renumbering, held against the rule."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from cugraph_renumber.core.arrays import Array, count_values, first_true, move, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import Options
from cugraph_renumber.frames import Coded, is_dask, open_frame, read_host
from cugraph_renumber.inputs.columns import EDGE_ROLES
from cugraph_renumber.inputs.sample import find_roles
from cugraph_renumber.inputs.seeds import Seeds, read_seeds
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.results.tables import Tables
from cugraph_renumber.tools.evidence import Edges, Evidence, Source, map_roles
from cugraph_renumber.tools.rule import Rule, in_order_of

_TIERS = {
    "stable": "seeds first, then by hop",
    "sorted": "by hop, with majors before minors",
    "sources_first": "seeds, then majors by hop, then the rest",
}


def validate(df: Any, result: Any, *, seeds: Any = None, ties: bool = True, **options: Any) -> None:
    """Check that `result` is the renumbering of `df`, with code that no engine shares.

    Args:
        df: The sample with its original IDs, in memory.
        result: A result, in memory or stored; or any numbering as `(edges, renumber_map)`.
        ties: False accepts any order among tied vertices and among rows, as cuGraph's has.
        **options: Those of `renumber`. A result supplies those that are left out, even its seeds,
            which are then taken on trust.

    Raises:
        RenumberError: Naming the batch and the first fault.

    >>> import pandas as pd
    >>> df = pd.DataFrame({"src": [9, 4], "dst": [4, 1], "hop": [0, 1]})
    >>> validate(df, df.renumber())
    """
    if not isinstance(ties, bool):
        raise RenumberError(f"ties={ties!r} is not valid; use True or False.")
    if is_dask(df) or hasattr(result, "compute"):
        raise RenumberError("validate works in memory. Call compute() on the frame and the result.")
    tables = result._tables if isinstance(result, RenumberResult) else None
    if tables is None and not (isinstance(result, tuple | list) and len(result) == 2):
        raise RenumberError(
            f"Expected a result or (edges, renumber_map), not {type(result).__name__}. Read "
            "cuGraph's output with cr.from_cugraph."
        )
    library, frame = open_frame(df)
    if tables is not None:
        options = {**_options_of(tables, library.names(frame)), **options}
    chosen = Options.parse(**options)
    sample = Source(library, frame, find_roles(library, frame, chosen))
    edges, mapping = result if tables is None else (result.edges, result.renumber_map)
    edges, mapping = open_frame(edges), open_frame(mapping)
    claimed = Source(*edges, find_roles(*edges, chosen) if tables is None else tables.edges.roles)
    trusted = tables is not None and seeds is None
    seeds = read_seeds(seeds, chosen.schema, sample.roles)
    if tables is not None and trusted:
        seeds = _seeds_of(tables)
    evidence = Evidence(
        sample,
        claimed,
        Source(*mapping, map_roles(mapping[0].names(mapping[1]))),
        seeds,
        None if tables is None else tables.batch_ids,
        chosen,
    )
    check = _Check(evidence, chosen, ties)
    check.batches(seeds, "batch_id" in sample.roles)
    check.map()
    # A result does not record whether the ends of its seed pairs were given or sorted.
    either = trusted and seeds.link_order is not None
    ascend = seeds.link_order == "sorted" or (either and check.seeds_ascend())
    check.order(ascend and chosen.disjoint is None)
    check.edges()
    if tables is not None:
        check.views(tables, has_seeds=not trusted and len(tables.seeds.index) > 0)


def _options_of(tables: Tables, names: Any) -> dict[str, Any]:
    options: dict[str, Any] = {"major": tables.major, "order": tables.order}
    options.update(schema=tables.schema, disjoint=tables.edges.roles.get("disjoint"))
    if all(name in list(names) for name in tables.edges.roles.values()):
        options["columns"] = {role: tables.edges.roles.get(role) for role in EDGE_ROLES}
    return options


def _seeds_of(tables: Tables) -> Seeds:
    table, sizes = tables.seeds, np.diff(tables.seeds.offsets)
    owner = table.owners(tables.map.types)
    index, offsets = to_host(table.index), tables.map.offsets
    if (outside := (index < 0) | (index >= np.diff(offsets)[owner])).any():
        batch = tables.batch_ids.item(owner[first_true(outside)] // tables.map.types)
        raise RenumberError(f"Batch {batch!r}: a seed's local ID is outside the map.")
    ids = tables.map.decode(tables.map.vertices[tables.seed_places()])
    batch = read_host(tables.batch_ids, "The batch IDs")
    if not len(tables.batch_ids):  # so that it does not count as a column of integers
        batch = Coded(np.empty(0, np.int32), pa.array([], pa.large_string()))
    links = "given" if table.links else None
    return Seeds(read_host(ids, "seeds"), batch, sizes, table.vertex_type, links)


class _Check:
    """Each step may rely on the steps before it."""

    def __init__(self, evidence: Evidence, options: Options, ties: bool) -> None:
        self.evidence, self.options, self.ties, self.xp = evidence, options, ties, evidence.xp
        self.rule = Rule(evidence, options.major)
        self.types = len(options.schema.node_types) if options.schema else 1

    def refuse(self, wrong: Array, batch: Array, fault: Callable[[int], str]) -> None:
        """Raise for the first wrong entry of the first batch that has one, if any does."""
        if len(wrong) and wrong.any():
            first = int(batch[wrong].min())
            at = first_true(wrong & (batch == first))
            raise RenumberError(f"{self.evidence.batch_name(first)}: {fault(at)}.")

    def vertex(self, number: int) -> str:
        return self.evidence.vertex_name(self.rule.vertices, number)

    def batches(self, seeds: Seeds, has_column: bool) -> None:
        evidence, xp = self.evidence, self.xp
        if evidence.listed_batches is None:
            return
        every = xp.arange(len(evidence.batch_ids), dtype=np.int64)
        listed, wanted = (xp.zeros(len(every), dtype=bool) for _ in range(2))
        listed[evidence.listed_batches] = True
        wanted[evidence.sample.src.batch] = wanted[evidence.named_batches] = True
        if seeds.batch is None and not len(evidence.sample.hop):
            wanted[:1] = len(seeds.vertex) > 0 or not has_column
        self.refuse(wanted & ~listed, every, lambda _: "it is missing from the result")
        self.refuse(listed & ~wanted, every, lambda _: "it has neither rows nor seeds")
        ranks = evidence.listed_batches
        self.refuse(ranks[1:] <= ranks[:-1], ranks[1:], lambda _: "batch_ids does not ascend here")

    def map(self) -> None:
        """Check that the map has each vertex once, under local IDs 0..n-1, with the right hop."""
        evidence, rule, xp = self.evidence, self.rule, self.xp
        owner, local = evidence.map.batch * self.types + evidence.map.kind, evidence.map_local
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
        uses = xp.zeros(rule.count, dtype=np.int64)
        if len(order):
            uses = count_values(self.entries, rule.count)
        for wrong, fault in (
            (uses > 1, "is in the map more than once"),
            (rule.exists & (uses == 0), "is missing from the map"),
            (~rule.exists, "is in the map, but in no row and not among the seeds"),
        ):
            self.refuse(wrong, rule.vertices.batch, lambda v, f=fault: f"{self.vertex(v)} {f}")  # type: ignore[misc]
        if evidence.map_hop is not None:
            claimed, due = evidence.map_hop[order], rule.hop[self.entries]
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
        sample, claimed, rule = self.evidence.sample, self.evidence.claimed, self.rule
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
            return f"{text}, {self.evidence.batch_name(batch).replace('B', 'b', 1)}"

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
        evidence, xp = self.evidence, self.xp
        claimed, hops = evidence.claimed, tables.num_hops
        if self.options.num_hops not in (None, hops):
            raise RenumberError(f"The result has {hops} hops, not {self.options.num_hops}.")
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
        xp, seeds = self.xp, self.evidence.seeds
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
        cuts = xp.arange(len(self.evidence.batch_ids) + 1, dtype=np.int64)
        due, has = (xp.diff(xp.searchsorted(xp.sort(batch), cuts)) for batch in (ours, theirs))
        self.refuse(
            due != has,
            cuts[:-1],
            lambda b: f"the sample has {int(due[b])} rows, but the result has {int(has[b])}",
        )

    def _decode(self, role: str) -> Array:
        """Return the vertex that each row's local ID stands for."""
        end, xp = getattr(self.evidence.claimed, role), self.xp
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
