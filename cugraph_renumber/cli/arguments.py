"""Arguments that subcommands share, and parsers of their values."""

from __future__ import annotations

import argparse
import json
from typing import Any

from cugraph_renumber.inputs.columns import EDGE_ROLES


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


def role_and_name(text: str) -> tuple[str, str | None]:
    role, equals, name = text.partition("=")
    if not equals or role not in EDGE_ROLES:
        roles = ", ".join(EDGE_ROLES)
        raise argparse.ArgumentTypeError(f"expected ROLE=NAME with a role in {roles}, not {text!r}")
    return role, name or None


def separator(text: str) -> str:
    text = "\t" if text in ("tab", "\\t") else text
    if len(text) != 1 or not text.isascii() or text in '\r\n"':
        raise argparse.ArgumentTypeError(f"expected one character, or tab, not {text!r}")
    return text


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"expected a JSON object: {error}") from error
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError('expected a JSON object, such as {"anon": true}')
    return value
