"""What `check_game` asks of a fish world's rules, beyond what it asks of every game."""

import traceback
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.fish.env import FishEnv
from fishworld.errors import RuleError, UsageError
from fishworld.grid.actions import action_sizes
from fishworld.grid.rules import layout_of, rules_of
from fishworld.grid.torus import N_MOVES
from fishworld.kernels.streams import environment_streams
from fishworld.protocols import SKIP

_N_WORLDS = 60
_N_STEPS = 150
_ONLY_WORLD = np.ones(1, np.bool_)


class Played(NamedTuple):
    """The first fish's steps, world after world."""

    moves: NDArray[Any]
    observations: NDArray[Any]
    rewards: NDArray[Any]
    terminated: NDArray[Any]
    others_present: NDArray[Any]


def check_fish_rules(settings: Any) -> None:
    rules = rules_of(settings)
    if rules is None:
        return
    for name, policy in settings.game.scripted.items():
        if getattr(policy, "script", None) in rules.scripts:
            _play_or_explain(settings.replace(n_focal=1, others=name))
    if not rules.changed or not settings.is_scripted("random"):
        return
    settings = settings.replace(n_focal=1, others="random")
    played, layout = _play_or_explain(settings), layout_of(settings)
    _require(
        _same(played, _play(settings)),
        "a seed must repeat its episodes, so draw all chance with random_below or random_share",
    )
    flags = played.observations[:, layout["last_move"]]
    _require(
        "stayed" in layout or flags.any(axis=1).all(),
        "a fish can fail to move, which its observation must show: add worlds.STAYED to parts",
    )
    for name, value in rules.probes.items():
        _check_inherited(settings, played, name, value)
    if rules.only_seen and settings.n_fish > 2:
        fewer = _play(settings.replace(n_fish=2, **{"n_decoys": 0} if settings.n_decoys else {}))
        _require(
            _same(*(_unseeing(settings, each) for each in (played, fewer))),
            "only_seen is True, but other fish change what happens to one that ignores them",
        )
    if rules.usual_search:
        moved = ~flags[:, N_MOVES].astype(bool)
        _require(
            settings.n_foods == 1
            and (played.terminated == played.observations[:, layout["food"]].any(axis=1)).all()
            and (flags.argmax(axis=1) == played.moves)[moved].all()
            and (settings.shared_reward or (played.rewards[moved] == -1).all()),
            "usual_search is True, but moves, rewards or finds are not those of Fishworld-v0",
        )


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise RuleError(otherwise)


def _same(one: Played, other: Played) -> bool:
    return all(map(np.array_equal, one, other))


def _unseeing(settings: Any, played: Played) -> Played:
    layout, observations = layout_of(settings), played.observations.copy()
    for name in layout.neighbours:
        observations[:, layout[name]] = 0
    return played._replace(observations=observations, others_present=np.empty(0))


def _check_inherited(settings: Any, played: Played, name: str, value: Any) -> None:
    try:
        changed = settings.replace(**{name: value})
    except UsageError:
        return  # The world refuses it, and so misleads nobody.
    usual = getattr(settings, name)
    _require(
        usual == value or settings.n_fish == 1 or not _same(played, _play(changed)),
        f"the inherited setting {name} does nothing under these rules. Call the rules that yours "
        f"replace, or fix it with `{name} = setting({usual}, 'unused', ({usual}, {usual}))`",
    )


def _play(settings: Any, seeds: range = range(_N_WORLDS)) -> Played:
    env, steps = FishEnv(settings, 1), []
    out, again = env.new_timestep(), env.new_timestep()
    for seed in seeds:
        env.seed(_ONLY_WORLD, environment_streams(seed, 1))
        env.reset(_ONLY_WORLD)
        env.observe(_ONLY_WORLD, out)
        sizes = action_sizes(settings)
        for action in np.random.default_rng(seed).integers(sizes, size=(_N_STEPS, len(sizes))):
            env.step(action, out, SKIP, True)
            seen, rewards, terminated = (part[0].copy() for part in out[:3])
            steps.append((action[0], seen, rewards, terminated, env.tracks().present.sum()))
            if not env.active()[0, 0]:
                break
        env.observe(_ONLY_WORLD, again)
        before = env.snapshot()
        env.observe(_ONLY_WORLD, again)
        _require(
            before == env.snapshot() and np.array_equal(out.observations, again.observations),
            "observe and notice must write only in the view, and draw no random numbers; "
            "keep noise in a field, and draw it in reset and step",
        )
    return Played(*map(np.array, zip(*steps, strict=True)))


def _play_or_explain(settings: Any) -> Played:
    try:
        return _play(settings)
    except IndexError as error:
        import loky

        for seed in range(_N_WORLDS):
            try:
                _play(settings, range(seed, seed + 1))
            except IndexError:
                break
        # Compiled code does not say where it failed, so that world is played again as Python.
        with loky.ProcessPoolExecutor(1, env={"NUMBA_DISABLE_JIT": "1"}) as pool:
            found = pool.submit(_failing_line, settings, seed).result()
        raise RuleError(
            f"{found or error}. Take a row modulo world.torus.rows and a column modulo "
            "world.torus.columns, and declare parts and notes that are long enough"
        ) from None


def _failing_line(settings: Any, seed: int) -> str | None:
    try:
        _play(settings, range(seed, seed + 1))
    except IndexError as error:
        rules = settings.game.rules
        own = [getattr(rules.functions, rule) for rule in rules.changed]
        own += [script.move for script in rules.scripts]
        files = {function.__code__.co_filename for function in own}
        for at in reversed(traceback.extract_tb(error.__traceback__)):
            if at.filename in files:
                return f"{at.name} ({at.filename}, line {at.lineno}) goes out of bounds: {error}"
    return None
