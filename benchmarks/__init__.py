"""Tepal and its peers, timed side by side: `python -m benchmarks`."""

import os

# These pin OpenBLAS to old, slow kernels, which would flatter Tepal.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
