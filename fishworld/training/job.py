"""What a run trains, where it trains it, and how it is tested."""

import contextlib
import dataclasses
import functools
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fishworld.baselines.learned.inputs import OBSERVATION
from fishworld.baselines.learned.map_features import is_map
from fishworld.baselines.learned.policy import Learned, LearnedActor
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.baselines.learned.stored_settings import copy_into, portable
from fishworld.checks import one_of
from fishworld.envs.making import make_env
from fishworld.errors import BadValueError, DoesNotFitError, PolicyError, UsageError
from fishworld.evaluation.evaluate import result_of
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import Result
from fishworld.policies.named import Named
from fishworld.policies.resolve import parsed
from fishworld.protocols import SEARCH_TIME, BatchedEnv, Policy, PolicyLike
from fishworld.scenario import Scenario
from fishworld.training import task_distribution
from fishworld.training.communication import has_words
from fishworld.training.env_batch import EnvBatch
from fishworld.training.learner import Learner, Tensors, seed_global_generators
from fishworld.training.network import Network
from fishworld.training.playing import UsersNetwork
from fishworld.training.ppo_learner import PPOLearner
from fishworld.training.recipes import (
    GENTLER_ONCE_TRAINED,
    SILENT_WARM_UP,
    Defaults,
    defaults_for,
    sizes_for,
)
from fishworld.training.settings import TrainingSettings
from fishworld.training.task_distribution import Task

VALIDATION_SEED = 2**40
"""The learning curve's episodes. Nothing is trained on them, and no final figure uses them."""
N_CURVE_INTERVALS = 10
_VALIDATION_AGENTS = 1_000
_LEAST_VALIDATION_EPISODES = 20
_VALIDATION_SHARE = 1 / 40
"""The steps of one point of the curve, as a share of the steps of the run."""
_LONGEST_SEGMENT = 5_000_000
_EPISODES_PER_SEGMENT = 4
_FEWEST_AGENTS = 16
_ONLY_FOR_OURS = (
    "network",
    "memory",
    "sequence_length",
    "normalise_values",
    "muon_rate",
    "signalling",
    "informing",
    "luck_correction",
)

Score = Callable[..., Result]
"""Evaluates a policy, in settings with any changes."""
Learners = Mapping[str, Learner]
"""By role."""


@contextlib.contextmanager
def _naming(task: Task) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        described = task_distribution.described(task)
        raise type(error)(f"in vary's combination {described}: {error}") from None


class Job:
    """One learner, shared by all focal agents. Subclasses train several roles or teams.

    Whatever `training` leaves open is filled in with its default. `network` is a user's class.
    """

    def __init__(
        self, settings: Any, training: TrainingSettings, network: type[Network] | None = None
    ) -> None:
        self.settings = settings
        self.training = training
        self.network = network
        self.training = TrainingSettings(**self._completed())
        self.check()

    def replace(self, settings: Any = None, **changes: Any) -> "Job":
        """This job in other settings, or with changes to its training."""
        training = dataclasses.replace(self.training, **changes)
        return type(self)(settings or self.settings, training, self.network)

    def defaults(self) -> Defaults:
        return defaults_for(self.settings, self.training)

    def _completed(self) -> dict[str, Any]:
        keywords = self.training.as_keywords()
        given = {name: value for name, value in keywords.items() if value is not None}
        defaults = self.defaults()
        values = defaults | given
        if "minutes" in given:
            values["steps"] = given.get("steps")
        steps = values["steps"] or int(given["minutes"] * defaults["steps"])  # Roughly.
        if self.training.is_ours:
            chosen = dict(self.settings.game.recipe.defaults) | given
            sizes = sizes_for(values, steps, self.longest_episode)
            values |= {name: chosen.get(name, size) for name, size in sizes.items()}
        if "n_envs" not in given and self.usual_length is None and self._step_limit:
            affordable = steps // (_EPISODES_PER_SEGMENT * self._step_limit)
            values["n_envs"] = min(values["n_envs"], max(affordable, _FEWEST_AGENTS))

        # Episodes begin afresh at a checkpoint, so there must be time for several between two.
        interval = min(max(steps // N_CURVE_INTERVALS, 1), _LONGEST_SEGMENT)
        needed = _EPISODES_PER_SEGMENT * values["n_envs"] * (self.usual_length or 1)
        values.setdefault("checkpoint_steps", interval * math.ceil(needed / interval))
        if "validation_episodes" not in values:
            values["validation_episodes"] = self._validation_sample(steps)
        return values

    def check(self) -> None:
        """Refuse settings of training that do not go together."""
        training, game = self.training, self.settings.game
        if training.joint and len(self.roles) == 1:
            raise BadValueError("joint is for two roles; for self-play, set n_focal to n_fish")
        if training.inputs is not None:
            one_of("inputs", training.inputs, (*game.inputs, OBSERVATION))
        if training.turn_cost and training.inputs not in game.inputs:
            raise BadValueError("turn_cost needs inputs that turn with the fish, such as map")
        if not training.is_ours:
            unfit = [name for name in _ONLY_FOR_OURS if getattr(training, name)]
            unfit += ["bfloat16"] if training.precision == "bfloat16" else []
            if unfit:
                raise BadValueError(f"{unfit[0]} needs algorithm ppo, ippo or mappo")
        if training.signalling and not has_words(self.settings):
            raise BadValueError(f"signalling is for fish with words, unlike {self.settings.env}'s")
        if training.warm_up and not game.recipe.warm_up:
            raise BadValueError(f"warm_up needs easier settings, and {self.settings.env} has none")
        if not training.vary:  # Otherwise the rest is checked in each task.
            self._check_one_task()

    def _check_one_task(self) -> None:
        training = self.training
        if training.n_worlds:
            raise BadValueError("n_worlds is for a run with vary")
        if (training.informing or training.luck_correction) and not is_map(training.inputs):
            raise BadValueError("informing and luck_correction need inputs map or tracker")
        if training.informing and self.n_agents == 1:
            raise BadValueError("informing rewards fish that learn together: set n_focal above 1")
        is_shared = getattr(self.settings, "shared_reward", 0)
        if training.luck_correction and (is_shared or self.settings.game.metric != SEARCH_TIME):
            raise BadValueError("luck_correction is for environments in which a find ends a search")

    @property
    def roles(self) -> Sequence[str]:
        """The names of the learners, and so of their files."""
        return (self.settings.game.agent_name,)

    @property
    def reward_scale(self) -> float:
        """Keeps discounted returns near 1 in size."""
        game = self.settings.game
        return float(game.recipe.reward_scale or (0.02 if game.metric == SEARCH_TIME else 1.0))

    @property
    def baselines(self) -> Sequence[str]:
        """The scripted policies that the curve and the report show."""
        game = self.settings.game
        shown = game.scripted if game.recipe.baselines is None else game.recipe.baselines
        return [name for name in game.scripted if name in shown]

    @property
    def bound(self) -> float | None:
        """The best score without social information, if it is known."""
        game = self.settings.game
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

    @property
    def longest_episode(self) -> int | None:
        return self._step_limit

    @property
    def usual_length(self) -> int | None:
        """Roughly the steps of an episode, if the environment says. If not, training finds out."""
        usual_length = self.settings.game.recipe.usual_length
        return usual_length(self.settings) if usual_length else None

    def has_met_whole_episodes(self, learner: Learner) -> bool:
        """Otherwise a checkpoint would hide from it whatever is rewarded late."""
        return self.usual_length is not None or learner.episodes_played() >= _EPISODES_PER_SEGMENT

    def n_learning(self, role: str) -> int:
        """How many agents of an instance a role moves."""
        return self.n_agents

    def steps_in(self, batches: Sequence[int]) -> int:
        """What one batch of each role takes from the budget."""
        return sum(batches)

    def learners(self, steps: int, warming_up: bool = False) -> dict[str, Learner]:
        """New learners in new episodes, whose randomness depends on the seed and `steps` alone."""
        sequence = np.random.SeedSequence([self.training.seed, steps])
        seeds = sequence.generate_state(len(self.roles)) >> 1
        phase = self._phase(warming_up)
        learners: dict[str, Learner] = {}
        for role, seed in zip(self.roles, seeds.tolist(), strict=True):
            tasks = phase._drawn_tasks(seed)
            if warming_up:
                easier = self.settings.game.recipe.warm_up
                tasks = [task.replace(task.settings.replace(**easier)) for task in tasks]
            share = self.training.n_envs / len(tasks)
            batches = [task.env_batch(role, learners, share) for task in tasks]
            for batch in batches:
                batch.is_muted = warming_up and self.training.signalling > 0
            learners[role] = phase._new_learner(batches, self.settings_of(role, learners), seed)
        return learners

    def _phase(self, warming_up: bool) -> "Job":
        """This job as it trains now. Agents that will learn to communicate warm up in silence.

        After that their maps learn slowly, so that they go on believing until speakers make sense.
        """
        if not (self.training.warm_up and self.training.signalling):
            return self
        if warming_up:
            return self.replace(**SILENT_WARM_UP)
        return self.replace(map_rate=self.training.map_rate / GENTLER_ONCE_TRAINED)

    @property
    def uses_global_generators(self) -> bool:
        """Stable-Baselines3 does, and a user's network may. Our own networks never do."""
        return self.network is not None or not self.training.is_ours

    def _new_learner(self, batches: list[EnvBatch], settings: Any, seed: int) -> Learner:
        training = self.training
        if self.uses_global_generators:
            seed_global_generators(seed, training.device)
        if training.is_ours:
            return PPOLearner(batches, settings, training, self.network, self.reward_scale, seed)
        from fishworld.training.stable_baselines import StableBaselinesLearner  # Slow to import.

        return StableBaselinesLearner(batches, training, self.reward_scale, seed)

    def env_batch(self, role: str, learners: Learners, n_agents: float) -> EnvBatch:
        """Enough instances for a role to move about so many agents at once."""
        per_instance = self.n_learning(role) if self.training.is_ours else 1
        settings = self.settings_of(role, learners)
        env = self.new_env(role, learners, math.ceil(n_agents / per_instance))
        return EnvBatch(env, settings, self.training)

    def settings_of(self, role: str, learners: Learners) -> Any:
        """The settings that a role learns in."""
        return self.settings

    def new_env(self, role: str, learners: Learners, n_envs: int) -> BatchedEnv:
        return make_env(self.settings_of(role, learners), n_envs, live=True)

    def _drawn_tasks(self, seed: int) -> list["Job"]:
        if not self.training.n_worlds:
            return [self]
        rng = np.random.default_rng(seed)
        tasks = task_distribution.drawn_tasks(self.training.vary, self.training.n_worlds, rng)
        return [self._in_task(task) for task in tasks]

    def _in_task(self, task: Task) -> "Job":
        """This job in one combination of its `vary`."""
        shaping = {name: task[name] for name in task_distribution.SHAPING if name in task}
        changes = {name: value for name, value in task.items() if name not in shaping}
        if fixed := changes.keys() & self.training.as_keywords().keys():
            raise BadValueError(
                f"{min(fixed)} cannot vary; of training's settings only "
                f"{', '.join(task_distribution.SHAPING)} can"
            )
        usual = Scenario("usual", self.settings.env, **self.settings.as_keywords())
        settings = self.settings.replace(**usual.settings_with(changes))
        return self.replace(settings, vary=None, n_worlds=None, **shaping)

    def with_policies(self, change: Callable[[Any], Any]) -> "Job":
        """With `change` applied to each policy in its settings, and in its `vary`."""
        vary = self.training.vary
        vary = vary and task_distribution.with_policies(vary, self.settings, change)
        return self.replace(self.settings.with_policies(change), vary=vary)

    def check_tasks(self) -> None:
        """Refuse now a combination of `vary` that would stop the run when it was drawn."""
        if not (grids := self.training.vary):
            return
        for task in task_distribution.every_task(grids):
            with _naming(task):
                self._in_task(task)
        needs = self._needs()
        for task in task_distribution.every_value(grids):
            with _naming(task):
                if self._in_task(task)._needs() != needs:
                    raise BadValueError(
                        "one network cannot play both there and in the run's own settings, "
                        "since the roles, inputs or actions differ"
                    )

    def _needs(self) -> list[Any]:
        """All that decides which networks fit."""
        needs: list[Any] = []
        for role in self.roles:
            inputs = self.env_batch(role, {}, 1).inputs
            needs += [role, inputs.meanings(), inputs.action_space]
        return needs

    @property
    def users_network(self) -> UsersNetwork | None:
        return None if self.network is None else UsersNetwork(self.network, self.training.hidden)

    def player(self, weights: Tensors, settings: Any) -> Any:
        """These weights as a policy in these settings."""
        inputs, identity = self.training.inputs, self.training.counts_as
        return Learned(weights, inputs, settings, network=self.users_network, identity=identity)

    def actor(self, weights: Tensors, settings: Any, n_rows: int, seed: int) -> Any:
        """An actor for a role that is still learning, with a method `set_weights`."""
        return LearnedActor(self.player(weights, settings), n_rows, seed)

    def policy(self, actors: Mapping[str, Tensors]) -> tuple[Policy, dict[str, Any]]:
        """The run's policy, with any settings that it implies."""
        return self.player(actors[self.roles[0]], self.settings), {}

    def validate(self, actors: Mapping[str, Tensors]) -> Result:
        policy, implied = self.policy(actors)
        return self.validation(policy, **implied)

    def baseline_scores(self) -> dict[str, Result]:
        """On the validation episodes."""
        scores = {}
        for name in self.baselines:
            try:
                scores[name] = self.validation(Named(name))
            except (PolicyError, DoesNotFitError) as error:  # The run itself is sound.
                warnings.warn(f"the curve has no line for {name}: {error}", stacklevel=1)
        return scores

    def _validation_sample(self, steps: int) -> int:
        """Few enough episodes that the learning curve takes a small part of the run's time."""
        is_search = self.settings.game.metric == SEARCH_TIME
        length = (is_search and self.usual_length) or self.longest_episode or 1
        n_agents = min(_VALIDATION_SHARE * steps / length, _VALIDATION_AGENTS)
        return max(int(n_agents / self.n_agents), _LEAST_VALIDATION_EPISODES)

    def validation(self, policy: PolicyLike, /, **changes: Any) -> Result:
        """A policy's result on the validation episodes."""
        env, episodes = self.settings.env, self.training.validation_episodes
        settings = parsed(env, self.settings.as_keywords() | changes)
        plan = Plan.of(policy, env, episodes, VALIDATION_SEED, **settings)
        # A small sample is played much sooner all at once, and so many agents are known to fit.
        n_slots = max(plan.n_slots, min(episodes, self.training.n_envs // plan.n_agents))
        return result_of(dataclasses.replace(plan, n_slots=n_slots), Workers(1))

    def trials(self, runs: Mapping[str, Path], score: Score) -> dict[str, dict[str, Result]]:
        """The report's groups of results."""
        return {"learner": {name: score(path) for name, path in runs.items()}}

    def folder_for(self, run: RunFolder, path: Path, settings: Any, **changes: Any) -> RunFolder:
        """`run` in another place, with copies of its own of the policies in `settings`."""
        copied = functools.partial(copy_into, path)
        training = self.training.as_keywords() | changes
        training["init"] = training["init"] and portable(training["init"])
        if vary := self.training.vary:
            training["vary"] = task_distribution.with_policies(vary, settings, copied)
        keywords = settings.with_policies(copied).as_keywords()
        return dataclasses.replace(run, path=path, settings=keywords, training=training)

    def publish(self, run: RunFolder, actors: Mapping[str, Tensors]) -> None:
        """Write the policies where users play them from."""
        for role, weights in actors.items():
            run.write_tensors(role, weights)
