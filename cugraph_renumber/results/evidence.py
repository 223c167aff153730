"""What a sample's rows show of the sampler that drew them.

A sampler expands only vertices that it knows: the seeds at its first hop, and then the ends of the
rows before. So the rows show which end it expanded, which way its hops count, and whether it
expanded earlier vertices again. A self loop fits every reading, and so shows nothing.

A small batch shows little, so neighbouring batches are examined together, as a run. Only their
first hops are read, on the host, and only when a question needs them.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from cugraph_renumber.core.arrays import HostArray, expand, offsets_of, to_host
from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.options import Major
from cugraph_renumber.results.tables import Tables

OTHER_END: dict[Major, Major] = {"src": "dst", "dst": "src"}
EXAMINED_ROWS = 2**16  # whole batches are examined until they have so many rows
EXAMINED_STRAYS = 8  # so many batches that are unlike the rest of their run are examined alone
EXAMINED_HOPS = 3  # a bipartite sample comes back to its first edge type at the third hop

# Which vertices a hop expands: those that the hop before found for the first time (PyG), all that
# are known (DGL), or all that the hop before found, for the first time or not (cuGraph's default).
Frontier: TypeAlias = Literal["new", "known", "found"]


class Reading(NamedTuple):
    """One way to read a sample."""

    major: Major
    backwards: bool = False  # whether the largest hop is the seeds'

    @property
    def minor(self) -> Major:
        return OTHER_END[self.major]


class HopRows:
    """One hop's rows in a run of batches. A vertex is its place in the run's part of the map."""

    def __init__(self, tables: Tables, batches: range, hop: int) -> None:
        xp, rows, types = tables.xp, tables.rows, tables.map.types
        self._types, self._sizes = tables.types, rows.per_hop[batches.start : batches.stop, hop]
        starts = tables.map.offsets[batches.start * types : batches.stop * types + 1]
        self._starts = starts - starts[0]
        firsts = rows.offsets[batches.start * rows.num_hops + hop :: rows.num_hops][: len(batches)]
        if len(batches) == 1:
            picks = rows.input_rows(slice(int(firsts[0]), int(firsts[0] + self._sizes[0])))
        else:
            offsets = offsets_of(self._sizes)
            shifts = expand(firsts - offsets[:-1], offsets, xp)
            picks = rows.input_rows(xp.arange(len(shifts)) + shifts)
        columns = [own[picks] for own in (rows.src, rows.dst, rows.edge_type) if own is not None]
        if xp is not np:  # one transfer, and so one wait
            columns = list(to_host(xp.stack([own.astype(np.int32) for own in columns])))
        self._local = {"src": columns[0], "dst": columns[1]}
        self._edge_type = columns[2] if len(columns) > 2 else 0
        self._places: dict[Major, HostArray] = {}
        self._marks: dict[Major, HostArray] = {}

    def __len__(self) -> int:
        return len(self._local["src"])

    @cached_property
    def batch(self) -> HostArray:
        """The position of each row's batch in the run."""
        return np.arange(len(self._sizes)).repeat(self._sizes)

    @cached_property
    def telling(self) -> HostArray:
        """Whether each row is evidence, which a self loop is not."""
        if self._types.num_vertex_types == 1:
            return self._local["src"] != self._local["dst"]
        return self.places("src") != self.places("dst")

    def places(self, end: Major) -> HostArray:
        """Return the vertex at one end of each row."""
        if end not in self._places:
            if (types := self._types.num_vertex_types) == 1:
                starts = self._starts[:-1].repeat(self._sizes)
            else:
                kinds = self._types.ends(end)[0][self._edge_type]
                starts = self._starts[self.batch * types + kinds]
            self._places[end] = starts + self._local[end]
        return self._places[end]

    def marks(self, end: Major) -> HostArray:
        """Say of each vertex whether some row has it at that end."""
        if end not in self._marks:
            marks = np.zeros(self._starts[-1], bool)
            marks[self.places(end)] = True
            self._marks[end] = marks
        return self._marks[end]

    def has(self, end: Major, vertices: HostArray) -> bool:
        """Say whether a row that is evidence has any of the marked vertices at that end."""
        return bool((self.marks(end) & vertices).any() and self.rows_with(end, vertices).any())

    def rows_with(self, end: Major, vertices: HostArray) -> HostArray:
        return vertices[self.places(end)] & self.telling

    def drops(self, major: Major, earlier: HopRows) -> bool:
        """Say whether a major of an earlier hop is not expanded at this one.

        An edge type without rows here may have had a fan-out of 0, so it shows nothing.
        """
        return self.has_types_of(earlier, earlier.rows_with(major, ~self.marks(major)))

    def batches_without(self, end: Major, vertices: HostArray) -> HostArray:
        """Say of each batch whether no row has any of the marked vertices at that end."""
        return ~np.isin(np.arange(len(self._sizes)), self._batches_of(self.marks(end) & vertices))

    def _batches_of(self, vertices: HostArray) -> HostArray:
        owners = self._starts.searchsorted(np.flatnonzero(vertices), "right") - 1
        return owners // self._types.num_vertex_types

    def has_types_of(self, other: HopRows, marked: HostArray) -> bool:
        """Say whether any marked row of another hop has a batch and edge type with rows here."""
        if (kinds := self._types.num_edge_types) == 1:
            return bool(self._sizes[other.batch[marked]].any())
        cells = (other.batch * kinds + other._edge_type)[marked]
        return len(cells) > 0 and bool(np.isin(cells, self.batch * kinds + self._edge_type).any())


def run_around(tables: Tables, batch: int) -> tuple[int, int]:
    """Return the first and last position of the run that a batch is examined in.

    It has the batches that start in the same stretch of rows, and earlier ones if those are few.
    """
    bounds, count = tables.rows.bounds, len(tables.batch_ids)
    start = bounds[batch] - bounds[batch] % EXAMINED_ROWS
    first, last = (bisect_left(bounds, row, hi=count) for row in (start, start + EXAMINED_ROWS))
    return max(0, min(first, bisect_right(bounds, bounds[last] - EXAMINED_ROWS // 2) - 1)), last


class Evidence:
    """What a run of batches shows, from position `first` on."""

    def __init__(self, tables: Tables, first: int = 0, last: int | None = None) -> None:
        if last is None:
            bounds = tables.rows.batch_rows
            last = int(bounds[:-1].searchsorted(bounds[first] + EXAMINED_ROWS))
        self.tables, self.batches = tables, range(first, last)
        self.hops: list[int] = np.flatnonzero(tables.rows.per_hop.any(axis=0)).tolist()  # with rows
        self._rows: dict[int, HopRows] = {}

    def rows(self, hop: int) -> HopRows:
        if hop not in self._rows:
            self._rows[hop] = HopRows(self.tables, self.batches, hop)
        return self._rows[hop]

    def first_rows(self, reading: Reading) -> HopRows:
        return self.rows(self._outwards(reading)[0])

    @cached_property
    def seeds(self) -> HostArray:
        """Whether each vertex is a seed."""
        seeds, types, batches = self.tables.seeds, self.tables.map.types, self.batches
        starts = self.tables.map.offsets[batches.start * types : batches.stop * types + 1]
        offsets = seeds.offsets[batches.start : batches.stop + 1]
        own, marks = slice(offsets[0], offsets[-1]), np.zeros(starts[-1] - starts[0], bool)
        if own.stop > own.start:
            owner = np.arange(len(batches)).repeat(np.diff(offsets)) * types
            owner += 0 if seeds.vertex_type is None else seeds.vertex_type[own]
            marks[starts[owner] - starts[0] + seeds.host_index[own]] = True
        return marks

    def fits(self, reading: Reading) -> bool:
        """Say whether the first hop that can tell expands only vertices that are known.

        With seeds that is the first hop, and otherwise the second. Later hops are not asked, as
        they have majors from nowhere once a user has dropped some rows.
        """
        hops, major = self._outwards(reading), reading.major
        if self.tables.seeds.given:
            return not hops or not self.rows(hops[0]).has(major, ~self.seeds)
        if len(hops) < 2:
            return True
        first, second = map(self.rows, hops[:2])
        expanded, found = first.marks(major), first.marks(reading.minor)
        if second.has(major, unknown := ~(expanded | found)):
            # In DGL's style, a seed first shows here if its edge types had a fan-out of 0 before.
            late_types = not first.has_types_of(second, second.rows_with(major, unknown))
            return late_types and second.has(major, expanded & ~found)
        # Read backwards, each hop of DGL's expands some of the last one's majors, and no others.
        retreats = not second.has(major, ~expanded) and second.has(major, ~found)
        return not (retreats and second.drops(major, first))

    def readings(self) -> list[Reading]:
        """Return the readings that fit, those whose hops count outwards first."""
        major = self.tables.major
        ways = (False, True) if len(self.hops) > 1 else (False,)
        every = (Reading(end, way) for way in ways for end in (major, OTHER_END[major]))
        return [reading for reading in every if self.fits(reading)]

    def strays(self, reading: Reading) -> list[Evidence]:
        """Return, each alone, the first few batches whose second hop starts from nowhere."""
        first, second = map(self.rows, self._outwards(reading)[:2])
        unknown = ~(first.marks("src") | first.marks("dst"))
        found = np.unique(second.batch[second.rows_with(reading.major, unknown)])
        places = (found[:EXAMINED_STRAYS] + self.batches.start).tolist()
        return [Evidence(self.tables, place, place + 1) for place in places]

    def some_batch_moves_on(self, reading: Reading) -> bool:
        """Say whether a batch's second hop expands none of its first one's majors, as in PyG."""
        if len(self.hops) < 2 or len(self.batches) < 2:
            return False
        first, second = map(self.rows, self._outwards(reading)[:2])
        moved_on = second.batches_without(reading.major, first.marks(reading.major))
        return second.has_types_of(first, moved_on[first.batch] & first.telling)

    def frontier(self, reading: Reading, *, thorough: bool = False) -> Frontier | None:
        """Return which vertices the sampler expanded at each hop, if the rows show it.

        Unless `thorough`, the large later hops are not read only to tell "found" from "new".
        """
        hops, major = self._outwards(reading)[:EXAMINED_HOPS], reading.major
        if len(hops) < 2:
            return None
        known, expanded = self.seeds.copy(), np.zeros_like(self.seeds)
        repeats = drops = False
        for step, (last, rows) in enumerate(pairwise(map(self.rows, hops)), 1):
            expanded |= last.marks(major)
            known |= expanded
            found = last.marks(reading.minor)
            if rows.has(major, known & ~found):
                return "known"
            repeats = repeats or rows.has(major, expanded)
            drops = drops or any(rows.drops(major, self.rows(hop)) for hop in hops[:step])
            if drops and not repeats and not thorough:
                return "new"
            known |= found
        if repeats:
            return "found" if drops else "known"
        return "new" if drops else None

    def resumes(self, hop: int) -> bool:
        """Say whether the sampler may have gone on at this hop, after one with a fan-out of 0.

        Only a sampler that expands every known vertex again has anything left to expand then.
        """
        earlier = [before for before in self.hops if before < hop][-EXAMINED_HOPS:]
        return not any(self.rows(hop).drops(self.tables.major, self.rows(h)) for h in earlier)

    def is_blank(self) -> bool:
        """Say whether all rows are self loops, as those are that dask makes up."""
        return not any(self.rows(hop).telling.any() for hop in self.hops)

    def _outwards(self, reading: Reading) -> list[int]:
        return self.hops[::-1] if reading.backwards else self.hops
