"""Compiled SIMD kernels, and the plans that string them into a network.

A network is traced through `ops` into a `plan`; a `program` gives the plan its memory; the `runner`
executes it without the GIL. `passes` puts these together, and `jit` makes the machine code.
"""
