"""What a game and a policy must offer. Everything else is written once, against these."""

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
"""Seeds: 64 random bits each."""
StateLayout = Mapping[str, slice | NDArray[np.int64]]
Frame = NDArray[np.uint8]
PolicyLike = Any
"""Whatever `fishworld.policy` takes."""

REFUSE, RESTART, SKIP = range(3)
"""What a step does with an environment whose episode is over."""
REFUSED = -1


class Timestep(NamedTuple):
    """What a step gives, with a row for each agent, environment after environment.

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
    """[env, agent]: each episode's metric. Agents that the game moves itself come last."""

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
    """[env, food, (row, column)], if a world can have several."""


class BatchedEnv(ABC):
    """Many environments of one game, with one call for the whole batch.

    All randomness comes from the streams given to `seed`, and an environment's episodes depend on
    its own stream alone. `fishworld.NumpyEnv` does the bookkeeping for a game written in NumPy.
    """

    settings: Any
    n_envs: int
    n_agents: int
    """In each environment, those moved from outside: the focal ones, then `background`."""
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
        """Give the `mask` environments their entries of `streams`."""

    @abstractmethod
    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        """Begin new episodes in the `mask` environments. Bad `options` change nothing."""

    @abstractmethod
    def observe(self, mask: Mask, out: Timestep) -> None:
        """Write the `mask` environments' rows. Rewards and flags are zeros after a reset."""

    @abstractmethod
    def step(self, actions: NDArray[Any], out: Timestep, on_done: int, reused: bool) -> int:
        """Step every environment. `out` holds zeros or, if `reused`, what was last written.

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
    def scores(self) -> Scores: ...

    @abstractmethod
    def state(self) -> NDArray[Any]:
        """[env, ...]: the whole truth, for a central critic."""

    @abstractmethod
    def policy_streams(self) -> Streams:
        """[env, agent]: a seed for each agent's policy, which depends on the episode alone."""

    def wait_for_everyone(self) -> None:  # noqa: B027
        """From now on, let an episode last until all agents have finished, focal or not."""

    @property
    def unwrapped(self) -> "BatchedEnv":
        """The game's own environment."""
        return self

    def tracks(self) -> Tracks:
        raise BadValueError(f"{self.settings.env} has no positions: its env has no tracks()")

    def landmark_positions(self) -> dict[str, NDArray[Any]]:
        """[env, (row, column)] of each landmark, by name."""
        return {}

    def world_fields(self) -> dict[str, NDArray[Any]]:
        """[env, ...] of each field that the rules declare for a world. Copy what you keep."""
        return {}

    def fish_fields(self) -> dict[str, NDArray[Any]]:
        """[env, fish, ...] of each field that the rules declare for a fish. Copy what you keep."""
        return {}

    def messages(self) -> NDArray[np.uint8] | None:
        """[env, fish, (word, value)]: in a fish world with words, what each has just said."""
        return None

    def stepper(self, actions: NDArray[Any], out: Timestep, on_done: int) -> Callable[[], int]:
        """`step` for arrays that are reused. A compiled game can leave out all Python here."""
        return functools.partial(self.step, actions, out, on_done, True)

    def take_after(self, env: "BatchedEnv") -> None:
        """For one that is built around another: have its settings, spaces and sizes."""
        self.settings, self.n_envs, self.n_agents = env.settings, env.n_envs, env.n_agents
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.info_name, self.info_dtype = env.info_name, env.info_dtype
        self.action_help, self.state_space = env.action_help, env.state_space
        self.layout, self.state_layout = env.layout, env.state_layout

    def new_timestep(self) -> Timestep:
        n_rows, space = self.n_envs * self.n_agents, self.observation_space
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
    """Inside a world, each row's `BatchedEnv.policy_streams`."""
    rewards: NDArray[np.float64] | None = None
    infos: NDArray[Any] | None = None
    """Inside a world, the reward and the one number of info that came with each observation."""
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
    """Whether all its chance comes from `Batch.streams`, when there are any."""
    sees_neighbours = True
    """False only if no action depends on the planes that count other fish."""
    sampling: str | None = None
    """For a trained policy, "sampled" or "deterministic"."""

    def __deepcopy__(self, memo: object) -> "Policy":
        return self

    @functools.cached_property  # Unlike a property, it lets a subclass set a name.
    def name(self) -> str:
        return type(self).__name__

    def bytes_per_row(self, settings: Any) -> int:
        """What an actor needs for each row, if that is much. Batches are then kept smaller."""
        return 0

    @abstractmethod
    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        """An actor for `n_rows` agents in worlds with these settings, with chance from `seed`.

        Raise `fishworld.errors.DoesNotFitError` if it cannot act in them.
        """


class Renderer(ABC):
    """Draws the environments of one `BatchedEnv`, from which it is made."""

    def follow(self, observations: NDArray[Any], first: Mask, moved: Mask) -> None:  # noqa: B027
        """Each environment's first agent has a new observation where `moved`."""

    def suit(self, policy: str, belief: str | None) -> None:
        """Choose the heat map that `watch` shows: the one named, or one that suits the policy."""
        if belief is not None:
            raise BadValueError("this game's pictures have no choice of belief")

    @abstractmethod
    def text(self, env: int) -> str: ...

    @abstractmethod
    def picture(self, env: int) -> Frame: ...

    def poster(self, env: int, title: str) -> Frame:
        """The picture with whatever explains it, for `watch`."""
        return self.picture(env)


class Player(ABC):
    """Stands between a person and one agent, for `fishworld play`."""

    instructions: str
    """The keys, in a sentence or two."""

    @abstractmethod
    def press(self, key: str) -> Any:
        """The action that a key stands for, or None. Keys have pygame's names."""

    @abstractmethod
    def see(self, observation: NDArray[Any]) -> None:
        """It is called once with each observation, in order."""

    @abstractmethod
    def picture(self, caption: str) -> Frame: ...

    def yardstick(self) -> str | None:
        """A sentence to hold the person's scores against."""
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
    """How a game is best trained, where that differs from the usual."""

    defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """For the settings of `train`."""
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
    """All that Fishworld needs to know of a game. Only the first two fields are required.

    A field that takes a `str` takes `module:attribute`, which is imported when it is first needed.
    """

    settings: type[Any]
    """A subclass of `Settings`."""
    make_env: Callable[[Any, int], BatchedEnv]
    """From the settings and the number of environments."""
    scripted: Mapping[str, PolicyLike] = dataclasses.field(default_factory=dict)
    metric: Metric = RETURN
    agent_name: str = "fish"
    renderer: Callable[[Any], Renderer] | None = None
    fps: float = 8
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
    """For a fish world, what `worlds.variant` has made of its rules."""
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
    """A subclass of the trainer's own job, for what no `recipe` can describe."""
    analysis: Callable[[Any, Any, bool], Any] | str | None = None
    """A function to stand behind `fishworld.analyse`, in place of the usual one."""
    aec: Callable[..., Any] | str | None = None
    parallel: Callable[..., Any] | str | None = None
    """PettingZoo forms of its own, for a game that is played in turns."""
