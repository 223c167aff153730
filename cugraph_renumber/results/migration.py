"""What lets the pickles of version 0.1.0 load, which name classes by their paths of that time."""

from __future__ import annotations

import pkgutil
import sys
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np
import wrapt

_PACKAGE = "cugraph_renumber"
_OF_JOBS = {
    "census": "Census fingerprints merge",
    "graphs": "Tasks _NamedGraph _replay",
    "pieces": "census_of_piece census_of_rows checked edges_of map_of",
    "seeding": "SeedBook",
}
# For each module of that time, its names that pickles hold, and where they are now.
_MOVED = {
    "alignment": {"align_tables": "tools.alignment.align_tables"},
    "checks.describing": {"Description": "Description"},
    **{
        f"distributed.{module}": dict.fromkeys(names.split(), "results.migration.OfFormerJob")
        for module, names in _OF_JOBS.items()
    },
    "errors": {"RenumberError": "RenumberError"},
    "exports.dgl_graphs": {"ClonableBlock": "ClonableBlock"},
    "inputs.frames.array_frames": {"ArrayFrames": "frames.array_frames.ArrayFrames"},
    "inputs.frames.arrow_frames": {
        name: f"frames.arrow_frames.{name}" for name in ("ArrowFrames", "ArrowType", "PolarsFrames")
    },
    "inputs.frames.cudf_frames": {"CudfFrames": "frames.cudf_frames.CudfFrames"},
    "inputs.frames.pandas_frames": {"PandasFrames": "frames.pandas_frames.PandasFrames"},
    "inputs.schema": {"Schema": "Schema"},
    "inputs.values": {"Text": "frames.Coded"},
    "options": {"Options": "core.options.Options"},
    "sampling": {"NeighborSample": "NeighborSample"},
}


def upgrade_tables(old: dict[str, Any]) -> dict[str, Any]:
    """Return the state of `Tables` from that of the one flat record that it was."""
    library, labels = old["library"], old["labels"]
    if labels is not None and library.on_device and hasattr(labels, "index"):
        labels = library.public_frame(library.build({"id": labels}))
    return {
        **{name: old[name] for name in ("major", "order", "schema", "engine", "roles", "dtypes")},
        "frame": library.public_frame(old["frame"]),
        **dict.fromkeys(("endpoints", "hops", "forms")),
        "map": {
            **{name: old[name] for name in ("batch_ids", "nodes_per_hop", "vertices")},
            **{"labels": labels, "hop": old["vertex_hop"], "subgraph": old["vertex_subgraph"]},
        },
        "seeds": vars(old["seeds"]),
        "rows": {
            **{name: old[name] for name in ("src", "dst", "edge_type", "position", "num_hops")},
            "offsets": old["row_offsets"],
        },
    }


class OfFormerJob:
    """Stands in for a lazy result's seeds, and for its tasks, which are made anew."""

    def __init__(self, *_: Any) -> None:
        pass


def lazy_arguments(old: dict[str, Any]) -> tuple[Any, Any, Any]:
    """Return the frame, seeds and options of a lazy result, from its state of that time."""
    job = old["_job"]
    seeds, options = job.book.seeds, dict(vars(job.options))
    del options["seeds"]
    seeds = type(seeds)(**vars(seeds))
    if seeds.link_order is not None and job.book.batch_ids is not None:
        # Each batch had its sources and then its destinations. Now all the sources come first.
        halves = np.diff(job.book.offsets).repeat(2) // 2
        is_destination = (np.arange(len(halves)) % 2).repeat(halves)
        seeds = seeds.take(np.argsort(is_destination, kind="stable"))
    return job.ddf, seeds, type(job.options)(**options)


class _FormerModules:
    """The last of the finders: it gives an empty module for each of those that are gone."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if any(f"{_PACKAGE}.{former}.".startswith(f"{name}.") for former in _MOVED):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        return None


def _forward(names: dict[str, str], module: ModuleType) -> None:
    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return pkgutil.resolve_name(f"{_PACKAGE}.{names[name]}")

    vars(module)["__getattr__"] = find


sys.meta_path.append(_FormerModules())
for _former, _names in _MOVED.items():
    wrapt.register_post_import_hook(partial(_forward, _names), f"{_PACKAGE}.{_former}")
