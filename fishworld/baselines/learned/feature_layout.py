"""Naming the inputs of a network, so that weights can be carried from one run to another."""

from collections.abc import Mapping


def consecutive_slices(lengths: Mapping[str, int], start: int = 0) -> dict[str, slice]:
    """The slice that each name takes, if they follow one another. Empty ones are left out."""
    slices = {}
    for name, length in lengths.items():
        if length:
            slices[name] = slice(start, start + length)
        start += length
    return slices
