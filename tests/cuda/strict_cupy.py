"""A stand-in for CuPy, over host memory. It is no GPU: it checks how the host code uses one.

It has only the functions listed here, which test_strict_cupy.py compares with the real CuPy. It
refuses to mix host and device arrays, leaves junk in `empty` arrays, raises on an index that CuPy
would wrap, and counts in `log` what real CuPy would launch, wait for and copy. It also refuses what
differs between the releases that we allow: `bincount`, which fails before 14.2 on empty input and
on many bins, and, for CuPy 13, searching for a scalar or widening an array by one.
"""

import inspect
import operator
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import count
from types import SimpleNamespace

import numpy as np

# Name: (parameters, launches, host waits). A parameter in capitals must be on the device, one
# with "?" may be that or a scalar, and the rest must be on the host. Counts are those of CuPy's
# source with CUB: a reduction has two passes, and a scan copies, initialises and scans.
FUNCTIONS = {
    "abs": ("X", 1, 0),
    "append": ("ARR values? axis", 2, 0),
    "arange": ("start stop step dtype", 1, 0),
    "argsort": ("A axis kind", 12, 1),
    "array_equal": ("A1 A2", 3, 0),
    "concatenate": ("TUP axis", 1, 0),
    "count_nonzero": ("A", 2, 0),
    "cumsum": ("A axis dtype OUT", 3, 0),
    "diff": ("A n axis prepend? append?", 1, 0),
    "flatnonzero": ("A", 5, 1),
    "floor": ("X", 1, 0),
    "full": ("shape fill_value dtype", 1, 0),
    "isin": ("ELEMENT TEST_ELEMENTS", 14, 1),
    "isnan": ("X", 1, 0),
    "lexsort": ("KEYS", 24, 1),
    "ones": ("shape dtype", 1, 0),
    "searchsorted": ("A V side", 1, 0),
    "sort": ("A axis kind", 12, 1),
    "stack": ("TUP axis", 1, 0),
    "unique": ("AR return_index return_inverse return_counts", 22, 2),
    "where": ("CONDITION x? y?", 1, 0),
    "zeros": ("shape dtype", 1, 0),
    "zeros_like": ("A dtype", 1, 0),
}
REDUCTIONS = ("all", "any", "argmax", "argmin", "max", "min", "sum")
SCATTER_DTYPES = {"int32", "uint32", "uint64", "float32", "float64"}
_SCALARS = (int, float, np.generic, type(None))


@dataclass
class Log:
    launches: int = 0
    syncs: int = 0
    downloaded: int = 0  # bytes
    allocations: list = field(default_factory=list)  # the bytes of each `empty`
    steps: list = field(default_factory=list)  # (stream pointer, what was queued on it)
    written: Counter = field(default_factory=Counter)  # the bytes that each kind of step wrote
    page_locked: int = 0  # the bytes of the largest upload that CuPy's pool still holds
    largest_allocation: float = np.inf  # past which `empty` runs out of memory

    def reset(self):
        self.__init__()

    def add(self, what, launches=1, syncs=0, size=0):
        self.written[what] += size
        self.launches += launches
        self.syncs += syncs
        self.steps.append((cuda.get_current_stream().ptr, what))


log = Log()


class Stream:
    _pointers = count()

    def __init__(self, non_blocking=False):
        self.ptr = next(self._pointers) * 16

    @classmethod
    def from_external(cls, obj):
        stream = cls()
        _, stream.ptr = obj.__cuda_stream__()
        return stream

    def record(self):
        return self.ptr

    def wait_event(self, event):
        log.steps.append((self.ptr, f"wait for {event}"))

    def synchronize(self):
        log.add("synchronize", 0, 1)

    def __enter__(self):
        _streams.append(self)
        return self

    def __exit__(self, *_):
        _streams.pop()


class Device(nullcontext):
    def synchronize(self):
        log.add("synchronize", 0, 1)


class MemoryPool:
    def malloc(self, size):
        raise NotImplementedError("The stand-in's arrays are NumPy's")

    def free_all_blocks(self):
        log.add("free_all_blocks", 0)


def get_default_memory_pool():
    return _pool


def get_default_pinned_memory_pool():
    return SimpleNamespace(free_all_blocks=lambda: setattr(log, "page_locked", 0))


_pool = MemoryPool()
Stream.null = Stream()
_streams = [Stream.null]
cuda = SimpleNamespace(
    Device=Device,
    Stream=Stream,
    MemoryPool=MemoryPool,
    get_allocator=lambda: _pool.malloc,
    using_allocator=lambda allocator: nullcontext(),
    get_current_stream=lambda: _streams[-1],
    runtime=SimpleNamespace(getDevice=lambda: 0, getDeviceCount=lambda: 1),
)


class DLPackMemory:
    """The memory of an array over another library's."""


class ndarray:
    __module__ = "cupy"
    __array_ufunc__ = None  # so that NumPy's operators defer to ours, which refuse its arrays
    device = SimpleNamespace(id=0)

    def __init__(self, memory):
        self._memory = np.asarray(memory)
        if self.dtype.kind not in "biuf":
            raise TypeError(f"Unsupported dtype {self.dtype}")

    dtype, shape, strides, ndim, size, nbytes, itemsize = (
        property(operator.attrgetter(f"_memory.{name}"))
        for name in ("dtype", "shape", "strides", "ndim", "size", "nbytes", "itemsize")
    )

    @property
    def data(self):
        owner = self._memory
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        borrowed = type(owner.base).__name__ == "PyCapsule"
        return SimpleNamespace(
            ptr=self._memory.ctypes.data, mem=DLPackMemory() if borrowed else None
        )

    @property
    def __cuda_array_interface__(self):
        return self._memory.__array_interface__

    def __dlpack__(self, **options):
        return self._memory.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._memory.__dlpack_device__()

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed; use .get().")

    def __len__(self):
        return len(self._memory)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index):
        return ndarray(self._memory[_index(index)])

    def __setitem__(self, index, value):
        index = _index(index)
        self._memory[index] = _operand(value)
        log.add("set", size=self._memory[index].nbytes)

    def __reduce__(self):
        return asarray, (self.get(),)

    def __deepcopy__(self, memo):
        return self.copy()

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __repr__(self):
        return repr(self.get())

    def get(self):
        log.add("get", 0, 1)
        log.downloaded += self.nbytes
        return self._memory.copy()

    def tolist(self):
        return self.get().tolist()

    def item(self):
        return self.get().item()

    def astype(self, dtype, order="K", *, copy=True):
        cast = self._memory.astype(dtype, order, copy=copy)
        if self.dtype == np.float32 != cast.dtype:  # CuPy compiles its kernels with -ftz=true
            cast[abs(self._memory) < np.finfo(np.float32).smallest_normal] = 0
        return self if cast is self._memory else _computed("astype", cast)

    def copy(self):
        return _computed("copy", self._memory.copy())

    def view(self, dtype):
        return ndarray(self._memory.view(dtype))

    def reshape(self, *shape, order="C"):
        return ndarray(self._memory.reshape(*shape, order=order))

    def sort(self):
        self._memory.sort()
        log.add("sort", 12, 1)

    def ravel(self):
        return self.reshape(-1)

    def cumsum(self, axis=None, dtype=None, out=None):
        return globals()["cumsum"](self, axis, dtype, out)


def _computed(name, result, launches=1, syncs=0):
    if isinstance(result, tuple):
        return _computed(name, result[0], launches, syncs), *map(ndarray, result[1:])
    log.add(name, launches if np.size(result) else 0, syncs, np.asarray(result).nbytes)
    return ndarray(result)


def _device(value):
    if not isinstance(value, ndarray):
        raise TypeError(f"Expected a device array, not {type(value).__name__}")
    return value._memory


def _operand(value):
    return value if isinstance(value, _SCALARS) else _device(value)


def _index(index):
    if isinstance(index, tuple):
        return tuple(map(_index, index))
    if isinstance(index, (*_SCALARS, slice, type(...))):
        return index
    mask = _device(index).dtype == bool
    log.add("index", 5 if mask else 1, int(mask))
    return index._memory


def _argument(name, parameter, value):
    if parameter == "TUP":
        return [_device(array) for array in value]
    if parameter == "kind" and value not in (None, "stable"):
        raise ValueError("kind can only be None or 'stable'")
    if parameter.endswith("?") or (parameter.isupper() and value is None):
        return _operand(value)
    if parameter.isupper():
        return _device(value)
    if isinstance(value, ndarray):
        raise TypeError(f"{parameter} of {name} must be on the host")
    return value


def _function(name, parameters, launches, syncs):
    marked = {parameter.lower().rstrip("?"): parameter for parameter in parameters.split()}

    def call(*args, **options):
        if len(args) > len(marked) or not options.keys() <= marked.keys():
            raise TypeError(f"The stand-in's {name} takes only {list(marked)}")
        args = [_argument(name, p, a) for p, a in zip(marked.values(), args, strict=False)]
        options = {key: _argument(name, marked[key], a) for key, a in options.items()}
        copies = len(args[0]) if "tup" in marked else 1  # CuPy joins a few arrays one by one
        return _computed(name, getattr(np, name)(*args, **options), launches * copies, syncs)

    call.__signature__ = inspect.Signature(
        [inspect.Parameter(key, inspect.Parameter.POSITIONAL_OR_KEYWORD) for key in marked]
    )
    return call


def _reduction(name):
    def reduce(self, axis=None):
        return _computed(name, getattr(self._memory, name)(axis=axis), 2)

    return reduce


def _operator(name):
    def apply(self, *others):
        operands = [np.asarray(o) if isinstance(o, np.generic) else _operand(o) for o in others]
        if name[2:-2] in ("lt", "le", "gt", "ge", "eq", "ne") and type(others[0]) is int:
            np.array(others[0], self.dtype)  # CuPy casts the scalar, and raises if it cannot
        result = getattr(self._memory, name)(*operands)
        wider = result.dtype != self.dtype and {result.dtype.kind, self.dtype.kind} <= set("iu")
        if wider and isinstance(others[0], np.generic):
            raise TypeError("CuPy 13 goes by a scalar's value and not its dtype; cast the array")
        return _computed(name, result)

    return apply


class _Scattering:
    """`minimum`, `maximum` and `add`, whose `at` is an atomic operation of few dtypes."""

    def __init__(self, ufunc, dtypes):
        self._ufunc, self._dtypes = ufunc, dtypes

    def __call__(self, left, right):
        return _computed(self._ufunc.__name__, self._ufunc(_operand(left), _operand(right)))

    def at(self, a, indices, b):
        if a.dtype.name not in self._dtypes:
            raise TypeError(f"{self._ufunc.__name__}.at does not support {a.dtype}")
        log.add("at")
        self._ufunc.at(_device(a), _device(indices), _operand(b))


minimum, maximum = (_Scattering(ufunc, SCATTER_DTYPES) for ufunc in (np.minimum, np.maximum))
add = _Scattering(np.add, SCATTER_DTYPES)


def empty(shape, dtype=float):
    memory = np.empty(shape, dtype)
    if memory.nbytes > log.largest_allocation:
        raise MemoryError(f"Out of memory allocating {memory.nbytes:,} bytes")
    log.allocations.append(memory.nbytes)
    memory.view(np.uint8)[...] = 0x5B
    return ndarray(memory)


def empty_like(prototype, dtype=None):
    return empty(_device(prototype).shape, dtype or prototype.dtype)


def asarray(a, dtype=None, order=None):
    if not isinstance(a, ndarray) and hasattr(a, "__cuda_array_interface__"):
        a = _shared(a)
    if isinstance(a, ndarray):
        return a.astype(dtype or a.dtype, copy=False)
    log.add("upload", 0)  # through pinned memory, so the host does not wait
    uploaded = ndarray(np.array(a, dtype, order="C"))
    log.page_locked = max(log.page_locked, uploaded.nbytes)
    return uploaded


def _shared(owner):
    """Return an array over the memory of another library's device array."""
    interface = dict(owner.__cuda_array_interface__)
    if interface.pop("mask", None) is not None:
        raise ValueError("CuPy does not support masked arrays")
    if 0 in interface["shape"]:
        return ndarray(np.empty(interface["shape"], interface["typestr"]))
    return ndarray(SimpleNamespace(owner=owner, __array_interface__=interface | {"version": 3}))


def ascontiguousarray(a):
    return a if _device(a).flags.c_contiguous else a.copy()


def from_dlpack(array):
    return ndarray(np.from_dlpack(array))


globals().update({name: _function(name, *facts) for name, facts in FUNCTIONS.items()})
for _name in REDUCTIONS:
    setattr(ndarray, _name, _reduction(_name))
for _name in ("add", "sub", "mul", "floordiv", "mod", "and", "or", "xor", "lshift", "rshift"):
    for _side in ("", "r", "i"):
        setattr(ndarray, f"__{_side}{_name}__", _operator(f"__{_side}{_name}__"))
for _name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "invert", "abs", "truediv"):
    setattr(ndarray, f"__{_name}__", _operator(f"__{_name}__"))
ndarray.__hash__ = None
