"""`python -m cugraph_renumber` is the `cugraph-renumber` command."""

from cugraph_renumber.cli import main

if __name__ == "__main__":  # local workers import this module again
    raise SystemExit(main())
