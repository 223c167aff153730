"""`cugraph-renumber run`: renumber files, and store the result."""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from cugraph_renumber.cli import arguments
from cugraph_renumber.cli.clusters import open_cluster
from cugraph_renumber.cli.csv_files import CsvOptions
from cugraph_renumber.cli.datasets import Dataset, open_datasets
from cugraph_renumber.cli.info import roles_of, size_of
from cugraph_renumber.cli.messages import printable
from cugraph_renumber.cli.readers import Reader
from cugraph_renumber.cli.roles import RoleFinder
from cugraph_renumber.cli.sources import FORMATS, Source, find_sources, format_of, identity_of
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import ENGINES, MAJORS, ORDERS, SPLITS, Options
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.distributed.files import SeedFiles, map_files, store_files
from cugraph_renumber.frames.host_forms import concatenate
from cugraph_renumber.inputs.seeds import LinkSeeds
from cugraph_renumber.interop.cugraph.bulk_sampler import bulk_sampler_files, read_bulk_sampler
from cugraph_renumber.results.display import counted
from cugraph_renumber.store.drafts import Draft
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import read_manifest
from cugraph_renumber.store.writing import PartRecord, commit, open_draft, write_part

_PLAIN_OPTIONS = ("num_hops", "hops", "major", "order", "disjoint", "threads", "check")
_DECIMALS = {"point": ".", "comma": ","}
_BULK_OPTIONS = ("renumber", "compression", "compress_per_hop")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, positive = parser.add_argument, arguments.positive
    add("inputs", metavar="INPUT", nargs="+", help="files, directories or globs; URLs too")
    add("output", metavar="OUTPUT", help="the directory or URL to store the result in")
    add("--overwrite", action="store_true", help="replace the result that is there")
    add("--quiet", "-q", action="store_true", help="print nothing but errors and warnings")
    arguments.add_storage_options(parser)

    add = parser.add_argument_group("numbering").add_argument
    add("--seeds", metavar="FILE", help="Parquet or CSV with batch_id and vertex, or src and dst")
    add("--num-hops", type=positive, metavar="N", help="by default the largest hop plus one")
    add(
        "--hops",
        type=arguments.integers,
        metavar="A,B,...",
        help="the hop column's values from the seeds outwards, as in 1,2,3 or 2,1,0",
    )
    add("--major", choices=MAJORS, help="the endpoint that was expanded; by default src")
    add("--order", choices=ORDERS, help="by default stable")
    add("--disjoint", metavar="COLUMN", help="the column with the position of each row's seed")
    add("--schema", metavar="FILE", help="the JSON of a Schema, or a DistDGL partition config")
    add("--per-type-ids", action="store_true", help="ignore the schema's global ID ranges")
    add("--link-order", choices=("given", "sorted"), help="of seed pairs; by default given")
    add("--link-edge-type", metavar="NAME", help="the edge type of all seed pairs")
    add("--split-batches", choices=SPLITS, help="for a batch in several files; by default raise")
    add(
        "--no-check",
        dest="check",
        action="store_const",
        const=False,
        help="number rows that contradict their seeds or these flags, and let them be exported",
    )

    add = parser.add_argument_group("columns").add_argument
    add_role = partial(add, action="append", default=[], metavar="ROLE=NAME")
    add_role(
        "--column",
        type=arguments.edge_column,
        help="the column of a role, as in src=u or batch_id=epoch,step; batch_id=step, with its "
        "comma says that step is the whole key, and hop='' that there is none",
    )
    add_role("--seed-column", type=arguments.seed_column, help="likewise for the seeds")
    add_names = partial(add, type=arguments.names, metavar="A,B,...")
    add_names("--names", help="for CSV files with no header: the names of their columns, in order")
    add_names("--seed-names", help="likewise for seeds with no header")

    add = parser.add_argument_group("reading").add_argument
    add("--format", choices=FORMATS, help="by default what the file names show")
    add("--sep", type=arguments.separator, help="by default one of , ; | and tab")
    add("--decimal", choices=_DECIMALS, help="in CSV numbers, where the cells leave it open")
    add("--encoding", type=arguments.encoding, default="utf-8", help="by default utf-8")
    add("--skip-rows", type=positive, default=0, metavar="N", help="lines above the CSV header")
    add(
        "--text-column",
        action="append",
        default=[],
        metavar="NAME",
        help="a CSV column without a role that is to stay text, as it is spelt",
    )
    add("--string-ids", action="store_true", help="read the vertex IDs of a CSV file as text")

    add = parser.add_argument_group("BulkSampler directories").add_argument
    add(
        "--renumber-again",
        dest="renumber",
        action="store_const",
        const=True,
        help="number by the rule, instead of keeping the files' own local IDs",
    )
    add("--compression", help="what the sampler was given: CSR or CSC")
    add("--compress-per-hop", action=argparse.BooleanOptionalAction, help="likewise")

    group = parser.add_argument_group("where it runs")
    group.add_argument("--engine", choices=ENGINES, help="by default cpu, or cuda on GPU workers")
    group.add_argument("--threads", type=positive, metavar="N", help="for the CPU engine")
    add = group.add_mutually_exclusive_group().add_argument
    add("--scheduler", metavar="ADDRESS", help="of a running dask cluster")
    add("--workers", type=positive, metavar="N", help="start local workers, on GPUs if any")


def run(args: argparse.Namespace) -> int:
    start = time.perf_counter()
    with open_draft(
        args.output, overwrite=args.overwrite, storage_options=args.storage_options
    ) as draft:
        options, inputs = _options(args), _find_inputs(args, draft.folder)
        _refuse_own_tables(draft, inputs)
        bulk_paths = _bulk_sampler_paths(args, inputs[0][0])
        with open_cluster(args.scheduler, args.workers, args.engine) as (client, engine):
            # BulkSampler's files may keep their local IDs, and then take no engine.
            options["engine"] = args.engine if bulk_paths and not args.renumber else engine
            where: dict[str, Any] = {"client": client, "progress": not args.quiet}
            if bulk_paths:
                seeds = open_datasets(inputs[1:], args.string_ids, **where)
                convert = partial(
                    _convert, draft, _bulk_options(args, options), seeds, _links(args)
                )
                commit(draft, map_files(convert, list(enumerate(bulk_paths)), **where))
            else:
                edges, *seeds = open_datasets(inputs, args.string_ids, **where)
                given = _links(args)(SeedFiles(*seeds[0])) if seeds else None
                chosen = Options(**options, **_given(args, ("split_batches",)))
                store_files(edges.files, edges.blank, given, chosen, draft, **where)
    if not args.quiet:
        print(*map(printable, _summary(draft.folder, time.perf_counter() - start)), sep="\n")
    return 0


def _options(args: argparse.Namespace) -> dict[str, Any]:
    options = _given(args, _PLAIN_OPTIONS)
    if args.column:
        options["columns"] = dict(args.column)
    if args.schema is not None:
        options["schema"] = _read_schema(args)
    elif args.per_type_ids:
        raise RenumberError("--per-type-ids needs --schema.")
    return options


def _find_inputs(args: argparse.Namespace, output: Folder) -> list[tuple[list[Source], Reader]]:
    """Return the files of the edges with their reader, and then those of the seeds, if any."""
    csv = CsvOptions(
        args.sep, args.encoding, args.skip_rows, args.names, _DECIMALS.get(args.decimal)
    )
    roles = RoleFinder.of_edges(dict(args.column) | _given(args, ("disjoint",)))
    keys = {"batch_id", "hop", "edge_type", *roles.chosen}
    find = partial(find_sources, storage_options=args.storage_options, keys=keys)
    named = [Folder.at(path, args.storage_options) for path in (args.schema, args.seeds) if path]
    ignored = set(map(identity_of, [output, *named]))
    if args.seeds is None:
        if args.link_order or args.link_edge_type:
            raise RenumberError("--link-order and --link-edge-type need --seeds.")
        if args.seed_column or args.seed_names:
            raise RenumberError("--seed-column and --seed-names need --seeds.")
        return [
            (find(args.inputs, args.format, ignored=ignored), Reader(csv, roles, args.text_column))
        ]
    seed_format = None if format_of(args.seeds) else args.format
    seeds = find([args.seeds], seed_format, ignored=ignored - {identity_of(named[-1])})
    of_seeds = {source.identity for source in seeds}
    edges = find(args.inputs, args.format, ignored=ignored | of_seeds)
    if 0 < len(both := [source for source in edges if source.identity in of_seeds]) < len(edges):
        raise RenumberError(f"{both[0]} holds the seeds, but is also named as INPUT. Leave it out.")
    seed_csv = replace(csv, skip_rows=0, names=args.seed_names)
    return [
        (edges, Reader(csv, roles, args.text_column)),
        (seeds, Reader(seed_csv, roles.for_seeds(dict(args.seed_column)), args.text_column)),
    ]


def _refuse_own_tables(draft: Draft, inputs: list[tuple[list[Source], Reader]]) -> None:
    """They hold local IDs, and the run would replace the only map back from those."""
    tables = tuple(f"{identity_of(draft.folder)}/{name}/" for name in draft.kind.directories)
    for source in (source for sources, _ in inputs for source in sources):
        if source.identity.startswith(tables):
            raise RenumberError(f"{source} is part of the result at OUTPUT, and not a sample.")


def _links(args: argparse.Namespace) -> Callable[[Any], Any]:
    """Return what makes the `seeds` option of a table of seeds."""
    if args.link_order or args.link_edge_type:
        return partial(LinkSeeds, order=args.link_order or "given", edge_type=args.link_edge_type)
    return lambda seeds: seeds


def _given(args: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _bulk_sampler_paths(args: argparse.Namespace, sources: list[Source]) -> list[str]:
    """Return what to read at a time, if the input is that of cuGraph's BulkSampler."""
    urls = [str(source) for source in sources]
    listed = partial(bulk_sampler_files, storage_options=_remote_options(args))
    kinds = {url.rpartition("/")[2].startswith("batch=") and bool(listed(url)): url for url in urls}
    if len(kinds) > 1:
        raise RenumberError(
            f"{kinds[True]} is a BulkSampler file and {kinds[False]} is not. Pick one kind."
        )
    if False in kinds:
        if _given(args, _BULK_OPTIONS):
            raise RenumberError(
                "--renumber-again, --compression and --compress-per-hop are for BulkSampler's "
                "files, named batch=<first>-<last>.parquet."
            )
        return []
    if args.seeds is None:
        return urls
    directory, *others = {url.rpartition("/")[0] for url in urls}
    if others or len(listed(directory)) != len(urls):
        raise RenumberError("With --seeds, INPUT must be one whole BulkSampler directory.")
    return [directory]  # seeds are matched to batches as the directory is read


def _remote_options(args: argparse.Namespace) -> dict[str, Any] | None:
    return args.storage_options if "://" in args.inputs[0] else None


def _bulk_options(args: argparse.Namespace, options: dict[str, Any]) -> dict[str, Any]:
    return options | _given(args, _BULK_OPTIONS) | {"storage_options": _remote_options(args)}


def _convert(
    draft: Draft,
    options: dict[str, Any],
    seeds: list[Dataset],
    as_seeds: Callable[[Any], Any],
    numbered_path: tuple[int, str],
) -> PartRecord:
    number, path = numbered_path
    given = as_seeds(concatenate([file.read() for file in seeds[0].files])) if seeds else None
    return write_part(draft, number, read_bulk_sampler(path, seeds=given, **options))


def _read_schema(args: argparse.Namespace) -> Schema:
    place = Folder.at(args.schema, args.storage_options)
    with place.open("") as file:
        content = file.read()
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise RenumberError(f"The schema {place.url} is not JSON: {error}") from error
    if not isinstance(fields, dict) or "node_types" not in fields:
        return Schema.from_distdgl(place.url, global_ids=not args.per_type_ids)
    schema = Schema.from_json(content)
    return Schema(schema.node_types, schema.edge_types) if args.per_type_ids else schema


def _summary(folder: Folder, seconds: float) -> list[str]:
    manifest = read_manifest(folder)
    counts, engine = manifest.counts, manifest.engine
    work = [
        counted(counts.batches, "batch", "batches"),
        counted(counts.edges, "edge", "edges"),
        counted(counts.vertices, "vertex", "vertices"),
        counted(manifest.num_hops, "hop", "hops"),
    ]
    how = f"Renumbered by the {engine} engine" if engine else "Kept the files' own numbering"
    return [
        f"{how}: {', '.join(work)}, in {seconds:.1f} s.",
        f"Columns: {roles_of(manifest)}.",
        f"Stored at {folder.url} ({size_of(manifest)}).",
    ]
