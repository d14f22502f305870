"""The settings that fish environments share."""

import dataclasses
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, cast

import numpy as np

from fishworld.checks import whole_number
from fishworld.errors import BadValueError
from fishworld.protocols import PolicyLike
from fishworld.settings import Settings, policy_or_folder, read_number, setting

MAX_SIDE = 1024
MAX_FISH = 10_000
MAX_FOODS = 10_000
MAX_STEPS = 10**9

NEIGHBOURS = ("moves", "presence", "shuffled", "hidden")


def co_players(default: PolicyLike) -> Any:
    """The setting `others` with this default, as in `others: object = co_players("producer")`."""
    meaning = "the policy of the other fish, or a mix with a count for each"
    return setting(default, meaning, holds_policies=True)


def _read_size(text: str) -> Any:
    """A flag's text, such as "25" or "11x17"."""
    sides = [read_number(side) for side in re.split(r"[\sx,]+", text.strip())]
    return sides[0] if len(sides) == 1 else sides


@dataclasses.dataclass(frozen=True)
class GridSettings(Settings):
    """A torus and who swims in it. An environment of your own can add its settings to these."""

    size: int | tuple[int, int] = setting(
        25, "side of the torus, or its rows and columns, as in 11x17", parse=_read_size
    )
    sensor_range: int = setting(
        2, "a fish senses the square within this many cells", (0, MAX_SIDE // 2 - 1)
    )
    n_fish: int = setting(10, "how many fish there are in all", (1, MAX_FISH))
    n_focal: int = setting(1, "how many fish you or the evaluated policy move", (1, MAX_FISH))
    others: PolicyLike = co_players("infotaxis")
    max_steps: int | None = setting(
        None, "truncate after this many steps, or at 4 x cells", (1, MAX_STEPS)
    )

    role_counts: ClassVar[tuple[str, ...]] = ()
    """The settings that count other fish with a role of their own. At 0, all fish are alike."""

    # What scripted fish assume of an environment that has no such settings.
    neighbours = "moves"
    observe_prob = 1.0
    trust = 1.0
    likelihood = cast(Any, None)

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("n_focal (at most n_fish)", self.n_focal, 1, self.n_fish)
        self.keep("size", self._checked_size())
        self.keep("others", self._checked_others())

    @classmethod
    def for_many_agents(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Every fish is focal, unless `n_focal` is given or a mix counts the others."""
        if "n_focal" in values:
            return values
        n_fish = whole_number("n_fish", values.get("n_fish", cls.n_fish), 1, MAX_FISH)
        others = values.get("others")
        if isinstance(others, Mapping):
            counts = (whole_number("a count in others", n, 0, n_fish - 1) for n in others.values())
            return values | {"n_focal": max(n_fish - sum(counts), 1)}
        if others is not None or any(values.get(name) for name in cls.role_counts):
            needy = " or ".join(("others", *cls.role_counts))
            raise BadValueError(
                f"every fish is focal here by default, which leaves none for {needy}; "
                f"also set n_focal, to at most n_fish ({n_fish})"
            )
        return values | {"n_focal": n_fish}

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of the torus."""
        return self.size if isinstance(self.size, tuple) else (self.size, self.size)

    @property
    def n_others(self) -> int:
        return self.n_fish - self.n_focal

    @property
    def decoy_share(self) -> float:
        """The probability that another fish seeks something else, which scripted fish allow for."""
        return 0.0

    @property
    def step_limit(self) -> int:
        return self.max_steps or 4 * self.shape[0] * self.shape[1]

    @property
    def default_episodes(self) -> int:
        return max(20_000 // self.n_focal, 1_000)

    @property
    def bytes_per_env(self) -> int:
        for_maps = 6 * self.shape[0] * self.shape[1]
        for_observations = 32 * (2 * self.sensor_range + 1) ** 2
        return self.n_fish * (for_maps + for_observations)

    @property
    def mix(self) -> list[tuple[PolicyLike, int]]:
        """The other fish as (policy, count), in the order of their numbers: scripted ones last."""
        if not isinstance(self.others, Mapping):
            return [(self.others, self.n_others)]
        return sorted(self.others.items(), key=lambda group: self.is_scripted(group[0]))

    def is_scripted(self, policy: PolicyLike) -> bool:
        """Whether this is the name of one of the game's scripted fish."""
        return isinstance(policy, str) and policy in self.game.scripted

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

    def _checked_others(self) -> PolicyLike:
        if not isinstance(self.others, Mapping):
            return policy_or_folder(self.others)
        counts = {
            policy_or_folder(policy): whole_number(f"others[{policy!r}]", count, 0, MAX_FISH)
            for policy, count in self.others.items()
        }
        if sum(counts.values()) != self.n_others:
            raise BadValueError(
                f"others={counts} lists {sum(counts.values())} fish, but n_fish - n_focal is "
                f"{self.n_others}"
            )
        return counts


@dataclasses.dataclass(frozen=True)
class WorldSettings(GridSettings):
    """The settings of every fish environment, with the controls on what fish see of each other."""

    others: PolicyLike = co_players("random")
    neighbours: str = setting("moves", "what a fish sees of others", choices=NEIGHBOURS)
    observe_prob: float = setting(
        1.0, "the probability of noticing each neighbour at each step", (0.0, 1.0)
    )
    likelihood: Any = setting(
        None, "the table, or its .npy file, with which social fish read moves", parse=str
    )
    shared_reward: float = setting(
        0.0, "the weight of everyone's mean reward in each fish's own", (0.0, 1.0)
    )

    needs_channel: ClassVar[bool] = False
    """Whether these settings are those of a `Channel`, and would do nothing without it."""
    n_foods = 1
    """An environment with more changes this, or declares a setting of this name."""

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("n_foods", self.n_foods, 1, MAX_FOODS)
        if self.likelihood is not None:
            self.keep("likelihood", self._checked_likelihood())

    def is_scripted(self, policy: PolicyLike) -> bool:
        """Whether this names a compiled fish. `Game.scripted` can also hold Python policies."""
        return super().is_scripted(policy) and hasattr(self.game.scripted[policy], "script")

    def _checked_likelihood(self) -> Any:
        """The table as a read-only array of its own, from an array or a file."""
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
