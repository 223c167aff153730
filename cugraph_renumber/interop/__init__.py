"""PyG, DGL and cuGraph, in and out. Frameworks are imported inside the calls."""
