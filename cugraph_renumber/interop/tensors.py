"""The former home of `frames.read_numbers`."""

from typing import Any

from cugraph_renumber.frames import read_numbers


def as_array(value: Any, subject: str) -> Any:
    return read_numbers(value)
