"""What an environment and a policy must offer. All other code is written once, against these.

An environment is a `Game`, which makes a `BatchedEnv` of many instances. A `Policy` starts an
`Actor`, which is shown a `Batch` at each step. A docstring that opens with brackets gives an
array's axes, in which `env` stands for an instance of the batch.

Each game has a class of settings of its own, which is why `settings` has no one type here.
"""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from fishworld.errors import BadValueError

Mask = NDArray[np.bool_]
Streams = NDArray[np.uint64]
"""The states of streams of random numbers: 64 bits each."""
StateLayout = Mapping[str, slice | NDArray[np.int64]]
Frame = NDArray[np.uint8]
"""[row, column, (red, green, blue)]: a picture."""
PolicyLike = Any
"""Whatever `fishworld.policy` takes."""

REFUSE, RESTART, SKIP = range(3)
"""What a step does with an instance whose episode is over: refuse, begin anew, or leave it."""
REFUSED = -1
"""What `BatchedEnv.step` returns when it has refused to take the step."""


class Timestep(NamedTuple):
    """What a step gives, with a row for each agent, instance after instance.

    An agent gets its last observation and its flag on the step that finishes it. After that its
    observation, reward and flags are zeros, and its info stays.
    """

    observations: NDArray[Any]
    rewards: NDArray[np.float64]
    terminated: Mask
    truncated: Mask
    infos: NDArray[Any]
    """One number, which `BatchedEnv.info_name` names."""


class Scores(NamedTuple):
    """[env, agent]: each episode's metric. Agents that the environment moves come last."""

    values: NDArray[Any]
    cut_short: Mask
    """Where the step limit makes a value only a bound."""


class Tracks(NamedTuple):
    """Where everything on a grid is, for `trajectories` and `analyse`."""

    positions: NDArray[Any]
    """[env, fish, (row, column)]"""
    last_moves: NDArray[Any]
    """[env, fish]: 0 to 3, or 4 for none."""
    present: Mask
    """[env, fish]: it is still searching, and so others can see it."""
    food: NDArray[Any]
    """[env, (row, column)]: of several, the first."""
    foods: NDArray[Any] | None = None
    """[env, food, (row, column)], if an instance can have several."""


class BatchedEnv(ABC):
    """Many instances of one environment, which are all stepped by one call.

    All randomness comes from the streams given to `seed`, and an instance's episodes depend on its
    own stream alone. `fishworld.NumpyEnv` does the bookkeeping for an environment written in NumPy.
    """

    settings: Any
    n_envs: int
    """How many instances there are."""
    n_agents: int
    """How many agents of each are moved from outside: the focal ones, then `background`."""
    background: Sequence[tuple[PolicyLike, int]] = ()
    """The policies, with a count for each, that move the last agents. Fishworld runs them."""
    observation_space: Space[Any]
    action_space: Space[Any]
    state_space: Space[Any]
    layout: Mapping[str, slice] = {}
    """The slice of an observation that each part takes, if its parts have names."""
    state_layout: StateLayout = MappingProxyType({})
    """Where each named part lies in a row of `state()`: a slice, or else an array of indexes."""
    info_name: str
    """The key under which interfaces give the one number of `Timestep.infos`."""
    info_dtype: type = np.int64
    action_help: str | None = None
    """The allowed actions in words, for errors."""
    step_limit: int | None
    """Episodes are truncated after this many steps. It may be set."""
    always_ends = False
    """Whether its rules end every episode. If not, and it has no step limit, `evaluate` refuses an
    episode that outlasts 10,000 steps."""

    @abstractmethod
    def seed(self, mask: Mask, streams: Streams) -> None:
        """Seed the instances in `mask`, each with its entry of `streams`."""

    @abstractmethod
    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        """Begin new episodes in the instances in `mask`. Bad `options` change nothing."""

    @abstractmethod
    def observe(self, mask: Mask, out: Timestep) -> None:
        """Write the rows of the instances in `mask`. Rewards and flags are zeros after a reset."""

    @abstractmethod
    def step(self, actions: NDArray[Any], out: Timestep, on_done: int, reused: bool) -> int:
        """Step every instance into `out`, which holds zeros or, if `reused`, its last contents.

        `actions` has a row for each agent, and the right type and shape. Returns 0 only if no agent
        finished. Returns REFUSED, with nothing changed, if an active agent's action is out of
        range, or if `on_done` is REFUSE and an episode is over.
        """

    @abstractmethod
    def running(self) -> Mask:
        """[env]: whether its episode has begun and is not over."""

    @abstractmethod
    def active(self) -> Mask:
        """[env, agent]: whose actions count at the next step."""

    @abstractmethod
    def scores(self) -> Scores:
        """Each agent's score in its current or last episode."""

    @abstractmethod
    def state(self) -> NDArray[Any]:
        """[env, ...]: the true state, for a central critic."""

    @abstractmethod
    def policy_streams(self) -> Streams:
        """[env, agent]: a seed for each agent's policy, which depends on the episode alone."""

    def wait_for_everyone(self) -> None:  # noqa: B027
        """From now on, let an episode last until all agents have finished, focal or not."""

    @property
    def unwrapped(self) -> "BatchedEnv":
        """The batch that the game itself made, inside any that are built around it."""
        return self

    def tracks(self) -> Tracks:
        """Where the fish and the food are, in an environment that has a grid."""
        raise BadValueError(f"{self.settings.env} has no positions: its env has no tracks()")

    def landmark_positions(self) -> dict[str, NDArray[Any]]:
        """[env, (row, column)] of each landmark, by name."""
        return {}

    def world_fields(self) -> dict[str, NDArray[Any]]:
        """[env, ...] of each of the rules' `world_fields`. Copy what you keep."""
        return {}

    def fish_fields(self) -> dict[str, NDArray[Any]]:
        """[env, fish, ...] of each field that the rules declare for a fish. Copy what you keep."""
        return {}

    def messages(self) -> NDArray[np.uint8] | None:
        """[env, fish, (word, value)]: what each has just said. None if there are no words."""
        return None

    def stepper(self, actions: NDArray[Any], out: Timestep, on_done: int) -> Callable[[], int]:
        """`step` as a call without arguments, for arrays that are reused.

        A compiled environment can override this, so that no Python runs at each step.
        """
        return functools.partial(self.step, actions, out, on_done, True)

    def take_after(self, env: "BatchedEnv") -> None:
        """Copy the settings, spaces and sizes of the batch that this one is built around."""
        self.settings = env.settings
        self.n_envs = env.n_envs
        self.n_agents = env.n_agents
        self.observation_space = env.observation_space
        self.action_space = env.action_space
        self.action_help = env.action_help
        self.state_space = env.state_space
        self.layout = env.layout
        self.state_layout = env.state_layout
        self.info_name = env.info_name
        self.info_dtype = env.info_dtype

    def new_timestep(self) -> Timestep:
        """Arrays of zeros, for `step` and `observe` to write in."""
        n_rows = self.n_envs * self.n_agents
        space = self.observation_space
        return Timestep(
            np.zeros((n_rows, *(space.shape or ())), space.dtype),
            np.zeros(n_rows),
            np.zeros(n_rows, np.bool_),
            np.zeros(n_rows, np.bool_),
            np.zeros(n_rows, self.info_dtype),
        )


class Batch(NamedTuple):
    """What a policy is shown at one step. An agent keeps its row for a whole episode."""

    observations: NDArray[Any]
    """Valid during the call only, and not to be changed: copy what you keep."""
    first: Mask
    """The rows that begin an episode, whose memory must be cleared."""
    active: Mask
    """The rows whose actions count. The others' observations mean nothing."""
    streams: Streams | None = None
    """Inside an environment, each row's `BatchedEnv.policy_streams`."""
    rewards: NDArray[np.float64] | None = None
    """Inside an environment, the reward that came with each observation."""
    infos: NDArray[Any] | None = None
    """Inside an environment, the one number of info that came with each observation."""
    own_shares: NDArray[np.float64] | None = None
    """Inside an environment, the share of each row's co-players that follow its own policy."""


Actor = Callable[[Batch], Any]
"""Returns an action for each row, and holds the rows' memory."""


class Policy(ABC):
    """A way to act. It is never copied or changed: all memory belongs to what `start` returns."""

    thread_safe = False
    """Whether its actors may run in several threads at once."""
    remembers = True
    """Whether an action can depend on earlier observations."""
    uses_streams = False
    """Whether all its randomness comes from `Batch.streams`, when there are any."""
    sees_neighbours = True
    """False only if no action depends on the planes that count other fish."""
    sampling: str | None = None
    """For a trained policy, "sampled" or "deterministic"."""

    def __deepcopy__(self, memo: object) -> "Policy":
        return self

    @functools.cached_property  # Unlike a property, it lets a subclass set a name.
    def name(self) -> str:
        """What tables and reports call it."""
        return type(self).__name__

    def bytes_per_row(self, settings: Any) -> int:
        """The memory that an actor needs for a row, if that is much. It limits a batch."""
        return 0

    @abstractmethod
    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        """An actor for `n_rows` agents under these settings, with randomness from `seed`.

        Raise `fishworld.errors.DoesNotFitError` if it cannot act in that environment.
        """


class Renderer(ABC):
    """Draws the instances of one `BatchedEnv`, from which it is made."""

    def follow(self, observations: NDArray[Any], first: Mask, moved: Mask) -> None:  # noqa: B027
        """Take in the observation of each instance's first agent, where it has `moved`.

        It is called after every step and reset. `first` marks the episodes that have just begun.
        """

    def suit(self, policy: str, belief: str | None) -> None:
        """Choose the heat map that `watch` shows: the one named, or one that suits the policy."""
        if belief is not None:
            raise BadValueError("this environment's pictures have no choice of belief")

    @abstractmethod
    def text(self, env: int) -> str:
        """One instance, for the render mode "ansi"."""

    @abstractmethod
    def picture(self, env: int) -> Frame:
        """One instance, for the render modes "rgb_array" and "human"."""

    def poster(self, env: int, title: str) -> Frame:
        """The picture with whatever explains it, for `watch`."""
        return self.picture(env)


class Player(ABC):
    """Lets a person play one agent, for `fishworld play`: it reads keys and draws pictures."""

    instructions: str
    """The keys, in a sentence or two."""

    @abstractmethod
    def press(self, key: str) -> Any:
        """The action that a key stands for, or None. Keys have pygame's names."""

    @abstractmethod
    def see(self, observation: NDArray[Any]) -> None:
        """Take in the agent's next observation."""

    @abstractmethod
    def picture(self, caption: str) -> Frame:
        """What the person sees now, with this caption."""

    def yardstick(self) -> str | None:
        """A sentence with a score for the person to compare their own with."""
        return None


class ScriptedMix(NamedTuple):
    """Scripted fish, of which each focal fish follows one for a whole episode."""

    names: Sequence[str]
    choose: Callable[[Streams], NDArray[np.int64]]
    """From the [episode, focal fish] policy streams, the index in `names` that each one follows."""


class Metric(NamedTuple):
    """What `evaluate` reports."""

    name: str
    lower_is_better: bool


RETURN = Metric("return", lower_is_better=False)
SEARCH_TIME = Metric("search time", lower_is_better=True)


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How learners are best trained in an environment, where that differs from the usual."""

    defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """Defaults for the settings of `train`."""
    plain_inputs: str | None = None
    """The default `inputs` of the algorithms other than ppo."""
    reward_scale: float | None = None
    """A factor that keeps discounted returns near 1 in size."""
    usual_length: Callable[[Any], int] | None = None
    """From the settings, roughly how many steps a learner's episode takes."""
    baselines: Sequence[str] | None = None
    """The scripted names that a run's report shows, if not all."""
    warm_up: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """Easier settings for the first part of a run, where the first reward is hard to find."""


@dataclasses.dataclass(frozen=True)
class Game:
    """All that Fishworld needs to know of an environment. Only the first two fields are required.

    A field that takes a `str` takes `module:attribute`, which is imported when it is first needed.
    """

    settings: type[Any]
    """A subclass of `Settings`."""
    make_env: Callable[[Any, int], BatchedEnv]
    """Makes a batch, from the settings and the number of instances."""
    scripted: Mapping[str, PolicyLike] = dataclasses.field(default_factory=dict)
    """The policies that can be asked for by name."""
    metric: Metric = RETURN
    """How an episode is scored: `RETURN` or `SEARCH_TIME`."""
    agent_name: str = "fish"
    """PettingZoo's agents are called by this and a number, as in "fish_0"."""
    renderer: Callable[[Any], Renderer] | None = None
    """Makes a `Renderer` from a batch."""
    fps: float = 8
    """The steps that a window or a video shows in a second."""
    player: Callable[[Any, bool], Player] | str | None = None
    """Makes a `Player` from the settings and whether to show memory."""
    begins: Callable[[Any, NDArray[Any]], Mask] | None = None
    """From the settings and observations, which of those begin an episode. For `baselines.make`."""
    play_out: Callable[[Any, Any, Streams, bool], Scores | None] | None = None
    """A quicker way to play scripted agents, which may decline by returning None.

    It takes the focal agents' scripted name or `ScriptedMix`, the settings, a stream for each
    episode, and whether to score every agent and not just the focal ones.
    """
    scenarios: Sequence[Any] | str = ()
    """The named `Scenario`s that `benchmark` plays in it."""
    rules: Any = None
    """For a fish environment, what `worlds.variant` has made of its rules."""
    for_talk: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """Keywords that `worlds.with_talk` uses for this game, such as its `scripted` talkers."""
    word_value: int | None = None
    """The value that trajectories record with every word, if that is not the speaker's voice."""
    bound: Callable[[Any], float | None] | None = None
    """From the settings, the best score without social information, if it is known."""
    implied: Callable[[Any, Mapping[str, Any]], dict[str, Any]] | None = None
    """The settings that a name or a run folder implies, given those that the user chose."""
    inputs: Mapping[str, Callable[..., Any]] = dataclasses.field(default_factory=dict)
    """By name, what a learner can be shown instead of observations. The first is the default."""
    recipe: Recipe = Recipe()
    trained: Callable[[Any, Any, bool], Policy] | str | None = None
    """From a run folder, the settings and `deterministic`, its `Policy`."""
    training: Callable[[Any, Any], Any] | str | None = None
    """A class that sets up training in place of the usual one, where a `recipe` is not enough."""
    analysis: Callable[[Any, Any, bool], Any] | str | None = None
    """A function that `fishworld.analyse` calls in place of the usual analysis."""
    aec: Callable[..., Any] | str | None = None
    """Makes its own form of PettingZoo's turn-based interface, for a game played in turns."""
    parallel: Callable[..., Any] | str | None = None
    """Makes its own form of PettingZoo's parallel interface."""
