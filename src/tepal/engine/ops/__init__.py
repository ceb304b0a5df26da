"""Operations: each module holds some kernels and the functions that add them to a plan."""
