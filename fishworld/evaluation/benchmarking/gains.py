"""One policy's result in one scenario, and what it gains there from the other agents."""

import dataclasses
from typing import NamedTuple

from fishworld.evaluation.benchmarking.controls import SEEN
from fishworld.evaluation.results import Estimate, Result
from fishworld.protocols import SEARCH_TIME


class _Gain(NamedTuple):
    """A gain is how much better a policy does under one condition than under another."""

    better: str
    worse: tuple[str, ...]
    """An environment has at most one of these controls."""


_GAINS = {
    "presence_gain": _Gain(better="random", worse=("hidden",)),
    "move_gain": _Gain(better=SEEN, worse=("random",)),
    "social_gain": _Gain(better=SEEN, worse=("hidden",)),
    "message_gain": _Gain(better=SEEN, worse=("deaf", "muted")),
    "content_gain": _Gain(better=SEEN, worse=("babble", "scrambled")),
    "speech_gain": _Gain(better=SEEN, worse=("silent",)),
}


@dataclasses.dataclass(frozen=True)
class Score:
    """One policy in one scenario. A gain is None if the environment lacks its control."""

    seen: Result
    """The result in the scenario as it was given."""
    controls: dict[str, Result]
    """The results on the same episodes with neighbours "hidden" or "random", with focal agents
    that are "deaf", hear "babble" or are "silent", or with a "muted" or "scrambled" channel."""

    @property
    def gains(self) -> dict[str, Estimate]:
        """Each gain by name. It is paired, and positive if the policy does better."""
        results = {SEEN: self.seen, **self.controls}
        gains = {}
        for name, gain in _GAINS.items():
            for worse in gain.worse:
                if gain.better in results and worse in results:
                    gains[name] = _advantage(results[gain.better], results[worse])
        if "move_gain" in gains and gains["move_gain"].stderr:
            # If random neighbours mislead the policy, part of the move gain is only their harm.
            presence_gain = gains["presence_gain"]
            is_misled = presence_gain.mean + presence_gain.margin < 0
            gains["move_gain"] = gains["move_gain"].bounded(above=is_misled)
        return gains

    @property
    def hidden(self) -> Result | None:
        """The result with neighbours hidden."""
        return self.controls.get("hidden")

    @property
    def search_time(self) -> Estimate | None:
        """The mean search time, if that is what the environment measures."""
        return self.seen.figure if self.seen.metric == SEARCH_TIME else None

    @property
    def presence_gain(self) -> Estimate | None:
        """The gain from seeing random neighbours, over seeing none."""
        return self.gains.get("presence_gain")

    @property
    def move_gain(self) -> Estimate | None:
        """The gain from real neighbours, over random ones. An upper bound if those mislead."""
        return self.gains.get("move_gain")

    @property
    def social_gain(self) -> Estimate | None:
        """The gain from seeing neighbours, over seeing none."""
        return self.gains.get("social_gain")

    @property
    def message_gain(self) -> Estimate | None:
        """The gain from hearing messages, over hearing none."""
        return self.gains.get("message_gain")

    @property
    def content_gain(self) -> Estimate | None:
        """The gain from real messages, over messages on random topics."""
        return self.gains.get("content_gain")

    @property
    def speech_gain(self) -> Estimate | None:
        """The gain from speaking, over staying silent."""
        return self.gains.get("speech_gain")


def _advantage(result: Result, other: Result) -> Estimate:
    """How much better `result` is than `other`, whichever way the metric runs."""
    return other - result if result.metric.lower_is_better else result - other
