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
    "belief",
    "update",
    "prior",
    "weights",
    "used",
    "offsets",
    "gaps",
    "attention_gaps",
    "heard",
    "mixtures",
    "values",
    "rejected",
    "prior_action",
    "update_action",
    "rounds_gone",
    "bias",
    "trust",
    "conversations_gone",
)
SPANS = np.dtype([(name, np.int64, (2,)) for name in _PARTS])
"""The start and the stop of every part that either player's observation can have."""


def observation_layout(settings: SignallingSettings, role: str) -> dict[str, slice]:
    """The slice of each part that the role's observations have with these settings, in order."""
    layout = {}
    start = 0
    for name, size in _part_sizes(settings, role).items():
        if size:
            layout[name] = slice(start, start + size)
            start += size
    return layout


def _part_sizes(settings: SignallingSettings, role: str) -> dict[str, int]:
    """The number of entries in each part. It is 0 for a part that these settings do not need."""
    n_situations = settings.n_situations or 0
    n_topics = settings.n_topics
    # A discrete message is shown at its topic's entry. Continuous ones are shown in order of time.
    n_entries = settings.n_messages if settings.continuous else n_topics
    n_coefficients = settings.n_messages * n_topics if settings.continuous else 0
    if role == "alice":
        has_later_rounds = settings.rounds > 1
        has_bias = settings.max_bias > 0 and settings.bob_utility is None
        sizes = {
            "belief": n_situations,
            "update": n_situations,
            "weights": n_situations,
            "prior": n_situations if has_later_rounds else 0,  # At first, it is the update.
            "used": n_coefficients or n_topics,
            "offsets": n_entries if settings.lying and has_later_rounds else 0,
            "gaps": n_topics,
            "attention_gaps": n_topics,
            "bias": int(has_bias),
        }
    else:
        chooses_a_number = settings.loss == "regret" and settings.bob_utility is None
        sizes = {
            "prior": n_situations,
            "weights": n_situations,
            "heard": n_entries,
            "mixtures": n_coefficients,
            "values": n_entries,
            "gaps": n_entries,
            "rejected": int(settings.lying and settings.show_decoding),
            "update": n_situations if settings.show_decoding else 0,
            "prior_action": int(chooses_a_number),
            "update_action": int(chooses_a_number and settings.show_decoding),
        }
    is_repeated = settings.conversations > 1
    sizes["rounds_gone"] = 1
    sizes["trust"] = int(is_repeated)
    sizes["conversations_gone"] = int(is_repeated)
    return sizes


def observation_size(layout: dict[str, slice]) -> int:
    return int(max(part.stop for part in layout.values()))


def begins(settings: SignallingSettings, observations: NDArray[Any]) -> NDArray[np.bool_]:
    """Which observations come before the role's first action of an episode."""
    # The last entry is the conversations gone or, if there is only one, the rounds gone.
    is_at_start: NDArray[np.bool_] = observations[:, -1] == 0
    if settings.role == "bob":  # He acts once in each conversation, when all its rounds are gone.
        return is_at_start | (settings.conversations == 1)
    rounds_gone = observation_layout(settings, "alice")["rounds_gone"].start
    is_first_round: NDArray[np.bool_] = observations[:, rounds_gone] == 0
    return is_at_start & is_first_round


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
    """What one player's action looks like, and its conversion to the kernels' rows of floats."""

    shape: tuple[int, ...]
    counts: tuple[int, ...] = ()
    """How many values each entry can take. If empty, the entries are any numbers within ±1."""

    def __post_init__(self) -> None:
        self.width = self.shape[0] if self.shape else 1
        self._within = Bound(_all_within)
        self._lowest = 0.0 if self.counts else -1.0
        self._highest = np.array(self.counts) - 1.0 if self.counts else np.ones(self.width)

    def space(self) -> Space[Any]:
        if not self.counts:
            return Box(-1.0, 1.0, self.shape, np.float32)
        return MultiDiscrete(list(self.counts)) if self.shape else Discrete(self.counts[0])

    def as_rows(self, actions: Any) -> Floats:
        """Actions as the kernels take them, with a row of floats for each instance."""
        return np.array(actions, np.float64, order="C").reshape(-1, self.width)

    def allows(self, rows: Floats) -> bool:
        """Whether every action is in range."""
        return self._within.call(rows, self._lowest, self._highest)

    def from_rows(self, rows: Floats) -> NDArray[Any]:
        """The kernels' rows as actions of the space."""
        dtype = np.int64 if self.counts else np.float32
        return rows.astype(dtype).reshape(-1, *self.shape)


def action_form(settings: SignallingSettings, role: str) -> ActionForm:
    return _alices_form(settings) if role == "alice" else _bobs_form(settings)


def _alices_form(settings: SignallingSettings) -> ActionForm:
    """For each message of a round: a topic, and then an offset if she may lie."""
    if settings.continuous:
        per_message = settings.n_topics + settings.lying
        return ActionForm((per_message * settings.bandwidth,))
    of_message = [settings.n_topics + 1]  # The last topic is silence.
    if settings.lying:
        of_message.append(settings.n_offsets)
    counts = tuple(of_message * settings.bandwidth)
    shape = (len(counts),) if len(counts) > 1 else ()
    return ActionForm(shape, counts)


def _bobs_form(settings: SignallingSettings) -> ActionForm:
    """A column of his utility table, or a value of the situation, or else a whole belief."""
    if settings.bob_utility is not None:
        n_columns = len(settings.bob_utility[0])
        return ActionForm((), (n_columns,))
    if settings.loss == "regret":
        return ActionForm((1,))
    return ActionForm((settings.n_situations or 0,))


def difference(made_for: SignallingSettings, wanted: SignallingSettings) -> str | None:
    """Why a player that was made for some settings cannot play with others, or None if it can."""
    role = wanted.role
    if made_for.role != role:
        return f"it plays {made_for.role}, not {role}"
    if observation_layout(made_for, role) != observation_layout(wanted, role):
        what = "observations"
    elif action_form(made_for, role) != action_form(wanted, role):
        what = "actions"
    else:
        return None
    before = made_for.as_keywords()
    after = wanted.as_keywords()
    changes = [
        f"{name} {before[name]!r:.30} -> {after[name]!r:.30}"
        for name in before
        if before[name] != after[name] and name != "partner"
    ]
    return f"{role}'s {what} differ ({', '.join(changes)})"
