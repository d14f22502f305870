"""Where each part of an observation lies, and what a player's action looks like."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.errors import BadValueError
from fishworld.kernels.compiler import kernel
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


def spans_of(layout: dict[str, slice]) -> NDArray[Any]:
    """The layout as a record for kernels. A part that is absent has an empty span."""
    spans = np.zeros(1, SPANS)
    for name, part in layout.items():
        spans[name] = part.start, part.stop
    return spans


@kernel
def _first_row_outside(rows: Floats, lowest: float, highest: Floats) -> int:
    for row in range(len(rows)):
        for entry in range(len(highest)):
            if not lowest <= rows[row, entry] <= highest[entry]:
                return row
    return -1


@dataclass
class ActionForm:
    """An action's shape. Entries are whole numbers below `counts`, or without those within ±1."""

    role: str
    shape: tuple[int, ...]
    counts: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        self.width = self.shape[0] if self.shape else 1
        self._kinds, self._lowest = ("iu", 0.0) if self.counts else ("iuf", -1.0)
        self._highest = np.array(self.counts) - 1.0 if self.counts else np.ones(self.width)

    def checked(self, actions: Any, batch: tuple[int, ...]) -> Floats:
        """The actions as one row of floats a game, or an error that says what is allowed."""
        array = np.asarray(actions)
        if array.shape == batch + self.shape and array.dtype.kind in self._kinds:
            rows = array.astype(np.float64, order="C").reshape(-1, self.width)
            row = _first_row_outside(rows, self._lowest, self._highest)
            if row < 0:
                return rows
            found = f"{array[row].tolist()} in row {row}" if batch else str(array.tolist())
        else:
            found = f"{array.dtype} values of shape {array.shape}"
        allowed = "numbers from -1 to 1"
        if self.counts:
            allowed = f"whole numbers from 0 to {', '.join(str(n - 1) for n in self.counts)}"
        raise BadValueError(
            f"{self.role}'s action must be {allowed}, in shape {batch + self.shape}, not {found}"
        )

    def from_rows(self, rows: Floats, batch: tuple[int, ...]) -> NDArray[Any]:
        return rows.astype(np.int64 if self.counts else np.float32).reshape(batch + self.shape)[()]


def action_form(settings: SignallingSettings, role: str) -> ActionForm:
    if role == "bob":
        if settings.bob_utility is not None:
            return ActionForm(role, (), (len(settings.bob_utility[0]),))
        return ActionForm(role, (1 if settings.loss == "regret" else settings.n_situations or 0,))
    if settings.continuous:
        return ActionForm(role, ((settings.n_topics + settings.lying) * settings.bandwidth,))
    counts = (settings.n_topics + 1, *[settings.n_offsets] * settings.lying) * settings.bandwidth
    return ActionForm(role, (len(counts),) if len(counts) > 1 else (), counts)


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
