"""What the pictures of trust add to those of foraging: the claims, and who is doubted."""

import dataclasses
from collections.abc import Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.trust import claims
from fishworld.baselines.trust.sceptics import CLAIMANTS
from fishworld.drawing import GREEN, INK, Block, Follower, HeatMap, Scene
from fishworld.envs.forage.drawing import ForagePlayer, ForageViewer
from fishworld.envs.talk.drawing import MOST_MESSAGES, Message, TopicKeys
from fishworld.envs.talk.listener import Listener

_SCEPTIC = HeatMap("a sceptic's belief", partial(Listener, script=CLAIMANTS["sceptic"]))
_CALLER = HeatMap("a caller's belief", partial(Listener, script=CLAIMANTS["caller"]))
_BELIEVE_EVERYONE = ("mute", "caller", "liar")
_CERTAIN = 255
"""The value of a message that is certain, as every claim is."""
_KEY = {"claim": Block((0, 0), colour=GREEN), "doubted claim": Block((0, 0), colour=INK)}


def _doubted_names(follower: Follower | None, row: int, n_names: int) -> NDArray[np.bool_]:
    """[name]: whose last checked claim was false, if the heat map is a sceptic's."""
    if isinstance(follower, Listener) and follower.script == CLAIMANTS["sceptic"]:
        verdicts = follower.notes(row)[claims.VERDICT :: claims.LEDGER_WIDTH]
        return np.asarray(verdicts[:n_names] == claims.FALSE)
    return np.zeros(n_names, np.bool_)


class TrustViewer(ForageViewer):
    """Shows a sceptic's verdicts, unless the first fish is known to believe everyone."""

    heat_maps: Mapping[str, HeatMap] = {"sceptic": _SCEPTIC, "caller": _CALLER}
    can_splash = False

    def heat_map_for(self, policy: str) -> str:
        return "caller" if policy in _BELIEVE_EVERYONE else "sceptic"

    def annotate(self, scene: Scene, instance: int) -> Scene:
        names = np.asarray(self.env.world(instance).school)["name"]
        is_doubted = _doubted_names(self.follower(), instance, len(names))[names]
        is_doubted[0] = False
        frames, notes = [], []
        for fish, word in list(scene.words.items())[:MOST_MESSAGES]:
            claim = Message(scene.cell_of(fish), word, _CERTAIN)
            frames.append(claim.frame(scene, INK if is_doubted[fish] else GREEN))
            verdict = ", doubted" if is_doubted[fish] else ""
            notes.append(f"{claim.sentence(scene)} (name {names[fish]}{verdict})")
        return dataclasses.replace(
            super().annotate(scene, instance).with_marks(frames, _KEY),
            groups=is_doubted.astype(np.int64),
            group_names=("believed", "doubted"),
            words={},
            n_words=0,
            notes=notes,
        )


class _ClaimKeys(TopicKeys):
    voices = ("swear that the food is in",)


class TrustPlayer(ForagePlayer):
    """Each claim is a frame with its name. With `memory`, a sceptic's verdicts colour them."""

    instructions = "The arrow keys swim. Space stays, to gulp."
    can_splash = False
    heat_map = _SCEPTIC
    word_keys = _ClaimKeys

    def annotate(self, scene: Scene, observation: NDArray[np.uint8]) -> Scene:
        heard = observation[self.layout["claims"]]
        has_spoken = heard[:: claims.CLAIM_BYTES]
        is_doubted = _doubted_names(self.follower, 0, len(has_spoken))
        frames = []
        for name in np.flatnonzero(has_spoken).tolist():
            row, column = scene.positions[0] + claims.way_to_claim(heard, name)
            colour = INK if is_doubted[name] else GREEN
            frames.append(Block((row, column), colour=colour, label=str(name)))
        return super().annotate(scene, observation).with_marks(frames, _KEY)
