"""The options of a call, checked once."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from cugraph_renumber.core.errors import Option, RenumberError, check_choice
from cugraph_renumber.core.limits import MAX_HOPS
from cugraph_renumber.core.schema import GraphTypes, Schema, graph_types, is_integer

Compression: TypeAlias = Literal["COO", "CSR", "CSC", "DCSR", "DCSC"]
Device: TypeAlias = Literal["cpu", "cuda"]
EngineName: TypeAlias = Literal["cuda", "cpu"]
LinkOrder: TypeAlias = Literal["given", "sorted"]
Major: TypeAlias = Literal["src", "dst"]
Order: TypeAlias = Literal["stable", "sorted", "sources_first"]
SplitBatches: TypeAlias = Literal["raise", "regroup", "trust"]
ColumnNames: TypeAlias = Mapping[str, Hashable | list[Any] | None]
Hops: TypeAlias = Sequence[int]

ENGINES = get_args(EngineName)
MAJORS = get_args(Major)
ORDERS = get_args(Order)
SPLITS = get_args(SplitBatches)


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `renumber` for what each one means."""

    num_hops: int | None = None
    hops: Hops | None = None
    major: Major = "src"
    order: Order = "stable"
    columns: ColumnNames | None = None
    schema: Schema | None = None
    disjoint: Hashable | None = None
    engine: EngineName | None = None
    threads: int | None = None
    split_batches: SplitBatches = "raise"
    check: bool = True
    made_up: bool = False  # the rows are those on which dask infers `meta`, so they show nothing

    def __post_init__(self) -> None:
        check_choice("major", self.major, MAJORS)
        check_choice("order", self.order, ORDERS)
        check_choice("split_batches", self.split_batches, SPLITS)
        if self.engine is not None:
            check_choice("engine", self.engine, ENGINES)
        if not isinstance(self.check, bool | np.bool_):
            raise RenumberError(Option("check", self.check), " is not valid; use True or False.")
        object.__setattr__(self, "check", bool(self.check) and not self.made_up)
        for name in ("num_hops", "threads"):
            value = getattr(self, name)
            if value is None:
                continue
            if not is_integer(value) or int(value) < 1:
                raise RenumberError(
                    Option(name, value), " is not valid; use an integer of 1 or more."
                )
            object.__setattr__(self, name, int(value))
        if self.hops is not None:
            hops = _checked_hops(self.hops, self.num_hops)
            object.__setattr__(self, "hops", hops)
            object.__setattr__(self, "num_hops", self.num_hops or len(hops))
        if self.num_hops is not None and self.num_hops > MAX_HOPS:
            raise RenumberError(
                Option("num_hops", self.num_hops, f"num_hops={self.num_hops:,}"),
                f" is over the limit of {MAX_HOPS:,}.",
            )
        if self.schema is not None and not isinstance(self.schema, Schema):
            raise RenumberError(f"schema must be a cr.Schema, not {type(self.schema).__name__}.")
        if self.columns is not None and not isinstance(self.columns, Mapping):
            raise RenumberError(
                "columns must map roles to names, as in ", Option("columns", {"src": "u"}), "."
            )
        if isinstance(self.disjoint, bool) or not isinstance(self.disjoint, Hashable):
            raise RenumberError(
                "disjoint must name the column that says which seed each row belongs to."
            )

    @property
    def types(self) -> GraphTypes:
        return graph_types(self.schema)


def _checked_hops(given: Any, num_hops: int | None) -> tuple[int, ...]:
    ordered = hasattr(given, "__len__") and not isinstance(given, Mapping | Set | bytes)
    if ordered and len(given) > MAX_HOPS:
        raise RenumberError(Option("hops"), f" has more than the limit of {MAX_HOPS:,} values.")
    hops = (given.tolist() if hasattr(given, "tolist") else list(given)) if ordered else []
    whole = all(is_integer(hop) and abs(hop) < 2**31 for hop in hops)
    steps = {b - a for a, b in pairwise(hops)} if whole else {0}
    if not hops or steps not in (set(), {1}, {-1}):
        raise RenumberError(
            Option("hops", given),
            " is not valid. List the hop column's integers from the seeds outwards, in steps of 1 "
            "or -1, as in ",
            Option("hops", [1, 2, 3]),
            ".",
        )
    if num_hops is not None and num_hops < len(hops):
        raise RenumberError(
            Option("num_hops", num_hops), " is too few for ", Option("hops", hops), "."
        )
    return tuple(map(int, hops))
