"""Where each part of an observation lies, and what a player's action looks like."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from numpy.typing import NDArray

from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.kernels.compiler import Bound, kernel
from fishworld.kernels.vectors import Floats

_PARTS = (
    *("belief", "update", "prior", "weights", "used", "offsets", "gaps", "attention_gaps"),
    *("heard", "mixtures", "values", "rejected", "prior_action", "update_action"),
    *("rounds_gone", "bias", "trust", "conversations_gone"),
)
SPANS = np.dtype([(name, np.int64, (2,)) for name in _PARTS])


def observation_layout(settings: SignallingSettings, role: str) -> dict[str, slice]:
    """The slice of each part that the role's observations have in this game, in order."""
    states, topics = settings.n_situations or 0, settings.n_topics
    # Discrete messages are filed by topic, continuous ones in the order in which they came.
    files = settings.n_messages if settings.continuous else topics
    mixtures = settings.n_messages * topics * settings.continuous
    later_rounds, repeated = settings.rounds > 1, settings.conversations > 1
    if role == "alice":
        sizes = {
            "belief": states,
            "update": states,
            "weights": states,
            "prior": states * later_rounds,  # In the first round the update is the prior.
            "used": mixtures or topics,
            "offsets": files * settings.lying * later_rounds,
            "gaps": topics,
            "attention_gaps": topics,
            "bias": settings.max_bias > 0 and settings.bob_utility is None,
        }
    else:
        points = settings.loss == "regret" and settings.bob_utility is None
        sizes = {
            "prior": states,
            "weights": states,
            "heard": files,
            "mixtures": mixtures,
            "values": files,
            "gaps": files,
            "rejected": settings.lying * settings.show_decoding,
            "update": states * settings.show_decoding,
            "prior_action": points,
            "update_action": points * settings.show_decoding,
        }
    sizes |= {"rounds_gone": 1, "trust": repeated, "conversations_gone": repeated}
    layout, start = {}, 0
    for name, size in sizes.items():
        if size:
            layout[name] = slice(start, start + size)
            start += size
    return layout


def observation_size(layout: dict[str, slice]) -> int:
    return int(max(part.stop for part in layout.values()))


def begins(settings: SignallingSettings, observations: NDArray[Any]) -> NDArray[np.bool_]:
    """Which observations come before the role's first action of an episode."""
    last = observations[:, -1] == 0  # The conversations gone or, with only one, the rounds.
    if settings.role == "bob":
        return last | (settings.conversations == 1)  # type: ignore[no-any-return]
    rounds_gone = observation_layout(settings, "alice")["rounds_gone"].start
    return last & (observations[:, rounds_gone] == 0)  # type: ignore[no-any-return]


def spans_of(layout: dict[str, slice]) -> NDArray[Any]:
    """The layout as a record for kernels. A part that is absent has an empty span."""
    spans = np.zeros(1, SPANS)
    for name, part in layout.items():
        spans[name] = part.start, part.stop
    return spans


@kernel
def _all_within(rows: Floats, lowest: float, highest: Floats) -> bool:
    for row in range(len(rows)):
        for entry in range(len(highest)):
            if not lowest <= rows[row, entry] <= highest[entry]:
                return False
    return True


@dataclass
class ActionForm:
    """An action's shape. Entries are whole numbers below `counts`, or without those within ±1."""

    shape: tuple[int, ...]
    counts: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        self.width = self.shape[0] if self.shape else 1
        self._lowest, self._within = 0.0 if self.counts else -1.0, Bound(_all_within)
        self._highest = np.array(self.counts) - 1.0 if self.counts else np.ones(self.width)

    def space(self) -> Space[Any]:
        if not self.counts:
            return Box(-1.0, 1.0, self.shape, np.float32)
        return MultiDiscrete(list(self.counts)) if self.shape else Discrete(self.counts[0])

    def as_rows(self, actions: Any) -> Floats:
        """Actions as the kernels take them, with a row of floats for each game."""
        return np.array(actions, np.float64, order="C").reshape(-1, self.width)

    def allows(self, rows: Floats) -> bool:
        return self._within.call(rows, self._lowest, self._highest)

    def from_rows(self, rows: Floats) -> NDArray[Any]:
        return rows.astype(np.int64 if self.counts else np.float32).reshape(-1, *self.shape)


def action_form(settings: SignallingSettings, role: str) -> ActionForm:
    if role == "bob":
        if settings.bob_utility is not None:
            return ActionForm((), (len(settings.bob_utility[0]),))
        return ActionForm((1 if settings.loss == "regret" else settings.n_situations or 0,))
    if settings.continuous:
        return ActionForm(((settings.n_topics + settings.lying) * settings.bandwidth,))
    counts = (settings.n_topics + 1, *[settings.n_offsets] * settings.lying) * settings.bandwidth
    return ActionForm((len(counts),) if len(counts) > 1 else (), counts)


def difference(made_for: SignallingSettings, game: SignallingSettings) -> str | None:
    """Why a player of one game cannot play the other, or None if it can."""
    role = game.role
    if made_for.role != role:
        return f"it plays {made_for.role}, not {role}"
    same_view = observation_layout(made_for, role) == observation_layout(game, role)
    if same_view and action_form(made_for, role) == action_form(game, role):
        return None
    ours, theirs = made_for.as_keywords(), game.as_keywords()
    changes = [
        f"{name} {ours[name]!r:.30} -> {theirs[name]!r:.30}"
        for name in ours
        if ours[name] != theirs[name] and name != "partner"
    ]
    return f"{role}'s {'actions' if same_view else 'observations'} differ ({', '.join(changes)})"
