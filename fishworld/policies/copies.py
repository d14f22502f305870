"""Copies of a user's callable that share no memory and no random numbers, only weights."""

import contextlib
import copy
import io
import pickle
import random
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import gymnasium
import numpy as np

from fishworld.errors import DoesNotFitError
from fishworld.policies.baseline import Baseline
from fishworld.protocols import Policy

_MOST_MODULE_BYTES = 2**20


def _loaded(module: str, *names: str) -> tuple[type, ...]:
    """These classes, if their module is in use."""
    return tuple(getattr(sys.modules[module], name) for name in names if module in sys.modules)


def _is_the_users(module: str | None) -> bool:
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    is_installed = file.startswith((sys.prefix, sys.base_prefix)) or "site-packages" in file
    return not is_installed and (module or "").partition(".")[0] != "fishworld"


class Snapshot:
    """`source` as it is now. Unlike `deepcopy`, cloudpickle copies closures too."""

    def __init__(self, source: Any) -> None:
        self._generators = (np.random.Generator, np.random.RandomState, random.Random, Baseline)
        self._generators += _loaded("torch", "Generator")  # type: ignore[assignment]
        try:
            self.content, self.kept = self._dump(source, with_modules=False)
        except Exception as error:
            raise DoesNotFitError(
                f"cannot copy the policy {source!r:.80}, and only copies are called: {error}. "
                "Write a fishworld.Policy, which is never copied, and make its memory in start()"
            ) from None
        # The variables that a function takes from its module are copied too, unless they are
        # large or uncopyable, as a model is.
        with contextlib.suppress(Exception):
            content, kept = self._dump(source, with_modules=True)
            if len(content) < len(self.content) + _MOST_MODULE_BYTES:
                self.content, self.kept = content, kept

    def _dump(self, source: Any, with_modules: bool) -> tuple[bytes, dict[int, Any]]:
        # A class is shared too, since cloudpickle would write its copy over the original, and
        # so is code, whose copy would lose its place in tracebacks.
        shared = (
            type,
            CodeType,
            ModuleType,
            Policy,
            *_loaded("torch.nn", "Parameter"),
            *self._generators,
        )
        shared += _loaded("stable_baselines3.common.base_class", "BaseAlgorithm")
        kept, file = dict[int, Any](), io.BytesIO()

        def keep(value: Any) -> int | None:
            if isinstance(value, gymnasium.Space):
                _ = value.np_random  # It would otherwise be made later, from entropy.
            if with_modules and isinstance(value, FunctionType) and _is_the_users(value.__module__):
                module = sys.modules.get(value.__module__)
                if module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(module)
                    undo.callback(cloudpickle.unregister_pickle_by_value, module)
            if not isinstance(value, shared):
                return None
            kept[id(value)] = value
            return id(value)

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            persistent_id = staticmethod(keep)

        with contextlib.ExitStack() as undo:
            Pickler(file).dump(source)
        return file.getvalue(), kept

    def outside_generators(self, seed: int) -> list[tuple[Any, str, Any]]:
        """Those that the classes' methods name, each as (module or class, name, reseeded twin)."""
        places: dict[tuple[Any, str], Any] = {}
        for kind in (
            each for value in self.kept.values() for each in getattr(value, "__mro__", ())
        ):
            for name, member in vars(kind).items() if _is_the_users(kind.__module__) else ():
                places[kind, name] = member
                module = sys.modules.get(getattr(member, "__module__", None) or "")
                for used in member.__code__.co_names if isinstance(member, FunctionType) else ():
                    places[module, used] = getattr(module, used, None)
        found = [place for place in places.items() if isinstance(place[1], self._generators)]
        return [(*place, _reseeded(old, seed, n)) for n, (place, old) in enumerate(found, 2**32)]

    def copy(self, seed: int | None = None) -> Any:
        """Its random generators are seeded from `seed`, or without one go on as they were."""
        kept, n_made = dict(self.kept), 0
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
def standing_in(twins: list[tuple[Any, str, Any]]) -> Iterator[None]:
    """Put `Snapshot.outside_generators` in their originals' places for a while."""
    with contextlib.ExitStack() as undo:
        for owner, name, twin in twins:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, twin)
        yield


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
