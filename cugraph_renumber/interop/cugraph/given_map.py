"""A result from output that is already renumbered, with its local IDs unchanged."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from cugraph_renumber.core import limits
from cugraph_renumber.core.arrays import (
    Array,
    HostArray,
    count_values,
    expand,
    first_true,
    move,
    offsets_of,
    to_host,
)
from cugraph_renumber.core.errors import Option, RenumberError
from cugraph_renumber.core.options import Options, Order
from cugraph_renumber.core.schema import locate
from cugraph_renumber.engines.plan import SEEDS_NEED_BATCHES, check_hops
from cugraph_renumber.frames import Coded, read_host, read_values, take_labels
from cugraph_renumber.inputs.ids import unify
from cugraph_renumber.inputs.sample import find_roles, read_rows
from cugraph_renumber.inputs.seeds import Seeds, read_seeds
from cugraph_renumber.interop.cugraph.compression import local_ids
from cugraph_renumber.interop.cugraph.output import Output, module_for, pick
from cugraph_renumber.results.checks import check_seeded
from cugraph_renumber.results.construct import concat_batches, index_rows
from cugraph_renumber.results.tables import EdgeFrame, Renumbered, SeedTable, Tables, VertexMap

UNSEEN = np.iinfo(np.int32).max
RENUMBER_ADVICE = ("pass ", Option("renumber", True), " to number the original IDs again")


def index_map(output: Output, options: Options) -> Tables:
    """Return tables whose edges and map are right, but which have every vertex at hop 0."""
    library, frame, batch_ids = output.library, output.frame, output.batch_ids
    assert batch_ids is not None and output.map_offsets is not None
    types = options.types.num_vertex_types
    if len(output.map_offsets) != len(batch_ids) * types + 1:
        raise RenumberError(
            f"renumber_map_offsets has {len(output.map_offsets)} entries, which do not fit "
            f"{len(batch_ids)} batches."
        )
    roles = find_roles(library, frame, options)
    rows = read_rows(library, frame, roles, options, None)
    hops = options.num_hops or 1
    if rows.hop is not None and rows.count:
        check_hops(int(rows.hop.min()), int(rows.hop.max()), rows, options.num_hops)
        hops = max(hops, int(rows.hop.max()) + 1)
    limits.check_counts(len(batch_ids), hops, types)
    nodes = np.zeros((len(batch_ids), types, hops + 1), np.int64)
    nodes[:, :, 0] = np.diff(output.map_offsets).reshape(-1, types)

    names = roles["src"], roles["dst"]
    local = {name: local_ids(library.column(frame, name), f"Column {name!r}") for name in names}
    frame = library.assign(frame, {name: ids.copy() for name, ids in local.items()})
    (codes,), labels = unify([read_values(output.vertices, "The map")], [""], leading=1)
    codes = move(codes, module_for(library)).copy()
    vertices = codes if labels is None else take_labels(labels, codes)
    dtypes = {name: library.dtype(library.build({name: vertices[:1]}), name) for name in names}
    no_seeds = SeedTable(np.zeros(len(batch_ids) + 1, np.int64), np.empty(0, np.int32))
    if options.schema is not None:
        no_seeds.vertex_type = np.empty(0, np.int32)
    edges = EdgeFrame(library, frame, roles, dtypes)
    vertex_map = VertexMap(batch_ids, nodes, codes, labels)
    given = Renumbered(edges, vertex_map, no_seeds, options.major, "sorted", options.schema, None)
    return index_rows(concat_batches([replace(given, check=options.check)], frame))


class MapIndex:
    """A map's entries, which are checked to be distinct, and the seeds' places among them."""

    def __init__(self, tables: Tables, seeds: Seeds) -> None:
        self.tables, xp = tables, tables.xp
        self.offsets = tables.map.offsets
        self.owner = expand(np.arange(len(self.offsets) - 1), self.offsets, xp)
        given = [read_values(tables.map.decode(tables.map.vertices), "The map"), seeds.vertex]
        (ids, seed_ids), _ = unify(given, ["The map", "seeds"], leading=1)
        distinct, rank = xp.unique(xp.concatenate([ids, move(seed_ids, xp)]), return_inverse=True)
        self._span, self._seed_rank = len(distinct), rank[len(ids) :]
        keys = self.owner * self._span + rank[: len(ids)]
        self._order = xp.argsort(keys, kind="stable")
        self._keys = keys[self._order]
        if (twice := self._keys[1:] == self._keys[:-1]).any():
            entry = self.name(int(self._order[first_true(twice)]))
            raise RenumberError(f"{entry} is in the map twice. Check the map and its offsets.")
        if tables.schema is not None and tables.schema.node_ranges is not None:
            if tables.map.labels is not None:
                raise RenumberError("The map holds strings, but the schema has integer ID ranges.")
            if (wrong := locate(tables.schema, ids)[0] != tables.map.type_ids()).any():
                raise RenumberError(
                    f"{self.name(first_true(wrong))} is outside the ID ranges of that type. Check "
                    "that the schema has the sampler's vertex_type_offsets."
                )

    def find_seeds(self, owners: HostArray) -> tuple[Array, Array]:
        """Return each seed's place in the map, and whether it is missing."""
        xp = self.tables.xp
        keys = xp.asarray(owners) * self._span + self._seed_rank
        if not len(self._keys):
            return keys, keys >= 0
        at = xp.minimum(xp.searchsorted(self._keys, keys), len(self._keys) - 1)
        return self._order[at], self._keys[at] != keys

    def name(self, place: int) -> str:
        tables = self.tables
        batch, kind = divmod(int(self.owner[place]), tables.map.types)
        vertex = _spell(
            read_host(tables.map.decode(tables.map.vertices[place : place + 1]), "The map"), 0
        )
        of_type = f" of type {tables.schema.node_types[kind]!r}" if tables.schema else ""
        return f"Batch {tables.batch_ids.item(batch)!r}: vertex {vertex}{of_type}"


def keep_local_ids(output: Output, given: object, options: Options, order: Order | None) -> Tables:
    """Work out each vertex's hop from the rows, and check that the map is in that order."""
    tables = index_map(output, options)
    xp, seeds = tables.xp, read_seeds(given, options.schema, tables.edges.roles)
    index = MapIndex(tables, seeds)
    hop, is_major = _hops_by_rows(tables)
    place = xp.arange(len(hop), dtype=np.int64)
    local = place - xp.asarray(index.offsets)[index.owner]
    if given is not None:
        tables, places = _with_seeds(index, seeds)
        hop[places] = 0
    elif order == "sources_first":
        hop[hop == UNSEEN] = 0
    elif output.seed_counts is not None and output.batch_ids is not None:
        counts = output.seed_counts[np.argsort(output.batch_ids, kind="stable")]
        hop[local < xp.asarray(counts)[index.owner]] = 0
    else:
        hop[local < _implied_seeds(index, hop, is_major, local)[index.owner]] = 0
    if (unused := hop == UNSEEN).any():
        raise RenumberError(
            f"{index.name(first_true(unused))} is in the map, but in no edge and not among the "
            "seeds. Check ",
            Option("seeds"),
            ", or ",
            *RENUMBER_ADVICE,
            ".",
        )
    cell = index.owner * (tables.num_hops + 1) + hop
    if order != "sources_first" and (falls := cell[1:] < cell[:-1]).any():
        raise _out_of_order(index, first_true(falls) + 1)
    nodes = tables.map.nodes_per_hop
    nodes = to_host(count_values(cell, nodes.size)).reshape(nodes.shape)
    vertex_map = replace(
        tables.map, nodes_per_hop=nodes, hop=hop if order == "sources_first" else None
    )
    tables = replace(tables, order=order or "sorted", map=vertex_map)
    if given is not None:
        seed_counts = to_host(count_values(index.owner[xp.unique(places)], nodes[:, :, 0].size))
        new_majors = nodes[:, :, 0].ravel() - seed_counts
        check_seeded(tables, new_majors, hops_stated=options.num_hops is not None)
    return tables


def _hops_by_rows(tables: Tables) -> tuple[Array, Array]:
    """Return the hop that the rows give each map entry, or UNSEEN, and whether it is a major."""
    xp = tables.xp
    each = np.tile(np.arange(tables.num_hops, dtype=np.int32), len(tables.batch_ids))
    of_rows = expand(each, tables.rows.offsets, xp)
    if tables.rows.position is not None:
        of_rows = of_rows[tables.rows.position]
    hop = xp.full(len(tables.map.vertices), UNSEEN, dtype=np.int32)
    xp.minimum.at(hop, tables.map_rows(tables.major), of_rows)
    is_major = hop != UNSEEN
    xp.minimum.at(hop, tables.map_rows("dst" if tables.major == "src" else "src"), of_rows + 1)
    return hop, is_major


def _implied_seeds(index: MapIndex, hop: Array, is_major: Array, local: Array) -> Array:
    """Return how many entries of each map must be seeds, for the rest to be in hop order.

    `retain_seeds` puts seeds that have no edges of their own among the hop-0 majors. Such a seed
    shows by being in no row, or by coming before a vertex that the rows give an earlier hop.
    """
    xp, owner = index.tables.xp, index.owner
    shows = (hop == 0) | (hop == UNSEEN)
    shows[:-1] |= (hop[:-1] > hop[1:]) & (owner[:-1] == owner[1:])
    least = xp.zeros(len(index.offsets) - 1, dtype=np.int32)
    xp.minimum.at(least, owner[shows], (-1 - local[shows]).astype(np.int32))
    counts = -least
    implied = (local < counts[owner]) & (hop > 0)
    if (expanded := implied & is_major).any():  # as a seed, it would have had edges at hop 0
        raise _out_of_order(index, first_true(expanded))
    # Once seeds are known to be retained, the next entry may be one too, unless it is a major.
    if implied.any() and (doubtful := (local == counts[owner]) & ~is_major).any():
        raise RenumberError(
            f"{index.name(first_true(doubtful))} may be a seed or a neighbour: the map keeps seeds "
            "that have no edges, and does not say where they end. Pass ",
            Option("seeds"),
            ", or ",
            *RENUMBER_ADVICE,
            ".",
        )
    return counts


def _out_of_order(index: MapIndex, place: int) -> RenumberError:
    return RenumberError(
        f"{index.name(place)} is out of hop order in the map. Check ",
        Option("major"),
        " and ",
        Option("seeds"),
        ", or ",
        *RENUMBER_ADVICE,
        ". ",
        Option("order", "sources_first"),
        " keeps such a map, but gives no blocks.",
    )


def _with_seeds(index: MapIndex, seeds: Seeds) -> tuple[Tables, Array]:
    """Return the tables with these seeds, and the seeds' places in the map."""
    tables, xp = index.tables, index.tables.xp
    batch = _seed_batches(tables, seeds)
    owners = batch * tables.map.types + (0 if seeds.vertex_type is None else seeds.vertex_type)
    places, missing = index.find_seeds(owners)
    if missing.any():
        seed = first_true(missing)
        raise RenumberError(
            f"Batch {tables.batch_ids.item(batch[seed])!r}: seed {_spell(seeds.vertex, seed)} is "
            f"not in the map. Without retain_seeds, cuGraph leaves out seeds that have no edges; ",
            *RENUMBER_ADVICE,
            ".",
        )
    order = np.argsort(batch, kind="stable")

    def grouped(values: HostArray | None) -> HostArray | None:
        return None if values is None else values[order]

    table = SeedTable(
        offsets_of(np.bincount(batch, minlength=len(tables.batch_ids))),
        xp.asarray((pick(places, order) - index.offsets[owners[order]]).astype(np.int32)),
        grouped(seeds.vertex_type),
        seeds.link_order is not None,
        grouped(seeds.edge_type),
        grouped(seeds.label),
        {name: values[order] for name, values in seeds.columns.items()},
    )
    return replace(tables, seeds=table), places


def _seed_batches(tables: Tables, seeds: Seeds) -> HostArray:
    """Return the position of each seed's batch."""
    if seeds.batch is None:
        if len(seeds.vertex) and len(tables.batch_ids) != 1:
            raise RenumberError(SEEDS_NEED_BATCHES)
        return np.zeros(len(seeds.vertex), np.int64)
    given = [read_host(tables.batch_ids, "The batch IDs"), seeds.batch]
    (known, named), _ = unify(given, ["batch_id", "batch_id of the seeds"], leading=1, sort=True)
    sizes = np.ones(len(named), np.int64) if seeds.sizes is None else seeds.sizes
    if (absent := ~np.isin(named, known) & (sizes > 0)).any():
        raise RenumberError(
            f"The seeds have batch {_spell(seeds.batch, first_true(absent))}, but the output does "
            "not. Newer samplers count batches from 0, so pass your own IDs as ",
            Option("batch_ids"),
            "; and most releases drop a batch without edges, so leave its seeds out.",
        )
    return known.searchsorted(named).repeat(sizes)


def _spell(values: object, row: int) -> str:
    if isinstance(values, Coded):
        return repr(Coded(values.codes[row : row + 1], values.labels).decode()[0])
    return str(np.asarray(values)[row])
