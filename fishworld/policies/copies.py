"""Copies of a user's callable that share no memory and no random numbers, only weights."""

import contextlib
import copy
import io
import pickle
import random
import sys
from collections.abc import Iterator
from typing import Any

import cloudpickle
import gymnasium
import numpy as np

from fishworld.errors import DoesNotFitError
from fishworld.policies.baseline import Baseline
from fishworld.protocols import Policy


def _loaded(module: str, *names: str) -> tuple[type, ...]:
    """These classes, if their module is in use."""
    return tuple(getattr(sys.modules[module], name) for name in names if module in sys.modules)


class Snapshot:
    """`source` as it is now. Unlike `deepcopy`, cloudpickle copies closures too."""

    def __init__(self, source: Any) -> None:
        # A class is shared too, since cloudpickle would write its copy over the original.
        shared = (type, Policy, *_loaded("torch.nn", "Parameter"))
        shared += _loaded("stable_baselines3.common.base_class", "BaseAlgorithm")
        self._generators = (np.random.Generator, np.random.RandomState, random.Random, Baseline)
        self._generators += _loaded("torch", "Generator")  # type: ignore[assignment]
        self._kept: dict[int, Any] = {}

        def keep(value: Any) -> int | None:
            if isinstance(value, gymnasium.Space):
                _ = value.np_random  # It would otherwise be made later, from entropy.
            if not isinstance(value, shared + self._generators):
                return None
            self._kept[id(value)] = value
            return id(value)

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            persistent_id = staticmethod(keep)

        file = io.BytesIO()
        try:
            Pickler(file).dump(source)
        except Exception as error:
            raise DoesNotFitError(
                f"cannot copy the policy {source!r:.80}, and only copies are called: {error}. "
                "Write a fishworld.Policy, which is never copied, and make its memory in start()"
            ) from None
        self.content = file.getvalue()

    def copy(self, seed: int | None = None) -> Any:
        """Its random generators are seeded from `seed`, or without one go on as they were."""
        kept, n_made = dict(self._kept), 0
        for key, value in kept.items():
            if isinstance(value, self._generators):
                n_made += 1
                kept[key] = _reseeded(value, seed, n_made)

        unpickler = _Unpickler(io.BytesIO(self.content))
        unpickler.kept = kept
        return unpickler.load()


class _Unpickler(pickle.Unpickler):
    kept: dict[int, Any]

    def persistent_load(self, key: int) -> Any:
        return self.kept[key]


def _reseeded(generator: Any, seed: int | None, number: int) -> Any:
    if seed is None:
        return copy.deepcopy(generator)
    own = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
    if isinstance(generator, Baseline):
        return generator.reseeded(own)
    if isinstance(generator, np.random.Generator):
        return np.random.default_rng(own)
    if isinstance(generator, np.random.RandomState | random.Random):
        return type(generator)(own)
    return type(generator)(generator.device).manual_seed(own)


@contextlib.contextmanager
def global_generators(seed: int) -> Iterator[None]:
    """Seed Python's, NumPy's and torch's own generators, and afterwards put them back."""
    torch = sys.modules.get("torch")
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    with torch.random.fork_rng([]) if torch else contextlib.nullcontext():
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        if torch:
            torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002
