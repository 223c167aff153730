"""A small batch as a picture: one column a hop, with each vertex's new and old ID."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cugraph_renumber.core.arrays import HostArray, to_host
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.frames import Coded, read_host
from cugraph_renumber.results.access import locate_batch
from cugraph_renumber.results.batch import Batch
from cugraph_renumber.results.tables import Tables

MAX_PER_HOP, MAX_HOPS, MAX_EDGES = 40, 8, 300
_LONGEST_ID, _LONGEST_NAME = 20, 48
_RADIUS = 10  # of a vertex, in points
# Users' IDs and names are text, whatever `$` or `_` they hold.
_VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}


class _Vertices(NamedTuple):
    """One entry a row of the batch's map."""

    x: HostArray  # the hop
    y: HostArray
    kind: HostArray


def plot_batch(batch: Batch, ax: Any = None) -> Any:
    """Draw a batch on `ax`, or on a new figure, and return the axes.

    A circle holds a vertex's local ID, with its original ID below. Arrows run from src to dst.
    Colour is the hop, or in a typed batch the type.
    """
    whole, position = locate_batch(batch)
    tables = whole.select(position, position + 1)
    per_hop = tables.map.nodes_per_hop[0].sum(axis=0)
    _check_size(per_hop, len(tables.rows.src))
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise RenumberError(
            "Plotting needs matplotlib: pip install 'cugraph-renumber[plot]'."
        ) from error
    if ax is None:
        width = 1 + 2.1 * len(per_hop) + (2.5 if tables.schema else 0)
        height = max(2.6, 1.1 + 0.55 * int(per_hop.max()))
        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]

    vertices = _place(tables, per_hop)
    _draw_edges(ax, tables, vertices)
    _draw_vertices(ax, tables, vertices)
    _draw_frame(ax, per_hop, batch.batch_id)
    if tables.schema is not None:
        _draw_legend(ax, tables, vertices)
    return ax


def _check_size(per_hop: HostArray, edges: int) -> None:
    if per_hop.max() > MAX_PER_HOP or len(per_hop) - 1 > MAX_HOPS or edges > MAX_EDGES:
        raise RenumberError(
            f"This batch is too large to read as a picture: {edges:,} edges, {len(per_hop) - 1:,} "
            f"hops and up to {per_hop.max():,} vertices in a hop, where the limits are "
            f"{MAX_EDGES}, {MAX_HOPS} and {MAX_PER_HOP}. Sample fewer seeds or neighbours."
        )


def _place(tables: Tables, per_hop: HostArray) -> _Vertices:
    """Spread each hop's vertices down its column, by type and then by local ID."""
    hop = to_host(tables.map.hops())
    y = np.empty(len(hop))
    for column, count in enumerate(per_hop.tolist()):
        y[hop == column] = (np.arange(count) + 0.5) * per_hop.max() / max(count, 1)
    return _Vertices(hop, y, to_host(tables.map.type_ids()))


def _draw_edges(ax: Any, tables: Tables, vertices: _Vertices) -> None:
    from matplotlib.patches import FancyArrowPatch

    src, dst = (to_host(tables.map_rows(role)).tolist() for role in ("src", "dst"))
    colours = ["0.5"] * len(src)
    if tables.rows.edge_type is not None:
        colours = list(map(_edge_colour, tables.rows.edge_type.tolist()))
    parallel: dict[tuple[int, int], int] = {}
    for a, b, colour in zip(src, dst, colours, strict=True):
        earlier = parallel[a, b] = parallel.get((a, b), -1) + 1
        start, end = ((vertices.x[v], vertices.y[v]) for v in (a, b))
        if a == b:  # a loop on the upper left, clear of other edges; arms are in pixels
            arm = (26 + 6 * earlier) * ax.figure.dpi / 72
            shape = f"arc,angleA=100,angleB=155,armA={arm},armB={arm},rad={arm / 3}"
        else:
            # Bend what would otherwise run through vertices, or over the reverse edge.
            onward = (end[0] - start[0]) * (1 if tables.major == "src" else -1)
            bend = 0 if onward == 1 else 0.12 if onward else 0.45
            shape = f"arc3,rad={bend + 0.07 * earlier}"
        arrow = FancyArrowPatch(
            start,
            end,
            arrowstyle="-|>",
            connectionstyle=shape,
            mutation_scale=11,
            shrinkA=_RADIUS + 1,
            shrinkB=_RADIUS + 1,
            color=colour,
            linewidth=1,
            zorder=1,
        )
        ax.add_artist(arrow)


def _draw_vertices(ax: Any, tables: Tables, vertices: _Vertices) -> None:
    shades = vertices.x if tables.schema is None else vertices.kind
    colours = [_vertex_colour(shade) for shade in shades.tolist()]
    ax.scatter(vertices.x, vertices.y, (2 * _RADIUS) ** 2, colours, edgecolors="0.3", zorder=3)
    local = np.arange(len(shades)) - tables.map.offsets[vertices.kind]
    ids = read_host(tables.map.decode(tables.map.vertices), "The map")
    old_ids = (ids.decode() if isinstance(ids, Coded) else ids).tolist()
    backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.5}
    style = {"ha": "center", "color": "black", **_VERBATIM}
    for x, y, new, old in zip(vertices.x, vertices.y, local.tolist(), old_ids, strict=True):
        ax.text(x, y, str(new), va="center_baseline", size=10, weight="bold", zorder=4, **style)
        ax.annotate(
            _short(old, _LONGEST_ID),
            (x, y),
            (0, -_RADIUS - 2),
            textcoords="offset points",
            va="top",
            size=8,
            bbox=backing,
            zorder=2,
            **style,
        )


def _draw_frame(ax: Any, per_hop: HostArray, batch_id: object) -> None:
    hops = range(len(per_hop))
    ax.set_xticks(hops, [f"hop {hop}" for hop in hops])
    ax.set(yticks=[], xlim=(-0.45, len(per_hop) - 0.55), ylim=(max(per_hop.max(), 1) + 0.2, 0))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    title = f"Batch {_short(batch_id, _LONGEST_ID)}: local IDs, with original IDs below"
    ax.set_title(title, size=10, **_VERBATIM)


def _draw_legend(ax: Any, tables: Tables, vertices: _Vertices) -> None:
    from matplotlib.lines import Line2D

    handles, names = [], []
    for kind in np.unique(vertices.kind).tolist():
        colour = _vertex_colour(kind)
        handles.append(Line2D([], [], ls="", marker="o", ms=10, color=colour, mec="0.3"))
        names.append(tables.types.vertex_names[kind])
    for kind in np.unique(to_host(tables.rows.edge_type)).tolist():
        handles.append(Line2D([], [], color=_edge_colour(kind)))
        names.append(":".join(tables.types.edge_names[kind]))
    # The names go in afterwards, because matplotlib hides labels that start with "_".
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    legend = ax.legend(handles, ["type"] * len(names), frameon=False, fontsize=9, **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=_short(name, _LONGEST_NAME), **_VERBATIM)


def _vertex_colour(index: int) -> Any:
    from matplotlib import colormaps

    return colormaps["Set3"](index % 12)


def _edge_colour(kind: int) -> Any:
    from matplotlib import colormaps

    return colormaps["tab10"](kind % 10)


def _short(value: object, longest: int) -> str:
    """Return one printable line, keeping both ends of a long one."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
    kept = longest // 2 - 1
    return text if len(text) <= longest else f"{text[:kept]}...{text[-kept:]}"
