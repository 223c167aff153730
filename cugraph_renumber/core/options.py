"""The options of a call, checked once."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

from cugraph_renumber.core.errors import RenumberError, check_choice
from cugraph_renumber.core.limits import MAX_HOPS
from cugraph_renumber.core.schema import Schema

ENGINES = ("cuda", "cpu")
MAJORS = ("src", "dst")
ORDERS = ("stable", "sorted", "sources_first")
SPLITS = ("raise", "regroup", "trust")


@dataclass(frozen=True)
class Options:
    """See `renumber` for what each one means."""

    seeds: Any = None
    num_hops: int | None = None
    major: str = "src"
    order: str = "stable"
    columns: Mapping[str, Hashable | None] | None = None
    schema: Schema | None = None
    disjoint: Hashable | None = None
    engine: str | None = None
    threads: int | None = None
    split_batches: str = "raise"

    def __post_init__(self) -> None:
        check_choice("major", self.major, MAJORS)
        check_choice("order", self.order, ORDERS)
        check_choice("split_batches", self.split_batches, SPLITS)
        if self.engine is not None:
            check_choice("engine", self.engine, ENGINES)
        for name in ("num_hops", "threads"):
            value = getattr(self, name)
            if value is None:
                continue
            if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
                raise RenumberError(f"{name}={value!r} is not valid; use an integer of 1 or more.")
            object.__setattr__(self, name, int(value))
        if self.num_hops is not None and self.num_hops > MAX_HOPS:
            raise RenumberError(f"num_hops={self.num_hops:,} is over the limit of {MAX_HOPS:,}.")
        if self.schema is not None and not isinstance(self.schema, Schema):
            raise RenumberError(f"schema must be a cr.Schema, not {type(self.schema).__name__}.")
        if self.columns is not None and not isinstance(self.columns, Mapping):
            raise RenumberError("columns must map roles to names, as in columns={'src': 'u'}.")
        if isinstance(self.disjoint, bool) or not isinstance(self.disjoint, Hashable):
            raise RenumberError(
                "disjoint must name the column that says which seed each row belongs to."
            )

    @classmethod
    def parse(cls, **given: Any) -> Options:
        """Like the constructor, but a name that is no option raises `RenumberError`."""
        for name in given:
            if name not in _NAMES:
                raise RenumberError(f"Unknown option {name!r}; options are {', '.join(_NAMES)}.")
        return cls(**given)


_NAMES = tuple(field.name for field in fields(Options))
