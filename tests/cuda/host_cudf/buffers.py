"""RMM's buffers, CuPy's arrays and pylibcudf's columns in host memory, and their Arrow form."""

import ctypes
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pylibcudf as plc

from tests.cuda import strict_cupy

MASK_PADDING = 64  # bytes


class DeviceBuffer:
    def __init__(self, *, ptr=0, size=0, stream=None):
        self._memory = np.zeros(size, np.uint8)
        self.ptr, self.size, self.nbytes = self._memory.ctypes.data, size, size
        if ptr:
            ctypes.memmove(self.ptr, ptr, size)

    @classmethod
    def to_device(cls, data, stream=None):
        host = np.frombuffer(data, np.uint8)
        return cls(ptr=host.ctypes.data, size=host.size)

    @property
    def __cuda_array_interface__(self):
        return self._memory.__array_interface__


def copy_ptr_to_host(ptr, target, stream=None):
    target = np.frombuffer(target, np.uint8)
    ctypes.memmove(target.ctypes.data, ptr, target.size)


@dataclass
class Scalar:
    value: pa.Scalar

    @classmethod
    def from_py(cls, py_val, dtype=None, stream=None):
        return cls(pa.scalar(py_val, dtype and arrow_type(dtype)))

    @classmethod
    def from_arrow(cls, pa_val, dtype=None, stream=None):
        return cls(pa_val)

    from_numpy = from_py

    def type(self):
        return plc.DataType.from_arrow(self.value.type)

    def is_valid(self, stream=None):
        return self.value.is_valid

    def to_arrow(self, metadata=None, stream=None):
        return self.value

    def to_py(self, stream=None):
        return self.value.as_py()


def to_arrow(column):
    """Return a copy of a pylibcudf column."""
    kind = column.type().id()
    if kind == plc.TypeId.LIST:
        children = [to_arrow(column.child(1))]
        dtype, buffers = pa.list_(children[0].type), [column.child(0).data()]
    elif kind == plc.TypeId.STRUCT:
        children = [to_arrow(child) for child in column.children()]
        dtype, buffers = pa.struct({str(k): child.type for k, child in enumerate(children)}), []
    else:
        dtype, buffers, children = arrow_type(column.type()), [column.data()], None
    if not column.size():
        return pa.array([], dtype)
    if kind == plc.TypeId.STRING:
        buffers.insert(0, column.child(0).data())
    mask = _download(column.null_mask()) if column.null_count() else None
    buffers = [mask, *map(_download, buffers)]
    layout = _layout(dtype), column.size(), buffers, column.null_count(), column.offset(), children
    return pa.Array.from_buffers(*layout).cast(dtype)


def from_arrow(array):
    """Return a pylibcudf column with a copy of an Arrow array."""
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if array.type in (pa.large_string(), pa.string_view(), pa.null()):
        array = array.cast(pa.string())
    dtype, size, data, children = array.type, len(array), None, []
    array = pa.concat_arrays([array.cast(_layout(dtype))])  # which starts its buffers at row 0
    if pa.types.is_struct(dtype):
        children = [array.field(k) for k in range(dtype.num_fields)]
    elif pa.types.is_list(dtype):
        children = [array.offsets, array.values]
    elif pa.types.is_string(dtype):
        _, offsets, data = array.buffers()
        children = [pa.Array.from_buffers(pa.int32(), size + 1, [None, offsets])] if size else []
    else:
        data = array.buffers()[1][: size * array.type.byte_width]
    return plc.Column(
        plc.DataType(plc.TypeId.STRUCT) if pa.types.is_struct(dtype) else _data_type(dtype),
        size,
        None if data is None else plc.gpumemoryview(DeviceBuffer.to_device(data)),
        bitmask(array.is_valid()) if array.null_count else None,
        array.null_count,
        0,
        [from_arrow(child) for child in children],
    )


def bitmask(flags):
    bits = np.packbits(flags.to_numpy(zero_copy_only=False), bitorder="little")
    return plc.gpumemoryview(DeviceBuffer.to_device(np.pad(bits, (0, -bits.size % MASK_PADDING))))


def arrow_type(dtype):
    """libcudf keeps no precision for decimals, so they get the greatest."""
    if dtype.id() == plc.TypeId.DECIMAL128:
        return pa.decimal128(38, -dtype.scale())
    return dtype.to_arrow()


def _data_type(dtype):
    is_list = pa.types.is_list(dtype)
    return plc.DataType(plc.TypeId.LIST) if is_list else plc.DataType.from_arrow(dtype)


def _layout(dtype):
    """libcudf gives a boolean a byte, and Arrow a bit."""
    return pa.uint8() if dtype == pa.bool_() else dtype


def _download(span):
    return pa.py_buffer(b"" if span is None else ctypes.string_at(span.ptr, span.size))


def _view_as_column(array, stream=None):
    """Share the array's memory, as pylibcudf does."""
    view = strict_cupy.asarray(array)
    assert view.ndim == 1
    dtype = plc.DataType.from_arrow(pa.from_numpy_dtype(view.dtype))
    return plc.Column(dtype, len(view), plc.gpumemoryview(array), None, 0, 0, [])


def _for_cudf(function):
    """cuDF's own calls of CuPy are not under test, so they are neither restricted nor counted."""

    def call(*args, **options):
        result = function(*(getattr(a, "_memory", a) for a in args), **options)
        if isinstance(result, list):
            return list(map(strict_cupy.ndarray, result))
        return strict_cupy.ndarray(result)

    return call


_CREATION = ("arange", "ascontiguousarray", "empty", "full", "ones", "split", "zeros")
REPLACEMENTS = {
    "rmm.DeviceBuffer": DeviceBuffer,
    "rmm.pylibrmm.device_buffer.copy_ptr_to_host": copy_ptr_to_host,
    "pylibcudf.Scalar": Scalar,
    "pylibcudf.Column.from_cuda_array_interface": staticmethod(_view_as_column),
    "cupy.ndarray": strict_cupy.ndarray,
    "cupy.asarray": strict_cupy.asarray,
    "cupy.array": lambda array, dtype=None: strict_cupy.asarray(array, dtype).copy(),
    "cupy.asnumpy": lambda array: strict_cupy.asarray(array).get(),
    **{f"cupy.{name}": _for_cudf(getattr(np, name)) for name in _CREATION},
}
