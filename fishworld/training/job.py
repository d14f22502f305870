"""What a run trains, and how it is tested. A game's `recipe` says what differs there."""

import contextlib
import dataclasses
import functools
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fishworld.baselines.learned.map_features import is_map
from fishworld.baselines.learned.policy import Learned
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.baselines.learned.stored_settings import copy_into
from fishworld.checks import one_of
from fishworld.envs.making import make_env
from fishworld.errors import BadValueError, DoesNotFitError, PolicyError, UsageError
from fishworld.evaluation.evaluate import evaluate
from fishworld.evaluation.results import Result
from fishworld.evaluation.scenarios import Scenario
from fishworld.grid.actions import action_sizes
from fishworld.grid.rules import is_usual_search
from fishworld.policies.named import Named
from fishworld.protocols import SEARCH_TIME, BatchedEnv, Game, Policy, PolicyLike
from fishworld.training import spread
from fishworld.training.learner import Learner, Tensors
from fishworld.training.school import SchoolVecEnv, TrainingSchool
from fishworld.training.settings import TrainingSettings

VALIDATION_SEED = 2**40
"""The learning curve's episodes. Nothing is trained on them, and no final figure uses them."""
_VALIDATION_AGENTS = 1_000
_LEAST_VALIDATION_EPISODES = 50
_BASELINE_STEPS = 100_000
_N_CHECKPOINTS = 20
_LONGEST_SEGMENT = 5_000_000
_MOST_FISH_FOR_LUCK = 20
"""In a crowd the map's odds are too rough to correct for luck with."""
_TOLD_OF_THE_WORLD = "tracker"
_EPISODES_PER_SEGMENT = 4
_FEWEST_AGENTS = 16
_GENTLER_FROM_INIT = 8
"""At the rates that suit a new network, a trained one first loses much of what it knows."""
HORIZON = 64

Score = Callable[..., Result]
"""From a policy and changed settings."""

# Stable-Baselines3's defaults spend 90% of the time in updates. These use large minibatches.
_RECIPE: dict[str, Any] = {
    "steps": 5_000_000,
    "n_envs": 512,
    "minibatch": 2048,
    "epochs": 1,
    "hidden": 64,
    "learning_rate": 2e-3,
    "gamma": 0.97,
    "gae_lambda": 0.9,
    "entropy": 0.003,
    "turn_cost": 0.0,
    "map_rate": 0.12,
    "luck_correction": 0.0,
    "precision": "float32",
}
_FAST_RECIPE = {
    "n_envs": 1024,
    "learning_rate": 4e-3,
    "gae_lambda": 0.8,
    "entropy": 0.002,
}
_QUICK_RECIPE = {"steps": 1_500_000, "n_envs": 512, "minibatch": 512}
"""Small batches learn an easy search from a third of the steps. Harder ones need all of them."""
_LONGEST_EASY_SWEEP = 150
_MOST_EASY_NEIGHBOURS = 0.5
"""In view, on average."""
_SPREAD_RECIPE = {"n_worlds": 12, "turn_cost": None, "luck_correction": None}
"""What is None here is left to each world's own recipe."""
_BY_ALGORITHM: dict[str, dict[str, Any]] = {
    "a2c": {"n_envs": 256},
    "dqn": {"steps": 2_000_000, "n_envs": 256, "minibatch": 512, "learning_rate": 1e-3},
    "recurrent-ppo": {"steps": 1_000_000, "n_envs": 256, "minibatch": 1024},
}


@contextlib.contextmanager
def _in_world(changes: spread.Changes) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise type(error)(f"in vary's world {spread.described(changes)}: {error}") from None


class Job:
    def __init__(self, settings: Any, training: TrainingSettings) -> None:
        """The recipe fills in what `training` leaves open, except for an unused budget."""
        self.settings, self.training = settings, training
        given = {name: value for name, value in training.as_keywords().items() if value is not None}
        recipe = _RECIPE | (_FAST_RECIPE if self.is_fast else {})
        recipe |= self.recipe() | _BY_ALGORITHM.get(training.algorithm, {})
        recipe |= _SPREAD_RECIPE if training.vary else {}
        for rate in ("learning_rate", "map_rate") if training.init else ():
            recipe[rate] /= _GENTLER_FROM_INIT
        unused = {"steps": None} if "minutes" in given else {}
        values: dict[str, Any] = recipe | unused | given
        steps = values["steps"] or int(values["minutes"] * recipe["steps"])  # Roughly.
        if "n_envs" not in given and self.times_episodes and self._step_limit:
            affordable = steps // (_EPISODES_PER_SEGMENT * self._step_limit)
            values["n_envs"] = min(values["n_envs"], max(affordable, _FEWEST_AGENTS))
        n_episodes = _EPISODES_PER_SEGMENT * (2 if self.is_fast else 1) * values["n_envs"]
        segment = min(max(steps // _N_CHECKPOINTS, 1), _LONGEST_SEGMENT)
        values.setdefault("checkpoint_steps", max(segment, n_episodes * self.usual_length()))
        self.training = TrainingSettings(**values)
        self.check()

    @property
    def is_fast(self) -> bool:
        """Whether it uses the fast PPO, which is for games with `inputs` of their own."""
        return self.training.algorithm == "ppo" and bool(self.settings.game.inputs)

    def recipe(self) -> dict[str, Any]:
        """The defaults that differ for this game."""
        game = self.settings.game
        usual = None if self.is_fast else game.recipe.plain_inputs
        if self.training.vary and self.is_fast and _TOLD_OF_THE_WORLD in game.inputs:
            usual = _TOLD_OF_THE_WORLD
        inputs = self.training.inputs or usual or next(iter(game.inputs), None)
        recipe: dict[str, Any] = {"inputs": inputs}
        if self.is_fast and self._finds_end_searches:
            corrects = is_map(inputs) and self.settings.n_fish <= _MOST_FISH_FOR_LUCK
            corrects &= is_usual_search(self.settings)
            recipe |= {"turn_cost": 0.05, "luck_correction": float(corrects)}
            recipe |= _QUICK_RECIPE if corrects and self._learns_quickly else {}
        return recipe | dict(game.recipe.defaults)

    @property
    def _learns_quickly(self) -> bool:
        """Whether this is a short run from scratch, of one silent fish with an easy search."""
        settings, training = self.settings, self.training
        sensed = (2 * settings.sensor_range + 1) ** 2 / math.prod(settings.shape)
        return (
            not (training.vary or training.init or training.minutes)
            and (training.steps or 0) <= _RECIPE["steps"]
            and settings.n_focal == len(action_sizes(settings)) == 1
            and self.usual_length() <= _LONGEST_EASY_SWEEP
            and (settings.n_fish - 1) * sensed <= _MOST_EASY_NEIGHBOURS
        )

    @property
    def _finds_end_searches(self) -> bool:
        is_shared = getattr(self.settings, "shared_reward", 0)
        return self.settings.game.metric == SEARCH_TIME and not is_shared

    @property
    def times_episodes(self) -> bool:
        """Whether nobody has said how long episodes are, so that training must find out."""
        return self.settings.game.recipe.usual_length is None and not self.is_fast

    def usual_length(self) -> int:
        """Of an episode. They begin afresh at a checkpoint, so there must be time for several."""
        game: Game = self.settings.game
        if game.recipe.usual_length:
            return game.recipe.usual_length(self.settings)
        if self.times_episodes:
            return 0
        return (self._step_limit or 0) // (20 if game.metric == SEARCH_TIME else 4)

    def has_met_whole_episodes(self, learner: Learner) -> bool:
        """Otherwise a checkpoint would hide from it whatever pays late."""
        env = learner.model.get_env()
        return not self.times_episodes or env.n_steps >= _EPISODES_PER_SEGMENT * env.longest_episode

    def check(self) -> None:
        training, inputs = self.training, self.settings.game.inputs
        if training.joint and len(self.roles) == 1:
            raise BadValueError("joint is for two roles; for self-play, set n_focal to n_fish")
        if inputs:
            one_of("inputs", training.inputs, inputs)
        elif training.inputs or training.turn_cost:
            raise BadValueError(f"inputs and turn_cost do not apply to {self.settings.env}")
        if (training.precision != "float32" or training.muon_rate) and not self.is_fast:
            raise BadValueError("bfloat16 and muon_rate are for a fish's algorithm ppo")
        if training.vary:  # The rest is checked in each world.
            return
        if training.n_worlds:
            raise BadValueError("n_worlds is for a run with vary")
        has_map = self.is_fast and is_map(training.inputs)
        if (training.informing or training.luck_correction) and not has_map:
            raise BadValueError("informing and luck_correction need algorithm ppo and inputs map")
        if training.informing and self.n_agents == 1:
            raise BadValueError("informing pays fish that learn together: set n_focal above 1")
        if training.luck_correction and not self._finds_end_searches:
            raise BadValueError("luck_correction is for worlds in which a find ends a search")

    @property
    def roles(self) -> Sequence[str]:
        """The names of the learners, and so of their files."""
        return (self.settings.game.agent_name,)

    @property
    def reward_scale(self) -> float:
        """Keeps discounted returns near 1 in size."""
        game: Game = self.settings.game
        return game.recipe.reward_scale or (0.02 if game.metric == SEARCH_TIME else 1.0)

    @property
    def baselines(self) -> Sequence[str]:
        game = self.settings.game
        shown = game.scripted if game.recipe.baselines is None else game.recipe.baselines
        return [name for name in game.scripted if name in shown]

    @property
    def bound(self) -> float | None:
        game: Game = self.settings.game
        return game.bound(self.settings) if game.bound else None

    @functools.cached_property
    def _sizes(self) -> tuple[int, int | None]:
        env = make_env(self.settings, 1)
        return env.n_agents, env.step_limit

    @property
    def n_agents(self) -> int:
        return self._sizes[0]

    @property
    def _step_limit(self) -> int | None:
        return self._sizes[1]

    def n_learning(self, role: str) -> int:
        """How many agents of a world a role moves."""
        return self.n_agents

    def steps_in(self, batches: Sequence[int]) -> int:
        """What one batch of each role takes from the budget."""
        return sum(batches)

    def learners(self, steps: int) -> dict[str, Learner]:
        """New learners in new episodes, whose randomness depends on the seed and `steps` alone."""
        sequence = np.random.SeedSequence([self.training.seed, steps])
        seeds, learners = sequence.generate_state(len(self.roles)) >> 1, dict[str, Learner]()
        for role, seed in zip(self.roles, seeds.tolist(), strict=True):
            worlds, horizon = self._drawn_worlds(seed), self.lessons(role, learners)[1]
            share = self.training.n_envs / len(worlds)
            env = SchoolVecEnv(*(world.school(role, learners, share) for world in worlds))
            learners[role] = Learner(env, self.training, None if self.is_fast else horizon, seed)
        return learners

    def school(self, role: str, learners: Mapping[str, Learner], n_agents: float) -> TrainingSchool:
        n_envs = math.ceil(n_agents / (self.n_learning(role) if self.is_fast else 1))
        settings, make = self.lessons(role, learners)[0], self.world_maker(role, learners)
        return TrainingSchool(settings, self.training, n_envs, self.reward_scale, make)

    def _drawn_worlds(self, seed: int) -> list["Job"]:
        vary, count, rng = self.training.vary, self.training.n_worlds, np.random.default_rng(seed)
        return [*map(self._changed, spread.drawn_worlds(vary, count, rng))] if count else [self]

    def _changed(self, changes: spread.Changes) -> "Job":
        """This job in one world of its spread."""
        pay = {name: changes[name] for name in spread.PAID_BY_WORLD if name in changes}
        world = {name: value for name, value in changes.items() if name not in pay}
        if fixed := world.keys() & self.training.as_keywords().keys():
            raise BadValueError(
                f"{min(fixed)} cannot vary; of training's settings only "
                f"{', '.join(spread.PAID_BY_WORLD)} can"
            )
        usual = Scenario("usual", self.settings.env, **self.settings.as_keywords())
        training = dataclasses.replace(self.training, vary=None, n_worlds=None, **pay)
        return type(self)(self.settings.replace(**usual.settings_with(world)), training)

    def with_policies(self, change: Callable[[Any], Any]) -> "Job":
        """With `change` applied to each policy in its world, and in those of its spread."""
        vary = self.training.vary and spread.with_policies(
            self.training.vary, self.settings, change
        )
        return type(self)(self.settings.with_policies(change), self.training.replace(vary=vary))

    def check_spread(self) -> None:
        """Refuse now a world that would stop the run when it was drawn."""
        needs = self._needs() if self.training.vary else None
        for changes in spread.every_world(self.training.vary or []):
            with _in_world(changes):
                self._changed(changes)
        for changes in spread.every_value(self.training.vary or []):
            with _in_world(changes):
                if self._changed(changes)._needs() != needs:
                    raise BadValueError(
                        "one network cannot play both there and in the run's own world, "
                        "since the roles, inputs or actions differ"
                    )

    def _needs(self) -> list[Any]:
        """All that decides which networks fit."""
        features = {role: self.school(role, {}, 1).features for role in self.roles}
        return [(role, each.length, each.action_space) for role, each in features.items()]

    def lessons(self, role: str, learners: Mapping[str, Learner]) -> tuple[Any, int]:
        """The settings that a role learns in, and how many steps it takes between updates."""
        return self.settings, HORIZON

    def world_maker(
        self, role: str, learners: Mapping[str, Learner]
    ) -> Callable[[Any, int], BatchedEnv]:
        return functools.partial(make_env, live=True)

    def policy(self, actors: Mapping[str, Tensors]) -> tuple[Policy, dict[str, Any]]:
        """These weights as a policy, with any settings that they imply."""
        return Learned(actors[self.roles[0]], self.training.inputs, self.settings), {}

    def validate(self, actors: Mapping[str, Tensors]) -> Result:
        policy, implied = self.policy(actors)
        return self.validation(policy, **implied)

    def baseline_scores(self) -> dict[str, Result]:
        """On the validation episodes, or on the first of them if each plays to a far limit."""
        length = 1 if self.settings.game.metric == SEARCH_TIME else self._step_limit or 1
        scores = {}
        for name in self.baselines:
            try:
                scores[name] = self.validation(Named(name), _BASELINE_STEPS // length)
            except (PolicyError, DoesNotFitError) as error:  # The run itself is sound.
                warnings.warn(f"the curve has no line for {name}: {error}", stacklevel=1)
        return scores

    def validation(
        self, policy: PolicyLike, most: int = _VALIDATION_AGENTS, /, **changes: Any
    ) -> Result:
        episodes = max(min(_VALIDATION_AGENTS // self.n_agents, most), _LEAST_VALIDATION_EPISODES)
        world = {"env": self.settings.env, **self.settings.as_keywords(), **changes}
        return evaluate(policy, episodes=episodes, seed=VALIDATION_SEED, workers=1, **world)

    def trials(self, runs: Mapping[str, Path], score: Score) -> dict[str, dict[str, Result]]:
        """The report's groups of results."""
        return {"learner": {name: score(path) for name, path in runs.items()}}

    def folder_for(self, run: RunFolder, path: Path, settings: Any, **changes: Any) -> RunFolder:
        """`run` in another place, with copies of its own of the policies in `settings`."""
        copied, training = functools.partial(copy_into, path), self.training.as_keywords() | changes
        if vary := self.training.vary:
            training["vary"] = spread.with_policies(vary, settings, copied)
        settings = settings.with_policies(copied)
        return dataclasses.replace(
            run, path=path, settings=settings.as_keywords(), training=training
        )

    def publish(self, run: RunFolder, actors: Mapping[str, Tensors]) -> None:
        """Write the policies where users play them from."""
        for role, weights in actors.items():
            run.write_tensors(role, weights)
