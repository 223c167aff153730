"""The `cugraph-renumber` command. Each subcommand is a module with `add_arguments` and `run`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from cugraph_renumber.cli import demo, info, run
from cugraph_renumber.cli.messages import PROGRAM, as_flag, report, reporting_warnings
from cugraph_renumber.core import __version__
from cugraph_renumber.core.errors import RenumberError

__all__ = ["main"]

FAILED, INTERRUPTED, PIPE_CLOSED = 1, 130, 141  # argparse exits with 2
_COMMANDS = {
    "run": (run, "renumber Parquet, CSV or BulkSampler files, and store the result"),
    "info": (info, "describe a stored result"),
    "demo": (demo, "sample a small graph, renumber it, and show what changed"),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    args = _parser().parse_args(argv)
    try:
        with reporting_warnings():
            code = _COMMANDS[args.command][0].run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return _stop("Interrupted.", INTERRUPTED)
    except RenumberError as error:
        return _stop(error.worded(as_flag), FAILED)
    except MemoryError as error:
        return _stop(f"Out of memory. Split the input into smaller files. {error}", FAILED)
    except OSError as error:
        return _stop(str(error), FAILED)
    return code


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description="Renumber sampled GNN edges to 0..n-1 in each batch: seeds first, then by hop.",
    )
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (module, purpose) in _COMMANDS.items():
        description = f"{purpose[0].upper()}{purpose[1:]}."
        module.add_arguments(
            commands.add_parser(name, help=purpose, description=description, allow_abbrev=False)
        )
    return parser


def _stop(message: str, code: int) -> int:
    report("error", message)
    return code
