"""Loaders that give PyG batches. They need the extra `pyg`."""
