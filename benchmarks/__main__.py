"""Prints the tables of docs/speed.md, as Markdown."""

import importlib.metadata
import platform
from typing import Literal

import tyro

from benchmarks import growth, survey, targets

Part = Literal["targets", "growth", "survey"]
_PACKAGES = ("numba", "numpy", "gymnasium", "pettingzoo", "minigrid", "mpe2", "scipy")


def main(parts: tuple[Part, ...] = ("targets", "growth", "survey")) -> None:
    """Time Fishworld beside its peers. Keep the machine otherwise idle."""
    versions = (f"{name} {importlib.metadata.version(name)}" for name in _PACKAGES)
    print(f"Python {platform.python_version()}", *versions, sep=", ")
    for part in parts:
        table = {"targets": targets, "growth": growth, "survey": survey}[part]
        print(f"\n| {' | '.join(table.HEADER)} |\n{'|---' * len(table.HEADER)}|")
        for row in table.rows():
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
