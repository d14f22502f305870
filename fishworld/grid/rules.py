"""The contract of a fish environment: what it declares, and the functions that are its rules."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.layout import Entries, Layout
from fishworld.grid.observation import Observation
from fishworld.grid.settings import GridSettings
from fishworld.grid.torus import NO_MOVE, Torus
from fishworld.grid.world import World
from fishworld.kernels.streams import Record
from fishworld.protocols import Mask
from fishworld.settings import Settings


class Field(NamedTuple):
    """A declared field's type, with what `state()` should know of it."""

    dtype: Any
    """A NumPy type of numbers or booleans."""
    highest: Callable[[Any], float] | None = None
    """From the settings, its upper bound in `state_space`. The lower one is then 0."""
    in_state: bool = True
    """Whether `state()` shows it."""


class Functions(NamedTuple):
    """The rules, in the order in which they are called. Where one is None, nothing is done."""

    reset: Callable[[World], None] | None = None
    """Begins an episode. Foods, landmarks and fish have been placed, and all fields are 0."""
    steer: Callable[[World, Record, int], int] | None = None
    """The move that a fish makes when it has chosen this one. Without it, that move."""
    step: Callable[[World], None] | None = None
    """What happens once all fish have moved."""
    is_done: Callable[[World, Record], bool] | None = None
    """Whether a fish has finished, after a reset or a step. Nobody sees it again."""
    reward: Any = None
    """From the world and a fish, its reward for the step. Every environment has this rule."""
    share: Any = None
    """From the world, a fish's own reward and everyone's mean, their blend for `shared_reward`."""
    notice: Callable[[World, Record, Record, Observation], bool] | None = None
    """Whether a fish notices a neighbour that it otherwise would. It may write in the view."""
    observe: Any = None
    """From the world, a fish and its view, it writes the food and the environment's own parts."""


class Channel(NamedTuple):
    """Messages that the environment itself fills in and delivers, as it does for talk.

    A channel keeps arrays of its own, which the driver hands to each of its functions. The four
    compiled ones take those arrays and an instance's number first.
    """

    new: Callable[[Any, Torus, int], Any]
    """From the settings, the torus and the number of instances, its arrays in a named tuple."""
    n_bytes: Callable[[Any], int]
    """From the settings, the memory that they take for one instance."""
    prepare: Callable[[Any, int, World, Record], None]
    """Compiled. It is called for every fish that has acted, before any of them speaks."""
    speak: Callable[[Any, int, World, Record, Observation], None]
    """Compiled. It fills in a fish's message, given what the fish observes."""
    deliver: Callable[[Any, int, Any], None]
    """Compiled. It passes the messages on, given a `Survey` of who is near whom."""
    show: Callable[[Any, int, World, Record, Observation], None]
    """Compiled. It writes in a fish's observation what the fish has heard."""
    sent: Callable[[Any], NDArray[np.uint8]]
    """[instance and fish, (word, value)]: the last messages."""
    names: tuple[str, str]
    """What `state_layout` calls a message's word and its value."""


@dataclasses.dataclass(frozen=True, eq=False)
class Rules:
    """All that the driver needs to know of a fish environment. `variant` makes one from another."""

    functions: Functions
    info: tuple[str, str]
    """The name of a step's info, and the field of a fish that it gives."""
    parts: Sequence[Entries | Callable[[Any], Sequence[Entries]]] = ()
    """What an observation holds after the shared parts. A function gives some from the settings."""
    world_fields: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    fish_fields: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    cell_fields: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    landmarks: Sequence[str] = ()
    words: Mapping[str, int] | Callable[[Any], Mapping[str, int]] | None = None
    """What a fish's `word` and `voice` mean, and how many values each has, or a function to it."""
    channel: Channel | None = None
    """What delivers those words. Without one, they reach others only if `observe` shows them."""
    can_stay: bool = False
    """Whether a fish may choose to stay, as a fifth move."""
    only_seen: bool = False
    """Whether other fish matter to a fish only by being seen."""
    usual_search: bool = False
    """Whether each fish swims as it chooses, at a reward of -1, until it senses the one food."""
    probes: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """For each setting that the rules use, a value that must change what happens.

    With these, `check_game` finds a variant in which an inherited setting no longer does anything.
    """
    changed: Sequence[str] = ()
    """The names of the functions that `variant` has replaced."""
    checked: Sequence[str] = ()
    """Those among them whose mistakes are caught as they run, which costs a little speed."""
    check_options: Callable[[Mapping[str, Any]], None] | None = None
    """Refuses options of `reset` that describe a scene which the rules cannot play."""
    is_true: Callable[..., Mask] | None = None
    """From the settings, and each speaker's (word, value), position and food: is the word true?"""


def rules_of(settings: Settings) -> Rules | None:
    """The rules of the fish environment that these settings belong to, or None for any other."""
    return settings.game.rules if settings.registration else None


def is_usual_search(settings: Settings) -> bool:
    """Whether the environment has promised `usual_search`."""
    rules = rules_of(settings)
    return rules is not None and rules.usual_search


def layout_of(settings: GridSettings) -> Layout:
    """The parts of an observation. Of a game without `Rules`, only the shared ones are known."""
    rules = rules_of(settings)
    parts: list[Entries] = []
    for declared in rules.parts if rules else ():
        parts += declared(settings) if callable(declared) else [declared]
    return _layout(settings.sensor_range, tuple(parts))


_layout = functools.lru_cache(Layout)


def begins(settings: GridSettings, observations: Observation) -> Mask:
    """Which observations are the first of an episode.

    Those flag "no move" and nothing else. Beside a move or a stay, that flag announces new food.
    """
    layout = layout_of(settings)
    flags = observations[:, layout["last_move"]]
    has_acted = flags[:, :NO_MOVE].any(axis=1)
    if "stayed" in layout:
        has_acted |= observations[:, layout["stayed"].start] > 0
    return (flags[:, NO_MOVE] > 0) & ~has_acted
