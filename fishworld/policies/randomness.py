"""Seeding the random generators that users' policies draw from."""

import contextlib
import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from types import FunctionType
from typing import Any

import gymnasium
import numpy as np

from fishworld.policies.baseline import Baseline


def class_if_loaded(module: str, name: str) -> tuple[type, ...]:
    """This class, for `isinstance`, without importing an optional library that is not in use."""
    if module not in sys.modules:
        return ()
    return (getattr(sys.modules[module], name),)


def generator_types() -> tuple[type, ...]:
    """The random generators of Python, NumPy and torch."""
    usual = np.random.Generator, np.random.RandomState, random.Random
    return *usual, *class_if_loaded("torch", "Generator")


def reseeded(generator: Any, seed: int, number: int) -> Any:
    """A new generator of the same kind. `number` tells apart those that share a seed."""
    own_seed = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
    if isinstance(generator, Baseline):
        return generator.reseeded(own_seed)
    if isinstance(generator, np.random.Generator):
        return np.random.default_rng(own_seed)
    if isinstance(generator, np.random.RandomState | random.Random):
        return type(generator)(own_seed)
    return type(generator)(generator.device).manual_seed(own_seed)


def generators_near(code: Iterable[object]) -> list[Any]:
    """The generators among the variables of these classes, and of the modules that hold this code.

    A `Baseline` and a Gymnasium space count, and so does an environment, by its action space.
    """
    namespaces: list[Any] = []
    for part in code:
        if isinstance(part, FunctionType):
            namespaces.append(part.__globals__)
        elif isinstance(part, type) and part.__module__ in sys.modules:
            namespaces += [vars(part), vars(sys.modules[part.__module__])]

    found = {}
    kinds = Baseline, *generator_types()
    for namespace in {id(each): each for each in namespaces}.values():
        for value in list(namespace.values()):
            if issubclass(type(value), gymnasium.Env):
                value = value.action_space
            if issubclass(type(value), gymnasium.Space):
                value = value.np_random
            if issubclass(type(value), kinds) and type(value) is not random.SystemRandom:
                found[id(value)] = value
    return list(found.values())


def _torch_generators() -> list[Any]:
    torch = sys.modules.get("torch")
    return [torch.default_generator, *torch.cuda.default_generators] if torch else []


def seed_globally(seed: int, more: Sequence[Any] = ()) -> None:
    """Seed the global generators of Python, NumPy and torch, and any `more` but baselines."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    for generator in _torch_generators():
        generator.manual_seed(seed)
    for number, generator in enumerate(more, 1):
        own_seed = hash((seed, number)) % 2**32
        if isinstance(generator, np.random.Generator):
            bits = generator.bit_generator
            bits.state = type(bits)(own_seed).state
        elif isinstance(generator, np.random.RandomState | random.Random):
            generator.seed(own_seed)
        elif not isinstance(generator, Baseline):  # Seeding would clear its memory.
            generator.manual_seed(own_seed)


@contextlib.contextmanager
def global_generators(seed: int, more: Sequence[Any] = ()) -> Iterator[None]:
    """Seed the global generators and any `more`, and afterwards put them back as they were."""
    with contextlib.ExitStack() as undo:
        for number, generator in enumerate((*more, random, np.random, *_torch_generators())):
            if isinstance(generator, Baseline):
                undo.callback(vars(generator).update, dict(vars(generator)))
                vars(generator).update(vars(reseeded(generator, seed, number)))
            elif isinstance(generator, np.random.Generator):
                bits = generator.bit_generator
                undo.callback(setattr, bits, "state", bits.state)
            elif hasattr(generator, "getstate"):
                undo.callback(generator.setstate, generator.getstate())
            else:
                undo.callback(generator.set_state, generator.get_state())
        seed_globally(seed, more)
        yield
