"""The trust world's pictures: the claims, and which names the first fish believes."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.allocation import torus_of
from fishworld.baselines.observer import Maps
from fishworld.baselines.talk.belief import SILENCE, TalkBeliefs, belief_of
from fishworld.baselines.trust import claims
from fishworld.envs.forage.game import ForagePlayer
from fishworld.grid.observation import MAX_COUNT, Observation, next_nonzero, own_last_move
from fishworld.grid.rules import layout_of
from fishworld.grid.torus import Torus
from fishworld.kernels.compiler import kernel
from fishworld.rendering.scene import MOST_MESSAGES, Remark, Scene
from fishworld.rendering.viewer import Viewer

_CREDULOUS = ("mute", "caller", "liar")


@kernel
def _listen(
    torus: Torus,
    beliefs: TalkBeliefs,
    ledgers: NDArray[np.int16],
    start: int,
    doubts: bool,
    observations: Observation,
) -> None:
    for row in range(len(observations)):
        view, belief = observations[row], belief_of(torus, beliefs, row)
        heard = view[start : start + ledgers.shape[1] // claims.LEDGER_WIDTH * claims.CLAIM_BYTES]
        if next_nonzero(view, 0, len(view)) < len(view):
            claims.check_claims(belief, ledgers[row], own_last_move(torus, view), view, heard)
            claims.believe(belief, ledgers[row], heard, doubts)


class _Listeners(Maps):
    """The belief and the ledger that a "sceptic" or a "caller" would keep in each row's place."""

    def __init__(self, settings: Any, n_rows: int, kind: str) -> None:
        super().__init__(settings, n_rows, "talk")
        self._ledgers = np.zeros((n_rows, claims.ledger_length(settings)), np.int16)
        self._doubts, start = kind == "sceptic", layout_of(settings)["claims"].start
        self._own = torus_of(settings), self.state[1], self._ledgers, start, self._doubts

    def update(self, observations: Observation) -> None:
        _listen(*self._own, observations)

    def doubted(self, row: int) -> NDArray[np.bool_]:
        """[name]"""
        verdicts = self._ledgers[row, claims.VERDICT :: claims.LEDGER_WIDTH]
        return (verdicts == claims.FALSE) & self._doubts  # type: ignore[no-any-return]


def _with_claims(scene: Scene, messages: list[Remark]) -> Scene:
    return dataclasses.replace(
        scene,
        kind_names=("believed", "doubted"),
        patch=scene.patch and scene.patch._replace(can_splash=False),
        messages=messages,
        message_names=("claim", "doubted claim"),
    )


def _judged(message: Remark, name: int, is_doubted: bool) -> Remark:
    return message._replace(is_high=not is_doubted, note=f"name {name}" + ", doubted" * is_doubted)


class TrustViewer(Viewer):
    """A fish that is not known to believe everyone is drawn with a sceptic's verdicts."""

    def __init__(self, env: Any) -> None:
        super().__init__(env, ("sceptic", "caller"), _Listeners)

    def suit(self, policy: str, belief: str | None) -> None:
        self._choose(belief or ("caller" if policy in _CREDULOUS else "sceptic"))

    def _scene_and_belief(self, world: int) -> tuple[Scene, Any]:
        scene, belief = super()._scene_and_belief(world)
        school = np.asarray(self._env.world(world).school)
        doubted = self._catch_up().doubted(world)[school["name"]]
        doubted[0], said = False, {}
        for fish in np.flatnonzero(school["word"] != SILENCE)[:MOST_MESSAGES]:
            claim = Remark.of(
                self._settings, scene.positions[fish], school["word"][fish], MAX_COUNT
            )
            said[fish] = _judged(claim, school["name"][fish], bool(doubted[fish]))
        return dataclasses.replace(_with_claims(scene, [*said.values()]), unlike=doubted), belief


class TrustPlayer(ForagePlayer):
    """Each claim is a frame with its name. With `memory`, a sceptic's verdicts colour them."""

    instructions = "The arrow keys swim. Space stays, to gulp."
    speaks_of_blocks = True

    def __init__(self, settings: Any, memory: bool) -> None:
        super().__init__(settings, False)
        self._listener = _Listeners(settings, 1, "sceptic" if memory else "caller")
        if memory:
            self._heat_map, self._maps = "sceptic", self._listener

    def scene_in(self, observation: Observation) -> Scene:
        scene, doubted = super().scene_in(observation), self._listener.doubted(0)
        heard, messages = observation[self.layout["claims"]], []
        for name in np.flatnonzero(heard[:: claims.CLAIM_BYTES]).tolist():
            row, column = (scene.positions[0] + claims.way_to_claim(heard, name)) % self._size
            claim = Remark((int(row), int(column)), (0, 0), MAX_COUNT, True)
            messages.append(_judged(claim, name, bool(doubted[name]))._replace(label=str(name)))
        return _with_claims(scene, messages)
