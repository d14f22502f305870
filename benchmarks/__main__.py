"""The entry point of `python -m benchmarks`."""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # Before NumPy loads. Idle BLAS threads spin, and use CPU time.

import tyro

from benchmarks.command import main

tyro.cli(main)
