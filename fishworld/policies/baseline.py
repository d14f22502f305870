"""What `baselines.make` returns: a policy that the user calls with observations."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import seed_or_entropy
from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.protocols import Actor, Batch, Policy
from fishworld.settings import Settings


class Baseline:
    """Observation -> action, for one agent, a batch, or PettingZoo's dictionary of them.

    Call it once with each observation, in order. Each row or agent has a memory of its own, and an
    all-zero row (an agent that has finished) is passed over.
    """

    def __init__(
        self,
        policy: Policy,
        playing: Policy,
        settings: Settings,
        seed: int | None,
        own_share: float | None = None,
    ) -> None:
        """`policy` is its name or folder, and `playing` is what that means with these settings.

        `own_share` is the share of an agent's co-players that follow the same policy.
        """
        if settings.game.begins is None:
            raise BadValueError(f"baselines.make needs `begins` in the Game of {settings.env}")
        self.policy = policy
        self.settings = settings
        self._playing = playing
        self._own_share = own_share
        self._begins = settings.game.begins
        self._playing.start(settings, 1, 0)  # Refuses now what does not fit.
        self._space: Any = settings.game.make_env(settings, 1).observation_space
        self._seed = None if seed is None else seed_or_entropy(seed)
        self.reset()

    def reset(self) -> None:
        """Forget every episode that is under way."""
        self._actor: Actor | None = None
        self._n_rows = -1
        self._rows: dict[Any, int] = {}
        """Each agent's row, if it is called with dictionaries."""

    def check_fits(self, settings: Settings) -> None:
        """Refuse a torus of another size, which it cannot tell from its observations."""
        made_for = getattr(self.settings, "shape", None)
        given = getattr(settings, "shape", None)
        if made_for != given:
            raise DoesNotFitError(
                f"the function calls a {self.policy.name} that was made for size {made_for}, but "
                f"the environment has {given}; give baselines.make that environment as env"
            )

    def reseeded(self, seed: int) -> "Baseline":
        """A copy with this seed and no memories."""
        twin = copy.copy(self)
        twin._seed = seed
        twin.reset()
        return twin

    def __call__(self, observation: Any) -> Any:
        if isinstance(observation, Mapping):
            return self._act_for_agents(observation)
        rows, batch = self._checked(observation)
        actions = self._act(rows)
        actions = actions.reshape(batch + actions.shape[1:])
        return actions if actions.ndim else actions.item()

    def _act_for_agents(self, observations: Mapping[Any, Any]) -> dict[Any, Any]:
        if not observations:
            return {}
        places = [self._rows.setdefault(agent, len(self._rows)) for agent in observations]
        rows = np.zeros((len(self._rows), *self._space.shape), self._space.dtype)
        rows[places] = np.concatenate([self._checked(each)[0] for each in observations.values()])
        actions = self._act(rows)[places]
        each_action = actions if actions.ndim > 1 else actions.tolist()
        return dict(zip(observations, each_action, strict=True))

    def _act(self, rows: NDArray[Any]) -> NDArray[Any]:
        """An action for each row. A new number of rows gets a new actor."""
        first = self._begins(self.settings, rows)
        active: Any = rows.reshape(len(rows), -1).any(axis=1)
        if self._actor is None or len(rows) != self._n_rows:
            if self._actor is not None and self._playing.remembers and (active & ~first).any():
                raise BadValueError(
                    f"this policy remembers {self._n_rows} agents, one in each row, but got "
                    f"{len(rows)} rows in mid-episode; keep each in its row, with zeros once it "
                    "has finished"
                )
            # Entropy is taken at the first call, so that copies of a new policy differ.
            self._seed = seed_or_entropy(self._seed) + (self._actor is not None)
            self._n_rows = len(rows)
            self._actor = self._playing.start(self.settings, self._n_rows, self._seed)
        own_shares = None if self._own_share is None else np.full(len(rows), self._own_share)
        return np.asarray(self._actor(Batch(rows, first, active, own_shares=own_shares)))

    def _checked(self, observation: Any) -> tuple[NDArray[Any], tuple[int, ...]]:
        """Its rows in the space's type, and the shape of the batch."""
        array = np.asarray(observation)
        space = self._space
        batch = array.shape[: array.ndim - len(space.shape)]
        if array.shape != batch + space.shape:
            raise BadValueError(
                f"an observation here has {space.shape[-1]} entries, not shape {array.shape}; "
                "give baselines.make the environment itself, as env"
            )
        if not self._is_in_space(array):
            raise BadValueError(
                f"these {array.dtype} values are no observation, which runs from "
                f"{space.low.min():g} to {space.high.max():g}; were they normalised or wrapped?"
            )
        rows = np.require(array, space.dtype, ("C", "W")).reshape(-1, *space.shape)
        return rows, batch

    def _is_in_space(self, array: NDArray[Any]) -> bool:
        """Whether the observation space holds these values, in whatever type they come."""
        space = self._space
        if array.dtype == space.dtype == np.uint8:
            return True
        if array.dtype.kind not in "iuf":
            return False
        if array.dtype.kind == "f" and space.dtype.kind != "f" and (array % 1 != 0).any():
            return False
        return bool((array >= space.low).all() and (array <= space.high).all())
