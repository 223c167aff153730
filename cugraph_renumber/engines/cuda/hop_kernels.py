"""The kernels that sample one hop of all batches, with a thread for each major or for each row.

Times, weights and large fan-outs have kernels of their own, so that a call compiles and launches
only those that it needs. A key is `subgraph << bits | vertex`. A repeated seed must keep an ID of
its own, so seed i then has the key `~i`.
"""

from __future__ import annotations

from typing import NamedTuple

from cugraph_renumber.core.arrays import Array
from cugraph_renumber.engines import draws, lists, weights
from cugraph_renumber.engines.cuda.backend import cuda
from cugraph_renumber.engines.cuda.launching import Kernel
from cugraph_renumber.engines.cuda.primitives import device_function, segment_of
from cugraph_renumber.engines.draws import i64
from cugraph_renumber.engines.lists import SPARE_WORDS
from cugraph_renumber.engines.weights import WeightedList

SMALL_FANOUT = 32  # up to here, Floyd's algorithm looks through its earlier picks
stream_of, draw, end_of, draw_distinct, draw_one, draw_several, take_positive = (
    draws.compiled(function, device_function)
    for function in (
        draws.stream_of,
        draws.draw,
        lists.end_of,
        lists.draw_distinct,
        weights.draw_one,
        weights.draw_several,
        weights.take_positive,
    )
)


class Groups(NamedTuple):
    """A hop's majors are in a group for each batch and edge type. Each array is by group."""

    first_major: Array  # and then the number of majors
    key: Array  # its batch's, as an int64
    edge_type: Array
    fanout: Array
    first_list: Array
    sparse_lists: Array  # as in `Index`
    first_named: Array  # where a sparse edge type starts in `Index.majors`
    first_known: Array  # where its majors' type starts in `Frontier.known`
    first_id: Array  # the local ID of its first major
    first_time: Array  # where its batch starts in the seeds' times; -1 if its edges have no times


class Frontier(NamedTuple):
    """A hop's majors, and the part of its list that each draws from."""

    majors: int
    num_groups: int
    hop: int
    replace: int
    bits: int
    groups: Groups
    known: Array  # the keys so far, by batch and type
    starts: Array  # by major
    degrees: Array
    ends: Array  # 0 and then each major's rows; once summed, where its rows end


class HopRows(NamedTuple):
    """A hop's rows, by group."""

    majors: Array
    edges: Array  # first the places in the lists, and then the rows of the input
    keys: Array  # by batch and type: the known vertices, and then this hop's minors
    first_key: Array  # where each group's minors start in `keys`


@device_function
def locate(frontier: Frontier, major: int) -> tuple[int, int]:
    """Return a major's group and local ID."""
    group = segment_of(major, frontier.groups.first_major, 1, 0, frontier.num_groups)
    return group, frontier.groups.first_id[group] + major - frontier.groups.first_major[group]


@device_function
def key_of(frontier: Frontier, group: int, local: int) -> int:
    return i64(frontier.known[frontier.groups.first_known[group] + local])


@device_function
def takes_all(frontier: Frontier, fanout: int, degree: int) -> bool:
    return degree == 0 or fanout < 0 or (degree <= fanout and not frontier.replace)


@device_function
def set_list(frontier: Frontier, major: int, fanout: int, start: int, stop: int) -> None:
    frontier.starts[major], frontier.degrees[major] = start, stop - start
    frontier.ends[major + 1] = stop - start if takes_all(frontier, fanout, stop - start) else fanout


@device_function
def stream_for(frontier: Frontier, group: int) -> int:
    return stream_of(frontier.groups.key[group], frontier.hop, frontier.groups.edge_type[group])


@Kernel
def find_lists(frontier: Frontier, offsets: Array, named: Array, seeds: Array) -> None:
    """`named` is `Index.majors`."""
    major, groups = cuda.grid(1), frontier.groups
    if major == 0:
        frontier.ends[0] = 0
    if major >= frontier.majors:
        return
    group, local = locate(frontier, major)
    key = key_of(frontier, group, local)
    own, has_list = key & ~(-1 << frontier.bits) if key >= 0 else seeds[~key], True
    if groups.sparse_lists[group] >= 0:
        first = groups.first_named[group]
        at = end_of(named, first, groups.sparse_lists[group], own) - 1
        own, has_list = max(at - first, 0), at >= first and named[at] == own
    own += groups.first_list[group]
    set_list(frontier, major, groups.fanout[group], offsets[own], offsets[own + has_list])


@Kernel
def drop_future(frontier: Frontier, times: Array, seed_times: Array, latest: int) -> None:
    """Cut each list at its seed's time. With `latest`, keep only the last `fanout` edges of it."""
    major = cuda.grid(1)
    if major >= frontier.majors:
        return
    group, local = locate(frontier, major)
    first_time, fanout = frontier.groups.first_time[group], frontier.groups.fanout[group]
    if first_time >= 0:
        now = seed_times[first_time + (key_of(frontier, group, local) >> frontier.bits)]
        start = i64(frontier.starts[major])
        stop = end_of(times, start, i64(frontier.degrees[major]), now)
        if latest and fanout > 0:
            start = max(start, stop - fanout)
        set_list(frontier, major, fanout, start, stop)


@Kernel
def count_by_weight(frontier: Frontier, placed: Array, sums: Array) -> None:
    """Count each major's rows again, without the edges whose weight is 0."""
    major = cuda.grid(1)
    if major >= frontier.majors:
        return
    fanout, rows = frontier.groups.fanout[locate(frontier, major)[0]], 0
    place = i64(frontier.starts[major])
    stop = place + frontier.degrees[major]
    if fanout < 0 or place == stop:
        return
    if frontier.replace:
        rows = fanout if sums[stop - 1] != 0 else 0
    else:
        while place < stop and rows < fanout:
            rows, place = rows + (placed[place] != 0), place + 1
    frontier.ends[major + 1] = rows


@Kernel
def choose_few(frontier: Frontier, places: Array) -> None:
    """Floyd's algorithm, whose steps depend on each other, for fan-outs up to SMALL_FANOUT."""
    major = cuda.grid(1)
    if major >= frontier.majors:
        return
    group, local = locate(frontier, major)
    fanout, degree = frontier.groups.fanout[group], frontier.degrees[major]
    if takes_all(frontier, fanout, degree) or fanout > SMALL_FANOUT:
        return
    first, stream = frontier.ends[major], stream_for(frontier, group)
    for step in range(fanout):
        last = degree - fanout + step
        place = i64(draw(stream, local, step, last + 1))
        for earlier in range(first, first + step):
            if places[earlier] == place:
                place = last
                break
        places[first + step] = place


@Kernel
def choose_many(frontier: Frontier, places: Array, spare: Array) -> None:
    """Floyd's algorithm for the larger fan-outs. `spare` has two zeros for each row."""
    major = cuda.grid(1)
    if major >= frontier.majors:
        return
    group, local = locate(frontier, major)
    fanout, degree = frontier.groups.fanout[group], i64(frontier.degrees[major])
    if SMALL_FANOUT < fanout < degree:
        first, stream = frontier.ends[major], stream_for(frontier, group)
        draw_distinct(stream, local, degree, fanout, places, first, spare, 2 * first)


@device_function
def weighted_list(
    frontier: Frontier, major: int, placed: Array, sums: Array
) -> tuple[WeightedList, int]:
    """Return a major's list and its fan-out."""
    group, local = locate(frontier, major)
    start, degree = i64(frontier.starts[major]), i64(frontier.degrees[major])
    edges = WeightedList(placed, sums, start, degree, stream_for(frontier, group), local)
    return edges, frontier.groups.fanout[group]


@Kernel
def choose_by_weight(
    frontier: Frontier, placed: Array, sums: Array, places: Array, spare: Array
) -> None:
    """Draw without replacement. `spare` has SPARE_WORDS for each row."""
    major = cuda.grid(1)
    if major >= frontier.majors:
        return
    (edges, fanout), first = weighted_list(frontier, major, placed, sums), frontier.ends[major]
    if edges.degree <= fanout or frontier.ends[major + 1] - first < fanout:
        take_positive(edges, places, first)
    elif fanout > 0:
        draw_several(edges, fanout, places, first, spare, SPARE_WORDS * first)


@Kernel
def choose_each_by_weight(frontier: Frontier, placed: Array, sums: Array, places: Array) -> None:
    """Draw with replacement, with a thread for each row."""
    row = cuda.grid(1)
    if row >= frontier.ends[frontier.majors]:
        return
    major = segment_of(row, frontier.ends, 1, 0, frontier.majors)
    edges, fanout = weighted_list(frontier, major, placed, sums)
    if fanout > 0:
        places[row] = draw_one(edges, row - frontier.ends[major])


@Kernel
def gather_rows(
    frontier: Frontier, minors: Array, positions: Array, moved: int, weighted: int, out: HopRows
) -> None:
    """Write a row with each thread. `positions` is read only if the index `moved` the rows."""
    row, ends = cuda.grid(1), frontier.ends
    if row >= ends[frontier.majors]:
        return
    major = segment_of(row, ends, 1, 0, frontier.majors)
    group, local = locate(frontier, major)
    fanout, degree, place = (
        frontier.groups.fanout[group],
        frontier.degrees[major],
        row - ends[major],
    )
    if fanout > 0 and (weighted or (degree > fanout and not frontier.replace)):
        place = out.edges[row]
    elif fanout > 0 and frontier.replace:
        place = i64(draw(stream_for(frontier, group), local, place, degree))
    place += frontier.starts[major]
    subgraph = max(key_of(frontier, group, local), 0) & -1 << frontier.bits
    in_group = row - ends[frontier.groups.first_major[group]]
    out.keys[out.first_key[group] + in_group] = subgraph | minors[place]
    out.majors[row] = local
    out.edges[row] = positions[place] if moved else place


@Kernel
def copy_segments(count: int, plan: Array, source: Array, target: Array) -> None:
    """`plan` has three rows of `count + 1`: the segments' offsets, their sources and targets."""
    item = cuda.grid(1)
    if item < plan[count]:
        segment = segment_of(item, plan, 1, 0, count)
        within = item - plan[segment]
        from_, to = plan[count + 1 + segment], plan[2 * (count + 1) + segment]
        target[to + within] = source[from_ + within]
