"""The registry of environment ids, ours and users'.

An id stands for a `Game` and for default values of its settings. Registering it here also registers
it with Gymnasium and PettingZoo.
"""

import dataclasses
import functools
import multiprocessing
import pkgutil
import warnings
from collections.abc import Mapping
from typing import Any, TypeVar

import gymnasium
import pettingzoo

from fishworld.errors import BadTypeError, BadValueError
from fishworld.importing import import_users_module
from fishworld.inspecting import is_ours
from fishworld.protocols import Game, Metric
from fishworld.settings import Settings

DEFAULT_ID = "Fishworld-v0"
_Part = TypeVar("_Part")
KEYWORDS = frozenset(
    """
    autoreset autoreset_mode belief callback copy dataset deterministic disable_env_checker dtype
    env env_id episodes folder fps gains groups held_out id max_cycles max_episode_steps n_envs
    n_worlds name network num_envs out pairs policies policy progress ray reference registration
    render_mode scale scenario scenarios seed seeds source threads vary vector_kwargs
    vectorization_mode wait_for_all words_about workers wrapper wrappers
    """.split()  # noqa: SIM905
)
"""The keywords of functions that also take settings as keywords. No setting may have one's name."""

# Games are named, not imported, so that importing the package costs no Numba start-up.
_SEARCH = "fishworld.envs.search.game:SEARCH"
_TALK = "fishworld.envs.search.game:TALK"
_KINDS = "fishworld.envs.kinds.game:KINDS"
_FORAGE = "fishworld.envs.forage.game:FORAGE"
_FORAGE_TALK = "fishworld.envs.forage.game:FORAGE_TALK"
_TRUST = "fishworld.envs.trust.game:TRUST"
_SIGNALLING = "fishworld.envs.signalling.game:SIGNALLING"
_DECIDE = {"rounds": 1, "loss": "regret"}
_PERSUADE = _DECIDE | {"framing": "attention", "min_bias": 0.5, "max_bias": 1.5}
_IDENTITY = [[int(row == column) for column in range(5)] for row in range(5)]
# Topics that are constant mean nothing, so all that Bob hears is which one Alice picked.
_LEWIS = _DECIDE | {"topics": [[0] * 5] * 5, "show_decoding": False, "situations": [0, 1, 2, 3, 4]}
_LEWIS |= {"priors": [1] * 5, "beliefs": _IDENTITY, "bob_utility": _IDENTITY}
_FISH_WORLDS: dict[str, tuple[str, dict[str, Any]]] = {
    "Fishworld-v0": (_SEARCH, {}),
    "FishworldSolo-v0": (_SEARCH, {"n_fish": 1}),
    "FishworldCrowd-v0": (_SEARCH, {"n_fish": 95}),
    "FishworldKinds-v0": (_KINDS, {"n_fish": 95, "similarity": 0.5, "tags": True}),
    "FishworldTalk-v0": (_TALK, {}),
    "FishworldForage-v0": (_FORAGE, {}),
    "FishworldForageTalk-v0": (_FORAGE_TALK, {}),
    "FishworldTrust-v0": (_TRUST, {}),
}
_SIGNALLING_GAMES: dict[str, dict[str, Any]] = {
    "Signalling-v0": {},
    "SignallingDecide-v0": _DECIDE,
    "SignallingPersuade-v0": _PERSUADE,
    "SignallingReputation-v0": _PERSUADE | {"conversations": 20, "lying": True},
    "SignallingLewis-v0": _LEWIS,
}

# Gymnasium's two entry points, and their keyword for the id. Stored datasets name all three.
_USUAL_ENTRY = "single:FishworldEnv", "vector:FishworldVectorEnv", "env"
_SIGNALLING_ENTRY = "signalling:SignallingEnv", "signalling:SignallingVectorEnv", "game"


@dataclasses.dataclass(frozen=True)
class Registration:
    """One registered id. Settings hold theirs, and so know which environment they belong to."""

    id: str
    source: Game | str
    """The game itself or, for our own ids, its name as `module:attribute`."""
    defaults: Mapping[str, Any]

    @functools.cached_property
    def game(self) -> Game:
        return load(self.source)

    def settings(self, values: Mapping[str, Any]) -> Any:
        """The checked settings: the id's defaults, with `values` in place of some."""
        return self.game.settings.from_keywords({**self.defaults, **values}, registration=self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.id, self.source, self.defaults)


_REGISTRY: dict[str, Registration] = {}


def register(env_id: str, game: Game, /, **settings: Any) -> None:
    """Make `game`, with these settings, an environment of every interface and command.

    Registering an id again replaces it. Environments that were made before keep the old rules.
    """
    if is_built_in(env_id):
        raise BadValueError(f"{env_id} is one of Fishworld's own ids; choose another")
    if not isinstance(game, Game):
        raise BadTypeError(f"register takes fishworld.Game(settings, make_env), not {game!r}")
    if not isinstance(game.metric, Metric):
        raise BadTypeError(f"metric must be fishworld.RETURN or SEARCH_TIME, not {game.metric!r}")
    kind: Any = game.settings
    if not (isinstance(kind, type) and issubclass(kind, Settings)):
        raise BadTypeError(f"{env_id}'s settings must be a subclass of fishworld.Settings")
    if "__dataclass_fields__" not in vars(kind):
        raise BadTypeError(f"write @dataclass(frozen=True) above the class {kind.__name__}")
    _check_names(kind)
    registration = Registration(env_id, game, settings)
    registration.settings({})  # Refuses bad defaults.
    _add_or_replace(registration)


def _check_names(kind: type[Settings]) -> None:
    """Refuse a setting that is named like one of our keywords, or like an inherited method."""
    our_bases = [base for base in kind.__mro__ if is_ours(base.__module__)]
    methods = {
        name
        for base in our_bases
        for name, member in vars(base).items()
        if hasattr(member, "__get__")
    }
    names = {
        field.name
        for field in dataclasses.fields(kind)
        if field not in dataclasses.fields(Settings)
    }
    if clashes := sorted(names & (methods | KEYWORDS)):
        raise BadValueError(
            f"{kind.__name__} cannot have a setting named {' or '.join(clashes)}, which means "
            "something else in Fishworld; rename it"
        )


def _add(registration: Registration, entry: tuple[str, str, str] = _USUAL_ENTRY) -> None:
    """Enter an id in Gymnasium's registry, in PettingZoo's and in ours."""
    env_id = registration.id
    single, vector, key = entry
    gymnasium.register(
        env_id,
        entry_point=f"fishworld.envs.{single}",
        vector_entry_point=f"fishworld.envs.{vector}",
        kwargs={key: env_id},
        # The environments make these checks themselves, and the wrappers cost as much as a step.
        order_enforce=False,
        disable_env_checker=True,
    )
    if hasattr(pettingzoo, "register"):  # PettingZoo 1.25 has no registry.
        for form, maker in (("aec", "env"), ("parallel", "parallel_env")):
            entry_point = f"fishworld.envs.parallel:{maker}"
            pettingzoo.register(form, env_id, entry_point, kwargs={"env": env_id})
    _REGISTRY[env_id] = registration


def _add_or_replace(registration: Registration) -> None:
    """Replacing a user's own id is quiet, since each run of a notebook's cell does that."""
    with warnings.catch_warnings():
        if registration.id in _REGISTRY:
            warnings.filterwarnings("ignore", ".*Overriding")
        _add(registration)


def _arrive(env_id: str, source: Game | str, defaults: Mapping[str, Any]) -> Registration:
    """Unpickle a registration, and register its id if this process does not know it yet.

    In a worker it also replaces a user's id. The worker may have registered that by importing the
    user's module, whose constants or file may have changed since the parent made the game.
    """
    registration = Registration(env_id, source, defaults)
    is_worker = multiprocessing.parent_process() is not None
    if env_id not in _REGISTRY or (is_worker and not is_built_in(env_id)):
        _add_or_replace(registration)
    return registration


def ids() -> list[str]:
    """Every registered id."""
    return list(_REGISTRY)


def is_built_in(env_id: str) -> bool:
    """Whether an id is one of Fishworld's own."""
    return env_id in _FISH_WORLDS or env_id in _SIGNALLING_GAMES


def lookup(env_id: str) -> Registration:
    """The registration of an id. As in Gymnasium, `module:Id` first imports that module."""
    if isinstance(env_id, str) and ":" in env_id:
        module, _, env_id = env_id.rpartition(":")
        import_users_module(module)
    if not isinstance(env_id, str) or env_id not in _REGISTRY:
        raise BadValueError(
            f"env must be one of {', '.join(_REGISTRY)}, not {env_id!r}; for an id of your own, "
            "import the module that registers it, or write MODULE:ID"
        )
    return _REGISTRY[env_id]


def game(env_id: str) -> Game:
    """The game behind an id, whose parts a game of your own may borrow."""
    return lookup(env_id).game


def settings_for(env_id: str, /, **values: Any) -> Any:
    """The checked settings of an id, with any of them changed."""
    return lookup(env_id).settings(values)


def load(part: _Part | str) -> _Part:
    """`part` itself, or what it names as `module:attribute`."""
    return pkgutil.resolve_name(part) if isinstance(part, str) else part


for _id, (_source, _defaults) in _FISH_WORLDS.items():
    _add(Registration(_id, _source, _defaults))
for _id, _defaults in _SIGNALLING_GAMES.items():
    _add(Registration(_id, _SIGNALLING, _defaults), _SIGNALLING_ENTRY)
