"""A model of streams for the stand-in, which finds work that a GPU could run in the wrong order.

It is no GPU, and nothing here runs concurrently. Each stream has a vector clock, which events and
host waits carry to the others. Two things are races: to use an array before its last use on another
stream is sure to have ended, and to allocate on a stream whose pool holds a block that is still in
use. Reads count as writes do. The model has CuPy's pools and DLPack's waits, as their sources say.
"""

import weakref
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np

from cugraph_renumber.core import runtime
from tests.cuda import strict_cupy

FACTS = ("dtype", "shape", "strides", "ndim", "size", "nbytes", "itemsize")  # known to the host


class Streams:
    def __init__(self):
        self.races = []
        self.torch = 0  # the pointer of torch's current stream
        self._clocks, self._host = defaultdict(Counter), Counter()
        self._blocks = {}  # by the ID of the NumPy array that owns the memory
        self._freed = defaultdict(list)  # by the stream that allocated them

    @contextmanager
    def torch_on(self, pointer):
        """What `torch.cuda.stream` does."""
        before, self.torch = self.torch, pointer
        try:
            yield
        finally:
            self.torch = before

    def model_step(self, *tensors):
        """Queue work that reads these on torch's stream. Return it, for `host_waited_for`."""
        for tensor in tensors:
            for block in list(self._blocks.values()):
                if block.start <= tensor.data_ptr() < block.end and block.home is not None:
                    self._use(block, self.torch)
        return self._queue(self.torch)

    def host_waited_for(self, work):
        return _covers(self._host, work)

    def wait(self, waiter, awaited):
        self._clocks[waiter] |= self._clocks[awaited]

    def _queue(self, stream):
        self._clocks[stream] |= self._host
        self._clocks[stream][stream] += 1
        return stream, self._clocks[stream][stream]

    def _use(self, block, stream):
        work = self._queue(stream)
        if not _covers(self._clocks[stream], block.last):
            self.races.append(f"stream {stream} uses what stream {block.last[0]} may still use")
        block.last = work

    def _allocate(self, memory, home):
        """Memory that is borrowed from a tensor has no `home`."""
        stream, key = _current(), id(memory)
        work = self._queue(stream)
        for last in self._freed.pop(home, ()):
            if not _covers(self._clocks[stream], last):
                self.races.append(f"stream {stream} reuses what stream {last[0]} may still use")
        start = memory.ctypes.data
        self._blocks[key] = block = _Block(start, start + memory.nbytes, home, work)

        def free():
            del self._blocks[key]
            if home is not None:
                self._freed[home].append(block.last)

        weakref.finalize(memory, free)

    def _patches(self):
        array, stream = strict_cupy.ndarray, strict_cupy.Stream
        get, export, borrow = array.get, array.__dlpack__, strict_cupy.from_dlpack

        def block_of(held):
            return self._blocks.get(id(_owner(vars(held)["_memory"])))

        def read(held):
            if block := block_of(held):
                self._use(block, _current())
            return vars(held)["_memory"]

        def hold(held, memory):
            vars(held)["_memory"] = memory
            if not block_of(held):
                owner = _owner(memory)
                self._allocate(owner, _current() if owner.flags.owndata else None)

        def synchronize(pointer):
            self._host |= self._clocks[pointer]

        def download(held):
            found = get(held)
            synchronize(_current())
            return found

        def to_torch(held, **options):
            capsule = export(held, **options)
            self.wait(self.torch, _current())
            if block := block_of(held):
                self._use(block, self.torch)
            return capsule

        def from_torch(tensor):
            self.wait(_current(), self.torch)
            return borrow(tensor)

        def fact(name):
            return property(lambda held: getattr(vars(held)["_memory"], name))

        def wait_event(waiter, event):
            self._clocks[waiter.ptr] |= event

        return [
            mock.patch.object(array, "_memory", property(read, hold), create=True),
            mock.patch.multiple(array, **{name: fact(name) for name in FACTS}),
            mock.patch.multiple(array, get=download, __dlpack__=to_torch),
            mock.patch.object(strict_cupy, "from_dlpack", from_torch),
            mock.patch.multiple(
                stream,
                record=lambda own: self._clocks[own.ptr].copy(),
                wait_event=wait_event,
                synchronize=lambda own: synchronize(own.ptr),
            ),
            mock.patch.multiple(runtime, torch_stream_pointer=lambda: self.torch, _latest={}),
        ]


@contextmanager
def modelled():
    """Within `stand_in`, follow every array's uses. Yield the `Streams`."""
    streams = Streams()
    with ExitStack() as stack:
        for patch in streams._patches():
            stack.enter_context(patch)
        yield streams


class _Block:
    def __init__(self, start, end, home, last):
        self.start, self.end, self.home, self.last = start, end, home, last


def _current():
    return strict_cupy.cuda.get_current_stream().ptr


def _covers(clock, work):
    return clock[work[0]] >= work[1]


def _owner(memory):
    while isinstance(memory.base, np.ndarray):
        memory = memory.base
    return memory
