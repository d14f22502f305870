"""What `baselines.make` returns: a policy that is called with observations, outside any world."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import seed_or_entropy
from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.protocols import Actor, Batch, Policy


class Baseline:
    """Observation -> action, for one agent, a batch, or PettingZoo's dictionary of them.

    Call it once with each observation, in order. Each row or agent has a memory of its own, and an
    all-zero row (an agent that has finished) is passed over.
    """

    def __init__(self, policy: Policy, playing: Policy, settings: Any, seed: int | None) -> None:
        """`policy` is its name or folder, and `playing` is that in a world of these settings."""
        if settings.game.begins is None:
            raise BadValueError(f"baselines.make needs `begins` in the Game of {settings.env}")
        self.policy, self.settings, self._playing = policy, settings, playing
        self._playing.start(settings, 1, 0)  # Refuses now what does not fit.
        self._space = settings.game.make_env(settings, 1).observation_space
        self._seed = None if seed is None else seed_or_entropy(seed)
        self.reset()

    def reset(self) -> None:
        """Forget every episode that is under way."""
        self._actor: Actor | None = None
        self._n_rows, self._agents = -1, dict[Any, int]()

    def check_fits(self, settings: Any) -> None:
        """Inside a user's function it would act on another torus, and give a wrong number."""
        made_for, given = (getattr(each, "shape", None) for each in (self.settings, settings))
        if made_for != given:
            raise DoesNotFitError(
                f"the function calls a {self.policy.name} that was made for size {made_for}, but "
                f"the world has {given}; give baselines.make that world as env"
            )

    def reseeded(self, seed: int) -> "Baseline":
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
        if not self._agents.keys() >= observations.keys():
            self._agents = {
                agent: row for row, agent in enumerate(self._agents | dict(observations))
            }
        places = [self._agents[agent] for agent in observations]
        rows = np.zeros((len(self._agents), *self._space.shape), self._space.dtype)
        rows[places] = np.concatenate([self._checked(each)[0] for each in observations.values()])
        actions = self._act(rows)[places]
        return dict(
            zip(observations, actions if actions.ndim > 1 else actions.tolist(), strict=True)
        )

    def _act(self, rows: NDArray[Any]) -> NDArray[Any]:
        active: Any
        first, active = (
            self.settings.game.begins(self.settings, rows),
            rows.reshape(len(rows), -1).any(axis=1),
        )
        if self._actor is None or len(rows) != self._n_rows:
            if self._actor is not None and self._playing.remembers and (active & ~first).any():
                raise BadValueError(
                    f"this policy remembers {self._n_rows} agents, one in each row, but got "
                    f"{len(rows)} rows in mid-episode; keep each in its row, with zeros once it "
                    "has finished"
                )
            # Entropy is taken at the first call, so that copies of a new policy differ.
            self._seed = seed_or_entropy(self._seed) + (self._actor is not None)
            self._actor, self._n_rows = (
                self._playing.start(self.settings, len(rows), self._seed),
                len(rows),
            )
        return np.asarray(self._actor(Batch(rows, first, active)))

    def _checked(self, observation: Any) -> tuple[NDArray[Any], tuple[int, ...]]:
        """Its rows in the space's type, and the shape of the batch."""
        array, space = np.asarray(observation), self._space
        batch = array.shape[: array.ndim - len(space.shape)]
        if array.shape != batch + space.shape:
            raise BadValueError(
                f"an observation here has {space.shape[-1]} entries, not shape {array.shape}; "
                "give baselines.make the environment itself, as env"
            )
        if not array.dtype == space.dtype == np.uint8:
            is_whole = space.dtype.kind == "f" or (
                array.dtype.kind != "f" or (array % 1 == 0).all()
            )
            if array.dtype.kind not in "iuf" or not (
                is_whole and (array >= space.low).all() and (array <= space.high).all()
            ):
                raise BadValueError(
                    f"these {array.dtype} values are no observation, which runs from "
                    f"{space.low.min():g} to {space.high.max():g}; were they normalised or wrapped?"
                )
        return np.require(array, space.dtype, ("C", "W")).reshape(-1, *space.shape), batch
