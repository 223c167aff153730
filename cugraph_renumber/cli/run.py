"""`cugraph-renumber run`: renumber files, and store the result."""

from __future__ import annotations

import argparse
import json
import time
from dataclasses import replace
from typing import Any

from cugraph_renumber.cli import arguments
from cugraph_renumber.cli.clusters import open_cluster
from cugraph_renumber.cli.info import roles_of, size_of
from cugraph_renumber.cli.jobs import BulkSamplerJob, FileJob, read_all
from cugraph_renumber.cli.sources import FORMATS, Source, find_sources, format_of
from cugraph_renumber.cli.text_tables import TextOptions
from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.core.options import ENGINES, MAJORS, ORDERS, SPLITS, Options
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.engines import pick_engine
from cugraph_renumber.inputs.seeds import LinkSeeds
from cugraph_renumber.interop.cugraph.bulk_sampler import bulk_sampler_files
from cugraph_renumber.results.display import counted
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import read_manifest
from cugraph_renumber.store.writing import Draft, begin

_PLAIN_OPTIONS = ("num_hops", "major", "order", "disjoint", "engine", "threads", "split_batches")
_BULK_OPTIONS = ("renumber", "compression", "compress_per_hop")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, positive = parser.add_argument, arguments.positive
    add("inputs", metavar="INPUT", nargs="+", help="files, directories or globs; URLs too")
    add("output", metavar="OUTPUT", help="the directory or URL to store the result in")
    add("--overwrite", action="store_true", help="replace the result that is there")
    add("--quiet", "-q", action="store_true", help="print nothing but errors")
    arguments.add_storage_options(parser)

    add = parser.add_argument_group("numbering").add_argument
    add("--seeds", metavar="FILE", help="Parquet or CSV with batch_id and vertex, or src and dst")
    add("--num-hops", type=positive, metavar="N", help="by default the largest hop plus one")
    add("--major", choices=MAJORS, help="the endpoint that was expanded; by default src")
    add("--order", choices=ORDERS, help="by default stable")
    add(
        "--column",
        type=arguments.role_and_name,
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help="the column of a role, as in src=u; an empty NAME turns the role off; repeatable",
    )
    add("--disjoint", metavar="COLUMN", help="the column with the position of each row's seed")
    add("--schema", metavar="FILE", help="the JSON of a Schema, or a DistDGL partition config")
    add("--per-type-ids", action="store_true", help="ignore the schema's global ID ranges")
    add("--link-order", choices=("given", "sorted"), help="of seed pairs; by default given")
    add("--link-edge-type", metavar="NAME", help="the edge type of all seed pairs")
    add("--split-batches", choices=SPLITS, help="for a batch in several files; by default raise")

    add = parser.add_argument_group("reading").add_argument
    add("--format", choices=FORMATS, help="by default what the file names show")
    add("--sep", type=arguments.separator, help="by default a comma, or a tab for .tsv")
    add("--skip-rows", type=positive, default=0, metavar="N", help="lines above the CSV header")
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
    draft = begin(args.output, overwrite=args.overwrite, storage_options=args.storage_options)
    job = _make_job(args, draft)
    if args.scheduler is None:
        pick_engine(args.engine, on_device=False)  # say now if there is no GPU
    if args.scheduler is None and args.workers is None:
        job.run_here()
    else:
        with open_cluster(args.scheduler, args.workers, args.engine) as (client, engine):
            job.with_engine(engine).run_on(client)
    if not args.quiet:
        print(_summary(draft.folder, time.perf_counter() - start))
    return 0


def _make_job(args: argparse.Namespace, draft: Draft) -> FileJob | BulkSamplerJob:
    columns = dict(args.column)
    chosen = columns | ({"disjoint": args.disjoint} if args.disjoint else {})
    text = TextOptions(args.sep, args.skip_rows, args.string_ids, chosen)
    options = _given(args, _PLAIN_OPTIONS)
    if columns:
        options["columns"] = columns
    if args.schema is not None:
        options["schema"] = _read_schema(args)
    elif args.per_type_ids:
        raise RenumberError("--per-type-ids needs --schema.")
    ignored = [draft.folder]
    if args.seeds is not None:
        ignored.append(Folder.at(args.seeds, args.storage_options))
        options["seeds"] = _read_seeds(args, text)
    elif args.link_order or args.link_edge_type:
        raise RenumberError("--link-order and --link-edge-type need --seeds.")
    sources = find_sources(args.inputs, args.format, args.storage_options, ignored)
    if _are_bulk_sampler_files(sources):
        return _bulk_sampler_job(args, sources, options, draft)
    if _given(args, _BULK_OPTIONS):
        raise RenumberError(
            "--renumber-again, --compression and --compress-per-hop are for BulkSampler's files, "
            "named batch=<first>-<last>.parquet."
        )
    seeds = options.pop("seeds", None)
    return FileJob(sources, text, seeds, Options(**options), draft, not args.quiet)


def _given(args: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _are_bulk_sampler_files(sources: list[Source]) -> bool:
    def is_bulk(source: Source) -> bool:
        place = source.place
        named = place.url.rpartition("/")[2].startswith("batch=")
        return named and bool(bulk_sampler_files(place.url, storage_options=place.storage_options))

    kinds = {is_bulk(source): source.place.url for source in sources}
    if len(kinds) > 1:
        raise RenumberError(
            f"{kinds[True]} is a BulkSampler file and {kinds[False]} is not. Pick one kind."
        )
    return True in kinds


def _bulk_sampler_job(
    args: argparse.Namespace, sources: list[Source], options: dict[str, Any], draft: Draft
) -> BulkSamplerJob:
    options = options | _given(args, _BULK_OPTIONS) | {"storage_options": None}
    options.pop("split_batches", None)  # each file has whole batches
    urls = [source.place.url for source in sources]
    if "://" in urls[0]:
        options["storage_options"] = args.storage_options
    if "seeds" in options:  # they are matched to batches as the directory is read
        directory = urls[0].rpartition("/")[0]
        there = bulk_sampler_files(directory, storage_options=options["storage_options"])
        if len(there) != len(urls) or any(url.rpartition("/")[0] != directory for url in urls):
            raise RenumberError("With --seeds, INPUT must be one whole BulkSampler directory.")
        urls = [directory]
    return BulkSamplerJob(urls, options, draft, not args.quiet)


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


def _read_seeds(args: argparse.Namespace, text: TextOptions) -> Any:
    kind = None if format_of(args.seeds) else args.format
    sources = find_sources([args.seeds], kind, args.storage_options)
    frame = read_all(sources, replace(text, skip_rows=0))
    if args.link_order or args.link_edge_type:
        return LinkSeeds(frame, order=args.link_order or "given", edge_type=args.link_edge_type)
    return frame


def _summary(folder: Folder, seconds: float) -> str:
    manifest = read_manifest(folder)
    counts, engine = manifest.counts, manifest.engine
    work = [
        counted(counts.batches, "batch", "batches"),
        counted(counts.edges, "edge", "edges"),
        counted(counts.vertices, "vertex", "vertices"),
        counted(manifest.num_hops, "hop", "hops"),
    ]
    how = f"Renumbered by the {engine} engine" if engine else "Kept the files' own numbering"
    return (
        f"{how}: {', '.join(work)}, in {seconds:.1f} s.\n"
        f"Columns: {roles_of(manifest)}.\n"
        f"Stored at {folder.url} ({size_of(manifest)})."
    )
