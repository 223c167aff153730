"""The former name of `construct`."""

from cugraph_renumber.results.construct import concat_batch_ids as join_batch_ids
from cugraph_renumber.results.construct import pad_hops

__all__ = ["join_batch_ids", "pad_hops"]
