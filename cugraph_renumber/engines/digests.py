"""A digest of all the code that goes into a kernel, by which its builds are named on disk.

It follows the names that the kernel uses: to the functions that it calls, to constants, to what it
closes over, and on through those. It reads the code that is loaded and not the files, so a process
that outlives an upgrade cannot file an old build under the new name. Other libraries' functions
count by name only, so whoever keeps a build must add the compiler's version.
"""

from __future__ import annotations

from collections.abc import Iterator
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def digest_of(function: Any, *others: Any) -> str:
    """Return a digest of a function and of other values, such as Numba's types of its arguments."""
    walk = _Walk({__name__.partition(".")[0], function.__module__.partition(".")[0]})
    parts = *walk.function(function), *walk.describe(others)
    return sha256("\0".join(parts).encode()).hexdigest()[:24]


class _Walk:
    def __init__(self, packages: set[str]) -> None:
        self._packages = packages  # whose functions are followed
        self._numbers: dict[FunctionType, int] = {}

    def describe(self, value: Any) -> Iterator[str]:
        if isinstance(value, ModuleType):
            yield value.__name__
        elif isinstance(value, FunctionType):
            yield from self._plain_function(value)
        elif isinstance(value, CodeType):
            yield value.co_code.hex()
            yield from self.describe((value.co_consts, value.co_names, value.co_varnames))
        elif isinstance(value, type):
            yield f"{value.__module__}.{value.__qualname__}{getattr(value, '_fields', '')}"
        elif isinstance(value, np.ndarray):
            yield f"{value.dtype}{value.shape}{value.tobytes().hex()}"
        elif isinstance(value, dict):
            yield from self.describe(tuple(value.items()))
        elif isinstance(value, set | frozenset):
            yield repr(sorted(map(repr, value)))
        elif isinstance(value, tuple | list):
            yield f"{len(value)} items {getattr(value, '_fields', '')}"
            for item in value:
                yield from self.describe(item)
        elif hasattr(value, "py_func"):  # a function that Numba compiles
            yield from self.describe((value.targetoptions, getattr(value, "locals", None)))
            yield from self.function(value.py_func)
        elif hasattr(value, "_defn"):  # an intrinsic
            yield from self.function(value._defn)
        elif hasattr(value, "instance_class"):  # Numba's type of a named tuple omits the fields
            yield from self.describe((value.instance_class, str(value), getattr(value, "types", 0)))
        else:
            yield repr(value)

    def _plain_function(self, function: FunctionType) -> Iterator[str]:
        """A kernel can call one through `overload`, whose code is elsewhere in the same module."""
        own = self._is_followed(function.__module__)
        for other in (function, *(function.__globals__.values() if own else ())):
            if isinstance(other, FunctionType) and other.__globals__ is function.__globals__:
                yield from self.function(other)

    def function(self, function: FunctionType) -> Iterator[str]:
        yield f"{function.__module__}.{function.__qualname__} {self._numbers.get(function)}"
        if function in self._numbers or not self._is_followed(function.__module__):
            return
        self._numbers[function] = len(self._numbers)
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        names = sorted(_names_in(function.__code__))
        named = [function.__globals__[name] for name in names if name in function.__globals__]
        for module in (*named, *cells):
            if isinstance(module, ModuleType) and self._is_followed(module.__name__):
                named += [vars(module)[name] for name in names if name in vars(module)]
        yield from self.describe((function.__code__, function.__defaults__, cells, named))

    def _is_followed(self, module: str | None) -> bool:
        return (module or "").partition(".")[0] in self._packages


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(value) for value in code.co_consts if isinstance(value, CodeType))
    return set(code.co_names).union(*inner)
