"""The installed cuDF's own Python code, on host memory. It is no GPU, and libcudf never runs.

cuDF, dask-cudf and cudf.pandas run unchanged, so their dtypes, indexes, copies and proxies are the
real ones. Below them, RMM's buffers are NumPy arrays (`buffers.py`), CuPy is the strict stand-in,
and the pylibcudf functions that would launch a kernel are done by pyarrow (`libcudf.py`). Any other
such function fails for lack of a driver; the traceback names it, and `libcudf.py` is its place.
"""

import ctypes
import gc
from contextlib import ExitStack, contextmanager
from pkgutil import resolve_name
from unittest import mock

import cudf
import cudf.core.udf  # imported on first use otherwise, when it would look at the replacements

from tests.cuda.host_cudf import buffers, libcudf


@contextmanager
def installed():
    """Yield `cudf`, working on host memory. Use it inside `device.stand_in()`."""
    with ExitStack() as stack:
        for path, replacement in {**buffers.REPLACEMENTS, **libcudf.REPLACEMENTS}.items():
            owner, _, name = path.rpartition(".")
            owner = resolve_name(owner)
            if isinstance(owner, type):
                stack.enter_context(_patch_compiled_class(owner, name, replacement))
            elif hasattr(owner, name):  # some exist only in some releases
                stack.enter_context(mock.patch.object(owner, name, replacement))
        yield cudf


@contextmanager
def _patch_compiled_class(cls, name, replacement):
    """Cython's classes refuse `setattr`, so edit the dict behind their read-only view of it."""
    (members,) = gc.get_referents(vars(cls))
    try:
        with mock.patch.dict(members, {name: replacement}):
            ctypes.pythonapi.PyType_Modified(ctypes.py_object(cls))
            yield
    finally:
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(cls))
