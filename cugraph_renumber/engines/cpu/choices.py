"""Which places of its list each major takes, on the CPU.

Each `choose_*` takes a `Rule` and `Draws`, writes the majors' rows from `row` on, and returns the
next row.
"""

from __future__ import annotations

from numba import int64 as i64
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines import draws, weights
from cugraph_renumber.engines.cpu.compiling import helper
from cugraph_renumber.engines.cpu.intrinsics import prefetch_far, select
from cugraph_renumber.engines.weights import WeightedList

Rule = tuple[int, int, bool, int]  # the stream, fan-out, `replace` and first major's local ID
Draws = tuple[ndarray, ...]  # the lists' starts and degrees, scratch, the rows' majors and places
ZERO: int = u64(0)
ONE: int = u64(1)
WORD: int = u64(64)
draw, draw_one, draw_several, take_positive = (
    draws.compiled(function, helper)
    for function in (
        draws.draw,
        weights.draw_one,
        weights.draw_several,
        weights.take_positive,
    )
)


@helper
def choose_uniformly(rule: Rule, arrays: Draws, first_row: int) -> int:
    """All integers here are uint64, which spares Numba's check for negative indices."""
    stream, fanout, replace, first = rule
    starts, degrees, marks, majors, places = arrays
    row, most = u64(first_row), u64(fanout)  # -1 becomes huge
    for i in range(u64(len(degrees))):
        major, start, degree = u64(first) + i, u64(starts[i]), u64(degrees[i])
        taken = most if degree > most or (replace and degree != ZERO) else degree
        if replace:
            for step in range(taken):
                places[row + step] = draw(stream, major, step, degree)
        elif taken == degree:
            for step in range(taken):
                places[row + step] = step
        elif degree <= WORD:  # Floyd's algorithm, with a bit for each place in one word
            seen = ZERO
            for step in range(taken):
                last = degree - taken + step
                pick = draw(stream, major, step, last + ONE)
                pick = select(seen >> pick & ONE != ZERO, last, pick)
                seen |= ONE << pick
                places[row + step] = pick
        else:  # or in `marks`, which is left clear
            for step in range(taken):
                last = degree - taken + step
                pick = draw(stream, major, step, last + ONE)
                pick = select(u64(marks[pick // WORD]) >> pick % WORD & ONE != ZERO, last, pick)
                marks[pick // WORD] |= i64(ONE << pick % WORD)
                places[row + step] = pick
            for step in range(taken):
                marks[u64(places[row + step]) // WORD] = 0
        for step in range(taken):
            places[row + step] += i64(start)
            majors[row + step] = major
        row += taken
    return i64(row)


@helper
def choose_by_weight(rule: Rule, weighing: tuple[ndarray, ndarray], arrays: Draws, row: int) -> int:
    stream, fanout, replace, first = rule
    starts, degrees, spare, majors, places = arrays
    own_weights, sums = weighing
    for i in range(len(degrees)):
        later = min(i + 8, len(degrees) - 1)
        if replace or degrees[later] > fanout:
            for eighth in range(9):  # the first steps of every bisection
                prefetch_far(sums, u64(starts[later] + (eighth * (degrees[later] - 1) >> 3)))
        else:
            prefetch_far(own_weights, u64(starts[later]))
            prefetch_far(own_weights, u64(starts[later] + degrees[later] - 1))
        start, degree = starts[i], degrees[i]
        edges = WeightedList(own_weights, sums, start, degree, stream, first + i)
        if replace:
            taken = fanout if degree and sums[start + degree - 1] else 0
            for step in range(taken):
                places[u64(row + step)] = draw_one(edges, step)
        elif degree <= fanout:
            taken = take_positive(edges, places, row)
        else:
            taken = draw_several(edges, fanout, places, row, spare, 0)
        for at in range(u64(row), u64(row + taken)):
            places[at] += start
            majors[at] = first + i
        row += taken
    return row
