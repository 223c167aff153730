"""Sending a graph to spawned workers, so that they all map one copy of its arrays."""

from __future__ import annotations

import io
import pickle
from multiprocessing.context import get_spawning_popen
from typing import Any, NamedTuple

import torch
from torch import Tensor


def is_spawning() -> bool:
    """Say whether what is being pickled goes to a new process, and not to a copy or a file."""
    return get_spawning_popen() is not None


class Shared(NamedTuple):
    """An object whose arrays are held in tensors. torch shares those, but would copy arrays."""

    rest: bytes
    arrays: list[Tensor]
    tensors: list[Tensor]

    @classmethod
    def of(cls, original: Any) -> Shared:
        buffers: list[pickle.PickleBuffer] = []
        tensors: list[Tensor] = []

        class Pickler(pickle.Pickler):
            def persistent_id(self, value: Any) -> int | None:
                if not isinstance(value, Tensor):
                    return None
                tensors.append(value)
                return len(tensors) - 1

        Pickler(file := io.BytesIO(), 5, buffer_callback=buffers.append).dump(original)
        return cls(file.getvalue(), list(map(_in_shared_memory, buffers)), tensors)

    def load(self) -> Any:
        tensors = self.tensors

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, place: int) -> Tensor:
                return tensors[place]

        return Unpickler(io.BytesIO(self.rest), buffers=[a.numpy() for a in self.arrays]).load()


def _in_shared_memory(array: pickle.PickleBuffer) -> Tensor:
    tensor = torch.empty(array.raw().nbytes, dtype=torch.uint8, device="cpu").share_memory_()
    tensor.numpy()[:] = array.raw()
    return tensor
