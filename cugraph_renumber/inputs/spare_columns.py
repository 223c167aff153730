"""Warnings for columns that only ride along, but look as if they should decide the numbering."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import HostArray, module_of, to_host
from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.errors import Option, RenumberError, warn
from cugraph_renumber.core.options import Options
from cugraph_renumber.frames import Coded, Frames, read_host
from cugraph_renumber.inputs.columns import (
    EDGE_ROLES,
    END_TYPES,
    batch_columns,
    normalize_name,
    role_columns,
)
from cugraph_renumber.inputs.ids import spell_triples
from cugraph_renumber.inputs.sample import Sample

SPOT_ROWS = 512  # the values are judged by so many first rows, and as many evenly spread ones
MOST_HOPS = 16  # a column with more values than this is not taken for hops
MOST_EPOCHS = 10**5  # larger values are more likely times, counted from the Unix epoch

# Patterns for names as `normalize_name` leaves them.
_SUFFIX = "(s|id|ids|idx|index|no|nr|num|number|count)?"
_LOOKS_LIKE = {
    "hop": f"(n|k|num|edge|bfs|sample|sampling)?(hop|depth|layer|level|step|block){_SUFFIX}",
    "batch_id": f"(mini|micro|sample|seed)?batch{_SUFFIX}",
    "epoch": f"epoch{_SUFFIX}",
    "edge_type": "|".join((*EDGE_ROLES["edge_type"], "type", "relation", "canonicaletype")),
    **{role: "|".join(EDGE_ROLES[role]) for role in END_TYPES},
}
_IN_TRIPLE = re.compile(":|__|', '")  # between the parts of an edge type, however it is spelt


def check_spare_columns(
    library: Frames, frame: Any, sample: Sample, options: Options, *, starts_at_seeds: bool
) -> None:
    """Warn of an unnamed hop or batch column, and of types without a schema.

    Any value for a role in `columns=`, None included, says that the user has thought of it.
    `starts_at_seeds` is False if there are seeds, and other majors at hop 0.
    """
    roles, names = sample.rows.roles, library.names(frame)
    chosen = options.columns or {}
    if sample.seeds.columns and "batch_id" not in chosen:
        _check_seed_epochs(sample)
    if len(names) <= len(roles) or not sample.rows.count:
        return
    suspects = _suspects(tuple(names), tuple(roles.values()))
    if not suspects and starts_at_seeds and not chosen:
        return
    taken = role_columns(roles)
    spare = [name for name in names if name not in taken]
    suspects = {role: [name for name in own if name in spare] for role, own in suspects.items()}
    spot = _Spot(library, frame, sample)
    if "hop" not in roles and "hop" not in chosen:
        doubtful = not starts_at_seeds or not len(sample.seed_ids)
        if doubtful and not _check_hop(spot, suspects.get("hop", ()), None) and not starts_at_seeds:
            _check_hop(spot, spare, options)
    if "batch_id" not in chosen:
        _check_batch(spot, suspects.get("epoch" if "batch_id" in roles else "batch_id", ()))
    if options.schema is None:
        typed = {
            role: [name for name in spare if name == chosen[role]]
            if role in chosen
            else suspects.get(role, ())
            for role in ("edge_type", *END_TYPES)
        }
        if chosen.get("edge_type", ...) is not None:
            _check_types(spot, typed["edge_type"], [*typed["src_type"], *typed["dst_type"]])


@lru_cache(maxsize=256)
def _suspects(
    names: tuple[Hashable, ...], taken: tuple[Hashable, ...]
) -> dict[str, list[Hashable]]:
    spare = [name for name in names if name not in taken]
    found = {
        role: [name for name in spare if re.fullmatch(pattern, normalize_name(name))]
        for role, pattern in _LOOKS_LIKE.items()
    }
    return {role: own for role, own in found.items() if own}


class _Spot:
    """A few of the rows, on the host."""

    def __init__(self, library: Frames, frame: Any, sample: Sample) -> None:
        self.library, self.frame, self.sample = library, frame, sample

    @cached_property
    def rows(self) -> Any:
        count = self.sample.rows.count
        spread = np.linspace(0, count - 1, min(count, SPOT_ROWS)).astype(np.int64)
        return module_of(self.sample.src).asarray(np.union1d(np.arange(len(spread)), spread))

    def is_numeric(self, name: Hashable) -> bool:
        return getattr(self.library.dtype(self.frame, name), "kind", "O") in "iufb"

    def values(self, name: Hashable) -> HostArray:
        """Return a column's values, or none if it cannot hold IDs."""
        try:
            taken = self.library.take(self.library.select(self.frame, [name]), self.rows)
            values = read_host(spell_triples(self.library.column(taken, name)), "")
        except RenumberError:
            return np.empty(0, object)
        return values.decode() if isinstance(values, Coded) else values


def _check_hop(spot: _Spot, names: Sequence[Hashable], by_seeds: Options | None) -> bool:
    """Warn of a column of small integers; `by_seeds`, only if its least marks their rows."""
    for name in names:
        values = spot.values(name)
        if values.dtype == object or not 0 <= values.min() < values.max() <= MOST_HOPS:
            continue
        if by_seeds is not None:
            majors = to_host(getattr(spot.sample, by_seeds.major)[spot.rows])
            seeded = np.isin(majors, spot.sample.seed_ids)
            first = values == values.min()
            if values.min() > 1 or not seeded[first].all() or seeded[~first].mean() > 0.5:
                continue
        warn(
            f"Column {name!r} looks like hops, but only rides along, so that every row is at the "
            "hop of the seeds. Pass ",
            Option("columns", {"hop": name}),
            ", or ",
            Option("columns", {"hop": None}),
            " if the rows have no hops.",
        )
        return True
    return False


def _check_batch(spot: _Spot, names: Sequence[Hashable]) -> None:
    """Warn of a column that has several values within one batch."""
    rows, key = spot.sample.rows, batch_columns(spot.sample.rows.roles)
    for name in names:
        if not len(values := spot.values(name).tolist()):
            continue
        batch = [0] * len(values) if rows.batch is None else to_host(rows.batch[spot.rows]).tolist()
        if len(set(zip(batch, values, strict=True))) > len(set(batch)):
            warn(
                f"Column {name!r} looks as if it tells batches apart, but only rides along, so "
                "that they are numbered as one. Pass ",
                Option("columns", {"batch_id": [name, *key] if key else name}),
                ", or ",
                Option("columns", {"batch_id": key[0] if key else None}),
                " if they are one.",
            )
            return


def _check_seed_epochs(sample: Sample) -> None:
    """Warn of a batch whose seeds are of several epochs, while its edges may be of one."""
    seeds, key = sample.seeds, batch_columns(sample.rows.roles)
    for name in _suspects(tuple(seeds.columns), ()).get("epoch", ()):
        epochs = seeds.columns[name]
        if epochs.dtype.kind not in "iu" or epochs.ndim > 1 or epochs.max(initial=0) > MOST_EPOCHS:
            continue
        batch = np.zeros(len(epochs), int) if seeds.batch is None else seeds.batches()[0]
        one_each = np.empty(len(epochs), epochs.dtype)
        one_each[batch] = epochs
        if (one_each[batch] != epochs).any():
            warn(
                f"Column {name!r} of the seeds has several values in one batch, whose seeds they "
                "all become. Keep one epoch's seeds, or pass ",
                Option("columns", {"batch_id": [name, *key] if key else name}),
                ", or ",
                Option("columns", {"batch_id": key[0] if key else None}),
                " if they are one batch's.",
            )


def _check_types(spot: _Spot, triples: Sequence[Hashable], ends: Sequence[Hashable]) -> None:
    """Warn of columns that name several vertex types. cuGraph's integer edge types name none."""
    types = {value for name in ends for value in spot.values(name).tolist()}
    telling = list(ends)
    for name in triples:
        values = () if spot.is_numeric(name) else set(spot.values(name).tolist())
        parts = [_IN_TRIPLE.split(value.strip("(')")) for value in values if isinstance(value, str)]
        if named := {end for triple in parts if len(triple) == 3 for end in triple[::2]}:
            types, telling = named, [name]
    if len(types) > 1:
        warn(
            f"The values of {' and '.join(map(repr, telling))} name the vertex types "
            f"{sorted(types, key=str)}, but without a schema equal IDs of two types are one "
            "vertex. Pass ",
            Option("schema"),
            ", or ",
            Option("columns", {"edge_type": None}),
            " if the IDs are global and all types are to be numbered together.",
        )
