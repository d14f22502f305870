"""The contract of a fish world: what it declares, and the functions that are its rules."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from fishworld.grid.layout import Entries, Layout
from fishworld.grid.observation import Observation
from fishworld.grid.torus import NO_MOVE
from fishworld.grid.world import World
from fishworld.kernels.streams import Record
from fishworld.protocols import Mask


class Field(NamedTuple):
    """A field's type, where there is more to say of it than that."""

    dtype: Any
    highest: Callable[[Any], float] | None = None
    """From the settings, its bound in `state_space`. The lower one is then 0."""
    in_state: bool = True
    """Whether `state()` shows it."""


class Functions(NamedTuple):
    """The rules, in the order in which they are called. None does nothing."""

    reset: Callable[[World], None] | None
    """Begins an episode. Foods, landmarks and fish have been placed, and all fields are 0."""
    steer: Callable[[World, Record, int], int] | None
    """The move that a fish makes when it has chosen this one. Without it, that move."""
    step: Callable[[World], None] | None
    """What happens once all fish have moved."""
    is_done: Callable[[World, Record], bool] | None
    """Whether a fish has finished, after a reset or a step. Nobody sees it again."""
    reward: Callable[[World, Record], float]
    """What the step has paid a fish."""
    share: Callable[[World, float, float], float]
    """Blends a fish's own reward with everyone's mean, if `shared_reward` is above 0."""
    notice: Callable[[World, Record, Record, Observation], bool] | None
    """Whether a fish notices a neighbour that it otherwise would. It may write in the view."""
    observe: Callable[[World, Record, Observation], Any]
    """Adds to a view that holds the fish's neighbours, its last move and the terrain."""


@dataclasses.dataclass(frozen=True, eq=False)
class Rules:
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
    talks: bool = False
    """Whether those are talk's topic and voice, for which each fish is kept a belief."""
    can_stay: bool = False
    """Whether a fish may choose to stay, as a fifth move."""
    only_seen: bool = False
    """Whether other fish matter to a fish only by being seen."""
    usual_search: bool = False
    """Whether each fish swims as it chooses, paying 1 a move, until it senses the one food."""
    probes: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """For each setting that these functions give its meaning, a value that must change the game."""
    changed: Sequence[str] = ()
    """The functions that `variant` has replaced."""
    scripts: Sequence[Any] = ()
    """The plain scripts that `variant` has added."""
    check_options: Callable[[Mapping[str, Any]], None] | None = None
    """Refuses a hand-built scene that the rules cannot play."""
    is_true: Callable[..., Mask] | None = None
    """From the settings, and each speaker's (word, value), position and food: is the word true?"""
    checked: bool = False
    """Whether the rules' mistakes are caught as they run, which costs a little speed."""
    draw: Callable[[Any, World], Any] | None = None
    """From the usual `Scene` of a world, the one to draw."""


def rules_of(settings: Any) -> Rules | None:
    """None unless these settings belong to a world of the fish layer."""
    return settings.game.rules if settings.registration else None


def is_usual_search(settings: Any) -> bool:
    rules = rules_of(settings)
    return rules is not None and rules.usual_search


def layout_of(settings: Any) -> Layout:
    """Of a game that brings its own environment, only the shared parts are known."""
    rules = rules_of(settings)
    groups = [each(settings) if callable(each) else [each] for each in rules.parts] if rules else ()
    return _layout(settings.sensor_range, tuple(part for group in groups for part in group))


_layout = functools.lru_cache(Layout)


def begins(settings: Any, observations: Observation) -> Mask:
    """Which rows have the "none" flag alone. With a move or a stay, it tells of new food."""
    layout = layout_of(settings)
    flags, stayed = observations[:, layout["last_move"]], layout.get("stayed")
    has_stayed = stayed is not None and observations[:, stayed.start] > 0
    return (flags[:, NO_MOVE] > 0) & ~(flags[:, :NO_MOVE].any(axis=1) | has_stayed)
