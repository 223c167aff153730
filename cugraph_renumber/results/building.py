"""The former name of `construct`."""

from cugraph_renumber.results.construct import renumber_frame

__all__ = ["renumber_frame"]
