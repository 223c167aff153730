"""The one exception that bad input raises, and the one warning that doubtful input gives."""

from __future__ import annotations

from collections.abc import Sequence


class RenumberError(ValueError):
    """The input cannot be renumbered. The message names the cause and the fix."""


class RenumberWarning(UserWarning):
    """The input is accepted but doubtful. The message names the cause and the option to pass."""


def check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise RenumberError(f"{option}={value!r} is not valid; use one of {listed}.")
