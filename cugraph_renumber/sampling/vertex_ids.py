"""A graph's vertex keys. A vertex's dense ID is its position among those of its type."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cugraph_renumber.core.arrays import HostArray, first_true
from cugraph_renumber.core.caching import cached_property
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.schema import GraphTypes, locate
from cugraph_renumber.frames import (
    Coded,
    Values,
    as_vector,
    index_names,
    narrow_ids,
    read_host,
    read_mask,
)
from cugraph_renumber.frames.labels import MIXED
from cugraph_renumber.inputs.ids import Unified, concatenate, unify
from cugraph_renumber.inputs.seed_lists import refuse_integer_mask
from cugraph_renumber.inputs.seeds import VertexCounts

Origin = Literal["count", "list", "edges"]  # a number of vertices, their keys, or just the edges
OUTSIDE = -1
KEYS_PER_SEARCH = 16  # so many keys are hashed in about the time of one binary search


@dataclass(frozen=True, eq=False)
class Keys:
    """The keys of one vertex type."""

    size: int
    listed: HostArray | pa.Array | None = None  # integers or other IDs; None if they count from 0
    origin: Origin = "count"
    dtype: str = "int64"  # of keys that count from 0
    order: HostArray | None = None  # the `sorting`, if it is known

    @classmethod
    def of(cls, ids: Values, origin: Origin = "list") -> Keys:
        """Take distinct IDs on the host."""
        if isinstance(ids, Coded):
            return cls(len(ids), ids.labels.take(ids.codes), origin)
        if np.array_equal(ids, np.arange(len(ids))):
            return cls(len(ids), None, origin, ids.dtype.name)
        return cls(len(ids), np.array(ids), origin)

    @property
    def implied(self) -> bool:
        return self.origin == "edges"

    @cached_property
    def array(self) -> HostArray:
        """All keys, read-only: integers, or else Python objects."""
        keys = self.take(np.arange(self.size))
        keys.flags.writeable = False
        return keys

    @property
    def example(self) -> Values:
        if self.listed is None:
            return np.zeros(min(self.size, 1), self.dtype)
        first = self.listed[:1]
        return first if isinstance(first, np.ndarray) else Coded(np.arange(len(first)), first)

    @cached_property
    def mask_length(self) -> int:
        """The length of a mask over all vertices. Integers that edges name may leave gaps."""
        if self.implied and isinstance(self.listed, np.ndarray):
            return max(int(self.listed.max()) + 1, 0)
        return self.size

    @property
    def are_integers(self) -> bool:
        return not isinstance(self.listed, pa.Array)

    def take(self, dense: HostArray) -> HostArray:
        if self.listed is None:
            return dense.astype(np.int64, copy=False)
        if isinstance(self.listed, np.ndarray):
            return np.asarray(self.listed[dense])
        return Coded(np.arange(len(dense)), self.listed.take(dense)).decode()

    def spell(self, ids: Values, subject: str, origin: str = "the graph") -> HostArray:
        """Return host IDs as these keys are written, or raise if they are of another kind."""
        (_, codes), labels = unify([self.example, ids], [origin, subject], leading=1)
        return codes if labels is None else labels[codes]

    def find(self, ids: HostArray) -> HostArray:
        """Return the int64 position of each of `spell`'s IDs, or OUTSIDE."""
        ids = narrow_ids(ids)
        if self.order is not None and len(ids) * KEYS_PER_SEARCH <= self.size:
            found = pd.api.types.infer_dtype(ids, skipna=False)
            if found == ("integer" if self.are_integers else "string"):
                return self._search(ids, self.order)
        if self.listed is not None:
            wanted = pd.Index(ids, dtype=ids.dtype, tupleize_cols=False, copy=False)
            return self._index.get_indexer(wanted).astype(np.int64, copy=False)
        if ids.dtype == object:
            return np.full(len(ids), OUTSIDE, np.int64)
        return np.where((ids >= 0) & (ids < self.size), ids.astype(np.int64), OUTSIDE)

    def sorting(self) -> HostArray | None:
        """Return the positions of listed integers or strings in ascending order.

        A saved graph keeps them, so that a process can find a few keys without hashing them all.
        """
        if isinstance(self.listed, np.ndarray):
            return np.argsort(self.listed)
        if self.listed is None or self.example.kind != "strings":
            return None
        return pc.sort_indices(self.listed).to_numpy().view(np.int64)

    def _search(self, ids: HostArray, order: HostArray) -> HostArray:
        low, high = np.zeros(len(ids), np.int64), np.full(len(ids), self.size - 1)
        for _ in range(self.size.bit_length()):
            middle = (low + high) // 2
            later = (self.take(order[middle]) < ids) & (low < high)
            low, high = np.where(later, middle + 1, low), np.where(later, high, middle)
        return np.where(self.take(order[low]) == ids, order[low], OUTSIDE)

    def goes_by_position(self, rows: int, subject: str) -> bool:
        """Say whether an array's rows follow the keys. If not, row i belongs to the key i."""
        if rows != self.size:
            return False
        keys = self.listed
        if isinstance(keys, np.ndarray) and keys.min() == 0 and keys.max() == rows - 1:
            raise RenumberError(
                f"The graph's keys are 0 to {rows - 1:,} in another order, so row i of {subject} "
                "could belong to the key i or to graph.vertices[i]. Give it by key, or sort the "
                "vertices."
            )
        return True

    def goes_by_index(self, column: Any, subject: str) -> bool:
        """Say whether a Series is keyed by its index, rather than numbered 0, 1, ... by default."""
        if not (names := index_names(column)):
            return False
        index = column.index
        if names != [None] or index.dtype.kind not in "iu":
            return True
        if np.array_equal(read_host(index, subject), np.arange(len(index))):
            return False
        if self.origin == "list":
            raise RenumberError(
                f"The index of {subject} has no name, so it may hold keys, or the row numbers that "
                "sorting or filtering left. Name it with rename_axis('vertex'), or pass the values "
                "alone, in the order of graph.vertices."
            )
        return True

    @cached_property
    def _index(self) -> pd.Index:
        keys = self.listed if isinstance(self.listed, np.ndarray) else self.array
        return pd.Index(keys, dtype=keys.dtype, tupleize_cols=False, copy=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Keys, tuple(getattr(self, field.name) for field in fields(self))


class VertexIds:
    """The index has one more dense ID for each type, for seeds that no edge names."""

    def __init__(self, types: GraphTypes, keys: Sequence[Keys]) -> None:
        self.types, self.keys = types, list(keys)
        self.sizes = np.array([own.size for own in keys], np.int64)

    @property
    def counts(self) -> VertexCounts:
        exact = not any(keys.implied for keys in self.keys)
        return VertexCounts([keys.mask_length for keys in self.keys], exact)

    def conform(self, ids: Values, subject: str) -> Unified:
        """Return host IDs in the graph's dtype or, if that is no integer, as codes and labels."""
        examples = [own.example for own in self.keys]
        example = concatenate(examples, ["The graph"] * len(examples), mixed=True)
        mixed = isinstance(example, Coded) and example.kind == MIXED
        (_, codes), labels = unify([example, ids], ["The graph", subject], leading=1, mixed=mixed)
        return Unified([codes], labels)

    def find_seeds(self, ids: HostArray, kind: int, *, spare: bool = False) -> HostArray:
        """Return the dense IDs of seeds of one type, and refuse what is no vertex.

        With `spare`, integers in a gap between the keys that the edges imply get the spare ID.
        """
        keys = self.keys[kind]
        dense = keys.find(ids)
        end = keys.size if keys.listed is None else 0
        if spare and keys.implied and keys.are_integers and (dense == OUTSIDE).any():
            ids = narrow_ids(ids)
            end = keys.mask_length
            if self.types.schema and self.types.has_ranges:
                dense[(dense == OUTSIDE) & (locate(self.types.schema, ids)[0] == kind)] = keys.size
            elif ids.dtype != object:
                dense[(dense == OUTSIDE) & (ids >= 0) & (ids < end)] = keys.size
        if (outside := dense == OUTSIDE).any():
            has = f" Its IDs run from 0 to {end - 1:,}." if end else ""
            raise RenumberError(
                f"The seed {ids.item(first_true(outside))!r}{of_type(self.types, kind)} is outside "
                f"the graph.{has} If it is a vertex without edges, list it in ",
                Option("vertices"),
                ", or in PyG state num_nodes.",
            )
        return dense

    def unmask(self, given: Any, kind: int) -> Any:
        """Return the keys that a mask with an entry for each listed key picks; else `given`."""
        keys, subject = self.keys[kind], f"the mask of seeds{of_type(self.types, kind)}"
        if keys.listed is None and keys.origin != "list":
            return given
        if (picked := read_mask(mask := as_vector(given))) is None:
            if getattr(mask, "shape", None) == (keys.size,) or _is_list_of(mask, keys.size):
                refuse_integer_mask(read_host(mask, "seeds"), keys.size)
            return given
        # Where the edges imply integer keys, a mask may cover all IDs from 0, with edges or not.
        over_ids = len(mask) != keys.size or len(mask) == keys.mask_length
        if keys.goes_by_index(mask, subject) or (keys.implied and keys.are_integers and over_ids):
            return given
        if keys.goes_by_position(len(mask), subject):
            return keys.take(read_host(picked, subject))
        raise RenumberError(
            f"There are {len(mask):,} entries in {subject}, but the graph has {keys.size:,} such "
            "vertices. Give one for each of graph.vertices, or pass the seeds' keys."
        )


def _is_list_of(given: Any, length: int) -> bool:
    return isinstance(given, list | pa.Array | pa.ChunkedArray) and len(given) == length


def read_keys(given: Any, subject: str) -> Keys:
    """Read a list of distinct keys."""
    if isinstance(given, range) and (given.start, given.step) == (0, 1):
        return Keys(max(given.stop, 0))
    keys = Keys.of(given if isinstance(given, Coded) else read_host(given, subject))
    if keys.listed is not None and not keys._index.is_unique:
        twice = keys.array.item(first_true(keys._index.duplicated()))
        raise RenumberError(f"{subject} has vertex {twice!r} more than once. Keep one.")
    return keys


def of_type(types: GraphTypes, kind: int) -> str:
    return f" of type {types.vertex_names[kind]!r}" if types.schema else ""


def by_vertex_type(given: Any, types: GraphTypes, option: str) -> dict[int, Any]:
    """Return an option's value for each vertex type that it names."""
    if given is None:
        return {}
    if types.schema is not None and isinstance(given, Mapping):
        named = {types.schema.node_type_id(name): value for name, value in given.items()}
        return {kind: value for kind, value in named.items() if value is not None}
    if types.num_vertex_types > 1:
        raise RenumberError(Option(option), " must be a mapping whose keys are vertex types.")
    return {0: given}
