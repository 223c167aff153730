"""Former names, until their users have moved to `checks.py`."""

from cugraph_renumber.results.checks import check_export, check_prefixes
from cugraph_renumber.results.tables import Tables

__all__ = ["check_exportable", "check_prefixes"]


def check_exportable(tables: Tables, call: str) -> None:
    check_export(tables, 0, call)
