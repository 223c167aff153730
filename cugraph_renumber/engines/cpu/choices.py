"""Which places of its list each major takes, on the CPU. All integers here are uint64."""

from __future__ import annotations

from typing import Any

from numba import int64 as i64
from numba import uint64 as u64
from numpy import ndarray

from cugraph_renumber.engines import draws
from cugraph_renumber.engines.cpu.compiling import helper
from cugraph_renumber.engines.cpu.intrinsics import prefetch_far, select

ZERO: int = u64(0)
ONE: int = u64(1)
WORD: int = u64(64)
draw = helper(draws.draw)


@helper
def choose(
    rule: Any, first: int, starts: ndarray, degrees: ndarray, out: Any, first_row: int
) -> int:
    """Write the rows' majors, from local ID `first` on, and their places. Return the next row."""
    stream, fanout, replace, weights, marks = rule
    places, row, most = out.edges, u64(first_row), u64(fanout)  # -1 becomes huge
    weighted, replace = len(weights) > 0 and fanout > 0, replace and fanout > 0
    for i in range(u64(len(degrees))):
        major, start, degree = u64(first) + i, u64(starts[i]), u64(degrees[i])
        taken = most if replace and degree else min(degree, most)
        own = places[row : row + taken]
        if weighted:
            later = min(i + u64(16), u64(len(degrees) - 1))
            prefetch_far(weights, u64(starts[later]))
            prefetch_far(weights, u64(starts[later] + degrees[later] - 1))
            taken = _by_weight(stream, major, weights[start : start + degree], replace, own)
        elif replace:
            for step in range(taken):
                own[step] = draw(stream, major, step, degree)
        elif taken == degree:
            for step in range(taken):
                own[step] = step
        elif degree <= WORD:
            _floyd_in_a_word(stream, major, degree, own)
        else:
            _floyd(stream, major, degree, marks, own)
        for step in range(taken):
            own[step] += i64(start)
            out.majors[row + step] = major
        row += taken
    return i64(row)


@helper
def _floyd_in_a_word(stream: int, major: int, degree: int, out: ndarray) -> None:
    seen, taken = ZERO, u64(len(out))
    for step in range(taken):
        last = degree - taken + step
        pick = draw(stream, major, step, last + ONE)
        pick = select(seen >> pick & ONE != ZERO, last, pick)
        seen |= ONE << pick
        out[step] = pick


@helper
def _floyd(stream: int, major: int, degree: int, marks: ndarray, out: ndarray) -> None:
    """`marks` has a bit for each place, and is left clear."""
    taken = u64(len(out))
    for step in range(taken):
        last = degree - taken + step
        pick = draw(stream, major, step, last + ONE)
        pick = select(marks[pick // WORD] >> pick % WORD & ONE != ZERO, last, pick)
        marks[pick // WORD] |= ONE << pick % WORD
        out[step] = pick
    for pick in out:
        marks[u64(pick) // WORD] = ZERO


@helper
def _by_weight(stream: int, major: int, sums: ndarray, replace: bool, out: ndarray) -> int:
    """Draw places one by one, in proportion to the weights that are left. Return how many.

    Without replacement `out` is kept ascending, so that a point on the line of the remaining
    weights can step over those of the places already taken.
    """
    if len(out) == len(sums) and not replace:
        return _all_with_weight(sums, out)
    left = sums[-1] if len(sums) else ZERO
    for step in range(u64(len(out))):
        if left == ZERO:
            return step
        high = draw(stream, major, step + step, u64(2**32))
        low = draw(stream, major, step + step + ONE, u64(2**21))
        point = min(u64((high << u64(21) | low) * 2.0**-53 * left), left - ONE)
        at = step if replace else ZERO
        while at < step and point >= _sum_before(sums, u64(out[at])):
            point += sums[out[at]] - _sum_before(sums, u64(out[at]))
            at += ONE
        pick, span = ZERO, u64(len(sums))
        while span:
            half = span >> ONE
            pick += select(sums[pick + half] <= point, span - half, ZERO)
            span = half
        for later in range(i64(step), i64(at), -1):
            out[later] = out[later - 1]
        out[at] = pick
        if not replace:
            left -= sums[pick] - _sum_before(sums, pick)
    return u64(len(out))


@helper
def _all_with_weight(sums: ndarray, out: ndarray) -> int:
    taken = ZERO
    for place in range(u64(len(sums))):
        out[taken] = place
        taken += u64(sums[place] > _sum_before(sums, place))
    return taken


@helper
def _sum_before(sums: ndarray, place: int) -> int:
    return sums[place - ONE] if place else ZERO
