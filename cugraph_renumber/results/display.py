"""How a result prints, in a terminal and in a notebook."""

from __future__ import annotations

from html import escape

from cugraph_renumber.results.tables import Tables

SHOWN_BATCHES, SHOWN_HOPS = 5, 8


def as_text(tables: Tables) -> str:
    return f"<RenumberResult: {_summary(tables)}>"


def as_html(tables: Tables) -> str:
    shown = min(len(tables.batch_ids), SHOWN_BATCHES)
    nodes, edges = tables.map.nodes_per_hop[:shown].sum(axis=1), tables.rows.per_hop
    rows = [_row("th", "batch_id", "nodes per hop", "edges per hop")]
    for b in range(shown):
        counts = _short(nodes[b].tolist()), _short(edges[b].tolist())
        rows.append(_row("td", str(tables.batch_ids[b]), *counts))
    if more := len(tables.batch_ids) - shown:
        rows.append(_row("td", f"{more:,} more", "", ""))
    heading = f"<b>RenumberResult</b>: {escape(_summary(tables))}"
    return f"<div><p>{heading}</p><table>{''.join(rows)}</table></div>"


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def _summary(tables: Tables) -> str:
    parts = [
        counted(len(tables.batch_ids), "batch", "batches"),
        counted(len(tables.rows.src), "edge", "edges"),
        counted(len(tables.map.vertices), "vertex", "vertices"),
        counted(tables.num_hops, "hop", "hops"),
    ]
    if schema := tables.schema:
        parts.append(counted(len(schema.node_types), "vertex type", "vertex types"))
        parts.append(counted(len(schema.edge_types), "edge type", "edge types"))
    options = f"major={tables.major}, order={tables.order}, {tables.edges.library.name}"
    return f"{', '.join(parts)}; {options}"


def _short(counts: list[int]) -> str:
    shown = ", ".join(map(str, counts[:SHOWN_HOPS]))
    return shown + (", ..." if len(counts) > SHOWN_HOPS else "")


def _row(tag: str, *cells: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"
