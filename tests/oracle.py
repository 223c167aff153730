"""The rule in plain Python, written from its statement and sharing nothing with the package."""

from collections import namedtuple

Row = namedtuple("Row", "major minor hop")


def vertex_hops(rows, seeds):
    hops = dict.fromkeys(seeds, 0)
    for row in rows:
        hops[row.major] = min(hops.get(row.major, row.hop), row.hop)
        hops[row.minor] = min(hops.get(row.minor, row.hop + 1), row.hop + 1)
    return hops


def _stable(rows, seeds):
    hops = vertex_hops(rows, seeds)
    as_minor, as_major = {}, {}
    for i, row in enumerate(rows):
        if hops[row.minor] == row.hop + 1:
            as_minor.setdefault(row.minor, i)
        if hops[row.major] == row.hop:
            as_major.setdefault(row.major, i)
    first = {**as_major, **as_minor}
    return seeds + sorted(hops.keys() - set(seeds), key=lambda v: (hops[v], first[v]))


def _sorted(rows, seeds):
    least = dict.fromkeys(seeds, (0, 0))
    for row in rows:
        for vertex, key in ((row.major, (row.hop, 0)), (row.minor, (row.hop, 1))):
            least[vertex] = min(least.get(vertex, key), key)
    return sorted(least, key=lambda v: (least[v], v))


def _sources_first(rows, seeds):
    majors = [row.major for row in sorted(rows, key=lambda row: row.hop)]
    return list(dict.fromkeys(seeds + majors + [row.minor for row in rows]))


def batch_map(rows, seeds=(), order="stable"):
    """Return one batch's vertices in local ID order. Vertices are any comparable values."""
    rule = {"stable": _stable, "sorted": _sorted, "sources_first": _sources_first}[order]
    return rule(list(rows), list(dict.fromkeys(seeds)))


def renumber(src, dst, hop, batch, seeds=None, *, major="src", order="stable", type_of=None):
    """Return local src, local dst, the map's rows (batch, local ID, vertex, hop), and seed IDs.

    `seeds` maps batch to vertices. With `type_of`, each type is numbered from 0.
    """
    seeds, type_of = seeds or {}, type_of or (lambda vertex: 0)
    rows = {b: [] for b in sorted({*batch, *seeds})}
    for s, d, h, b in zip(src, dst, hop, batch, strict=True):
        rows[b].append(Row(s, d, h) if major == "src" else Row(d, s, h))
    local, table = {}, []
    for b, own in rows.items():
        hops, used = vertex_hops(own, seeds.get(b, [])), {}
        for vertex in sorted(batch_map(own, seeds.get(b, []), order), key=type_of):
            local[b, vertex] = used[type_of(vertex)] = used.get(type_of(vertex), -1) + 1
            table.append((b, local[b, vertex], vertex, hops[vertex]))
    return (
        [local[key] for key in zip(batch, src, strict=True)],
        [local[key] for key in zip(batch, dst, strict=True)],
        table,
        {b: [local[b, vertex] for vertex in seeds.get(b, [])] for b in rows},
    )
