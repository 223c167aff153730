"""The only module that imports CuPy: finding a GPU, its streams and its memory.

Kernels run, and arrays are allocated, on CuPy's current stream. Memory that is freed can be taken
at once by later work on the stream that allocated it. So whenever work moves to another stream,
each of the two waits for the other: one for its input, and one before it reuses memory. These waits
are on the device, and do not hold up the host.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from cugraph_renumber.core.errors import Option, RenumberError

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM", "0").strip() not in ("", "0")

_thread = threading.local()  # `outer` is CuPy's stream outside the open `torch_stream`, if any
_latest: dict[int, tuple[int, Any]] = {}  # by GPU: the last `torch_stream`'s pointer, and its end
_latest_lock = threading.Lock()


def array_module() -> Any:
    """Return CuPy, or NumPy in Numba's simulator."""
    if SIMULATED:
        return np
    import cupy

    return cupy


@cache
def why_no_gpu() -> str | None:
    """Return what keeps CuPy from using a GPU, or None if nothing does."""
    if SIMULATED:
        return "NUMBA_ENABLE_CUDASIM is set"
    try:
        array_module().cuda.runtime.getDeviceCount()
    except ImportError as error:
        return f"CuPy cannot be imported ({error})"
    except RuntimeError as error:
        return f"CUDA finds none ({error})"
    return None


def require_gpu() -> None:
    """Raise unless kernels can run, on a GPU or in the simulator."""
    if not SIMULATED and (cause := why_no_gpu()):
        raise RenumberError(
            Option("engine", "cuda"),
            f" needs an NVIDIA GPU, but {cause}. Use ",
            Option("engine", "cpu"),
            ", or a machine with a GPU, its driver, and cugraph-renumber[cu12] or [cu13].",
        )


def check_device(array: Any, subject: str) -> None:
    """Raise unless a device array is on the current GPU, to which CuPy would silently copy it."""
    current = array_module().cuda.runtime.getDevice()
    if array.size and array.device.id != current:
        raise RenumberError(
            f"{subject} is on GPU {array.device.id}, but GPU {current} is current. Work inside "
            f"`with cupy.cuda.Device({array.device.id}):`, with all columns on that GPU."
        )


@contextmanager
def default_stream() -> Iterator[None]:
    """Work on the default stream, as cuDF does, in turn with the caller's."""
    streams = array_module().cuda
    caller, default = streams.get_current_stream(), streams.Stream.null
    if caller.ptr == default.ptr:
        yield
        return
    default.wait_event(caller.record())
    try:
        with default:
            yield
    finally:
        caller.wait_event(default.record())


@contextmanager
def torch_stream(wanted: bool = True) -> Iterator[None]:
    """Work on torch's current stream, if `wanted`, torch has used a GPU, and CuPy can.

    The work comes after all earlier work in this context, on whichever stream that was, and before
    later work on CuPy's own stream. It does not wait for CuPy's own, which by default is where the
    model trains: call `wait_for_cupy` before reading an array that was written there.
    """
    pointer = torch_stream_pointer() if wanted else None
    if pointer is None or getattr(_thread, "outer", None) is not None or why_no_gpu():
        yield
        return
    streams = array_module().cuda
    outer, gpu = streams.get_current_stream(), streams.runtime.getDevice()
    stream = outer if outer.ptr == pointer else _stream_at(pointer)
    _follow_latest(stream, gpu)
    _thread.outer = outer
    try:
        with stream:
            yield
    finally:
        _thread.outer = None
        with _latest_lock:
            _follow_latest(stream, gpu)  # another thread may have worked in the meantime
            _latest[gpu] = pointer, (end := stream.record())
        if stream is not outer:
            outer.wait_event(end)


def wait_for_cupy() -> None:
    """Inside `torch_stream`, order what follows after the work on CuPy's own stream."""
    if (outer := getattr(_thread, "outer", None)) is not None:
        stream = array_module().cuda.get_current_stream()
        if stream.ptr != outer.ptr:
            stream.wait_event(outer.record())


def torch_stream_pointer() -> int | None:
    """Return torch's current stream, or None if it has not used a GPU."""
    torch = sys.modules.get("torch")
    if SIMULATED or torch is None or not torch.cuda.is_initialized():
        return None
    return int(torch.cuda.current_stream().cuda_stream)


def _stream_at(pointer: int) -> Any:
    streams = array_module().cuda
    if not pointer:
        return streams.Stream.null
    if hasattr(streams.Stream, "from_external"):  # CuPy 14, which deprecates the other way
        return streams.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, pointer)))
    return streams.ExternalStream(pointer)


def _follow_latest(stream: Any, gpu: int) -> None:
    pointer, end = _latest.get(gpu, (stream.ptr, None))
    if pointer != stream.ptr:
        stream.wait_event(end)


def settle() -> None:
    """Wait for the current stream, so that any other may read what it wrote. Empty CuPy's pools.

    One otherwise keeps every temporary array's memory from torch. The other keeps a page-locked
    copy on the host of each array that was uploaded, rounded up to a power of two.
    """
    if not SIMULATED:
        xp = array_module()
        xp.cuda.get_current_stream().synchronize()
        xp.get_default_memory_pool().free_all_blocks()
        xp.get_default_pinned_memory_pool().free_all_blocks()


def without_scratch(build: Callable[[], Sequence[Any]]) -> list[Any]:
    """Return what `build` does, and give the driver all other device memory that it took.

    Emptying the pool is not enough: an array that is kept may have been cut from a large block of
    scratch, which then stays whole. So the work has a pool of its own, and the arrays are copied.
    """
    xp = array_module()
    if SIMULATED or xp.cuda.get_allocator() != xp.get_default_memory_pool().malloc:
        return list(build())  # RMM's or the user's allocator decides what it keeps
    settle()
    pool = xp.cuda.MemoryPool()
    try:
        with xp.cuda.using_allocator(pool.malloc):
            built = build()
        pool.free_all_blocks()
        built = [value.copy() if isinstance(value, xp.ndarray) else value for value in built]
        settle()
        return built
    finally:
        pool.free_all_blocks()
