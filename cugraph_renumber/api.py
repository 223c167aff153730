"""The calls that renumber a frame or arrays."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Never, Protocol, TypedDict, TypeVar, Unpack, overload

from cugraph_renumber.core.errors import public_call
from cugraph_renumber.core.options import (
    ColumnNames,
    EngineName,
    Hops,
    Major,
    Options,
    Order,
    SplitBatches,
)
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.distributed.caller import dask_infers_meta
from cugraph_renumber.distributed.lazy import LazyResult, renumber_dask
from cugraph_renumber.distributed.lazy_hops import vertex_hops_dask
from cugraph_renumber.frames import Frames, is_dask, library_of_arrays, open_frame
from cugraph_renumber.results.construct import renumber_frame
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.tools.hops import least_hops


class Keywords(TypedDict, total=False):
    """The keywords of `renumber`, for its overloads."""

    seeds: Any
    num_hops: int | None
    hops: Hops | None
    major: Major
    order: Order
    columns: ColumnNames | None
    schema: Schema | None
    disjoint: Hashable | None
    engine: EngineName | None
    threads: int | None
    split_batches: SplitBatches
    check: bool


class DaskCollection(Protocol):
    def __dask_keys__(self) -> Any: ...


# pandas and cuDF ship no types, so their frames are Any, which fits every overload. mypy then gives
# up and returns Any, unless the frame's parameter is a type variable: then it takes the first.
Untyped = TypeVar("Untyped", bound=Never)
DaskFrame = TypeVar("DaskFrame", bound=DaskCollection)
Frame = TypeVar("Frame")


@overload
def renumber(df: Untyped, **options: Unpack[Keywords]) -> RenumberResult: ...  # type: ignore[overload-overlap]
@overload
def renumber(df: DaskFrame, **options: Unpack[Keywords]) -> LazyResult: ...  # type: ignore[overload-overlap]
@overload
def renumber(df: Frame, **options: Unpack[Keywords]) -> RenumberResult: ...
@public_call
def renumber(
    df: Any,
    *,
    seeds: Any = None,
    num_hops: int | None = None,
    hops: Hops | None = None,
    major: Major = "src",
    order: Order = "stable",
    columns: ColumnNames | None = None,
    schema: Schema | None = None,
    disjoint: Hashable | None = None,
    engine: EngineName | None = None,
    threads: int | None = None,
    split_batches: SplitBatches = "raise",
    check: bool = True,
) -> RenumberResult | LazyResult:
    """Number each batch's vertices 0..n-1: seeds first, then by minimum hop.

    Args:
        df: A cuDF, pandas, dask, Polars or pyarrow frame with `src` and `dst`, and optionally
            `hop`, `batch_id` and `edge_type`; or a dict of arrays; or an Arrow stream, which is
            read whole and gives pyarrow tables. Other columns ride along. It is never written.
        seeds: A frame (`batch_id`, `vertex`, and `vertex_type` if typed), a mapping of batch ID
            to IDs, one batch's IDs, or `LinkSeeds`.
        num_hops: Keeps trailing empty hops. By default the length of `hops`, or else the largest
            hop plus one.
        hops: The hop column's values from the seeds outwards, if not 0, 1, 2 and so on:
            `[1, 2, 3]` for hops that count from 1, and `[2, 1, 0]` for those that count backwards.
        major: The endpoint that the sampler expanded: "src" (cuGraph) or "dst" (PyG, DGL).
        order: "stable" (ties by input position), "sorted" (ties by ID) or "sources_first".
        columns: Role to column name, as in `{"src": "u"}`. None turns a role off, and
            `batch_id` may be a list of columns.
        schema: The types of a typed graph. Each vertex type is then numbered from 0.
        disjoint: The column that holds the position of each row's seed among its batch's seeds.
            Each seed then gets its own copy of the vertices that it reaches.
        engine: "cuda" or "cpu". By default, where the data lives. Only naming the other side
            copies edges between the host and the GPU.
        threads: For the CPU engine, which numbers each batch on one and uses at most one for every
            100,000 rows. By default the cores available, or one for a dask frame or on a dask
            worker.
        split_batches: For dask frames whose batches span partitions: "raise", "regroup" or "trust".
        check: False numbers rows that contradict their seeds or these options all the same, and
            lets the exports take them.

    Returns:
        A `RenumberResult`, or a `LazyResult` for a dask frame.

    Raises:
        RenumberError: For bad or ambiguous input, naming the cause. Rows count by position.

    **IDs.** Integers of one dtype are read in place, and every other kind is first coded. Local IDs
    are int32. An integer map has the endpoints' common dtype, widened if a seed needs it. A null in
    a column that decides the numbering is refused, as are booleans, durations and lists.

    | Column | In the map | Notes |
    | --- | --- | --- |
    | Integers | The same | Two dtypes compare by value, unless no 64-bit dtype holds both |
    | Decimals, wider integers | int64, or else `int` | A fraction is refused |
    | Floats | int64 | Whole, and below `2**53` for float64 or `2**24` for float32 |
    | Strings, binary | `str`, `bytes` | Ordered by code point, so "10" precedes "9" |
    | UUIDs | `uuid.UUID` | Seeds may spell them as text or bytes. DuckDB relations give text |
    | Dates | `datetime.date` | Seeds may spell them as ISO text |
    | Timestamps, structs, tuples | `pd.Timestamp`, `tuple` | For batch IDs only |
    | Categories, extension types | As their values | Order and unused categories do not matter |

    On the GPU, vertex IDs are integers, decimals that fit int64, or strings.

    **Seeds.** A frame's `vertex` may be called `vertex_id`, `vertices`, `seed`, `seeds`, `node`,
    `node_id` or `start`, its `vertex_type` `node_type` or `ntype`, and its batch as in the edges.
    If the edges have batches, a frame with other columns needs them too, since any might hold
    them. A boolean mask picks positions or, if it is a Series, labels of its index. Values that are
    all 0 or 1 and may be a mask are refused, and so is a set, which has no order.

    **Unused columns.** One is refused if its name suggests hops and it holds several integers up to
    16; batches, epochs or subgraphs, and it varies within a batch; or vertex types, and it names
    several without a schema. So is a column of any name that, in place of hops, marks the rows
    that start at seeds. `columns` settles it: None for the role, or the whole batch key as a list.

    **Sharing.** A later write to a pandas input does not reach the result. With arrays and tensors,
    `result.edges` shares every column but the endpoints with the input. Under pandas 2, which does
    not copy on write, editing `result.edges` in place also changes the batches.

    >>> import pandas as pd
    >>> result = renumber(pd.DataFrame({"src": [0, 5, 5], "dst": [7, 8, 9], "hop": [1, 0, 2]}))
    >>> result.edges["src"].tolist(), result[0].vertices.tolist()
    ([1, 0, 0], [5, 0, 8, 7, 9])
    """
    options = Options(
        num_hops=num_hops,
        hops=hops,
        major=major,
        order=order,
        columns=columns,
        schema=schema,
        disjoint=disjoint,
        engine=engine,
        threads=threads,
        split_batches=split_batches,
        check=check,
        made_up=dask_infers_meta(),
    )
    if is_dask(df):
        return renumber_dask(df, seeds, options)
    return _renumber_in_memory(*open_frame(df), seeds, options)


@public_call
def renumber_arrays(
    src: Any,
    dst: Any,
    hop: Any = None,
    batch_id: Any = None,
    *,
    edge_type: Any = None,
    seeds: Any = None,
    num_hops: int | None = None,
    hops: Hops | None = None,
    major: Major = "src",
    order: Order = "stable",
    schema: Schema | None = None,
    disjoint: Any = None,
    engine: EngineName | None = None,
    threads: int | None = None,
    check: bool = True,
) -> RenumberResult:
    """Like `renumber`, for NumPy, CuPy or torch arrays, which are not copied unless they must be.

    `edge_type` and `disjoint` are arrays too. The result's frames are dicts of arrays, in which
    types are IDs and not names.

    >>> renumber_arrays([9, 4], [4, 1], hop=[0, 1]).vertices.tolist()
    [9, 4, 1]
    """
    options = Options(
        num_hops=num_hops,
        hops=hops,
        major=major,
        order=order,
        schema=schema,
        disjoint=None if disjoint is None else "subgraph",
        engine=engine,
        threads=threads,
        check=check,
    )
    arrays = {"src": src, "dst": dst}
    optional = {"hop": hop, "batch_id": batch_id, "edge_type": edge_type, "subgraph": disjoint}
    arrays.update((name, array) for name, array in optional.items() if array is not None)
    return _renumber_in_memory(*library_of_arrays(arrays), seeds, options)


@public_call
def vertex_hops(
    df: Frame,
    *,
    seeds: Any = None,
    num_hops: int | None = None,
    hops: Hops | None = None,
    major: Major = "src",
    columns: ColumnNames | None = None,
    schema: Schema | None = None,
    check: bool = True,
) -> Frame:
    """Return `batch_id`, (`vertex_type`,) `vertex` and `hop`, sorted by all but the last.

    A row at hop h puts its major at hop h and its minor at hop h + 1, seeds are at hop 0, and a
    vertex's hop is the least of these. The options mean what they do in `renumber`.

    >>> import pandas as pd
    >>> vertex_hops(pd.DataFrame({"src": [5, 5], "dst": [8, 9], "hop": [0, 2]}))["hop"].tolist()
    [0, 1, 3]
    """
    options = Options(
        num_hops=num_hops,
        hops=hops,
        major=major,
        columns=columns,
        schema=schema,
        check=check,
        made_up=dask_infers_meta(),
    )
    return (vertex_hops_dask if is_dask(df) else least_hops)(df, seeds, options)


def _renumber_in_memory(
    library: Frames, frame: Any, seeds: Any, options: Options
) -> RenumberResult:
    with library.working_on(frame):
        return renumber_frame(library, frame, seeds, options)
