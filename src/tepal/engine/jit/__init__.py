"""From Python functions to machine code. Numba is imported only when the cache lacks a kernel."""
