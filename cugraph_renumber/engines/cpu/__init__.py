"""The CPU engine: Numba kernels that release the GIL, on threads that last for one call."""
