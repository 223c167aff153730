"""Keeping both engines' machine code on disk, in a file for each build.

Numba's own index notices only changes to a kernel's own file, mixes up the builds of processes
that compile at once, and fails the call if it cannot be read or written. Here a build is named by a
digest of its code, its arguments' types, the processor and the compiler with its settings. So any
number of releases and environments can share a folder, and a file that is unusable costs a compile.
"""

from __future__ import annotations

import gc
import mmap
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import llvmlite
import numba
import numpy as np
from numba.core.serialize import dumps

from cugraph_renumber.engines.digests import digest_of

NOTICE = "cugraph_renumber: compiling kernels, which takes some seconds. Later runs reuse them."
_SETTINGS = (
    *("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DISABLE_INTEL_SVML"),
    *("DEBUGINFO_DEFAULT", "CUDA_DEBUGINFO_DEFAULT"),
)
_CHECKSUM_BYTES = 32
_announced = mmap.mmap(-1, 1)  # shared with forked workers, which would otherwise each say it


def keep_builds(dispatcher: Any, compiler: str = "") -> Any:
    """Give a Numba function this cache. `compiler` is the version of a target outside Numba."""
    with suppress(RuntimeError):  # no folder is writable, so the function keeps its empty cache
        dispatcher.enable_caching()
        folder = Path(dispatcher._cache.cache_path)
        if numba.config.CACHE_DIR:  # Numba's own folder in there differs between installs
            folder = Path(numba.config.CACHE_DIR, "cugraph_renumber")
        options = compiler, dispatcher.targetoptions
        dispatcher._cache._cache_file = _BuildFiles(folder, dispatcher.py_func, options)
    dispatcher._cache = _Cache(dispatcher._cache)
    dispatcher.compile = _without_collecting()(dispatcher.compile)
    return dispatcher


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A compile makes so many objects that Python would walk all of torch's, over and over."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class _Cache:
    """What a Numba function asks for a build before it compiles one."""

    def __init__(self, numbas: Any) -> None:
        self._numbas, self.cache_path = numbas, numbas.cache_path

    def load_overload(self, signature: Any, context: Any) -> Any:
        build = self._numbas.load_overload(signature, context)
        if build is None and not _announced[0]:
            _announce()
        return build

    def save_overload(self, signature: Any, build: Any) -> None:
        with suppress(OSError):  # the disk is full, or the folder has become read-only
            self._numbas.save_overload(signature, build)


class _BuildFiles:
    """Takes the place of Numba's index. A file is a checksum, and then the pickled build."""

    def __init__(self, folder: Path, function: Callable[..., Any], options: Any) -> None:
        self._folder, self._function, self._options = folder, function, options

    def load(self, key: tuple[Any, ...]) -> Any:
        path = self._path(key)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, build = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return pickle.loads(build) if checksum == _checksum(path, build) else None

    def save(self, key: tuple[Any, ...], build: Any) -> None:
        path, pickled = self._path(key), dumps(build)
        draft = path.with_suffix(f".{uuid4().hex}")
        path.parent.mkdir(exist_ok=True)
        try:
            draft.write_bytes(_checksum(path, pickled) + pickled)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _path(self, key: tuple[Any, ...]) -> Path:
        signature, processor = key[:2]
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        settings = [getattr(numba.config, name, None) for name in _SETTINGS]
        digest = digest_of(self._function, signature, processor, versions, settings, self._options)
        return self._folder / f"{self._function.__name__}-{digest}.nbc"


def _announce() -> None:
    with suppress(AttributeError, ValueError, OSError):  # stderr may be a logger, closed or None
        if sys.stderr.isatty():
            _announced[0] = 1
            print(NOTICE, file=sys.stderr, flush=True)


def _checksum(path: Path, pickled: bytes) -> bytes:
    return sha256(path.name.encode() + pickled).digest()
