"""What the kernels need to know of this computer."""

import os

from llvmlite import binding as llvm

from tepal.errors import TepalError

# Numba's own settings choose another target, with only the features that its name implies.
_CHOSEN_CPU = os.environ.get("NUMBA_CPU_NAME")
CPU = _CHOSEN_CPU or llvm.get_host_cpu_name()
FEATURES = os.environ.get(
    "NUMBA_CPU_FEATURES", "" if _CHOSEN_CPU else llvm.get_host_cpu_features().flatten()
)
TRIPLE = llvm.get_process_triple()

# LLVM splits a vector wider than the CPU's, so TEPAL_LANES=16 tests AVX-512's layout anywhere.
LANES = int(os.environ.get("TEPAL_LANES") or (16 if "+avx512f" in FEATURES else 8))
# NEON's 32 registers of four floats serve as 16 of eight, the same as AVX2.
REGISTERS = 32 if LANES == 16 else 16


def default_threads() -> int:
    """TEPAL_THREADS, or else the physical cores that this process may use."""
    if chosen := os.environ.get("TEPAL_THREADS"):
        if not chosen.strip().isdecimal():
            raise TepalError(f"TEPAL_THREADS must be a whole number, not {chosen!r}.")
        return max(1, int(chosen))
    from joblib import cpu_count

    return int(cpu_count(only_physical_cores=True))


def vectors_for(floats: int) -> int:
    """How many vectors it takes to hold so many floats."""
    return -(-floats // LANES)
