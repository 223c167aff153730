"""Warnings for rows that no sampler drew from their seeds in the way that the options say.

A sampler expands only vertices that it knows, so no major of a real sample is new. The engine has
counted the new ones anyway. Rows are read again only if there are any, and only of one batch.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, first_true, module_of, move, to_host
from cugraph_renumber.core.errors import Option, warn
from cugraph_renumber.core.limits import SPARE_HOPS
from cugraph_renumber.core.options import Options
from cugraph_renumber.engines.pipeline import Outcome
from cugraph_renumber.engines.plan import Plan
from cugraph_renumber.frames import Frames
from cugraph_renumber.inputs.columns import Roles, normalize_name
from cugraph_renumber.inputs.sample import Sample
from cugraph_renumber.inputs.spare_columns import check_spare_columns

OTHER_END = {"src": "dst", "dst": "src"}
PROBES = 32  # how many of a hop's vertices are looked up, to tell one misfit from another
MISFIT = "The rows do not fit their seeds and options: "
GUESS = ". Without seeds, the other major and backward hops look alike, so pass the seeds too."


def check_fit(
    library: Frames, frame: Any, sample: Sample, outcome: Outcome, options: Options
) -> None:
    """Warn of each sign that the sample is not described as it is."""
    if not sample.rows.count:
        return
    strays = sample.rows.hop is None and len(sample.seed_ids) and outcome.counts[:, 1].any()
    check_spare_columns(library, frame, sample, options, starts_at_seeds=not strays)
    if options.num_hops is not None or not _has_stray_hop(sample, outcome.plan):
        _check_rows(sample, outcome.plan, outcome.counts, options)


def _has_stray_hop(sample: Sample, plan: Plan) -> bool:
    """Warn of a largest hop, such as an unsigned -1, that lies far beyond the others."""
    if (hops := plan.spans.num_hops) <= SPARE_HOPS:
        return False
    empty = int((~np.diff(plan.spans.row_offsets).reshape(-1, hops).any(axis=0)).sum())
    if empty > SPARE_HOPS:
        warn(
            f"{MISFIT}{sample.rows.roles['hop']!r} goes up to {hops - 1:,}, but {empty:,} of the "
            "hops below that have no rows. Check it for a stray value, or pass ",
            Option("num_hops", hops),
            " if it is right.",
        )
    return empty > SPARE_HOPS


def _check_rows(sample: Sample, plan: Plan, counts: HostArray, options: Options) -> None:
    """Warn if hops count from 1 or backwards, or `major` or the seeds are not the sampler's.

    `counts` are those of `Numbering`, with a row for each batch or for each batch and type.
    """
    seeded, hops = len(sample.seed_ids) > 0, plan.spans.num_hops
    new_majors = counts[:, 1 if seeded else 3 :: 2]
    bounds = plan.spans.row_offsets[: min(hops, 2) + 1].tolist()  # of the first batch's first hops
    # Read backwards, DGL's samples have no new majors, since each hop repeats those of the last.
    shrinks = not seeded and hops > 1 and bounds[2] < 2 * bounds[1]
    if bounds[1] and not shrinks and not np.count_nonzero(new_majors):
        return
    edges = np.diff(plan.spans.row_offsets).reshape(-1, hops)
    used = np.flatnonzero(edges.any(axis=0))
    low, high = int(used[0]), int(used[-1])
    new = counts.reshape(len(edges), -1, 2 * hops + 1).sum(axis=1)
    strangers = new[:, 1 if seeded else 2 * low + 3 :: 2].sum(axis=1)
    at = first_true(strangers > 0)
    batch = _Batch(sample, plan, at, options)
    major: str = options.major
    backwards = False
    if strangers[at] and seeded:
        major, backwards = _seeded_reading(batch, np.flatnonzero(edges[at]), options.major)
    elif low < high and not seeded and new[at, 2 * low + 2]:
        major, backwards = _unseeded_reading(batch, edges[at], low, bool(strangers[at]), major)

    causes, advice, roles = [], list[Option](), sample.rows.roles
    if major != options.major:
        causes.append(f"the sampler seems to have expanded {roles[major]!r}")
        advice += other_major(roles, options.major)
    if backwards or (low and options.hops is None):
        values = list((options.hops or range(hops))[low : high + 1])[:: -1 if backwards else 1]
        how = "backwards" if backwards else f"from {low}"
        causes.append(f"the hops in {roles['hop']!r} seem to count {how}")
        advice.append(Option("hops", values))
    if causes:
        listed = [part for option in advice for part in (" and ", option)][1:]
        guessed = not seeded and (backwards or major != options.major)
        warn(MISFIT, ", and ".join(causes), ". Pass ", *listed, GUESS if guessed else ".")
    elif seeded and "hop" in roles and (unseeded := new[:, 2 * low + 1]).any():
        at = first_true(unseeded > 0)
        warn(
            f"{MISFIT}batch {plan.batch_ids.item(at)!r} starts from vertices in "
            f"{roles[major]!r} that are not among its seeds, {unseeded[at]:,} in all. Check ",
            Option("seeds"),
            " and their batch IDs.",
        )
    elif seeded and strangers[at] and "hop" not in roles and not batch.has_seed_in(major):
        warn(
            f"{MISFIT}batch {plan.batch_ids.item(at)!r} has none of its seeds in {roles[major]!r}. "
            "Check ",
            Option("seeds"),
            " and their batch IDs.",
        )


def other_major(roles: Roles, major: str) -> list[Option]:
    """Return the options that make the other endpoint the major."""
    other = OTHER_END[major]
    advice = [Option("major", other)]
    if other == "dst" and normalize_name(roles["src"]) in ("major", "majors"):
        advice.append(Option("columns", {"src": roles["src"], "dst": roles["dst"]}))
    return advice


def _seeded_reading(batch: _Batch, hops: HostArray, major: str) -> tuple[str, bool]:
    """Return the major, and whether hops count backwards, with which the rows start at seeds."""
    seeds, xp = batch.seeds(), module_of(batch.sample.src)
    for backwards in (False, True)[: len(hops)]:
        ends = batch.ends(int(hops[-1 if backwards else 0]))
        for end in (major, OTHER_END[major]):
            if _among(ends[end], seeds) and xp.isin(ends[end][0], xp.asarray(seeds[0])).all():
                return end, backwards
    return major, False


def _unseeded_reading(
    batch: _Batch, edges: HostArray, first: int, strangers: bool, major: str
) -> tuple[str, bool]:
    """Like `_seeded_reading`, by which of the first two hops goes on from the other."""
    if not edges[first] or not edges[first + 1]:
        return major, False
    minor = OTHER_END[major]
    one, two = batch.ends(first), batch.ends(first + 1)
    # A path fits both ways round, but the hops of a sample grow away from its seeds.
    if edges[first + 1] < edges[first]:
        repeats = not strangers and _among(two[major], one[major])
        carried_over = repeats and not _among(one[major], two[major])
        if (strangers or carried_over) and _among(one[major], *two.values()):
            return major, True
    return minor if strangers and _among(two[minor], *one.values()) else major, False


def _among(vertices: tuple[Array, Any], *known: tuple[Array, Any]) -> bool:
    """Say whether some evenly spread vertices are all in `known`. Each is IDs and their types."""
    step = len(vertices[0]) // PROBES + 1
    probes = zip(*(to_host(column[::step]).tolist() for column in vertices), strict=True)
    return all(
        any(((ids == vertex) & (types == kind)).any() for ids, types in known)
        for vertex, kind in dict.fromkeys(probes)
    )


class _Batch:
    """One batch's vertices, as the input has them."""

    def __init__(self, sample: Sample, plan: Plan, at: int, options: Options) -> None:
        self.sample, self.plan, self.at, self.types = sample, plan, at, options.types

    def seeds(self) -> tuple[HostArray, HostArray]:
        own = slice(*self.plan.spans.seed_offsets[self.at : self.at + 2])
        ids, types = self.plan.by_batch(self.sample.seed_ids)[own], self.sample.seeds.vertex_type
        return ids, np.zeros(len(ids), int) if types is None else self.plan.by_batch(types)[own]

    def has_seed_in(self, end: str) -> bool:
        """Say whether any row of hop 0 has a seed at that end. The first rows mostly show it."""
        ids = self.ends(0)[end][0]
        xp = module_of(ids)
        seeds = xp.asarray(self.seeds()[0])
        return any(xp.isin(ids[:rows], seeds).any() for rows in (PROBES, len(ids)))

    def ends(self, hop: int) -> dict[str, tuple[Array, Array]]:
        """Return the "src" and the "dst" of a hop's rows."""
        spans, position, sample = self.plan.spans, self.plan.position, self.sample
        cell, xp = self.at * spans.num_hops + hop, module_of(sample.src)
        start, stop = spans.row_offsets[cell : cell + 2].tolist()
        rows: Any = slice(start, stop)
        if position is not None:
            rows = move(
                module_of(position).flatnonzero((position >= start) & (position < stop)), xp
            )
        edge_type = sample.rows.edge_type
        kind = xp.zeros(stop - start, dtype=np.int8) if edge_type is None else edge_type[rows]
        return {
            "src": (sample.src[rows], xp.asarray(self.types.src_type)[kind]),
            "dst": (sample.dst[rows], xp.asarray(self.types.dst_type)[kind]),
        }
