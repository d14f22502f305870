"""The settings of a Fishworld, shared by every interface."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from fishworld.checks import build, one_of, real_number, setting, whole_number
from fishworld.errors import BadTypeError, BadValueError

MAX_SIDE = 1024
MAX_FISH = 10_000
MAX_STEPS = 10**9

SCRIPTED = ("random", "infotaxis", "social", "lookahead", "sweep", "planner")
NEIGHBOURS = ("moves", "presence", "shuffled", "hidden")

WORLDS: dict[str, dict[str, Any]] = {
    "Fishworld-v0": {},
    "FishworldSolo-v0": {"n_fish": 1},
    "FishworldCrowd-v0": {"n_fish": 95},
}

PolicyLike = str | os.PathLike[str] | Callable[..., Any]
"""A baseline's name, a run folder, or a function from observations to actions."""


@dataclasses.dataclass(frozen=True)
class WorldSettings:
    """Everything that defines a world and who swims in it."""

    size: int | tuple[int, int] = setting(25, "side of the torus, or its rows and columns")
    sensor_range: int = setting(2, "a fish senses the square within this many cells")
    n_fish: int = setting(10, "everyone in the world")
    n_focal: int = setting(1, "how many fish the caller or the evaluated policy moves")
    others: PolicyLike | Mapping[str, int] = setting(
        "infotaxis", "the policy of the rest, or a mix of policies with a count for each"
    )
    max_steps: int | None = setting(None, "truncate after this many steps, or at 4 x cells")
    neighbours: str = setting("moves", f"what a fish sees of others: {', '.join(NEIGHBOURS)}")
    observe_prob: float = setting(1.0, "the chance of noticing each neighbour at each step")
    n_decoys: int = setting(0, "how many of the others seek a different food cell")
    likelihood: Any = setting(
        None, "the table, or its .npy file, with which social fish read their neighbours' moves"
    )

    def __post_init__(self) -> None:
        def keep(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        keep("sensor_range", whole_number("sensor_range", self.sensor_range, 0, MAX_SIDE // 2 - 1))
        keep("size", self._checked_size())
        keep("n_fish", whole_number("n_fish", self.n_fish, 1, MAX_FISH))
        keep("n_focal", whole_number("n_focal (at most n_fish)", self.n_focal, 1, self.n_fish))
        keep("others", self._checked_others())
        if self.max_steps is not None:
            keep("max_steps", whole_number("max_steps", self.max_steps, 1, MAX_STEPS))
        one_of("neighbours", self.neighbours, NEIGHBOURS)
        keep("observe_prob", real_number("observe_prob", self.observe_prob, 0, 1))
        name = "n_decoys (at most n_fish - n_focal)"
        keep("n_decoys", whole_number(name, self.n_decoys, 0, self.n_others))
        if self.n_decoys and self.shape == (1, 1):
            raise BadValueError("n_decoys needs a second cell for the decoy, but size is 1")
        if self.likelihood is not None:
            keep("likelihood", self._checked_likelihood())

    @property
    def shape(self) -> tuple[int, int]:
        return self.size if isinstance(self.size, tuple) else (self.size, self.size)

    @property
    def n_others(self) -> int:
        return self.n_fish - self.n_focal

    @property
    def step_limit(self) -> int:
        return self.max_steps or 4 * self.shape[0] * self.shape[1]

    @property
    def mix(self) -> list[tuple[PolicyLike, int]]:
        """The other fish as (policy, count), in the order of their numbers: learned ones first."""
        if not isinstance(self.others, Mapping):
            return [(self.others, self.n_others)]
        return sorted(self.others.items(), key=lambda group: group[0] in SCRIPTED)

    def as_keywords(self) -> dict[str, Any]:
        """The settings as plain values, fit for JSON unless `others` is a function."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        if self.likelihood is not None:
            values["likelihood"] = self.likelihood.tolist()
        return values

    def _checked_size(self) -> int | tuple[int, int]:
        name = f"each side of size, at sensor_range {self.sensor_range},"
        least = 2 * self.sensor_range + 1
        size: Any = self.size.tolist() if isinstance(self.size, np.ndarray) else self.size
        if isinstance(size, str) or not isinstance(size, Sequence):
            return whole_number(name, size, least, MAX_SIDE)
        if len(size) != 2:
            raise BadValueError(f"size must be one side or (rows, columns), not {size!r}")
        rows, columns = (whole_number(name, side, least, MAX_SIDE) for side in size)
        return rows, columns

    def _checked_others(self) -> PolicyLike | dict[str, int]:
        others = self.others
        if callable(others):
            return others
        if isinstance(others, str | os.PathLike):
            return os.fspath(others)
        if not isinstance(others, Mapping) or not all(
            isinstance(name, str | os.PathLike) for name in others
        ):
            raise BadTypeError(
                "others must be a policy's name, a run folder, a function, or a mix such as "
                f"{{'infotaxis': 5, 'random': 4}}, not {others!r}"
            )
        counts = {
            os.fspath(name): whole_number(f"others[{name!r}]", count, 0, MAX_FISH)
            for name, count in others.items()
        }
        if sum(counts.values()) != self.n_others:
            raise BadValueError(
                f"others={counts} lists {sum(counts.values())} fish, but n_fish - n_focal is "
                f"{self.n_others}"
            )
        return counts

    def _checked_likelihood(self) -> Any:
        shape = (4, *self.shape)
        wanted = f"likelihood must be a table of shape {shape} with values from 0 to 1"
        try:
            given = self.likelihood
            if isinstance(given, str | os.PathLike):
                given = np.lib.format.open_memmap(given, mode="r")
            if np.shape(given) != shape:
                raise BadValueError(f"its shape is {np.shape(given)}")
            table = np.array(given, np.float64)
        except (OSError, TypeError, ValueError) as error:
            raise BadValueError(f"{wanted}, but: {error}") from error
        if not ((table >= 0) & (table <= 1)).all():
            raise BadValueError(f"{wanted}, but its values run from {table.min()} to {table.max()}")
        table.flags.writeable = False
        return table


def world_settings(env_id: str = "Fishworld-v0", /, **values: Any) -> WorldSettings:
    """Settings from users' keywords, in which the libraries' names for `max_steps` also count."""
    limits = {
        name: limit
        for name in ("max_steps", "max_episode_steps", "max_cycles")
        if (limit := values.pop(name, None)) is not None
    }
    for name, limit in limits.items():
        values["max_steps"] = whole_number(name, limit, 1, MAX_STEPS)
    if len(set(limits.values())) > 1:
        raise BadValueError(f"{limits} disagree, but they are names for one setting")
    return build(WorldSettings, WORLDS[one_of("env", env_id, WORLDS)] | values)


def all_focal_settings(**values: Any) -> WorldSettings:
    """Settings for the multi-agent interfaces, where every fish is focal unless it is said."""
    if "n_focal" not in values:
        n_fish = world_settings(n_fish=values.get("n_fish", WorldSettings.n_fish)).n_fish
        others = values.get("others")
        if isinstance(others, Mapping):
            counts = (whole_number("a count in others", n, 0, n_fish - 1) for n in others.values())
            values["n_focal"] = max(n_fish - sum(counts), 1)
        elif others is not None or values.get("n_decoys"):
            raise BadValueError(
                "every fish is focal here by default, which leaves none for others or n_decoys; "
                f"also set n_focal, to at most n_fish ({n_fish})"
            )
        else:
            values["n_focal"] = n_fish
    return world_settings(**values)


def one_focal_settings(**values: Any) -> WorldSettings:
    """Settings for the Gymnasium interfaces."""
    settings = world_settings(**values)
    if settings.n_focal != 1:
        raise BadValueError(
            f"a Gymnasium environment moves one fish, so n_focal must be 1, not {settings.n_focal};"
            " for more, use fishworld.parallel_env or fishworld.Simulator"
        )
    return settings
