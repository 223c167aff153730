"""Batches as the objects of PyG and DGL. Frameworks are imported inside the calls."""
