"""The arrays that hold a batch of instances. Copying them copies everything, randomness too."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.allocation import bytes_for_memories, new_memories, torus_of
from fishworld.baselines.belief import Beliefs
from fishworld.baselines.decide import Script, Scripts
from fishworld.baselines.fish import table_of
from fishworld.baselines.memory import PolicyStates
from fishworld.checks import fits_in_memory
from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.actions import MAX_WIDTH, action_sizes
from fishworld.grid.neighbours import Sight, new_sight
from fishworld.grid.rules import Channel, Field, Functions, Rules, layout_of
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import Torus, next_lines
from fishworld.grid.world import FISH_FIELDS, WORD_FIELDS, WORLD_FIELDS, World
from fishworld.kernels.compiler import compile_in, merged
from fishworld.protocols import SEARCH_TIME


class Design(NamedTuple):
    """All that is compiled into an environment's kernels. Equal designs share their kernels."""

    functions: Functions
    changed: tuple[str, ...]
    """The rules that a variant has replaced, of which the driver can assume nothing."""
    checked: tuple[str, ...]
    """Those among them whose mistakes are caught as they run."""
    table: Scripts
    """The scripted fish that can swim in it."""
    channel: Channel | None
    terrain: tuple[str, ...]
    """The fields of a cell that fish sense as planes."""
    has_own_parts: bool
    """Whether an observation holds more than the parts that all environments share."""
    shows_stay: bool
    """Whether an observation has the part "stayed"."""
    can_stay: bool
    """Whether staying is an action."""
    has_words: bool
    """Whether an action is more than a move."""
    info: str
    """The field of a fish that a step's info gives."""
    score: str
    """The field of a fish that is its metric: "steps", or "score" for its return."""

    @property
    def can_finish(self) -> bool:
        return self.functions.is_done is not None

    @property
    def sums_rewards(self) -> bool:
        return self.score == "score"

    @property
    def may_stay(self) -> bool:
        """Whether a fish could ever fail to move, by its own choice or by a rule."""
        return self.shows_stay or self.can_stay or bool(self.changed)

    @property
    def erases_lazily(self) -> bool:
        """Whether `observe` says if it has shown food, so that empty planes need no erasing."""
        return not {"notice", "observe"} & set(self.changed)

    @property
    def fish_act_alone(self) -> bool:
        """Whether no fish's move, finish or reward depends on what the others have just done."""
        has_no_interplay = self.functions.steer is None and self.functions.step is None
        is_unchanged = not {"is_done", "reward"} & set(self.changed)
        return self.can_finish and has_no_interplay and is_unchanged


class Terms(NamedTuple):
    """The numbers that the driver itself needs. Unlike a `Design`, they need no new kernels."""

    n_fish: int
    n_awaited: int
    """The episode lasts until this many of the first fish have finished."""
    n_controlled: int
    """The first fish, whose actions come from outside. The rest are scripted."""
    n_memories: int
    """How many memories of scripted fish each instance has."""
    max_steps: int
    is_shared: bool
    """Whether `shared_reward` is above 0."""
    usual_search: bool
    action_width: int
    """How many numbers an action has."""
    action_sizes: tuple[int, ...]
    """How many values its move, word and voice can take."""


class _UsualTerms(Terms):
    """For the usual search, whose step is so short that even these two tests take time."""


class _LoneTerms(Terms):
    """For one controlled fish, whose kernels then have no loops over a school."""


compile_in(_UsualTerms, is_shared=False, usual_search=True)
compile_in(_LoneTerms, is_shared=False, n_fish=1, n_awaited=1, n_controlled=1)


def _quickest(terms: Terms, rules: Rules) -> Terms:
    """The same terms, in a class that makes some of them constants if that is worth a kernel."""
    if terms.is_shared or rules.channel is not None:
        return terms
    if terms.n_fish == terms.n_controlled == 1:
        return _LoneTerms(*terms)
    return _UsualTerms(*terms) if terms.usual_search else terms


class State(NamedTuple):
    """A batch of instances. The arrays of records, and the roster, have an instance in each row."""

    torus: Torus
    terms: Terms
    constants: NDArray[Any]
    """One record, of a `World`'s `settings` and `layout`, and of a blank world, fish and cell."""
    worlds: NDArray[Any]
    fish: NDArray[Any]
    foods: NDArray[Any]
    landmarks: NDArray[Any]
    cells: NDArray[Any]
    roster: NDArray[np.uint16]
    """[env, place]: the fish's numbers, active ones first, so that the rest cost nothing."""
    next_lines: NDArray[Any]
    """Where each move leads: see `torus.next_lines`."""
    sight: Sight
    sensed: NDArray[np.uint8]
    """Scratch space for an observation."""
    memories: PolicyStates
    memory_of_fish: NDArray[np.uint32]
    """[fish]: which of its instance's memories a scripted fish uses."""
    channel: Any
    """The arrays of the rules' `Channel`, or None."""


@merged
def world_of(state: State, env: int) -> World:
    """One instance, as its rules see it."""
    at = np.uint64(env)
    constants = state.constants[0]
    return World(
        state.torus,
        constants.settings,
        constants.layout,
        state.worlds[at],
        state.fish[at],
        state.foods[at],
        state.landmarks[at],
        state.cells[at],
        state.terms.usual_search,
    )


@merged
def memory_row(state: State, env: int, number: int) -> np.uint64:
    """The row of `state.memories` that a scripted fish uses."""
    return np.uint64(env * state.terms.n_memories + state.memory_of_fish[np.uint64(number)])


def joined(whose: str, own: Mapping[str, Any], declared: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that a record has already, and those declared for it, which must be new."""
    if not isinstance(declared, Mapping):
        raise BadTypeError(f"{whose}'s fields must be like {{'hunger': np.int32}}, not {declared}")
    if taken := sorted(own.keys() & declared.keys()):
        raise BadValueError(f"{whose} already has {taken[0]}; give your field another name")
    return {**own, **declared}


def _type_of(name: str, field: Any) -> np.dtype[Any]:
    """The NumPy type of a declared field."""
    with contextlib.suppress(TypeError):
        kind: np.dtype[Any] = np.dtype(field.dtype if isinstance(field, Field) else field)
        if kind.base.kind in "biuf":
            return kind
    raise BadValueError(
        f"the field {name} needs a type of numbers or booleans, such as np.int32, not {field!r}. "
        "Every field starts at 0, so give it any other value in `reset`"
    )


def _record(whose: str, own: Mapping[str, Any], declared: Mapping[str, Any]) -> np.dtype[Any]:
    """The type of a record with both sets of fields. The widest come first, which leaves no gap."""
    fields = [(name, _type_of(name, field)) for name, field in joined(whose, own, declared).items()]
    return np.dtype(sorted(fields, key=lambda field: -field[1].alignment), align=True)


class _RecordTypes(NamedTuple):
    world: np.dtype[Any]
    fish: np.dtype[Any]
    place: np.dtype[Any]
    cell: np.dtype[Any]


def _record_types(settings: WorldSettings) -> _RecordTypes:
    """The types of an environment's records: the driver's own fields, and the declared ones."""
    rules: Rules = settings.game.rules
    # Unsigned rows index faster, but a variant's `food.row - fish.row` must be able to be negative.
    position = dict.fromkeys(("row", "column"), np.int16 if rules.changed else np.uint16)
    of_fish: dict[str, Any] = position | FISH_FIELDS
    if settings.game.metric != SEARCH_TIME:
        of_fish["score"] = np.float64
    if len(action_sizes(settings)) > 1:
        of_fish |= WORD_FIELDS
    if rules.changed:
        of_fish["stream"] = np.uint64
    terrain = dict.fromkeys(layout_of(settings).terrain, np.uint8)
    return _RecordTypes(
        world=_record("an instance", WORLD_FIELDS, rules.world_fields),
        fish=_record("a fish", of_fish, rules.fish_fields),
        place=_record("a place", position, {"by_hand": np.uint8}),
        cell=_record("a cell", terrain, rules.cell_fields),
    )


def _setting_types(settings: WorldSettings) -> dict[str, Any]:
    """The settings that rules can read, which are the numbers and choices, with their types.

    A type follows from the setting's declaration, so that no value needs new kernels.
    """
    types: dict[str, Any] = {}
    for field in settings.declared():
        choices = field.metadata.get("choices")
        # With no limits the value counts too, or a default of 1 would make a whole number of 0.5.
        default_and_value = field.default, getattr(settings, field.name)
        examples = list(choices or field.metadata.get("within") or default_and_value)
        if field.name in ("size", "others") or not all(map(np.isscalar, examples)):
            continue
        kind = np.array(examples).dtype
        if kind.kind in "bif" or (choices and kind.kind == "U"):
            types[field.name] = np.float64 if field.default is None else kind  # None reads as NaN.
    return types


def _constants(settings: WorldSettings, **blanks: np.dtype[Any]) -> NDArray[Any]:
    """`State.constants`, with a record of zeros for each of `blanks`."""
    setting_types = _setting_types(settings)
    starts = layout_of(settings).starts
    fields = [
        ("settings", list(setting_types.items())),
        ("layout", [(name, np.int64) for name in starts]),
        *blanks.items(),
    ]
    constants = np.zeros(1, np.dtype(fields, align=True))
    values = (getattr(settings, name) for name in setting_types)
    constants["settings"] = tuple(math.nan if value is None else value for value in values)
    constants["layout"] = tuple(starts.values())
    return constants


def _bytes_per_instance(
    settings: WorldSettings, types: _RecordTypes, scripts: Sequence[Script], n_controlled: int
) -> int:
    """The memory that an instance takes, with its scripted fish and its rows of a timestep."""
    rules: Rules = settings.game.rules
    n_bytes = types.world.itemsize
    n_bytes += settings.n_fish * (types.fish.itemsize + 2)  # With its place in the roster.
    n_bytes += (settings.n_foods + len(rules.landmarks)) * types.place.itemsize
    n_bytes += math.prod(settings.shape) * types.cell.itemsize
    # A timestep is held once, copied once for the caller, and bounded twice by a batched space.
    n_bytes += 4 * (layout_of(settings).length + 32) * n_controlled
    n_bytes += bytes_for_memories(settings, scripts, table_of(settings))
    if rules.channel is not None:
        n_bytes += rules.channel.n_bytes(settings)
    return n_bytes


def new_state(
    settings: WorldSettings, n_envs: int, n_controlled: int, scripts: Sequence[Script]
) -> tuple[State, Beliefs | None]:
    """Instances whose first `n_controlled` fish are moved from outside, and the rest by scripts.

    Each instance has a memory for each of `scripts`, and its last fish use the last ones. Any spare
    memories come first, and `play_on` chooses among them.
    """
    rules: Rules = settings.game.rules
    n_fish = settings.n_fish
    torus = torus_of(settings)
    types = _record_types(settings)
    n_bytes = n_envs * _bytes_per_instance(settings, types, scripts, n_controlled)
    fits_in_memory(f"{n_envs:,} instance(s) of {n_fish:,} fish", n_bytes)

    sizes = action_sizes(settings)
    terms = Terms(
        n_fish,
        n_awaited=n_fish if settings.shared_reward else settings.n_focal,
        n_controlled=n_controlled,
        n_memories=len(scripts),
        max_steps=settings.step_limit,
        is_shared=settings.shared_reward > 0,
        usual_search=rules.usual_search,
        action_width=len(sizes),
        action_sizes=(*sizes, 1, 1)[:MAX_WIDTH],
    )
    if types.cell.names:
        cells = np.zeros((n_envs, *settings.shape), types.cell)
    else:
        cells = np.zeros((n_envs, 0, 0), types.place)  # Numba needs a record to have some field.
    memories, beliefs = new_memories(settings, scripts, n_envs, table_of(settings))
    memory_of_fish = np.arange(len(scripts) - n_fish, len(scripts)).clip(min=0)
    state = State(
        torus,
        _quickest(terms, rules),
        _constants(settings, world=types.world, fish=types.fish, cell=cells.dtype),
        worlds=np.zeros(n_envs, types.world),
        fish=np.zeros((n_envs, n_fish), types.fish),
        foods=np.zeros((n_envs, settings.n_foods), types.place),
        landmarks=np.zeros((n_envs, len(rules.landmarks)), types.place),
        cells=cells,
        roster=np.zeros((n_envs, n_fish), np.uint16),
        next_lines=next_lines(torus),
        sight=new_sight(settings),
        sensed=np.zeros(layout_of(settings).length, np.uint8),
        memories=memories,
        memory_of_fish=memory_of_fish.astype(np.uint32),
        channel=None if rules.channel is None else rules.channel.new(settings, torus, n_envs),
    )
    return state, beliefs
