"""Loaders and a sampler that give PyG batches. They need the extra `pyg`."""

from cugraph_renumber.pyg.neighbor_loaders import LinkNeighborLoader, NeighborLoader
from cugraph_renumber.pyg.neighbor_sampler import NeighborSampler
from cugraph_renumber.pyg.sample_loader import SampleLoader

__all__ = ["LinkNeighborLoader", "NeighborLoader", "NeighborSampler", "SampleLoader"]
