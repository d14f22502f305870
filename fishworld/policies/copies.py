"""Copies of a user's callable that share no memory and no random numbers, only weights."""

import contextlib
import copy
import io
import pickle
import random
import sys
from collections.abc import Callable, Container, Iterable
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from gymnasium import Space

from fishworld.errors import DoesNotFitError
from fishworld.policies.baseline import Baseline
from fishworld.policies.variables import Variables, homes_of, tied_to, variables_of
from fishworld.protocols import Policy

_MOST_MODULE_BYTES = 2**20


def loaded(module: str, name: str) -> tuple[type, ...]:
    """This class, for `isinstance`, if its module is in use."""
    return (getattr(sys.modules[module], name),) if module in sys.modules else ()


def _generators() -> tuple[type, ...]:
    ours = np.random.Generator, np.random.RandomState, random.Random, Baseline
    return *ours, *loaded("torch", "Generator")


class Pickled:
    """`source` as it is now. Unlike `deepcopy`, cloudpickle copies closures too.

    Objects whose ids are `shared` stay themselves. The functions of `modules` are copied, and so
    are the variables that they name.
    """

    def __init__(
        self, source: Any, shared: Container[int] = (), modules: Iterable[ModuleType] = ()
    ) -> None:
        # Cloudpickle would write a class's copy over the original, and a copy of code would lose
        # its place in tracebacks.
        kinds = type, CodeType, ModuleType, Policy, *_generators(), *loaded("torch.nn", "Parameter")
        kinds += loaded("stable_baselines3.common.base_class", "BaseAlgorithm")
        self.kept, self.functions, file = dict[int, Any](), list[FunctionType](), io.BytesIO()

        def keep(value: Any) -> int | None:
            if isinstance(value, Space):
                _ = value.np_random  # It would otherwise be made later, from entropy.
            elif isinstance(value, FunctionType):
                self.functions.append(value)
            if not (isinstance(value, kinds) or id(value) in shared):
                return None
            self.kept[id(value)] = value
            return id(value)

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            persistent_id = staticmethod(keep)

        with contextlib.ExitStack() as undo:
            for module in modules:
                if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(module)
                    undo.callback(cloudpickle.unregister_pickle_by_value, module)
            Pickler(file).dump(source)
        self.content = file.getvalue()

    def load(self, seed: int | None = None) -> Any:
        """Its random generators are seeded from `seed`, or without one go on as they were."""
        unpickler, kinds = _Unpickler(io.BytesIO(self.content)), _generators()
        drawn = [key for key, value in self.kept.items() if isinstance(value, kinds)]
        twins = {key: _reseeded(self.kept[key], seed, n) for n, key in enumerate(drawn, 1)}
        unpickler.kept = self.kept | twins
        return unpickler.load()

    def __deepcopy__(self, memo: object) -> "Pickled":
        return self

    def __getstate__(self) -> tuple[Any, ...]:
        """Plain pickle takes neither code, nor modules, nor all of the built-in classes."""
        odd = {
            key: value
            for key, value in self.kept.items()
            if isinstance(value, CodeType | ModuleType)
            or getattr(value, "__module__", "") == "builtins"
        }
        return self.content, self.kept | dict.fromkeys(odd), cloudpickle.dumps(odd)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.content, self.kept = state[0], state[1] | pickle.loads(state[2])


class _Unpickler(pickle.Unpickler):
    kept: dict[int, Any]

    def persistent_load(self, key: int) -> Any:
        return self.kept[key]


class Original:
    """A callable, with the variables of its module, from which copies are made."""

    def __init__(self, source: Any) -> None:
        try:
            pickled, homes = Pickled(source), set[ModuleType]()
        except Exception as error:
            raise DoesNotFitError(
                f"cannot copy the policy {source!r:.80}, and only copies are called: {error}. "
                "Write a fishworld.Policy, which is never copied, and make its memory in start()"
            ) from None
        with contextlib.suppress(Exception):  # Large or uncopyable variables stay shared.
            wanted = homes_of(source)
            whole = Pickled(source, modules=wanted) if wanted else pickled
            if len(whole.content) < len(pickled.content) + _MOST_MODULE_BYTES:
                pickled, homes = whole, wanted
        of_classes = variables_of(each for each in pickled.kept.values() if isinstance(each, type))
        tied = tied_to(of_classes, pickled.functions, harmless=_generators())
        self.pickled = Pickled(source, tied, homes) if tied else pickled
        self.generators = Generators(of_classes | variables_of(pickled.functions))

    def copy(self, seed: int) -> "Copy":
        return Copy(self, self.generators.around(partial(self.pickled.load, seed), seed))


class Copy:
    """A deep copy or a pickle of it shares with it only what all copies share."""

    def __init__(self, original: Original, function: Any) -> None:
        self._original, self._function = original, function

    def __call__(self, observation: Any) -> Any:
        return self._function(observation)

    def memory(self) -> Pickled:
        shared = self._original.generators, *self._original.pickled.kept.values()
        return Pickled(self._function, set(map(id, shared)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _copy_with, (self._original, self.memory())


def _copy_with(original: Original, memory: Pickled) -> Copy:
    return Copy(original, memory.load())


class Generators:
    """The variables of modules and classes that hold generators. Each agent puts in its own."""

    def __init__(self, variables: Variables) -> None:
        kinds = *_generators(), Space
        torchs = getattr(sys.modules.get("torch"), "default_generator", None)  # Seeded in place.
        self.places = [
            (owner, name)
            for owner, name in variables.values()
            if isinstance(value := vars(owner)[name], kinds)
            and not (value is torchs or isinstance(value, random.SystemRandom))
        ]

    def values(self) -> list[Any]:
        return [vars(owner)[name] for owner, name in self.places]

    def around(self, new: Callable[[], Any], seed: int) -> Any:
        """What `new` makes, with generators from `seed` when it is made or called."""
        if not self.places:
            return new()
        own = [_reseeded(each, seed, n) for n, each in enumerate(self.values(), 2**32)]
        return partial(self._call_with, own, self._call_with(own, new))

    def _call_with(self, own: list[Any], function: Any, *arguments: Any) -> Any:
        before = self.values()
        try:
            self._put(own)
            return function(*arguments)
        finally:
            self._put(before)

    def _put(self, generators: list[Any]) -> None:
        for (owner, name), generator in zip(self.places, generators, strict=True):
            if isinstance(owner, type):
                setattr(owner, name, generator)
            else:
                owner.__dict__[name] = generator  # The owner may be frozen.

    def __getstate__(self) -> Pickled:
        return Pickled(self.places, {id(owner) for owner, _ in self.places})

    def __setstate__(self, places: Pickled) -> None:
        self.places = places.load()


def _reseeded(generator: Any, seed: int | None, number: int) -> Any:
    if seed is None:
        return copy.deepcopy(generator)
    own = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
    if isinstance(generator, Baseline):
        return generator.reseeded(own)
    if isinstance(generator, Space):
        twin = copy.deepcopy(generator)
        twin.seed(own)
        return twin
    if isinstance(generator, np.random.Generator):
        return np.random.default_rng(own)
    if isinstance(generator, np.random.RandomState | random.Random):
        return type(generator)(own)
    return type(generator)(generator.device).manual_seed(own)
