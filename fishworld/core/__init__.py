"""The compiled rules. NumPy and Numba only; callers validate, kernels fill arrays."""
