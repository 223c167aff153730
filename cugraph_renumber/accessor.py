"""`df.renumber` on pandas, cuDF and dask frames, whichever is imported first."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import partial, wraps
from types import ModuleType
from typing import Any, Concatenate

import wrapt

from cugraph_renumber.api import renumber, vertex_hops
from cugraph_renumber.core.errors import Parameters, Returned, public_call
from cugraph_renumber.tools.description import describe

# The module whose import makes frames possible, and where it registers accessors.
# dask-cudf inherits dask's, and cudf.pandas proxies get that of pandas.
_REGISTRIES = {
    "pandas": "pandas.api.extensions",
    "cudf": "cudf.api.extensions",
    "dask.dataframe": "dask.dataframe.extensions",
}


def _method(
    call: Callable[Concatenate[Any, Parameters], Returned],
) -> Callable[Concatenate[RenumberAccessor, Parameters], Returned]:
    """Return a call on a frame as a method of the accessor, with the same signature and help."""

    @public_call
    @wraps(call)
    def method(
        self: RenumberAccessor, /, *args: Parameters.args, **options: Parameters.kwargs
    ) -> Returned:
        return call(self._df, *args, **options)

    return method


class RenumberAccessor:
    """`df.renumber(...)` is `cugraph_renumber.renumber(df, ...)`, and so on for its methods."""

    def __init__(self, df: Any) -> None:
        self._df = df

    __call__ = _method(renumber)
    describe = _method(describe)
    vertex_hops = _method(vertex_hops)


def register() -> None:
    """Add the accessor to each library now if it is imported, and otherwise once it is."""
    for trigger, registry in _REGISTRIES.items():
        wrapt.register_post_import_hook(partial(_add_to, registry), trigger)
    wrapt.register_post_import_hook(_follow_install, "cudf.pandas")


def _add_to(registry: str, _: ModuleType | None = None) -> None:
    importlib.import_module(registry).register_dataframe_accessor("renumber")(RenumberAccessor)


def _follow_install(cudf_pandas: ModuleType) -> None:
    """`cudf.pandas.install()` replaces pandas, whose new frames would use cuDF's accessor."""

    def install(original: Callable[..., Any], _: None, args: Any, keywords: Any) -> None:
        before = importlib.import_module("pandas")
        original(*args, **keywords)
        if importlib.import_module("pandas") is not before:
            _add_to(_REGISTRIES["pandas"])

    wrapt.wrap_function_wrapper(cudf_pandas, "install", install)
