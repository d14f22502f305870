"""Copies of a user's callable, so that each agent has its own memory and random numbers.

A copy has its own attributes, closure and default arguments. It shares with the original the
variables of modules and classes, as it would in a plain loop, and also any network's weights.
"""

import copy
import io
import pickle
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
from gymnasium import Space

from fishworld.errors import DoesNotFitError
from fishworld.policies.baseline import Baseline
from fishworld.policies.randomness import class_if_loaded, generator_types, reseeded
from fishworld.protocols import Policy


class Snapshot:
    """A callable as it is now, from which any number of copies can be made."""

    def __init__(self, source: Any) -> None:
        file = io.BytesIO()
        pickler = _Pickler(file, source)
        try:
            pickler.dump(source)
        except Exception as error:
            raise DoesNotFitError(
                f"cannot copy the policy {source!r:.80}, and each episode needs a new copy: "
                f"{error}. Write a fishworld.Policy, which is never copied, and make its memory "
                "in start()"
            ) from None
        self.content = file.getvalue()
        self.left_out = pickler.left_out
        """What `content` only refers to: code, weights and random generators."""
        random_types = (Baseline, *generator_types())
        self._generator_places = [
            place for place, value in enumerate(self.left_out) if isinstance(value, random_types)
        ]

    def load(self, seed: int | None = None) -> Any:
        """A new copy. Its generators are seeded from `seed` or, without one, go on as they were."""
        unpickler = _Unpickler(io.BytesIO(self.content))
        unpickler.left_out = values = self.left_out.copy()
        for number, place in enumerate(self._generator_places, 1):
            if seed is None:
                values[place] = copy.deepcopy(values[place])
            else:
                values[place] = reseeded(values[place], seed, number)
        return unpickler.load()

    def __deepcopy__(self, memo: object) -> "Snapshot":
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Plain pickle takes neither local functions, nor modules, nor all built-in classes."""
        code = {
            place: value
            for place, value in enumerate(self.left_out)
            if isinstance(value, FunctionType | ModuleType)
            or getattr(value, "__module__", "") == "builtins"
        }
        rest = [None if place in code else value for place, value in enumerate(self.left_out)]
        return vars(self) | {"left_out": rest, "code": cloudpickle.dumps(code)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        code = pickle.loads(state.pop("code"))
        vars(self).update(state)
        for place, value in code.items():
            self.left_out[place] = value


class Copy:
    """One agent's copy of a callable. It goes along when its environment is copied or pickled."""

    def __init__(self, snapshot: Snapshot, seed: int | None = None) -> None:
        self.function = snapshot.load(seed)

    def __call__(self, observation: Any) -> Any:
        return self.function(observation)

    def __reduce__(self) -> tuple[Any, ...]:
        return Copy, (Snapshot(self.function),)


class _Uncopied(NamedTuple):
    """Asks the pickler for a reference to a function that it would otherwise copy."""

    function: FunctionType


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Cloudpickle's pickler, changed to leave out what copies share or get anew."""

    def __init__(self, file: io.BytesIO, source: Any) -> None:
        super().__init__(file)
        self.left_out: list[Any] = []
        self._places: dict[int, int] = {}
        self._source = source
        self._uncopied_types = (
            type,
            ModuleType,
            Policy,
            Baseline,
            *generator_types(),
            *class_if_loaded("torch.nn", "Parameter"),
            *class_if_loaded("stable_baselines3.common.base_class", "BaseAlgorithm"),
        )

    def persistent_id(self, value: Any) -> int | None:
        if isinstance(value, Space):
            _ = value.np_random  # Each copy would otherwise make one later, without a seed.
        if isinstance(value, _Uncopied):
            value = value.function
        elif self._is_copied(value):
            return None
        if id(value) not in self._places:
            self._places[id(value)] = len(self.left_out)
            self.left_out.append(value)
        return self._places[id(value)]

    def _is_copied(self, value: Any) -> bool:
        if not isinstance(value, FunctionType):
            return not isinstance(value, self._uncopied_types)
        if not (value.__closure__ or value.__defaults__ or value.__kwdefaults__):
            return False
        is_importable = super().reducer_override(value) is NotImplemented
        return value is self._source or not is_importable

    def reducer_override(self, value: Any) -> Any:
        """Cloudpickle would give a function its own module variables, unseen by any class."""
        if isinstance(value, FunctionType):
            names = "__defaults__", "__kwdefaults__", "__dict__"
            attributes = {name: getattr(value, name) for name in names}
            arguments = _Uncopied(value), value.__closure__
            return _with_closure, arguments, attributes, None, None, _set_attributes
        if isinstance(value, CellType) and value != CellType():  # An empty cell equals a new one.
            return CellType, (), {"cell_contents": value.cell_contents}, None, None, _set_attributes
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    left_out: list[Any]

    def persistent_load(self, place: int) -> Any:
        return self.left_out[place]


def _with_closure(function: FunctionType, closure: tuple[CellType, ...] | None) -> FunctionType:
    return FunctionType(function.__code__, function.__globals__, function.__name__, None, closure)


def _set_attributes(target: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)
