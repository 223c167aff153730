"""The one check of whether a sample's rows fit their seeds and options.

`renumber` makes it if it is given seeds, and otherwise follows the rule on any rows. The exports
always make it, since what they are given will be trained on. `check=False` turns off both.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from cugraph_renumber.core.arrays import HostArray, first_true
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.limits import SPARE_HOPS
from cugraph_renumber.frames import Coded, read_host
from cugraph_renumber.inputs.columns import normalize_name
from cugraph_renumber.results.evidence import Evidence, Frontier, Reading, run_around
from cugraph_renumber.results.tables import Tables

Layers: TypeAlias = Literal["cumulative", "per_hop"]
Message: TypeAlias = list[str | Option]
UNCHECKED: Message = [" If the rows are as you mean them, pass ", Option("check", False), "."]
_FITTING_LAYERS: dict[Frontier | None, Layers] = {
    "new": "cumulative",
    "found": "cumulative",  # some vertices hear from more neighbours, but none from fewer
    "known": "per_hop",
}


def check_seeded(tables: Tables, new_majors: HostArray, hops_stated: bool) -> None:
    """Raise if rows that were just numbered contradict their seeds or options.

    `new_majors` is the engine's count of the majors of hop 0 that were no seeds, for each batch or
    for each batch and type. A sample that fits has none, so none of its rows is read again.
    """
    rows = tables.rows
    if not tables.check or not tables.seeds.given or not len(rows.src):
        return
    first_batch = rows.offsets[: rows.num_hops + 1].tolist()
    if len(set(first_batch)) == len(first_batch) and not np.count_nonzero(new_majors):
        return
    suspects = new_majors.reshape(len(tables.batch_ids), -1).sum(axis=1) > 0
    if misfit := _seeded_misfit(tables, suspects, hops_stated):
        raise RenumberError("The rows do not fit their seeds and options: ", *misfit, *UNCHECKED)


def check_prefixes(tables: Tables, call: str) -> None:
    """Raise unless each hop's vertices follow those of the hop before."""
    if tables.order == "sources_first":
        raise RenumberError(
            f"{call} needs the vertices of hops 0..k to be the first local IDs, and with ",
            *(Option("order", "sources_first"), " they are not. Renumber with "),
            *(Option("order", "stable"), " or 'sorted'."),
        )


def check_export(tables: Tables, batch: int, call: str, layers: Layers | None = None) -> None:
    """Raise if a model would get other messages from a batch than its sampler meant.

    `layers` is None for an export that makes one graph of all hops, as PyG has it.
    """
    check_prefixes(tables, call)
    if not tables.check:
        return
    if tables.layers != (layers or "cumulative") and (layers, batch) not in tables.passed:
        first, last = run_around(tables, batch)
        if misfit := _export_misfit(Evidence(tables, first, last), layers):
            raise RenumberError(f"{call} refuses this sample: ", *misfit, *UNCHECKED)
        tables.passed.update((layers, place) for place in range(first, last))
    if tables.order != "stable" and not _seeds_come_first(tables, batch):
        raise RenumberError(
            f"{call} refuses batch {tables.batch_ids.item(batch)!r}: other vertices of hop 0 are "
            "sorted in among its seeds, so a model's first outputs would not be the seeds'. ",
            *("Renumber with ", Option("order", "stable"), "."),
        )


def stated_hops(evidence: Evidence, reading: Reading) -> Option | None:
    """Return the `hops` that a reading needs, unless the result already has it."""
    filled, tables = evidence.hops, evidence.tables
    if not filled or not (filled[0] or reading.backwards):
        return None
    values = list((tables.edges.hops or range(tables.num_hops))[filled[0] : filled[-1] + 1])
    return Option("hops", values[::-1] if reading.backwards else values)


def _seeded_misfit(tables: Tables, suspects: HostArray, hops_stated: bool) -> Message:
    """`suspects` marks the batches that have majors at hop 0 that are no seeds."""
    first, has_hops = first_true(suspects), "hop" in tables.edges.roles
    if not has_hops and (seedless := suspects & (np.diff(tables.seeds.offsets) == 0)).any():
        first = first_true(seedless)  # such rows are often all suspects, so only a few are read
    evidence, stated = Evidence(tables, first), Reading(tables.major)
    starts_late = evidence.hops[0] > 0
    if (starts_late or suspects.any()) and not evidence.is_blank():
        if misfit := _misfit_at_seeds(evidence):
            return misfit
        if starts_late and (not hops_stated or evidence.frontier(stated) in ("new", "found")):
            return _empty_first_hop(evidence)
    while has_hops and suspects[evidence.batches.stop :].any():
        first = evidence.batches.stop  # the suspects so far had only self loops
        evidence = Evidence(tables, first + first_true(suspects[first:]))
        if misfit := _misfit_at_seeds(evidence):
            return misfit
    return [] if hops_stated else _stray_hop(tables, evidence.hops)


def _misfit_at_seeds(evidence: Evidence) -> Message:
    """Say what is wrong, if the first hop does not start from the seeds."""
    tables, stated = evidence.tables, Reading(evidence.tables.major)
    if evidence.fits(stated):
        return []
    for reading in evidence.readings():
        if evidence.first_rows(reading).telling.any():
            return _misreading(evidence, [reading])
    rows, roles = evidence.first_rows(stated), tables.edges.roles
    astray = rows.rows_with(stated.major, ~evidence.seeds)
    if "hop" not in roles:  # the rows may be of several hops, so one from a seed is enough
        astray &= ~np.isin(rows.batch, rows.batch[evidence.seeds[rows.places(stated.major)]])
        if not astray.any():
            return []
    row = first_true(astray)
    batch = evidence.batches[rows.batch[row]]
    place = tables.map.bounds[evidence.batches.start * tables.map.types]
    place += int(rows.places(stated.major)[row])
    ids = read_host(tables.map.decode(tables.map.vertices[place : place + 1]), "The map")
    (vertex,) = (ids.decode() if isinstance(ids, Coded) else ids).tolist()
    others: Message = [" and their batch IDs."]
    if "disjoint" in roles:
        others = [", their batch IDs, and that ", Option("disjoint", roles["disjoint"])]
        others.append(" holds the position of each row's seed.")
    return [
        f"batch {tables.batch_ids.item(batch)!r} starts from {vertex!r} in "
        f"{roles[stated.major]!r}, which is not among its seeds. Check ",
        *(Option("seeds"), *others),
    ]


def _misfit_without_seeds(evidence: Evidence) -> Message:
    """Say what is wrong, if the stated reading does not fit and another does."""
    tables, stated = evidence.tables, Reading(evidence.tables.major)
    if evidence.fits(stated):
        return []
    if others := evidence.readings():
        # A path fits both ways round, but the hops of a sample mostly grow away from its seeds.
        others.sort(key=lambda reading: len(evidence.first_rows(reading)))
        return [*_misreading(evidence, others), " With ", Option("seeds"), " it is certain."]
    # Rows were dropped, which leaves no reading. Or the batches are not all to be read alike.
    strays = [own for own in evidence.strays(stated) if len(own.first_rows(stated))]
    if strays and set.intersection(*({*own.readings()} - {stated} for own in strays)):
        return [
            f"batch {tables.batch_ids.item(strays[0].batches.start)!r} runs the other way than "
            "its neighbours, in its edges or its hops. Renumber each sampler's batches apart, "
            "with their own ",
            *(Option("major"), " and ", Option("hops"), "."),
        ]
    return []


def _export_misfit(evidence: Evidence, layers: Layers | None) -> Message:
    tables, stated = evidence.tables, Reading(evidence.tables.major)
    if not len(tables.rows.src):
        return []
    seeded = tables.seeds.given
    misfit = _misfit_at_seeds(evidence) if seeded else _misfit_without_seeds(evidence)
    if not misfit:
        frontier = evidence.frontier(stated)
        # After a fan-out of 0, only a sampler that expands every known vertex again goes on.
        may_start_late = seeded and layers == "per_hop" and frontier in ("known", None)
        if evidence.hops[0] and not may_start_late:
            misfit = _empty_first_hop(evidence)
        elif not seeded:
            misfit = _stray_hop(tables, evidence.hops, advise=False)
        of_sampler = tables.layers if tables.num_hops > 1 else None
        fitting = _FITTING_LAYERS.get(frontier, of_sampler)
        if not misfit and fitting not in (None, layers or "cumulative"):
            misfit = _other_style(layers)
        elif not misfit and layers == "per_hop" and evidence.some_batch_moves_on(stated):
            misfit = ["only some of its batches expand earlier vertices again at each hop. "]
            misfit += [
                "Export each sampler's batches apart, with their own ",
                Option("layers"),
                ".",
            ]
    return [] if misfit and evidence.is_blank() else misfit


def _misreading(evidence: Evidence, readings: Sequence[Reading]) -> Message:
    """Name the first reading's difference from the stated one, and the options for each."""
    tables, causes = evidence.tables, []
    roles, best = tables.edges.roles, readings[0]
    if best.major != tables.major:
        causes.append(f"it is the wrong way round, as the sampler expanded {roles[best.major]!r}")
    if best.backwards or evidence.hops[0]:
        how = "backwards" if best.backwards else f"from {_hop_value(tables, evidence.hops[0])}"
        causes.append(f"the hops in {roles['hop']!r} count {how}")
    advice = _joined((_options_for(evidence, reading) for reading in readings), ", or ")
    return [", and ".join(causes), ". Renumber with ", *advice, "."]


def _options_for(evidence: Evidence, reading: Reading) -> Message:
    roles, options = evidence.tables.edges.roles, []
    if reading.major != evidence.tables.major:
        options.append(Option("major", reading.major))
        if reading.major == "dst" and normalize_name(roles["src"]) in ("major", "majors"):
            options.append(Option("columns", {"src": roles["src"], "dst": roles["dst"]}))
    if hops := stated_hops(evidence, reading):
        options.append(hops)
    return _joined(([option] for option in options), " and ")


def _empty_first_hop(evidence: Evidence) -> Message:
    tables = evidence.tables
    return [
        *_misreading(evidence, [Reading(tables.major)]),
        " If a sampler of DGL's style had a fan-out of 0 at first, pass the seeds and ",
        *(Option("num_hops", tables.num_hops), ", and export with "),
        *(Option("layers", "per_hop"), "."),
    ]


def _stray_hop(tables: Tables, hops: list[int], advise: bool = True) -> Message:
    """Say what is wrong, if a hop follows empty ones and no sampler can have gone on there."""
    for before, hop in pairwise(hops):
        if hop > before + 1:
            evidence = Evidence(tables, first_true(tables.rows.per_hop[:, hop] > 0))
            if not evidence.rows(hop).telling.any() and evidence.is_blank():
                continue
            if hop - before > SPARE_HOPS or not evidence.resumes(hop):
                advice: Message = [", or pass ", Option("num_hops", tables.num_hops)]
                return [
                    f"{tables.edges.roles['hop']!r} jumps from {_hop_value(tables, before):,} to "
                    f"{_hop_value(tables, hop):,}. Check it for a stray value",
                    *(advice if advise else []),
                    ".",
                ]
    return []


def _other_style(layers: Layers | None) -> Message:
    if layers == "per_hop":
        return [
            "its sampler did not expand earlier vertices again at each hop, so they would get no "
            "messages in the outer layers. Pass ",
            *(Option("layers", "cumulative"), "."),
        ]
    cause = (
        "its sampler expanded earlier vertices again at each hop, as DGL's does, so they would get "
        "the messages of several hops at once. "
    )
    if layers is not None:
        return [cause, "Pass ", Option("layers", "per_hop"), "."]
    blocks = Option("layers", "per_hop", "blocks('per_hop') or to_dgl('per_hop')")
    return [cause, "Use ", blocks, ", or sample in PyG's style."]


def _seeds_come_first(tables: Tables, batch: int) -> bool:
    seeds = tables.seeds
    by_type = seeds.by_vertex_type(batch, tables.map.types) if seeds.given else []
    return all(np.bincount(seeds.host_index[places]).all() for places in by_type)


def _hop_value(tables: Tables, hop: int) -> int:
    """Return what the hop column calls a hop."""
    return hop if tables.edges.hops is None else tables.edges.hops[hop]


def _joined(messages: Iterable[Message], separator: str) -> Message:
    return [part for message in messages for part in (separator, *message)][1:]
