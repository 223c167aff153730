"""`cugraph-renumber info`: describe a stored result."""

from __future__ import annotations

import argparse

import numpy as np
from tqdm import tqdm

from cugraph_renumber.cli.arguments import add_storage_options
from cugraph_renumber.cli.messages import printable
from cugraph_renumber.results.display import counted
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import Manifest, check_files, read_manifest
from cugraph_renumber.store.reading import read_parquet
from cugraph_renumber.store.row_groups import BatchCounts, read_batch_counts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="the directory or URL of a stored result")
    parser.add_argument(
        "--verify", action="store_true", help="also read every batch, and check its checksums"
    )
    add_storage_options(parser)


def run(args: argparse.Namespace) -> int:
    folder = Folder.at(args.path, args.storage_options)
    manifest = read_manifest(folder)
    check_files(folder, manifest)
    lines = _describe(folder, manifest, read_batch_counts(folder, manifest))
    if args.verify:
        stored = read_parquet(args.path, storage_options=args.storage_options)
        read = sum(1 for _ in tqdm(stored, unit="batch", disable=None, leave=False))
        lines["verified"] = counted(read, "batch", "batches")
    for label, text in lines.items():
        print(f"{label:<16}{printable(text)}")
    return 0


def size_of(manifest: Manifest) -> str:
    files = manifest.files()
    size = tqdm.format_sizeof(sum(file.bytes for file in files), "B")
    return f"{counted(len(files), 'file', 'files')}, {size}"


def roles_of(manifest: Manifest) -> str:
    """Say which column played which role, so that one that went unrecognised is noticed."""
    layout = manifest.layouts[0]
    found = {
        role: ",".join(str(layout["columns"][place]["name"]) for place in np.ravel(places))
        for role, places in layout["roles"].items()
    }
    absent = {"hop": "no hop column (all at hop 0)", "batch_id": "no batch_id column (one batch)"}
    named = [f"{role}={name}" for role, name in found.items()]
    return ", ".join(named + [text for role, text in absent.items() if role not in found])


def _describe(folder: Folder, manifest: Manifest, batches: BatchCounts) -> dict[str, str]:
    counts, options, layout = manifest.counts, manifest.options, manifest.layouts[0]
    ids = f", IDs {batches.ids.item(0)!r} to {batches.ids.item(-1)!r}" if counts.batches else ""
    if rowless := int((batches.edges_per_hop.sum(axis=1) == 0).sum()):
        ids += f", {rowless:,} without edges"
    names = [column["name"] for column in layout["columns"]]
    chosen = [f"major={options.major}", f"order={options.order}", f"num_hops={manifest.num_hops}"]
    if options.hops is not None:
        chosen.append(f"hops={','.join(map(str, options.hops))}")
    lines = {
        "path": folder.url,
        "format": f"version {manifest.version}, written by {manifest.written_by}",
        "size": size_of(manifest),
        "options": ", ".join(chosen),
        "engine": manifest.engine or "none; the numbering was imported",
        "batches": f"{counts.batches:,}{ids}",
        "edges": f"{counts.edges:,}, by hop {batches.edges_per_hop.sum(axis=0).tolist()}",
        "vertices": f"{counts.vertices:,}, by hop {batches.nodes_per_hop.sum((0, 1)).tolist()}",
        "seeds": counted(counts.seeds // 2, "pair", "pairs")
        if manifest.links
        else f"{counts.seeds:,}",
        "columns": ", ".join(map(str, names)),
        "roles": roles_of(manifest),
    }
    if schema := options.schema:
        sizes = zip(schema.node_types, batches.nodes_per_hop.sum((0, 2)).tolist(), strict=True)
        lines["vertex types"] = ", ".join(f"{i} {n} ({s:,})" for i, (n, s) in enumerate(sizes))
        triples = map(":".join, schema.edge_types)
        lines["edge types"] = ", ".join(f"{i} {name}" for i, name in enumerate(triples))
    return lines
