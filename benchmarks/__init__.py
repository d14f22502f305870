"""Timings of Fishworld and its peers. `python -m benchmarks --help` says how to run them.

Each measurement is a `timing.Burst`: a small piece of work that can be repeated. Two bursts take
turns, and their ratio is one row of a table. `targets.py` has the rows that contributors aim at.
"""
