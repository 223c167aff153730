"""The stand-in refuses what CuPy refuses, and has nothing that the real CuPy lacks."""

import inspect

import numpy as np
import pytest

from tests.cuda import strict_cupy

FAULTS = {
    "adding a host array": lambda cp, a: a + np.arange(3),
    "adding to a host array": lambda cp, a: np.arange(3) + a,
    "indexing a host array": lambda cp, a: np.arange(3)[a],
    "an implicit copy": lambda cp, a: np.asarray(a),
    "joining a host array": lambda cp, a: cp.concatenate([a, np.arange(3)]),
    "a host condition": lambda cp, a: cp.where(np.ones(3, bool), a, a),
    "searching for a list": lambda cp, a: cp.searchsorted(a, [1]),
    "searching for a NumPy scalar": lambda cp, a: cp.searchsorted(a, np.int64(1)),
    "a tuple of sort keys": lambda cp, a: cp.lexsort((a, a)),
    "an unstable sort": lambda cp, a: cp.argsort(a, kind="quicksort"),
    "a small atomic": lambda cp, a: cp.minimum.at(a.astype(np.int16), a, 0),
    "strings": lambda cp, a: cp.asarray(np.array(["a"], object)),
    "a function that is absent": lambda cp, a: cp.errstate(),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_refusals(cp, fault):
    with pytest.raises((TypeError, ValueError, NotImplementedError, AttributeError, IndexError)):
        FAULTS[fault](cp, cp.arange(3))


UNPORTABLE = {
    "bincount": lambda cp, a: cp.bincount(a),
    "searching for an integer": lambda cp, a: cp.searchsorted(a, 1),
    "widening by a scalar": lambda cp, a: a.astype(np.int32) * np.int64(2**30),
}


@pytest.mark.parametrize("call", UNPORTABLE)
def test_what_differs_between_releases_is_refused(strict, call):
    with pytest.raises((TypeError, AttributeError)):
        UNPORTABLE[call](strict, strict.arange(3))


@pytest.mark.parametrize(
    "wait",
    [lambda a: a.get(), lambda a: int(a.max()), lambda a: bool(a.any()), lambda a: a[a > 0]],
)
def test_waits_are_counted(strict, wait):
    array = strict.arange(3) * 2
    assert (strict.log.launches, strict.log.syncs) == (2, 0)
    wait(array)
    assert strict.log.syncs == 1


def test_real_cupy_has_every_function_and_parameter():
    cupy = pytest.importorskip("cupy")
    others = ["empty", "empty_like", "asarray", "ascontiguousarray", "from_dlpack"]
    for name in [*strict_cupy.FUNCTIONS, *others]:
        ours, real = (
            list(inspect.signature(getattr(strict_cupy, name)).parameters),
            getattr(cupy, name),
        )
        if isinstance(real, cupy.ufunc):
            assert len(ours) == real.nin
        elif name != "from_dlpack":  # compiled, so it has no signature
            assert ours == list(inspect.signature(real).parameters)[: len(ours)], name
    for name in ("minimum", "maximum", "add"):
        assert callable(getattr(cupy, name).at)


def test_real_cupy_has_every_attribute():
    cupy = pytest.importorskip("cupy")
    python_only = {"__dict__", "__weakref__", "__firstlineno__", "__static_attributes__"}
    assert set(vars(strict_cupy.ndarray)) - python_only - set(dir(cupy.ndarray)) == set()
    for name in vars(strict_cupy.cuda):
        assert hasattr(cupy.cuda, name)
    for name in vars(strict_cupy.cuda.runtime):
        assert hasattr(cupy.cuda.runtime, name)
    for name in ("null", "record", "wait_event", "__enter__"):
        assert hasattr(cupy.cuda.Stream, name)
    assert issubclass(cupy.cuda.memory.OutOfMemoryError, MemoryError)
