"""The scripted Alices and Bobs, as policies from observations to actions.

The cleverer Alices list plans, each a sequence of messages, and `foresight.py` picks the plan that
would end best. `greedy` and `manipulator` plan one message at a time, and `oracle` all that remain.
"""

import functools
import itertools
import math

import numpy as np
from numpy.typing import NDArray

from fishworld import checks
from fishworld.envs.signalling.foresight import choose_plans, reply
from fishworld.envs.signalling.layout import spans_of
from fishworld.envs.signalling.observing import Observation
from fishworld.envs.signalling.player import RolePlayer
from fishworld.envs.signalling.settings import ALICES, BOBS, SignallingSettings
from fishworld.envs.signalling.state import MIN_WEIGHT, allocate
from fishworld.envs.signalling.tables import REACH, TRUSTING
from fishworld.errors import DoesNotFitError
from fishworld.information.workspace import workspace
from fishworld.kernels.compiler import kernel
from fishworld.kernels.streams import branch, uniform
from fishworld.kernels.vectors import Floats, Integers
from fishworld.protocols import Mask, Streams

MAX_PLANNED_MESSAGES = 500_000
_WORK_IN_CALL = 2_000_000  # Messages x situations: a short wait for Ctrl-C.
_FARTHEST_AIM = 2.9  # An aim at or beyond the last situation would be infeasible.
_REFINING_STEPS = (1.0, 0.5, 0.5, 0.25, 0.25, 0.125, 0.125, 0.0625, 0.03125)


@kernel
def _fill_uniform(streams: Streams, out: Floats) -> None:
    """Fill each row with uniform numbers from its own stream."""
    for row in range(len(streams)):
        for column in range(out.shape[1]):
            out[row, column] = uniform(branch(streams[row], column))


@functools.lru_cache(maxsize=16)
def _topic_sequences(n_topics: int, group: int, n_groups: int) -> NDArray[np.int64]:
    """Every sequence of sets of up to `group` topics, padded with silence, small sets first."""
    sizes = range(min(group, n_topics) + 1)
    n_plans = sum(math.comb(n_topics, size) for size in sizes) ** n_groups
    if n_plans * group * n_groups > MAX_PLANNED_MESSAGES:
        raise DoesNotFitError(
            f"the oracle would have to try plans of over {MAX_PLANNED_MESSAGES:,} messages in all; "
            "use 'greedy', or fewer topics, rounds or messages a round"
        )
    silence = n_topics
    sets = [
        chosen + (silence,) * (group - size)
        for size in sizes
        for chosen in itertools.combinations(range(n_topics), size)
    ]
    # Reversed, so that of two equal plans the one that speaks earlier comes first.
    plans = [plan[::-1] for plan in itertools.product(sets, repeat=n_groups)]
    return np.array(plans).reshape(n_plans, n_groups * group)


def _check_fit(name: str, settings: SignallingSettings) -> None:
    """Refuse settings with which a scripted player cannot play."""
    role = "alice" if name in ALICES else "bob"
    if role != settings.role:
        raise DoesNotFitError(f"{name!r} plays {role}, so it cannot have role={settings.role!r}")
    if name in ("trusting", "wary") and not settings.show_decoding:
        raise DoesNotFitError(f"{name!r} reads the decoded message, so it needs show_decoding=True")
    if name == "manipulator" and not settings.lying:
        raise DoesNotFitError("'manipulator' needs lying=True; for exact lies add continuous=True")


class ScriptedPlayer(RolePlayer):
    """Any scripted Alice or Bob, by name. It decides from each observation alone."""

    def __init__(self, settings: SignallingSettings, n_rows: int, seed: int, name: str) -> None:
        _check_fit(name, settings)
        self.name = name
        super().__init__(settings, seed)
        self._spans = spans_of(self._layout)
        self._games = allocate(settings, 1)
        self._work = workspace(settings.n_messages, len(self._games.tables.situations))
        self._listener = BOBS.index(settings.usual_bob)
        silence = settings.n_topics
        self._menu = self._messages(np.array([silence, *range(settings.n_topics)]))
        """[message, entry]: silence, and then an honest message on each topic."""
        if name == "oracle" and not settings.continuous:
            self._honest_plans(settings.rounds)  # Refuses settings with too many plans.

    def act(self, seen: Observation, streams: Streams, rows: Integers, first: Mask) -> Floats:
        if self.settings.role == "alice":
            return self._speak(seen, streams).reshape(len(seen), self._form.width)
        actions = np.empty((len(seen), self._form.width))
        reply(self._games, self._spans, seen, BOBS.index(self.name), actions)
        return actions

    def _speak(self, seen: Observation, streams: Streams) -> Floats:
        """Alice's messages of this round, for each observation."""
        settings = self.settings
        if self.name == "random":
            return self._random(streams)
        if self.name == "oracle" and not settings.continuous:
            return self._exhaustive(seen)

        silence, first_topic = self._menu[:2]
        messages = np.full((len(seen), settings.bandwidth, len(silence)), silence)
        if self.name == "truthful":
            messages[:, 0] = first_topic
        elif self.name == "manipulator" and self._can_aim_exactly():
            messages[:, 0] = first_topic
            messages[:, 0, -1] = self._exact_offsets(seen)
        elif self.name != "silent":
            for slot in range(settings.bandwidth):
                self._fill_slot(seen, messages[:, : slot + 1])
        return messages

    def _messages(self, topics: NDArray[np.int64]) -> Floats:
        """Action entries that speak honestly on these topics; `n_topics` stands for silence."""
        settings = self.settings
        if settings.continuous:
            table = np.eye(settings.n_topics + 1, settings.n_topics + settings.lying)
            table[-1] = 0.0
        else:
            table = np.full((settings.n_topics + 1, 1 + settings.lying), settings.n_offsets // 2)
            table[:, 0] = np.arange(settings.n_topics + 1)
        return table[topics].astype(np.float64)

    def _random(self, streams: Streams) -> Floats:
        shares = np.empty((len(streams), self._form.width))
        _fill_uniform(streams, shares)
        if self._form.counts:
            return np.floor(shares * self._form.counts)
        return 2 * shares - 1

    def _choose(self, seen: Observation, plans: Floats) -> NDArray[np.int64]:
        """The index of each observation's best plan. See `choose_plans` for the axes of `plans`."""
        chosen = np.empty(len(seen), np.int64)
        listener = TRUSTING if self.name == "manipulator" else self._listener
        _, n_plans, n_messages, _ = plans.shape
        work_per_row = n_plans * n_messages * len(self._games.tables.situations)
        n_rows = max(_WORK_IN_CALL // work_per_row, 1)
        for start in range(0, len(seen), n_rows):
            rows = slice(start, start + n_rows)
            theirs = plans if len(plans) == 1 else plans[rows]
            choose_plans(
                self._games, self._spans, seen[rows], theirs, listener, self._work, chosen[rows]
            )
        return chosen

    def _honest_plans(self, rounds_left: int) -> Floats:
        """[plan, message, entry]: every honest way to use the rounds that are left."""
        settings = self.settings
        group, n_groups = settings.bandwidth, rounds_left
        if not settings.chain_updates:  # The order of the messages then makes no difference.
            group, n_groups = group * n_groups, 1
        return self._messages(_topic_sequences(settings.n_topics, group, n_groups))

    def _exhaustive(self, seen: Observation) -> Floats:
        """This round's messages from the best of all the honest plans."""
        rounds, bandwidth = self.settings.rounds, self.settings.bandwidth
        rounds_gone = np.rint(seen[:, self._layout["rounds_gone"].start] * rounds)
        rounds_left = (rounds - rounds_gone).clip(1, rounds).astype(int)
        messages = np.empty((len(seen), bandwidth, self._form.width // bandwidth))
        for left in np.unique(rounds_left):
            rows = rounds_left == left
            plans = self._honest_plans(int(left))
            best = self._choose(seen[rows], plans[None])
            messages[rows] = plans[best, :bandwidth]
        return messages

    def _fill_slot(self, seen: Observation, messages: Floats) -> None:
        """Set the last of `messages` to what is best, given those before it."""
        menu = self._menu_of_lies() if self.name == "manipulator" else self._menu
        self._keep_best(seen, messages, menu[None])
        if self.name == "oracle":  # No list of continuous topics is complete, so it hill-climbs.
            directions = np.vstack([menu, -menu[1:]])
            for step in _REFINING_STEPS:
                nearby = messages[:, -1:] + step * directions
                peaks = np.abs(nearby).max(axis=-1, keepdims=True)
                self._keep_best(seen, messages, nearby / np.where(peaks > 0, peaks, 1.0))

    def _menu_of_lies(self) -> Floats:
        """Silence, and then every topic with every offset. Small lies come first, to win ties."""
        settings = self.settings
        half = settings.n_offsets // 2
        steps = np.array(sorted(range(-half, half + 1), key=abs))
        offsets = steps / half if settings.continuous else steps
        silence, honest = self._menu[:1], self._menu[1:]
        lies = np.tile(honest, (len(offsets), 1))
        lies[:, -1] += offsets.repeat(settings.n_topics)
        return np.vstack([silence, lies])

    def _keep_best(self, seen: Observation, messages: Floats, options: Floats) -> None:
        """Try each option as the last of `messages`, and leave the best one there."""
        shape = (len(seen), options.shape[1], *messages.shape[1:])
        checks.fits_in_memory(f"the plans for {len(seen):,} observations", 8 * math.prod(shape))
        plans = np.empty(shape)
        plans[:, :, :-1] = messages[:, None, :-1]
        plans[:, :, -1] = options
        best = self._choose(seen, plans)
        messages[:] = plans[np.arange(len(seen)), best]

    def _can_aim_exactly(self) -> bool:
        """Whether the paper's best lie (Eq. 45) can be sent with these settings.

        Its topic is the gradient of Bob's utility. For a quadratic utility that is the first
        Legendre polynomial, P1, framed by attention.
        """
        settings = self.settings
        quadratic = settings.loss == "regret" and settings.bob_utility is None
        has_p1 = settings.continuous and settings.topics is None
        return quadratic and has_p1 and settings.framing == "attention"

    def _exact_offsets(self, seen: Observation) -> Floats:
        """The offsets on P1 that make a trusting Bob choose just what Alice wishes."""
        settings = self.settings
        layout = self._layout
        tables = self._games.tables
        attention = np.float64(seen[:, layout["belief"]]) ** 2
        attention *= np.float64(seen[:, layout["weights"]]) + MIN_WEIGHT
        truth = np.vecdot(attention, tables.positions) / attention.sum(axis=1)
        bias = seen[:, layout["bias"].start] * settings.max_bias if "bias" in layout else 0.0
        aim = truth + bias * 2 * REACH / np.ptp(tables.situations)
        offsets = (aim.clip(-_FARTHEST_AIM, _FARTHEST_AIM) - truth) / REACH
        return np.asarray((offsets / settings.max_offset).clip(-1, 1))
