"""Renumbering a partition at a time. dask is imported only by the calls that use it."""
