"""The one exception that bad input raises, and the one warning, which leaves the result right."""

from __future__ import annotations

import enum
import inspect
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


class _Placeholder(enum.Enum):
    NAME = "name"

    def __repr__(self) -> str:
        return self.value


NAME = _Placeholder.NAME  # in a suggested value, a column name that the user must fill in


class Option(NamedTuple):
    """An option that a message points to, with the value that it suggests, if any.

    >>> print(Option("major", "dst"), Option("schema"), Option("columns", {"hop": NAME}))
    major='dst' schema= columns={'hop': name}
    """

    name: str
    value: Any = ...
    spelled: str | None = None  # how Python writes it, if not as a keyword

    def __str__(self) -> str:
        return self.spelled or f"{self.name}={'' if self.value is ... else repr(self.value)}"


class _Message(Exception):
    """Text with options in it, which another interface can spell in its own way."""

    def __init__(self, *parts: object) -> None:
        self.parts = parts
        super().__init__(self.worded(str))

    @property
    def options(self) -> list[Option]:
        """The options that the message points to."""
        return [part for part in self.parts if isinstance(part, Option)]

    def worded(self, spell: Callable[[Option], str]) -> str:
        """Return the message, with each option as `spell` writes it."""
        return "".join(spell(p) if isinstance(p, Option) else str(p) for p in self.parts)


class RenumberError(_Message, ValueError):
    """The input cannot be renumbered. The message names the cause and the fix."""

    __module__ = "cugraph_renumber"


class RenumberWarning(_Message, UserWarning):
    """Something is worth knowing, although the result is right. The message says what."""

    __module__ = "cugraph_renumber"


class _Held(threading.local):
    warnings: list[RenumberWarning] | None = None


_held = _Held()


def warn(*parts: object) -> None:
    """Give a `RenumberWarning`. Inside a `public_call` it is given at the user's line."""
    if _held.warnings is None:
        warnings.warn(RenumberWarning(*parts), stacklevel=2)
    else:
        _held.warnings.append(RenumberWarning(*parts))


def public_call(call: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Make a call list its options when one is misspelt, and warn at its caller's line."""
    parameters = inspect.signature(call).parameters
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    options = ", ".join(name for name, p in parameters.items() if p.default is not p.empty)

    @wraps(call)
    def checked(*args: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        for name in keywords:
            if name not in parameters and not takes_any:
                raise RenumberError(f"Unknown option {name!r}; options are {options}.")
        if _held.warnings is not None:
            return call(*args, **keywords)
        held = _held.warnings = list[RenumberWarning]()
        try:
            returned = call(*args, **keywords)
        finally:
            _held.warnings = None
        for warning in held:
            warnings.warn(warning, stacklevel=2)
        return returned

    return checked


def check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise RenumberError(Option(option, value), f" is not valid; use one of {listed}.")
