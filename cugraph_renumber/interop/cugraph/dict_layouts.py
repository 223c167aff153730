"""The dicts and tuples of arrays that pylibcugraph's samplers return."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, expand, first_true, move, to_host
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.frames import library_of_arrays, read_integers
from cugraph_renumber.inputs.columns import EDGE_ROLES, match_roles, normalize_name
from cugraph_renumber.interop.cugraph.compression import decompress, local_ids
from cugraph_renumber.interop.cugraph.frame_layouts import read_frames
from cugraph_renumber.interop.cugraph.output import (
    ImportOptions,
    Output,
    add_batches,
    add_hops,
    check_offsets,
    module_for,
    pick,
    ranges_per_batch,
)

PROPERTIES = ("weight", "edge_id", "edge_type", "edge_start_time", "edge_end_time")
_EDGE_KEYS = ("majors", "minors", *PROPERTIES, "hop_id")
_HOPS, _TYPED_HOPS = "label_hop_offsets", "label_type_hop_offsets"
_OFFSETS = ("major_offsets", "renumber_map_offsets", "edge_renumber_map_offsets", "input_offsets")
_SPELLINGS = {
    "majors": ("majors", "sources"),
    "minors": ("minors", "destinations"),
    "hop_id": EDGE_ROLES["hop"],
    **{role: EDGE_ROLES[role] for role in ("batch_id", "edge_type", "edge_id")},
    "renumber_map": ("renumbermap", "map"),
}


def is_sampler_dict(value: object) -> bool:
    return isinstance(value, Mapping) and ("minors" in value or "destinations" in value)


def read_tuple(arrays: Sequence[Any], request: ImportOptions) -> Output:
    """Read the 8 arrays of releases 23.06 and 23.08, or the 10 that include a map."""
    names = ("sources", "destinations", *PROPERTIES[:3], "batch_id", "offsets", "hop_id", "map")
    given = dict(zip((*names, "renumber_map_offsets"), arrays, strict=False))
    given = {name: array for name, array in given.items() if array is not None}
    edges = {name: given[name] for name in (*names[:5], "hop_id") if name in given}
    if "offsets" not in given or "batch_id" not in given:
        raise RenumberError("The tuple has no batch IDs or offsets; use with_edge_properties=True.")
    cuts = {n: to_host(_integers(given, n)) for n in given if "offsets" in n or n == "batch_id"}
    longest = max(map(len, cuts.values()))
    padded = {
        name: np.array([*a.tolist(), *[None] * (longest - len(a))]) for name, a in cuts.items()
    }
    return read_frames(edges, padded, given.get("map"), request)


def read_dict(result: Mapping[str, Any], request: ImportOptions) -> Output:
    """Read the dict of any release. Absent keys may be None or left out."""
    given = _by_usual_keys(result)
    compressed = "major_offsets" in given
    keys = [key for key in _EDGE_KEYS if key in given and not (compressed and key == "majors")]
    output = Output(*library_of_arrays({key: given[key] for key in keys}))
    batches = _read_map(output, given, request)
    labels = _integers(given, "batch_id") if "batch_id" in given else None
    key = _TYPED_HOPS if _TYPED_HOPS in given else _HOPS
    if key not in given:
        _without_offsets(output, given, labels, batches, request)
        return output
    offsets = to_host(_integers(given, key))
    if not compressed:
        offsets = check_offsets(offsets, len(given["minors"]), key, "edges")
    if batches is None:
        batches = _count_batches(offsets, labels, request)
    types = _edge_types(request) if key == _TYPED_HOPS else 1
    kind = "batches" if types == 1 else "pairs of batch and edge type; check the schema"
    hops = ranges_per_batch(offsets, batches * types, key, kind)
    if compressed:
        listed = _integers(given, "majors") if "majors" in given else None
        offsets = decompress(
            output, _integers(given, "major_offsets"), listed, offsets, hops, request
        )
    if not batches:
        offsets = offsets[:1]
    _name_batches(output, labels, batches)
    add_batches(output, offsets[:: hops * types], request)
    if key == _TYPED_HOPS:
        _add_types(output, given, offsets[::hops], types)
    elif output.vertices is None:
        offsets, hops = _without_flat_fanout(offsets, hops, request)
    add_hops(output, offsets, hops, request)
    return output


def _by_usual_keys(result: Mapping[str, Any]) -> dict[str, Any]:
    given = {key: array for key, array in result.items() if array is not None}
    for usual, key in match_roles(list(given), _SPELLINGS, {}, "Drop one.").items():
        given[usual] = given.pop(str(key))
    if "minors" not in given:
        raise RenumberError(f"The dict needs minors, but has {list(given)}.")
    for key in given:
        if "offsets" in normalize_name(key) and key not in (_HOPS, _TYPED_HOPS, *_OFFSETS):
            raise RenumberError(
                f"pylibcugraph's dict has no key {key!r}. Name offsets by batch and hop {_HOPS}."
            )
    return given


def _integers(given: Mapping[str, Any], key: str) -> Array:
    if key not in given:
        raise RenumberError(f"The dict needs {key}, but has {list(given)}.")
    return read_integers(given[key], key)


def _edge_types(request: ImportOptions) -> int:
    if request.options.schema is None:
        raise RenumberError(
            f"The output is typed: it has {_TYPED_HOPS}. Pass ", Option("schema"), "."
        )
    return len(request.options.schema.edge_types)


def _read_map(output: Output, given: Mapping[str, Any], request: ImportOptions) -> int | None:
    """Take the map, if there is one, and return how many batches it has."""
    output.typed = _TYPED_HOPS in given
    if output.typed and "major_offsets" in given:
        raise RenumberError(f"The dict has both {_TYPED_HOPS} and major_offsets; typed is COO.")
    if "edge_renumber_map" in given and not output.typed:
        raise RenumberError(f"The dict has edge_renumber_map, so it needs {_TYPED_HOPS}.")
    if "renumber_map" not in given:
        if ("renumber_map_offsets" in given or output.typed) and len(given["minors"]):
            raise RenumberError("The dict's offsets are of renumbered output; add renumber_map.")
        return None
    output.vertices = given["renumber_map"]
    size = len(output.vertices)
    if "renumber_map_offsets" not in given and not output.typed:
        output.map_offsets = np.array([0, size])
        return 1
    offsets = to_host(_integers(given, "renumber_map_offsets"))
    output.map_offsets = check_offsets(offsets, size, "renumber_map_offsets", "map entries")
    types = 1
    if output.typed and _edge_types(request) and request.options.schema:
        types = len(request.options.schema.node_types)
    batches, rest = divmod(len(offsets) - 1, types)
    if rest:
        raise RenumberError(
            f"renumber_map_offsets has {len(offsets)} entries, which do not fit the schema's "
            f"{types} vertex types."
        )
    return batches


def _without_offsets(
    output: Output,
    given: Mapping[str, Any],
    labels: Array | None,
    batches: int | None,
    request: ImportOptions,
) -> None:
    """With one batch and no hops, cuGraph gives no offsets into the edges."""
    edges = len(given["minors"])
    if batches is None and labels is not None and len(labels) == edges:
        output.assign("batch_id", labels)
        return
    if batches not in (None, 1) or (labels is not None and len(labels) not in (1, edges)):
        raise RenumberError(f"The dict has several batches, so it needs {_HOPS}.")
    if "major_offsets" in given:
        rows = _integers(given, "major_offsets")
        listed = _integers(given, "majors") if "majors" in given else None
        decompress(output, rows, listed, np.array([0, len(rows) - 1]), 1, request)
    _name_batches(output, labels, 1)
    add_batches(output, np.array([0, edges]), request)


def _name_batches(output: Output, labels: Array | None, batches: int) -> None:
    """`batch_id` has an entry for each batch in old releases, and for each edge in new ones."""
    edges = output.library.length(output.frame)
    if labels is None or not (edges or len(labels)):
        output.batch_ids = np.arange(batches, dtype=np.int32)
    elif len(labels) == batches and len(np.unique(to_host(labels))) == batches:
        output.batch_ids = to_host(labels).copy()
    elif len(labels) == edges:
        output.assign("batch_id", labels)
    else:
        raise RenumberError(
            f"batch_id has {len(labels):,} entries. It needs one for each of the {edges:,} edges, "
            f"or a different one for each of the {batches:,} batches."
        )


def _count_batches(offsets: HostArray, labels: Array | None, request: ImportOptions) -> int:
    """Split the number of ranges into batches x hops, where no map says how."""
    cells, edges = len(offsets) - 1, int(offsets[-1])
    if labels is not None and len(labels) != edges:
        return len(labels)
    if not cells:
        return 0
    strides = np.flatnonzero(cells % np.arange(1, cells + 1) == 0) + 1
    if labels is not None and edges:
        filled = np.flatnonzero(offsets[1:] > offsets[:-1])
        named = pick(labels, offsets[filled])
        strides = np.array(
            [s for s in strides if _stride_fits(int(s), cells, filled, named)], np.int64
        )
        if not len(strides):
            raise RenumberError(f"batch_id does not agree with {_HOPS} for any number of hops.")
    if request.batch_ids is not None and len(strides) > 1:
        strides = strides[strides * len(request.batch_ids) == cells]
    if (hops := request.options.num_hops) and len(strides) > 1:
        schema = request.options.schema
        wanted = [hops * len(schema.edge_types), hops] if schema else [hops]
        strides = np.array([stride for stride in wanted if stride in strides][:1])
    if len(strides) != 1:
        raise RenumberError(
            f"{_HOPS} has {cells} ranges, and nothing shows how they divide into batches and "
            "hops. Pass ",
            Option("num_hops"),
            ", the number of hops that the sampler was asked for.",
        )
    return cells // int(strides[0])


def _stride_fits(stride: int, cells: int, filled: HostArray, named: HostArray) -> bool:
    """Say whether the filled ranges can have these batch IDs, with `stride` ranges a batch."""
    if (filled // stride == named).all():
        return True
    firsts = filled[np.append(True, named[1:] != named[:-1])]
    return len(firsts) * stride == cells and (firsts == np.arange(0, cells, stride)).all()


def _without_flat_fanout(
    offsets: HostArray, hops: int, request: ImportOptions
) -> tuple[HostArray, int]:
    """The typed sampler leaves room for hops x edge types hops. Drop the ranges it never fills."""
    schema = request.options.schema
    real = request.options.num_hops or (hops // len(schema.edge_types) if schema else hops)
    if not real or hops % real or real == hops or len(offsets) == 1:
        return offsets, hops
    if np.diff(offsets).reshape(-1, hops)[:, real:].any():
        return offsets, hops
    return np.append(offsets[:-1].reshape(-1, hops)[:, :real], offsets[-1]), real


def _add_types(output: Output, given: Mapping[str, Any], offsets: HostArray, types: int) -> None:
    """Take edge types from the offsets, as `edge_type` is a mere count, and restore edge IDs."""
    xp = module_for(output.library)
    each = np.tile(np.arange(types, dtype=np.int32), (len(offsets) - 1) // types)
    output.assign("edge_type", expand(each, offsets, xp))
    if "edge_id" not in given or not len(given["edge_id"]):
        return
    ids = move(_integers(given, "edge_renumber_map"), xp)
    subject = "edge_renumber_map_offsets"
    starts = check_offsets(to_host(_integers(given, subject)), len(ids), subject, "edge IDs")
    if len(starts) != len(offsets):
        raise RenumberError(
            f"{subject} has {len(starts)} entries, but the batches and edge types "
            f"need {len(offsets)}."
        )
    place = local_ids(output.frame["edge_id"], "edge_id") + expand(starts[:-1], offsets, xp)
    if (outside := place >= expand(starts[1:], offsets, xp)).any():
        raise RenumberError(f"edge_id is past the end of its map at row {first_true(outside)}.")
    output.assign("edge_id", ids[place])
