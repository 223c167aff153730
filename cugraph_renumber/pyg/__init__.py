"""Loaders that give PyG batches. They need the extra `pyg`."""

from cugraph_renumber.pyg.neighbor_loaders import LinkNeighborLoader, NeighborLoader

__all__ = ["LinkNeighborLoader", "NeighborLoader"]
