"""Scripted and trained policies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fishworld.policies.resolve import make as make


def __getattr__(name: str) -> Any:
    # As in `fishworld` itself, a public name loads from its home, and nothing here uses it.
    if name == "make":
        return import_module("fishworld.policies.resolve").make
    raise AttributeError(f"module 'fishworld.baselines' has no attribute {name!r}")
