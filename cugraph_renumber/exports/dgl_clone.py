"""A DGL block whose `clone()` works. Importing this module imports DGL."""

from __future__ import annotations

import copy
from typing import Any

from dgl.frame import Column
from dgl.heterograph import DGLBlock


class ClonableBlock(DGLBlock):
    """DGL keeps an object's class through `to()`, pickling and copying, so the mend travels."""

    def clone(self) -> Any:
        """Return a copy, features included, that shares no memory with this block."""
        clone = copy.copy(self)
        if type(clone) is DGLBlock:
            clone.__class__ = ClonableBlock
        # DGL rebuilds the graph from type names, which a block has twice. A copy needs no names.
        clone._graph = copy.deepcopy(self._graph)
        clone._node_frames = [_cloned_frame(frame) for frame in self._node_frames]
        clone._edge_frames = [_cloned_frame(frame) for frame in self._edge_frames]
        clone._batch_num_nodes = copy.deepcopy(self._batch_num_nodes)
        clone._batch_num_edges = copy.deepcopy(self._batch_num_edges)
        return clone


def _cloned_frame(frame: Any) -> Any:
    clone = frame.clone()
    clone._initializers = dict(frame._initializers)
    for name, column in frame._columns.items():
        if isinstance(column, Column):  # and not a mark for a feature that a loader is to fetch
            clone._columns[name] = Column(column.data.clone())
    return clone
