"""The one builder of PyG's `Data` and `HeteroData`, from plain dicts.

PyG's constructors and setters take longer than sampling a small batch. So the objects are put
together as their own `__copy__` does it, which serves a subclass whatever its `__init__` takes.
"""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Any, TypeVar

from torch_geometric.data import Data, HeteroData
from torch_geometric.data.storage import EdgeStorage, NodeStorage

from cugraph_renumber.core.schema import EdgeType

Attributes = dict[str, Any]
Copied = TypeVar("Copied")

_DATA, _HETERO_DATA = Data(), HeteroData()
_NODES, _EDGES = NodeStorage(), EdgeStorage()


def build_data(attributes: Attributes, like: Data | None = None) -> Data:
    """Return a `Data` that holds `attributes`, none of which may be None. It keeps the dict.

    With `like`, it has that graph's class and private attributes, but none of its public ones.
    """
    like = _DATA if like is None else like
    data = _shallow_copy(like)
    data.__dict__["_store"] = _storage(like._store, data, attributes)
    return data


def build_hetero_data(
    by_node_type: Mapping[str, Attributes],
    by_edge_type: Mapping[EdgeType, Attributes],
    graph_attributes: Attributes | None = None,
    like: HeteroData | None = None,
) -> HeteroData:
    """Like `build_data`, for a `HeteroData` with just these types, in this order."""
    like = _HETERO_DATA if like is None else like
    data = _shallow_copy(like)
    data.__dict__.update(
        _global_store=_storage(like._global_store, data, graph_attributes or {}),
        _node_store_dict=_storages(like._node_store_dict, _NODES, data, by_node_type),
        _edge_store_dict=_storages(like._edge_store_dict, _EDGES, data, by_edge_type),
    )
    return data


def _shallow_copy(original: Copied) -> Copied:
    copied = object.__new__(type(original))
    copied.__dict__.update(original.__dict__)
    return copied


def _storage(like: Any, parent: Any, attributes: Attributes) -> Any:
    storage = _shallow_copy(like)
    fields = storage.__dict__
    fields.pop("_cached_attr", None)  # which attributes are of vertices and which of edges
    fields["_mapping"], fields["_parent"] = attributes, weakref.ref(parent)
    return storage


def _storages(
    like: Mapping[Any, Any], plain: Any, parent: HeteroData, by_type: Mapping[Any, Attributes]
) -> dict[Any, Any]:
    storages = {}
    for key, attributes in by_type.items():
        storages[key] = storage = _storage(like.get(key, plain), parent, attributes)
        storage.__dict__["_key"] = key
    return storages
