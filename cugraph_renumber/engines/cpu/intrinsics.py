"""Instructions that Numba does not expose, written as portable LLVM so that Arm gets them too."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

I1, I32, I64 = ir.IntType(1), ir.IntType(32), ir.IntType(64)
COMPARED, FILLED = 64, 16  # the entries that `changes` reads and that `fill` writes


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _load(builder: Any, address: Any, element: Any, lanes: int) -> Any:
    pointer = builder.bitcast(address, ir.VectorType(element, lanes).as_pointer())
    return builder.load(pointer, align=1)


def _splat(builder: Any, value: Any, element: Any, lanes: int) -> Any:
    if value.type.width > element.width:
        value = builder.trunc(value, element)
    empty = ir.VectorType(element, lanes)(None)
    first = builder.insert_element(empty, value, I32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(I32, lanes)([0] * lanes))


def _bits(builder: Any, mask: Any, lanes: int) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(lanes)), I64)


def _prefetch(array: Any, locality: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        byte_pointer = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte_pointer, I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(_address(context, builder, array, *args), byte_pointer)
        builder.call(function, [address, I32(0), I32(locality), I32(1)])

    return types.void(array, types.uint64), generate


@intrinsic
def prefetch_far(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the second-level cache. Any index is safe.

    That level can wait on several times as many loads as the first.
    """
    return _prefetch(array, 2)


@intrinsic
def prefetch_near(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the first-level cache. Any index is safe."""
    return _prefetch(array, 3)


@intrinsic
def select(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, marked unpredictable so that LLVM makes no branch of it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.uint64(types.boolean, types.uint64, types.uint64), generate


@intrinsic
def usable_lanes(_: Any, table: Any, at: Any, key: Any, stale: Any) -> Any:
    """Search the 64-byte bucket at `table[at]`: keys as wide as `key`, then their uint32 stamps.

    Return a mask of the lanes that hold `key` or a stamp of at most `stale`.
    """
    element = ir.IntType(key.bitwidth)
    lanes = 512 // (element.width + 32)
    skipped = lanes * element.width // 32 - 8  # words of keys in the bucket's second half

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Vectors of 5 are slow to load, so 8 are compared either way, and the extra ones dropped.
        bucket = _address(context, builder, signature.args[0], args[0], args[1])
        held = _load(builder, bucket, element, 8)
        stamps = _load(builder, builder.gep(bucket, [I32(8)]), I32, 8)
        same = builder.icmp_unsigned("==", held, _splat(builder, args[2], element, 8))
        free = builder.icmp_unsigned("<=", stamps, _splat(builder, args[3], I32, 8))
        free_bits = builder.lshr(_bits(builder, free, 8), I64(skipped))
        return builder.and_(builder.or_(_bits(builder, same, 8), free_bits), I64(2**lanes - 1))

    return types.uint64(table, types.uint64, key, types.uint64), generate


@intrinsic
def store_key(_: Any, table: Any, at: Any, lane: Any, key: Any) -> Any:
    """Write `key`, at its own width, into a lane of the bucket at `table[at]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        bucket = _address(context, builder, signature.args[0], args[0], args[1])
        keys = builder.bitcast(bucket, args[3].type.as_pointer())
        builder.store(args[3], builder.gep(keys, [args[2]]))

    return types.void(table, types.uint64, types.uint64, key), generate


@intrinsic
def rarely(_: Any, condition: Any) -> Any:
    """Return `condition`, and have the code that it guards laid out of the way."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(I1, [I1, I1])
        expect = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
        return builder.call(expect, [args[0], I1(0)])

    return types.boolean(types.boolean), generate


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(I64(64), builder.ctlz(args[0], I1(0)))

    return types.uint64(types.uint64), generate


@intrinsic
def lowest_bit(_: Any, value: Any) -> Any:
    """Return the index of the lowest set bit of a value that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], I1(1))

    return types.uint64(types.uint64), generate


@intrinsic
def changes(_: Any, keys: Any, at: Any) -> Any:
    """Return a mask whose bit j says that `keys[at + j]` differs from the key before it."""
    element = ir.IntType(keys.dtype.bitwidth)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = _address(context, builder, signature.args[0], *args)
        these = _load(builder, first, element, COMPARED)
        before = _load(builder, builder.gep(first, [I32(-1)]), element, COMPARED)
        return builder.bitcast(builder.icmp_unsigned("!=", these, before), I64)

    return types.uint64(keys, types.uint64), generate


@intrinsic
def fill(_: Any, ids: Any, at: Any, value: Any) -> Any:
    """Set FILLED entries of an int32 array, from `at` on, to `value`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = _splat(builder, args[2], I32, FILLED)
        first = _address(context, builder, signature.args[0], args[0], args[1])
        builder.store(values, builder.bitcast(first, values.type.as_pointer()), align=4)

    return types.void(ids, types.uint64, types.int32), generate
