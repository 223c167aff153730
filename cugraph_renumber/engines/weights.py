"""Drawing by weight, in plain functions that both engines compile.

A weight or a sum is an int64 with the bits of a float64, whose sign bit is one more bit of
exponent, so that no sum overflows. All arithmetic is on integers, which every machine rounds alike.
A list's running sums each have their own exponent, so no later edge changes an earlier one's.

A draw bisects the running sums and steps over the places already taken. That is quickest for a
small fan-out, but it is quadratic, and the sums cannot tell the remaining weights apart once far
larger ones are taken. In both cases a tree of the remaining weights makes the draws instead.

The draws write places that count from the start of the list, from `out[row]` on.
"""

from __future__ import annotations

from typing import NamedTuple

from numpy import uint64 as u64

from cugraph_renumber.core.arrays import Array
from cugraph_renumber.engines.draws import draw, i64

FRACTION = 2**52 - 1
GUARD_BITS = 9  # a running sum is kept with so many more bits than are stored
CANCELLED_BITS = 20  # of the running sums' 53, at most so many may go to the weights taken
STEPS_PER_EDGE = 64  # stepping over taken places beats the tree until fan-out**2 is this * degree
LOW_26, LOW_32 = 2**26 - 1, 2**32 - 1


class WeightedList(NamedTuple):
    """One major's list, and what its draws depend on."""

    weights: Array
    sums: Array
    start: int
    degree: int
    stream: int
    major: int


def exponent_of(weight: int) -> int:
    return max(weight >> 52 & 4095, 1)


def units_of(weight: int, exponent: int) -> int:
    """Return a weight in units of the last bit at an exponent that is not below its own."""
    stored = weight >> 52 & 4095
    return (weight & FRACTION | min(stored, 1) << 52) >> min(exponent - max(stored, 1), 63)


def weight_of(units: int, exponent: int) -> int:
    """Undo `units_of`. The units have 53 bits, or fewer if the exponent is 1."""
    return (exponent * (units >> 52)) << 52 | units & FRACTION


def add(one: int, other: int) -> int:
    exponent = max(exponent_of(one), exponent_of(other))
    units = units_of(one, exponent) + units_of(other, exponent)
    return weight_of(units >> (units >> 53), exponent + (units >> 53))


def write_running_sums(weights: Array, start: int, stop: int, sums: Array) -> None:
    total, exponent = 0, 1
    for place in range(start, stop):
        own = exponent_of(weights[place])
        larger = max(own, exponent)
        total >>= min(larger - exponent, 63)
        total += units_of(weights[place], own) << GUARD_BITS >> min(larger - own, 63)
        carry = total >> (53 + GUARD_BITS)
        total, exponent = total >> carry, larger + carry
        sums[place] = weight_of(total >> GUARD_BITS, exponent)


def point_below(edges: WeightedList, step: int, length: int) -> int:
    """Return a step's 53 random bits, times a `length` of 53 bits at most, over 2**53."""
    bits = i64(draw(edges.stream, edges.major, 2 * step, 2**32)) << 21
    bits |= i64(draw(edges.stream, edges.major, 2 * step + 1, 2**21))
    middle = (bits >> 26) * (length & LOW_26) + (bits & LOW_26) * (length >> 26)
    middle += (bits & LOW_26) * (length & LOW_26) >> 26
    return (bits >> 26) * (length >> 26) + (middle >> 26) >> 1


def place_under(edges: WeightedList, point: int, exponent: int) -> int:
    """Return the first place whose running sum is over `point`."""
    place, length = edges.start, edges.degree - 1
    while length > 0:
        half = length >> 1
        place += (units_of(edges.sums[u64(place + half)], exponent) <= point) * (length - half)
        length = half
    return place - edges.start


def draw_one(edges: WeightedList, step: int) -> int:
    """Draw with replacement, from a list whose weights are not all 0."""
    total = edges.sums[u64(edges.start + edges.degree - 1)]
    exponent = exponent_of(total)
    return place_under(edges, point_below(edges, step, units_of(total, exponent)), exponent)


def take_positive(edges: WeightedList, out: Array, row: int) -> int:
    """Take every place whose weight is not 0, and return how many those are."""
    taken = 0
    for place in range(edges.degree):
        if edges.weights[u64(edges.start + place)] != 0:
            out[u64(row + taken)] = place
            taken += 1
    return taken


def draw_several(
    edges: WeightedList, fanout: int, out: Array, row: int, spare: Array, at: int
) -> int:
    """Draw fewer places than the list has, without replacement, and return how many."""
    few = fanout * fanout <= STEPS_PER_EDGE * edges.degree
    if few and _draw_from_sums(edges, fanout, out, row, spare, at):
        return fanout
    return _draw_from_tree(edges, fanout, out, row, spare, at)


def _draw_from_sums(
    edges: WeightedList, fanout: int, out: Array, row: int, spare: Array, at: int
) -> bool:
    """Say whether the running sums were fine enough for every step.

    From `at` on, `spare` holds three rows by step: the place taken, its weight, and the point of
    the remaining line at which that weight was cut out.
    """
    places, widths, cuts = u64(at), u64(at + fanout), u64(at + 2 * fanout)
    total = edges.sums[u64(edges.start + edges.degree - 1)]
    exponent = exponent_of(total)
    left = units_of(total, exponent)
    least = left >> CANCELLED_BITS
    for step in range(u64(fanout)):
        if left <= least:
            return False
        point, skipped = point_below(edges, i64(step), left), 0
        for earlier in range(step):
            skipped += spare[widths + earlier] * (spare[cuts + earlier] <= point)
        place = place_under(edges, point + skipped, exponent)
        low = units_of(edges.sums[u64(edges.start + place - 1)], exponent) if place else 0
        width = units_of(edges.sums[u64(edges.start + place)], exponent) - low
        for earlier in range(step):
            spare[cuts + earlier] -= width * (spare[cuts + earlier] > point)
        spare[places + step], spare[widths + step], spare[cuts + step] = place, width, low - skipped
        left -= width
    for step in range(u64(fanout)):
        place, rank = spare[places + step], 0
        for other in range(u64(fanout)):
            rank += spare[places + other] < place
        out[u64(row + rank)] = place
    return True


def _draw_from_tree(
    edges: WeightedList, fanout: int, out: Array, row: int, spare: Array, at: int
) -> int:
    """Take O(degree + fanout * log(fanout)) steps, and never subtract one weight from another.

    The list is cut into chunks, which are the leaves of a binary tree of remaining weights. From
    `at` on, `spare` holds the tree's nodes 1, 2, ..., a link for each chunk and one for each step.
    The links chain each chunk's taken places in ascending order. A link's low 32 bits say where the
    next one is, or are 0, and its high bits are the place that its step took.
    """
    levels = 0
    while 4 << levels <= fanout:
        levels += 1
    chunks, taken = 1 << levels, 0
    for chunk in range(chunks):
        spare[at + 2 * chunks + chunk] = 0
        spare[at + chunks + chunk] = _sum_chunk(edges, levels, chunk, spare, at)
    for back in range(1, chunks):
        node = chunks - back
        spare[at + node] = add(spare[at + 2 * node], spare[at + 2 * node + 1])
    while taken < fanout and spare[at + 1] != 0:
        exponent, node = exponent_of(spare[at + 1]), 1
        point = point_below(edges, taken, units_of(spare[at + 1], exponent))
        while node < chunks:
            node *= 2
            units = units_of(spare[at + node], exponent)
            if point >= units and spare[at + node + 1] != 0:
                point, node = point - units, node + 1
        place, link = _find_in_chunk(edges, levels, node - chunks, spare, at, point, exponent)
        spare[at + 3 * chunks + taken] = place << 32 | spare[at + link] & LOW_32
        spare[at + link] = spare[at + link] & ~LOW_32 | 3 * chunks + taken
        spare[at + node] = _sum_chunk(edges, levels, node - chunks, spare, at)
        while node > 1:
            node >>= 1
            spare[at + node] = add(spare[at + 2 * node], spare[at + 2 * node + 1])
        taken += 1
    for chunk in range(chunks):
        link = spare[at + 2 * chunks + chunk]
        while link:
            out[row] = spare[at + link] >> 32 & LOW_32
            row, link = row + 1, spare[at + link] & LOW_32
    return taken


def _sum_chunk(edges: WeightedList, levels: int, chunk: int, spare: Array, at: int) -> int:
    total, link = 0, spare[at + (2 << levels) + chunk]
    for place in range(chunk * edges.degree >> levels, (chunk + 1) * edges.degree >> levels):
        if link and spare[at + link] >> 32 & LOW_32 == place:
            link = spare[at + link] & LOW_32
        else:
            total = add(total, edges.weights[u64(edges.start + place)])
    return total


def _find_in_chunk(
    edges: WeightedList, levels: int, chunk: int, spare: Array, at: int, point: int, exponent: int
) -> tuple[int, int]:
    """Return the place under a point, and the link before it.

    If rounding has put the point past the chunk's end, its last remaining weight is taken.
    """
    link = (2 << levels) + chunk
    found = 0, link
    for place in range(chunk * edges.degree >> levels, (chunk + 1) * edges.degree >> levels):
        after, weight = spare[at + link] & LOW_32, edges.weights[u64(edges.start + place)]
        if after and spare[at + after] >> 32 & LOW_32 == place:
            link = after
        elif weight != 0:
            found, point = (place, link), point - units_of(weight, exponent)
            if point < 0:
                break
    return found
