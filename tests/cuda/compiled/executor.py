"""Launching a compiled kernel on the CPU."""

import ctypes
import inspect
import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cugraph_renumber.engines.cuda import launching
from tests.cuda import strict_cupy
from tests.cuda.compiled import builds

SCHEDULES = ("free", "interleaved", "lockstep")
FAULTS = (None, "out of bounds", "misaligned", "write to a read-only array", "endless loop")
REGIONS, SHARED = 64, 2  # as in machine.c

_compiler = threading.Lock()  # building patches Numba


class KernelError(Exception):
    """A kernel did what a GPU would punish, or hide."""


@dataclass
class Executor:
    """How kernels are run, and what they did.

    On the `free` schedule, OS threads take shuffled blocks, and a GPU thread runs to its end or to
    a barrier. `interleaved` also switches threads at random, at every access and branch.
    `lockstep` runs blocks in order, in warps of 32 that reconverge, and fills in `counts`.
    """

    schedule: str = "free"
    workers: int = 2  # OS threads
    resident: int = 1  # blocks that each has in flight
    stale: bool = False  # a quarter of plain loads see what memory held at the launch
    architecture: int = 90
    edit: Callable[[str, str], str] = lambda kernel, ptx: ptx  # to break a build
    seed: int = 0
    signatures: dict = field(default_factory=dict)  # of each function that was launched
    counts: dict = field(default_factory=lambda: defaultdict(Counter))  # by kernel

    def __post_init__(self):
        self._rng = np.random.default_rng(self.seed)

    def launch(self, kernel, blocks, threads, *args):
        function, name = kernel.function, kernel.function.__name__
        signature = tuple(map(launching.numba_type, args))
        self.signatures.setdefault(function, set()).add(signature)
        with _compiler:
            ptx = builds.ptx_of(function, signature, self.architecture)
            program, library = builds.library_of(self.edit(name, ptx))
        strict_cupy.log.add(name)

        regions, labels, shared = np.zeros((REGIONS, 4), np.uint64), [None], 0
        for size in program.shared:
            regions[len(labels)] = shared, 0, size, SHARED
            labels.append("shared")
            shared += -(-size // 16) * 16
        parameters, copies = [], []
        for label, value in _flattened(inspect.signature(function).parameters, args):
            if isinstance(value, int):
                parameters.append(value % 2**64)
                continue
            array = value._memory  # a host array has none, and a GPU could not read it either
            assert array.flags.c_contiguous, f"{name}: {label} is not contiguous"
            copies.append(array.copy() if self.stale else None)
            where = _address(array), _address(copies[-1])
            regions[len(labels)] = *where, array.nbytes, array.flags.writeable
            parameters.append(len(labels) << 40)
            labels.append(label)
        assert len(parameters) == program.parameters, "Numba's calling convention has changed"

        counting = self.schedule == "lockstep"
        blocks = blocks + 1 if blocks < launching.LEAST_BLOCKS else blocks  # one of the spare ones
        order = np.arange(blocks) if counting else self._rng.permutation(blocks)
        counts = np.zeros((len(program.segments), 3), np.int64)
        tables = np.array(parameters, np.uint64), order, regions, counts
        how = SCHEDULES.index(self.schedule), 1 if counting else self.workers, self.resident
        fields = blocks, threads, shared, *how, self._rng.integers(2**63)
        state = np.array([*map(_address, tables), *fields, 0, 0, 0, 0], np.uint64)  # a `Launch`
        library.launch(ctypes.c_void_p(_address(state)))

        fault, _, address = state[-3:].tolist()
        if fault:
            region, offset = divmod(address + 2**39, 2**40)
            where = f"{labels[region]}, byte {offset - 2**39}" if 0 < region < len(labels) else "?"
            raise KernelError(f"{name}: {FAULTS[fault]} ({where})")
        total = self.counts[name]
        total["launches"] += 1
        for opcodes, (lanes, sectors, region) in zip(
            program.segments, counts.tolist(), strict=True
        ):
            total.update(instructions=lanes * len(opcodes), sector_bytes=32 * sectors)
            if region and labels[region] != "shared" and opcodes[0].startswith("atom"):
                total["atomics"] += lanes


def _flattened(names, values, prefix=""):
    for name, value in zip(names, values, strict=True):
        if isinstance(value, tuple):
            yield from _flattened(value._fields, value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _address(array):
    return 0 if array is None else array.ctypes.data
