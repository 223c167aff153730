"""The library's messages, in the words of the command line."""

from __future__ import annotations

import re

PROGRAM = "cugraph-renumber"
_FLAGS = {
    r"\boverwrite=True\b": "--overwrite",
    r"\bsplit_batches='(\w+)'": r"--split-batches \1",
    r" If each file holds whole batches, read_parquet\(.*": "",
    r"\bcolumns=\{'(\w+)': name\}": r"--column \1=NAME",
    r"\bcolumns=\{'(\w+)': None\}": r"--column \1=",
    r"\b(engine|major|order)='(\w+)'": r"--\1 \2",
    r"\bcompression=['\"](\w+)['\"]": r"--compression \1",
    r"\bnum_hops=([\d,]*\d)": r"--num-hops \1",
    r"\bschema=(?=[.,;])": "--schema",
    r"\bseeds=(?=[.,; ])": "--seeds",
    r"\brenumber=True\b": "--renumber-again",
    r"\bcompress_per_hop=True\b": "--compress-per-hop",
    r"\bcompress_per_hop=False\b": "--no-compress-per-hop",
    r"\bcompress_per_hop=": "--[no-]compress-per-hop",
    r"\bglobal_ids=False\b": "--per-type-ids",
    r"\bcr\.LinkSeeds\(pairs, edge_type=\.\.\.\)": "--link-edge-type",
}


def in_flags(message: str) -> str:
    for option, flag in _FLAGS.items():
        message = re.sub(rf"(?:^|(?<=[ (])){option}" if option[0] != " " else option, flag, message)
    return message
