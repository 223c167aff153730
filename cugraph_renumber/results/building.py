"""From an engine's outcome to a result's tables, on the side where the input lives."""

from __future__ import annotations

from typing import Any

import numpy as np

from cugraph_renumber.core.arrays import Array, HostArray, module_of, move
from cugraph_renumber.core.options import Options
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.engines import pick_engine, pipeline
from cugraph_renumber.engines.keys import by_batch
from cugraph_renumber.engines.pipeline import Outcome
from cugraph_renumber.frames import Frames
from cugraph_renumber.inputs.sample import Sample, read_sample
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.results.tables import SeedTable, Tables


def renumber_frame(library: Frames, frame: Any, seeds: Any, options: Options) -> RenumberResult:
    """Renumber a frame that is in memory."""
    engine = pick_engine(options.engine, on_device=library.on_device, threads=options.threads)
    with engine.running():
        sample = read_sample(library, frame, seeds, options)
        outcome = pipeline.run(engine, sample, options)
        return RenumberResult(build_tables(library, frame, sample, outcome, options, engine.name))


def build_tables(
    library: Frames, frame: Any, sample: Sample, outcome: Outcome, options: Options, engine: str
) -> Tables:
    xp, plan, seeds, roles = module_of(sample.src), outcome.plan, sample.seeds, sample.rows.roles

    def home(array: Array | None) -> Array:
        return None if array is None else move(array, xp)

    def grouped(of_seeds: HostArray | None) -> HostArray | None:
        return None if of_seeds is None else np.array(by_batch(of_seeds, plan))

    src, dst = home(outcome.src), home(outcome.dst)
    return Tables(
        library=library,
        frame=library.assign(frame, {roles["src"]: src, roles["dst"]: dst}),
        roles=roles,
        dtypes={name: library.dtype(frame, name) for name in (roles["src"], roles["dst"])},
        major=options.major,
        order=options.order,
        schema=options.schema,
        engine=engine,
        num_hops=plan.spans.num_hops,
        batch_ids=plan.batch_ids,
        src=src,
        dst=dst,
        edge_type=narrow_types(sample.rows.edge_type, options.schema),
        position=home(plan.position),
        row_offsets=plan.spans.row_offsets,
        vertices=home(outcome.vertices),
        labels=sample.labels,
        nodes_per_hop=outcome.nodes_per_hop,
        vertex_hop=home(outcome.vertex_hop),
        vertex_subgraph=home(outcome.vertex_subgraph),
        seeds=SeedTable(
            plan.spans.seed_offsets,
            home(outcome.seed_index),
            grouped(seeds.vertex_type),
            seeds.link_order is not None,
            grouped(seeds.edge_type),
            grouped(seeds.label),
        ),
    )


def narrow_types(edge_type: Array | None, schema: Schema | None) -> Array | None:
    """Return a small copy of the edge type IDs, which later writes to the input cannot reach."""
    if edge_type is None or schema is None:
        return None
    return edge_type.astype(np.int8 if len(schema.edge_types) < 2**7 else np.int32)
