"""`df.renumber` on pandas, cuDF and dask frames, whichever is imported first."""

from __future__ import annotations

import importlib
from functools import partial
from typing import Any

from cugraph_renumber.api import renumber
from cugraph_renumber.import_hooks import when_imported
from cugraph_renumber.tools.hops import vertex_hops

# The module whose import makes frames possible, and where it registers accessors.
# dask-cudf inherits dask's, and cudf.pandas proxies get that of pandas.
_REGISTRIES = {
    "pandas": "pandas.api.extensions",
    "cudf": "cudf.api.extensions",
    "dask.dataframe": "dask.dataframe.extensions",
}


class RenumberAccessor:
    """`df.renumber(...)` is `cugraph_renumber.renumber(df, ...)`, which lists the options."""

    def __init__(self, df: Any) -> None:
        self._df = df

    def __call__(self, **options: Any) -> Any:
        return renumber(self._df, **options)

    def vertex_hops(self, **options: Any) -> Any:
        """Return `batch_id`, `vertex` and `hop`; see `cugraph_renumber.vertex_hops`."""
        return vertex_hops(self._df, **options)

    def describe(self, **options: Any) -> Any:
        """Report batches, hops and duplicates, which column seems major, and which layers fit."""
        from cugraph_renumber.tools.describing import describe

        return describe(self._df, **options)


def register() -> None:
    """Add the accessor to each library now if it is imported, and otherwise once it is."""
    for trigger, registry in _REGISTRIES.items():
        when_imported(trigger, partial(_add_to, registry))


def _add_to(registry: str) -> None:
    importlib.import_module(registry).register_dataframe_accessor("renumber")(RenumberAccessor)
