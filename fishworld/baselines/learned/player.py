"""A trained Alice or Bob as an observation -> action policy."""

from collections.abc import Mapping

import numpy as np

from fishworld.baselines.learned.layers import Floats as Tensor
from fishworld.baselines.learned.network import Actor, check_weights
from fishworld.envs.signalling.observing import Observation
from fishworld.envs.signalling.player import Player, Streams
from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.errors import BadValueError
from fishworld.kernels.vectors import Floats, Integers


class LearnedPlayer(Player):
    """The head gives each discrete entry's logits in turn, or the means of a continuous action."""

    def __init__(
        self,
        weights: Mapping[str, Tensor],
        settings: SignallingSettings,
        seed: int | None = None,
        deterministic: bool = False,
    ) -> None:
        super().__init__(settings, seed)
        form = self._form
        check_weights(weights, self._size, sum(form.counts) or form.width)
        if not form.counts and np.shape(weights.get("log_std")) != (form.width,):  # type: ignore[arg-type]
            raise BadValueError(f"a continuous action needs a log_std of shape ({form.width},)")
        self._weights, self._deterministic = weights, deterministic
        self._actor = Actor(weights, 0, deterministic)

    def act(self, seen: Observation, streams: Streams, games: Integers, n_games: int) -> Floats:
        rounds_gone = seen[:, self._layout["rounds_gone"].start]
        is_alice = self.settings.role == "alice"
        # Out of turn, as on some ticks of a parallel game, the action is unused and no LSTM steps.
        active = (rounds_gone < 1) == is_alice
        beginning = rounds_gone == 0 if is_alice else np.ones_like(active)
        if "conversations_gone" in self._layout:
            beginning &= seen[:, self._layout["conversations_gone"].start] == 0
        if n_games != len(self._actor.samplers):
            self._resize(n_games, bool(beginning.all()))

        games = games[active]
        self._actor.samplers["stream"][games] = streams[active]
        outputs = self._actor.outputs(seen[active], games, beginning[active])
        entries = np.zeros((len(seen), self._form.width))
        if self._form.counts:
            for entry, logits in enumerate(np.hsplit(outputs, np.cumsum(self._form.counts)[:-1])):
                entries[active, entry] = self._actor.choose(logits, games)
        else:
            entries[active] = self._actor.perturb(outputs, games).clip(-1, 1)
        return entries

    def _resize(self, n_games: int, all_beginning: bool) -> None:
        if "lstm.bias" in self._weights and not all_beginning:
            raise BadValueError(
                f"this policy remembers {len(self._actor.samplers)} games, one in each row, but "
                f"got {n_games} rows in mid-episode; keep each game in its row from its start"
            )
        self._actor = Actor(self._weights, n_games, self._deterministic)
