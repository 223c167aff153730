"""Arguments that subcommands share, and parsers of their values."""

from __future__ import annotations

import argparse
import io
import json
from collections.abc import Collection
from typing import Any

from cugraph_renumber.inputs.columns import EDGE_ROLES
from cugraph_renumber.inputs.seed_frames import LINK_ROLES


def add_storage_options(parser: Any) -> None:
    parser.add_argument(
        "--storage-options",
        type=_json_object,
        metavar="JSON",
        help="options for the fsspec file system of every path that is a URL",
    )


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected an integer of 1 or more, not {text!r}")
    return int(text)


def names(text: str) -> list[str]:
    found = [name.strip() for name in text.split(",")]
    if not all(found):
        raise argparse.ArgumentTypeError(f"expected names with commas between, not {text!r}")
    return found


def integers(text: str) -> list[int]:
    return [int(number) for number in text.split(",")]


def edge_column(text: str) -> tuple[str, str | list[str] | None]:
    role, name = _role_and_name(text, EDGE_ROLES)
    is_key = role == "batch_id" and "," in name  # `batch_id=step,` is a key of one column
    return role, names(name.removesuffix(",")) if is_key else name or None


def seed_column(text: str) -> tuple[str, str]:
    role, name = _role_and_name(text, LINK_ROLES)
    if not name:
        raise argparse.ArgumentTypeError(f"expected the name of a column after {text!r}")
    return role, name


def encoding(text: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), text)
    except LookupError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return text


def separator(text: str) -> str:
    text = "\t" if text in ("tab", "\\t") else text
    if len(text) != 1 or not text.isascii() or text in '\r\n"':
        raise argparse.ArgumentTypeError(f"expected one character, or tab, not {text!r}")
    return text


def _role_and_name(text: str, roles: Collection[str]) -> tuple[str, str]:
    role, equals, name = text.partition("=")
    if not equals or role not in roles:
        listed = ", ".join(roles)
        raise argparse.ArgumentTypeError(
            f"expected ROLE=NAME with a role in {listed}, not {text!r}"
        )
    return role, name


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"expected a JSON object: {error}") from error
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError('expected a JSON object, such as {"anon": true}')
    return value
