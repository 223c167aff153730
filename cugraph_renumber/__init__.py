"""Renumber sampled GNN edges to 0..n-1 in each batch: seeds first, then by minimum hop.

Importing this package adds `df.renumber` to pandas, cuDF and dask frames. It imports none of
cuDF, CuPy, dask and torch itself.
"""

import typing as _typing

from cugraph_renumber import accessor as _accessor
from cugraph_renumber.api import renumber, renumber_arrays, vertex_hops
from cugraph_renumber.core import __version__ as __version__
from cugraph_renumber.core.errors import RenumberError, RenumberWarning
from cugraph_renumber.core.schema import Schema
from cugraph_renumber.distributed.lazy import LazyResult
from cugraph_renumber.distributed.partition import renumber_partition
from cugraph_renumber.inputs.seeds import LinkSeeds
from cugraph_renumber.interop import dgl_blocks as _dgl_blocks
from cugraph_renumber.interop.cugraph.bulk_sampler import read_bulk_sampler
from cugraph_renumber.interop.cugraph.importer import from_cugraph
from cugraph_renumber.interop.dgl_blocks import clone_block
from cugraph_renumber.results import migration as _migration
from cugraph_renumber.results.batch import Batch
from cugraph_renumber.results.block import Block
from cugraph_renumber.results.csr import CSR
from cugraph_renumber.results.result import RenumberResult
from cugraph_renumber.sampling.graph import Graph
from cugraph_renumber.sampling.neighbors import NeighborSample, sample_neighbors
from cugraph_renumber.store.reading import read_parquet
from cugraph_renumber.tools.alignment import align
from cugraph_renumber.tools.description import Description
from cugraph_renumber.tools.validation import validate

__all__ = [
    "CSR",
    "Batch",
    "Block",
    "Description",
    "Graph",
    "LazyResult",
    "LinkSeeds",
    "NeighborSample",
    "RenumberError",
    "RenumberResult",
    "RenumberWarning",
    "Schema",
    "align",
    "clone_block",
    "from_cugraph",
    "read_bulk_sampler",
    "read_parquet",
    "renumber",
    "renumber_arrays",
    "renumber_partition",
    "sample_neighbors",
    "validate",
    "vertex_hops",
]

if not _typing.TYPE_CHECKING:  # a type checker would otherwise accept every misspelt name

    def __getattr__(name: str) -> type:
        """Pickles of DGL blocks name a class that can only be made once DGL is imported."""
        if name != "ClonableBlock":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _dgl_blocks.ClonableBlock


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


_accessor.register()
_migration.alias_moved_modules()
