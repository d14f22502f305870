"""The arrays that hold a batch of worlds. Copying them copies everything, randomness included."""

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
from fishworld.envs.talk.channel import TALK_PARTS, Talk, new_talk
from fishworld.errors import BadTypeError, BadValueError
from fishworld.grid.actions import MAX_WIDTH, action_sizes
from fishworld.grid.neighbours import Sight, new_sight
from fishworld.grid.rules import Field, Functions, Rules, layout_of
from fishworld.grid.torus import Torus
from fishworld.grid.world import FISH_FIELDS, WORD_FIELDS, WORLD_FIELDS, World
from fishworld.kernels.compiler import compile_in, merged
from fishworld.protocols import SEARCH_TIME


class Terms(NamedTuple):
    """The numbers that the driver itself goes by."""

    n_fish: int
    n_awaited: int
    """The episode lasts until this many of the first fish have finished."""
    n_controlled: int
    """The first fish, whose actions come from outside. The rest are scripted."""
    max_steps: int
    is_shared: bool
    """Whether `shared_reward` is above 0."""
    usual_search: bool
    action_width: int
    action_sizes: tuple[int, ...]


class _UsualTerms(Terms):
    """For the usual search, whose step is so short that even these two tests show."""


class _LoneTerms(Terms):
    """For one controlled fish, whose kernels then have no loops over a school."""


compile_in(_UsualTerms, is_shared=False, usual_search=True)
compile_in(_LoneTerms, is_shared=False, n_fish=1, n_awaited=1, n_controlled=1)


def _quickest(terms: Terms, talks: bool) -> Terms:
    if terms.is_shared or talks:
        return terms
    if terms.n_fish == terms.n_controlled == 1:
        return _LoneTerms(*terms)
    return _UsualTerms(*terms) if terms.usual_search else terms


class Design(NamedTuple):
    """All that is compiled into a world's kernels."""

    functions: Functions
    table: Scripts
    terrain: tuple[str, ...]
    n_parts: int
    """Those of an observation that are the world's own."""
    shows_stay: bool
    info: str
    score: str
    """The field of a fish that is its metric: "steps", or "score" for its return."""
    can_stay: bool
    has_words: bool
    talks: bool
    changed: tuple[str, ...]
    """The rules that are a variant's own, of which less can be assumed."""

    @property
    def erases_lazily(self) -> bool:
        """Whether planes that have stayed empty are known, and so need not be erased."""
        n_drivers = len(self.terrain) + len(TALK_PARTS) * self.talks  # No rule writes these parts.
        return not (self.n_parts > n_drivers or {"notice", "observe"} & {*self.changed})

    @property
    def may_stay(self) -> bool:
        return self.shows_stay or bool(self.changed) or self.can_stay


class State(NamedTuple):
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
    sight: Sight
    sensed: NDArray[np.uint8]
    """Scratch space for an observation."""
    memories: PolicyStates
    talk: Talk | None


@merged
def world_of(state: State, env: int) -> World:
    at, constants = np.uint64(env), state.constants[0]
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


def joined(whose: str, own: Mapping[str, Any], declared: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(declared, Mapping):
        raise BadTypeError(f"{whose}'s fields must be like {{'hunger': np.int32}}, not {declared}")
    if taken := sorted(own.keys() & declared.keys()):
        raise BadValueError(f"{whose} already has {taken[0]}; give your field another name")
    return {**own, **declared}


def _type_of(name: str, field: Any) -> np.dtype[Any]:
    with contextlib.suppress(TypeError):
        kind: np.dtype[Any] = np.dtype(field.dtype if isinstance(field, Field) else field)
        if kind.base.kind in "biuf":
            return kind
    raise BadValueError(
        f"the field {name} needs a type of numbers or booleans, such as np.int32, not {field!r}. "
        "Every field starts at 0, so give it any other value in `reset`"
    )


def _record(whose: str, own: Mapping[str, Any], declared: Mapping[str, Any]) -> np.dtype[Any]:
    fields = [(name, _type_of(name, of)) for name, of in joined(whose, own, declared).items()]
    # The widest come first, which leaves no gaps.
    return np.dtype(sorted(fields, key=lambda field: -field[1].alignment), align=True)


def _constants(settings: Any, **blanks: np.dtype[Any]) -> NDArray[Any]:
    """Each setting's type follows from its declaration, so that no value needs new kernels."""
    kinds: dict[str, Any] = {}
    for field in settings.declared():
        # With no limits, a default of 1 must not make a whole number of 0.5.
        choices, unlimited = (
            field.metadata.get("choices"),
            (field.default, getattr(settings, field.name)),
        )
        examples = list(choices or field.metadata.get("within") or unlimited)
        if field.name not in ("size", "others") and all(map(np.isscalar, examples)):
            kind = np.array(examples).dtype
            if kind.kind in "bif" + "U" * bool(choices):
                kinds[field.name] = kind if field.default is not None else np.float64
    values = (getattr(settings, name) for name in kinds)
    starts = layout_of(settings).starts
    parts = [("settings", [*kinds.items()]), ("layout", [(name, np.int64) for name in starts])]
    constants = np.zeros(1, np.dtype([*parts, *blanks.items()], align=True))
    constants["settings"] = tuple(math.nan if value is None else value for value in values)
    constants["layout"] = tuple(starts.values())
    return constants


def new_state(
    settings: Any, n_worlds: int, scripted: Sequence[Script]
) -> tuple[State, Beliefs | None]:
    """Worlds whose last fish are `scripted`, and whose first fish are moved from outside."""
    rules: Rules = settings.game.rules
    torus, layout, table = torus_of(settings), layout_of(settings), table_of(settings)
    n_fish, n_controlled = settings.n_fish, settings.n_fish - len(scripted)
    score = {} if settings.game.metric == SEARCH_TIME else {"score": np.float64}
    world = _record("a world", WORLD_FIELDS, rules.world_fields)
    words = WORD_FIELDS if len(sizes := action_sizes(settings)) > 1 else {}
    stream = {"stream": np.uint64} if rules.changed else {}  # Ours draw from none.
    # Unsigned rows index faster, but a user's `food.row - fish.row` must be able to fall below 0.
    spot = dict.fromkeys(("row", "column"), np.int16 if rules.changed else np.uint16)
    place = _record("a place", spot, {"by_hand": np.uint8})
    fish = _record("a fish", spot | FISH_FIELDS | score | words | stream, rules.fish_fields)
    cell = _record("a cell", dict.fromkeys(layout.terrain, np.uint8), rules.cell_fields)
    grid = settings.shape if cell.names else (0, 0)
    n_places = settings.n_foods + len(rules.landmarks)
    cell = cell if cell.names else place  # Numba needs some field.

    n_bytes = world.itemsize + n_fish * (fish.itemsize + 2) + math.prod(grid) * cell.itemsize
    # A timestep is held once, copied once for the caller, and bounded twice by a batched space.
    n_bytes += n_places * place.itemsize + 4 * (layout.length + 32) * n_controlled
    n_bytes += bytes_for_memories(settings, scripted, table)
    n_bytes += settings.bytes_for_talk if rules.talks else 0
    fits_in_memory(f"{n_worlds:,} world(s) of {n_fish:,} fish", n_worlds * n_bytes)

    terms = Terms(
        n_fish,
        n_awaited=n_fish if settings.shared_reward else settings.n_focal,
        n_controlled=n_controlled,
        max_steps=settings.step_limit,
        is_shared=settings.shared_reward > 0,
        usual_search=rules.usual_search,
        action_width=len(sizes),
        action_sizes=(*sizes, 1, 1)[:MAX_WIDTH],
    )
    memories, beliefs = new_memories(settings, scripted, n_worlds, table)
    state = State(
        torus,
        _quickest(terms, rules.talks),
        _constants(settings, world=world, fish=fish, cell=cell),
        worlds=np.zeros(n_worlds, world),
        fish=np.zeros((n_worlds, n_fish), fish),
        foods=np.zeros((n_worlds, settings.n_foods), place),
        landmarks=np.zeros((n_worlds, len(rules.landmarks)), place),
        cells=np.zeros((n_worlds, *grid), cell),
        roster=np.zeros((n_worlds, n_fish), np.uint16),
        sight=new_sight(settings),
        sensed=np.zeros(layout.length, np.uint8),
        memories=memories,
        talk=new_talk(settings, torus, n_worlds) if rules.talks else None,
    )
    return state, beliefs
