"""Whether dask is the caller, when a user's function such as a lambda stands in between.

dask tells such a function nothing, so the call stack is the only place that says.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Hashable, Iterator
from types import FrameType


def dask_infers_meta() -> bool:
    """Say whether dask is trying out the caller on made-up rows, to learn the output's columns."""
    return any(_frames_of("dask.dataframe", "_meta"))


def dask_task_key() -> Hashable | None:
    """Return the key of the task that is running, which for a partition is `(name, number)`."""
    tasks = (frame.f_locals.get("self") for frame in _frames_of("dask._task_spec", "__call__"))
    return next(filter(None, (getattr(task, "key", None) for task in tasks)), None)


def _frames_of(package: str, function: str) -> Iterator[FrameType]:
    frame = inspect.currentframe() if package in sys.modules else None
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if frame.f_code.co_name == function and module.startswith(package):
            yield frame
        frame = frame.f_back
