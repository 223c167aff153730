"""The one exception that bad input raises."""

from __future__ import annotations

from collections.abc import Sequence


class RenumberError(ValueError):
    """The input cannot be renumbered. The message names the cause and the mend."""


def check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise RenumberError(f"{option}={value!r} is not valid; use one of {listed}.")
