"""The settings of the signalling games. Each default stands here once."""

import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from fishworld import checks
from fishworld.checks import setting
from fishworld.errors import BadTypeError, BadValueError
from fishworld.information.arrays import Table, checked_tables

ALICES = ("silent", "random", "greedy", "oracle", "truthful", "manipulator")
BOBS = ("trusting", "wary", "deaf")
ROLES = ("alice", "bob")
LOSSES = ("attention", "relative", "weighted", "regret")
FRAMINGS = ("plain", "attention")
CHANNELS = ("clear", "muted", "scrambled")

MAX_SITUATIONS = 4096
MAX_MESSAGES = 256

_CHOICES = {
    "role": ROLES,
    "loss": LOSSES,
    "framing": FRAMINGS,
    "channel": CHANNELS,
} | dict.fromkeys(("lying", "continuous", "chain_updates", "show_decoding"), (False, True))
_WHOLE_RANGES = {
    "rounds": (1, MAX_MESSAGES),
    "bandwidth": (1, MAX_MESSAGES),
    "conversations": (1, 1_000_000),
    "n_offsets": (3, 1001),
    "n_clues": (1, 1000),
    "n_step_topics": (0, 1000),
    "n_basis": (1, 64),
}
_REAL_RANGES = {
    "max_offset": (1e-6, 2.0),
    "max_tilt": (1e-3, 1e4),
    "max_harm": (0.0, 1e6),
    "min_bias": (0.0, 1e6),
    "max_bias": (0.0, 1e6),
    "initial_trust": (-30.0, 30.0),
    "max_evidence": (0.0, 30.0),
    "max_prior_mean": (0.0, 3.0),
    "min_prior_width": (0.01, 100.0),
    "max_prior_width": (0.01, 100.0),
    "prior_floor": (1e-6, 1.0),
    "clue_noise": (0.01, 100.0),
    "belief_floor": (0.0, 1.0),
    "max_weight_slope": (0.0, 3.0),
    "step_width": (0.001, 10.0),
}


@dataclass(frozen=True)
class SignallingSettings:
    """One signalling game. The defaults are those of `Signalling-v0`."""

    role: str = setting("alice", "whom the single agent plays: alice or bob")
    partner: str | os.PathLike[str] | Callable[..., Any] | None = setting(
        None, "the other player: a scripted name, a run folder or a batched callable"
    )

    rounds: int = setting(3, "how often Alice speaks before Bob acts")
    conversations: int = setting(1, "fresh situations an episode; above 1, Bob learns trust")
    loss: str = setting("attention", "attention (Eq. 4), relative (1), weighted (2) or regret")
    framing: str = setting("plain", "messages give moments of her belief (plain) or attention")
    channel: str = setting("clear", "clear, muted, or scrambled into a stranger's messages")
    chain_updates: bool = setting(False, "update the last belief, not the prior with all messages")
    max_harm: float = setting(20.0, "the most by which a divergence counts as having risen")

    bandwidth: int = setting(1, "messages a round")
    continuous: bool = setting(False, "Alice mixes basis functions instead of picking a topic")
    lying: bool = setting(False, "Alice adds an offset to the true value")
    max_offset: float = setting(2.0, "the largest offset")
    n_offsets: int = setting(9, "evenly spaced offsets for discrete lies; odd, so that one is 0")
    show_decoding: bool = setting(True, "Bob observes the maximum-entropy update")
    max_tilt: float = setting(4.0, "what Bob's action of 1 adds to a log-probability")

    min_bias: float = setting(0.0, "the least distance from Bob's best action to Alice's")
    max_bias: float = setting(0.0, "the greatest such distance; its sign is random")
    initial_trust: float = setting(2.0, "the log-odds of Bob's trust at first")
    max_evidence: float = setting(4.0, "the most that one conversation moves those log-odds")

    n_situations: int | None = setting(None, "32, unless arrays are given")
    max_prior_mean: float = setting(1.0, "the prior's mean is uniform within this of 0")
    min_prior_width: float = setting(1.0, "the prior's least deviation")
    max_prior_width: float = setting(2.0, "the prior's greatest deviation")
    prior_floor: float = setting(0.1, "the uniform share of the prior")
    n_clues: int = setting(3, "Alice's belief averages this many one-clue posteriors")
    clue_noise: float = setting(0.2, "the deviation of a clue")
    belief_floor: float = setting(0.05, "the prior's share of Alice's belief")
    max_weight_slope: float = setting(1.5, "weights are exp(slope * s), slope within this of 0")
    n_step_topics: int = setting(14, "smooth steps, which follow the topics P1 and P2")
    step_width: float = setting(0.2, "the width of those steps")
    n_basis: int = setting(6, "Legendre polynomials that a continuous topic mixes")

    situations: Table = setting(None, "your own increasing values of s")
    priors: Table = setting(None, "your own prior for Bob, or one row a case")
    beliefs: Table = setting(None, "your own belief for Alice, or one row a case")
    weights: Table = setting(None, "your own weights, or one row a case")
    topics: Table = setting(None, "your own topics or basis functions, one a row")
    bob_utility: Table = setting(None, "Bob's own utility table, situations by actions")
    alice_utility: Table = setting(None, "Alice's utility table, if it differs from Bob's")

    def __post_init__(self) -> None:
        values: dict[str, Any] = {}
        for name, allowed in _CHOICES.items():
            checks.one_of(name, getattr(self, name), allowed)
        for name, (least, most) in _WHOLE_RANGES.items():
            values[name] = checks.whole_number(name, getattr(self, name), least, most)
        for name, (low, high) in _REAL_RANGES.items():
            values[name] = checks.real_number(name, getattr(self, name), low, high)
        if self.n_situations is not None:
            checks.whole_number("n_situations", self.n_situations, 2, MAX_SITUATIONS)
        n_situations, tables = checked_tables(vars(self), self.n_situations)
        values["n_situations"] = checks.whole_number(
            "the number of situations", n_situations or 32, 2, MAX_SITUATIONS
        )
        if isinstance(self.partner, os.PathLike):
            values["partner"] = os.fspath(self.partner)
        for name, value in (values | tables).items():
            object.__setattr__(self, name, value)
        self._check_combinations()
        self._check_partner()

    def _check_combinations(self) -> None:
        checks.whole_number("rounds x bandwidth", self.n_messages, 1, MAX_MESSAGES)
        if self.n_offsets % 2 == 0:
            raise BadValueError(f"n_offsets must be odd, so that one is 0, not {self.n_offsets}")
        for name in ("bias", "prior_width"):
            least, most = getattr(self, f"min_{name}"), getattr(self, f"max_{name}")
            if least > most:
                raise BadValueError(f"min_{name} ({least}) must not exceed max_{name} ({most})")
        if self.loss != "regret" and (self.max_bias or self.bob_utility):
            raise BadValueError(
                f"a bias or a utility table needs loss='regret', not {self.loss!r}; "
                "for a divergence, set min_bias=0 and max_bias=0 and give no table"
            )

    def _check_partner(self) -> None:
        own, others = (ALICES, BOBS) if self.role == "alice" else (BOBS, ALICES)
        allowed = f"one of {', '.join(others)}, a run folder or a callable"
        if not (self.partner is None or isinstance(self.partner, str) or callable(self.partner)):
            raise BadTypeError(f"partner must be {allowed}, not {self.partner!r}")
        if isinstance(self.partner, str) and self.partner in own:
            raise BadValueError(
                f"with role={self.role!r}, partner must be {allowed}, not {self.partner!r}"
            )

    def as_keywords(self) -> dict[str, Any]:
        """The settings as plain JSON values. Of a partner that is a function, only its name."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        for name, value in values.items():
            if isinstance(value, tuple):
                values[name] = [list(row) if isinstance(row, tuple) else row for row in value]
            elif callable(value):
                values[name] = f"<{getattr(value, '__name__', type(value).__name__)}>"
        return values

    @property
    def n_messages(self) -> int:
        """The most messages in one conversation."""
        return self.rounds * self.bandwidth

    @property
    def n_topics(self) -> int:
        """Topics to pick from, or basis functions to mix."""
        if self.topics is not None:
            return len(self.topics)
        return self.n_basis if self.continuous else 2 + self.n_step_topics

    @property
    def usual_bob(self) -> str:
        """The scripted Bob whom Alice faces unless a partner is given."""
        return "wary" if self.conversations > 1 else "trusting"

    @property
    def episode_length(self) -> int:
        """Steps in an episode of the single agent."""
        return self.conversations * (self.rounds if self.role == "alice" else 1)


_DECIDE = {"rounds": 1, "loss": "regret"}
_PERSUADE = _DECIDE | {"framing": "attention", "min_bias": 0.5, "max_bias": 1.5}

GAMES: dict[str, dict[str, Any]] = {
    "Signalling-v0": {},
    "SignallingDecide-v0": _DECIDE,
    "SignallingPersuade-v0": _PERSUADE,
    "SignallingReputation-v0": _PERSUADE | {"conversations": 20, "lying": True},
}


def game_settings(env_id: str, **overrides: Any) -> SignallingSettings:
    """The settings of a registered game, with any of them changed."""
    return checks.build(SignallingSettings, GAMES[checks.one_of("game", env_id, GAMES)] | overrides)
