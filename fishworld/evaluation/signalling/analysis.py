"""What `fishworld.analyse` returns for Alice and Bob: whether she signals, and he listens."""

import dataclasses
from typing import Any

from fishworld.evaluation.results import Estimate

_FORMAT = 1
_NULL_ERRORS = 4


@dataclasses.dataclass(frozen=True)
class SignallingAnalysis:
    """Information is in bits a conversation, given all that Bob knew before, with bias removed."""

    policy: str
    env: str
    settings: dict[str, Any] = dataclasses.field(repr=False)
    seed: int
    episodes: int
    n_replays: int
    """How often each conversation was played."""
    mean_return: Estimate
    """The policy's, as `evaluate` gives it."""
    knowledge: Estimate
    """I(Alice's belief; situation): all that she could tell."""
    signalling: Estimate
    """I(messages; situation): how much of that she does tell."""
    listening: Estimate
    """I(messages; Bob's action): their causal influence on him."""
    signalling_null: Estimate
    """`signalling` with the messages shuffled, so 0 unless a bias is left."""
    listening_null: Estimate
    """`listening` with the messages shuffled."""
    signalling_is_bound: bool
    """Whether there were too many messages to tell apart, which makes the value a lower bound."""
    listening_is_bound: bool
    """The same, for too many messages or actions."""

    @property
    def undersampled(self) -> bool:
        """Whether there are too few replays to trust the correction."""
        nulls = self.signalling_null, self.listening_null
        return any(abs(null.mean) > _NULL_ERRORS * null.stderr for null in nulls)

    @property
    def _shown(self) -> tuple[str, str]:
        return (
            "≥ " * self.signalling_is_bound + str(self.signalling),
            "≥ " * self.listening_is_bound + str(self.listening),
        )

    def __str__(self) -> str:
        return "signalling {} bit, listening {} bit".format(*self._shown)

    @property
    def title(self) -> str:
        return (
            f"{self.policy} in {self.env}, seed {self.seed}: {self.signalling.count:,} "
            f"conversations, each replayed {self.n_replays:,} times"
        )

    def rows(self) -> list[tuple[str, object, str]]:
        """The quantity, value and unit of each row that `fishworld analyse` prints."""
        signalling, listening = self._shown
        return [
            ("Alice's knowledge, I(her belief; situation)", self.knowledge, "bit"),
            ("positive signalling, I(messages; situation)", signalling, "bit"),
            ("positive listening, I(messages; Bob's action)", listening, "bit"),
            ("signalling with the messages shuffled", self.signalling_null, "bit"),
            ("listening with the messages shuffled", self.listening_null, "bit"),
            (f"return, over {self.episodes:,} episodes", self.mean_return, ""),
        ]

    def as_json(self) -> dict[str, Any]:
        values = {
            name: value.as_json() if isinstance(value, Estimate) else value
            for name, value in vars(self).items()
        }
        return {"format": _FORMAT, **values, "undersampled": self.undersampled}
