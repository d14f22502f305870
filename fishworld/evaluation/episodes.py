"""Every step of the episodes that `evaluate` plays, as one agent meets them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from numpy.typing import NDArray

from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.envs.signalling.solo import SoloGames
from fishworld.envs.signalling.state import OVER
from fishworld.evaluation import signalling
from fishworld.evaluation.searches import Searcher
from fishworld.evaluation.subject import Subject
from fishworld.kernels.vectors import Floats, Integers


class Episode:
    """It has one more observation than it has steps."""

    def __init__(self, first_observation: NDArray[Any]) -> None:
        self.observations = [first_observation.copy()]
        self.actions: list[Any] = []
        self.rewards: list[float] = []
        self.terminations: list[bool] = []
        self.truncations: list[bool] = []

    def add(
        self, action: Any, observation: NDArray[Any], reward: Any, terminated: Any, truncated: Any
    ) -> None:
        self.actions.append(action)
        self.observations.append(observation.copy())
        self.rewards.append(float(reward))
        self.terminations.append(bool(terminated))
        self.truncations.append(bool(truncated))

    @property
    def is_over(self) -> bool:
        return any(self.terminations[-1:] + self.truncations[-1:])


def fish_episodes(subject: Subject, seed: int, n_worlds: int) -> Iterator[Episode]:
    """An episode for each focal fish, world after world."""
    # No more worlds at once than slots, or the next world would overwrite a last observation.
    for start in range(0, n_worlds, subject.n_slots):
        yield from _follow(subject, seed, range(n_worlds)[start : start + subject.n_slots])


def _follow(subject: Subject, seed: int, worlds: range) -> list[Episode]:
    searcher = Searcher(subject)
    observations, rewards, terminated, truncated, _ = searcher.report
    turns = searcher.turns(seed, worlds)
    turn = next(turns)
    episodes = [Episode(first) for first in observations[: len(worlds) * subject.world.n_focal]]
    searching = list(enumerate(episodes))
    while searching:
        actions = turn.actions.tolist()
        turn = next(turns, turn)  # Makes the step.
        for row, episode in searching:
            episode.add(
                actions[row], observations[row], rewards[row], terminated[row], truncated[row]
            )
        searching = [(row, episode) for row, episode in searching if not episode.is_over]
    return episodes


def game_episodes(play: Callable[..., Floats], seed: int, n_games: int) -> Iterator[Episode]:
    """The episodes of Alice or Bob, for a `play` from `signalling.plan`."""
    for start in range(0, n_games, signalling.CHUNK):
        episodes: list[Episode] = []
        games = range(n_games)[start : start + signalling.CHUNK]
        play(seed, games, new_games=partial(_RecordedGames, episodes))
        yield from episodes


class _RecordedGames(SoloGames):
    """Adds each episode that it begins to a list."""

    def __init__(self, episodes: list[Episode], settings: SignallingSettings, count: int) -> None:
        super().__init__(settings, count)
        self._episodes = episodes

    def begin(self, rows: Integers) -> None:
        super().begin(rows)
        self._episodes += map(Episode, self.observe(rows))

    def step(self, actions: Floats) -> Floats:
        rewards, rows = super().step(actions), self.simulator.everyone
        played, observations = self.form.from_rows(actions, rows.shape), self.observe(rows)
        ended = self.simulator.turns == OVER
        for row, episode in enumerate(self._episodes[-len(rows) :]):
            episode.add(played[row], observations[row], rewards[row], ended[row], False)
        return rewards
