"""The CUDA engine: Numba CUDA kernels over CuPy arrays."""
