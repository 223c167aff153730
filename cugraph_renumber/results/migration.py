"""What lets the pickles of release 61b0be2 load. Later ones name only the package itself."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any

_PACKAGE = "cugraph_renumber"
# The modules that those pickles name and that are gone, with their parents, and the module that
# has their names now. The pickles also name classes in results/, store/ and inputs/seeds.py.
_MOVED = {
    **dict.fromkeys(["checks", "checks.describing", "errors", "inputs.schema"], "."),
    **dict.fromkeys(["exports", "exports.dgl_graphs"], "."),
    "alignment": ".tools.alignment",
    "inputs.frames": ".frames",
    "inputs.frames.array_frames": ".frames.array_frames",
    "inputs.frames.arrow_frames": ".frames.arrow_frames",
    "inputs.frames.cudf_frames": ".frames.cudf_frames",
    "inputs.frames.pandas_frames": ".frames.pandas_frames",
}


def alias_moved_modules() -> None:
    """Let pickle find the classes. Call it once the package has its public names."""
    for former, current in _MOVED.items():
        sys.modules[f"{_PACKAGE}.{former}"] = import_module(current, _PACKAGE)
    sampling = vars(import_module(".sampling", _PACKAGE))
    sampling["NeighborSample"] = sys.modules[_PACKAGE].NeighborSample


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
