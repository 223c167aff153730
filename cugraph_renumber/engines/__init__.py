"""The engines, and the one function that picks between them."""

from __future__ import annotations

from cugraph_renumber.engines.contract import Engine
from cugraph_renumber.engines.cpu.cpu_engine import CpuEngine


def pick_engine(name: str | None, *, on_device: bool, threads: int | None = None) -> Engine:
    """Return the engine called `name`, by default the one where the data lives."""
    if name == "cuda" or (name is None and on_device):
        from cugraph_renumber.engines.cuda.driver import CudaEngine

        return CudaEngine()
    return CpuEngine(threads)
