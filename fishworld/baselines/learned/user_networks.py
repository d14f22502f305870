"""The users' own networks that this process has been given, as `network=`.

A run folder holds no code. So a run that was trained with a user's network opens only in a process
that has been given the class again, just as a user's environment must be registered again.
"""

import pkgutil
from typing import Any

from fishworld.errors import BadTypeError, BadValueError
from fishworld.importing import import_users_module

_GIVEN: list[type[Any]] = []


def introduce(network: type[Any] | str) -> type[Any]:
    """Let run folders be opened with this class, or with the one that `module:Class` names."""
    found = _imported(network) if isinstance(network, str) else network
    contract = pkgutil.resolve_name("fishworld.training:Network")  # It needs torch.
    if not (isinstance(found, type) and issubclass(found, contract)):
        raise BadTypeError(
            "network must be a subclass of fishworld.training.Network (the class, not an "
            f"instance), or 'module:Class', not {network!r:.80}"
        )
    if found in _GIVEN:
        _GIVEN.remove(found)
    _GIVEN.insert(0, found)
    return found


def given_networks() -> list[type[Any]]:
    """The latest comes first. A worker process must `introduce` each of them for itself."""
    return list(_GIVEN)


def _imported(reference: str) -> Any:
    module, _, name = reference.rpartition(":")
    if not module:
        raise BadValueError(f"network must be written as module:Class, not {reference!r}")
    try:
        return getattr(import_users_module(module), name)
    except AttributeError as error:
        raise BadValueError(f"cannot load {reference}: {error}") from None
